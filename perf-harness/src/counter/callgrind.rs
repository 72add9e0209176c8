//! callgrind and its output file.
//!
//! The file is like cachegrind's, with two additions. A name is spelled once, as `(7) name`, and is
//! `(7)` from then on. And the row after a `calls=` line is the cost of that call, callees included.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::cachegrind;

pub(super) fn arguments(file: &Path) -> Vec<OsString> {
    cachegrind::valgrind_arguments("callgrind", file)
}

/// The `Ir` of the whole run.
pub fn total(output: &str) -> Result<u64> {
    let is_counting = output.lines().any(|line| line == "events: Ir");
    ensure!(is_counting, "callgrind's output does not count Ir");
    let last = output.strip_suffix('\n').and_then(|text| text.lines().next_back());
    last.and_then(|line| line.strip_prefix("totals: ")?.parse().ok())
        .context("callgrind's output is cut short; check the free disk space and run again")
}

/// The `Ir` of each function with its callees, by its demangled name. A call that a function makes
/// to itself, however indirectly, is counted once.
pub fn inclusive(output: &str) -> Result<HashMap<String, u64>> {
    total(output)?;
    let (mut symbols, mut counts) = (HashMap::new(), HashMap::<&str, u64>::new());
    let mut current = "";
    for line in output.lines() {
        if let Some((key @ ("fn" | "cfn"), name)) = line.split_once('=') {
            let (id, symbol) = name.split_once(' ').unwrap_or((name, ""));
            symbols.entry(id).or_insert(symbol);
            current = if key == "fn" { id } else { current };
        } else if line.starts_with(|c: char| c.is_ascii_digit() || "+-*".contains(c)) {
            // A row without a count costs nothing.
            let count = line.split_whitespace().nth(1).map_or(Ok(0), str::parse::<u64>);
            *counts.entry(current).or_default() +=
                count.with_context(|| format!("cannot read callgrind's line `{line}`"))?;
        }
    }
    let mut by_name = HashMap::new();
    for (id, count) in counts {
        // callgrind calls a function `name'2` while it runs inside itself.
        if let Some(symbol) = symbols.get(id).filter(|symbol| !symbol.ends_with("'2")) {
            *by_name.entry(cachegrind::demangle(symbol)).or_default() += count;
        }
    }
    Ok(by_name)
}
