//! What one compiler is to build, and the keys under which its folders and measurements are kept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::environment::Environment;
use super::source::Source;
use super::{Compiler, Options, failure};
use crate::benchmark::Benchmark;
use crate::cell::{CellId, Profile};
use crate::counter::Counter;
use crate::digest;
use crate::result::{Conditions, Failure};
use crate::select::Group;

/// Part of every key. Raise it with any change to how cells are run that could change a number.
const PROTOCOL: u32 = 3;
/// About how much dearer a cold build is than a warm one.
const COLD_WEIGHT: u64 = 6;
const NATIVE_TIME_LIMIT: Duration = Duration::from_secs(60 * 60);
const VALGRIND_TIME_LIMIT: Duration = Duration::from_secs(12 * 60 * 60);

/// One side of one group of cells.
pub(super) struct BuildSpec<'a> {
    pub options: &'a Options,
    pub conditions: &'a Conditions,
    /// Without symbolic links, like the paths that cargo reports.
    pub work_dir: &'a Path,
    pub group: &'a Group,
    pub source: &'a Source,
    pub environment: &'a Environment,
    pub compiler: &'a Compiler,
    /// Side B is side A again, and is kept apart from it so that the two are independent.
    pub is_repeated: bool,
}

impl<'a> BuildSpec<'a> {
    pub fn benchmark(&self) -> &'a Benchmark {
        &self.group.benchmark
    }

    /// Equal for builds that can share their dependencies.
    pub fn build_key(&self) -> String {
        let (side, benchmark) = (&self.compiler.side, self.benchmark());
        let compiler =
            (&side.id, &side.llvm, &side.linker, self.is_repeated, &self.conditions.cargo);
        // A user's package keeps its built dependencies as its owner edits it.
        let files = if benchmark.is_users() {
            let command = benchmark.whole.as_ref().map(|_| &benchmark.config.cargo_opts);
            format!("{:?}", (&benchmark.root, &self.source.patched_outside, command))
        } else {
            self.source.hash.clone()
        };
        let build = (&benchmark.name, files, self.group.profile, &self.environment.settings);
        digest::of_value(&(PROTOCOL, compiler, build))
    }

    /// Keys have one length, so every side sees paths of one length.
    pub fn workspace_dir(&self, edits_dependency: bool) -> PathBuf {
        self.work_dir.join(digest::of_value(&(self.build_key(), edits_dependency)))
    }

    /// Where the store has something that is measured under the run's flags. Whether the entry
    /// still holds is for its fingerprint to say.
    pub fn key(&self, what: &impl serde::Serialize) -> String {
        let Options { verify_ich, rustc_flags, .. } = self.options;
        digest::of_value(&(self.build_key(), &self.source.hash, verify_ich, rustc_flags, what))
    }

    pub fn cell_key(&self, cell: &CellId) -> String {
        self.key(&(cell.to_string(), self.options.counter, self.conditions.runner))
    }

    pub fn history_key(&self) -> String {
        self.key(&("history", self.group.history))
    }

    /// The guessed cost of a warm build.
    pub fn weight(&self) -> u64 {
        let size = self.source.rust_bytes.clamp(200_000, 4_000_000);
        size * if self.group.profile == Profile::Check { 2 } else { 3 }
    }

    pub fn cell_weight(&self, cell: &CellId) -> u64 {
        self.weight() * if cell.scenario.is_cold() { COLD_WEIGHT } else { 1 }
    }

    /// For one call of cargo or rustc under `counter`.
    pub fn time_limit(&self, counter: Counter) -> Duration {
        let default = if counter.is_valgrind() { VALGRIND_TIME_LIMIT } else { NATIVE_TIME_LIMIT };
        self.options.time_limit.unwrap_or(default)
    }

    /// Tells an error that ends the run, the outer one, from the failure of a cell.
    pub fn triage<T>(&self, outcome: Result<T>) -> Result<Result<T, Failure>> {
        match outcome {
            Ok(value) => Ok(Ok(value)),
            Err(error) if failure::is_full_disk(&error) => Err(error),
            Err(error) => {
                support::interrupt::check()?;
                let home = std::env::home_dir().unwrap_or_default();
                let root = &self.benchmark().root;
                Ok(Err(failure::describe(&error, &[root, self.work_dir, &home])))
            }
        }
    }
}
