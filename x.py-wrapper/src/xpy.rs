//! Running x.py: in the one build tree, under the build lock, in an environment that is the same
//! from run to run.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use fs_err as fs;
use support::process::{self, LoggedTask};
use xshell::{Cmd, cmd};

use crate::cache::{Activity, BuildDirKind};
use crate::setup::BuildDependencies;
use crate::snapshot::Entry;
use crate::tree::Tree;
use crate::{BuildConfig, Series, ToolchainManager, files, pin};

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

/// The cargo workspaces of bootstrap, the standard library, and the compiler with its test tools.
const WORKSPACES: &[&str] = &["src/bootstrap/Cargo.toml", "library/Cargo.toml", "Cargo.toml"];

/// Names the compiler that a build folder's outputs are for.
const HOLDS: &str = "evergreen-holds";

/// The right to use the build tree.
pub(crate) struct Xpy<'a> {
    toolchains: &'a ToolchainManager,
    pub tree: Tree<'a>,
    pub dependencies: BuildDependencies,
    _lock: File,
}

/// A build folder, with the tree switched to the series that it is to build.
pub(crate) struct BuildDir<'a> {
    xpy: &'a Xpy<'a>,
    pub path: PathBuf,
    config_file: PathBuf,
}

impl<'a> Xpy<'a> {
    /// Fetches what bootstrap is to be given, and waits for the tree.
    pub fn acquire(toolchains: &'a ToolchainManager) -> Result<Xpy<'a>> {
        let ToolchainManager { sh, cache, setup, .. } = toolchains;
        check_buildable(cache.root())?;
        let source = setup.source(cache)?;
        let dependencies =
            BuildDependencies { stage0: setup.stage0(cache)?, llvm: setup.llvm(cache)? };
        let lock = cache.lock(Activity::Build)?;
        Ok(Xpy { toolchains, tree: Tree::open(sh, cache, source)?, dependencies, _lock: lock })
    }

    /// Readies the tree and a build folder for `series`.
    pub fn switch(&self, kind: BuildDirKind, series: &Series) -> Result<BuildDir<'_>> {
        let cache = &self.toolchains.cache;
        let config = match kind {
            BuildDirKind::Compiler(config) => config,
            // Incremental, and with the code that only debug assertions compile.
            BuildDirKind::Check => BuildConfig::Dev,
            BuildDirKind::Suites => self.toolchains.config,
        };
        let (path, config_file) = (cache.build_dir(kind), cache.bootstrap_toml(kind));
        files::write(&config_file, config.bootstrap_toml(&self.dependencies)?)?;
        self.tree.switch(series, &path)?;
        files::write(&path.join(HOLDS), self.toolchains.key(series)?)?;
        // Bootstrap keeps its tarballs in `cache`, and would download them for each build folder.
        if self.dependencies.bootstrap_downloads_some() && !path.join("cache").exists() {
            fs::create_dir_all(cache.bootstrap_downloads())?;
            Entry::Link(cache.bootstrap_downloads()).put(&path, Path::new("cache"))?;
        }
        Ok(BuildDir { xpy: self, path, config_file })
    }

    /// Whether a build folder was last used for this series' compiler.
    pub fn holds(&self, kind: BuildDirKind, series: &Series) -> Result<bool> {
        let record = self.toolchains.cache.build_dir(kind).join(HOLDS);
        Ok(fs::read_to_string(record).unwrap_or_default() == self.toolchains.key(series)?)
    }

    /// Stage 0's cargo, which bootstrap first downloads if that is its job.
    pub fn cargo(&self) -> Result<PathBuf> {
        if let Some(stage0) = &self.dependencies.stage0 {
            return Ok(stage0.cargo.clone());
        }
        if let Some(cargo) = downloaded_cargo(self.toolchains) {
            return Ok(cargo);
        }
        let task = self.toolchains.cache.task("stage0", "Fetching stage 0 through bootstrap")?;
        let build_dir = self.switch(BuildDirKind::Check, &Series::default())?;
        task.run(build_dir.x(["build", "--dry-run", "--stage", "1", "library"]))?;
        task.finish();
        Ok(stage0_cargo(&build_dir.path))
    }

    /// Downloads what bootstrap and cargo would while they build and test `series`.
    pub fn download_for(&self, series: &Series, task: &LoggedTask) -> Result<()> {
        let cargo = self.cargo()?;
        let build_dir = self.switch(BuildDirKind::Check, series)?;
        if self.dependencies.bootstrap_downloads_some() {
            // Bootstrap starts by getting stage 0. This step gets LLVM, and compiles none of it.
            task.run(build_dir.x(["build", "src/llvm-project"]))?;
        }
        let host = pin::host();
        for manifest in WORKSPACES {
            let fetch = cmd!(
                self.toolchains.sh,
                "{cargo} fetch --target {host} --manifest-path {manifest}"
            );
            let mut fetch = self.in_tree(fetch);
            fetch.env("RUSTC", cargo.with_file_name("rustc")).env("RUSTC_BOOTSTRAP", "1");
            task.run(fetch)?;
        }
        Ok(())
    }

    fn in_tree(&self, command: Cmd) -> Command {
        let mut command = process::in_dir(&self.tree.root, command);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let unset =
                UNSET.contains(&&*text) || UNSET_PREFIXES.iter().any(|p| text.starts_with(p));
            if unset && text != "CARGO_BUILD_JOBS" {
                command.env_remove(&name);
            }
        }
        let ToolchainManager { cache, setup, .. } = self.toolchains;
        // Bootstrap must not take a repository around the cache for rustc's.
        command.env("GIT_CEILING_DIRECTORIES", cache.root());
        if let Some(llvm) = &self.dependencies.llvm {
            command.env("LD_LIBRARY_PATH", &llvm.libraries);
            if llvm.is_packaged {
                // For zlib and zstd, which LLVM's static archives need.
                command.env("LIBRARY_PATH", &llvm.libraries);
            }
            // The C compiler finds lld there.
            let mut path = OsString::from(llvm.programs());
            path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
            command.env("PATH", path);
        }
        if setup.options.dist_server.is_some() {
            command.env("RUSTUP_DIST_SERVER", setup.dist_server());
        }
        command
    }
}

impl BuildDir<'_> {
    /// x.py with these arguments.
    pub fn x(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
        let free_args = args.split_off(args.iter().position(|a| a == "--").unwrap_or(args.len()));
        let BuildDir { xpy, path, config_file } = self;
        xpy.in_tree(cmd!(
            xpy.toolchains.sh,
            "python3 x.py {args...} --config {config_file} --build-dir {path} {free_args...}"
        ))
    }

    /// The sysroot that a build leaves.
    pub fn sysroot(&self) -> PathBuf {
        self.host_dir().join("stage1")
    }

    pub fn host_dir(&self) -> PathBuf {
        self.path.join(pin::host())
    }
}

/// A cargo that bootstrap has already downloaded.
pub(crate) fn downloaded_cargo(toolchains: &ToolchainManager) -> Option<PathBuf> {
    let kinds = [BuildDirKind::Compiler(toolchains.config), BuildDirKind::Check];
    let candidates = kinds.map(|kind| stage0_cargo(&toolchains.cache.build_dir(kind)));
    candidates.into_iter().find(|cargo| cargo.is_file())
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
