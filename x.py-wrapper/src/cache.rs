//! The cache folder: its layout, its locks, and putting things in it all or nothing.
//!
//! | Folder | Holds |
//! |---|---|
//! | `downloads`, `apt` | verified tarballs; apt's private state |
//! | `source`, `stage0`, `llvm` | what a build needs, never changed once in place |
//! | `tree`, `build/*`, `*.toml` | the one tree that every side is built in, and x.py's folders |
//! | `toolchains/*` | finished compilers |
//! | `stamps`, `locks`, `logs`, `tmp` | bookkeeping |
//! | `work`, `results` | scratch space and results of measurements |
//! | `edit` | the contributor's git tree |

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::process::Step;
use crate::{files, interrupt};

const MARKER: &str = ".evergreen-cache";
const SCRATCH: &[&str] = &["build", "tree", "work", "tmp", "logs", "apt"];
const PRODUCTS: &[&str] = &["toolchains", "source", "stage0", "llvm", "downloads", "stamps"];

pub(crate) struct Cache {
    root: PathBuf,
    /// A shared lock, held from first use to exit, that keeps `clean` away.
    in_use: OnceLock<File>,
}

/// How much to remove. Results and the contributor's git tree always stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cleaning {
    /// Build folders, scratch space and logs.
    Scratch,
    /// Also finished toolchains and everything downloaded.
    Everything,
}

/// What one process at a time may do. A holder of `Build` may take `Fetch`, never the reverse.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Build,
    Fetch,
    Edit,
}

impl Cache {
    pub fn new(root: PathBuf) -> Cache {
        Cache { root, in_use: OnceLock::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Creates the cache if need be, and marks it as in use.
    pub fn open(&self) -> Result<()> {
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
        let taken = SCRATCH.iter().chain(PRODUCTS).find(|name| self.path(name).exists());
        if self.path(MARKER).exists() {
            return Ok(());
        }
        if let Some(name) = taken {
            bail!(
                "{} is not an Evergreen cache, and already holds `{name}`; \
                 give --cache-dir a folder of its own",
                self.root.display()
            );
        }
        files::write(&self.path(MARKER), "")
    }

    /// Waits for its turn; the lock lasts as long as the file returned.
    pub fn lock(&self, activity: Activity) -> Result<File> {
        self.open()?;
        let name = match activity {
            Activity::Build => "build",
            Activity::Fetch => "download",
            Activity::Edit => "edit",
        };
        let file = self.lock_file(name)?;
        wait(&format!("another run's {name}"), || file.try_lock())?;
        Ok(file)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        files::create_dir(&self.path("locks"))?;
        let path = self.path("locks").join(name);
        File::create(&path).with_context(|| format!("cannot create {}", path.display()))
    }

    pub fn step(&self, log_name: &str, title: impl Into<String>) -> Result<Step> {
        self.open()?;
        Step::start(title.into(), self.path(format!("logs/{log_name}.log")))
    }

    /// A temporary folder on the cache's file system.
    pub fn scratch(&self) -> Result<TempDir> {
        self.open()?;
        let parent = self.path("tmp");
        files::create_dir(&parent)?;
        tempfile::tempdir_in(&parent).context("cannot create a temporary folder in the cache")
    }

    /// What `name` was made from, if it was finished.
    pub fn stamp(&self, name: &str) -> Option<String> {
        Some(fs::read_to_string(self.path("stamps").join(name)).ok()?.trim().to_owned())
    }

    pub fn set_stamp(&self, name: &str, value: &str) -> Result<()> {
        self.open()?;
        files::write(&self.path("stamps").join(name), format!("{value}\n"))
    }

    pub fn has(&self, name: &str, stamp: &str) -> bool {
        self.stamp(name).is_some_and(|found| found == stamp) && self.path(name).is_dir()
    }

    /// The folder `name`, which `fill` first makes in a temporary place unless it has this stamp.
    pub fn provide(
        &self,
        name: &str,
        stamp: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.open()?;
        if !self.has(name, stamp) {
            let scratch = self.scratch()?;
            let staged = scratch.path().join(name);
            files::create_dir(&staged)?;
            fill(&staged)?;
            files::remove(&self.path("stamps").join(name))?;
            files::remove(&self.path(name))?;
            files::rename(&staged, &self.path(name))?;
            self.set_stamp(name, stamp)?;
        }
        Ok(self.path(name))
    }

    /// Returns what it removed.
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
        let products = if cleaning == Cleaning::Everything { PRODUCTS } else { &[] };
        let mut doomed: Vec<_> = SCRATCH.iter().chain(products).map(|n| self.path(n)).collect();
        doomed.retain(|path| path.exists());
        for path in &doomed {
            // Moved first, so that an interruption leaves no half of a folder in its place.
            let trash = self.path("locks/trash");
            files::remove(&trash)?;
            files::rename(path, &trash)?;
            files::remove(&trash)?;
        }
        Ok(doomed)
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
            eprintln!("Waiting for {holder} to finish");
        }
        interrupt::check()?;
        std::thread::sleep(Duration::from_millis(100));
    }
}
