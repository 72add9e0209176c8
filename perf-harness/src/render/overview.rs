//! Overviews for a published page: results side by side, and the cells that gain least.

use std::collections::BTreeSet;

use super::document::{Block, Column, Table};
use super::report::{self, metric_title};
use super::units;
use crate::cell::Scenario;
use crate::result::RunResult;
use crate::stats::{self, MOVER_PERCENT, Metric};

const WORST_CELLS: usize = 5;

/// Geomeans, with a row for each titled result and a column for each scenario and profile.
pub(crate) fn side_by_side(results: &[(&str, RunResult)], metric: Metric) -> Table {
    let groups = results.iter().flat_map(|(_, result)| stats::groups(result, metric));
    let keys: BTreeSet<_> = groups.map(|group| (group.scenario, group.profile)).collect();
    let counters = BTreeSet::from_iter(results.iter().map(|(_, it)| metric_title(it, metric)));
    let shared = counters.first().filter(|_| counters.len() == 1);
    let mut columns = vec![Column::text(*shared.unwrap_or(&"table"))];
    columns.extend(
        keys.iter().map(|(scenario, profile)| Column::number(format!("{scenario} {profile}"))),
    );
    let rows = results.iter().map(|(title, result)| {
        let groups = stats::groups(result, metric);
        let figures = keys.iter().map(|&key| {
            let group = groups.iter().find(|it| (it.scenario, it.profile) == key);
            group.map_or(units::MISSING.to_owned(), report::geomean_with_coverage)
        });
        let title = match shared {
            Some(_) => (*title).to_owned(),
            None => format!("{title} ({})", metric_title(result, metric)),
        };
        [title].into_iter().chain(figures).collect()
    });
    Table { columns, rows: rows.collect() }
}

/// The unchanged rebuilds that gain less than [`MOVER_PERCENT`], and how many were measured.
pub(crate) fn unimproved(mut result: RunResult, metric: Metric) -> Vec<Block> {
    let change = |cell: &_| metric.change(cell).map(|change| change.percent);
    result.cells.retain(|it| it.id.scenario == Scenario::IncrUnchanged && change(it).is_some());
    let measured = result.cells.len();
    result.cells.retain(|cell| change(cell).is_some_and(|percent| percent > -MOVER_PERCENT));
    let count = Block::Paragraph(format!(
        "{} of {measured} unchanged rebuilds gain less than {MOVER_PERCENT}% in {}.",
        result.cells.len(),
        metric_title(&result, metric)
    ));
    let cells = (!result.cells.is_empty()).then(|| Block::Table(report::cells(&result, metric)));
    [count].into_iter().chain(cells).collect()
}

/// The cells with the highest changes, the worst first.
pub(crate) fn worst(mut result: RunResult, metric: Metric) -> Table {
    let cells = result.cells.drain(..);
    let mut ranked: Vec<_> =
        cells.filter_map(|it| Some((metric.change(&it)?.percent, it))).collect();
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    result.cells = ranked.into_iter().take(WORST_CELLS).map(|(_, cell)| cell).collect();
    report::cells(&result, metric)
}
