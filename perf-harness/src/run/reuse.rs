//! Counts taken from saved results, in place of measuring them again.
//!
//! They never enter the store, so that a result names every host that one of its numbers is from.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Options;
use super::job::Job;
use crate::cell::CellId;
use crate::combine;
use crate::result::{Measurement, RunResult};

/// A result whose counts may stand in for this run's.
#[derive(Clone, Debug)]
pub struct Reusable {
    name: String,
    result: RunResult,
}

impl Reusable {
    /// Refuses a result that was not measured the way that `options` asks for.
    pub fn load(path: &Path, options: &Options) -> Result<Reusable> {
        let (name, result) = (path.display().to_string(), RunResult::load(path)?);
        ensure!(
            options.counter.is_valgrind(),
            "only valgrind's counts hold on another machine; pass --counter cachegrind, \
             or drop --reuse"
        );
        combine::check_conditions(&result.conditions, &options.conditions()?)
            .with_context(|| format!("this run cannot reuse {name}"))?;
        Ok(Reusable { name, result })
    }

    /// What it has for the same compiler binary on the same files. Times are left behind.
    fn find(&self, job: &Job<'_>, id: &CellId) -> Option<Measurement> {
        let side = self.result.sides.iter().position(|side| side.id == job.identity)?;
        let cell = self.result.cells.iter().find(|it| it.id == *id && it.source == job.source)?;
        let measurement = cell.sides[side].measured().filter(|it| it.count.is_some())?;
        Some(Measurement { timed: Vec::new(), ..measurement.clone() })
    }
}

/// The missing counts of `jobs` that `saved` has, by key, and the results that gave any.
pub(super) fn gather<'s, 'j>(
    saved: &'s [Reusable],
    jobs: impl Iterator<Item = &'j Job<'j>> + Clone,
) -> (HashMap<String, Measurement>, Vec<&'s RunResult>) {
    let (mut counts, mut origins) = (HashMap::new(), Vec::new());
    for file in saved {
        let before = counts.len();
        for job in jobs.clone() {
            for cell in job.missing_cells() {
                if let Some(measurement) = file.find(job, cell) {
                    counts.entry(job.cell_key(cell)).or_insert(measurement);
                }
            }
        }
        match counts.len() - before {
            0 => eprintln!("{} has no missing count of these compilers and files", file.name),
            taken => {
                eprintln!("counts taken from {}: {taken}", file.name);
                origins.push(&file.result);
            }
        }
    }
    (counts, origins)
}
