//! The saved result of a run. `docs/result-format.md` describes the JSON.
//!
//! Files of every released version must stay readable: add optional fields and new names freely,
//! and raise [`VERSION`], with a conversion in [`RunResult::parse`], for any other change. A number
//! that was not measured is absent, never zero. No field holds a path of the measuring machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use support::text;

use crate::cell::{Category, CellId, Profile};
use crate::counter::Counter;
use crate::names::named_enum;
use crate::select::Shard;
use crate::stats::Metric;

pub const FORMAT: &str = "evergreen-result";
pub const VERSION: u32 = 1;

/// Everything that a run measured, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub format: String,
    pub version: u32,
    /// When the run ended, in RFC 3339.
    pub created: String,
    /// The version of Evergreen.
    pub harness: String,
    pub pin: Pin,
    pub conditions: Conditions,
    pub hosts: Vec<Host>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardInfo>,
    /// One compiler, or two: A, the baseline, and B.
    pub sides: Vec<Side>,
    pub cells: Vec<Cell>,
    pub histories: Vec<History>,
}

/// The rustc release that the series applies to, and that the benchmarks come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub version: String,
    pub commit: String,
}

/// What must be equal for two measurements to be comparable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conditions {
    pub counter: Counter,
    pub verify_ich: bool,
    /// Extra flags for the measured crate.
    pub rustc_flags: Vec<String>,
    pub runner: Runner,
    /// The first line of `cargo --version`.
    pub cargo: String,
}

named_enum! {
    /// The program that ran the benchmarks.
    Runner, "runner" {
        Evergreen,
        Collector,
        /// Whole cargo commands were measured.
        Cargo,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub cpu: Option<String>,
    pub cores: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardInfo {
    #[serde(flatten)]
    pub part: Shard,
    /// The fingerprint of the whole run's cells.
    pub plan: String,
}

/// A measured compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub name: String,
    /// Equal exactly when the compiler and its `flags` are the same.
    pub id: String,
    /// The first line of `rustc --version`.
    pub version: String,
    /// The target that it runs on and compiles for.
    pub target: String,
    /// The build configuration, unless the compiler was built elsewhere.
    pub config: Option<String>,
    /// The hash of the patches' changes to the compiler, if it has any.
    pub series: Option<String>,
    /// A hash of the libLLVM that it loads, which `id` leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub llvm: Option<String>,
    /// The linker that it runs unless a benchmark's settings name another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linker: Option<String>,
    /// Flags that the measured crate gets on this side alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

impl Side {
    /// Its name, with any flags.
    pub fn label(&self) -> String {
        [std::slice::from_ref(&self.name), &self.flags].concat().join(" ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    #[serde(flatten)]
    pub id: CellId,
    pub category: Category,
    /// The hash of the benchmark's files.
    pub source: String,
    /// One for each of the result's sides.
    pub sides: Vec<Outcome<Measurement>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome<T> {
    Measured(T),
    Failed(Failure),
}

/// What one side's build cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// In the unit of [`Conditions::counter`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Sizes>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timed: Vec<Timing>,
    /// Where a generated edit was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<String>,
    /// Names the counts per function in the measuring machine's store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functions: Option<String>,
    /// The part of `count` in each of [`crate::phases::PHASES`], if callgrind counted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub phases: BTreeMap<String, u64>,
    /// Of a whole cargo command: the count, and the median wall time and processor time.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub splits: BTreeMap<Metric, Split>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Inputs>,
}

/// One metric of a whole cargo command, in parts that add up to it. The maps are by crate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub edited: BTreeMap<String, u64>,
    pub dependents: BTreeMap<String, u64>,
    pub linker: BTreeMap<String, u64>,
    /// With the build scripts that it ran.
    pub cargo: u64,
}

/// What went into a build besides the benchmark's files. It holds no value that may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// The names of the variables and of cargo's configuration keys that applied.
    pub settings: Vec<String>,
    /// A hash of their values, and of the files that were read outside the workspace.
    pub external: String,
    /// A hash of what was generated or resolved for the build, which can depend on the compiler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived: Option<String>,
}

/// The incremental session directory after a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    /// All its files.
    pub cache_bytes: u64,
    /// The graph and value files: all but object, bitcode and metadata work products.
    pub state_bytes: u64,
    /// The files that are not hard links to the previous session's.
    pub written_bytes: u64,
}

/// One native run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    pub wall_ns: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_ns: Option<u64>,
    pub max_rss_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub stage: Stage,
    pub reason: String,
}

named_enum! {
    /// Why a cell has no measurement.
    Stage, "stage" {
        /// The benchmark or a dependency does not compile here.
        Build,
        /// A patch does not apply, never reaches the measured crate, or breaks the contract.
        Edit,
        /// The build died or hung, or the counter gave no count of the compiler.
        Count,
        /// The benchmark is disabled, or offers nothing to make the scenario's edit in.
        Inapplicable,
    }
}

/// The incremental directory over a run of generated edits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub benchmark: String,
    pub profile: Profile,
    pub edits: u32,
    /// The hash of the benchmark's files.
    pub source: String,
    /// One for each of the result's sides.
    pub sides: Vec<Outcome<Growth>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Growth {
    /// Before the first edit, and then after each.
    pub steps: Vec<Sizes>,
    /// After building the last step's source in an empty directory.
    pub clean: Sizes,
    /// Absent for a compiler that numbers its nodes anew in each session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slots: Option<Slots>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Inputs>,
}

/// The dep graph's index space after a history's last edit, and after a clean build of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slots {
    pub last: u64,
    pub clean: u64,
}

impl<T> Outcome<T> {
    pub fn measured(&self) -> Option<&T> {
        match self {
            Outcome::Measured(value) => Some(value),
            Outcome::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Outcome::Measured(_) => None,
            Outcome::Failed(failure) => Some(failure),
        }
    }
}

impl Split {
    /// The edited crates, the dependents and the linker.
    pub fn crates(&self) -> [&BTreeMap<String, u64>; 3] {
        [&self.edited, &self.dependents, &self.linker]
    }

    /// The sum of each of [`Split::crates`], and then cargo's part.
    pub fn parts(&self) -> [u64; 4] {
        let sum = |rows: &BTreeMap<_, u64>| rows.values().copied().fold(0, u64::saturating_add);
        let [edited, dependents, linker] = self.crates().map(sum);
        [edited, dependents, linker, self.cargo]
    }

    pub fn total(&self) -> u64 {
        self.parts().into_iter().fold(0, u64::saturating_add)
    }
}

impl Failure {
    /// For a line of progress.
    pub(crate) fn summary(&self) -> String {
        format!("not measured ({})", self.reason.lines().next().unwrap_or_default())
    }
}

impl Host {
    pub fn current() -> Host {
        let cpu = std::fs::read_to_string("/proc/cpuinfo").ok().and_then(|info| {
            let line = info.lines().find(|line| line.starts_with("model name"))?;
            Some(line.split_once(':')?.1.trim().to_owned())
        });
        Host {
            os: std::env::consts::OS.to_owned(),
            arch: std::env::consts::ARCH.to_owned(),
            cpu,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

impl RunResult {
    /// A result of this moment and this machine, with nothing measured yet.
    pub fn new(pin: Pin, conditions: Conditions, sides: Vec<Side>) -> RunResult {
        RunResult {
            format: FORMAT.to_owned(),
            version: VERSION,
            created: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
            harness: env!("CARGO_PKG_VERSION").to_owned(),
            pin,
            conditions,
            hosts: vec![Host::current()],
            shard: None,
            sides,
            cells: Vec::new(),
            histories: Vec::new(),
        }
    }

    pub fn load(path: &Path) -> Result<RunResult> {
        RunResult::parse(&text::read(path)?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<RunResult> {
        let json: serde_json::Value = match serde_json::from_str(text) {
            Err(error) if error.is_eof() => bail!(
                "the file is cut short at line {}; copy it again, or repeat the `ab` command, \
                 which reuses every finished measurement",
                error.line()
            ),
            other => other.context("it is not JSON; name a file that `ab` or `merge` saved")?,
        };
        ensure!(
            json["format"] == FORMAT,
            "it lacks \"format\": \"{FORMAT}\"; name a file that `ab` or `merge` saved"
        );
        let version = json["version"].as_u64().context("its \"version\" is not a whole number")?;
        ensure!(
            version == u64::from(VERSION),
            "it has format version {version}, and this program reads {VERSION}; update Evergreen"
        );
        let result: RunResult = serde_json::from_str(text).context("it is damaged")?;
        result.validate().context("it is damaged")?;
        Ok(result)
    }

    fn validate(&self) -> Result<()> {
        let sides = self.sides.len();
        ensure!(matches!(sides, 1 | 2), "it has {sides} sides, not one or two");
        let mut seen = std::collections::HashSet::new();
        for Cell { id, sides: outcomes, .. } in &self.cells {
            ensure!(outcomes.len() == sides, "{id} does not have one outcome for each side");
            ensure!(seen.insert(id), "{id} is listed twice");
            let counts = outcomes.iter().filter_map(|outcome| outcome.measured()?.count);
            ensure!(counts.min() != Some(0), "{id} has a count of zero");
        }
        for History { benchmark, edits, sides: outcomes, .. } in &self.histories {
            let mut growths = outcomes.iter().filter_map(Outcome::measured);
            ensure!(
                outcomes.len() == sides && growths.all(|g| g.steps.len() == *edits as usize + 1),
                "the history of {benchmark} lacks a side or a step"
            );
        }
        Ok(())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a result is plain data") + "\n"
    }

    /// Each cell and history by name, with each side's failure, if any.
    pub fn failures(&self) -> Vec<(String, Vec<Option<&Failure>>)> {
        let cells = self.cells.iter().map(|cell| {
            (cell.id.to_string(), cell.sides.iter().map(Outcome::failure).collect::<Vec<_>>())
        });
        let histories = self.histories.iter().map(|history| {
            let name = format!("{}/{}/history", history.benchmark, history.profile);
            (name, history.sides.iter().map(Outcome::failure).collect())
        });
        cells.chain(histories).filter(|(_, sides)| sides.iter().any(Option::is_some)).collect()
    }

    /// The settings that applied to each benchmark that had any.
    pub fn settings(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let cells = self.cells.iter().flat_map(|cell| {
            cell.sides.iter().map(|side| (&cell.id.benchmark, side.measured().map(|m| &m.inputs)))
        });
        let histories = self.histories.iter().flat_map(|history| {
            history
                .sides
                .iter()
                .map(|side| (&history.benchmark, side.measured().map(|g| &g.inputs)))
        });
        let mut all = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (benchmark, inputs) in cells.chain(histories) {
            for setting in inputs.into_iter().flatten().flat_map(|inputs| &inputs.settings) {
                all.entry(benchmark).or_default().insert(setting);
            }
        }
        all
    }

    /// Fails if an edit or a count went wrong. No verdict of a limit outweighs that.
    pub fn check_sound(&self) -> Result<()> {
        self.check_each_failure(|failure, _| matches!(failure.stage, Stage::Edit | Stage::Count))
    }

    /// Fails for all that the user must put right. A benchmark that no side can build here is only
    /// listed.
    pub fn check_failures(&self) -> Result<()> {
        self.check_sound()?;
        self.check_each_failure(|_, is_one_sided| is_one_sided)?;
        // One shard may well hold only benchmarks that cannot be built.
        let failures = self.failures();
        if failures.len() == self.cells.len() + self.histories.len() && self.shard.is_none() {
            let first = failures.iter().find_map(|(_, sides)| sides[0]);
            bail!("nothing was measured: {}", first.map_or("no cells", |it| &it.reason));
        }
        Ok(())
    }

    fn check_each_failure(&self, is_fault: impl Fn(&Failure, bool) -> bool) -> Result<()> {
        for (name, sides) in self.failures() {
            let is_one_sided = sides.iter().any(Option::is_none);
            if let Some(failure) = sides.iter().flatten().find(|it| is_fault(it, is_one_sided)) {
                bail!("{name} was not measured: {}", failure.reason);
            }
        }
        Ok(())
    }
}
