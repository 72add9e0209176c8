//! The crates that cargo compiled, as its calls of rustc describe them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::run::inputs::DepInfo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CompiledCrate {
    pub package: String,
    kind: Kind,
    name: String,
    pub manifest: PathBuf,
    pub root: PathBuf,
    pub cwd: PathBuf,
    /// Its outputs are named by this path, with `lib` before the name or an extension after it.
    output: PathBuf,
    /// The last part of the `output` of each crate that it names.
    externs: Vec<String>,
    pub is_incremental: bool,
}

/// In the order in which they are chosen for an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    Library,
    Binary,
    Macros,
    Test,
    BuildScript,
}

impl CompiledCrate {
    /// From rustc's arguments, and the variables that cargo has set for this process.
    pub fn of_call(args: &[OsString]) -> Result<CompiledCrate> {
        let mut words = Vec::new();
        for argument in args.iter().map(|it| it.to_string_lossy()) {
            match argument.strip_prefix('@') {
                Some(file) => words.extend(fs_err::read_to_string(file)?.lines().map(String::from)),
                None => words.push(argument.into_owned()),
            }
        }
        let after = |flag: &'static str| {
            words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
        };
        let option = |name: &str| after("-C").find_map(|it| it.strip_prefix(name));
        let variable = |name| env::var(name).with_context(|| format!("cargo has not set {name}"));

        let (name, cwd) = (variable("CARGO_CRATE_NAME")?, env::current_dir()?);
        let kind = match after("--crate-type").next() {
            None => Kind::Test,
            Some("bin") if name.starts_with("build_script_") => Kind::BuildScript,
            Some("bin") => Kind::Binary,
            Some("proc-macro") => Kind::Macros,
            Some(_) => Kind::Library,
        };
        // cargo puts the root file before any other argument that is no flag.
        let root = words.iter().skip(2).find(|word| !word.starts_with('-'));
        let output = format!("{name}{}", option("extra-filename=").unwrap_or_default());
        let stem = |flag: &str| {
            let stem = Path::new(flag.split_once('=')?.1).file_stem()?.to_str()?;
            Some(stem.strip_prefix("lib")?.to_owned())
        };
        Ok(CompiledCrate {
            package: variable("CARGO_PKG_NAME")?,
            kind,
            manifest: Path::new(&variable("CARGO_MANIFEST_DIR")?).join("Cargo.toml"),
            root: cwd.join(root.context("cargo's call of rustc names no source file")?),
            output: cwd.join(after("--out-dir").next().unwrap_or_default()).join(output),
            externs: after("--extern").filter_map(stem).collect(),
            is_incremental: option("incremental=").is_some(),
            name,
            cwd,
        })
    }

    /// Its row in a report.
    pub fn label(&self) -> String {
        let CompiledCrate { package, name, .. } = self;
        match self.kind {
            Kind::Library | Kind::Macros => package.clone(),
            Kind::Binary => format!("{package} (binary {name})"),
            Kind::Test => format!("{package} (test {name})"),
            Kind::BuildScript => format!("{package} (build script)"),
        }
    }

    pub fn dep_info(&self) -> Result<DepInfo> {
        DepInfo::read(&self.output.with_extension("d"), &self.cwd)
    }

    /// How many of `all` use this crate, directly or not.
    fn count_dependents(&self, all: &[CompiledCrate]) -> usize {
        let (mut pending, mut found) = (vec![self], BTreeSet::new());
        while let Some(used) = pending.pop() {
            let uses = |it: &&CompiledCrate| it.externs.iter().any(|it| used.output.ends_with(it));
            pending.extend(all.iter().filter(uses).filter(|user| found.insert(&user.output)));
        }
        found.len()
    }
}

/// Of the crates that are eligible, the library that most others depend on; failing that, a binary.
pub(super) fn lowest(
    all: &[CompiledCrate],
    is_eligible: impl Fn(&CompiledCrate) -> bool,
) -> Option<&CompiledCrate> {
    let eligible = all.iter().filter(|it| is_eligible(it));
    eligible.min_by_key(|it| (it.kind, Reverse(it.count_dependents(all)), it.label()))
}
