//! What a report says, whatever its form.

use std::collections::BTreeSet;

use super::document::{Block, Column, Table};
use super::units::{self, MISSING};
use crate::counter::Counter;
use crate::result::{Growth, History, RunResult, Runner, Side};
use crate::stats::{self, Group, MOVER_PERCENT, Metric, RELEVANT_PERCENT, Value};

/// The name of a metric in this result. A count is always named after its counter.
pub fn metric_title(result: &RunResult, metric: Metric) -> &'static str {
    match metric {
        Metric::Count => result.conditions.counter.unit(),
        Metric::WallTime => "wall time",
        Metric::CpuTime => "processor time",
        Metric::MaxRss => "peak memory",
        Metric::CacheSize => "cache size",
        Metric::StateSize => "graph and values",
        Metric::BytesWritten => "bytes written",
    }
}

/// The sides' names, told apart if they are the same.
pub fn side_labels(result: &RunResult) -> Vec<String> {
    let labels: Vec<_> = result.sides.iter().map(Side::label).collect();
    match &labels[..] {
        [a, b] if a == b => vec![format!("{a} (A)"), format!("{b} (B)")],
        _ => labels,
    }
}

pub(super) fn title(result: &RunResult) -> String {
    side_labels(result).into_iter().rev().collect::<Vec<_>>().join(" against ")
}

/// What was measured, and how.
pub(crate) fn provenance(result: &RunResult) -> Block {
    let describe = |(side, label): (&Side, String)| {
        let config = side.config.as_ref().map(|config| format!("configuration {config}"));
        let series = side.series.as_ref().map(|series| format!(", series {series}"));
        let config = config.unwrap_or("built elsewhere".to_owned());
        let linker = side.linker.as_ref().map(|linker| format!(", links with {linker}"));
        let [series, linker] = [series, linker].map(Option::unwrap_or_default);
        format!("{label}: {}, {config}{series}{linker}", side.version)
    };
    let mut lines: Vec<_> = result.sides.iter().zip(side_labels(result)).map(describe).collect();

    let conditions = &result.conditions;
    let counter = match conditions.counter {
        Counter::Perf => "perf's instructions:u, linker included",
        Counter::Cachegrind if conditions.runner == Runner::Cargo => {
            "cachegrind's Ir, linker included"
        }
        Counter::Cachegrind => "cachegrind's Ir, linker left out",
        Counter::Callgrind => "callgrind's Ir, linker left out",
        Counter::None => "none",
    };
    let verification = if conditions.verify_ich { "on" } else { "off" };
    let mut how = format!("Counter: {counter}; -Zincremental-verify-ich {verification}");
    if !conditions.rustc_flags.is_empty() {
        how += &format!("; flags {}", conditions.rustc_flags.join(" "));
    }
    how += match conditions.runner {
        Runner::Evergreen => "",
        Runner::Collector => "; run by rustc-perf's collector",
        Runner::Cargo => "; whole cargo commands",
    };
    lines.push(how);
    for (benchmark, settings) in result.settings() {
        lines.push(format!("Settings of {benchmark}: {}", Vec::from_iter(settings).join(", ")));
    }
    lines.push(format!("Pin: rustc {}; measured {}", result.pin.version, result.created));
    for host in &result.hosts {
        let cpu = host.cpu.as_deref().unwrap_or("unknown CPU");
        lines.push(format!("Host: {} {}, {cpu}, {} cores", host.os, host.arch, host.cores));
    }
    if let Some(shard) = &result.shard {
        lines.push(format!("This is only shard {}; `merge` joins the shards", shard.part));
    }
    Block::List(lines)
}

/// A row for each cell.
pub(crate) fn cells(result: &RunResult, metric: Metric) -> Table {
    let is_pair = result.sides.len() == 2;
    let mut columns = ["benchmark", "profile", "scenario"].map(Column::text).to_vec();
    columns.extend(side_labels(result).into_iter().map(Column::number));
    columns.extend(is_pair.then(|| Column::number("change")));
    let show = |value: Option<Value>| match value {
        Some(Value { value, spread: Some(spread) }) => {
            format!("{} (spread {spread:.1}%)", units::value(metric, value))
        }
        Some(Value { value, spread: None }) => units::value(metric, value),
        None => MISSING.to_owned(),
    };
    let rows = result.cells.iter().map(|cell| {
        let id = &cell.id;
        let mut row = vec![id.benchmark.clone(), id.profile.to_string(), id.scenario_label()];
        row.extend(metric.of_cell(cell).into_iter().map(show));
        row.extend(is_pair.then(|| units::percent(metric.change(cell).map(|it| it.percent))));
        row
    });
    Table { columns, rows: rows.collect() }
}

/// Both kinds of summary of `metric`, and the geomeans of all metrics.
pub(super) fn summaries(result: &RunResult, metric: Metric) -> Vec<Block> {
    if result.sides.len() != 2 {
        return Vec::new();
    }
    let name = metric_title(result, metric);
    vec![
        Block::Heading(format!(
            "As in a pull request: {name}, cells that changed by {RELEVANT_PERCENT}% or more"
        )),
        Block::Table(pull_request(result, metric)),
        Block::Heading("Geomeans of all metrics".to_owned()),
        Block::Table(geomeans(result)),
        Block::Heading(format!(
            "By profile and scenario: {name}, with movers from {MOVER_PERCENT}%"
        )),
        Block::Table(by_group(result, metric)),
    ]
}

fn pull_request(result: &RunResult, metric: Metric) -> Table {
    let mut columns = vec![Column::text("cells")];
    columns.extend(["mean", "range", "count"].map(Column::number));
    let rows = stats::pull_request_rows(result, metric).into_iter().map(|row| {
        let percents = || row.percents.iter().copied();
        let (least, most) = (percents().reduce(f64::min), percents().reduce(f64::max));
        let (mean, range) = match stats::mean(percents()) {
            None => ("-".to_owned(), "-".to_owned()),
            mean => (
                units::percent(mean),
                format!("[{}, {}]", units::percent(least), units::percent(most)),
            ),
        };
        vec![row.label, mean, range, row.percents.len().to_string()]
    });
    Table { columns, rows: rows.collect() }
}

/// Geomeans, with a row for each scenario and a column for each profile.
pub(crate) fn headline(result: &RunResult, metric: Metric) -> Table {
    let groups = stats::groups(result, metric);
    let profiles: BTreeSet<_> = groups.iter().map(|group| group.profile).collect();
    let scenarios: BTreeSet<_> = groups.iter().map(|group| group.scenario).collect();
    let mut columns = vec![Column::text(metric_title(result, metric))];
    columns.extend(profiles.iter().map(|profile| Column::number(profile.name())));
    let rows = scenarios.into_iter().map(|scenario| {
        let figures = profiles.iter().map(|&profile| {
            let group = groups.iter().find(|it| (it.profile, it.scenario) == (profile, scenario));
            units::percent(group.and_then(|group| stats::geomean_change(&group.changes)))
        });
        [scenario.to_string()].into_iter().chain(figures).collect()
    });
    Table { columns, rows: rows.collect() }
}

pub(crate) fn by_group(result: &RunResult, metric: Metric) -> Table {
    let mut columns = ["profile", "scenario"].map(Column::text).to_vec();
    let figures = ["cells", "geomean", "mean", "total", "improved", "regressed", "worst"];
    columns.extend(figures.map(Column::number));
    columns.push(Column::text("worst cell"));
    let rows = stats::groups(result, metric).into_iter().map(|group| {
        let ((improved, regressed), worst) =
            (stats::movers(&group.changes), stats::worst(&group.changes));
        let worst_cell = worst.map(|change| match &change.cell.id.patch {
            Some(patch) => format!("{} ({patch})", change.cell.id.benchmark),
            None => change.cell.id.benchmark.clone(),
        });
        vec![
            group.profile.to_string(),
            group.scenario.to_string(),
            coverage(&group).unwrap_or(group.planned.to_string()),
            units::percent(stats::geomean_change(&group.changes)),
            units::percent(stats::mean_change(&group.changes)),
            units::percent(stats::total_change(&group.changes)),
            improved.to_string(),
            regressed.to_string(),
            units::percent(worst.map(|change| change.percent)),
            worst_cell.unwrap_or_default(),
        ]
    });
    Table { columns, rows: rows.collect() }
}

/// Says how many cells a group's figures cover, unless they cover all.
fn coverage(group: &Group<'_>) -> Option<String> {
    let measured = group.changes.len();
    (measured < group.planned).then(|| format!("{measured} of {}", group.planned))
}

pub(super) fn geomean_with_coverage(group: &Group<'_>) -> String {
    let geomean = units::percent(stats::geomean_change(&group.changes));
    match coverage(group).filter(|_| !group.changes.is_empty()) {
        Some(coverage) => format!("{geomean} ({coverage})"),
        None => geomean,
    }
}

pub(crate) fn geomeans(result: &RunResult) -> Table {
    let mut columns = ["profile", "scenario"].map(Column::text).to_vec();
    let label = |g: Group<'_>| vec![g.profile.to_string(), g.scenario.to_string()];
    let mut rows: Vec<_> = stats::groups(result, Metric::Count).into_iter().map(label).collect();
    for metric in Metric::present_in(result) {
        columns.push(Column::number(metric_title(result, metric)));
        for (row, group) in rows.iter_mut().zip(stats::groups(result, metric)) {
            row.push(geomean_with_coverage(&group));
        }
    }
    Table { columns, rows }
}

pub(super) fn histories(result: &RunResult) -> Vec<Block> {
    if result.histories.is_empty() {
        return Vec::new();
    }
    let heading = "Graph and value files over a history of edits".to_owned();
    vec![Block::Heading(heading), Block::Table(history_table(result))]
}

/// A row for each side of each history.
pub(crate) fn history_table(result: &RunResult) -> Table {
    let labels = side_labels(result);
    let mut columns = ["benchmark", "profile", "side"].map(Column::text).to_vec();
    let figures = ["edits", "first", "peak", "last", "clean", "last / clean", "written per edit"];
    columns.extend(figures.map(Column::number));
    columns.push(Column::number("slots: last / clean"));
    columns.extend((labels.len() == 2).then(|| Column::number(format!("worst / {}", labels[0]))));
    let mut rows = Vec::new();
    for History { benchmark, profile, edits, sides, .. } in &result.histories {
        for (index, (outcome, label)) in sides.iter().zip(&labels).enumerate() {
            let mut row = vec![benchmark.clone(), profile.to_string(), label.clone()];
            row.push(edits.to_string());
            if let Some(growth) = outcome.measured() {
                row.extend(growth_figures(growth));
                let worst = sides[0].measured().and_then(|a| stats::worst_state_ratio(a, growth));
                row.push(if index == 0 { "-".to_owned() } else { units::ratio(worst) });
            }
            row.resize(columns.len(), MISSING.to_owned());
            rows.push(row);
        }
    }
    Table { columns, rows }
}

fn growth_figures(growth: &Growth) -> [String; 7] {
    let sizes = || growth.steps.iter().map(|step| step.state_bytes as f64);
    let show = |bytes: Option<f64>| bytes.map_or(MISSING.to_owned(), units::bytes);
    let clean = growth.clean.state_bytes as f64;
    [
        show(sizes().next()),
        show(sizes().reduce(f64::max)),
        show(sizes().next_back()),
        units::bytes(clean),
        units::ratio(sizes().next_back().map(|last| last / clean)),
        show(stats::mean(growth.steps.iter().skip(1).map(|step| step.written_bytes as f64))),
        units::ratio(growth.slots.map(|slots| slots.last as f64 / slots.clean as f64)),
    ]
}

/// What has no measurement, and why. Cells that share a reason share an entry.
pub(super) fn failures(result: &RunResult) -> Vec<Block> {
    let labels = side_labels(result);
    let mut entries: Vec<(&str, Vec<String>)> = Vec::new();
    for (name, sides) in result.failures() {
        let is_shared = sides.iter().all(|side| *side == sides[0]);
        let failed = sides.iter().zip(&labels).take(if is_shared { 1 } else { sides.len() });
        for (failure, label) in failed {
            let Some(failure) = failure else { continue };
            let name = if is_shared { name.clone() } else { format!("{name} on {label}") };
            match entries.iter_mut().find(|(reason, _)| *reason == failure.reason) {
                Some((_, names)) => names.push(name),
                None => entries.push((&failure.reason, vec![name])),
            }
        }
    }
    if entries.is_empty() {
        return Vec::new();
    }
    let entry = |(reason, names): (&str, Vec<String>)| format!("{}:\n{reason}", names.join(", "));
    vec![
        Block::Heading("Not measured, and so in no mean".to_owned()),
        Block::List(entries.into_iter().map(entry).collect()),
    ]
}
