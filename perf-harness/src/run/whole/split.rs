//! Dividing the cost of a cargo command among the calls that it made.

use std::collections::BTreeMap;

use super::relay::{Call, Cost};
use crate::result::Split;

/// What of a call went to rustc, and what to the linker.
type Shares = [u64; 2];

/// A call, and whether the edit is in its crate.
pub(super) struct Rebuilt {
    pub call: Call,
    pub is_edited: bool,
}

pub(super) fn count(rebuilt: &[Rebuilt], cargo: u64) -> Split {
    let shares = rebuilt.iter().map(|Rebuilt { call, .. }| {
        [call.cost.count, call.links.iter().map(|link| link.count).sum()]
    });
    Split { cargo, ..by_crate(rebuilt, shares) }
}

pub(super) fn cpu_time(rebuilt: &[Rebuilt], whole: u64) -> Split {
    let shares = rebuilt.iter().map(|Rebuilt { call, .. }| {
        let linker = call.links.iter().map(|link| link.cpu_ns).sum();
        [call.cost.cpu_ns.saturating_sub(linker), linker]
    });
    with_rest_for_cargo(by_crate(rebuilt, shares), whole)
}

pub(super) fn wall_time(rebuilt: &[Rebuilt], whole: u64) -> Split {
    let calls = Vec::from_iter(rebuilt.iter().map(|it| (&it.call.cost, &it.call.links[..])));
    with_rest_for_cargo(by_crate(rebuilt, share_out_time(&calls)), whole)
}

/// Calls overlap, so each instant is shared equally among those that are running.
fn share_out_time(calls: &[(&Cost, &[Cost])]) -> Vec<Shares> {
    let costs = calls.iter().flat_map(|(cost, links)| links.iter().chain([*cost]));
    let mut instants = Vec::from_iter(costs.flat_map(|it| [it.during.start, it.during.end]));
    instants.sort_unstable();
    let mut shares = vec![[0; 2]; calls.len()];
    for pair in instants.windows(2) {
        let is_running = |cost: &Cost| cost.during.contains(&pair[0]);
        let running = Vec::from_iter((0..calls.len()).filter(|&it| is_running(calls[it].0)));
        for &call in &running {
            let is_linking = calls[call].1.iter().any(is_running);
            shares[call][usize::from(is_linking)] += (pair[1] - pair[0]) / running.len() as u64;
        }
    }
    shares
}

fn by_crate(rebuilt: &[Rebuilt], shares: impl IntoIterator<Item = Shares>) -> Split {
    let mut split = Split::default();
    for (Rebuilt { call, is_edited }, [rustc, linker]) in rebuilt.iter().zip(shares) {
        let add = |rows: &mut BTreeMap<String, u64>, share| {
            *rows.entry(call.compiled.label()).or_default() += share;
        };
        add(if *is_edited { &mut split.edited } else { &mut split.dependents }, rustc);
        if !call.links.is_empty() {
            add(&mut split.linker, linker);
        }
    }
    split
}

fn with_rest_for_cargo(split: Split, whole: u64) -> Split {
    Split { cargo: whole.saturating_sub(split.total()), ..split }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_overlap_share_the_time() {
        let cost = |during| Cost { during, cpu_ns: 0, count: 0 };
        let (library, binary, link) = (cost(100..200), cost(160..300), [cost(180..290)]);
        let shares = share_out_time(&[(&library, &[]), (&binary, &link), (&cost(400..410), &[])]);
        assert_eq!(shares, [[60 + 20, 0], [10 + 10, 10 + 90], [10, 0]]);
    }
}
