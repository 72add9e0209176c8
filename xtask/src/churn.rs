//! The churn runs behind docs/assurance.md.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use support::console::print_line;
use support::{files, process};
use xshell::{Shell, cmd};

use crate::{build_evergreen, choose, enter_checkout, run_to_success};

/// The exit code of `evergreen churn` when a warm build differs from a clean one.
const FOUND_A_DIFFERENCE: u8 = 4;

/// Each long run's name, and its arguments.
const LONG_RUNS: &[(&str, &str)] = &[
    ("generated", "generated --histories=108 --faults"),
    ("ui", "ui --histories=1500 --faults"),
    // Under threads a real crate's clean builds often disagree, and it takes many to tell.
    ("crates", "crates --variant=plain,verify --faults"),
    ("turns", "generated --histories=6 --seed=200 --faults=turn --control=stage0"),
];

/// The name for stock rustc's own faults, among the planted bugs.
const STOCK: &str = "stock";

/// How the name of a bug starts if it leaves out a question of sleeping items. That needs no code.
const UNASKED: &str = "unasked-";

/// How the line starts that is printed for each planted bug that churn finds.
pub const CAUGHT: &str = "caught: ";

pub fn long_runs(sh: &Shell, names: &[String]) -> Result<ExitCode> {
    let runs = choose(LONG_RUNS, names)?;
    let target = enter_checkout(sh)?;
    let evergreen = build_evergreen(sh, &target)?;
    let mut differs = false;
    for (name, arguments) in runs {
        let out = within_checkout(sh, &target).join("churn").join(name);
        differs |= churn(sh, &evergreen, arguments.split(' '), &out)?;
        let written = files::list_with_extension(&sh.current_dir().join(out), "json")?;
        let newest =
            written.iter().max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok());
        let summary = fs::read(newest.context("churn wrote no summary")?)?;
        sh.write_file(format!("results/churn/long/{name}.json"), summary)?;
    }
    Ok(if differs { FOUND_A_DIFFERENCE.into() } else { ExitCode::SUCCESS })
}

/// Summaries are committed, and name the paths that churn was given.
fn within_checkout<'a>(sh: &Shell, path: &'a Path) -> &'a Path {
    path.strip_prefix(sh.current_dir()).unwrap_or(path)
}

/// Shows that churn can find faults, on the series with churn/planted.patch on top.
pub fn catch_planted_bugs(sh: &Shell, names: &[String]) -> Result<()> {
    let target = enter_checkout(sh)?;
    let patch = sh.read_file("churn/planted.patch")?;
    let planted = planted_bugs(&patch);
    let known = Vec::from_iter([STOCK].iter().chain(&planted).map(|&bug| (bug, ())));
    let chosen = Vec::from_iter(choose(&known, names)?.into_iter().map(|(bug, ())| bug));
    let (evergreen, out) = (build_evergreen(sh, &target)?, target.join("planted"));
    if chosen != [STOCK] {
        build_planted_compilers(sh, &evergreen, &planted, &out)?;
    }

    let out = within_checkout(sh, &out);
    let mut missed = Vec::new();
    for bug in chosen {
        let rustc = format!("--rustc={}", out.join("bin").join(bug).display());
        let sides = match bug {
            // Stock differs in these ways in any history, which would show nothing of the edits.
            STOCK => vec!["--rustc=stage0", "--ignore=leftovers,metadata"],
            _ => vec![&*rustc],
        };
        // Const arguments change only the body of a function, which a check does not show.
        let shows_in_check = bug.starts_with(UNASKED) && bug != "unasked-const-args";
        let edits = if shows_in_check { "--profile=check --each-edit" } else { "--profile=debug" };
        let run =
            format!("generated {edits} --variant=plain --jobs=1 --max-failures=1 --shrink=15");
        if churn(sh, &evergreen, run.split(' ').chain(sides), &out.join(bug))? {
            print_line(format_args!("{CAUGHT}{bug}"))?;
        } else {
            missed.push(bug);
        }
    }
    ensure!(missed.is_empty(), "churn did not catch: {}", missed.join(" "));
    Ok(())
}

/// The patch turns each bug on with `is_on("NAME")`.
fn planted_bugs(patch: &str) -> BTreeSet<&str> {
    patch.split("is_on(\"").skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

/// Leaves a rustc for each bug in `out/bin`, and one named `none`.
fn build_planted_compilers(
    sh: &Shell,
    evergreen: &Path,
    bugs: &BTreeSet<&str>,
    out: &Path,
) -> Result<()> {
    let patches = out.join("patches");
    files::empty_dir(&patches)?;
    for file in sh.read_dir("patches")?.iter().chain([&"churn/planted.patch".into()]) {
        sh.copy_file(file, &patches)?;
    }
    fs::write(patches.join("series"), sh.read_file("patches/series")? + "planted.patch\n")?;
    run_to_success(cmd!(sh, "{evergreen} build {patches}"))?;
    let rustc = process::read(cmd!(sh, "{evergreen} which {patches}"))?;

    files::remove(&out.join("lib"))?;
    fs::os::unix::fs::symlink(Path::new(&rustc).with_file_name("../lib"), out.join("lib"))?;
    files::empty_dir(&out.join("bin"))?;
    // The binary's name chooses the bug. It is also appended, since compilers are told apart by
    // their contents.
    for bug in bugs.iter().chain(&["none"]) {
        let binary = [fs::read(&rustc)?, format!("{bug}\n").into()].concat();
        files::write_executable(&out.join("bin").join(bug), binary)?;
    }
    Ok(())
}

/// Runs churn with its cases and its summary in `out`, and returns whether it found a difference.
fn churn<'a>(
    sh: &Shell,
    evergreen: &Path,
    arguments: impl Iterator<Item = &'a str>,
    out: &Path,
) -> Result<bool> {
    let status =
        process::run_in_terminal(cmd!(sh, "{evergreen} churn {arguments...} --out={out}"))?;
    let differs = status.code() == Some(FOUND_A_DIFFERENCE.into());
    ensure!(status.success() || differs, "churn failed ({status})");
    Ok(differs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bugs_are_read_from_the_patch() {
        let patch = "+fn is_on(bug: &str) {}\n+if is_on(\"b\") || is_on(\"a\") {}\n+is_on(\"b\")\n";
        assert_eq!(Vec::from_iter(planted_bugs(patch)), ["a", "b"]);
    }
}
