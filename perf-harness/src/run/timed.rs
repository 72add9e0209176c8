//! Timed runs: native, one at a time, with the sides taking turns.
//!
//! Times are only comparable when taken together, so they are stored under all the sides at once.

use anyhow::Result;

use super::job::{Bench, Job};
use super::progress::Progress;
use super::steps;
use super::workspace::Mode;
use crate::cell::CellId;
use crate::files;
use crate::result::{Failure, Measurement};

/// The key of a cell's timed runs. The value is a [`Measurement`] for each side.
pub(super) fn key(sides: &[Job<'_>], cell: &CellId) -> String {
    let of_side = |job: &Job<'_>| job.key(&("timed", cell.to_string(), job.options().timed_runs));
    files::key_of(&sides.iter().map(of_side).collect::<Vec<_>>())
}

/// The cells that have neither been timed nor failed when they were counted.
pub(super) fn missing_cells<'a>(sides: &[Job<'a>]) -> Vec<&'a CellId> {
    let (group, options) = (sides[0].group, sides[0].options());
    let is_missing = |cell: &&CellId| {
        options.timed_runs > 0
            && options.store.get::<Vec<Measurement>>(&key(sides, cell)).is_none()
            && sides.iter().all(|job| job.run.failure(&job.cell_key(cell)).is_none())
    };
    group.cells.iter().filter(is_missing).collect()
}

/// Times the missing cells of one group. Fails only if the whole run must stop.
pub(super) fn measure<'a>(sides: &'a [Job<'a>], progress: &Progress) -> Result<()> {
    // Workspaces are locked in one order, or `ab x y` and `ab y x` could wait for each other.
    let mut benches: Vec<_> = sides.iter().map(Bench::new).enumerate().collect();
    benches.sort_by_key(|(side, _)| &sides[*side].identity);
    for cell in missing_cells(sides) {
        let outcomes = time(sides, &mut benches, cell)?;
        let mut note = "timed".to_owned();
        let mut measurements = Vec::new();
        for (job, outcome) in sides.iter().zip(outcomes) {
            match outcome {
                Ok(measurement) => measurements.push(measurement),
                Err(failure) => note = job.run.record_failure(job.cell_key(cell), failure),
            }
        }
        if measurements.len() == sides.len() {
            sides[0].options().store.put(&key(sides, cell), &measurements)?;
        }
        progress.finish_item(sides[0].cell_weight(cell), &format!("{cell}: {note}"));
    }
    Ok(())
}

fn time(
    sides: &[Job<'_>],
    benches: &mut [(usize, Bench<'_>)],
    cell: &CellId,
) -> Result<Vec<Result<Measurement, Failure>>> {
    let steps = steps::of(cell, &sides[0].group.benchmark);
    let mut outcomes = vec![Ok(Measurement::default()); sides.len()];
    for (side, bench) in benches.iter_mut() {
        outcomes[*side] = bench.attempt(cell.scenario, |workspace| {
            workspace.prepare(&steps)?;
            workspace.mark()?;
            Ok(Measurement { edit: workspace.edit.clone(), ..Measurement::default() })
        })?;
    }
    let rounds = sides[0].options().timed_runs;
    for round in 1..=rounds {
        // A, B, then B, A: neither side always runs in the other's wake.
        for turn in 0..benches.len() {
            let turn = if round % 2 == 1 { turn } else { benches.len() - 1 - turn };
            let (side, bench) = &mut benches[turn];
            let Ok(measurement) = &mut outcomes[*side] else { continue };
            let built = bench.attempt(cell.scenario, |workspace| {
                workspace.rewind()?;
                let build = workspace.build(steps[steps.len() - 1], Mode::Timed)?;
                measurement.timed.push(build.timing);
                measurement.sizes = build.sizes;
                if round == rounds { workspace.finish(&steps) } else { Ok(()) }
            })?;
            if let Err(failure) = built {
                outcomes[*side] = Err(failure);
            }
        }
    }
    Ok(outcomes)
}
