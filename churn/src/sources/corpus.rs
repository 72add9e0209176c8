//! rustc's UI tests as a corpus: cold, warm, and warm after a comment edit.
//!
//! Only tests that compile are used, since a build with errors leaves no cache, and only those
//! that stand alone and run on any host.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use walkdir::WalkDir;

use crate::{Build, Files, History, Modes, Profile, Step, Unit};

/// The beginnings of directives that ask for something this runner does not provide.
const UNSUPPORTED: &[&str] = &[
    "aux-",
    "proc-macro",
    "add-minicore",
    "revisions",
    "needs-",
    "only-",
    "ignore-",
    "known-bug",
    "should-",
    "failure-status",
    "rustc-env",
    "unset-rustc-env",
    "incremental",
    "min-llvm",
];
const HARMLESS: &[&str] =
    &["needs-unwind", "needs-threads", "ignore-backends", "ignore-compare-mode"];

/// The beginnings of flags that clash with churn's own, or that print instead of compiling.
const CLASHING: &[&str] = &[
    "--emit",
    "--error-format",
    "--json",
    "--color",
    "--target",
    "--print",
    "--out-dir",
    "-o",
    "--crate-name",
    "--jobs",
    "-Clto",
    "-Zthreads",
    "-Zunpretty",
    "-Zparse-crate-root-only",
    "-Zno-analysis",
    "-Cincremental",
    "-Zincremental",
    "-Ztime",
    "-Zinput-stats",
    "-Zmeta-stats",
];

struct Test {
    flags: Vec<String>,
    links: bool,
    runs: bool,
}

/// The usable tests below `dir`, in an order that `seed` decides.
pub fn histories(
    dir: &Path,
    seed: u64,
    modes: &Modes,
) -> Result<impl Iterator<Item = History> + use<>> {
    let mut paths = Vec::new();
    let walk = WalkDir::new(dir).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != "auxiliary") {
        let entry = entry.with_context(|| format!("cannot list the tests in {}", dir.display()))?;
        if entry.path().extension().is_some_and(|extension| extension == "rs") {
            paths.push(entry.into_path());
        }
    }
    Rng::with_seed(seed).shuffle(&mut paths);
    let (root, modes) = (dir.to_owned(), modes.clone());
    let tests = paths.into_iter().filter_map(move |path| {
        let text = std::fs::read_to_string(&path).ok()?;
        let name = path.strip_prefix(root.parent()?).ok()?.with_extension("");
        Some((name.to_string_lossy().replace('/', "."), parse(&text)?, text))
    });
    let mut tests = tests.peekable();
    ensure!(
        tests.peek().is_some(),
        "{} holds no test that stands alone and has a `//@ check-pass`, `build-pass` or `run-pass` line",
        dir.display()
    );
    let history = move |(index, (name, test, text)): (u64, (String, Test, String))| {
        let mode = modes.pick(seed.wrapping_add(index));
        History { name, mode, steps: steps(&test, &text, mode.profile, index) }
    };
    Ok((0..).zip(tests).map(history))
}

fn parse(text: &str) -> Option<Test> {
    let starts = |text: &str, any: &[&str]| any.iter().any(|start| text.starts_with(start));
    let (mut passes, mut links, mut runs) = (false, false, false);
    let mut flags: Vec<String> = Vec::new();
    for line in text.lines().filter_map(|line| line.trim_start().strip_prefix("//@")) {
        let line = line.trim();
        let (name, value) = line.split_once([':', ' ']).unwrap_or((line, ""));
        match name {
            "check-pass" => passes = true,
            "build-pass" => (passes, links) = (true, true),
            "run-pass" | "run-fail" => (passes, links, runs) = (true, true, true),
            "edition" => {
                flags.push(format!("--edition={}", value.trim_start_matches([':', ' ']).get(..4)?))
            }
            "compile-flags" => {
                let value = value.replace("-Z ", "-Z").replace("-C ", "-C");
                flags.extend(value.split_whitespace().map(Into::into));
            }
            _ if starts(name, UNSUPPORTED) && !starts(name, HARMLESS) => return None,
            _ => {}
        }
    }
    let clashes = |flag: &String| starts(flag, CLASHING) || flag.contains(['{', '\'']);
    let reads_files = ["include!", "include_str!", "include_bytes!", "#[path"];
    let stands_alone = !flags.iter().any(clashes) && !reads_files.iter().any(|s| text.contains(s));
    (passes && stands_alone).then_some(Test { flags, links, runs })
}

fn steps(test: &Test, text: &str, profile: Profile, index: u64) -> Vec<Step> {
    let [emit, tuning, bitcode] = profile.flags();
    // A test that is only checked need not link.
    let emit = if test.links || profile == Profile::Check { emit } else { "--emit=obj" };
    let args = ["test.rs", "-Cprefer-dynamic", emit, tuning, bitcode].map(str::to_owned);
    let unit = Unit {
        name: "test".to_owned(),
        args: args.into_iter().chain(test.flags.iter().cloned()).collect(),
        program: test.runs.then(|| "test".to_owned()),
        ..Unit::default()
    };
    let step = |edit, text: &str| {
        let files = Files::from([("test.rs".into(), text.as_bytes().into())]);
        Step::new(edit, files, Build::Rustc(vec![unit.clone()]))
    };
    // A byte order mark or an interpreter line has to stay first.
    let is_pinned = text.starts_with('\u{feff}') || text.starts_with("#!");
    let at = if is_pinned { text.find('\n').map_or(0, |end| end + 1) } else { 0 };
    let commented = format!("{}// A comment.\n{}", &text[..at], &text[at..]);
    // Five has no factor in common with the number of modes.
    let unchanged = Step { compact: index % 5 < 2, ..step("change nothing", text) };
    vec![step("start", text), unchanged, step("add a comment", &commented)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_become_flags() {
        let test =
            parse("//@ run-pass\n//@ edition:2018..2024\n//@ compile-flags: -Z foo -O\n").unwrap();
        assert_eq!(test.flags, ["--edition=2018", "-Zfoo", "-O"]);
        assert!(test.runs);
    }

    #[test]
    fn tests_that_fail_or_need_more_are_left_out() {
        let more = ["//@ aux-build: a.rs", "//@ only-windows", "//@ compile-flags: --emit asm"];
        assert!(parse("fn main() { missing }").is_none());
        assert!(more.iter().all(|line| parse(&format!("//@ check-pass\n{line}\n")).is_none()));
        assert!(parse("//@ check-pass\n//@ needs-unwind\n").is_some());
    }
}
