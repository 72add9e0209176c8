//! Charts, as SVG.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use maud::{Markup, html};

use super::{metric_title, parts, side_labels, units};
use crate::cell::{Profile, Scenario};
use crate::result::{Growth, History, RunResult, Split};
use crate::stats::{Change, Metric};

/// A grey, Okabe and Ito's colours, which colour-blind readers can tell apart, and three of Tol's.
const COLOURS: [&str; Scenario::ALL.len()] = [
    "#888888", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#d55e00", "#56b4e9", "#b8a900",
    "#7766cc", "#aa3355", "#44aa99",
];
const PART_COLOURS: [&str; 4] = [COLOURS[5], COLOURS[3], COLOURS[2], COLOURS[0]];
const SIDE_COLOURS: [&str; 2] = [COLOURS[1], COLOURS[3]];

/// Maps a range of values, widened to round numbers, onto a range of pixels.
struct Axis {
    ticks: Vec<f64>,
    pixels: (f64, f64),
}

impl Axis {
    /// The axis always includes zero, and spans at least `least_span`.
    fn new(values: impl Iterator<Item = f64>, least_span: f64, pixels: (f64, f64)) -> Axis {
        let (low, high) = values.fold((0.0, 0.0), |(low, high), it| (it.min(low), it.max(high)));
        let high = f64::max(high, low + least_span);
        let rough = (high - low) / 6.0;
        let power = 10f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
        let range = (low / step).floor() as i64..=(high / step).ceil() as i64;
        // Rounded, or three steps of 0.2 would be labelled 0.6000000000000001.
        Axis { ticks: range.map(|n| (n as f64 * step * 1e6).round() / 1e6).collect(), pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let (low, high) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        let (from, to) = self.pixels;
        ((from + (value - low) / (high - low) * (to - from)) * 10.0).round() / 10.0
    }
}

/// A row for each benchmark with a mark for each cell: colour by scenario, shape by profile.
struct ChangeChart {
    caption: String,
    /// The colour, if any, the glyph and the meaning of each kind of mark.
    legend: Vec<(Option<&'static str>, &'static str, &'static str)>,
    height: f64,
    plot: Markup,
}

/// The chart of changes, for the HTML page.
pub(super) fn changes(result: &RunResult, metric: Metric) -> Markup {
    let Some(ChangeChart { caption, legend, height, plot }) = change_chart(result, metric) else {
        return html! {};
    };
    html! {
        figcaption { (caption) }
        p.legend {
            @for (colour, glyph, meaning) in legend {
                span { b style=[colour.map(|it| format!("color:{it}"))] { (glyph) " " } (meaning) }
            }
        }
        svg width="960" viewBox={ "0 0 960 " (height) } role="img" aria-label=(caption) { (plot) }
    }
}

/// The chart of changes, as a file of its own.
pub(crate) fn changes_file(result: &RunResult, metric: Metric) -> Option<String> {
    const HEAD: f64 = 56.0;
    const STYLE: &str = "text { font: 12px sans-serif } .grid { stroke: #dbe1de } \
                         .zero { stroke: #5c6763 }";
    let ChangeChart { caption, legend, height, plot } = change_chart(result, metric)?;
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "-10 0 980 " (height + HEAD) } {
            style { (STYLE) }
            rect x="-10" width="980" height=(height + HEAD) fill="white" {}
            text y="20" { (caption) }
            text y="42" {
                @for (colour, glyph, meaning) in legend {
                    tspan fill=[colour] { (glyph) } " " (meaning) "\u{2003}"
                }
            }
            g transform={ "translate(0 " (HEAD) ")" } { (plot) }
        }
    };
    Some(svg.into_string() + "\n")
}

fn change_chart(result: &RunResult, metric: Metric) -> Option<ChangeChart> {
    const ROW: f64 = 30.0;
    let mut benchmarks: BTreeMap<&str, Vec<Change<'_>>> = BTreeMap::new();
    for change in result.cells.iter().filter_map(|cell| metric.change(cell)) {
        benchmarks.entry(&change.cell.id.benchmark).or_default().push(change);
    }
    if benchmarks.is_empty() {
        return None;
    }
    let all = || benchmarks.values().flatten();
    let scenarios: BTreeSet<Scenario> = all().map(|it| it.cell.id.scenario).collect();
    let profiles: BTreeSet<Profile> = all().map(|it| it.cell.id.profile).collect();
    let x = Axis::new(all().map(|it| it.percent), 1.0, (240.0, 930.0));
    let bottom = ROW * benchmarks.len() as f64;
    let caption =
        format!("Change in {} by benchmark; left is better", metric_title(result, metric));
    let colours = scenarios.iter().map(|&it| (Some(COLOURS[it as usize]), "▬", it.name()));
    let shapes = profiles.iter().map(|&it| (None, ["●", "■", "▲", "◆"][it as usize], it.name()));
    let plot = html! {
        @for &tick in &x.ticks {
            line.grid.zero[tick == 0.0] x1=(x.at(tick)) x2=(x.at(tick)) y1="0" y2=(bottom) {}
            text.tick x=(x.at(tick)) y=(bottom + 16.0) text-anchor="middle" { (tick) "%" }
        }
        @for (row, (name, changes)) in benchmarks.iter().enumerate() {
            @let middle = ROW * (row as f64 + 0.5);
            line.grid x1="0" x2="930" y1=(middle + ROW / 2.0) y2=(middle + ROW / 2.0) {}
            text x="0" y=(middle + 4.0) { (name) }
            @for change in changes { (mark(change, x.at(change.percent), middle)) }
        }
    };
    let legend = colours.chain(shapes).collect();
    Some(ChangeChart { caption, legend, height: bottom + 30.0, plot })
}

fn mark(change: &Change<'_>, x: f64, middle: f64) -> Markup {
    let id = &change.cell.id;
    let (outline, lane) = match id.profile {
        Profile::Check => ("m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", -8.0),
        Profile::Debug => ("m-4-4h8v8h-8z", 0.0),
        Profile::Opt => ("m0-5l5 9h-10z", 8.0),
        Profile::Test => ("m0-5l5 5l-5 5l-5-5z", 4.0),
    };
    html! {
        path d=(format!("M{x} {}{outline}", middle + lane)) fill=(COLOURS[id.scenario as usize]) opacity="0.85" {
            title { (id) ": " (units::percent(Some(change.percent))) }
        }
    }
}

/// A bar for each side of each cell, coloured by part, with a segment for each crate.
pub(super) fn parts(result: &RunResult, metric: Metric) -> Markup {
    const ROW: f64 = 18.0;
    let mut bars = Vec::new();
    let mut bottom = 0.0;
    for cell in &result.cells {
        let sides = parts::of_cell(cell, metric).into_iter().zip(side_labels(result));
        for (index, (split, side)) in sides.filter_map(|it| Some((it.0?, it.1))).enumerate() {
            bottom += if index == 0 { 1.5 * ROW } else { ROW };
            bars.push((bottom - ROW, (index == 0).then_some(&cell.id), side, split));
        }
    }
    let x = Axis::new(bars.iter().map(|bar| bar.3.total() as f64), 1e6, (400.0, 920.0));
    let caption = format!("Parts of the command: {}", metric_title(result, metric));
    html! {
        h2 { (caption) }
        p.legend {
            @for (title, colour) in parts::TITLES.iter().zip(PART_COLOURS) {
                span { b style={ "color:" (colour) } { "▬ " } (title) }
            }
        }
        svg width="960" viewBox={ "0 0 960 " (bottom + 30.0) } role="img" aria-label=(caption) {
            @for &tick in &x.ticks {
                line.grid x1=(x.at(tick)) x2=(x.at(tick)) y1="0" y2=(bottom) {}
                text.tick x=(x.at(tick)) y=(bottom + 16.0) text-anchor="middle" { (units::value(metric, tick)) }
            }
            @for (top, id, side, split) in bars {
                @if let Some(id) = id { text x="0" y=(top + 12.0) { (id) } }
                text.tick x="394" y=(top + 12.0) text-anchor="end" { (side) }
                @for (part, name, Range { start, end }) in segments(split) {
                    rect.part x=(x.at(start)) y=(top) width=(format!("{:.1}", x.at(end) - x.at(start))) height=(ROW - 3.0) fill=(PART_COLOURS[part]) {
                        title { (name) ": " (units::value(metric, end - start)) }
                    }
                }
            }
        }
    }
}

/// The part, the name and the extent of each piece of a bar.
fn segments(split: &Split) -> Vec<(usize, &str, Range<f64>)> {
    let crates = split.crates().into_iter().enumerate();
    let crates = crates.flat_map(|(part, rows)| rows.iter().map(move |it| (part, &**it.0, *it.1)));
    let mut end = 0.0;
    let pieces = crates.chain([(3, parts::TITLES[3], split.cargo)]).map(|(part, name, cost)| {
        end += cost as f64;
        (part, name, end - cost as f64..end)
    });
    pieces.collect()
}

/// The graph and value files at each step, with a dashed line for the clean build at the end.
pub(super) fn history(result: &RunResult, history: &History) -> Markup {
    let sides = history.sides.iter().zip(side_labels(result)).zip(SIDE_COLOURS);
    let sides: Vec<(&Growth, String, &str)> =
        sides.filter_map(|((it, label), colour)| Some((it.measured()?, label, colour))).collect();
    if sides.is_empty() {
        return html! {};
    }
    let sizes = sides.iter().flat_map(|(growth, ..)| growth.steps.iter().chain([&growth.clean]));
    let x = Axis::new([f64::from(history.edits)].into_iter(), 6.0, (70.0, 500.0));
    let y = Axis::new(sizes.map(|it| it.state_bytes as f64), 1000.0, (200.0, 10.0));
    let points = |growth: &Growth| -> String {
        let steps = growth.steps.iter().zip(0..);
        steps
            .map(|(it, n)| format!("{},{} ", x.at(f64::from(n)), y.at(it.state_bytes as f64)))
            .collect()
    };
    let caption =
        format!("{}, {}: graph and value files by edit", history.benchmark, history.profile);
    html! {
        figure {
            figcaption { p { (caption) } }
            p.legend {
                @for (_, label, colour) in &sides { span { b style={ "color:" (colour) } { "▬ " } (label) } }
                span { "╌ clean build" }
            }
            svg width="520" viewBox="0 0 520 230" role="img" aria-label=(caption) {
                @for &tick in &y.ticks {
                    line.grid x1="70" x2="500" y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text.tick x="62" y=(y.at(tick) + 4.0) text-anchor="end" { (units::bytes(tick)) }
                }
                @for &tick in &x.ticks {
                    text.tick x=(x.at(tick)) y="218" text-anchor="middle" { (tick) }
                }
                @for (growth, _, colour) in &sides {
                    @let clean = y.at(growth.clean.state_bytes as f64);
                    polyline points=(points(growth)) fill="none" stroke=(colour) stroke-width="2" {}
                    line x1="70" x2="500" y1=(clean) y2=(clean) stroke=(colour) stroke-dasharray="4 4" {}
                }
            }
        }
    }
}
