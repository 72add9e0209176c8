//! The cache folder: every path in it, its locks, and putting things in it all or nothing.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use strum::{Display, EnumIter, IntoEnumIterator};
use support::files::remove;
use support::process::LoggedTask;
use support::{interrupt, note};
use tempfile::TempDir;

use crate::{BuildConfig, files};

const MARKER: &str = ".evergreen-cache";

/// The only type that knows where things are in the cache.
pub struct Cache {
    root: PathBuf,
    /// How long a command may add nothing to its log before it counts as hung.
    silence_limit: Duration,
    /// A shared lock, held from first use to exit, that keeps `clean` away.
    in_use: OnceLock<File>,
}

/// The folders at the top of the cache.
#[derive(Clone, Copy, PartialEq, Eq, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Folder {
    /// x.py's build folders.
    Build,
    /// The one tree that every side is built in.
    Tree,
    /// Scratch space of measurements.
    Work,
    Tmp,
    Logs,
    /// apt's private state.
    Apt,
    /// Finished compilers.
    Toolchains,
    Source,
    Stage0,
    Llvm,
    /// Verified tarballs.
    Downloads,
    /// What each of the other folders was made from.
    Stamps,
    Locks,
    Results,
    /// The contributor's git tree.
    Edit,
}

/// How much to remove. Results and the contributor's git tree always stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cleaning {
    /// Build folders, scratch space and logs.
    Scratch,
    /// Also finished toolchains and everything downloaded.
    Everything,
}

/// What a build folder of x.py is for.
#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum BuildDirKind {
    #[strum(transparent)]
    Compiler(BuildConfig),
    /// `x check`, so that checking costs a compiler's folder nothing.
    Check,
    /// Testing a compiler that its own build folder no longer holds.
    Suites,
}

/// What one process at a time may do. A holder of `Build` may take `Download`, never the reverse.
#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Activity {
    Build,
    Download,
    Edit,
}

impl Folder {
    /// The least cleaning that removes this folder.
    fn removed_by(self) -> Option<Cleaning> {
        use Folder::*;
        match self {
            Build | Tree | Work | Tmp | Logs | Apt => Some(Cleaning::Scratch),
            Toolchains | Source | Stage0 | Llvm | Downloads | Stamps => Some(Cleaning::Everything),
            Locks | Results | Edit => None,
        }
    }
}

/// Paths.
impl Cache {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn folder(&self, folder: Folder) -> PathBuf {
        self.root.join(folder.to_string())
    }

    pub(crate) fn toolchain(&self, key: &str) -> PathBuf {
        self.folder(Folder::Toolchains).join(key)
    }

    pub(crate) fn download(&self, name: &str) -> PathBuf {
        self.folder(Folder::Downloads).join(name)
    }

    /// The tarballs that bootstrap itself downloads, for all build folders.
    pub(crate) fn bootstrap_downloads(&self) -> PathBuf {
        self.download("bootstrap")
    }

    /// apt's state for the suites that carry the pinned rustc.
    pub(crate) fn apt_for_pin(&self) -> PathBuf {
        self.folder(Folder::Apt).join("pin")
    }

    /// apt's state for the host's own release.
    pub(crate) fn apt_for_host(&self) -> PathBuf {
        self.folder(Folder::Apt).join("host")
    }

    pub(crate) fn build_dir(&self, kind: BuildDirKind) -> PathBuf {
        self.folder(Folder::Build).join(kind.to_string())
    }

    pub(crate) fn bootstrap_toml(&self, kind: BuildDirKind) -> PathBuf {
        self.root.join(format!("{kind}.toml"))
    }

    /// Where benchmarks are built. This and the following folders are created if need be.
    pub fn bench_work_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Work, "bench")
    }

    /// Where the set `workspaces` is assembled.
    pub fn workspaces_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Work, "workspaces")
    }

    /// Where each measured cell is stored for reuse.
    pub fn cells_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Results, "cells")
    }

    /// Where the result of each run is saved.
    pub fn runs_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Results, "runs")
    }

    /// Where churn saves its summaries and cases.
    pub fn churn_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Results, "churn")
    }

    /// Where copies of the files that x.py changed in the build tree are kept.
    pub(crate) fn x_changes_dir(&self) -> Result<PathBuf> {
        self.create(Folder::Results, "x-changes")
    }

    fn create(&self, folder: Folder, name: &str) -> Result<PathBuf> {
        self.open()?;
        let path = self.folder(folder).join(name);
        fs::create_dir_all(&path)?;
        Ok(path)
    }

    fn stamp_file(&self, name: &str) -> PathBuf {
        self.folder(Folder::Stamps).join(name)
    }

    /// The folders that are there, and that `cleaning` would remove.
    fn removable(&self, cleaning: Cleaning) -> impl Iterator<Item = Folder> {
        Folder::iter()
            .filter(move |folder| folder.removed_by().is_some_and(|least| least <= cleaning))
            .filter(|&folder| self.folder(folder).exists())
    }
}

impl Cache {
    /// Touches no file. `root` is an absolute path.
    pub fn new(root: PathBuf, silence_limit: Duration) -> Cache {
        Cache { root, silence_limit, in_use: OnceLock::new() }
    }

    /// Creates the cache if need be, and marks it as in use.
    pub(crate) fn open(&self) -> Result<()> {
        if self.in_use.get().is_none() {
            self.claim()?;
            let file = self.lock_file("use")?;
            wait("`evergreen clean`", || file.try_lock_shared())?;
            let _ = self.in_use.set(file);
        }
        Ok(())
    }

    /// Refuses a folder in which we would replace or remove somebody else's files.
    fn claim(&self) -> Result<()> {
        let taken = self.removable(Cleaning::Everything).next();
        let marker = self.root.join(MARKER);
        if marker.exists() {
            return Ok(());
        }
        if let Some(name) = taken {
            bail!(
                "{} is not an Evergreen cache, and already holds `{name}`; \
                 give --cache-dir a folder of its own",
                self.root.display()
            );
        }
        fs::create_dir_all(&self.root).context("cannot create the cache")?;
        files::write(&marker, "")
    }

    /// Waits for its turn; the lock lasts as long as the file returned.
    pub(crate) fn lock(&self, activity: Activity) -> Result<File> {
        self.open()?;
        let file = self.lock_file(&activity.to_string())?;
        wait(&format!("another run's {activity}"), || file.try_lock())?;
        Ok(file)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        fs::create_dir_all(self.folder(Folder::Locks))?;
        Ok(fs::File::create(self.folder(Folder::Locks).join(name))?.into())
    }

    /// Starts a task whose log is in the cache.
    pub(crate) fn task(&self, log_name: &str, title: impl Into<String>) -> Result<LoggedTask> {
        self.open()?;
        let log = self.folder(Folder::Logs).join(format!("{log_name}.log"));
        Ok(LoggedTask::start(title.into(), log)?.with_silence_limit(self.silence_limit))
    }

    /// A temporary folder on the cache's file system.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        self.open()?;
        let parent = self.folder(Folder::Tmp);
        fs::create_dir_all(&parent)?;
        tempfile::tempdir_in(&parent).context("cannot create a temporary folder in the cache")
    }

    /// What `folder` was made from, if it was finished and is still there.
    pub(crate) fn made_from(&self, folder: Folder) -> Option<String> {
        self.stamp(&folder.to_string()).filter(|_| self.folder(folder).is_dir())
    }

    /// The name of the download route that the cache keeps to, once it has one.
    pub(crate) fn route(&self) -> Option<String> {
        self.stamp("route")
    }

    pub(crate) fn set_route(&self, name: &str) -> Result<()> {
        self.set_stamp("route", name)
    }

    fn stamp(&self, name: &str) -> Option<String> {
        Some(fs::read_to_string(self.stamp_file(name)).ok()?.trim().to_owned())
    }

    fn set_stamp(&self, name: &str, value: &str) -> Result<()> {
        self.open()?;
        files::write(&self.stamp_file(name), format!("{value}\n"))
    }

    /// `folder`, which `fill` first makes in a temporary place unless it was made from `inputs`.
    pub(crate) fn provide(
        &self,
        folder: Folder,
        inputs: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.open()?;
        let (name, path) = (folder.to_string(), self.folder(folder));
        if self.made_from(folder).as_deref() != Some(inputs) {
            let scratch = self.scratch()?;
            let staged = scratch.path().join(&name);
            fs::create_dir_all(&staged)?;
            fill(&staged)?;
            remove(&self.stamp_file(&name))?;
            remove(&path)?;
            files::rename(&staged, &path)?;
            self.set_stamp(&name, inputs)?;
        }
        Ok(path)
    }

    /// Removes folders of the cache, and returns them.
    pub fn clean(&self, cleaning: Cleaning) -> Result<Vec<PathBuf>> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        self.claim()?;
        let lock = self.lock_file("use")?;
        ensure!(
            lock.try_lock().is_ok(),
            "another run is using {}; clean when it has finished",
            self.root.display()
        );
        let removed: Vec<_> = self.removable(cleaning).map(|folder| self.folder(folder)).collect();
        for path in &removed {
            // Moved first, so that an interruption leaves no half of a folder in its place.
            let trash = self.folder(Folder::Locks).join("trash");
            remove(&trash)?;
            files::rename(path, &trash)?;
            remove(&trash)?;
        }
        Ok(removed)
    }
}

fn wait(holder: &str, attempt: impl Fn() -> Result<(), TryLockError>) -> Result<()> {
    let mut announced = false;
    loop {
        match attempt() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the cache"),
            Err(TryLockError::WouldBlock) => {}
        }
        if !std::mem::replace(&mut announced, true) {
            note!("Waiting for {holder} to finish");
        }
        interrupt::check()?;
        std::thread::sleep(Duration::from_millis(100));
    }
}
