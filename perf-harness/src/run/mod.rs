//! Measuring a plan. [`measure`] is the entry point.
//!
//! Whatever the [`Store`] lacks is measured and stored at once: first the counts and histories, in
//! parallel, then the timed runs, alone. The result is put together from the store, so a resumed
//! run and a fresh one end alike.

mod cargo;
pub mod collector;
mod edits;
mod failure;
mod history;
mod job;
mod patch;
mod process;
mod progress;
mod reuse;
mod sizes;
mod steps;
mod store;
mod timed;
mod workspace;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};

use self::job::Job;
use self::progress::Progress;
pub use self::reuse::Reusable;
pub use self::store::Store;
pub(crate) use self::workspace::front_end_threads;
use crate::cell::{CellId, Profile};
use crate::counter::Counter;
use crate::result::{
    Cell, Conditions, Failure, History, Measurement, Outcome, Pin, RunResult, Runner, Side, Stage,
};
use crate::select::{Group, Plan};
use crate::{combine, files};

/// A compiler to measure.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// The real binary, not a proxy or a script.
    pub rustc: PathBuf,
    pub side: Side,
}

/// How to measure.
#[derive(Clone, Debug)]
pub struct Options {
    pub pin: Pin,
    pub cargo: PathBuf,
    /// Holds copies of benchmarks with their built dependencies. Losing it only costs time.
    pub work_dir: PathBuf,
    pub store: Store,
    pub counter: Counter,
    pub verify_ich: bool,
    pub rustc_flags: Vec<String>,
    /// How often to time each cell on each side.
    pub timed_runs: u32,
    /// How many builds are counted at once.
    pub jobs: usize,
    /// Reuse neither measurements nor built dependencies.
    pub redo: bool,
    /// The source of rustc-perf, to have its collector run the benchmarks.
    pub collector: Option<PathBuf>,
    /// Fails once the user has asked to stop. Whoever handles the signal ends the child processes.
    pub check_interrupt: fn() -> Result<()>,
}

/// What the threads of a run share.
struct Run<'a> {
    options: &'a Options,
    conditions: Conditions,
    /// Without symbolic links, like the paths that cargo reports.
    work_dir: PathBuf,
    /// By key. Failures are not stored, so the next run tries again.
    failures: Mutex<HashMap<String, Failure>>,
    /// By key: the counts that the store lacks and a saved result has.
    reused: OnceLock<HashMap<String, Measurement>>,
    emptied: Mutex<HashSet<PathBuf>>,
    stopping: AtomicBool,
}

/// Measures one compiler, or two. A benchmark that fails is listed in the result; an error means
/// that the run could not go on.
pub fn measure(plan: &Plan, compilers: &[Compiler], options: &Options) -> Result<RunResult> {
    measure_reusing(plan, compilers, options, &[])
}

/// Like [`measure`], but a count that the store lacks is first sought in `saved`, in order.
pub fn measure_reusing(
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
    files::create_dir(&options.work_dir)?;
    let run = Run {
        options,
        conditions: options.conditions()?,
        work_dir: options.work_dir.canonicalize()?,
        failures: Mutex::default(),
        reused: OnceLock::new(),
        emptied: Mutex::default(),
        stopping: AtomicBool::new(false),
    };
    cargo::install_shim(&run.work_dir)?;
    let groups = plan.groups.iter().map(|group| run.jobs(group, compilers));
    let groups: Vec<Vec<Job<'_>>> = groups.collect::<Result<_>>()?;
    if options.redo {
        groups.iter().try_for_each(|sides| run.discard(sides))?;
    }
    let (reused, origins) = reuse::gather(saved, groups.iter().flatten());
    run.reused.get_or_init(|| reused);
    run.count(groups.iter().flatten().collect())?;
    run.time(&groups)?;

    let sides = compilers.iter().map(|compiler| compiler.side.clone()).collect();
    let mut result = RunResult::new(options.pin.clone(), run.conditions.clone(), sides);
    for sides in &groups {
        run.collect(sides, &mut result);
    }
    for origin in origins {
        combine::absorb_provenance(&mut result, origin);
    }
    Ok(result)
}

impl Options {
    fn conditions(&self) -> Result<Conditions> {
        Ok(Conditions {
            counter: self.counter,
            verify_ich: self.verify_ich || self.collector.is_some(),
            rustc_flags: self.rustc_flags.iter().map(|f| failure::without_paths(f)).collect(),
            runner: if self.collector.is_some() { Runner::Collector } else { Runner::Evergreen },
            cargo: ask(&self.cargo, "--version")?.trim().to_owned(),
        })
    }
}

/// The target that `rustc` runs on.
pub fn host_target(rustc: &Path) -> Result<String> {
    let version = ask(rustc, "-vV")?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.with_context(|| format!("{} is not a rustc", rustc.display()))?.to_owned())
}

fn ask(program: &Path, flag: &str) -> Result<String> {
    let output = Command::new(program).arg(flag).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{} {flag}` failed: {complaint}", program.display());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl<'a> Run<'a> {
    fn jobs(&'a self, group: &'a Group, compilers: &'a [Compiler]) -> Result<Vec<Job<'a>>> {
        let source = group.benchmark.content_hash()?;
        let size = group.benchmark.source_bytes()?.clamp(200_000, 4_000_000);
        let weight = size * if group.profile == Profile::Check { 2 } else { 3 };
        let job = |(index, compiler): (usize, &'a Compiler)| {
            let id = &compiler.side.id;
            let is_repeated = index > 0 && *id == compilers[0].side.id;
            let identity = if is_repeated { format!("{id} again") } else { id.clone() };
            Job { run: self, group, compiler, identity, source: source.clone(), weight }
        };
        Ok(compilers.iter().enumerate().map(job).collect())
    }

    /// Forgets a group's measurements up front, so that an interrupted redo can be resumed.
    fn discard(&self, sides: &[Job<'_>]) -> Result<()> {
        let (group, store) = (sides[0].group, &self.options.store);
        for job in sides {
            for cell in &group.cells {
                store.remove(&job.cell_key(cell))?;
                store.remove(&timed::key(sides, cell))?;
            }
            if let Some(edits) = group.history {
                store.remove(&job.history_key(edits))?;
            }
        }
        Ok(())
    }

    fn count(&self, jobs: Vec<&'a Job<'a>>) -> Result<()> {
        let source = self.options.collector.as_deref();
        let collector = source.map(|source| collector::build(source, self.options, &self.work_dir));
        let collector = collector.transpose()?;
        let measure = |job: &'a Job<'a>, progress: &Progress| match &collector {
            Some(collector) => collector::measure(job, collector, progress),
            None => job.measure(progress),
        };

        let mut queue: Vec<_> = jobs.into_iter().map(|job| (job.remaining(), job)).collect();
        // The dearest jobs are popped first, so that no core idles at the end.
        queue.sort_by_key(|((_, weight), _)| *weight);
        let items = queue.iter().map(|((items, _), _)| items).sum();
        let weight = queue.iter().map(|((_, weight), _)| weight).sum();
        let title = format!("measuring (counter: {})", self.options.counter.unit());
        let progress = Progress::start(&title, items, weight);

        let queue = Mutex::new(queue);
        let first_error = Mutex::new(None);
        let next = || queue.lock().unwrap().pop();
        std::thread::scope(|scope| {
            for _ in 0..self.options.jobs.max(1) {
                scope.spawn(|| {
                    while let Some((_, job)) = next() {
                        if let Err(error) = measure(job, &progress) {
                            first_error.lock().unwrap().get_or_insert(error);
                            self.stopping.store(true, Ordering::Relaxed);
                            return;
                        }
                    }
                });
            }
        });
        first_error.into_inner().unwrap().map_or(Ok(()), Err)
    }

    fn time(&self, groups: &'a [Vec<Job<'a>>]) -> Result<()> {
        let weights = groups.iter().flat_map(|sides| {
            timed::missing_cells(sides).into_iter().map(|cell| sides[0].cell_weight(cell))
        });
        let weights: Vec<u64> = weights.collect();
        let progress = Progress::start("timing", weights.len(), weights.iter().sum());
        groups.iter().try_for_each(|sides| timed::measure(sides, &progress))
    }

    fn collect(&self, sides: &[Job<'_>], result: &mut RunResult) {
        let Job { group: Group { benchmark, profile, cells, history }, source, .. } = &sides[0];
        for id in cells {
            result.cells.push(Cell {
                id: id.clone(),
                category: benchmark.category,
                source: source.clone(),
                sides: (0..sides.len()).map(|side| self.cell_outcome(sides, side, id)).collect(),
            });
        }
        if let Some(edits) = *history {
            let outcome = |job: &Job<'_>| {
                let key = job.history_key(edits);
                self.outcome(&key, self.options.store.get(&key))
            };
            result.histories.push(History {
                benchmark: benchmark.name.clone(),
                profile: *profile,
                edits,
                source: source.clone(),
                sides: sides.iter().map(outcome).collect(),
            });
        }
    }

    fn cell_outcome(&self, sides: &[Job<'_>], side: usize, cell: &CellId) -> Outcome<Measurement> {
        let (store, key) = (&self.options.store, sides[side].cell_key(cell));
        let timed: Option<Vec<Measurement>> = store.get(&timed::key(sides, cell));
        let timed = timed.and_then(|timed| timed.into_iter().nth(side));
        let measurement = match (self.counted(&key), timed) {
            (Some(counted), Some(timed)) => Some(Measurement { timed: timed.timed, ..counted }),
            (counted, timed) => counted.or(timed),
        };
        // A side that was only to be timed has nothing to show once its partner has failed.
        let partner_failed = sides.iter().any(|job| self.failure(&job.cell_key(cell)).is_some());
        self.outcome(&key, measurement.or(partner_failed.then(Measurement::default)))
    }

    fn counted(&self, key: &str) -> Option<Measurement> {
        let reused = self.reused.get().and_then(|reused| reused.get(key).cloned());
        reused.or_else(|| self.options.store.get(key))
    }

    fn outcome<T>(&self, key: &str, stored: Option<T>) -> Outcome<T> {
        match (self.failure(key), stored) {
            (Some(failure), _) => Outcome::Failed(failure),
            (None, Some(value)) => Outcome::Measured(value),
            (None, None) => Outcome::Failed(Failure {
                stage: Stage::Count,
                reason: "another run discarded the measurement; repeat the command".to_owned(),
            }),
        }
    }

    fn check_running(&self) -> Result<()> {
        (self.options.check_interrupt)()?;
        ensure!(!self.stopping.load(Ordering::Relaxed), "the run is stopping");
        Ok(())
    }

    /// Tells an error that ends the run, the outer one, from the failure of a cell.
    fn triage<T>(&self, outcome: Result<T>) -> Result<Result<T, Failure>> {
        match outcome {
            Ok(value) => Ok(Ok(value)),
            Err(error) if failure::is_full_disk(&error) => Err(error),
            Err(error) => {
                self.check_running()?;
                let home = std::env::home_dir().unwrap_or_default();
                Ok(Err(failure::describe(&error, &[&self.work_dir, &home])))
            }
        }
    }

    /// Returns a note for the progress line.
    fn record_failure(&self, key: String, failure: Failure) -> String {
        let note = format!("not measured ({})", failure.reason.lines().next().unwrap_or_default());
        self.failures.lock().unwrap().insert(key, failure);
        note
    }

    fn failure(&self, key: &str) -> Option<Failure> {
        self.failures.lock().unwrap().get(key).cloned()
    }
}
