//! The records that `cargo xtask evidence` leaves, one for each command that has passed.

use std::path::Path;

use anyhow::{Context, Result};
use perf_harness::render::document::{self, Block, Column, Table};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Evidence {
    command: String,
    /// The counts that the command printed, in words.
    outcome: String,
    /// The hash of the patches' changes to the compiler.
    pub(super) series: Option<String>,
    /// The hash of the topics, if the command compiled each of them alone.
    pub(super) topics: Option<String>,
}

impl Evidence {
    pub(super) fn load(file: &Path) -> Result<Evidence> {
        serde_json::from_str(&support::text::read(file)?)
            .with_context(|| format!("{} is not from `cargo xtask evidence`", file.display()))
    }
}

/// Markdown for the records of these names in `folder`.
pub(super) fn render(folder: &Path, names: &[&str]) -> Result<String> {
    let row = |name: &&str| {
        let Evidence { command, outcome, .. } =
            Evidence::load(&folder.join(format!("{name}.json")))?;
        Ok(vec![command, outcome])
    };
    let columns = ["command", "outcome"].map(Column::text).to_vec();
    let rows = names.iter().map(row).collect::<Result<_>>()?;
    Ok(document::to_markdown(&[Block::Table(Table { columns, rows })]))
}
