//! The coordinates of a measurement: benchmark, profile and scenario.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::names::named_enum;

/// One build to measure. Written `syn-2.0.101/debug/incr-patched: println`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CellId {
    pub benchmark: String,
    pub profile: Profile,
    pub scenario: Scenario,
    /// The patch's name, in [`Scenario::IncrPatched`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

named_enum! {
    /// Which cargo profile is built.
    Profile, "profile" {
        Check,
        Debug,
        Opt,
        /// `cargo test --no-run`, for a workspace.
        Test,
    }
}

named_enum! {
    /// What precedes the measured build.
    Scenario, "scenario" {
        /// Nothing, and the build is not incremental.
        Full,
        /// Nothing: the incremental directory is empty.
        IncrFull,
        /// A build of the same source.
        IncrUnchanged,
        /// One of the benchmark's patches, on top of the earlier ones.
        IncrPatched,
        /// A new comment line above a function.
        IncrComment,
        /// A changed literal in a function's body.
        IncrLiteral,
        /// A new function in a dependency.
        IncrDependency,
        /// Many unchanged rebuilds, and then an edit.
        IncrAged,
        /// A new statement in a function.
        IncrBody,
        /// A new private function.
        IncrPrivate,
        /// A new public function.
        IncrPublic,
    }
}

named_enum! {
    /// rustc-perf's sets of benchmarks, the user's own packages, and our set of workspaces.
    Category, "category" {
        Primary,
        Secondary,
        Stable,
        User,
        Workspace,
    }
}

impl Profile {
    pub const RUSTC_PERF: &[Profile] = &[Profile::Check, Profile::Debug, Profile::Opt];
}

impl Scenario {
    pub const RUSTC_PERF: &[Scenario] =
        &[Scenario::Full, Scenario::IncrFull, Scenario::IncrUnchanged, Scenario::IncrPatched];
    /// What `extra` stands for.
    pub const EXTRA: &[Scenario] = &[
        Scenario::IncrComment,
        Scenario::IncrLiteral,
        Scenario::IncrDependency,
        Scenario::IncrAged,
    ];
    /// What `edits` stands for.
    pub const EDITS: &[Scenario] =
        &[Scenario::IncrComment, Scenario::IncrBody, Scenario::IncrPrivate, Scenario::IncrPublic];

    pub fn is_in_rustc_perf(self) -> bool {
        Scenario::RUSTC_PERF.contains(&self)
    }

    pub fn is_cold(self) -> bool {
        matches!(self, Scenario::Full | Scenario::IncrFull)
    }
}

impl CellId {
    /// The scenario as rustc-perf writes it, with the patch's name.
    pub fn scenario_label(&self) -> String {
        match &self.patch {
            Some(patch) => format!("{}: {patch}", self.scenario),
            None => self.scenario.to_string(),
        }
    }
}

impl fmt::Display for CellId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.benchmark, self.profile, self.scenario_label())
    }
}
