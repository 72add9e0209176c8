//! Where the cost of a whole cargo command went.

use std::collections::BTreeSet;

use super::document::{Block, Column, Table};
use super::{metric_title, side_labels, units};
use crate::result::{Cell, RunResult, Split};
use crate::stats::Metric;

/// The parts of a [`Split`], in the order of [`Split::parts`].
pub(super) const TITLES: [&str; 4] =
    ["edited crates", "dependents", "linker", "cargo and build scripts"];

/// The metrics that the result splits.
pub(super) fn metrics(result: &RunResult) -> BTreeSet<Metric> {
    let sides = result.cells.iter().flat_map(|cell| &cell.sides);
    sides.flat_map(|side| side.measured()).flat_map(|it| it.splits.keys().copied()).collect()
}

/// The split on each side.
pub(super) fn of_cell(cell: &Cell, metric: Metric) -> Vec<Option<&Split>> {
    cell.sides.iter().map(|side| side.measured()?.splits.get(&metric)).collect()
}

/// The role and the name of each crate that any side has compiled or linked.
pub(super) fn crates(cell: &Cell) -> BTreeSet<(usize, &str)> {
    let splits = cell.sides.iter().flat_map(|it| it.measured()).flat_map(|it| it.splits.values());
    let roles = splits.flat_map(|split| split.crates().into_iter().enumerate());
    roles.flat_map(|(role, rows)| rows.keys().map(move |name| (role, name.as_str()))).collect()
}

/// A table for each metric, with a row for each side of each cell.
pub(crate) fn section(result: &RunResult) -> Vec<Block> {
    let blocks = metrics(result).into_iter().flat_map(|metric| {
        let heading = format!("Parts of the command: {}", metric_title(result, metric));
        [Block::Heading(heading), Block::Table(table(result, metric))]
    });
    blocks.collect()
}

fn table(result: &RunResult, metric: Metric) -> Table {
    let mut columns = ["cell", "side"].map(Column::text).to_vec();
    columns.extend(["whole"].into_iter().chain(TITLES).map(Column::number));
    let mut rows = Vec::new();
    for cell in &result.cells {
        for (split, label) in of_cell(cell, metric).into_iter().zip(side_labels(result)) {
            let Some(split) = split else { continue };
            let whole = split.total() as f64;
            let parts = split.parts().map(|part| {
                let part = part as f64;
                format!("{} ({:.0}%)", units::value(metric, part), part / whole * 100.0)
            });
            let head = [cell.id.to_string(), label, units::value(metric, whole)];
            rows.push(head.into_iter().chain(parts).collect());
        }
    }
    Table { columns, rows }
}

/// A table for each cell, with a row for each crate.
pub(super) fn by_crate(result: &RunResult) -> Vec<Block> {
    let (metrics, labels) = (metrics(result), side_labels(result));
    let mut columns = ["part", "crate"].map(Column::text).to_vec();
    for &metric in &metrics {
        let title = |label| Column::number(format!("{}\n{label}", metric_title(result, metric)));
        columns.extend(labels.iter().map(title));
    }
    let mut blocks = Vec::new();
    for cell in &result.cells {
        let row = |(role, name): (usize, &str)| {
            let figures = metrics.iter().flat_map(|&metric| {
                of_cell(cell, metric).into_iter().map(move |split| {
                    let cost = split.and_then(|split| split.crates()[role].get(name));
                    cost.map_or("-".to_owned(), |&cost| units::value(metric, cost as f64))
                })
            });
            [TITLES[role], name].map(String::from).into_iter().chain(figures).collect()
        };
        let rows = Vec::from_iter(crates(cell).into_iter().map(row));
        if !rows.is_empty() {
            blocks.push(Block::Heading(format!("Crates of {}", cell.id)));
            blocks.push(Block::Table(Table { columns: columns.clone(), rows }));
        }
    }
    blocks
}
