//! One compiler's folder for one benchmark in one profile, and taking it through a scenario.
//!
//! ```text
//! <key>/source       the copy, which edits change
//!       dependency   a copy of a registry's package, if the scenario edits one
//!       target       cargo's folder, with the built dependencies
//!       out          the measured crate's output, emptied before each build
//!       incremental  rustc's incremental directory
//!       cold         a snapshot of it after the first build, which saves repeating that build
//! ```
//!
//! The folder outlives a run, and is locked while in use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use support::files;

use super::builder::Builder;
use super::cargo::{self, Invocation};
use super::copy::SourceCopy;
use super::dependency::Dependency;
use super::generated::CrateFiles;
use super::incremental;
use super::inputs::{self, DepInfo, Fingerprint};
use super::rustc::{self, Build, BuildMode, Outputs};
use super::scenario::ScenarioBuild;
use super::spec::BuildSpec;
use crate::counter::{Counter, callgrind};
use crate::phases;
use crate::result::{Inputs, Measurement, Stage};

pub(super) struct Workspace<'a> {
    spec: &'a BuildSpec<'a>,
    dir: PathBuf,
    pub copy: SourceCopy<'a>,
    pub invocation: Invocation,
    fingerprint: Fingerprint,
    /// Of the last build.
    dep_info: DepInfo,
    /// What the crate was built from before the last edit, until a build shows that it has changed.
    before_edit: Option<String>,
    /// The dependency that [`ScenarioBuild::Dependency`] edits.
    dependency: Option<Dependency>,
    /// The builds that led to the present state, or `None` after one that did not finish.
    done: Option<Vec<ScenarioBuild>>,
    /// Where the last generated edit was made.
    edit: Option<String>,
    /// Last, so that it is released once the copy is restored.
    _lock: fs_err::File,
}

impl<'a> Workspace<'a> {
    /// One that edits a dependency has a folder of its own, because replacing a package changes how
    /// everything above it is built.
    pub fn open(
        spec: &'a BuildSpec<'a>,
        dir: PathBuf,
        lock: fs_err::File,
        edits_dependency: bool,
    ) -> Result<Self> {
        files::remove(&dir.join("incremental"))?;
        let copy = SourceCopy::open(spec, dir.join("source"))?;
        let root = copy.path_of(&spec.benchmark().root);
        let invocation = cargo::Request { spec, root: &root, work: &dir, edited: None }.run()?;
        let before_build = inputs::before_build(&invocation, &rustc::flags(spec), &root)?;
        let choose = || Dependency::choose(&invocation, &copy, dir.join("dependency"));
        let dependency = edits_dependency.then(choose).transpose()?;
        Ok(Workspace {
            spec,
            dir,
            copy,
            invocation,
            fingerprint: Fingerprint { before_build, ..Fingerprint::default() },
            dep_info: DepInfo::default(),
            before_edit: None,
            dependency,
            done: (!edits_dependency).then(Vec::new),
            edit: None,
            _lock: lock,
        })
    }

    fn reset(&mut self) -> Result<()> {
        self.copy.undo()?;
        self.dependency.iter().try_for_each(Dependency::restore)?;
        self.forget()?;
        self.refresh()
    }

    /// Empties the incremental directory.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.incremental())
    }

    /// Lets cargo react to changed files.
    fn refresh(&mut self) -> Result<()> {
        let root = self.copy.path_of(&self.spec.benchmark().root);
        self.copy.remember(&root.join("Cargo.lock"))?;
        let edited = self.dependency.as_ref();
        let request = cargo::Request { spec: self.spec, root: &root, work: &self.dir, edited };
        self.invocation = request.run()?;
        Ok(())
    }

    fn make_edit(&mut self, build: ScenarioBuild) -> Result<()> {
        self.edit = None;
        match build {
            ScenarioBuild::Full | ScenarioBuild::Cold | ScenarioBuild::Unchanged => Ok(()),
            ScenarioBuild::Patch(index) => self.apply_patch(index),
            ScenarioBuild::Generated(edit) => {
                let files = files_of(&self.invocation, &self.dep_info)?;
                self.edit = Some(files.edit(&mut self.copy, edit)?);
                Ok(())
            }
            ScenarioBuild::Dependency => {
                let dependency = self.dependency.as_ref().expect("opened with a dependency");
                self.edit = Some(dependency.edit(&mut self.copy)?);
                self.refresh()
            }
        }
    }

    fn apply_patch(&mut self, index: usize) -> Result<()> {
        let benchmark = self.spec.benchmark();
        let patch = &benchmark.patches[index];
        self.copy.apply(patch).context(Stage::Edit)?;
        self.refresh()?;
        match self.invocation.dependencies.iter().find(|artifact| !artifact.fresh) {
            Some(rebuilt) if !benchmark.is_users() => Err(anyhow!(
                "the patch `{}` rebuilds the dependency {}, which rustc-perf forbids; \
                 use the scenario incr-dependency, or the category \"user\"",
                patch.name,
                rebuilt.target.name
            ))
            .context(Stage::Edit),
            _ => Ok(()),
        }
    }

    /// What the last build read.
    pub fn files(&self) -> Result<CrateFiles<'_>> {
        files_of(&self.invocation, &self.dep_info)
    }

    fn check_edit_has_reached(&mut self) -> Result<()> {
        let Some(before) = self.before_edit.take() else { return Ok(()) };
        let root = self.invocation.root_file()?;
        ensure!(
            before != inputs::as_read(&self.invocation, &self.dep_info),
            "the edit changes nothing that the measured crate ({}) is built from; edit that crate, \
             or choose another with `cargo_opts` in a perf-config.json",
            root.strip_prefix(&self.invocation.cwd).unwrap_or(&root).display()
        );
        Ok(())
    }

    /// What a result says of the last build.
    pub fn inputs(&self) -> Result<Option<Inputs>> {
        inputs::of_build(self.spec, &self.dir, &self.invocation, &self.dep_info)
    }

    fn keep_if_cold(&self, build: ScenarioBuild) -> Result<()> {
        if build == ScenarioBuild::Cold {
            let (snapshot, label) = (self.dir.join("cold"), self.dir.join("cold.json"));
            files::remove(&label)?;
            incremental::snapshot(&self.incremental(), &snapshot)?;
            files::write_atomically(&label, serde_json::to_vec(&self.fingerprint)?)?;
        }
        Ok(())
    }

    /// Takes the snapshot of an earlier first build, if the same went into that one.
    fn restore_cold(&self) -> Result<bool> {
        let label = std::fs::read(self.dir.join("cold.json")).unwrap_or_default();
        let fingerprint = serde_json::from_slice::<Fingerprint>(&label);
        let holds = fingerprint.is_ok_and(|it| it.holds(&self.fingerprint.before_build));
        if holds {
            incremental::snapshot(&self.dir.join("cold"), &self.incremental())?;
        }
        Ok(holds)
    }

    fn incremental(&self) -> PathBuf {
        self.dir.join("incremental")
    }

    /// What the counter wrote during the last build.
    fn count_file(&self) -> PathBuf {
        self.dir.join("count")
    }
}

impl<'a> Builder<'a> for Workspace<'a> {
    fn prepare(&mut self, builds: &[ScenarioBuild]) -> Result<()> {
        let (&last, earlier) = builds.split_last().expect("a cell has a build");
        let mut done = match self.done.take().filter(|done| earlier.starts_with(done)) {
            Some(done) => done.len(),
            None => self.reset().map(|()| 0)?,
        };
        self.before_edit = None;
        if done == 0 && !earlier.is_empty() && self.restore_cold()? {
            done = 1;
        }
        for &build in &earlier[done..] {
            self.make_edit(build)?;
            self.build(build, BuildMode::Serial(Counter::None))?;
            self.keep_if_cold(build)?;
        }
        let before_edit = last.edits().then(|| inputs::as_read(&self.invocation, &self.dep_info));
        self.make_edit(last)?;
        self.before_edit = before_edit;
        Ok(())
    }

    fn mark(&mut self) -> Result<()> {
        incremental::snapshot(&self.incremental(), &self.dir.join("marked"))
    }

    fn rewind(&mut self) -> Result<()> {
        incremental::snapshot(&self.dir.join("marked"), &self.incremental())
    }

    fn build(&mut self, which: ScenarioBuild, mode: BuildMode) -> Result<Build> {
        let incremental = (which != ScenarioBuild::Full).then(|| self.incremental());
        let outputs =
            Outputs { out: self.dir.join("out"), count_file: self.count_file(), incremental };
        let build;
        (build, self.dep_info) = rustc::build(self.spec, &self.invocation, mode, &outputs)?;
        self.fingerprint.note_outside(&self.dep_info, &self.copy, &self.dir)?;
        self.check_edit_has_reached().context(Stage::Edit)?;
        Ok(build)
    }

    fn finish(&mut self, builds: &[ScenarioBuild], counter: Counter) -> Result<Measurement> {
        self.keep_if_cold(*builds.last().expect("a cell has a build"))?;
        self.done = Some(builds.iter().copied().filter(|&it| it != ScenarioBuild::Full).collect());
        let file = self.count_file();
        let functions =
            (counter == Counter::Cachegrind).then(|| self.spec.options.store.put_functions(&file));
        let phases = (counter == Counter::Callgrind).then(|| read_phases(&file));
        Ok(Measurement {
            edit: self.edit.clone(),
            functions: functions.transpose()?,
            phases: phases.transpose()?.unwrap_or_default(),
            inputs: self.inputs()?,
            ..Measurement::default()
        })
    }

    fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    fn single_crate(&mut self) -> &mut Workspace<'a> {
        self
    }
}

fn files_of<'a>(invocation: &'a Invocation, dep_info: &'a DepInfo) -> Result<CrateFiles<'a>> {
    Ok(CrateFiles { root: invocation.root_file()?, all: &dep_info.files, cwd: &invocation.cwd })
}

fn read_phases(file: &Path) -> Result<BTreeMap<String, u64>> {
    let functions = callgrind::inclusive(&String::from_utf8_lossy(&fs_err::read(file)?));
    Ok(phases::costs(&functions.context(Stage::Count)?))
}

impl Drop for Workspace<'_> {
    /// Frees the disk of what no later run reuses. The next run would remove it anyway.
    fn drop(&mut self) {
        for name in ["out", "incremental", "marked", "count"] {
            let _ = files::remove(&self.dir.join(name));
        }
    }
}
