//! The churn runs behind docs/assurance.md.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use support::{files, process};
use xshell::{Shell, cmd};

use crate::{build_evergreen, enter_checkout, run_to_success};

/// The exit code of `evergreen churn` when a warm build differs from a clean one.
const FOUND_A_DIFFERENCE: u8 = 4;

/// The runs that are made when none is named.
const LONG_RUNS: &[&str] = &["generated-0", "generated-12", "generated-24", "ui"];

/// The name for stock rustc's own faults, among the planted bugs.
const STOCK: &str = "stock";

/// How the name of a bug starts if it leaves out a question of sleeping items. That needs no code.
const UNASKED: &str = "unasked-";

pub fn long_runs(sh: &Shell, mut runs: Vec<String>) -> Result<ExitCode> {
    if runs.is_empty() {
        runs.extend(LONG_RUNS.iter().map(|&run| run.to_owned()));
    }
    let arguments = runs.iter().map(|run| long_run_arguments(run)).collect::<Result<Vec<_>>>()?;
    let target = enter_checkout(sh)?;
    let evergreen = build_evergreen(sh, &target)?;
    let mut differs = false;
    for (run, arguments) in runs.iter().zip(arguments) {
        let arguments = arguments.split(' ');
        let summary = format!("results/churn/long/{run}.json");
        let out = within_checkout(sh, &target).join("churn").join(run);
        differs |= churn(sh, &evergreen, arguments, &out, &summary)?;
    }
    Ok(if differs { FOUND_A_DIFFERENCE.into() } else { ExitCode::SUCCESS })
}

/// Summaries are committed, and name the paths that churn was given.
fn within_checkout<'a>(sh: &Shell, path: &'a Path) -> &'a Path {
    path.strip_prefix(sh.current_dir()).unwrap_or(path)
}

fn long_run_arguments(run: &str) -> Result<String> {
    if let Some(Ok(seed)) = run.strip_prefix("generated-").map(str::parse::<u64>) {
        return Ok(format!("generated --seed={seed} --faults"));
    }
    Ok(String::from(match run {
        // Under threads a real crate's clean builds often disagree, and it takes many to tell.
        "crates" => "crates --variant=plain,verify",
        "ui" => "ui --histories=200",
        "turns" => "generated --histories=6 --seed=100 --faults=turn --control=stage0",
        _ => bail!("there is no run `{run}`; choose from: generated-SEED crates ui turns"),
    }))
}

/// Shows that churn can find faults, on the series with churn/planted.patch on top.
pub fn catch_planted_bugs(sh: &Shell, mut chosen: Vec<String>) -> Result<()> {
    let target = enter_checkout(sh)?;
    let patch = sh.read_file("churn/planted.patch")?;
    let planted = planted_bugs(&patch);
    let known: Vec<_> = [STOCK].into_iter().chain(planted.iter().copied()).collect();
    if let Some(bug) = chosen.iter().find(|bug| !known.contains(&bug.as_str())) {
        bail!("there is no bug `{bug}`; choose from: {}", known.join(" "));
    }
    if chosen.is_empty() {
        chosen.extend(known.iter().map(|&bug| bug.to_owned()));
    }
    let (evergreen, out) = (build_evergreen(sh, &target)?, target.join("planted"));
    if chosen != [STOCK] {
        build_planted_compilers(sh, &evergreen, &planted, &out)?;
    }

    let out = within_checkout(sh, &out);
    let mut missed = Vec::new();
    for bug in chosen {
        let rustc = format!("--rustc={}", out.join("bin").join(&bug).display());
        let sides = match bug.as_str() {
            // Stock differs in these ways in any history, which would show nothing of the edits.
            STOCK => vec!["--rustc=stage0", "--ignore=leftovers,metadata"],
            _ => vec![&*rustc],
        };
        let edits = match bug.starts_with(UNASKED) {
            true => "--profile=check --each-edit",
            false => "--profile=debug",
        };
        let run =
            format!("generated {edits} --variant=plain --jobs=1 --max-failures=1 --shrink=15");
        let summary = format!("results/churn/caught/{bug}.json");
        if !churn(sh, &evergreen, run.split(' ').chain(sides), &out.join(&bug), &summary)? {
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

/// Runs churn with its cases in `out`, copies its summary to `summary`, and returns whether it
/// found a difference.
fn churn<'a>(
    sh: &Shell,
    evergreen: &Path,
    arguments: impl Iterator<Item = &'a str>,
    out: &Path,
    summary: &str,
) -> Result<bool> {
    let status =
        process::run_in_terminal(cmd!(sh, "{evergreen} churn {arguments...} --out={out}"))?;
    let differs = status.code() == Some(FOUND_A_DIFFERENCE.into());
    ensure!(status.success() || differs, "churn failed ({status})");
    let mut written = files::list(&sh.current_dir().join(out))?;
    written.retain(|file| file.extension() == Some("json".as_ref()));
    let newest =
        written.iter().max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    sh.write_file(summary, fs::read(newest.context("churn wrote no summary")?)?)?;
    Ok(differs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_named_by_its_source_or_its_seed() {
        assert!(LONG_RUNS.iter().all(|run| long_run_arguments(run).is_ok()));
        assert!(long_run_arguments("generated-12").unwrap().starts_with("generated --seed=12 "));
        assert!(long_run_arguments("generated-../x").is_err());
    }

    #[test]
    fn the_bugs_are_read_from_the_patch() {
        let patch = "+fn is_on(bug: &str) {}\n+if is_on(\"b\") || is_on(\"a\") {}\n+is_on(\"b\")\n";
        assert_eq!(Vec::from_iter(planted_bugs(patch)), ["a", "b"]);
    }
}
