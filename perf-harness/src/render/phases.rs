//! Where a build's instructions went.

use super::document::{Block, Column, Table};
use super::{side_labels, units};
use crate::phases::{PHASES, Phase};
use crate::result::{Measurement, RunResult};

/// Keeps a table within the width of a page.
const BUILDS_PER_TABLE: usize = 4;

/// The tables under a heading, or nothing if the result has no phases.
pub(super) fn section(result: &RunResult) -> Vec<Block> {
    let mut blocks = tables(result);
    if !blocks.is_empty() {
        let heading = format!("Phases: {}, callees included", result.conditions.counter.unit());
        blocks.insert(0, Block::Heading(heading));
    }
    blocks
}

/// A row for each phase, and a column for each side of each cell.
pub(crate) fn tables(result: &RunResult) -> Vec<Block> {
    let labels = side_labels(result);
    let mut builds = Vec::new();
    for cell in &result.cells {
        for (outcome, label) in cell.sides.iter().zip(&labels) {
            let Some(build) = outcome.measured().filter(|it| !it.phases.is_empty()) else {
                continue;
            };
            let side = if labels.len() == 1 { String::new() } else { format!("\n{label}") };
            let (id, scenario) = (&cell.id, cell.id.scenario_label());
            builds.push((format!("{}, {}\n{scenario}{side}", id.benchmark, id.profile), build));
        }
    }
    builds.chunks(BUILDS_PER_TABLE).map(table).map(Block::Table).collect()
}

fn table(builds: &[(String, &Measurement)]) -> Table {
    let mut columns = vec![Column::text("phase")];
    columns.extend(builds.iter().map(|(title, _)| Column::number(title)));
    let row = |title: String, show: &dyn Fn(&Measurement) -> Option<String>| {
        let figures = builds.iter().map(|(_, build)| show(build).unwrap_or("-".to_owned()));
        [title].into_iter().chain(figures).collect()
    };
    let phase_row = |phase: &Phase| {
        let title = format!("{}{}", if phase.is_part { "- " } else { "" }, phase.title);
        row(title, &|build| {
            let (cost, all) = (*build.phases.get(phase.name)? as f64, build.count? as f64);
            Some(format!("{} ({:.1}%)", units::count(cost), cost / all * 100.0))
        })
    };
    let all = row("The whole build".to_owned(), &|build| Some(units::count(build.count? as f64)));
    Table { columns, rows: [all].into_iter().chain(PHASES.iter().map(phase_row)).collect() }
}
