//! Setting results beside what a table claims.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::cell::{Profile, Scenario};
use crate::counter::Counter;
use crate::result::{Cell, History, RunResult, Side};
use crate::stats::{self, Change, Metric};
use crate::tables::{Claim, DEFAULT_SIDES, Proposal, Statistic, Table, Tables};
use crate::verdict::{Comparison, NOISE};
use crate::{combine, select};

/// How some results stand against a table.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Empty if no result is of the table's sides.
    pub comparisons: Vec<Comparison>,
    /// The conditions in which the claim and the measurement differ.
    pub differences: Vec<String>,
    /// A sentence on each result that is of other sides than the table's.
    pub unjudged: Vec<String>,
}

/// Judges the results of the table's sides as one. Stock's counts come from any of `results`, or
/// else from a committed one.
pub fn judge(tables: &Tables, table: &Table, results: &[RunResult]) -> Result<Judgement> {
    let published = (!table.results.is_empty()).then(|| tables.result_of(table)).transpose()?;
    let (sides, mut judgement) = (table.sides(), Judgement::default());
    if published.is_none() && table.proposal.is_none() {
        let why = "No verdict: the table has no published figures. `evergreen report` shows a run.";
        return Ok(Judgement { unjudged: vec![why.to_owned()], ..judgement });
    }
    let is_stock_alone = |result: &RunResult| names(result) == DEFAULT_SIDES[..1];
    let mut judged = Vec::new();
    for result in results {
        let published = |index| published.as_ref().and_then(|it| it.sides.get(index));
        let fits = |(index, side): (usize, &Side)| is_side(side, &sides[index], published(index));
        if result.sides.len() == sides.len() && result.sides.iter().enumerate().all(fits) {
            judged.push(result.clone());
        } else if results.iter().all(is_stock_alone) || !is_stock_alone(result) {
            // Beside other results, one of stock alone is there for its counts.
            judgement.unjudged.push(format!(
                "No verdict on a run of {}: the table is of {}.",
                names(result).join(" and "),
                sides.join(" and ")
            ));
        }
    }
    if judged.is_empty() {
        return Ok(judgement);
    }
    let measured = &combine::union(judged).context("cannot judge these results as one")?;
    let committed = if may_be_dearer(&measured.sides[0]) { tables.results()? } else { Vec::new() };
    let stock = Stock::new(measured, results.iter().chain(&committed));

    if let Some(proposal) = &table.proposal {
        let measured = &included_by(table, measured.clone());
        let cells = cells_of(proposal, measured);
        let is_whole = proposal.cells == Some(cells.len());
        let compare = |claim| compare_claim(claim, &cells, is_whole, &stock);
        judgement.comparisons = proposal.claims.iter().map(compare).collect();
        let Proposal { counter, config, verify_ich, benchmarks, .. } = proposal;
        let claimed = Setting::new(&sides, *counter, config, *verify_ich, *benchmarks);
        judgement.differences = claimed.differences(&Setting::of(measured));
        if let Some(claimed) = proposal.cells.filter(|_| !is_whole) {
            judgement
                .differences
                .push(format!("cells: {claimed} in the claim, {} here", cells.len()));
        }
        judgement.differences.extend(proposal.differences.iter().cloned());
    } else if let Some(published) = &published {
        judgement.comparisons = compare_results(published, measured, &stock);
        judgement.differences = Setting::of(published).differences(&Setting::of(measured));
        if published.sides.iter().zip(&measured.sides).any(|(a, b)| a.series != b.series) {
            let series = "series: the table is from another version of the patches";
            judgement.differences.push(series.to_owned());
        }
    }
    Ok(judgement)
}

/// Whether a gain over this side must be checked against stock.
pub fn may_be_dearer(side: &Side) -> bool {
    side.series.is_some()
}

/// A side is the table's if it has the table's name for it, or is the side of the table's committed
/// results. Those are known by their series, since a patch's number changes with the series; and
/// by their name if that is all that is left of a path.
fn is_side(side: &Side, name: &str, published: Option<&Side>) -> bool {
    let is_published = |it: &Side| {
        let is_path = ["rustc:", "patches:"].iter().any(|kind| it.name.starts_with(kind));
        (is_path && it.name == side.name) || combine::recipe(it) == combine::recipe(side)
    };
    published.is_none_or(|it| it.flags == side.flags)
        && (side.name.eq_ignore_ascii_case(name) || published.is_some_and(is_published))
}

fn names(result: &RunResult) -> Vec<String> {
    result.sides.iter().map(Side::label).collect()
}

/// Stock's counts, measured as a result's were.
struct Stock<'a> {
    /// Results, each with the index of its stock side. `None` if side A needs no checking.
    sources: Option<Vec<(&'a RunResult, usize)>>,
}

impl<'a> Stock<'a> {
    fn new(measured: &RunResult, results: impl Iterator<Item = &'a RunResult>) -> Stock<'a> {
        let a = &measured.sides[0];
        let stock = Side { series: None, flags: Vec::new(), ..a.clone() };
        let is_stock = |side: &Side| combine::recipe(side) == combine::recipe(&stock);
        let sources = results
            .filter(|it| (&it.pin, &it.conditions) == (&measured.pin, &measured.conditions))
            .filter_map(|it| Some((it, it.sides.iter().position(is_stock)?)));
        Stock { sources: may_be_dearer(a).then(|| sources.collect()) }
    }

    /// The change against stock if side A is dearer than that beyond the noise, and else as it is.
    fn net<'c>(&self, change: Change<'c>) -> Option<Change<'c>> {
        let Some(sources) = &self.sources else { return Some(change) };
        let is_same = |it: &&Cell| it.id == change.cell.id && it.source == change.cell.source;
        let stock = sources.iter().find_map(|(result, side)| {
            result.cells.iter().find(is_same)?.sides[*side].measured()?.count
        })?;
        let is_dearer = (change.a / stock as f64 - 1.0) * 100.0 >= NOISE;
        let a = if is_dearer { stock as f64 } else { change.a };
        Some(Change { a, percent: (change.b - a) / a * 100.0, ..change })
    }
}

/// Tables may share a result, so it can have benchmarks that are not this table's.
fn included_by(table: &Table, mut result: RunResult) -> RunResult {
    result.cells.retain(|it| select::includes(&table.include, (&it.id.benchmark, it.category)));
    result
}

/// The measured cells that some claim is about.
fn cells_of<'a>(proposal: &Proposal, result: &'a RunResult) -> Vec<Change<'a>> {
    let is_claimed = |cell: &&Cell| proposal.claims.iter().any(|claim| claim.covers(&cell.id));
    result.cells.iter().filter(is_claimed).filter_map(|cell| Metric::Count.change(cell)).collect()
}

fn compare_claim(claim: &Claim, cells: &[Change], is_whole: bool, stock: &Stock) -> Comparison {
    let figure = |changes: &[Change<'_>]| {
        let percents = changes.iter().map(|change| change.percent);
        match claim.statistic {
            Statistic::Mean => stats::mean_change(changes),
            Statistic::Geomean => stats::geomean_change(changes),
            Statistic::Best => percents.reduce(f64::min),
            Statistic::Worst => percents.reduce(f64::max),
        }
    };
    let changes: Vec<_> = cells.iter().copied().filter(|it| claim.covers(&it.cell.id)).collect();
    let net: Option<Vec<_>> = changes.iter().map(|&change| stock.net(change)).collect();
    let is_of_one_cell = claim.benchmarks.len() == 1
        && matches!(claim.statistic, Statistic::Best | Statistic::Worst);

    let mut words = vec![claim.statistic.to_string()];
    words.extend(claim.benchmarks.iter().cloned());
    words.extend(claim.profiles.iter().map(Profile::to_string));
    words.extend(claim.scenarios.iter().map(Scenario::to_string));
    Comparison {
        label: words.join(" "),
        claimed: claim.percent,
        measured: figure(&changes),
        net: net.and_then(|changes| figure(&changes)),
        spread: 0.0,
        is_same_cells: is_whole || is_of_one_cell,
        why: claim.why.clone(),
    }
}

/// A row for each cell's first metric, and for each history's largest files.
fn compare_results(published: &RunResult, measured: &RunResult, stock: &Stock) -> Vec<Comparison> {
    let row = |label, claimed, measured| Comparison {
        label,
        claimed,
        measured,
        net: measured,
        spread: 0.0,
        is_same_cells: true,
        why: String::new(),
    };
    let metric = Metric::present_in(published).first().copied().unwrap_or(Metric::Count);
    let cells = published.cells.iter().filter_map(|cell| {
        let again = measured.cells.iter().find(|other| other.id == cell.id);
        let again = again.and_then(|cell| metric.change(cell));
        let claimed = metric.change(cell)?.percent;
        let mut row = row(cell.id.to_string(), claimed, again.map(|change| change.percent));
        if metric == Metric::Count {
            row.net = again.and_then(|change| stock.net(change)).map(|change| change.percent);
        }
        let values = again.iter().flat_map(|change| metric.of_cell(change.cell)).flatten();
        row.spread = values.filter_map(|value| value.spread).fold(0.0, f64::max);
        Some(row)
    });

    let growth = |history: &History| {
        let [a, b] = &history.sides[..] else { return None };
        Some((stats::worst_state_ratio(a.measured()?, b.measured()?)? - 1.0) * 100.0)
    };
    let name = |it: &History| format!("{}/{}/{} edits", it.benchmark, it.profile, it.edits);
    let histories = published.histories.iter().filter_map(|history| {
        let again = measured.histories.iter().find(|other| name(other) == name(history));
        Some(row(name(history), growth(history)?, again.and_then(growth)))
    });
    cells.chain(histories).collect()
}

/// The conditions that a claim and a measurement may differ in, by name.
struct Setting([(&'static str, String); 5]);

impl Setting {
    fn new(
        sides: &[String],
        counter: Counter,
        config: &str,
        verify: bool,
        count: usize,
    ) -> Setting {
        Setting([
            ("sides", sides.join(" and ")),
            ("counter", counter.unit().to_owned()),
            ("build configuration", config.to_owned()),
            ("-Zincremental-verify-ich", if verify { "on" } else { "off" }.to_owned()),
            ("benchmarks", count.to_string()),
        ])
    }

    fn of(result: &RunResult) -> Setting {
        let sides = names(result);
        let config = result.sides[0].config.as_deref().unwrap_or("unknown");
        let cells = result.cells.iter().map(|cell| &cell.id.benchmark);
        let benchmarks: BTreeSet<_> =
            cells.chain(result.histories.iter().map(|history| &history.benchmark)).collect();
        let conditions = &result.conditions;
        Setting::new(&sides, conditions.counter, config, conditions.verify_ich, benchmarks.len())
    }

    fn differences(&self, measured: &Setting) -> Vec<String> {
        let pairs =
            self.0.iter().zip(&measured.0).filter(|(claimed, measured)| claimed != measured);
        pairs.map(|((what, a), (_, b))| format!("{what}: {a} in the claim, {b} here")).collect()
    }
}
