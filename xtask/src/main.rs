//! The maintainers' tasks, run as `cargo xtask`.

mod callgrind;
mod churn;
mod evidence;
mod release;
mod scaling;
mod tidy;

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use support::{cargo, interrupt, note, process};
use xshell::{Cmd, Shell, cmd};

/// Tasks for those who maintain Evergreen.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check the git tree with rustc's rustfmt settings and its tidy
    Tidy {
        /// [default: the one that `evergreen edit` prints]
        tree: Option<PathBuf>,
    },
    /// Fail if a patch that only makes a function cheaper has stopped doing so
    HotSpots {
        /// Built in the opt configuration
        rustc: PathBuf,
    },
    /// Make the long churn runs on the built patched compiler, into results/churn/long
    LongChurn {
        /// generated, ui, crates or turns [default: all]
        runs: Vec<String>,
    },
    /// Run the other checks behind docs/assurance.md, and record each that passes in results/evidence
    Evidence {
        /// full, ui, debuginfo, check, tidy, hot-spots, planted, or fuzz-TARGET [default: all]
        names: Vec<String>,
    },
    /// Fail unless churn catches each planted bug
    Planted {
        /// `stock`, or bugs of churn/planted.patch [default: all]
        bugs: Vec<String>,
    },
    /// Write two libraries, one ten times the other, for `evergreen ab --benchmarks`
    Scaling {
        #[arg(default_value = "target/scaling")]
        folder: PathBuf,
    },
    /// Print what a stock rustc spends on its cache in an unchanged check of one crate
    CacheShare {
        rustc: PathBuf,
        /// The crate's root file, and flags for rustc
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the release archive and its checksum, and print the archive's path
    Release,
}

fn main() -> ExitCode {
    let outcome = run(Task::parse());
    if let Some(code) = interrupt::exit_code() {
        interrupt::stop_descendants();
        return ExitCode::from(code);
    }
    outcome.unwrap_or_else(|error| {
        note!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    interrupt::install()?;
    let sh = &Shell::new()?;
    match task {
        Task::Tidy { tree } => tidy::check(sh, tree.map(absolute).transpose()?)?,
        Task::HotSpots { rustc } => callgrind::check_hot_spots(sh, &rustc)?,
        Task::LongChurn { runs } => return churn::long_runs(sh, &runs),
        Task::Evidence { names } => evidence::record(sh, &names)?,
        Task::Planted { bugs } => churn::catch_planted_bugs(sh, &bugs)?,
        Task::Scaling { folder } => scaling::write(&folder)?,
        Task::CacheShare { rustc, arguments } => callgrind::cache_share(sh, &rustc, &arguments)?,
        Task::Release => release::build(sh)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The entries with these names, or all if none is named.
fn choose<'a, T: Copy>(known: &[(&'a str, T)], names: &[String]) -> Result<Vec<(&'a str, T)>> {
    let find = |name: &String| {
        known.iter().copied().find(|entry| entry.0 == name).with_context(|| {
            let known = Vec::from_iter(known.iter().map(|entry| entry.0)).join(" ");
            format!("there is no `{name}`; choose from: {known}")
        })
    };
    if names.is_empty() { Ok(known.to_vec()) } else { names.iter().map(find).collect() }
}

/// Moves the shell to the root of the checkout, and returns cargo's target folder.
fn enter_checkout(sh: &Shell) -> Result<PathBuf> {
    let metadata = cargo::metadata(sh, Path::new("cargo"), &sh.current_dir())?;
    sh.change_dir(metadata.workspace_root);
    Ok(metadata.target_directory.into())
}

/// The checkout's `evergreen`, up to date.
fn build_evergreen(sh: &Shell, target: &Path) -> Result<PathBuf> {
    run_to_success(cmd!(sh, "cargo build --locked --bin evergreen"))?;
    Ok(target.join("debug/evergreen"))
}

fn run_to_success(command: Cmd) -> Result<()> {
    let shown = command.to_string();
    let status = process::run_in_terminal(command)?;
    ensure!(status.success(), "`{shown}` failed ({status})");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_choose_their_entries_and_an_unknown_one_is_refused() {
        let known = [("a", 1), ("b", 2)];
        assert_eq!(choose(&known, &[]).unwrap(), known);
        assert_eq!(choose(&known, &["b".into()]).unwrap(), [("b", 2)]);
        let error = choose(&known, &["b".into(), "a-../x".into()]).unwrap_err();
        assert_eq!(error.to_string(), "there is no `a-../x`; choose from: a b");
    }
}
