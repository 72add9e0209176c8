//! A result as one HTML page that loads nothing. maud escapes every text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::document::{Block, Table};
use super::{Report, charts, metric_title, parts, phases, report};
use crate::result::RunResult;
use crate::stats::{Metric, RELEVANT_PERCENT};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(super) fn render(page: &Report<'_>) -> String {
    let result = page.result;
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report::title(result)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (report::title(result)) }
                (blocks(&page.opening()))
                (blocks(&page.limits()))
                @if let Some(metric) = page.metric {
                    (blocks(&report::summaries(result, metric)))
                    (cells(result, metric))
                    script { (PreEscaped(SCRIPT)) }
                }
                @for metric in parts::metrics(result) { (charts::parts(result, metric)) }
                (blocks(&parts::section(result)))
                (blocks(&parts::by_crate(result)))
                (blocks(&phases::section(result)))
                (blocks(&report::histories(result)))
                div.figures {
                    @for history in &result.histories { (charts::history(result, history)) }
                }
                (blocks(&report::failures(result)))
            }
        }
    };
    markup.into_string() + "\n"
}

fn blocks(blocks: &[Block]) -> Markup {
    html! {
        @for block in blocks {
            @match block {
                Block::Heading(text) => h2 { (text) },
                Block::Paragraph(text) => p { strong { (text) } },
                Block::List(items) => ul { @for item in items { li { (item) } } },
                Block::Table(Table { columns, rows }) => div.scroll {
                    table {
                        thead { tr { @for it in columns { th.number[it.is_numeric] { (it.title) } } } }
                        @for row in rows {
                            tr { @for (text, it) in row.iter().zip(columns) { td.number[it.is_numeric] { (text) } } }
                        }
                    }
                },
            }
        }
    }
}

/// The chart and the table of every metric. The script shows one metric at a time.
fn cells(result: &RunResult, chosen: Metric) -> Markup {
    let metrics = Metric::present_in(result);
    html! {
        h2 { "Cells" }
        div.controls {
            label {
                "Metric "
                select #metric {
                    @for &it in &metrics {
                        option value=(it) selected[it == chosen] { (metric_title(result, it)) }
                    }
                }
            }
        }
        @for &metric in &metrics {
            figure data-metric=(metric) hidden[metric != chosen] { (charts::changes(result, metric)) }
        }
        div.controls {
            label { "Filter " input #filter type="search" placeholder="syn debug"; }
            span #shown aria-live="polite" {}
        }
        div.scroll {
            table #cells {
                thead { tr {
                    @for it in report::cells(result, chosen).columns {
                        th.number[it.is_numeric] { button { (it.title) } }
                    }
                } }
                tbody { @for &metric in &metrics { (rows(result, metric, metric == chosen)) } }
            }
        }
    }
}

fn rows(result: &RunResult, metric: Metric, is_shown: bool) -> Markup {
    let Table { columns, rows } = report::cells(result, metric);
    let first_number = columns.iter().take_while(|column| !column.is_numeric).count();
    html! {
        @for (cell, texts) in result.cells.iter().zip(rows) {
            @let (names, figures) = texts.split_at(first_number);
            tr data-metric=(metric) data-name=(format!("{} {}", cell.id, cell.category)) hidden[!is_shown] {
                @for name in names { td { (name) } }
                @for (text, value) in figures.iter().zip(metric.of_cell(cell)) {
                    td.number data-value=[value.map(|it| it.value)] { (text) }
                }
                @if let Some(text) = figures.get(cell.sides.len()) {
                    @let change = metric.change(cell).map(|it| it.percent);
                    @let moved = |sign: f64| change.is_some_and(|it| it * sign >= RELEVANT_PERCENT);
                    td.number.better[moved(-1.0)].worse[moved(1.0)] data-value=[change] { (text) }
                }
            }
        }
    }
}
