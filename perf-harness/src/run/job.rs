//! One side of one group of cells: where its measurements are kept, and taking them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::progress::Progress;
use super::workspace::{Mode, Workspace};
use super::{Compiler, Options, Run, history, steps};
use crate::cell::{CellId, Scenario};
use crate::counter::{Counter, callgrind};
use crate::render::units;
use crate::result::{Failure, Growth, Measurement, Stage};
use crate::select::Group;
use crate::{files, phases};

/// Part of every key. Raise it with any change to how cells are run that could change a number.
const PROTOCOL: u32 = 1;
/// rustc-perf's default number of iterations.
const PERF_ITERATIONS: usize = 3;
/// About how much dearer a cold build is than a warm one.
const COLD_WEIGHT: u64 = 6;

pub(super) struct Job<'a> {
    pub run: &'a Run<'a>,
    pub group: &'a Group,
    pub compiler: &'a Compiler,
    /// The compiler's id; marked on side B if it is also A's, to keep the two independent.
    pub identity: String,
    /// The hash of the benchmark's files.
    pub source: String,
    /// The guessed cost of a warm build.
    pub weight: u64,
}

impl<'a> Job<'a> {
    pub fn options(&self) -> &Options {
        self.run.options
    }

    pub fn check_running(&self) -> Result<()> {
        self.run.check_running()
    }

    /// Whether `dir` must be emptied first: under `--redo`, once in a run.
    pub fn claims_fresh(&self, dir: &Path) -> bool {
        self.options().redo && self.run.emptied.lock().unwrap().insert(dir.to_owned())
    }

    fn build_key(&self) -> String {
        let cargo = &self.run.conditions.cargo;
        files::key_of(&(PROTOCOL, &self.identity, cargo, &self.source, self.group.profile))
    }

    pub fn work_dir(&self, variant: &str) -> PathBuf {
        let name = &self.group.benchmark.name;
        self.run.work_dir.join(files::key_of(&(self.build_key(), name, variant)))
    }

    /// The key of something that is measured under the run's flags.
    pub fn key(&self, what: &impl serde::Serialize) -> String {
        let Options { verify_ich, rustc_flags, .. } = self.options();
        files::key_of(&(self.build_key(), verify_ich, rustc_flags, what))
    }

    pub fn cell_key(&self, cell: &CellId) -> String {
        self.key(&(cell.to_string(), self.options().counter, self.run.conditions.runner))
    }

    pub fn history_key(&self, edits: u32) -> String {
        self.key(&("history", &self.group.benchmark.name, edits))
    }

    pub fn cell_weight(&self, cell: &CellId) -> u64 {
        self.weight * if cell.scenario.is_cold() { COLD_WEIGHT } else { 1 }
    }

    /// Without a counter, timed runs give all that there is to know.
    pub fn missing_cells(&self) -> Vec<&'a CellId> {
        let Options { counter, timed_runs, .. } = self.options();
        let is_wanted = *counter != Counter::None || *timed_runs == 0;
        let is_missing = |cell: &&CellId| self.run.counted(&self.cell_key(cell)).is_none();
        self.group.cells.iter().filter(|_| is_wanted).filter(is_missing).collect()
    }

    pub fn missing_history(&self) -> Option<u32> {
        let store = &self.options().store;
        self.group.history.filter(|&edits| store.get::<Growth>(&self.history_key(edits)).is_none())
    }

    /// The number and the guessed cost of the things that [`Job::measure`] has to do.
    pub fn remaining(&self) -> (usize, u64) {
        let (cells, history) = (self.missing_cells(), self.missing_history());
        let weight: u64 = cells.iter().map(|cell| self.cell_weight(cell)).sum();
        let history_weight = u64::from(history.unwrap_or(0)) * self.edit_weight();
        (cells.len() + usize::from(history.is_some()), weight + history_weight)
    }

    /// A history's builds are native, and so far cheaper than a build under cachegrind.
    fn edit_weight(&self) -> u64 {
        self.weight / if self.options().counter.is_valgrind() { 10 } else { 1 }
    }

    /// Measures and stores what is missing. Fails only if the whole run must stop.
    pub fn measure(&'a self, progress: &Progress) -> Result<()> {
        let (side, store) = (&self.compiler.side.name, &self.options().store);
        let mut bench = Bench::new(self);
        for cell in self.missing_cells() {
            let key = self.cell_key(cell);
            let note =
                match bench.attempt(cell.scenario, |workspace| self.count(workspace, cell))? {
                    Ok(measurement) => {
                        store.put(&key, &measurement)?;
                        measurement.count.map_or("done".to_owned(), |n| units::count(n as f64))
                    }
                    Err(failure) => self.run.record_failure(key, failure),
                };
            progress.finish_item(self.cell_weight(cell), &format!("{side} {cell}: {note}"));
        }
        if let Some(edits) = self.missing_history() {
            let (key, tick) = (self.history_key(edits), || progress.advance(self.edit_weight()));
            let grow = |workspace: &mut Workspace<'_>| history::run(workspace, edits, tick);
            let note = match bench.attempt(Scenario::IncrPatched, grow)? {
                Ok(growth) => store.put(&key, &growth).map(|()| "done".to_owned())?,
                Err(failure) => self.run.record_failure(key, failure),
            };
            let Group { benchmark, profile, .. } = self.group;
            progress
                .finish_item(0, &format!("{side} {}/{profile}/history: {note}", benchmark.name));
        }
        Ok(())
    }

    fn count(&self, workspace: &mut Workspace<'_>, cell: &CellId) -> Result<Measurement> {
        let (benchmark, counter) = (&self.group.benchmark, self.options().counter);
        let steps = steps::of(cell, benchmark);
        let build = |w: &Workspace<'_>| w.build(steps[steps.len() - 1], Mode::Serial(counter));
        workspace.prepare(&steps)?;
        workspace.mark()?;
        let mut best = build(workspace)?;
        // The hardware's count varies a little, and the least counts. A simulation does not vary.
        if counter == Counter::Perf {
            for _ in 1..benchmark.config.runs.unwrap_or(PERF_ITERATIONS) {
                workspace.rewind()?;
                best.count = best.count.min(build(workspace)?.count);
            }
        }
        workspace.finish(&steps)?;
        let functions = (counter == Counter::Cachegrind)
            .then(|| self.options().store.put_functions(&workspace.count_file()));
        let phases = (counter == Counter::Callgrind).then(|| read_phases(&workspace.count_file()));
        Ok(Measurement {
            count: best.count,
            sizes: best.sizes,
            timed: Vec::new(),
            edit: workspace.edit.clone(),
            functions: functions.transpose()?,
            phases: phases.transpose()?.unwrap_or_default(),
        })
    }
}

fn read_phases(file: &Path) -> Result<BTreeMap<String, u64>> {
    let functions = callgrind::inclusive(&String::from_utf8_lossy(&files::read(file)?));
    Ok(phases::costs(&functions.context(Stage::Count)?))
}

/// A job's workspace, opened when first needed. If it cannot be opened, that is tried only once.
pub(super) struct Bench<'a> {
    job: &'a Job<'a>,
    open: Option<(bool, Result<Workspace<'a>, Failure>)>,
}

impl<'a> Bench<'a> {
    pub fn new(job: &'a Job<'a>) -> Bench<'a> {
        Bench { job, open: None }
    }

    /// Runs `action` in the scenario's workspace. The outer error ends the run; the inner one
    /// concerns this cell alone.
    pub fn attempt<T>(
        &mut self,
        scenario: Scenario,
        action: impl FnOnce(&mut Workspace<'a>) -> Result<T>,
    ) -> Result<Result<T, Failure>> {
        let edits_dependency = scenario == Scenario::IncrDependency;
        self.open.take_if(|(kind, _)| *kind != edits_dependency);
        if self.open.is_none() {
            let open =
                if edits_dependency { Workspace::open_with_dependency } else { Workspace::open };
            self.open = Some((edits_dependency, self.job.run.triage(open(self.job))?));
        }
        match &mut self.open.as_mut().expect("it was just opened").1 {
            Ok(workspace) => self.job.run.triage(action(workspace)),
            Err(failure) => Ok(Err(failure.clone())),
        }
    }
}
