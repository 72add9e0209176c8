//! What this machine has and lacks. Downloads nothing and builds nothing.

use anyhow::{Context, Result, anyhow, ensure};

use crate::{BuildConfig, Route, Side, Workshop, contribute, files, process, xpy};

/// One thing that was looked at.
pub struct Finding {
    pub subject: String,
    pub state: State,
    /// What was found, or what to do about it.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Evergreen makes it on first use.
    Pending,
    /// The user must act.
    Problem,
}

/// Programs, what they are for, and the Debian or Ubuntu package that has them.
const PROGRAMS: &[(&str, &str, &str)] = &[
    ("python3", "running x.py", "python3"),
    ("git", "applying patches", "git"),
    ("tar", "unpacking the source", "tar"),
    ("xz", "unpacking the source", "xz-utils"),
    ("curl", "downloads", "curl"),
    ("cc", "linking", "build-essential"),
    ("c++", "rustc's LLVM bindings", "build-essential"),
    ("make", "jemalloc and some benchmarks", "build-essential"),
    ("ldd", "finding a compiler's libraries", "libc-bin"),
];

pub fn examine(workshop: &Workshop) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |subject: &str, outcome: Result<String>, otherwise: State| {
        let (state, detail) = match outcome {
            Ok(detail) => (State::Ready, detail),
            Err(error) => (otherwise, format!("{error:#}")),
        };
        findings.push(Finding { subject: subject.to_owned(), state, detail });
    };
    for (name, purpose, package) in PROGRAMS {
        add(name, program(name, purpose, package), State::Problem);
    }
    let counter = program("valgrind", "counting instructions", "valgrind");
    let perf = || process::find_program("perf").map(|path| path.display().to_string());
    let counter =
        counter.or_else(|error| Ok(perf().ok_or(error)? + ", which needs hardware counters"));
    add("counter", counter, State::Problem);
    add("cache", cache(workshop), State::Problem);
    add("series", series(workshop), State::Problem);
    if let Err(error) = workshop
        .setup
        .check_agrees_with(&workshop.cache)
        .and_then(|()| workshop.setup.own_supplies())
    {
        add("flags", Err(error), State::Problem);
    }

    let options = &workshop.setup.options;
    let route = options.route.or(Route::of(&workshop.cache));
    let undecided = "debian if the host's apt mirror has the pinned rustc, otherwise upstream";
    add("route", route.map(|route| route.name().to_owned()).context(undecided), State::Pending);
    for (name, own) in
        [("source", &None), ("stage0", &options.stage0), ("llvm", &options.llvm_config)]
    {
        let path = own.clone().unwrap_or_else(|| workshop.cache.path(name));
        let found = path.exists().then(|| path.display().to_string());
        let fetcher = match route {
            Some(Route::Upstream) if name != "source" => "bootstrap fetches it with a build",
            _ => "the first build fetches it, as does `evergreen fetch`",
        };
        add(name, found.context(fetcher), State::Pending);
    }
    for side in [Side::Base, Side::Patched] {
        let rustc = workshop.find(&side).map(|toolchain| toolchain.rustc.display().to_string());
        add(&side.to_string(), rustc, State::Pending);
    }
    findings
}

fn program(name: &str, purpose: &str, package: &str) -> Result<String> {
    let path = process::find_program(name);
    let missing =
        || anyhow!("{name} is needed for {purpose}; on Debian or Ubuntu: apt install {package}");
    Ok(path.ok_or_else(missing)?.display().to_string())
}

fn cache(workshop: &Workshop) -> Result<String> {
    let root = workshop.cache.root();
    xpy::check_buildable(root)?;
    let free = files::free_space(root).context("cannot tell how much space is free")? >> 30;
    let needed = if workshop.config == BuildConfig::Opt { 7 } else { 13 };
    let started = workshop.cache.path("build").join(workshop.config.name()).exists();
    ensure!(
        free >= needed || (started && free > 0),
        "{} has {free} GB free and needs about {needed}; free some, or pass another --cache-dir",
        root.display()
    );
    Ok(format!("{}, {free} GB free", root.display()))
}

fn series(workshop: &Workshop) -> Result<String> {
    let count = workshop.series.load()?.patches.len();
    contribute::check_mirror(&workshop.series)?;
    Ok(match workshop.series.folder() {
        Some(folder) => format!("{count} patch(es) in {}", folder.display()),
        None => format!("{count} patch(es) built into this binary"),
    })
}
