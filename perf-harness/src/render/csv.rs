//! A result as CSV: a row for each cell and metric, each part of a command, and each step of a
//! history.

use std::borrow::Cow;

use super::parts;
use super::report::{metric_title, side_labels};
use crate::result::{Cell, Growth, History, Outcome, RunResult, Split};
use crate::stats::Metric;

pub(super) const HEADER: [&str; 13] = [
    "benchmark",
    "profile",
    "scenario",
    "metric",
    "unit",
    "side_a",
    "side_b",
    "a",
    "b",
    "change_percent",
    "spread_a_percent",
    "spread_b_percent",
    "not_measured",
];

struct Row<'a> {
    place: [String; 3],
    metric: Metric,
    /// Each side's value and spread.
    values: Vec<(Option<f64>, Option<f64>)>,
    reason: Option<&'a str>,
}

pub(super) fn render(result: &RunResult) -> String {
    let labels = side_labels(result);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER).expect("writing to memory cannot fail");
    for row in cell_rows(result).into_iter().chain(result.histories.iter().flat_map(history_rows)) {
        let unit = match row.metric {
            Metric::Count => metric_title(result, Metric::Count),
            Metric::WallTime | Metric::CpuTime => "ns",
            _ => "bytes",
        };
        let [a, b] = [0, 1].map(|side| row.values.get(side).copied().unwrap_or_default());
        let change = a.0.zip(b.0).filter(|(a, _)| *a > 0.0).map(|(a, b)| (b - a) / a * 100.0);
        let whole = |value: Option<f64>| value.map(|it| format!("{it:.0}")).unwrap_or_default();
        let fine = |value: Option<f64>| value.map(|it| format!("{it:.4}")).unwrap_or_default();
        let [benchmark, profile, scenario] = &row.place;
        let label = |side: usize| labels.get(side).map_or("", String::as_str);
        let texts = [benchmark, profile, scenario, row.metric.name(), unit, label(0), label(1)];
        let numbers = [whole(a.0), whole(b.0), fine(change), fine(a.1), fine(b.1)];
        let fields = (texts.into_iter().map(as_text))
            .chain(numbers.map(Cow::Owned))
            .chain([as_text(row.reason.unwrap_or_default())]);
        writer.write_record(fields.map(Cow::into_owned)).expect("writing to memory cannot fail");
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("every field is text")
}

fn cell_rows(result: &RunResult) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for cell in &result.cells {
        let reason = reason(&cell.sides);
        for &metric in Metric::ALL {
            let values = metric.of_cell(cell);
            if values.iter().any(Option::is_some) || (metric == Metric::Count && reason.is_some()) {
                let id = &cell.id;
                let place = [id.benchmark.clone(), id.profile.to_string(), id.scenario_label()];
                let split = values.iter().map(|v| (v.map(|v| v.value), v.and_then(|v| v.spread)));
                rows.push(Row { place, metric, values: split.collect(), reason });
                rows.extend(part_rows(cell, metric));
            }
        }
    }
    rows
}

fn part_rows(cell: &Cell, metric: Metric) -> Vec<Row<'_>> {
    let (id, splits) = (&cell.id, parts::of_cell(cell, metric));
    if splits.iter().all(Option::is_none) {
        return Vec::new();
    }
    let row = |part: String, value: &dyn Fn(&Split) -> Option<u64>| Row {
        place: [
            id.benchmark.clone(),
            id.profile.to_string(),
            format!("{} / {part}", id.scenario_label()),
        ],
        metric,
        values: splits.iter().map(|it| (it.and_then(value).map(|it| it as f64), None)).collect(),
        reason: None,
    };
    let titles = parts::TITLES.iter().enumerate();
    let wholes = titles.map(|(part, title)| row(title.to_string(), &|it| Some(it.parts()[part])));
    let crates = parts::crates(cell).into_iter().map(|(role, name)| {
        row(format!("{} / {name}", parts::TITLES[role]), &|it| it.crates()[role].get(name).copied())
    });
    wholes.chain(crates).collect()
}

fn history_rows(history: &History) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    let steps = (0..=history.edits as usize).map(Some).chain([None]);
    for step in steps {
        let name = step.map_or("history: clean".to_owned(), |step| format!("history: {step}"));
        let sizes = |growth: &Growth| step.map_or(growth.clean, |step| growth.steps[step]);
        for metric in [Metric::CacheSize, Metric::StateSize, Metric::BytesWritten] {
            let value = |side: &Outcome<Growth>| metric.of_sizes(sizes(side.measured()?));
            rows.push(Row {
                place: [history.benchmark.clone(), history.profile.to_string(), name.clone()],
                metric,
                values: history.sides.iter().map(|s| (value(s).map(|v| v as f64), None)).collect(),
                reason: reason(&history.sides),
            });
        }
    }
    rows
}

fn reason<T>(sides: &[Outcome<T>]) -> Option<&str> {
    sides.iter().find_map(Outcome::failure).map(|failure| failure.reason.as_str())
}

/// A spreadsheet would run a field like `+nightly` or `=1+1` as a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
