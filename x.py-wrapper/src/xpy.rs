//! Running x.py: in the one build tree, under the build lock, in an environment that is the same
//! from run to run.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cache::Activity;
use crate::setup::Supplies;
use crate::tree::Tree;
use crate::{BuildConfig, Series, Workshop, files, pin};

/// Variables that would make the compiler differ with the shell it was built from, or, like
/// those that `cargo run` sets, make cargo start over. Registry and proxy settings pass.
const UNSET: &[&str] = &[
    "CARGO",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_TARGET_DIR",
    "GITHUB_ACTIONS",
    "LD_LIBRARY_PATH",
    "OUT_DIR",
    "RUSTC",
    "RUSTC_BOOTSTRAP",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTDOCFLAGS",
    "RUST_BACKTRACE",
    "SUDO_USER",
];
const UNSET_PREFIXES: &[&str] =
    &["CARGO_BUILD_", "CARGO_MANIFEST_", "CARGO_PKG_", "CARGO_PROFILE_", "RUSTFLAGS"];

/// Names the compiler that a build folder's outputs are for.
const HOLDS: &str = "evergreen-holds";

/// The right to use the build tree.
pub(crate) struct Xpy<'a> {
    workshop: &'a Workshop,
    pub tree: Tree,
    pub supplies: Supplies,
    _lock: File,
}

/// A build folder, with the tree switched to the series that it is to build.
pub(crate) struct Lane<'a> {
    xpy: &'a Xpy<'a>,
    pub build_dir: PathBuf,
    config_file: PathBuf,
}

impl<'a> Xpy<'a> {
    /// Fetches what a build needs, and waits for the tree.
    pub fn acquire(workshop: &'a Workshop) -> Result<Xpy<'a>> {
        let (cache, setup) = (&workshop.cache, &workshop.setup);
        check_buildable(cache.root())?;
        let source = setup.source(cache)?;
        let supplies = Supplies { stage0: setup.stage0(cache)?, llvm: setup.llvm(cache)? };
        let lock = cache.lock(Activity::Build)?;
        Ok(Xpy { workshop, tree: Tree::open(cache, source)?, supplies, _lock: lock })
    }

    /// The build folder of the chosen configuration, where compilers are built.
    pub fn main_lane(&self, series: &Series) -> Result<Lane<'_>> {
        let config = self.workshop.config;
        self.lane(config.name(), config, series)
    }

    /// A build folder for `x check`, so that checking costs the compiler's folder nothing.
    pub fn check_lane(&self, series: &Series) -> Result<Lane<'_>> {
        self.lane("check", BuildConfig::Opt, series)
    }

    pub fn lane(&self, name: &str, config: BuildConfig, series: &Series) -> Result<Lane<'_>> {
        let build_dir = self.build_dir(name);
        let config_file = self.workshop.cache.path(format!("{name}.toml"));
        files::write(&config_file, config.bootstrap_toml(&self.supplies)?)?;
        self.tree.switch(series, &build_dir)?;
        files::write(&build_dir.join(HOLDS), self.workshop.key(series)?)?;
        Ok(Lane { xpy: self, build_dir, config_file })
    }

    pub fn build_dir(&self, name: &str) -> PathBuf {
        self.workshop.cache.path("build").join(name)
    }

    /// Whether the build folder `name` was last used for this series' compiler.
    pub fn holds(&self, name: &str, series: &Series) -> Result<bool> {
        let held = fs::read_to_string(self.build_dir(name).join(HOLDS)).unwrap_or_default();
        Ok(held == self.workshop.key(series)?)
    }

    /// Stage 0's cargo, which bootstrap first downloads if that is its job.
    pub fn cargo(&self) -> Result<PathBuf> {
        if let Some(stage0) = &self.supplies.stage0 {
            return Ok(stage0.cargo.clone());
        }
        if let Some(cargo) = downloaded_cargo(self.workshop) {
            return Ok(cargo);
        }
        let step = self.workshop.cache.step("stage0", "Fetching stage 0 through bootstrap")?;
        let lane = self.check_lane(&Series::default())?;
        step.run(lane.command(["build", "--dry-run", "--stage", "1", "library"]))?;
        step.finish();
        Ok(stage0_cargo(&lane.build_dir))
    }
}

impl Lane<'_> {
    pub fn command(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
        let free_args = args.split_off(args.iter().position(|a| a == "--").unwrap_or(args.len()));
        let mut command = Command::new("python3");
        command.current_dir(&self.xpy.tree.root).arg("x.py").args(args);
        command.arg("--config").arg(&self.config_file).arg("--build-dir").arg(&self.build_dir);
        command.args(free_args);

        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let unset =
                UNSET.contains(&&*text) || UNSET_PREFIXES.iter().any(|p| text.starts_with(p));
            if unset && text != "CARGO_BUILD_JOBS" {
                command.env_remove(&name);
            }
        }
        let workshop = self.xpy.workshop;
        // Bootstrap must not take a repository around the cache for rustc's.
        command.env("GIT_CEILING_DIRECTORIES", workshop.cache.root());
        if let Some(llvm) = &self.xpy.supplies.llvm {
            command.env("LD_LIBRARY_PATH", &llvm.libraries);
        }
        if workshop.setup.options.dist_server.is_some() {
            command.env("RUSTUP_DIST_SERVER", workshop.setup.dist_server());
        }
        command
    }

    /// The sysroot that a build leaves.
    pub fn sysroot(&self, config: BuildConfig) -> PathBuf {
        self.build_dir.join(pin::host()).join(format!("stage{}", config.stage()))
    }
}

/// A cargo that bootstrap has already downloaded.
pub(crate) fn downloaded_cargo(workshop: &Workshop) -> Option<PathBuf> {
    let build_dirs =
        [workshop.config.name(), "check"].map(|n| workshop.cache.path("build").join(n));
    build_dirs.iter().map(|build_dir| stage0_cargo(build_dir)).find(|cargo| cargo.is_file())
}

fn stage0_cargo(build_dir: &Path) -> PathBuf {
    build_dir.join(pin::host()).join("stage0/bin/cargo")
}

/// Says now what rustc's build would say obscurely after some minutes.
pub(crate) fn check_buildable(cache: &Path) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "Evergreen builds compilers on Linux only");
    let awkward = |c: char| c.is_whitespace() || ":;\"'\\".contains(c);
    ensure!(
        cache.to_str().is_some_and(|path| !path.contains(awkward)),
        "rustc cannot be built in `{}`, since its build splits paths at spaces, colons and \
         quotes; pass a --cache-dir without any",
        cache.display()
    );
    Ok(())
}
