//! Published tables: how each is measured, and what it claims.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use support::text;

use crate::cell::{CellId, Profile, Scenario};
use crate::counter::Counter;
use crate::result::RunResult;
use crate::{combine, names};

/// The sides of an `ab` command that names none.
pub const DEFAULT_SIDES: [&str; 2] = ["base", "patched"];

/// The contents of a `tables.json`.
#[derive(Debug)]
pub struct Tables {
    /// Where the tables' result files are.
    dir: PathBuf,
    pub tables: Vec<Table>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub name: String,
    pub title: String,
    /// The benchmarks, as for `ab --include`. Empty if `flags` name others.
    #[serde(default)]
    pub include: Vec<String>,
    /// The sides, and then the other flags, of the `ab` command that measures it.
    pub flags: Vec<String>,
    /// The committed results that are shown for it. None until the series has been measured.
    pub results: Vec<String>,
    /// What somebody else reported. Without it, the table claims what its results say.
    pub proposal: Option<Proposal>,
}

/// Figures from elsewhere, and the conditions under which they were measured.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// The sides that stand for the proposal's base and its change.
    pub sides: [String; 2],
    pub counter: Counter,
    pub config: String,
    pub verify_ich: bool,
    pub benchmarks: usize,
    /// How many cells the claims cover together. A run must have them all for its means to count.
    pub cells: Option<usize>,
    /// Differences that no run of this harness can remove.
    pub differences: Vec<String>,
    pub claims: Vec<Claim>,
}

/// One reported change in instructions. An empty list stands for all of rustc-perf's.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub statistic: Statistic,
    #[serde(default)]
    pub benchmarks: Vec<String>,
    #[serde(default)]
    pub profiles: Vec<Profile>,
    #[serde(default)]
    pub scenarios: Vec<Scenario>,
    pub percent: f64,
    /// Why this series gives another figure, beyond the conditions.
    #[serde(default)]
    pub why: String,
}

#[derive(Clone, Copy, Debug, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Statistic {
    Mean,
    Geomean,
    Best,
    Worst,
}

impl Tables {
    pub fn load(path: &Path) -> Result<Tables> {
        ensure!(
            path.is_file(),
            "there is no {}; run this in Evergreen's checkout, or name the file with --tables",
            path.display()
        );
        let tables = serde_json::from_str(&text::read(path)?)
            .with_context(|| format!("{} is not a list of tables", path.display()))?;
        Ok(Tables { dir: path.parent().unwrap_or(Path::new("")).to_owned(), tables })
    }

    pub fn find(&self, name: &str) -> Result<&Table> {
        let known: Vec<_> = self.tables.iter().map(|table| (table.name.as_str(), table)).collect();
        names::look_up("table", name, &known)
    }

    /// The table's committed results as one.
    pub fn result_of(&self, table: &Table) -> Result<RunResult> {
        let results = table.results.iter().map(|file| RunResult::load(&self.dir.join(file)));
        combine::union(results.collect::<Result<_>>()?)
            .with_context(|| format!("cannot join the results of the table `{}`", table.name))
    }

    /// The result files of all tables, each once.
    pub fn result_files(&self) -> impl Iterator<Item = PathBuf> {
        let files: BTreeSet<_> = self.tables.iter().flat_map(|table| &table.results).collect();
        files.into_iter().map(|file| self.dir.join(file))
    }

    /// The committed results of all tables.
    pub(crate) fn results(&self) -> Result<Vec<RunResult>> {
        self.result_files().map(|file| RunResult::load(&file)).collect()
    }
}

impl Table {
    /// The sides of its command.
    pub fn sides(&self) -> Vec<String> {
        let words = self.command(&[]).into_iter();
        let named: Vec<_> = words.take_while(|word| !word.starts_with('-')).collect();
        if named.is_empty() { DEFAULT_SIDES.map(str::to_owned).to_vec() } else { named }
    }

    /// The words after `evergreen ab`. `include` replaces the table's benchmarks unless empty.
    pub fn command(&self, include: &[String]) -> Vec<String> {
        let include = if include.is_empty() { &self.include } else { include };
        let mut words = self.proposal.iter().flat_map(|it| it.sides.clone()).collect::<Vec<_>>();
        words.extend(self.flags.iter().cloned());
        if !include.is_empty() {
            words.extend(["--include".to_owned(), include.join(",")]);
        }
        words
    }
}

impl Claim {
    pub(crate) fn covers(&self, cell: &CellId) -> bool {
        let scenarios =
            if self.scenarios.is_empty() { Scenario::RUSTC_PERF } else { &self.scenarios };
        (self.benchmarks.is_empty() || self.benchmarks.contains(&cell.benchmark))
            && (self.profiles.is_empty() || self.profiles.contains(&cell.profile))
            && scenarios.contains(&cell.scenario)
    }
}
