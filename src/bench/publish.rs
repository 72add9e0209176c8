//! `evergreen publish`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use perf_harness::publish;
use perf_harness::tables::Tables;
use support::{files, note};

#[derive(clap::Args)]
pub struct Args {
    /// Markdown pages with marked places for figures
    #[arg(value_name = "PAGE", default_values = ["README.md", "docs/results.md", "docs/proposals.md", "docs/assurance.md"])]
    pages: Vec<PathBuf>,
    /// Change nothing, and fail if a page differs from the results
    #[arg(long)]
    check: bool,
    /// The list of tables. Their results are beside it
    #[arg(long, value_name = "FILE", default_value = super::TABLES)]
    tables: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let tables = Tables::load(&args.tables)?;
    let churn = |words: &[&str]| {
        let ["churn", kind, folder] = words else { return None };
        Some(crate::churn::figures::render(kind, &args.tables.with_file_name(folder)))
    };
    let mut stale = Vec::new();
    for page in &args.pages {
        stale.extend(publish::fill(page, &tables, churn)?);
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
    Ok(ExitCode::SUCCESS)
}
