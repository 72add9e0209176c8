//! Timed runs: native, one at a time, with the sides taking turns.
//!
//! Times are only comparable when taken together, so they are stored under all the sides at once.

use std::collections::BTreeMap;

use anyhow::Result;

use super::job::Job;
use super::progress::Progress;
use super::rustc::BuildMode;
use super::scenario;
use super::store::Stored;
use crate::cell::CellId;
use crate::counter::Counter;
use crate::result::{Failure, Measurement, Outcome};
use crate::{digest, stats};

/// The key of a cell's timed runs. The value has a [`Stored`] measurement for each side.
pub(super) fn key(sides: &[Job<'_>], cell: &CellId) -> String {
    let what = ("timed", cell.to_string(), sides[0].spec.options.timed_runs);
    digest::of_value(&Vec::from_iter(sides.iter().map(|job| job.spec.key(&what))))
}

/// Times every cell that neither has stored times nor failed when it was counted.
pub(super) fn measure(groups: &mut [Vec<Job<'_>>]) -> Result<()> {
    let mut missing = Vec::new();
    for (index, sides) in groups.iter_mut().enumerate() {
        for cell in &sides[0].spec.group.cells {
            let has_failed =
                |job: &Job<'_>| job.cells.get(cell).is_some_and(|it| it.failure().is_some());
            if !sides.iter().any(has_failed) && !look_up(sides, cell)? {
                missing.push((index, cell, sides[0].spec.cell_weight(cell)));
            }
        }
    }
    let progress = Progress::start("timing", missing.len(), missing.iter().map(|it| it.2).sum());
    for cells in missing.chunk_by(|a, b| a.0 == b.0) {
        let sides = &mut groups[cells[0].0];
        for &(_, cell, weight) in cells {
            let outcomes = time(sides, cell)?;
            let failure = outcomes.iter().find_map(|outcome| outcome.as_ref().err());
            let note = failure.map_or("timed".to_owned(), Failure::summary);
            if failure.is_none() {
                let stored = Vec::from_iter(outcomes.iter().flatten());
                sides[0].spec.options.store.put(&key(sides, cell), &stored)?;
            }
            let is_whole = failure.is_none();
            for (job, outcome) in sides.iter_mut().zip(outcomes) {
                match outcome {
                    Ok(stored) if is_whole => add_times(job, cell, stored.value),
                    Ok(_) => {}
                    Err(failure) => drop(job.cells.insert(cell, Outcome::Failed(failure))),
                }
            }
            progress.finish_item(weight, &format!("{cell}: {note}"));
        }
        sides.iter_mut().for_each(Job::close);
    }
    Ok(())
}

fn look_up<'a>(sides: &mut [Job<'a>], cell: &'a CellId) -> Result<bool> {
    let stored: Option<Vec<_>> = sides[0].spec.options.store.get(&key(sides, cell));
    let mut current = Vec::new();
    for (job, stored) in sides.iter_mut().zip(stored.unwrap_or_default()) {
        current.extend(job.current(cell.scenario, stored)?);
        job.close();
    }
    let is_whole = current.len() == sides.len();
    if is_whole {
        sides.iter_mut().zip(current).for_each(|(job, times)| add_times(job, cell, times));
    }
    Ok(is_whole)
}

fn add_times<'a>(job: &mut Job<'a>, cell: &'a CellId, times: Measurement) {
    match job.cells.get_mut(cell) {
        Some(Outcome::Measured(counted)) => {
            counted.timed = times.timed;
            counted.splits.extend(times.splits);
        }
        _ => drop(job.cells.insert(cell, Outcome::Measured(times))),
    }
}

fn time(sides: &mut [Job<'_>], cell: &CellId) -> Result<Vec<Result<Stored<Measurement>, Failure>>> {
    let builds = scenario::builds_of(cell, sides[0].spec.benchmark());
    // Workspaces are locked in one order, or `ab x y` and `ab y x` could wait for each other.
    let mut order = Vec::from_iter(0..sides.len());
    order.sort_by_cached_key(|&side| sides[side].spec.build_key());
    let mut outcomes = Vec::from_iter(sides.iter().map(|_| Ok(Stored::<Measurement>::default())));
    for &side in &order {
        let prepared = sides[side].attempt(cell.scenario, |workspace| {
            workspace.prepare(&builds)?;
            workspace.mark()
        })?;
        outcomes[side] = prepared.map(|()| Stored::default());
    }
    let rounds = sides[0].spec.options.timed_runs;
    let mut splits = vec![BTreeMap::<_, Vec<_>>::new(); sides.len()];
    for round in 1..=rounds {
        for &side in &order {
            let Ok(Stored { fingerprint, value }) = &mut outcomes[side] else { continue };
            let built = sides[side].attempt(cell.scenario, |workspace| {
                workspace.rewind()?;
                let build = workspace.build(builds[builds.len() - 1], BuildMode::Timed)?;
                value.timed.push(build.timing);
                for (metric, split) in build.splits {
                    splits[side].entry(metric).or_default().push(split);
                }
                if round == rounds {
                    let runs = std::mem::take(&mut splits[side]).into_iter();
                    *value = Measurement {
                        sizes: build.sizes,
                        timed: std::mem::take(&mut value.timed),
                        splits: runs.map(|(it, runs)| (it, stats::median_split(runs))).collect(),
                        ..workspace.finish(&builds, Counter::None)?
                    };
                    *fingerprint = workspace.fingerprint().clone();
                }
                Ok(())
            })?;
            if let Err(failure) = built {
                outcomes[side] = Err(failure);
            }
        }
        // A, B, then B, A: neither side always runs in the other's wake.
        order.reverse();
    }
    Ok(outcomes)
}
