//! The builds that lead up to each cell.
//!
//! A cell's history depends on the cell alone, never on what else a run selects. rustc verifies a
//! different 1 in 32 of its cached values in each session, so another history gives another count.

use crate::benchmark::Benchmark;
use crate::cell::{CellId, Scenario};

/// One turn of the verification sample, so that an aged edit verifies what a fresh one does.
const AGING_BUILDS: usize = 32;

/// An edit, if any, and the build after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Full,
    Cold,
    Unchanged,
    Patch(usize),
    Comment,
    Literal,
    Dependency,
}

/// The steps of a cell. The last is measured, and the others run natively.
pub(super) fn of(cell: &CellId, benchmark: &Benchmark) -> Vec<Step> {
    let mut steps = vec![Step::Cold, Step::Unchanged];
    match cell.scenario {
        Scenario::Full => return vec![Step::Full],
        Scenario::IncrFull => return vec![Step::Cold],
        Scenario::IncrUnchanged => {}
        Scenario::IncrPatched => {
            let names = benchmark.patches.iter().map(|patch| Some(&patch.name));
            let earlier = names.take_while(|name| *name != cell.patch.as_ref()).count();
            steps.extend((0..=earlier).map(Step::Patch));
        }
        Scenario::IncrComment => steps.push(Step::Comment),
        Scenario::IncrLiteral => steps.push(Step::Literal),
        Scenario::IncrDependency => steps.push(Step::Dependency),
        Scenario::IncrAged => {
            steps.extend([Step::Unchanged; AGING_BUILDS]);
            steps.push(if benchmark.patches.is_empty() { Step::Comment } else { Step::Patch(0) });
        }
    }
    steps
}
