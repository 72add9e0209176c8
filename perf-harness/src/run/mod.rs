//! Measuring a plan. [`measure`] is the entry point.
//!
//! Whatever the [`Store`] lacks is measured and stored at once: first the counts and histories, in
//! parallel, then the timed runs, alone.

mod builder;
mod cargo;
pub mod collector;
mod compiler;
mod copy;
mod dependency;
mod edits;
mod environment;
mod failure;
mod generated;
mod history;
mod incremental;
mod inputs;
mod job;
mod progress;
mod queue;
mod reuse;
mod rustc;
mod scenario;
mod source;
mod spec;
mod store;
mod timed;
mod whole;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use support::note;
use support::process::{self, SharedShell};
use xshell::cmd;

pub use self::compiler::{Compiler, host_target, linker, llvm_hash};
use self::environment::Environment;
use self::job::Job;
use self::progress::Progress;
pub use self::reuse::Reusable;
pub(crate) use self::rustc::front_end_threads;
use self::source::Source;
use self::spec::BuildSpec;
pub use self::store::Store;
pub use self::whole::act_as_relay;
use crate::combine;
use crate::counter::Counter;
use crate::result::{Cell, Conditions, History, Measurement, Outcome, Pin, RunResult, Runner};
use crate::select::{Group, Plan};
use crate::stats::Metric;

/// How to measure.
#[derive(Debug)]
pub struct Options {
    pub shell: SharedShell,
    pub pin: Pin,
    pub cargo: PathBuf,
    /// Evergreen's whole cache, which is no part of a package that it lies in.
    pub cache_dir: PathBuf,
    /// Holds copies of benchmarks with their built dependencies. Losing it only costs time.
    pub work_dir: PathBuf,
    pub store: Store,
    pub counter: Counter,
    pub verify_ich: bool,
    pub rustc_flags: Vec<String>,
    /// How often to time each cell on each side.
    pub timed_runs: u32,
    /// For each call of cargo or rustc, in place of the defaults.
    pub time_limit: Option<Duration>,
    /// How many builds are counted at once.
    pub jobs: usize,
    /// Reuse neither measurements nor built dependencies.
    pub redo: bool,
    /// The source of rustc-perf, to have its collector run the benchmarks.
    pub collector: Option<PathBuf>,
    /// Whether the plan's benchmarks are workspaces, whose whole cargo commands are measured.
    pub whole_commands: bool,
}

impl Options {
    /// What a run with these options measures.
    pub fn metrics(&self) -> Vec<Metric> {
        let is_measured = |metric: &Metric| match metric {
            Metric::Count => self.counter != Counter::None,
            Metric::WallTime | Metric::CpuTime | Metric::MaxRss => self.timed_runs > 0,
            Metric::CacheSize | Metric::StateSize | Metric::BytesWritten => {
                self.runner() == Runner::Evergreen
            }
        };
        Metric::ALL.iter().copied().filter(is_measured).collect()
    }

    fn runner(&self) -> Runner {
        match (self.whole_commands, &self.collector) {
            (true, _) => Runner::Cargo,
            (false, Some(_)) => Runner::Collector,
            (false, None) => Runner::Evergreen,
        }
    }

    fn conditions(&self) -> Result<Conditions> {
        let (sh, cargo) = (self.shell.get(), &self.cargo);
        Ok(Conditions {
            counter: self.counter,
            verify_ich: self.verify_ich || self.collector.is_some(),
            rustc_flags: self.rustc_flags.iter().map(|f| failure::without_paths(f)).collect(),
            runner: self.runner(),
            cargo: process::read(cmd!(sh, "{cargo} --version"))?,
        })
    }

    fn open_work_dir(&self) -> Result<PathBuf> {
        fs_err::create_dir_all(&self.work_dir)?;
        let mut dir = fs_err::canonicalize(&self.work_dir)?;
        // cargo would take a copy for a stray member of a workspace around the cache. Its search
        // for one ends at a folder of this name, where `cargo package` builds.
        if dir.ancestors().any(|dir| dir.join("Cargo.toml").exists()) {
            dir.push("target/package");
        }
        cargo::install_shim(&dir)?;
        Ok(dir)
    }
}

/// Measures one compiler, or two. A count that the store lacks is first sought in `saved`, in
/// order. A benchmark that fails is listed in the result; an error means that the run could not go
/// on.
pub fn measure(
    plan: &Plan,
    compilers: &[Compiler],
    options: &Options,
    saved: &[Reusable],
) -> Result<RunResult> {
    match measure_all(plan, compilers, options, saved) {
        Err(error) if failure::is_full_disk(&error) => Err(error.context(
            "the disk is full; free some space and repeat the command, which keeps finished cells",
        )),
        other => other,
    }
}

fn measure_all(
    plan: &Plan,
    compilers: &[Compiler],
    options: &Options,
    saved: &[Reusable],
) -> Result<RunResult> {
    let (work_dir, conditions) = (&options.open_work_dir()?, &options.conditions()?);
    let cache_dir = fs_err::canonicalize(&options.cache_dir)?;
    let mut benchmarks = BTreeMap::new();
    for Group { benchmark, .. } in &plan.groups {
        if !benchmarks.contains_key(&benchmark.name) {
            let source = Source::read(&options.shell.get(), benchmark, &cache_dir, work_dir)?;
            let environment = Environment::of(benchmark, options, compilers)?;
            benchmarks.insert(&benchmark.name, (source, environment));
        }
    }
    let mut specs = Vec::new();
    for group in &plan.groups {
        let (source, environment) = &benchmarks[&group.benchmark.name];
        for (index, compiler) in compilers.iter().enumerate() {
            let is_repeated = index > 0 && compiler.side.id == compilers[0].side.id;
            specs.push(BuildSpec {
                options,
                conditions,
                work_dir,
                group,
                source,
                environment,
                compiler,
                is_repeated,
            });
        }
    }
    let groups = specs.chunks(compilers.len()).map(|sides| sides.iter().map(Job::new).collect());
    let groups: &mut [Vec<Job<'_>>] = &mut groups.collect::<Vec<_>>();

    if options.redo {
        groups.iter().try_for_each(|sides| discard(sides))?;
    }
    if groups.iter().flatten().any(Job::has_stored) {
        note!("checking stored cells against their inputs");
        queue::work_through(groups, options.jobs, Job::look_up)?;
    }
    let sides = compilers.iter().map(|compiler| compiler.side.clone()).collect();
    let mut origins = Vec::new();
    for file in saved {
        origins.extend(file.fill(groups, options.jobs)?);
    }
    count(groups, options, work_dir)?;
    if options.timed_runs > 0 {
        timed::measure(groups)?;
    }

    let mut result = RunResult::new(options.pin.clone(), conditions.clone(), sides);
    groups.iter().for_each(|sides| collect(sides, &mut result));
    origins.iter().for_each(|origin| combine::absorb_provenance(&mut result, origin));
    Ok(result)
}

/// Forgets a group's measurements up front, so that an interrupted redo can be resumed.
fn discard(sides: &[Job<'_>]) -> Result<()> {
    for Job { spec, .. } in sides {
        let cells = spec.group.cells.iter();
        let keys = cells.flat_map(|cell| [spec.cell_key(cell), timed::key(sides, cell)]);
        keys.chain([spec.history_key()]).try_for_each(|key| spec.options.store.remove(&key))?;
    }
    Ok(())
}

fn count(groups: &mut [Vec<Job<'_>>], options: &Options, work_dir: &Path) -> Result<()> {
    let collector = options.collector.as_deref().map(|it| collector::build(it, options, work_dir));
    let collector = collector.transpose()?;
    let (items, weights): (Vec<_>, Vec<_>) = groups.iter().flatten().map(Job::remaining).unzip();
    let title = format!("measuring (counter: {})", options.counter.unit());
    let progress = Progress::start(&title, items.iter().sum(), weights.iter().sum());
    queue::work_through(groups, options.jobs, |job| match &collector {
        Some(collector) => collector::measure(job, collector, &progress),
        None => job.measure(&progress),
    })
}

fn collect(sides: &[Job<'_>], result: &mut RunResult) {
    let BuildSpec { group: Group { benchmark, profile, cells, history }, source, .. } =
        sides[0].spec;
    for id in cells {
        // A side that was only to be timed has nothing to show once its partner has failed.
        let nothing = || Outcome::Measured(Measurement::default());
        let sides = sides.iter().map(|job| job.cells.get(id).cloned().unwrap_or_else(nothing));
        let (id, category, source) = (id.clone(), benchmark.category, source.hash.clone());
        result.cells.push(Cell { id, category, source, sides: sides.collect() });
    }
    result.histories.extend(history.map(|edits| History {
        benchmark: benchmark.name.clone(),
        profile: *profile,
        edits,
        source: source.hash.clone(),
        sides: sides.iter().map(|job| job.growth.clone().expect("it has been run")).collect(),
    }));
}
