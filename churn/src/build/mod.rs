//! Running rustc once, and recording all that can be seen of it.

mod artifacts;
pub(crate) mod cargo;
mod compiler;
mod reuse;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
pub use compiler::Compiler;
pub(crate) use reuse::Reuse;
use support::process::{self, Finished};
use xshell::cmd;

use crate::cache::{self, WorkProductCounts};
use crate::environment::Environment;
use crate::files::Files;
use crate::history::Unit;
use crate::mode::Variant;

/// Long enough for an unoptimized compiler on a busy machine; a build beyond it has hung.
pub(crate) const BUILD_LIMIT: Duration = Duration::from_secs(30 * 60);
const PROGRAM_LIMIT: Duration = Duration::from_secs(30);
/// For one small file, which may be such that rustc never finishes it.
const ODD_CODE_LIMIT: Duration = Duration::from_secs(120);

/// A unit, with the places where it is built.
#[derive(Clone)]
pub(crate) struct Invocation<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) compiler: &'a Compiler,
    pub(crate) unit: &'a Unit,
    pub(crate) variant: Variant,
    /// The directory above all the others. It is masked in what the compiler prints.
    pub(crate) root: &'a Path,
    pub(crate) tree: PathBuf,
    pub(crate) out: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) compact: bool,
    pub(crate) keep_outputs: bool,
    /// Whether `cache` is passed at all.
    pub(crate) is_incremental: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) succeeded: bool,
    pub(crate) ending: String,
    /// The cause, if the compiler panicked, died or hung.
    pub(crate) crash: Option<String>,
    /// The lines of stderr: one JSON diagnostic each.
    pub(crate) diagnostics: Vec<String>,
    pub(crate) stdout: Vec<String>,
    pub(crate) artifacts: Files,
    /// What the program printed and how it ended.
    pub(crate) printed: Vec<String>,
    pub(crate) reuse: Reuse,
    pub(crate) work_products: WorkProductCounts,
}

impl Invocation<'_> {
    pub(crate) fn run(&self) -> Result<Outcome> {
        let limit = if self.unit.may_crash { ODD_CODE_LIMIT } else { BUILD_LIMIT };
        self.observe(&process::start(self.prepare()?)?.wait(limit)?)
    }

    /// Readies the output directory and returns the command that fills it.
    pub(crate) fn prepare(&self) -> Result<Command> {
        if !self.keep_outputs {
            support::files::empty_dir(&self.out)?;
        }
        let out = self.out.to_string_lossy();
        let mut command = self.compiler.command(self.environment);
        command
            .current_dir(self.tree.join(&self.unit.dir))
            .envs(&self.unit.env)
            // What a killed linker leaves behind goes away with the rest.
            .env("TMPDIR", self.root)
            .args(self.unit.args.iter().map(|arg| arg.replace("{out}", &out)))
            .args(self.variant.flags())
            .args(["--error-format=json", "-Zincremental-info", "--out-dir", &out])
            .args(self.is_incremental.then(|| format!("-Cincremental={}", self.cache.display())));
        if self.compact && self.compiler.compacts {
            command.arg(compiler::COMPACT);
        }
        Ok(command)
    }

    pub(crate) fn observe(&self, finished: &Finished) -> Result<Outcome> {
        let (stderr, reuse) = reuse::extract(&text(&finished.stderr));
        let mut artifacts = artifacts::collect(&self.out)?;
        artifacts.extend(artifacts::closure_profile(&self.tree.join(&self.unit.dir), finished.pid));
        let diagnostics = self.lines(&stderr);
        Ok(Outcome {
            succeeded: finished.succeeded(),
            ending: finished.ending(),
            crash: crash(finished, &diagnostics),
            diagnostics,
            stdout: self.lines(&text(&finished.stdout)),
            artifacts,
            printed: self.run_program()?,
            reuse,
            work_products: cache::count_work_products(&self.cache),
        })
    }

    fn run_program(&self) -> Result<Vec<String>> {
        let program = self.unit.program.as_ref().map(|name| self.out.join(name));
        let Some(program) = program.filter(|path| path.is_file()) else { return Ok(Vec::new()) };
        let (sh, dir) = (self.environment.shell(), self.environment.temp_dir()?);
        let command = cmd!(sh, "{program}")
            .env("RUST_BACKTRACE", "0")
            .env("RUST_TEST_THREADS", "1")
            .env("LD_LIBRARY_PATH", &self.compiler.target_libs);
        let finished = match process::start(process::in_dir(dir.path(), command)) {
            Ok(running) => running.wait(PROGRAM_LIMIT)?,
            Err(error) => {
                support::interrupt::check()?;
                return Ok(vec![format!("cannot start: {}", error.root_cause())]);
            }
        };
        let mut printed = self.lines(&text(&finished.stdout));
        printed.extend(text(&finished.stderr).lines().map(without_thread_id));
        printed.push(finished.ending());
        Ok(printed)
    }

    fn lines(&self, text: &str) -> Vec<String> {
        let text = text.replace(&*self.root.to_string_lossy(), "$WORK");
        text.lines().map(artifacts::mask_random_suffixes).collect()
    }
}

/// Bytes that are not UTF-8 are escaped, so that two streams which differ stay different.
fn text(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// `thread 'main' (1234) panicked at` names another number in every run.
fn without_thread_id(line: &str) -> String {
    let parts =
        line.split_once("' (").and_then(|(name, rest)| Some((name, rest.split_once(')')?.1)));
    match parts {
        Some((name, rest)) if line.starts_with("thread '") => format!("{name}'{rest}"),
        _ => line.to_owned(),
    }
}

fn crash(finished: &Finished, diagnostics: &[String]) -> Option<String> {
    if let Some(0 | 1) = finished.status.and_then(|status| status.code()) {
        return None;
    }
    // A note on any crash speaks of "internal compiler errors".
    let is_bug = |line: &&String| {
        line.contains("internal compiler error") && !line.contains("internal compiler errors")
    };
    let bug = diagnostics.iter().find(is_bug);
    let panic = diagnostics.iter().skip_while(|line| !line.contains("panicked at")).nth(1);
    let message = |line: &String| {
        let json: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
        json["message"].as_str().unwrap_or(line).to_owned()
    };
    Some(bug.or(panic).map_or_else(|| finished.ending(), message))
}
