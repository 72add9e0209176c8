//! Running rustc's own test suites on a side, and remembering which have passed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;
use support::files::empty_dir;
use support::{note, process};
use walkdir::WalkDir;
use xshell::cmd;

use crate::cache::BuildDirKind;
use crate::setup::Stage0;
use crate::snapshot::Entry;
use crate::xpy::Xpy;
use crate::{Series, Side, ToolchainManager, digest, files, selection, workarounds};

/// The root of the compiler's crate graph. Cargo picks features for the packages that it is asked
/// for, so unit tests reuse the compiler's build only if this one is among them.
const COMPILER_BINARY: &str = "compiler/rustc";

impl ToolchainManager {
    /// Like [`ToolchainManager::test`], but for the suites that have already passed with the same
    /// compiler and tests.
    pub fn test_once(&self, side: &Side, suites: &[&str]) -> Result<()> {
        let series = self.series_of(side)?;
        let mut pending = Vec::new();
        for &suite in suites {
            if self.pass_record(&series, &suite_path(suite.as_ref()))?.exists() {
                note!("{suite} has already passed on {side}");
            } else {
                pending.push(suite);
            }
        }
        if pending.is_empty() { Ok(()) } else { self.test(side, &pending) }
    }

    /// Runs suites, or single tests, on a side that [`Side::is_built_here`].
    pub fn test(&self, side: &Side, suites: &[impl AsRef<Path>]) -> Result<()> {
        let series = self.series_of(side)?;
        let paths: Vec<_> = suites.iter().map(|suite| suite_path(suite.as_ref())).collect();
        let source = self.source()?;
        for path in &paths {
            ensure!(
                source.join(path).exists() || series.paths().iter().any(|p| p.starts_with(path)),
                "{side} has no {}; name a path in rustc's tree, such as tests/incremental",
                path.display()
            );
        }
        self.build(side)?;

        let mut xpy = Xpy::acquire(self)?;
        let mut args = vec!["test", "--no-fail-fast", "--force-rerun"];
        args.extend(["--set", "rust.verbose-tests=true"]);
        if paths.iter().any(|path| path.starts_with("tests/debuginfo")) {
            // Without this, bootstrap looks for no debugger, and every test is ignored.
            args.extend(["--set", "build.gdb=discover"]);
        }
        let has_unit_tests = paths.iter().any(|path| !path.starts_with("tests"));
        if paths.iter().any(|path| path.starts_with("compiler")) {
            // Doc tests would need rustdoc, and are no part of the series.
            args.extend(["--tests", COMPILER_BINARY]);
        }
        args.push("--stage");
        let is_held = xpy.holds(BuildDirKind::Compiler(self.config), &series)?;
        if has_unit_tests && !is_held {
            note!("Unit tests link rustc's crates, so those of {side} are compiled again");
        }
        let build_dir = if is_held || has_unit_tests {
            args.push("1");
            xpy.switch(BuildDirKind::Compiler(self.config), &series)?
        } else {
            // Rather than build the compiler again, hand it to bootstrap as stage 0, as
            // upstream's opt-dist does to test a release.
            args.extend(["0", "--set", "build.compiletest-allow-stage0=true"]);
            args.extend(["--set", "build.local-rebuild=true"]);
            let rustc = self.prebuilt_with_sources(&xpy, &series)?;
            xpy.dependencies.stage0 = Some(Stage0 { rustc, cargo: xpy.cargo()? });
            xpy.switch(BuildDirKind::Suites, &series)?
        };
        let mut command = build_dir.x(args.iter().map(Path::new).chain(paths.iter().map(|p| &**p)));
        if !paths.iter().any(|path| needs_rustdoc(&xpy.tree.root, path)) {
            command.env(workarounds::SKIP_RUSTDOC, "1");
        }
        let task = self.cache.task("test", format!("Testing {side}: {}", summary(&paths)))?;
        task.run(command)?;
        report(&task.log_text()?, &selection::touched_tests(&series, &source));
        task.finish();
        for path in &paths {
            files::write(&self.pass_record(&series, path)?, format!("{}\n", path.display()))?;
        }
        Ok(())
    }

    /// A twin of the cached toolchain that has the library's source, which UI tests quote.
    fn prebuilt_with_sources(&self, xpy: &Xpy, series: &Series) -> Result<PathBuf> {
        let build_dir = self.cache.build_dir(BuildDirKind::Suites);
        let sysroot = build_dir.join("sysroot");
        if !xpy.holds(BuildDirKind::Suites, series)? {
            empty_dir(&build_dir)?;
            let cached = self.cache.toolchain(&self.key(series)?);
            process::read(cmd!(self.sh, "cp --archive --reflink=auto {cached} {sysroot}"))?;
            Entry::Link(xpy.tree.root.clone()).put(&sysroot, Path::new("lib/rustlib/src/rust"))?;
        }
        Ok(sysroot.join("bin/rustc"))
    }

    /// The paths of every test that bears on incremental compilation or that the side's patches
    /// add or touch.
    pub fn full_selection(&self, side: &Side) -> Result<Vec<PathBuf>> {
        selection::full(&self.series_of(side)?, &self.source()?)
    }

    /// The file whose presence says that a suite has passed. It is kept with the toolchain.
    fn pass_record(&self, series: &Series, suite: &Path) -> Result<PathBuf> {
        let name = digest::short([series.changes_hash(), suite.display().to_string()]);
        Ok(self.cache.toolchain(&self.key(series)?).join("passed").join(name))
    }
}

/// `incremental`, `./tests/incremental/` and `tests/incremental` are the same suite.
fn suite_path(suite: &Path) -> PathBuf {
    let path: PathBuf = suite.iter().filter(|part| *part != ".").collect();
    let rooted = ["tests", "compiler", "library", "src"].iter().any(|top| path.starts_with(top));
    if rooted { path } else { Path::new("tests").join(path) }
}

fn summary(paths: &[PathBuf]) -> String {
    let named: Vec<_> = paths.iter().take(2).map(|path| path.to_string_lossy()).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Names the series' own tests that compiletest skipped, as it does those that need a feature which
/// the compiler is built without.
fn report(log: &str, touched: &BTreeSet<PathBuf>) {
    for line in log.lines() {
        let is_skipped_own = line.contains(" ... ignored")
            && line.split([' ', '#']).any(|word| touched.contains(Path::new(word)));
        if is_skipped_own || line.starts_with("test result:") {
            note!("  {line}");
        }
    }
}

fn needs_rustdoc(tree: &Path, suite: &Path) -> bool {
    let is_rustdocs = |name: &OsStr| name.to_string_lossy().contains("rustdoc");
    let mut files = WalkDir::new(tree.join(suite)).into_iter().flatten();
    suite.iter().nth(1).is_some_and(is_rustdocs)
        || files.any(|item| {
            item.file_name() == "rmake.rs"
                && fs::read_to_string(item.path()).is_ok_and(|text| text.contains("rustdoc"))
        })
}
