//! Having cargo build a benchmark's dependencies, and say how it would compile the benchmark.
//!
//! The harness then runs that command itself. So cargo's own work, its jobserver and the user's
//! environment stay out of every measurement.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::process;
use crate::benchmark::Benchmark;
use crate::cell::Profile;
use crate::files;

const SHIM: &str = include_str!("shim.sh");
/// Not a flag of rustc: cargo passes it to the measured crate alone, where the shim sees it.
const LEAF_MARKER: &str = "--evergreen-leaf";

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
    pub cargo: &'a Path,
    pub rustc: &'a Path,
    pub benchmark: &'a Benchmark,
    pub profile: Profile,
    /// The copy of the benchmark.
    pub source: &'a Path,
    /// Where the target folder and the shim's files go.
    pub work: &'a Path,
    /// A package from the default registry, and the folder that stands in for it.
    pub replacement: Option<(&'a str, &'a Path)>,
}

/// How cargo would compile the measured crate.
pub(super) struct Invocation {
    pub cwd: PathBuf,
    /// Without `--out-dir`.
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub dependencies: Vec<Artifact>,
}

/// cargo's message about a crate that it compiled, or found fresh.
#[derive(Clone, Deserialize)]
pub(super) struct Artifact {
    pub package_id: String,
    pub manifest_path: PathBuf,
    pub target: Target,
    pub filenames: Vec<PathBuf>,
    pub fresh: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
}

impl Request<'_> {
    pub fn run(&self) -> Result<Invocation> {
        let record = self.work.join("record");
        files::remove(&record)?;
        files::create_dir(&record)?;

        let config = &self.benchmark.config;
        let mut command = self.command("rustc");
        if let Some(package) = self.package() {
            command.arg("-p").arg(package);
        }
        match self.profile {
            Profile::Check => command.arg("--profile=check"),
            Profile::Debug => &mut command,
            Profile::Opt => command.arg("--release"),
        };
        if let Some((package, dir)) = self.replacement {
            let dir = serde_json::to_string(&dir.to_string_lossy())?;
            command.arg(format!("--config=patch.crates-io.{package}.path={dir}"));
            // cargo silences the lints of a registry's packages, but not of a local copy.
            command.env("EVERGREEN_CAP_LINTS", "1");
        } else if self.benchmark.root.join("Cargo.lock").exists() {
            command.arg("--locked");
        }
        let output = command
            .arg("--message-format=json-render-diagnostics")
            .args(config.cargo_opts.iter().flat_map(|options| options.split_whitespace()))
            .args(["--", LEAF_MARKER])
            .env("RUSTC_WRAPPER", shim_beside(self.work))
            .env("EVERGREEN_RECORD", &record)
            .output()
            .with_context(|| format!("cannot run {}", self.cargo.display()))?;
        if !record.join("args").exists() {
            bail!("cargo failed: {}", process::errors_in(&String::from_utf8_lossy(&output.stderr)));
        }
        let messages = output.stdout.split(|&byte| byte == b'\n');
        let artifacts = messages.filter_map(|line| serde_json::from_slice(line).ok());
        read_record(&record, artifacts.collect())
    }

    /// The package's id if cargo can tell it, as a bare name may also be a dependency's.
    fn package(&self) -> Option<String> {
        let name = &self.benchmark.config.package;
        let mut command = self.command("pkgid");
        command.args(name.iter().flat_map(|name| ["-p", name]));
        let output = command.output().ok().filter(|output| output.status.success());
        output.map(|output| String::from_utf8_lossy(&output.stdout).trim().into()).or(name.clone())
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(self.cargo);
        command
            .args([verb, "--color=never", "--manifest-path"])
            .arg(self.benchmark.manifest())
            .current_dir(self.source)
            .stdin(Stdio::null())
            .env_clear()
            .envs(inherited_env())
            .envs(CONTRACT_ENV)
            .env("RUSTC", self.rustc)
            .env("CARGO_TARGET_DIR", self.work.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", self.work.join("target"))
            // Build scripts ask git for a revision, and must not find one above the copy.
            .env("GIT_CEILING_DIRECTORIES", self.work);
        command
    }
}

/// Writes the shim for all the work folders in `root`. This must precede any thread that starts
/// processes: a script that a forked child still holds open for writing cannot be run.
pub(super) fn install_shim(root: &Path) -> Result<()> {
    let path = shim_beside(&root.join("any"));
    if !path.metadata().is_ok_and(|shim| shim.permissions().mode() & 0o100 != 0) {
        files::write_atomically(&path, SHIM.as_bytes())?;
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

fn shim_beside(work: &Path) -> PathBuf {
    work.with_file_name(format!("shim-{}", files::short_hash(SHIM.as_bytes())))
}

/// The user's environment, less what steers a build. How to reach a registry stays.
pub(super) fn inherited_env() -> BTreeMap<OsString, OsString> {
    const KEPT: &[&str] =
        &["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTR", "RUSTUP_HOME"];
    const DROPPED: &[&str] =
        &["CARGO", "RUST", "__CARGO", "EVERGREEN_", "MAKEFLAGS", "MFLAGS", "OUT_DIR"];
    // `cargo run` puts its own toolchain's libraries on the search path.
    let is_under_cargo = std::env::var_os("CARGO_MANIFEST_DIR").is_some();
    let is_kept = |name: &OsStr| {
        let among = |list: &[&str]| list.iter().any(|p| name.as_bytes().starts_with(p.as_bytes()));
        among(KEPT) || !(among(DROPPED) || (is_under_cargo && name == "LD_LIBRARY_PATH"))
    };
    std::env::vars_os().filter(|(name, _)| is_kept(name)).collect()
}

fn read_record(record: &Path, dependencies: Vec<Artifact>) -> Result<Invocation> {
    let fields = |name: &str| -> Result<Vec<Vec<u8>>> {
        let bytes = files::read(&record.join(name))?;
        let bytes = bytes.strip_suffix(b"\0").unwrap_or(&bytes);
        Ok(bytes.split(|&byte| byte == 0).map(<[u8]>::to_vec).collect())
    };

    let mut args = Vec::new();
    let mut recorded = fields("args")?.into_iter().skip(1);
    while let Some(argument) = recorded.next() {
        if argument == b"--out-dir" {
            recorded.next();
        } else if argument != LEAF_MARKER.as_bytes() {
            args.push(OsStr::from_bytes(&argument).to_owned());
        }
    }

    // Of the environment, keep what cargo added, and the little that a linker needs.
    const NEEDED: &[&str] = &["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "CARGO_HOME"];
    const INCIDENTAL: &[&str] =
        &["CARGO_MAKEFLAGS", "RUSTC_WRAPPER", "PWD", "OLDPWD", "SHLVL", "_"];
    let inherited = inherited_env();
    let mut env = BTreeMap::new();
    for entry in fields("env")? {
        let Some(equals) = entry.iter().position(|&byte| byte == b'=') else { continue };
        let name = OsStr::from_bytes(&entry[..equals]);
        let value = OsStr::from_bytes(&entry[equals + 1..]);
        let is_added = inherited.get(name).is_none_or(|before| before != value);
        let among = |list: &[&str]| list.iter().any(|listed| name == *listed);
        if among(NEEDED) || (is_added && !among(INCIDENTAL)) {
            env.insert(name.to_owned(), value.to_owned());
        }
    }

    let cwd = files::read(&record.join("cwd"))?;
    let cwd = PathBuf::from(OsStr::from_bytes(cwd.strip_suffix(b"\n").unwrap_or(&cwd)));
    Ok(Invocation { cwd, args, env, dependencies })
}

impl Invocation {
    /// The crate's root source file.
    pub fn root_file(&self) -> Result<PathBuf> {
        let file = self.args.iter().find(|argument| argument.as_bytes().ends_with(b".rs"));
        Ok(self.cwd.join(file.context("cargo's call of rustc names no source file")?))
    }

    /// The libraries that the crate names itself, by name. Procedural macros are left out.
    pub fn direct_libraries(&self) -> Vec<&Artifact> {
        let is_passed = |file: &PathBuf| {
            let stem = file.with_extension("");
            let mut externs = self.args.windows(2).filter(|pair| pair[0] == "--extern");
            externs.any(|pair| pair[1].to_string_lossy().contains(&*stem.to_string_lossy()))
        };
        let mut libraries: Vec<&Artifact> = (self.dependencies.iter())
            .filter(|library| library.target.kind.iter().any(|k| k == "lib" || k == "rlib"))
            .filter(|library| library.filenames.iter().any(is_passed))
            .collect();
        libraries.sort_by_key(|library| (&library.target.name, &library.package_id));
        libraries
    }
}
