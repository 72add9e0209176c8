//! The variables and cargo configuration that a build sees.
//!
//! A user's package sees its owner's. rustc-perf's benchmarks see none that steers a build, so that
//! their counts are the same on every machine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use support::process;
use xshell::cmd;

use super::{Compiler, Options, failure, inputs};
use crate::benchmark::Benchmark;

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// What a linker needs, and all that rustc-perf's benchmarks inherit when they are measured.
pub(super) const NEEDED: &[&str] = &["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "CARGO_HOME"];

/// The keys of cargo's configuration that change no build, or that the harness overrides.
const INERT_KEYS: &[&str] = &[
    "alias",
    "build.build-dir",
    "build.incremental",
    "build.jobs",
    "build.rustc",
    "build.target-dir",
    "cache",
    "cargo-new",
    "credential-alias",
    "doc",
    "future-incompat-report",
    "http",
    "install",
    "net",
    "registries",
    "registry",
    "source",
    "term",
];

fn has_prefix(name: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()))
}

/// Whether a variable is ours, a shell's bookkeeping or a jobserver's.
pub(super) fn is_incidental(name: &OsStr) -> bool {
    let names = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS", "OLDPWD", "SHLVL", "_"];
    names.iter().any(|it| name == *it) || has_prefix(name, &["EVERGREEN_"])
}

/// The user's environment, less what `cargo run` adds to it.
pub(super) fn owners() -> Variables {
    const FROM_CARGO_RUN: &[&str] =
        &["CARGO_MANIFEST_", "CARGO_PKG_", "LD_LIBRARY_PATH", "OUT_DIR"];
    let is_under_cargo = std::env::var_os("CARGO_MANIFEST_DIR").is_some();
    let is_dropped =
        |name: &OsStr| is_incidental(name) || (is_under_cargo && has_prefix(name, FROM_CARGO_RUN));
    std::env::vars_os().filter(|(name, _)| !is_dropped(name)).collect()
}

/// The user's environment, less what steers a build. How to reach a registry stays.
pub(super) fn neutral() -> Variables {
    const KEPT: &[&str] =
        &["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTR", "RUSTUP_HOME"];
    const DROPPED: &[&str] = &["CARGO", "RUST", "__CARGO", "OUT_DIR"];
    let is_kept = |name: &OsStr| has_prefix(name, KEPT) || !has_prefix(name, DROPPED);
    owners().into_iter().filter(|(name, _)| is_kept(name)).collect()
}

pub(super) struct Environment {
    /// What cargo starts with.
    pub variables: Variables,
    /// Where cargo starts, which decides whose configuration it reads. It is never in the cache.
    pub dir: PathBuf,
    /// What steers the build, by the name to publish: each value, with the files that it names.
    pub settings: BTreeMap<String, String>,
}

impl Environment {
    pub fn of(benchmark: &Benchmark, options: &Options, sides: &[Compiler]) -> Result<Environment> {
        const STEERING: &[&str] = &[
            "CARGO_BUILD_",
            "CARGO_ENCODED_RUSTFLAGS",
            "CARGO_PROFILE_",
            "CARGO_TARGET_",
            "CARGO_UNSTABLE_",
            "RUSTC_",
            "RUSTFLAGS",
        ];
        const INERT: &[&str] = &["CARGO_BUILD_JOBS", "CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR"];
        let (variables, dir) = if benchmark.is_users() {
            (owners(), benchmark.package_dir())
        } else {
            (neutral(), PathBuf::from("/"))
        };

        let mut values = Vec::new();
        for (name, value) in &variables {
            if has_prefix(name, STEERING) && !has_prefix(name, INERT) {
                values.push((name.display().to_string(), value.display().to_string()));
            }
        }
        let (sh, cargo) = (options.shell.get(), &options.cargo);
        let query = cmd!(sh, "{cargo} -Zunstable-options config get --format=json");
        let query = query.env_clear().envs(&variables).env("RUSTC_BOOTSTRAP", "1");
        let config = process::read(process::in_dir(&dir, query))?;
        let config = serde_json::from_str(&config).context("cannot understand `cargo config`")?;
        flatten("", &config, &mut values);

        let mut settings = BTreeMap::new();
        for (name, value) in values {
            let words: Vec<&str> = value.split([' ', '\x1f']).filter(|it| !it.is_empty()).collect();
            // A path in a configuration file is relative to one of these folders.
            let files = dir.ancestors().flat_map(|dir| named_files(&words, &value, dir));
            let value_with_files = format!("{value} {:?}", files.collect::<Vec<_>>());
            let has_flags = name.to_lowercase().ends_with("rustflags");
            let name =
                if has_flags { format!("{name} ({})", without_values(&words)) } else { name };
            *settings.entry(name).or_insert_with(String::new) += &value_with_files;
        }
        let baseline_flags = Vec::from_iter(sides.iter().flat_map(|side| side.flags.clone()));
        for (option, flags) in
            [("--rustc-flag", &options.rustc_flags), ("--baseline-flag", &baseline_flags)]
        {
            let files = inputs::named_files(flags, &benchmark.root);
            if !files.is_empty() {
                settings.insert(format!("files of {option}"), files.join(" "));
            }
        }
        Ok(Environment { variables, dir, settings })
    }
}

fn named_files(words: &[&str], whole: &str, dir: &Path) -> Vec<String> {
    let whole = (words.len() > 1).then_some(whole);
    inputs::named_files(&Vec::from_iter(words.iter().copied().chain(whole)), dir)
}

fn flatten(key: &str, value: &Value, values: &mut Vec<(String, String)>) {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        _ if INERT_KEYS.contains(&key) => {}
        Value::Object(table) => {
            for (name, value) in table {
                // A URL may hold a password.
                let name = if name.contains('/') { "_" } else { name };
                flatten(format!("{key}.{name}").trim_start_matches('.'), value, values);
            }
        }
        Value::Array(items) => {
            values.push((key.to_owned(), Vec::from_iter(items.iter().map(text)).join("\x1f")));
        }
        _ => values.push((key.to_owned(), text(value))),
    }
}

/// `--cfg key="secret" -Copt-level=1` becomes `--cfg key -Copt-level`.
fn without_values(flags: &[&str]) -> String {
    let mut names = Vec::new();
    for (index, flag) in flags.iter().enumerate() {
        // Any other word may be the rest of a value.
        if flag.starts_with('-') || (index > 0 && is_bare_option(flags[index - 1])) {
            names.push(flag.split('=').next().unwrap_or_default());
        }
    }
    failure::without_paths(&names.join(" "))
}

fn is_bare_option(flag: &str) -> bool {
    flag.starts_with('-') && !flag.contains('=')
}
