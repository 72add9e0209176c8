//! `evergreen publish`: puts the committed results and evidence into the pages.

mod evidence;
mod outdated;
mod regrouped;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use perf_harness::publish;
use perf_harness::tables::Tables;
use support::{files, note};
use xpy_wrapper::Side;

use crate::Context;
use crate::bench::TABLES;

/// The folders, beside the list of tables, of the long churn runs and of the other evidence.
const LONG_CHURN: &str = "churn/long";
const EVIDENCE: &str = "evidence";

#[derive(clap::Args)]
pub struct Args {
    /// Markdown pages with marked places for figures
    #[arg(value_name = "PAGE", default_values = ["README.md", "docs/results.md", "docs/proposals.md", "docs/assurance.md"])]
    pages: Vec<PathBuf>,
    /// Change nothing, and fail if a page differs from the results
    #[arg(long)]
    check: bool,
    /// Also fail if a result or a piece of evidence is not of the series as it is now
    #[arg(long)]
    current: bool,
    /// First count what was made with this series, such as git:HEAD, as of the present one, if
    /// both give the compiler the same source
    #[arg(long, value_name = "SIDE", conflicts_with = "check")]
    same_source_as: Option<Side>,
    /// The list of tables. Their results are beside it
    #[arg(long, value_name = "FILE", default_value = TABLES)]
    tables: PathBuf,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let tables = Tables::load(&args.tables)?;
    let [churn, evidence] = [LONG_CHURN, EVIDENCE].map(|name| args.tables.with_file_name(name));
    if let Some(earlier) = &args.same_source_as {
        let records = tables.result_files().chain(records_in(&churn)).chain(records_in(&evidence));
        regrouped::adopt(earlier, records, &context.toolchains)?;
    }
    let other = |words: &[&str]| match words {
        ["churn", kind, folder] => {
            Some(crate::churn::figures::render(kind, &args.tables.with_file_name(folder)))
        }
        ["evidence", names @ ..] => Some(evidence::render(&evidence, names)),
        _ => None,
    };
    let mut stale = Vec::new();
    for page in &args.pages {
        stale.extend(publish::fill(page, &tables, other)?);
    }
    // A checkout may have Windows line ends.
    stale.retain(|(path, text)| {
        !std::fs::read_to_string(path).is_ok_and(|old| old.lines().eq(text.lines()))
    });

    for (path, text) in stale {
        ensure!(
            !args.check,
            "{} differs from the results; run `evergreen publish`",
            path.display()
        );
        files::write_atomically(&path, text)?;
        note!("updated {}", path.display());
    }
    if args.current {
        let outdated = outdated::find(&tables, &churn, &evidence, &context.toolchains)?;
        ensure!(
            outdated.is_empty(),
            "these are not of the series as it is now; make each again, or withdraw it and the \
             places that show it:\n  {}",
            outdated.join("\n  ")
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// A folder that is missing has no records.
fn records_in(folder: &Path) -> Vec<PathBuf> {
    files::list_with_extension(folder, "json").unwrap_or_default()
}
