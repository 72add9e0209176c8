//! Having cargo build a benchmark's dependencies, and say how it would compile the benchmark.
//!
//! The harness then runs that command itself. So cargo's own work and its jobserver stay out of
//! every measurement.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use support::cargo::{Artifact, BuildScript, Message, TargetKind};
use support::{files, process};
use xshell::cmd;

use super::dependency::Dependency;
use super::environment::{self, Variables};
use super::failure;
use super::spec::BuildSpec;
use crate::cell::Profile;
use crate::counter::Counter;
use crate::digest;
use crate::result::Stage;

const SHIM: &str = include_str!("shim.sh");
/// cargo passes a marker to the measured crate alone, where the shim sees it. It also hashes the
/// marker into the names of the outputs, so the committed counts are of this one.
const LEAF_MARKER: &str = "--evergreen-leaf";
/// A user's wrappers see the marker too. This one is a real flag, and sccache does not cache it.
const LEAF_MARKER_FOR_WRAPPERS: &str = "-Cincremental=evergreen-leaf";

/// What rustc-perf sets for every compiler. The forced version makes crate ids, and so hash
/// tables and the verification sample, the same for all compilers.
const CONTRACT_ENV: [(&str, &str); 4] = [
    ("CARGO_INCREMENTAL", "0"),
    ("RUSTC_BOOTSTRAP", "1"),
    ("RUSTC_FORCE_INCR_COMP_ARTIFACT_HEADER", "rustc-perf"),
    ("RUSTC_FORCE_RUSTC_VERSION", "rustc-perf"),
];

/// One `cargo rustc` for a copy of a benchmark.
pub(super) struct Request<'a> {
    pub spec: &'a BuildSpec<'a>,
    /// The benchmark's root in the copy.
    pub root: &'a Path,
    /// Where the target folder and the shim's files go.
    pub work: &'a Path,
    /// The dependency that the scenario edits.
    pub edited: Option<&'a Dependency>,
}

/// How cargo would compile the measured crate.
pub(super) struct Invocation {
    pub cwd: PathBuf,
    /// Without `--out-dir`.
    pub args: Vec<OsString>,
    pub env: Variables,
    /// What cargo compiled, or found fresh.
    pub dependencies: Vec<Artifact>,
    pub build_scripts: Vec<BuildScript>,
}

impl Request<'_> {
    pub fn run(&self) -> Result<Invocation> {
        let (benchmark, record) = (self.spec.benchmark(), self.work.join("record"));
        files::empty_dir(&record)?;

        let mut command = self.command("rustc")?;
        command.args(self.package()?.iter().flat_map(|package| ["-p", package]));
        command.args(match self.spec.group.profile {
            Profile::Check => Some("--profile=check"),
            Profile::Debug => None,
            Profile::Test => Some("--profile=test"),
            Profile::Opt => Some("--release"),
        });
        if let Some(edited) = self.edited {
            // cargo builds incrementally whatever its user can edit.
            command.env("EVERGREEN_EDITED", edited.crate_name());
            command.env("EVERGREEN_EDITED_CACHE", self.work.join("dependency-incremental"));
        }
        if let Some((package, dir)) = self.edited.and_then(Dependency::replacement) {
            let dir = toml_edit::Value::from(&*dir.to_string_lossy());
            command.arg(format!("--config=patch.crates-io.{package}.path={dir}"));
            // cargo silences the lints of a registry's packages, but not of a local copy.
            command.env("EVERGREEN_CAP_LINTS", "1");
        } else if !benchmark.is_users() && benchmark.root.join("Cargo.lock").exists() {
            command.arg("--locked");
        }
        command
            .arg("--message-format=json-render-diagnostics")
            .args(benchmark.config.cargo_opts.iter().flat_map(|options| options.split_whitespace()))
            .args(["--", self.marker()])
            .env("EVERGREEN_RECORD", &record);
        let limit = self.spec.time_limit(Counter::None);
        let finished = process::start(command)?.wait(limit)?;
        if finished.status.is_none() {
            return Err(failure::out_of_time("cargo", limit));
        }
        if !record.join("args").exists() {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            if finished.succeeded() {
                let remedy = "a wrapper must run the compiler that it is given, with its arguments";
                return Err(anyhow!("rustc was never called; {remedy}")).context(Stage::Count);
            }
            bail!("cargo failed: {}", failure::errors_in(&stderr));
        }
        self.read_record(&record, &finished.stdout)
    }

    fn marker(&self) -> &'static str {
        if self.spec.benchmark().is_users() { LEAF_MARKER_FOR_WRAPPERS } else { LEAF_MARKER }
    }

    /// The package's id if cargo can tell it, as a bare name may also be a dependency's.
    fn package(&self) -> Result<Option<String>> {
        let name = &self.spec.benchmark().config.package;
        let mut command = self.command("pkgid")?;
        command.args(name.iter().flat_map(|name| ["-p", name]));
        Ok(process::read_within(command, self.spec.time_limit(Counter::None)).ok().or(name.clone()))
    }

    fn command(&self, verb: &str) -> Result<Command> {
        let BuildSpec { options, environment, compiler, .. } = self.spec;
        let (sh, cargo, shim) = (options.shell.get(), &options.cargo, shim_in(self.spec.work_dir));
        let mut command = cmd!(sh, "{cargo} {verb}").into();
        aim_at_copy(&mut command, self.spec, self.root, self.work);
        command.envs(CONTRACT_ENV);
        if self.spec.benchmark().is_users() {
            // Wrappers tell compilers apart by their paths, so each has its own name for the shim.
            let link = self.work.join("rustc");
            if !link.read_link().is_ok_and(|target| target == shim) {
                files::remove(&link)?;
                fs_err::os::unix::fs::symlink(shim, &link)?;
            }
            command.env("RUSTC", link).env("EVERGREEN_RUSTC", &compiler.rustc);
        } else {
            // Even an empty workspace wrapper changes crate ids, and with them every count.
            let has_wrapper = environment.settings.contains_key("build.rustc-workspace-wrapper");
            command
                .env("RUSTC", &compiler.rustc)
                .env("RUSTC_WRAPPER", shim)
                .envs(has_wrapper.then_some(("RUSTC_WORKSPACE_WRAPPER", "")));
        }
        Ok(command)
    }

    fn read_record(&self, record: &Path, stdout: &[u8]) -> Result<Invocation> {
        let fields = |name: &str, end: u8| -> Result<Vec<OsString>> {
            let bytes = fs_err::read(record.join(name))?;
            let fields = bytes.strip_suffix(&[end]).unwrap_or(&bytes).split(|&byte| byte == 0);
            Ok(fields.map(|field| OsStr::from_bytes(field).to_owned()).collect())
        };

        let mut args = Vec::new();
        let mut recorded = fields("args", 0)?.into_iter().skip(1);
        while let Some(argument) = recorded.next() {
            if argument == "--out-dir" {
                recorded.next();
            } else if argument != self.marker() {
                args.push(argument);
            }
        }

        let mut env = Variables::new();
        for entry in fields("env", 0)? {
            let mut parts = entry.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let (Some(name), Some(value)) = (parts.next(), parts.next()) else { continue };
            let among = |list: &[&str]| list.iter().any(|listed| name == *listed);
            let before = self.spec.environment.variables.get(name);
            let is_from_cargo = before.is_none_or(|before| before != value)
                && !among(&["PWD", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"]);
            if (self.spec.benchmark().is_users() || is_from_cargo || among(environment::NEEDED))
                && !environment::is_incidental(name)
            {
                env.insert(name.to_owned(), value.to_owned());
            }
        }
        env.insert("RUSTC".into(), self.spec.compiler.rustc.clone().into());

        let (dependencies, build_scripts) = outputs_in(stdout);
        let cwd = fields("cwd", b'\n')?.remove(0).into();
        Ok(Invocation { cwd, args, env, dependencies, build_scripts })
    }
}

/// Has a cargo command, which has its verb, work on the copy at `root` with its target in `work`.
pub(super) fn aim_at_copy(command: &mut Command, spec: &BuildSpec<'_>, root: &Path, work: &Path) {
    command
        .args(["--color=never", "--manifest-path"])
        .arg(root.join(spec.benchmark().manifest()))
        .current_dir(&spec.environment.dir)
        .env_clear()
        .envs(&spec.environment.variables)
        .env("CARGO_TARGET_DIR", work.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", work.join("target"))
        // Build scripts ask git for a revision, and must not find one around the cache.
        .env("GIT_CEILING_DIRECTORIES", work);
    if spec.benchmark().is_users() {
        // The copy shares the owner's repository, whose index `git status` would rewrite.
        command.env("GIT_OPTIONAL_LOCKS", "0");
    } else {
        let configs = ["config", "config.toml"].map(|name| root.join(".cargo").join(name));
        let config = configs.iter().find(|config| config.is_file());
        command.args(config.iter().flat_map(|config| ["--config".as_ref(), config.as_os_str()]));
    }
}

/// What cargo's messages say that it compiled or found fresh, in an order that does not vary.
pub(super) fn outputs_in(stdout: &[u8]) -> (Vec<Artifact>, Vec<BuildScript>) {
    let (mut artifacts, mut build_scripts) = (Vec::new(), Vec::new());
    for message in support::cargo::messages(stdout) {
        match message {
            Message::CompilerArtifact(artifact) => artifacts.push(artifact),
            Message::BuildScriptExecuted(script) => build_scripts.push(script),
            _ => {}
        }
    }
    artifacts
        .sort_by_key(|it| (it.target.name.clone(), it.package_id.clone(), it.filenames.clone()));
    build_scripts.sort_by_key(|script| script.out_dir.clone());
    (artifacts, build_scripts)
}

/// Writes the shim for all the workspaces in `work_dir`, before any thread starts a process.
pub(super) fn install_shim(work_dir: &Path) -> Result<()> {
    let shim = shim_in(work_dir);
    if shim.exists() { Ok(()) } else { files::write_executable(&shim, SHIM) }
}

fn shim_in(work_dir: &Path) -> PathBuf {
    work_dir.join(format!("shim-{}", digest::of_bytes(SHIM.as_bytes())))
}

impl Invocation {
    /// The crate's root source file.
    pub fn root_file(&self) -> Result<PathBuf> {
        let file = self.args.iter().find(|argument| argument.as_bytes().ends_with(b".rs"));
        Ok(self.cwd.join(file.context("cargo's call of rustc names no source file")?))
    }

    /// The libraries that the crate names itself, by name. Procedural macros are left out.
    pub fn direct_libraries(&self) -> impl Iterator<Item = &Artifact> {
        self.dependencies.iter().filter(|library| {
            let is_passed = |stem: &str| {
                let mut externs = self.args.windows(2).filter(|pair| pair[0] == "--extern");
                externs.any(|pair| pair[1].to_string_lossy().contains(stem))
            };
            [TargetKind::Lib, TargetKind::RLib].iter().any(|it| library.target.kind.contains(it))
                && library.filenames.iter().any(|file| is_passed(file.with_extension("").as_str()))
        })
    }
}
