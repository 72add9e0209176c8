//! Fetches, patches, builds and tests the pinned rustc. [`Workshop`] is the entry point.
#![allow(dead_code, unused_variables)]

pub mod interrupt;
mod pin;
mod side;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use pin::{PIN, Pin};
pub use side::Side;

/// How the compiler is built. Also has `Display` and `FromStr`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildConfig {
    #[default]
    Opt,
    /// Never measure with it.
    Dev,
    Dist,
}

impl BuildConfig {
    pub fn name(self) -> &'static str {
        match self {
            BuildConfig::Opt => "opt",
            BuildConfig::Dev => "dev",
            BuildConfig::Dist => "dist",
        }
    }
}

impl std::fmt::Display for BuildConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// A compiler that is ready to run, with no environment variables needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// The side, as the user named it.
    pub name: String,
    /// The absolute path of the real binary, never a rustup proxy.
    pub rustc: PathBuf,
    /// 16 hex digits, equal exactly when the compiler is the same; the key for reusing results.
    pub id: String,
    /// The first line of `rustc --version`.
    pub version: String,
    /// The hash of the patches' changes to the compiler; `None` without patches.
    pub series_hash: Option<String>,
    /// `None` for a compiler that Evergreen did not build.
    pub config: Option<BuildConfig>,
}

/// The suites that `ab` and a bare `test` run.
pub const DEFAULT_SUITES: &[&str] = &["tests/incremental", "tests/codegen-units"];

/// The cache and everything built in it. `Send + Sync`; creating one touches no file.
pub struct Workshop {
    pub(crate) cache: PathBuf,
}

impl Workshop {
    pub fn new(cache: PathBuf) -> Workshop {
        Workshop { cache }
    }

    /// The side's compiler, built first if need be.
    pub fn build(&self, side: &Side) -> Result<Toolchain> {
        match side {
            Side::Rustc(_) | Side::Rustup(_) => self.find(side),
            _ => bail!("building is not written yet"),
        }
    }

    /// The side's compiler; fails at once if it is not built.
    pub fn find(&self, side: &Side) -> Result<Toolchain> {
        bail!("finding is not written yet")
    }

    /// Runs rustc's suites on a side that [`Side::is_built_here`], unless they have already
    /// passed for the same compiler and tests.
    pub fn test_once(&self, side: &Side, suites: &[&str]) -> Result<()> {
        bail!("testing is not written yet")
    }

    /// Stage 0's cargo, fetched if need be. It needs no environment but `RUSTC`.
    pub fn cargo(&self) -> Result<PathBuf> {
        Ok(self.cache.join("stage0/usr/bin/cargo"))
    }

    /// The root of the unpatched pinned source, fetched if need be. Read it, never write it.
    /// No build touches it, and this does not wait for one.
    pub fn source(&self) -> Result<PathBuf> {
        Ok(self.cache.join("tree"))
    }

    /// The folder `work/<name>` of the cache, created if need be. `clean` removes it.
    pub fn work_dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.cache.join("work").join(name);
        std::fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// The folder `results/<name>` of the cache, created if need be. `clean` keeps it.
    pub fn results_dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.cache.join("results").join(name);
        std::fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// The root of the cache.
    pub fn cache_dir(&self) -> &Path {
        &self.cache
    }
}
