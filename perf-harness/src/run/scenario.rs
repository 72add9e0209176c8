//! The builds that lead up to each cell.
//!
//! A cell's history depends on the cell alone, never on what else a run selects. rustc verifies a
//! different 1 in 32 of its cached values in each session, so another history gives another count.

use super::generated::GeneratedEdit::{
    self, Body, Comment, Literal, PrivateFunction, PublicFunction,
};
use crate::benchmark::Benchmark;
use crate::cell::{CellId, Scenario};

/// One turn of the verification sample, so that an aged edit verifies what a fresh one does.
const AGING_BUILDS: usize = 32;

/// An edit, if any, and the build after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScenarioBuild {
    Full,
    Cold,
    Unchanged,
    Patch(usize),
    Generated(GeneratedEdit),
    Dependency,
}

impl ScenarioBuild {
    pub fn edits(self) -> bool {
        !matches!(self, ScenarioBuild::Full | ScenarioBuild::Cold | ScenarioBuild::Unchanged)
    }
}

/// The builds of a cell. The last is measured, and the others run natively.
pub(super) fn builds_of(cell: &CellId, benchmark: &Benchmark) -> Vec<ScenarioBuild> {
    use ScenarioBuild::{Cold, Dependency, Full, Generated, Patch, Unchanged};
    let mut builds = vec![Cold, Unchanged];
    match cell.scenario {
        Scenario::Full => return vec![Full],
        Scenario::IncrFull => return vec![Cold],
        Scenario::IncrUnchanged => {}
        Scenario::IncrPatched => {
            let names = benchmark.patches.iter().map(|patch| Some(&patch.name));
            let earlier = names.take_while(|name| *name != cell.patch.as_ref()).count();
            builds.extend((0..=earlier).map(Patch));
        }
        Scenario::IncrComment => builds.push(Generated(Comment)),
        Scenario::IncrLiteral => builds.push(Generated(Literal)),
        Scenario::IncrBody => builds.push(Generated(Body)),
        Scenario::IncrPrivate => builds.push(Generated(PrivateFunction)),
        Scenario::IncrPublic => builds.push(Generated(PublicFunction)),
        Scenario::IncrDependency => builds.push(Dependency),
        Scenario::IncrAged => {
            builds.extend([Unchanged; AGING_BUILDS]);
            builds.push(if benchmark.patches.is_empty() { Generated(Comment) } else { Patch(0) });
        }
    }
    builds
}
