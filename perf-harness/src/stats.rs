//! Comparing the two sides of a result. A change is `(b - a) / a`, in percent.

use std::collections::BTreeMap;

use crate::cell::{Category, Profile, Scenario};
use crate::names::named_enum;
use crate::result::{Cell, Growth, Measurement, RunResult, Sizes, Split};

/// From this change on, rustc-perf calls a cell without history relevant.
pub const RELEVANT_PERCENT: f64 = 0.3;
/// From this change on, the proposals call a cell a mover.
pub const MOVER_PERCENT: f64 = 0.25;

named_enum! {
    /// Something that is measured of a build.
    Metric, "metric" {
        /// Instructions, by the result's counter.
        Count,
        WallTime,
        /// In user and kernel mode, of all processes.
        CpuTime,
        MaxRss,
        CacheSize,
        /// The graph and value files.
        StateSize,
        BytesWritten,
    }
}

/// A metric's value for one side of one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    /// Of several runs, the median.
    pub value: f64,
    /// The range of several runs, in percent of the median.
    pub spread: Option<f64>,
}

/// A cell that both sides measured, and its change.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub cell: &'a Cell,
    pub a: f64,
    pub b: f64,
    pub percent: f64,
}

/// The cells of one profile and scenario.
#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub profile: Profile,
    pub scenario: Scenario,
    /// How many cells were asked for. The figures cover only those in `changes`.
    pub planned: usize,
    pub changes: Vec<Change<'a>>,
}

/// One row of rustc-perf's pull-request table.
#[derive(Clone, Debug, PartialEq)]
pub struct PullRequestRow {
    pub label: String,
    /// The changes of the relevant cells.
    pub percents: Vec<f64>,
}

impl Metric {
    pub fn of(self, measurement: &Measurement) -> Option<Value> {
        let Measurement { count, sizes, timed, .. } = measurement;
        let samples: Vec<u64> = match self {
            Metric::Count => count.iter().copied().collect(),
            Metric::WallTime => timed.iter().map(|run| run.wall_ns).collect(),
            Metric::CpuTime => timed.iter().filter_map(|run| run.cpu_ns).collect(),
            Metric::MaxRss => timed.iter().map(|run| run.max_rss_bytes).collect(),
            _ => sizes.and_then(|sizes| self.of_sizes(sizes)).into_iter().collect(),
        };
        summarize(samples)
    }

    pub fn of_sizes(self, sizes: Sizes) -> Option<u64> {
        match self {
            Metric::CacheSize => Some(sizes.cache_bytes),
            Metric::StateSize => Some(sizes.state_bytes),
            Metric::BytesWritten => Some(sizes.written_bytes),
            Metric::Count | Metric::WallTime | Metric::CpuTime | Metric::MaxRss => None,
        }
    }

    /// A build that is not incremental leaves no files to take the size of.
    pub fn applies_to(self, scenario: Scenario) -> bool {
        scenario != Scenario::Full
            || matches!(self, Metric::Count | Metric::WallTime | Metric::CpuTime | Metric::MaxRss)
    }

    /// The value on each side.
    pub fn of_cell(self, cell: &Cell) -> Vec<Option<Value>> {
        cell.sides.iter().map(|outcome| self.of(outcome.measured()?)).collect()
    }

    /// `None` unless both sides have a value, and A's is not zero.
    pub fn change(self, cell: &Cell) -> Option<Change<'_>> {
        let [Some(a), Some(b)] = self.of_cell(cell)[..] else { return None };
        let (a, b) = (a.value, b.value);
        (a > 0.0).then(|| Change { cell, a, b, percent: (b - a) / a * 100.0 })
    }

    /// The metrics of which `result` has a value. The first is the one to show by default.
    pub fn present_in(result: &RunResult) -> Vec<Metric> {
        let has =
            |m: &Metric| result.cells.iter().any(|c| m.of_cell(c).iter().any(Option::is_some));
        Metric::ALL.iter().copied().filter(has).collect()
    }
}

fn summarize(mut samples: Vec<u64>) -> Option<Value> {
    samples.sort_unstable();
    let (least, most, n) = (*samples.first()?, *samples.last()?, samples.len());
    let value = (samples[(n - 1) / 2] as f64 + samples[n / 2] as f64) / 2.0;
    let spread = (n > 1 && value > 0.0).then(|| (most - least) as f64 / value * 100.0);
    Some(Value { value, spread })
}

/// The split whose total is the median, which of an even number is halfway between two.
pub(crate) fn median_split(mut splits: Vec<Split>) -> Split {
    splits.sort_by_key(Split::total);
    let (low, high) = (&splits[(splits.len() - 1) / 2], &splits[splits.len() / 2]);
    let [edited, dependents, linker] = std::array::from_fn(|role| {
        let mut sums = low.crates()[role].clone();
        for (name, cost) in high.crates()[role] {
            *sums.entry(name.clone()).or_default() += cost;
        }
        sums.into_iter().map(|(name, sum)| (name, sum / 2)).collect()
    });
    Split { edited, dependents, linker, cargo: low.cargo.midpoint(high.cargo) }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, n) = values.into_iter().fold((0.0, 0), |(sum, n), value| (sum + value, n + 1));
    (n > 0).then(|| sum / f64::from(n))
}

/// The changes in each profile and scenario in `result`.
pub fn groups(result: &RunResult, metric: Metric) -> Vec<Group<'_>> {
    let mut groups = BTreeMap::new();
    for cell in &result.cells {
        let (profile, scenario) = (cell.id.profile, cell.id.scenario);
        let empty = Group { profile, scenario, planned: 0, changes: Vec::new() };
        let group = groups.entry((profile, scenario)).or_insert(empty);
        group.planned += 1;
        group.changes.extend(metric.change(cell));
    }
    groups.into_values().collect()
}

/// The arithmetic mean of the cells' changes.
pub fn mean_change(changes: &[Change<'_>]) -> Option<f64> {
    mean(changes.iter().map(|change| change.percent))
}

/// The geometric mean over benchmarks. One with four patches weighs as much as one with one.
pub fn geomean_change(changes: &[Change<'_>]) -> Option<f64> {
    let mut logs: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for change in changes {
        logs.entry(&change.cell.id.benchmark).or_default().push((change.b / change.a).ln());
    }
    Some((mean(logs.into_values().filter_map(mean))?.exp() - 1.0) * 100.0)
}

/// The change in the sum over the cells, which one value of zero does not dominate.
pub fn total_change(changes: &[Change<'_>]) -> Option<f64> {
    let a = mean(changes.iter().map(|change| change.a))?;
    let b = mean(changes.iter().map(|change| change.b))?;
    Some((b - a) / a * 100.0)
}

/// How many cells improved, and how many regressed, by [`MOVER_PERCENT`] or more.
pub fn movers(changes: &[Change<'_>]) -> (usize, usize) {
    let moved = |sign: f64| changes.iter().filter(|it| it.percent * sign >= MOVER_PERCENT).count();
    (moved(-1.0), moved(1.0))
}

pub fn worst<'a>(changes: &[Change<'a>]) -> Option<Change<'a>> {
    changes.iter().copied().max_by(|x, y| x.percent.total_cmp(&y.percent))
}

/// rustc-perf's pull-request table. Other categories than its two get rows when they have cells.
pub fn pull_request_rows(result: &RunResult, metric: Metric) -> Vec<PullRequestRow> {
    let is_shown = |category: &&Category| {
        matches!(category, Category::Primary | Category::Secondary)
            || result.cells.iter().any(|cell| cell.category == **category)
    };
    let row = |label: &str, category: Category, wanted: fn(f64) -> bool| {
        let cells = result.cells.iter().filter(|cell| cell.category == category);
        let percents = cells.filter_map(|cell| Some(metric.change(cell)?.percent));
        let relevant = percents.filter(|&it| it.abs() >= RELEVANT_PERCENT && wanted(it));
        PullRequestRow { label: format!("{label} ({category})"), percents: relevant.collect() }
    };
    let categories = || Category::ALL.iter().filter(is_shown);
    (categories().map(|&category| row("Regressions", category, |percent| percent > 0.0)))
        .chain(categories().map(|&category| row("Improvements", category, |percent| percent < 0.0)))
        .chain([row("All", Category::Primary, |_| true)])
        .collect()
}

/// The largest ratio of B's graph and value files to A's at any step of a history.
pub fn worst_state_ratio(a: &Growth, b: &Growth) -> Option<f64> {
    let steps = a.steps.iter().zip(&b.steps).filter(|(a, _)| a.state_bytes > 0);
    steps.map(|(a, b)| b.state_bytes as f64 / a.state_bytes as f64).max_by(f64::total_cmp)
}
