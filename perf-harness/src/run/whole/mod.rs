//! Measuring a whole cargo command on a workspace: every crate that it rebuilds, and the linker.
//!
//! ```text
//! <key>/source           the copy, which edits change
//!       target           cargo's folder, with the incremental directories
//!       evergreen-relay  what stands in for rustc, and what it has noted
//!       snapshots        earlier states of the first two
//! ```

mod compiled;
mod relay;
mod snapshot;
mod split;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use support::files;
use support::process::{self, Finished};
use walkdir::WalkDir;

use self::compiled::CompiledCrate;
pub use self::relay::act_as_relay;
use self::relay::{Call, Relay, Settings};
use self::snapshot::Snapshot;
use self::split::Rebuilt;
use super::builder::Builder;
use super::cargo::{self, Invocation};
use super::copy::SourceCopy;
use super::failure;
use super::generated::CrateFiles;
use super::inputs::{self, DepInfo, Fingerprint};
use super::rustc::{self, Build, BuildMode};
use super::scenario::ScenarioBuild;
use super::spec::BuildSpec;
use super::workspace::Workspace;
use crate::cell::Profile;
use crate::counter::Counter;
use crate::result::{Measurement, Stage};
use crate::stats::Metric;

/// The builds that every warm cell starts with.
const WARM_UP: [ScenarioBuild; 2] = [ScenarioBuild::Cold, ScenarioBuild::Unchanged];

pub(super) struct WholeCommand<'a> {
    cargo: Cargo<'a>,
    copy: SourceCopy<'a>,
    /// The command, with the dependencies that are outside the copy.
    invocation: Invocation,
    /// The root file of each crate in the copy that the command builds.
    roots: BTreeSet<PathBuf>,
    fingerprint: Fingerprint,
    /// The crates in the copy, as the last cold build compiled them.
    members: Vec<CompiledCrate>,
    /// What all of those have read.
    dep_info: DepInfo,
    /// The builds that led to the present state, or `None` after one that did not finish.
    done: Option<Vec<ScenarioBuild>>,
    /// Where the last generated edit was made.
    edit: Option<String>,
    /// The files that were written for the next build.
    edited: BTreeSet<PathBuf>,
    warmed_up: Option<Snapshot>,
    marked: Option<Snapshot>,
    /// Last, so that it is released once the copy is restored.
    _lock: fs_err::File,
}

/// Runs the command.
struct Cargo<'a> {
    spec: &'a BuildSpec<'a>,
    dir: PathBuf,
    /// The workspace's root in the copy.
    root: PathBuf,
    relay: Relay,
}

impl<'a> WholeCommand<'a> {
    pub fn open(spec: &'a BuildSpec<'a>, dir: PathBuf, lock: fs_err::File) -> Result<Self> {
        let copy = SourceCopy::open(spec, dir.join("source"))?;
        files::empty_dir(&dir.join("snapshots"))?;
        let (root, relay) = (copy.path_of(&spec.benchmark().root), Relay::install(&dir)?);
        let is_cold = !dir.join("target").exists();
        let cargo = Cargo { spec, dir, root, relay };

        let json = ["--message-format=json-render-diagnostics"];
        let (finished, calls) = cargo.run(Counter::None, &json)?;
        let (artifacts, build_scripts) = cargo::outputs_in(&finished.stdout);
        let (own, dependencies): (Vec<_>, _) =
            artifacts.into_iter().partition(|it| copy.holds(it.target.src_path.as_ref()));
        let (cwd, env) = (cargo.root.clone(), spec.environment.variables.clone());
        let args = cargo.arguments().into_iter().map(OsString::from).collect();
        let invocation = Invocation { cwd, args, env, dependencies, build_scripts };
        let flags = cargo.rustc_flags();
        let before_build = inputs::before_build(&invocation, &flags, &cargo.root)?;

        let mut command = WholeCommand {
            cargo,
            copy,
            invocation,
            roots: own.into_iter().map(|it| it.target.src_path.into()).collect(),
            fingerprint: Fingerprint { before_build, ..Fingerprint::default() },
            members: Vec::new(),
            dep_info: DepInfo::default(),
            done: is_cold.then(|| vec![ScenarioBuild::Cold]),
            edit: None,
            edited: BTreeSet::new(),
            warmed_up: None,
            marked: None,
            _lock: lock,
        };
        if is_cold {
            command.note_calls(ScenarioBuild::Cold, calls)?;
        }
        Ok(command)
    }

    /// Goes back to the latest state that `builds` pass through. Returns how many that has behind it.
    fn go_back(&mut self, builds: &[ScenarioBuild]) -> Result<usize> {
        if let Some(done) = self.done.take().filter(|done| builds.starts_with(done)) {
            return Ok(done.len());
        }
        self.copy.undo()?;
        match self.warmed_up.as_ref().filter(|_| builds.starts_with(&WARM_UP)) {
            Some(snapshot) => snapshot.restore().map(|()| WARM_UP.len()),
            None => Ok(0),
        }
    }

    fn make_edit(&mut self, build: ScenarioBuild) -> Result<()> {
        self.edit = None;
        self.copy.take_written();
        match build {
            ScenarioBuild::Cold => {
                self.cargo.remove_incremental_directories()?;
                self.roots.iter().try_for_each(|root| self.copy.save_again(root))?;
            }
            ScenarioBuild::Unchanged => {
                let root = self.edited_crate()?.root.clone();
                self.copy.save_again(&root)?;
            }
            ScenarioBuild::Patch(index) => {
                self.copy
                    .apply(&self.cargo.spec.benchmark().patches[index])
                    .context(Stage::Edit)?;
            }
            ScenarioBuild::Generated(edit) => {
                let edited = self.edited_crate()?.clone();
                let all = &edited.dep_info()?.files;
                let files = CrateFiles { root: edited.root, all, cwd: &edited.cwd };
                self.edit = Some(files.edit(&mut self.copy, edit)?);
            }
            ScenarioBuild::Full | ScenarioBuild::Dependency => unreachable!("not in a plan"),
        }
        self.edited = self.copy.take_written().iter().flat_map(|it| it.canonicalize()).collect();
        self.copy.remember(&self.cargo.root.join("Cargo.lock"))
    }

    /// The crate that generated edits go to.
    fn edited_crate(&self) -> Result<&CompiledCrate> {
        let wanted = self.cargo.spec.benchmark().whole.as_ref().and_then(|it| it.edited.as_ref());
        let found = compiled::lowest(&self.members, |it| wanted.is_none_or(|w| it.package == *w));
        let package = wanted.map_or("the workspace", String::as_str);
        found
            .with_context(|| format!("the command builds nothing of {package}; see --edit-package"))
            .context(Stage::Edit)
    }

    /// Takes in what each call has read, and tells the edited crates from their dependents.
    fn note_calls(&mut self, build: ScenarioBuild, calls: Vec<Call>) -> Result<Vec<Rebuilt>> {
        let mut rebuilt = Vec::new();
        for call in calls {
            let mut is_edited = false;
            if call.compiled.is_incremental {
                let dep_info = call.compiled.dep_info()?;
                let files = dep_info.files.iter().chain([&call.compiled.manifest]);
                is_edited =
                    files.flat_map(|it| it.canonicalize()).any(|it| self.edited.contains(&it));
                self.fingerprint.note_outside(&dep_info, &self.copy, &self.cargo.dir)?;
                if build == ScenarioBuild::Cold && self.copy.holds(&call.compiled.root) {
                    self.dep_info.absorb(dep_info);
                }
            }
            rebuilt.push(Rebuilt { call, is_edited });
        }
        if build == ScenarioBuild::Cold {
            let crates = rebuilt.iter().map(|it| it.call.compiled.clone());
            self.members = crates.filter(|it| self.copy.holds(&it.root)).collect();
        }
        Ok(rebuilt)
    }

    fn replays_commits(&self) -> bool {
        self.cargo.spec.benchmark().whole.as_ref().is_some_and(|it| it.revision.is_some())
    }

    fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::take(&self.cargo.dir, &["source", "target"], &self.cargo.dir.join("snapshots"))
    }

    fn keep_if_warmed_up(&mut self, done: &[ScenarioBuild]) -> Result<()> {
        if done == WARM_UP && self.warmed_up.is_none() {
            self.warmed_up = Some(self.snapshot()?);
        }
        Ok(())
    }
}

impl<'a> Builder<'a> for WholeCommand<'a> {
    fn prepare(&mut self, builds: &[ScenarioBuild]) -> Result<()> {
        let (&last, earlier) = builds.split_last().expect("a cell has a build");
        for (index, &build) in earlier.iter().enumerate().skip(self.go_back(earlier)?) {
            self.make_edit(build)?;
            match self.build(build, BuildMode::Serial(Counter::None)) {
                // A history goes on past a commit that does not compile, as its author did.
                Err(error) if build.edits() && self.replays_commits() => {
                    drop(self.cargo.spec.triage::<()>(Err(error))?);
                }
                outcome => drop(outcome?),
            }
            self.keep_if_warmed_up(&earlier[..=index])?;
        }
        self.make_edit(last)
    }

    fn mark(&mut self) -> Result<()> {
        self.marked = Some(self.snapshot()?);
        Ok(())
    }

    fn rewind(&mut self) -> Result<()> {
        self.marked.as_ref().expect("it has been marked").restore()
    }

    fn build(&mut self, which: ScenarioBuild, mode: BuildMode) -> Result<Build> {
        let counter = if let BuildMode::Serial(counter) = mode { counter } else { Counter::None };
        let (finished, calls) = self.cargo.run(counter, &[])?;
        if calls.is_empty() {
            let stage = if self.replays_commits() { Stage::Inapplicable } else { Stage::Edit };
            return Err(anyhow!("the edit changes nothing that the command builds").context(stage));
        }
        let (rebuilt, timing) = (self.note_calls(which, calls)?, rustc::timing_of(&finished));
        let splits = if counter == Counter::None {
            BTreeMap::from([
                (Metric::WallTime, split::wall_time(&rebuilt, timing.wall_ns)),
                (Metric::CpuTime, split::cpu_time(&rebuilt, timing.cpu_ns.unwrap_or(0))),
            ])
        } else {
            let cargo = self.cargo.relay.cargo_count().context(Stage::Count)?;
            BTreeMap::from([(Metric::Count, split::count(&rebuilt, cargo))])
        };
        let count = splits.get(&Metric::Count).map(|split| split.total());
        Ok(Build { count, timing, sizes: None, splits, stderr: String::new() })
    }

    fn finish(&mut self, builds: &[ScenarioBuild], _: Counter) -> Result<Measurement> {
        self.keep_if_warmed_up(builds)?;
        (self.done, self.marked) = (Some(builds.to_vec()), None);
        let Cargo { spec, dir, .. } = &self.cargo;
        let inputs = inputs::of_build(spec, dir, &self.invocation, &self.dep_info)?;
        Ok(Measurement { edit: self.edit.clone(), inputs, ..Measurement::default() })
    }

    fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    fn single_crate(&mut self) -> &mut Workspace<'a> {
        unreachable!("not in a plan")
    }
}

impl<'a> Cargo<'a> {
    fn arguments(&self) -> Vec<&'a str> {
        let benchmark = self.spec.benchmark();
        let verb: &[&str] = match self.spec.group.profile {
            Profile::Check => &["check"],
            Profile::Debug => &["build"],
            Profile::Opt => &["build", "--release"],
            Profile::Test => &["test", "--no-run"],
        };
        let options = benchmark.config.cargo_opts.iter().flat_map(|it| it.split_whitespace());
        let locked = (!benchmark.is_users()).then_some("--locked");
        verb.iter().copied().chain(options).chain(locked).collect()
    }

    fn rustc_flags(&self) -> Vec<&'a str> {
        rustc::requested_flags(self.spec).collect()
    }

    fn run(&self, counter: Counter, more: &[&str]) -> Result<(Finished, Vec<Call>)> {
        let BuildSpec { options, compiler, .. } = self.spec;
        let flags = self.rustc_flags().into_iter().map(String::from).collect();
        let settings =
            Settings { rustc: compiler.rustc.clone(), flags, counts: counter.is_valgrind() };
        let mut command = self.relay.cargo_command(&options.cargo, &settings)?;
        command.args(self.arguments()).args(more);
        cargo::aim_at_copy(&mut command, self.spec, &self.root, &self.dir);
        command.envs(self.relay.variables()).env("CARGO_INCREMENTAL", "1");
        if settings.counts {
            // With one job, no threads race, and nothing spins while it waits.
            rustc::steady_counts(command.arg("--jobs=1"), counter);
        }

        let limit = self.spec.time_limit(counter);
        let finished = process::start(command)?.wait(limit)?;
        let stderr = String::from_utf8_lossy(&finished.stderr);
        failure::check_disk(&stderr)?;
        finished.status.ok_or_else(|| failure::out_of_time("cargo", limit))?;
        ensure!(finished.succeeded(), "cargo failed: {}", failure::errors_in(&stderr));
        Ok((finished, self.relay.calls()?))
    }

    /// They are in `target/PROFILE` or `target/TRIPLE/PROFILE`.
    fn remove_incremental_directories(&self) -> Result<()> {
        let entries = WalkDir::new(self.dir.join("target")).max_depth(3).into_iter().flatten();
        let is_incremental = |path: &Path| path.ends_with("incremental");
        let found =
            Vec::from_iter(entries.map(|it| it.into_path()).filter(|it| is_incremental(it)));
        found.iter().try_for_each(|dir| files::remove(dir))
    }
}
