//! One side of one group of cells: finding its measurements in the store, and taking the rest.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::builder::{self, Builder};
use super::progress::Progress;
use super::rustc::{Build, BuildMode};
use super::spec::BuildSpec;
use super::store::Stored;
use super::{Options, history, scenario};
use crate::cell::{CellId, Scenario};
use crate::counter::Counter;
use crate::render::units;
use crate::result::{Failure, Growth, Measurement, Outcome};
use crate::stats::Metric;

/// rustc-perf's default number of iterations.
const PERF_ITERATIONS: usize = 3;

pub(super) struct Job<'a> {
    pub spec: &'a BuildSpec<'a>,
    /// What is known so far. Failures are never stored, so the next run tries again.
    pub cells: BTreeMap<&'a CellId, Outcome<Measurement>>,
    pub growth: Option<Outcome<Growth>>,
    /// The open workspace, and whether it is the one that edits a dependency.
    workspace: Option<(bool, Box<dyn Builder<'a> + 'a>)>,
    /// How each of the two workspaces was last opened. One that failed is not tried again.
    opened: BTreeMap<bool, Result<String, Failure>>,
}

impl<'a> Job<'a> {
    pub fn new(spec: &'a BuildSpec<'a>) -> Job<'a> {
        Job { spec, cells: BTreeMap::new(), growth: None, workspace: None, opened: BTreeMap::new() }
    }

    /// Runs `action` in the scenario's workspace. The outer error ends the run; the inner one
    /// concerns this cell alone.
    pub fn attempt<T>(
        &mut self,
        scenario: Scenario,
        action: impl FnOnce(&mut dyn Builder<'a>) -> Result<T>,
    ) -> Result<Result<T, Failure>> {
        let kind = scenario == Scenario::IncrDependency;
        if let Some(Err(failure)) = self.opened.get(&kind) {
            return Ok(Err(failure.clone()));
        }
        self.workspace.take_if(|(open, _)| *open != kind);
        if self.workspace.is_none() {
            let afresh = self.spec.options.redo && !self.opened.contains_key(&kind);
            match self.spec.triage(builder::open(self.spec, kind, afresh))? {
                Ok(workspace) => {
                    self.opened.insert(kind, Ok(workspace.fingerprint().before_build.clone()));
                    self.workspace = Some((kind, workspace));
                }
                Err(failure) => {
                    self.opened.insert(kind, Err(failure.clone()));
                    return Ok(Err(failure));
                }
            }
        }
        self.spec.triage(action(&mut *self.workspace.as_mut().expect("it is open").1))
    }

    /// Unlocks the workspace.
    pub fn close(&mut self) {
        self.workspace = None;
    }

    /// The value, if all that went into it is still the same. This builds the dependencies.
    pub fn current<T>(&mut self, scenario: Scenario, stored: Stored<T>) -> Result<Option<T>> {
        let kind = scenario == Scenario::IncrDependency;
        if !self.opened.contains_key(&kind) {
            // A failure is kept, and reported for the cells that are then missing.
            let _ = self.attempt(scenario, |_| Ok(()))?;
        }
        let holds = self.opened[&kind].as_ref().is_ok_and(|now| stored.fingerprint.holds(now));
        Ok(holds.then_some(stored.value))
    }

    fn stored<T: DeserializeOwned>(&mut self, scenario: Scenario, key: &str) -> Result<Option<T>> {
        self.spec.options.store.get(key).map_or(Ok(None), |stored| self.current(scenario, stored))
    }

    /// Whether the store has anything that may spare this job work.
    pub fn has_stored(&self) -> bool {
        let keys = self.missing_cells().into_iter().map(|cell| self.spec.cell_key(cell));
        keys.chain([self.spec.history_key()]).any(|key| self.spec.options.store.has(&key))
    }

    /// Takes from the store what still holds.
    pub fn look_up(&mut self) -> Result<()> {
        for cell in self.missing_cells() {
            if let Some(measurement) = self.stored(cell.scenario, &self.spec.cell_key(cell))? {
                self.cells.insert(cell, Outcome::Measured(measurement));
            }
        }
        let growth = self.stored(Scenario::IncrPatched, &self.spec.history_key())?;
        self.growth = growth.map(Outcome::Measured);
        Ok(())
    }

    /// Without a counter, timed runs give all that there is to know.
    pub fn missing_cells(&self) -> Vec<&'a CellId> {
        let Options { counter, timed_runs, .. } = self.spec.options;
        let is_wanted = *counter != Counter::None || *timed_runs == 0;
        self.spec
            .group
            .cells
            .iter()
            .filter(|it| is_wanted && !self.cells.contains_key(it))
            .collect()
    }

    fn missing_history(&self) -> Option<u32> {
        self.spec.group.history.filter(|_| self.growth.is_none())
    }

    /// The number and the guessed cost of the things that [`Job::measure`] has to do.
    pub fn remaining(&self) -> (usize, u64) {
        let (cells, history) = (self.missing_cells(), self.missing_history());
        let weight: u64 = cells.iter().map(|cell| self.spec.cell_weight(cell)).sum();
        let history_weight = u64::from(history.unwrap_or(0)) * self.edit_weight();
        (cells.len() + usize::from(history.is_some()), weight + history_weight)
    }

    /// A history's builds are native, and so far cheaper than a build under cachegrind.
    fn edit_weight(&self) -> u64 {
        self.spec.weight() / if self.spec.options.counter.is_valgrind() { 10 } else { 1 }
    }

    /// Measures and stores what is missing. Fails only if the whole run must stop.
    pub fn measure(&mut self, progress: &Progress) -> Result<()> {
        let spec = self.spec;
        for cell in self.missing_cells() {
            let outcome = self.attempt(cell.scenario, |workspace| {
                let value = count(spec, workspace, cell, spec.options.counter)?;
                Ok(Stored { fingerprint: workspace.fingerprint().clone(), value })
            })?;
            self.record(cell, outcome, progress)?;
        }
        if let Some(edits) = self.missing_history() {
            let weight = self.edit_weight();
            let outcome = self.attempt(Scenario::IncrPatched, |workspace| {
                let value =
                    history::run(workspace.single_crate(), edits, || progress.advance(weight))?;
                Ok(Stored { fingerprint: workspace.fingerprint().clone(), value })
            })?;
            let outcome = spec.options.store.keep(&spec.history_key(), outcome)?;
            let (side, name) = (&spec.compiler.side.name, &spec.benchmark().name);
            let note = outcome.failure().map_or("done".to_owned(), Failure::summary);
            progress
                .finish_item(0, &format!("{side} {name}/{}/history: {note}", spec.group.profile));
            self.growth = Some(outcome);
        }
        Ok(())
    }

    pub fn record(
        &mut self,
        cell: &'a CellId,
        outcome: Result<Stored<Measurement>, Failure>,
        progress: &Progress,
    ) -> Result<()> {
        let outcome = self.spec.options.store.keep(&self.spec.cell_key(cell), outcome)?;
        let note = match &outcome {
            Outcome::Measured(it) => it.count.map_or("done".to_owned(), |n| units::count(n as f64)),
            Outcome::Failed(failure) => failure.summary(),
        };
        let side = &self.spec.compiler.side.name;
        progress.finish_item(self.spec.cell_weight(cell), &format!("{side} {cell}: {note}"));
        self.cells.insert(cell, outcome);
        Ok(())
    }
}

pub(super) fn count(
    spec: &BuildSpec<'_>,
    workspace: &mut dyn Builder<'_>,
    cell: &CellId,
    counter: Counter,
) -> Result<Measurement> {
    let builds = scenario::builds_of(cell, spec.benchmark());
    let (last, mode) = (builds[builds.len() - 1], BuildMode::Serial(counter));
    workspace.prepare(&builds)?;
    // The hardware's count varies a little, and the least counts. A simulation does not vary.
    let mut runs = 1;
    if counter == Counter::Perf {
        runs = spec.benchmark().config.runs.unwrap_or(PERF_ITERATIONS);
        workspace.mark()?;
    }
    let Build { mut count, sizes, mut splits, .. } = workspace.build(last, mode)?;
    for _ in 1..runs {
        workspace.rewind()?;
        count = count.min(workspace.build(last, mode)?.count);
    }
    splits.retain(|&metric, _| metric == Metric::Count);
    Ok(Measurement { count, sizes, splits, ..workspace.finish(&builds, counter)? })
}
