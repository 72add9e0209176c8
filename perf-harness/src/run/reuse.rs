//! Counts taken from saved results, in place of measuring them again.
//!
//! They never enter the store, so that a result names every host that one of its numbers is from.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use support::note;

use super::job::{self, Job};
use super::spec::BuildSpec;
use super::{Options, inputs, queue};
use crate::cell::CellId;
use crate::combine;
use crate::counter::Counter;
use crate::result::{Measurement, Outcome, RunResult, Side};
use crate::stats::Metric;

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

    /// What it has for the same compiler on the same files. Times are left behind.
    fn find(&self, spec: &BuildSpec<'_>, id: &CellId) -> Option<Measurement> {
        let ours = &spec.compiler.side;
        let agrees = |old: &Option<String>, new: &Option<String>| old.is_none() || old == new;
        let is_ours = |it: &Side| {
            it.id == ours.id && agrees(&it.llvm, &ours.llvm) && agrees(&it.linker, &ours.linker)
        };
        let side = self.result.sides.iter().position(is_ours).filter(|_| !spec.is_repeated)?;
        let cell =
            self.result.cells.iter().find(|it| it.id == *id && it.source == spec.source.hash)?;
        let measurement = cell.sides[side].measured().filter(|it| it.count.is_some())?;
        let mut counted = Measurement { timed: Vec::new(), ..measurement.clone() };
        counted.splits.retain(|&metric, _| metric == Metric::Count);
        Some(counted)
    }

    /// Gives the jobs the missing counts that it has. Returns the result, if it had any.
    pub(super) fn fill(
        &self,
        groups: &mut [Vec<Job<'_>>],
        threads: usize,
    ) -> Result<Option<&RunResult>> {
        let taken = AtomicUsize::new(0);
        queue::work_through(groups, threads, |job| {
            let spec = job.spec;
            for cell in job.missing_cells() {
                let Some(saved) = self.find(spec, cell) else { continue };
                // Only a build tells what a user's package reads, and a native one is cheap.
                let is_same = if spec.benchmark().is_users() {
                    let built =
                        job.attempt(cell.scenario, |it| job::count(spec, it, cell, Counter::None));
                    built?.is_ok_and(|built| built.inputs == saved.inputs)
                } else {
                    inputs::of_settings(spec) == saved.inputs
                };
                if is_same {
                    job.cells.insert(cell, Outcome::Measured(saved));
                    taken.fetch_add(1, Ordering::Relaxed);
                }
            }
            Ok(())
        })?;
        let taken = taken.into_inner();
        match taken {
            0 => note!("{} has no missing count of these compilers, files and settings", self.name),
            _ => note!("counts taken from {}: {taken}", self.name),
        }
        Ok((taken > 0).then_some(&self.result))
    }
}
