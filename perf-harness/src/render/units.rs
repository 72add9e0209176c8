//! Numbers for people to read.

use crate::stats::Metric;

/// Stands for a number that was not measured.
pub const MISSING: &str = "n/a";

pub fn value(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Count => count(value),
        Metric::WallTime | Metric::CpuTime => format!("{:.1} ms", value / 1e6),
        _ => bytes(value),
    }
}

pub fn count(count: f64) -> String {
    if count.abs() < 1e4 { format!("{count:.0}") } else { format!("{:.2} M", count / 1e6) }
}

pub fn bytes(bytes: f64) -> String {
    match bytes {
        ..1e3 => format!("{bytes:.0} B"),
        ..1e6 => format!("{:.1} kB", bytes / 1e3),
        _ => format!("{:.2} MB", bytes / 1e6),
    }
}

pub fn percent(percent: Option<f64>) -> String {
    percent.map_or(MISSING.to_owned(), |percent| format!("{percent:+.2}%"))
}

pub fn ratio(ratio: Option<f64>) -> String {
    ratio.filter(|ratio| ratio.is_finite()).map_or(MISSING.to_owned(), |it| format!("{it:.3}x"))
}
