//! What this machine has and lacks. Downloads nothing and builds nothing.

use anyhow::{Context, Result, anyhow, ensure};
use strum::Display;
use support::files;

use crate::cache::{BuildDirKind, Folder};
use crate::{BuildConfig, Route, Side, ToolchainManager, contribute, xpy};

/// One thing that was looked at.
pub struct Finding {
    pub subject: String,
    pub state: State,
    /// What was found, or what to do about it.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum State {
    #[strum(to_string = "ok")]
    Ready,
    /// Evergreen makes it on first use.
    #[strum(to_string = "not yet")]
    Pending,
    /// It is missing, and only some uses need it.
    #[strum(to_string = "optional")]
    Optional,
    /// The user must act.
    #[strum(to_string = "PROBLEM")]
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
    ("make", "jemalloc, cargo and some benchmarks", "build-essential"),
    ("ar", "rustc's LLVM bindings", "binutils"),
    ("strip", "building rustc", "binutils"),
    ("ldd", "finding a compiler's libraries", "libc-bin"),
    ("patch", "applying a benchmark's edits", "patch"),
    ("sh", "recording how cargo calls rustc", "dash"),
    ("env", "recording how cargo calls rustc", "coreutils"),
    ("mv", "recording how cargo calls rustc", "coreutils"),
    ("cp", "copying the source", "coreutils"),
];

/// Likewise, those that only some uses need.
const OPTIONAL_PROGRAMS: &[(&str, &str, &str)] = &[
    ("valgrind", "the cachegrind and callgrind counters", "valgrind"),
    ("perf", "the perf counter, on a machine with hardware counters", "linux-perf"),
    ("cargo", "churn, and measuring your own packages", "cargo"),
    ("rustup", "+TOOLCHAIN sides, and naming a linked toolchain", "rustup"),
    ("perl", "the OpenSSL in a linked toolchain's cargo", "perl"),
    ("gzip", "packing a compiler as .tar.gz", "gzip"),
    ("apt-get", "the Debian route", "apt"),
    ("apt-cache", "the Debian route", "apt"),
    ("dpkg-deb", "the Debian route", "dpkg"),
];

pub fn examine(toolchains: &ToolchainManager) -> Vec<Finding> {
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
    for (name, purpose, package) in OPTIONAL_PROGRAMS {
        add(name, program(name, purpose, package), State::Optional);
    }
    let counter = program("valgrind", "counting instructions", "valgrind").or_else(|error| {
        Ok(format!(
            "{}, which needs hardware counters",
            which::which("perf").or(Err(error))?.display()
        ))
    });
    add("counter", counter, State::Problem);
    add("cache", cache(toolchains), State::Problem);
    add("series", series(toolchains), State::Problem);
    if let Err(error) = toolchains
        .setup
        .check_agrees_with(&toolchains.cache)
        .and_then(|()| toolchains.setup.describe_overrides())
    {
        add("flags", Err(error), State::Problem);
    }

    let options = &toolchains.setup.options;
    let route = options.route.or(Route::of(&toolchains.cache));
    let undecided = "debian if the host's apt mirror has the pinned rustc, otherwise upstream";
    add("route", route.map(|route| route.to_string()).context(undecided), State::Pending);
    for (folder, own) in [
        (Folder::Source, &None),
        (Folder::Stage0, &options.stage0),
        (Folder::Llvm, &options.llvm_config),
    ] {
        let path = own.clone().unwrap_or_else(|| toolchains.cache.folder(folder));
        let found = path.exists().then(|| path.display().to_string());
        let fetcher = match route {
            Some(Route::Upstream) if folder == Folder::Stage0 => {
                "bootstrap fetches it, in a build or in `evergreen fetch`"
            }
            _ => "the first build fetches it, as does `evergreen fetch`",
        };
        add(&folder.to_string(), found.context(fetcher), State::Pending);
    }
    for side in [Side::Base, Side::Patched] {
        let rustc = toolchains.find(&side).map(|toolchain| toolchain.rustc.display().to_string());
        add(&side.to_string(), rustc, State::Pending);
    }
    findings
}

/// Fails, as `doctor` would put it, unless these programs are installed.
pub(crate) fn require(names: &[&str]) -> Result<()> {
    let mut wanted = PROGRAMS.iter().chain(OPTIONAL_PROGRAMS).filter(|it| names.contains(&it.0));
    wanted.try_for_each(|(name, purpose, package)| program(name, purpose, package).map(drop))
}

fn program(name: &str, purpose: &str, package: &str) -> Result<String> {
    let path = which::which(name).ok();
    let missing =
        || anyhow!("{name} is needed for {purpose}; on Debian or Ubuntu: apt install {package}");
    Ok(path.ok_or_else(missing)?.display().to_string())
}

fn cache(toolchains: &ToolchainManager) -> Result<String> {
    let root = toolchains.cache.root();
    xpy::check_buildable(root)?;
    let free = files::free_space(root).context("cannot tell how much space is free")? >> 30;
    let needed = if toolchains.config == BuildConfig::Opt { 11 } else { 13 };
    let started = toolchains.cache.build_dir(BuildDirKind::Compiler(toolchains.config)).exists();
    ensure!(
        free >= needed || (started && free > 0),
        "{} has {free} GB free and needs about {needed}; free some, or pass another --cache-dir",
        root.display()
    );
    Ok(format!("{}, {free} GB free", root.display()))
}

fn series(toolchains: &ToolchainManager) -> Result<String> {
    let count = toolchains.series.load()?.patches.len();
    contribute::check_mirror(&toolchains.sh, &toolchains.series)?;
    Ok(match toolchains.series.folder() {
        Some(folder) => format!("{count} patch(es) in {}", folder.display()),
        None => format!("{count} patch(es) built into this binary"),
    })
}
