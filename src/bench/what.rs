//! The flags of `ab` that choose benchmarks and cells.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use perf_harness::assembled;
use perf_harness::benchmark::{self, Benchmark, WorkspaceRequest};
use perf_harness::cell::{Profile, Scenario};
use perf_harness::select::{self, Plan, Selection, Shard};

use crate::Context;

const RUSTC_PERF: &str = "src/tools/rustc-perf";
const BENCHMARKS: &str = "collector/compile-benchmarks";

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure")]
pub struct What {
    /// Benchmarks: names, PREFIX*, or the sets quick, six, primary, secondary, stable and all;
    /// or the set workspaces [default: quick, or all of --benchmarks]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    include: Vec<String>,
    /// Benchmarks to leave out, named in the same way
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    exclude: Vec<String>,
    /// check, debug, opt, or all of those; test, for a workspace [default: check,debug]
    #[arg(long, value_delimiter = ',', value_parser = select::parse_profiles)]
    profiles: Vec<OneOrAll<Profile>>,
    /// full, incr-full, incr-unchanged, incr-patched, or all of those; incr-comment, incr-literal,
    /// incr-dependency, incr-aged, or extra for those; incr-body, incr-private, incr-public, or edits
    /// for those and incr-comment [default: incr-unchanged,incr-patched; for a workspace, its
    /// patches or commits, or else edits]
    #[arg(long, value_delimiter = ',', value_parser = select::parse_scenarios)]
    scenarios: Vec<OneOrAll<Scenario>>,
    /// Record the cache's size over N generated edits, in place of the default scenarios
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    history: Option<u32>,
    /// In place of rustc-perf's benchmarks: a cargo package, a benchmark in rustc-perf's format,
    /// or a folder of such benchmarks. Repeatable
    #[arg(long, alias = "benchmark", value_name = "DIR", group = "own")]
    benchmarks: Vec<PathBuf>,
    /// A folder of patches, named like 0-add-a-field.patch, for --workspace or the one package in
    /// --benchmarks
    #[arg(long, value_name = "DIR", requires = "own")]
    edits: Option<PathBuf>,
    /// Measure only part I of N, for `merge` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    workspace: Workspace,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A whole cargo command")]
#[group(skip)]
struct Workspace {
    /// Measure cargo's whole command on the workspace in DIR after each edit, with every crate that
    /// it rebuilds and the linker. DIR is never changed
    #[arg(long, value_name = "DIR", group = "own", conflicts_with_all = ["include", "exclude"])]
    workspace: Option<PathBuf>,
    /// Build this package, as with cargo. Repeatable
    #[arg(short, long, value_name = "SPEC", requires = "workspace")]
    package: Vec<String>,
    /// Activate these features, as with cargo. Repeatable
    #[arg(short = 'F', long, requires = "workspace")]
    features: Vec<String>,
    /// Activate all features, as with cargo
    #[arg(long, requires = "workspace")]
    all_features: bool,
    /// Do not activate the default features, as with cargo
    #[arg(long, requires = "workspace")]
    no_default_features: bool,
    /// The member that generated edits go to [default: the one that most others depend on]
    #[arg(long, value_name = "NAME", requires = "workspace")]
    edit_package: Option<String>,
    /// Replay these commits as the edits, such as HEAD~10..HEAD
    #[arg(long, value_name = "RANGE", requires = "workspace", conflicts_with = "edits")]
    commits: Option<String>,
}

/// What one word stands for. The alias keeps clap from taking the inner `Vec` for a group.
type OneOrAll<T> = Vec<T>;

impl What {
    /// Whether the benchmarks are the user's.
    pub fn is_own(&self) -> bool {
        !self.benchmarks.is_empty() || self.workspace.workspace.is_some()
    }

    /// Whether whole cargo commands are measured.
    pub fn is_whole(&self) -> bool {
        let names_workspaces = self.include.iter().any(|word| assembled::is_named_by(word));
        self.workspace.workspace.is_some() || (names_workspaces && !self.is_own())
    }

    pub fn plan(&self, cargo: &Path, context: &Context) -> Result<Plan> {
        ensure!(
            !self.is_whole() || self.history.is_none(),
            "--history is of one crate; use --benchmarks, or --commits"
        );
        self.selection().plan(&self.load_benchmarks(cargo, context)?)
    }

    fn selection(&self) -> Selection {
        let is_quick = self.include.is_empty() && !self.is_own();
        Selection {
            include: if is_quick { vec!["quick".to_owned()] } else { self.include.clone() },
            exclude: self.exclude.clone(),
            profiles: self.profiles.concat(),
            scenarios: self.scenarios.concat(),
            history: self.history,
        }
    }

    fn load_benchmarks(&self, cargo: &Path, context: &Context) -> Result<Vec<Benchmark>> {
        if let Some(dir) = &self.workspace.workspace {
            let request = self.workspace.request(dir, self.edits.as_deref());
            return Ok(vec![benchmark::load_workspace(&context.sh, &request, cargo)?]);
        }
        if self.is_whole() {
            ensure!(
                self.include.iter().all(|word| assembled::is_named_by(word)),
                "whole commands and single crates do not share a result; measure them in separate runs"
            );
            return assembled::load(
                &context.sh,
                cargo,
                &context.toolchains.cache().workspaces_dir()?,
            );
        }
        if self.benchmarks.is_empty() {
            return benchmark::load_suite(&rustc_perf(context)?.join(BENCHMARKS));
        }
        ensure!(
            self.edits.is_none()
                || matches!(&self.benchmarks[..], [dir] if benchmark::is_single(dir)),
            "--edits belongs to one package; give --benchmarks once, with a folder that has a Cargo.toml"
        );
        let mut benchmarks = Vec::new();
        for dir in &self.benchmarks {
            if benchmark::is_single(dir) {
                benchmarks.push(benchmark::load(&context.sh, dir, self.edits.as_deref(), cargo)?);
            } else {
                benchmarks.extend(benchmark::load_suite(dir)?);
            }
        }
        Ok(benchmarks)
    }
}

impl Workspace {
    fn request<'a>(&'a self, dir: &'a Path, edits: Option<&'a Path>) -> WorkspaceRequest<'a> {
        let each = |flag: &str, values: &[String]| {
            let words = values.iter().flat_map(|value| value.split_whitespace());
            Vec::from_iter(words.map(|word| format!("--{flag}={word}")))
        };
        let mut cargo_flags =
            [each("package", &self.package), each("features", &self.features)].concat();
        cargo_flags.extend(self.all_features.then(|| "--all-features".to_owned()));
        cargo_flags.extend(self.no_default_features.then(|| "--no-default-features".to_owned()));
        let (edited_package, commits) = (self.edit_package.as_deref(), self.commits.as_deref());
        WorkspaceRequest { dir, cargo_flags, edited_package, edits, commits }
    }
}

pub fn rustc_perf(context: &Context) -> Result<PathBuf> {
    Ok(context.toolchains.source()?.join(RUSTC_PERF))
}
