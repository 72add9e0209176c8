//! What churn runs: source trees in order, each with the way to build it.

mod fault;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use fastrand::Rng;
pub use fault::{Fault, FaultKind};
use serde::{Deserialize, Serialize};

use crate::files::Files;
use crate::mode::Mode;

#[derive(Clone, Debug)]
pub struct History {
    /// Fit to be a file name.
    pub name: String,
    pub mode: Mode,
    pub steps: Vec<HistoryStep>,
}

/// A step holds its whole tree, so any step can be left out of a history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryStep {
    /// The edit that led here, in words.
    pub edit: String,
    #[serde(skip)]
    pub files: Files,
    pub build: Build,
    /// Build every crate, even one whose inputs are unchanged. The last is built in any case.
    #[serde(default)]
    pub rebuild_all: bool,
    /// Force a compaction, where the compiler can.
    #[serde(default)]
    pub compact: bool,
    /// Leave the last build's outputs in place, as cargo does, if the crate is unchanged or the
    /// step is not compared.
    #[serde(default)]
    pub keep_outputs: bool,
    /// Its builds may differ from clean ones. They still must not crash or alter an old session.
    #[serde(default)]
    pub uncompared: bool,
    /// Strikes the first crate that this step builds.
    #[serde(default)]
    pub fault: Option<Fault>,
    /// What a generated tree was rendered from; it lets shrinking remove items.
    #[serde(skip)]
    pub(crate) program: Option<Arc<dyn Shrinkable>>,
}

/// A program whose items can be left out, and which then still means something.
pub(crate) trait Shrinkable: Debug + Send + Sync {
    fn item_ids(&self) -> Vec<u32>;
    /// `step`, with only these items in its tree.
    fn keep_only(&self, ids: &[u32], step: &HistoryStep) -> HistoryStep;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Build {
    /// These crates, dependencies first.
    Rustc(Vec<Unit>),
    /// The crates of the package in `package`, as cargo builds them when it runs in `root`.
    Cargo { root: PathBuf, package: PathBuf },
}

/// One rustc invocation. Churn adds the output and incremental directories.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unit {
    /// Names the unit's cache, and its output directory: `../out/NAME` seen from the tree.
    pub name: String,
    /// `{out}` stands for the output directory.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The working directory, relative to the tree.
    pub dir: PathBuf,
    /// The part of the tree that the unit reads.
    pub reads: PathBuf,
    /// The earlier units whose output it reads, directly or not.
    pub needs: Vec<String>,
    /// The output to run, if the build makes it.
    pub program: Option<String>,
    /// The code is so odd that it may crash or hang a rustc that has no cache at all.
    pub may_crash: bool,
    /// It is built without a cache, as cargo builds a registry's crates, and so is not compared.
    #[serde(default)]
    pub has_no_cache: bool,
}

impl Unit {
    /// LLVM's threads print remarks as they come to them.
    pub(crate) fn prints_remarks(&self) -> bool {
        self.args.iter().any(|arg| arg.starts_with("-Cremark"))
    }
}

impl History {
    /// Puts a fault on about every third step, taking the kinds in turn.
    pub fn scatter_faults(&mut self, kinds: &[FaultKind], seed: u64) {
        let mut rng = Rng::with_seed(!seed);
        let mut kinds = kinds.to_vec();
        rng.shuffle(&mut kinds);
        let mut steps: Vec<_> = self.steps.iter_mut().skip(1).filter(|it| !it.uncompared).collect();
        rng.shuffle(&mut steps);
        steps.truncate(steps.len().div_ceil(3));
        for (step, &kind) in steps.into_iter().zip(kinds.iter().cycle()) {
            step.fault = Some(Fault { kind, seed: rng.u32(..).into() });
        }
    }
}

impl HistoryStep {
    pub fn new(edit: impl Into<String>, files: Files, build: Build) -> HistoryStep {
        HistoryStep {
            edit: edit.into(),
            files,
            build,
            rebuild_all: false,
            compact: false,
            keep_outputs: false,
            uncompared: false,
            fault: None,
            program: None,
        }
    }
}
