//! The library's entry point: turns sides into compilers.

use std::collections::{HashMap, hash_map};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use support::files::remove;
use support::{note, process};
use xshell::Shell;

use crate::cache::{BuildDirKind, Cache};
use crate::git::Git;
use crate::setup::Setup;
use crate::snapshot::Entry;
use crate::toolchain::{self, MANIFEST, Manifest};
use crate::xpy::{self, Xpy};
use crate::{
    BuildConfig, PIN, Series, SeriesSource, SetupOptions, Side, Toolchain, contribute, digest,
    files, pin,
};

/// The cache and everything built in it. Creating one touches no file.
#[derive(Clone)]
pub struct ToolchainManager {
    pub(crate) sh: Shell,
    pub(crate) cache: Arc<Cache>,
    pub(crate) config: BuildConfig,
    pub(crate) series: SeriesSource,
    pub(crate) setup: Setup,
    /// The series of each side that has been asked for, by the side's name.
    loaded: Arc<Mutex<HashMap<String, Series>>>,
}

impl ToolchainManager {
    pub fn new(
        sh: &Shell,
        cache: Cache,
        config: BuildConfig,
        series: SeriesSource,
        options: SetupOptions,
    ) -> ToolchainManager {
        let setup = Setup::new(sh, options);
        let (cache, loaded) = (Arc::new(cache), Arc::default());
        ToolchainManager { sh: sh.clone(), cache, config, series, setup, loaded }
    }

    /// The same cache, series and set-up, with another build configuration.
    pub fn with_config(&self, config: BuildConfig) -> ToolchainManager {
        ToolchainManager { config, ..self.clone() }
    }

    /// The side's compiler, built first if need be.
    pub fn build(&self, side: &Side) -> Result<Toolchain> {
        if !side.is_built_here() {
            return self.find(side);
        }
        self.setup.check_agrees_with(&self.cache)?;
        let series = self.series_of(side)?;
        let key = self.key(&series)?;
        let cached = || toolchain::cached(&self.cache, &key, side.to_string());
        if let Some(toolchain) = cached()? {
            return Ok(toolchain);
        }
        let xpy = Xpy::acquire(self)?;
        // The run that we waited for may have built it.
        if cached()?.is_none() {
            self.compile(&xpy, side, &series)?;
        }
        cached()?.context("x.py succeeded but left no rustc")
    }

    fn compile(&self, xpy: &Xpy, side: &Side, series: &Series) -> Result<()> {
        let (config, key) = (self.config, self.key(series)?);
        let build_dir = xpy.switch(BuildDirKind::Compiler(config), series)?;
        let title = format!("Building {side}: rustc {}, {config} configuration", PIN.version);
        let task = self.cache.task(&format!("build-{key}"), title)?;
        task.run(build_dir.x(["build", "--stage", "1", "library"]))?;

        let scratch = self.cache.scratch()?;
        let staged = scratch.path().join("toolchain");
        let llvm = xpy.dependencies.llvm.as_ref().map(|llvm| llvm.libraries.as_path());
        toolchain::copy_sysroot(&self.sh, &build_dir.sysroot(), llvm, &self.cache, &staged)?;
        let (id, version) = toolchain::identify(&self.sh, &staged.join("bin/rustc"))?;
        let folder = self.cache.toolchain(&key);
        let manifest = Manifest { key, id, version, series_hash: series.compiler_hash(), config };
        files::write_json(&staged.join(MANIFEST), &manifest)?;
        remove(&folder)?;
        files::rename(&staged, &folder)?;
        task.finish();
        Ok(())
    }

    /// The side's compiler; fails at once if it is not built. Stage 0 is fetched if need be.
    pub fn find(&self, side: &Side) -> Result<Toolchain> {
        let name = side.to_string();
        match side {
            Side::Rustc(path) => toolchain::from_binary(&self.sh, path, name),
            Side::Rustup(toolchain) => toolchain::from_rustup(&self.sh, toolchain, name),
            Side::Stage0 => {
                toolchain::from_binary(&self.sh, &self.cargo()?.with_file_name("rustc"), name)
            }
            _ => toolchain::cached(&self.cache, &self.key(&self.series_of(side)?)?, name)?
                .with_context(|| {
                    let flag = match self.config {
                        BuildConfig::Opt => String::new(),
                        other => format!(" --build-config {other}"),
                    };
                    format!("{side} is not built; run `evergreen build {side}{flag}`")
                }),
        }
    }

    /// Where the series that `patched` names comes from.
    pub fn series_source(&self) -> &SeriesSource {
        &self.series
    }

    /// The patches that a side is built with. They are read once, so that a command builds, tests
    /// and measures one thing while its user goes on editing.
    pub fn series_of(&self, side: &Side) -> Result<Series> {
        let mut loaded = self.loaded.lock().expect("loading does not panic");
        Ok(match loaded.entry(side.to_string()) {
            hash_map::Entry::Occupied(entry) => entry.get().clone(),
            hash_map::Entry::Vacant(entry) => entry.insert(self.load_series(side)?).clone(),
        })
    }

    fn load_series(&self, side: &Side) -> Result<Series> {
        match side {
            Side::Base => Ok(Series::default()),
            Side::Patched => self.series.load(),
            Side::UpTo(patch) => self.series.load()?.up_to(patch),
            Side::Only(parts) => self.series.load()?.only(parts),
            Side::Revision(revision) => {
                let folder = self.series.folder().with_context(|| {
                    format!("{side} needs a checkout of Evergreen; run this in one")
                })?;
                Series::at_revision(&self.sh, &folder, revision)
            }
            Side::Commits { checkout, range } => {
                let series = Series::from_range(&Git::as_user(&self.sh, checkout)?, range)?;
                ensure!(!series.patches.is_empty(), "{side} has no commits; stock rustc is `base`");
                Ok(series)
            }
            Side::Edit(tree) => contribute::working_series(self, tree.as_deref()),
            Side::Patches(folder) => {
                let series = Series::load(folder)?;
                ensure!(
                    !series.patches.is_empty(),
                    "{side} holds neither .patch files nor bin/rustc"
                );
                Ok(series)
            }
            Side::Rustc(_) | Side::Rustup(_) | Side::Stage0 => {
                bail!("{side} is a finished compiler; this needs a side that Evergreen builds")
            }
        }
    }

    /// The hash of everything that affects a series' compiler. It takes no download to work out.
    pub(crate) fn key(&self, series: &Series) -> Result<String> {
        let fixed =
            [PIN.commit.to_owned(), pin::host(), series.compiler_hash().unwrap_or_default()];
        Ok(digest::short(
            fixed
                .into_iter()
                .chain([self.config.settings()])
                .chain(self.setup.describe_overrides()?),
        ))
    }

    /// A file that can affect the compiler and that two sides leave different, if there is one.
    pub fn compiler_difference(&self, a: &Side, b: &Side) -> Result<Option<PathBuf>> {
        let (a, b, source) = (self.series_of(a)?, self.series_of(b)?, self.source()?);
        let a = a.compiler_changes(&self.sh, &source)?;
        let b = b.compiler_changes(&self.sh, &source)?;
        Ok(a.keys().chain(b.keys()).find(|&path| a.get(path) != b.get(path)).cloned())
    }

    /// Runs x.py on a side's tree, on the user's terminal.
    pub fn x(&self, side: &Side, args: &[OsString]) -> Result<ExitStatus> {
        let series = self.series_of(side)?;
        let xpy = Xpy::acquire(self)?;
        let checks =
            args.first().is_some_and(|verb| ["check", "c", "clippy"].iter().any(|v| verb == v));
        let kind = if checks { BuildDirKind::Check } else { BuildDirKind::Compiler(self.config) };
        let build_dir = xpy.switch(kind, &series)?;
        let start = SystemTime::now();
        let status = process::run_in_terminal(build_dir.x(args));

        let changed = xpy.tree.note_changes_since(start, &build_dir.path)?;
        if !changed.is_empty() {
            let millis = start.duration_since(SystemTime::UNIX_EPOCH)?.as_millis();
            let copies = self.cache.x_changes_dir()?.join(millis.to_string());
            for path in &changed {
                Entry::read(&xpy.tree.root.join(path))?.put(&copies, path)?;
            }
            note!(
                "x.py changed {} file(s) in the build tree, which the next command resets. To keep \
                 them, copy {} over the tree that `evergreen edit` prints.",
                changed.len(),
                copies.display()
            );
        }
        status
    }

    /// Fetches all that building and testing `base` and `patched` needs, and builds neither.
    pub fn fetch(&self) -> Result<()> {
        let patched = self.series.load()?;
        let xpy = Xpy::acquire(self)?;
        let task = self.cache.task("fetch", "Fetching what bootstrap and cargo need")?;
        xpy.download_for(&Series::default(), &task)?;
        xpy.download_for(&patched, &task)?;
        task.finish();
        Ok(())
    }

    /// Stage 0's cargo, fetched if need be. It needs no environment but `RUSTC`.
    pub fn cargo(&self) -> Result<PathBuf> {
        let at_hand = self.setup.stage0(&self.cache)?.map(|stage0| stage0.cargo);
        match at_hand.or_else(|| xpy::downloaded_cargo(self)) {
            Some(cargo) => Ok(cargo),
            None => Xpy::acquire(self)?.cargo(),
        }
    }

    /// The root of the unpatched pinned source, fetched if need be. Read it, never write it.
    /// No build touches it, and this does not wait for one.
    pub fn source(&self) -> Result<PathBuf> {
        self.setup.source(&self.cache)
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// How the sides that are built here are built.
    pub fn config(&self) -> BuildConfig {
        self.config
    }
}
