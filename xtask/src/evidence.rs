//! Runs the checks behind docs/assurance.md, and records what each printed, and of which series.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use support::process::{self, LoggedTask};
use xpy_wrapper::Series;
use xshell::{Shell, cmd};

use crate::churn::CAUGHT;
use crate::{build_evergreen, choose, enter_checkout};

#[derive(Clone, Copy)]
struct Check {
    /// Words with single spaces. `RUSTC` stands for the patched compiler, and `DIR` for a new folder.
    command: &'static str,
    /// Puts the output of a run that has passed into words.
    outcome: fn(&str) -> Result<String>,
}

const fn check(command: &'static str, outcome: fn(&str) -> Result<String>) -> Check {
    Check { command, outcome }
}

const CHECK: &str = "evergreen check";
const DEBUGINFO: &str = "evergreen x test tests/debuginfo --stage 1 --force-rerun \
                         --set build.gdb=discover --compiletest-rustc-args=-Cincremental=DIR";

/// `planted` is last, since it leaves another compiler in the build folder.
const CHECKS: &[(&str, Check)] = &[
    ("full", check("evergreen test --full", tests)),
    ("ui", check("evergreen test tests/ui", tests)),
    ("debuginfo", check(DEBUGINFO, tests)),
    ("check", check(CHECK, checked_parts)),
    ("tidy", check("cargo xtask tidy", |_| Ok("passes".to_owned()))),
    ("hot-spots", check("cargo xtask hot-spots RUSTC", hot_spots)),
    ("fuzz-damaged", check("cargo fuzz run damaged -- -max_total_time=60", fuzzed)),
    ("fuzz-forged", check("cargo fuzz run forged -- -max_total_time=60", fuzzed)),
    ("fuzz-rebuilt", check("cargo fuzz run rebuilt -- -max_total_time=180", fuzzed)),
    ("planted", check("cargo xtask planted", planted_bugs)),
];

pub fn record(sh: &Shell, names: &[String]) -> Result<()> {
    let checks = choose(CHECKS, names)?;
    let target = enter_checkout(sh)?;
    let evergreen = build_evergreen(sh, &target)?;
    let hashes = || -> Result<_> {
        let series = Series::load(&sh.current_dir().join("patches"))?;
        Ok((series.compiler_hash(), series.topics_hash()?))
    };
    let before = hashes()?;
    let (series, topics) = &before;
    for (name, Check { command, outcome }) in checks {
        let log = target.join("evidence").join(format!("{name}.log"));
        let task = LoggedTask::start(format!("Running {command}"), log)?;
        run(sh, command, &evergreen, &task)?;
        ensure!(hashes()? == before, "the series has changed during `{name}`; run it again");
        let outcome = outcome(&task.log_text()?)?;
        let mut record = json!({ "command": command, "outcome": outcome, "series": series });
        if command == CHECK {
            record["topics"] = json!(topics);
        }
        sh.write_file(format!("results/evidence/{name}.json"), format!("{record:#}\n"))?;
        task.finish();
    }
    Ok(())
}

fn run(sh: &Shell, command: &str, evergreen: &Path, task: &LoggedTask) -> Result<()> {
    let rustc = || process::read(cmd!(sh, "{evergreen} build patched"));
    let folder = tempfile::tempdir()?;
    let fill = |word: &str| match word {
        "evergreen" => Ok(evergreen.display().to_string()),
        "RUSTC" => rustc(),
        _ => Ok(word.replace("DIR", &folder.path().display().to_string())),
    };
    let words = command.split(' ').map(fill).collect::<Result<Vec<_>>>()?;
    let mut filled = sh.cmd(&words[0]).args(&words[1..]);
    if command.starts_with("cargo fuzz") {
        filled = filled.env("RUSTC_BOOTSTRAP", "1").env("EVERGREEN_FUZZ_RUSTC", rustc()?);
    }
    task.run(filled)
}

/// The sum of the numbers that come before `word`, in the lines that start with `start`.
fn sum(output: &str, start: &str, word: &str) -> u64 {
    let lines = output.lines().filter(|line| line.trim_start().starts_with(start));
    let before = lines.filter_map(|line| line.split_once(word)?.0.split_whitespace().next_back());
    before.filter_map(|number| number.parse::<u64>().ok()).sum()
}

fn count(output: &str, starts: &[&str]) -> u64 {
    output.lines().filter(|line| starts.iter().any(|it| line.starts_with(it))).count() as u64
}

/// A command that succeeds and does nothing is no evidence.
fn some(count: u64, what: &str) -> Result<String> {
    ensure!(count > 0, "the command succeeded, but its log does not show that any {what}");
    Ok(format!("{count} {what}"))
}

fn tests(output: &str) -> Result<String> {
    let [passed, ignored] = ["passed", "ignored"].map(|word| sum(output, "test result: ok", word));
    Ok(format!("{}, none fails, and {ignored} are ignored", some(passed, "tests pass")?))
}

fn checked_parts(output: &str) -> Result<String> {
    let parts = |title: &str| {
        count(output, &[&format!("Checking {title}"), &format!("Already checked: {title}")])
    };
    ensure!(parts("rustdoc") == 1, "the log does not show that the tools were checked");
    let patches = some(parts("the series up to"), "patches in turn")?;
    Ok(format!("{patches}, {} and the tools compile", some(parts("only:"), "topics alone")?))
}

fn hot_spots(output: &str) -> Result<String> {
    some(count(output, &["ok "]), "functions are within their limits")
}

fn fuzzed(output: &str) -> Result<String> {
    some(sum(output, "Done ", "runs"), "inputs pass")
}

fn planted_bugs(output: &str) -> Result<String> {
    some(count(output, &[CAUGHT]), "bugs are caught, and none is missed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_has_the_counts_of_the_whole_output() {
        let suites = "test result: ok. 7 passed; 0 failed; 2 ignored; 0 measured\n9 passed\n  \
                      test result: ok. 30 passed; 0 failed; 1 ignored; 0 measured\n";
        assert_eq!(tests(suites).unwrap(), "37 tests pass, none fails, and 3 are ignored");
        assert_eq!(fuzzed("#2 INITED\nDone 512 runs in 61 second(s)").unwrap(), "512 inputs pass");
        let parts = "Already checked: the series up to 1\nChecking the series up to 2 (log: x)\n\
                     Checking only:a (log: x)\nChecking rustdoc, clippy and cranelift (log: x)\n";
        let expected = "2 patches in turn, 1 topics alone and the tools compile";
        assert_eq!(checked_parts(parts).unwrap(), expected);
    }

    #[test]
    fn a_run_that_did_nothing_has_no_outcome() {
        for outcome in [tests, checked_parts, hot_spots, fuzzed, planted_bugs] {
            assert!(outcome("test result: ok. 0 passed; 0 failed; 5 ignored\n").is_err());
        }
    }
}
