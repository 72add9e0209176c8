//! Running rustc's own test suites on a side, and remembering which have passed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use crate::files::Entry;
use crate::setup::Stage0;
use crate::xpy::Xpy;
use crate::{Series, Side, Workshop, digest, files, mend, process, toolchain};

/// The suites that `ab` and a bare `test` run.
pub const DEFAULT_SUITES: &[&str] = &["tests/incremental", "tests/codegen-units"];

/// The build folder for testing a compiler that the main one no longer holds.
const PREBUILT: &str = "suites";

/// It expects a read-only folder to refuse a rename.
const FAILS_AS_ROOT: &str = "tests/run-make/incremental-finalize-fail";

impl Workshop {
    /// Like [`Workshop::test`], but for the suites that have already passed with the same
    /// compiler and tests.
    pub fn test_once(&self, side: &Side, suites: &[&str]) -> Result<()> {
        let series = self.series_of(side)?;
        let mut pending = Vec::new();
        for &suite in suites {
            if self.pass_record(&series, &suite_path(suite))?.exists() {
                eprintln!("{suite} has already passed on {side}");
            } else {
                pending.push(suite);
            }
        }
        if pending.is_empty() { Ok(()) } else { self.test(side, &pending) }
    }

    /// Runs suites, or single tests, on a side that [`Side::is_built_here`].
    pub fn test(&self, side: &Side, suites: &[impl AsRef<str>]) -> Result<()> {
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
        let mut args = vec!["test", "--no-fail-fast", "--force-rerun", "--stage"];
        let in_main_lane = xpy.holds(self.config.name(), &series)?
            || paths.iter().any(|path| !path.starts_with("tests"));
        let lane = if in_main_lane {
            args.push(self.config.stage());
            xpy.main_lane(&series)?
        } else {
            // Rather than build the compiler again, hand it to bootstrap as stage 0, as
            // upstream's opt-dist does to test a release.
            args.extend(["0", "--set", "build.compiletest-allow-stage0=true"]);
            args.extend(["--set", "build.local-rebuild=true"]);
            let rustc = self.prebuilt_with_sources(&xpy, &series)?;
            xpy.supplies.stage0 = Some(Stage0 { rustc, cargo: xpy.cargo()? });
            xpy.lane(PREBUILT, self.config, &series)?
        };
        let mut command =
            lane.command(args.iter().map(Path::new).chain(paths.iter().map(|p| &**p)));
        if !paths.iter().any(|path| needs_rustdoc(&xpy.tree.root, path)) {
            command.env(mend::SKIP_RUSTDOC, "1");
        }
        let step = self.cache.step("test", format!("Testing {side}: {}", summary(&paths)))?;
        step.run(command)?;
        for line in step.log_text()?.lines().filter(|line| line.starts_with("test result:")) {
            eprintln!("  {line}");
        }
        step.finish();
        for path in &paths {
            files::write(&self.pass_record(&series, path)?, format!("{}\n", path.display()))?;
        }
        Ok(())
    }

    /// A twin of the cached toolchain that has the library's source, which UI tests quote.
    fn prebuilt_with_sources(&self, xpy: &Xpy, series: &Series) -> Result<PathBuf> {
        let build_dir = xpy.build_dir(PREBUILT);
        let sysroot = build_dir.join("sysroot");
        if !xpy.holds(PREBUILT, series)? {
            files::remove(&build_dir)?;
            files::create_dir(&build_dir)?;
            let (sh, cached) = (Shell::new()?, toolchain::folder(&self.cache, &self.key(series)?));
            process::read(cmd!(sh, "cp --archive --reflink=auto {cached} {sysroot}"))?;
            Entry::Link(xpy.tree.root.clone()).put(&sysroot, Path::new("lib/rustlib/src/rust"))?;
        }
        Ok(sysroot.join("bin/rustc"))
    }

    /// Every test that bears on incremental compilation: the default suites, the run-make tests
    /// with `incr` in their name, the UI tests with an `incremental` directive, and whatever
    /// run-make and UI tests the series touches.
    pub fn incremental_tests(&self, side: &Side) -> Result<Vec<String>> {
        let source = self.source()?;
        let outcome = self.series_of(side)?.outcome(&source)?;
        let mut found = BTreeSet::new();
        for item in WalkDir::new(source.join("tests/run-make")).max_depth(1).into_iter().flatten() {
            if item.file_name().to_string_lossy().contains("incr") {
                found.insert(item.path().strip_prefix(&source)?.to_owned());
            }
        }
        for item in WalkDir::new(source.join("tests/ui")).into_iter().flatten() {
            let path = item.path().strip_prefix(&source)?;
            if is_ui_test(path)
                && String::from_utf8_lossy(&files::read(item.path())?)
                    .lines()
                    .any(is_incremental_directive)
            {
                found.insert(path.to_owned());
            }
        }
        let removed = |path: &Path| outcome.get(path) == Some(&Entry::Absent);
        for path in outcome.keys().filter(|path| !removed(path)) {
            if path.starts_with("tests/run-make") && path.iter().count() > 3 {
                found.insert(path.iter().take(3).collect());
            } else if is_ui_test(path) {
                found.insert(path.clone());
            }
        }
        found.retain(|path| !removed(path) && !removed(&path.join("rmake.rs")));
        if rustix::process::geteuid().is_root() && found.remove(Path::new(FAILS_AS_ROOT)) {
            eprintln!("Leaving out {FAILS_AS_ROOT}, which no compiler passes as root");
        }
        let found = found.iter().map(|path| path.display().to_string());
        Ok(DEFAULT_SUITES.iter().map(|&suite| suite.to_owned()).chain(found).collect())
    }

    /// The file whose presence says that a suite has passed. It is kept with the toolchain.
    fn pass_record(&self, series: &Series, suite: &Path) -> Result<PathBuf> {
        let name = digest::short([series.changes_hash(), suite.display().to_string()]);
        Ok(toolchain::folder(&self.cache, &self.key(series)?).join("passed").join(name))
    }
}

/// `incremental`, `./tests/incremental/` and `tests/incremental` are the same suite.
fn suite_path(suite: &str) -> PathBuf {
    let path: PathBuf = Path::new(suite).iter().filter(|part| *part != ".").collect();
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

fn is_ui_test(path: &Path) -> bool {
    path.starts_with("tests/ui")
        && path.extension().is_some_and(|extension| extension == "rs")
        && !path.iter().any(|part| part == "auxiliary")
}

/// `//@ incremental`, for all revisions or for some.
fn is_incremental_directive(line: &str) -> bool {
    let Some(directive) = line.trim_start().strip_prefix("//@") else { return false };
    let unconditional = directive.split_once(']').map_or(directive, |(_, rest)| rest);
    unconditional.split_whitespace().next() == Some("incremental")
}

fn needs_rustdoc(tree: &Path, suite: &Path) -> bool {
    if suite.starts_with("tests/run-make") {
        let recipes = WalkDir::new(tree.join(suite)).into_iter().flatten();
        return recipes.filter(|item| item.file_name() == "rmake.rs").any(|item| {
            fs::read_to_string(item.path()).is_ok_and(|text| text.contains("rustdoc"))
        });
    }
    !DEFAULT_SUITES.iter().chain(&["tests/ui"]).any(|plain| suite.starts_with(plain))
}
