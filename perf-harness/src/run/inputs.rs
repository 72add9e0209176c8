//! What went into a build, by what cargo and rustc report of it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use support::workspace;

use super::cargo::Invocation;
use super::copy::SourceCopy;
use super::environment;
use super::spec::BuildSpec;
use crate::digest;
use crate::result::Inputs;

/// All that decided a measurement, beyond its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    /// What is known before rustc runs: see [`before_build`].
    pub before_build: String,
    /// The hash of each file that rustc then read outside the workspace's folder.
    pub outside_files: BTreeMap<PathBuf, String>,
}

impl Fingerprint {
    pub fn holds(&self, before_build: &str) -> bool {
        let is_same =
            |(file, hash): (&PathBuf, &String)| digest::of_file(file).is_ok_and(|now| now == *hash);
        self.before_build == before_build && self.outside_files.iter().all(is_same)
    }

    /// Adds the files that a build in the folder `dir` has read elsewhere. They go by the originals'
    /// paths, since the links in the copy are gone when they are checked.
    pub fn note_outside(
        &mut self,
        read: &DepInfo,
        copy: &SourceCopy<'_>,
        dir: &Path,
    ) -> Result<()> {
        for file in &read.files {
            let Ok(real) = file.canonicalize() else { continue };
            if real.is_file() && !real.starts_with(dir) {
                let path = copy.original_of(file).filter(|it| it.is_file()).unwrap_or(real);
                let hash = digest::of_file(&path)?;
                self.outside_files.entry(path).or_insert(hash);
            }
        }
        Ok(())
    }
}

/// The files and variables that rustc says it read, in the Makefile of `--emit=dep-info`.
#[derive(Clone, Default)]
pub(super) struct DepInfo {
    pub files: BTreeSet<PathBuf>,
    /// Each as `NAME=VALUE`, or as `NAME` if it was not set.
    variables: BTreeSet<String>,
}

impl DepInfo {
    pub fn read(file: &Path, cwd: &Path) -> Result<DepInfo> {
        let mut info = DepInfo::default();
        for line in String::from_utf8_lossy(&fs_err::read(file)?).lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                info.variables.insert(variable.to_owned());
            } else if let Some(name) = line.strip_suffix(':').filter(|_| !line.starts_with("# ")) {
                info.files.insert(cwd.join(name.replace("\\ ", " ")));
            }
        }
        Ok(info)
    }

    pub fn absorb(&mut self, other: DepInfo) {
        self.files.extend(other.files);
        self.variables.extend(other.variables);
    }
}

/// A hash of each file that `flags` name: `@file` with the files that it names in turn,
/// `--extern name=file`, `-Clinker=file`, `-Clink-arg=-Tfile` and the like.
pub(super) fn named_files(flags: &[impl AsRef<OsStr>], cwd: &Path) -> Vec<String> {
    let mut hashes = Vec::new();
    for flag in flags.iter().map(|flag| flag.as_ref().to_string_lossy()) {
        let arguments = flag.strip_prefix('@').and_then(|it| std::fs::read(cwd.join(it)).ok());
        let arguments = String::from_utf8_lossy(arguments.as_deref().unwrap_or_default());
        for flag in arguments.lines().chain([&*flag]) {
            let values = flag.match_indices(['=', '@', ',']).map(|(at, _)| &flag[at + 1..]);
            let files =
                values.chain([flag]).map(|it| cwd.join(it.strip_prefix("-T").unwrap_or(it)));
            hashes.extend(files.filter(|it| it.is_file()).flat_map(|it| digest::of_file(&it)));
        }
    }
    hashes
}

fn tree(dir: &Path) -> Result<Vec<String>> {
    let mut hashes = Vec::new();
    for file in workspace::source_files(dir, |_| false)? {
        if fs_err::metadata(dir.join(&file))?.len() > 0 {
            hashes.push(format!("{} {}", file.display(), digest::of_file(&dir.join(&file))?));
        }
    }
    Ok(hashes)
}

/// The command, its environment, and the files that it names.
fn command(invocation: &Invocation, flags: &[&str]) -> String {
    let Invocation { cwd, args, env, .. } = invocation;
    let files = (named_files(args, cwd), named_files(flags, cwd));
    digest::of_value(&(args, flags, Vec::from_iter(env), files))
}

/// The [`command`], every dependency's artifacts, what build scripts made, and the copy at `root`.
pub(super) fn before_build(invocation: &Invocation, flags: &[&str], root: &Path) -> Result<String> {
    let mut hashes = vec![command(invocation, flags)];
    for file in invocation.dependencies.iter().flat_map(|artifact| &artifact.filenames) {
        if file.is_file() {
            hashes.push(digest::of_file(file.as_ref())?);
        }
    }
    for script in invocation.build_scripts.iter().filter(|script| script.out_dir.is_dir()) {
        hashes.extend(tree(script.out_dir.as_ref())?);
    }
    hashes.extend(tree(root)?);
    Ok(digest::of_value(&hashes))
}

/// Only what the measured crate's build read. An edit that leaves this alone has not reached it.
pub(super) fn as_read(invocation: &Invocation, dep_info: &DepInfo) -> String {
    let with_libraries = invocation.build_scripts.iter().filter(|it| !it.linked_libs.is_empty());
    let libraries = Vec::from_iter(with_libraries.map(|script| tree(script.out_dir.as_ref()).ok()));
    let files = dep_info.files.iter().map(|file| digest::of_file(file).ok());
    digest::of_value(&(command(invocation, &[]), Vec::from_iter(files), libraries))
}

/// What a result says of one of rustc-perf's benchmarks, which is known without building it.
pub(super) fn of_settings(spec: &BuildSpec<'_>) -> Option<Inputs> {
    let settings = &spec.environment.settings;
    let external = digest::of_value(&(&spec.source.salt, settings));
    let inputs = Inputs { settings: settings.keys().cloned().collect(), external, derived: None };
    (!settings.is_empty()).then_some(inputs)
}

/// What a result says of a build in the folder `dir`. Unlike a [`Fingerprint`], it is the same on
/// another machine.
pub(super) fn of_build(
    spec: &BuildSpec<'_>,
    dir: &Path,
    invocation: &Invocation,
    dep_info: &DepInfo,
) -> Result<Option<Inputs>> {
    if !spec.benchmark().is_users() {
        return Ok(of_settings(spec));
    }
    let mut read = dep_info.clone();
    let mut derived = BTreeSet::new();
    for artifact in &invocation.dependencies {
        if !artifact.package_id.repr.starts_with("path+") {
            derived.insert(artifact.package_id.repr.clone());
        } else if let Some(file) = artifact.filenames.first() {
            let stem = file.file_stem().unwrap_or_default();
            let file =
                file.with_file_name(format!("{}.d", stem.strip_prefix("lib").unwrap_or(stem)));
            read.absorb(DepInfo::read(file.as_ref(), &invocation.cwd).unwrap_or_default());
        }
    }
    let DepInfo { files, mut variables } = read;
    for script in &invocation.build_scripts {
        derived.extend(script.cfgs.iter().cloned());
        // cargo keeps what the script printed.
        let printed = std::fs::read(script.out_dir.with_file_name("output")).unwrap_or_default();
        for line in String::from_utf8_lossy(&printed).lines() {
            variables.extend(line.split_once(":rerun-if-env-changed=").map(|it| it.1.to_owned()));
        }
    }

    let without_dir = |text: &str| text.replace(&*dir.to_string_lossy(), "");
    let mut settings = spec.environment.settings.clone();
    for variable in &variables {
        let name = variable.split('=').next().unwrap_or_default();
        if name == "PWD" || environment::NEEDED.contains(&name) {
            continue;
        }
        let value = spec.environment.variables.get(OsStr::new(name));
        if let Some(value) = value.filter(|&it| invocation.env.get(OsStr::new(name)) == Some(it)) {
            settings.entry(name.to_owned()).or_insert(digest::of_bytes(value.as_bytes()));
        } else {
            derived.insert(without_dir(variable));
        }
    }
    let mut outside = BTreeSet::new();
    for file in files.iter().flat_map(|file| file.canonicalize()).filter(|file| file.is_file()) {
        let text = without_dir(&String::from_utf8_lossy(&fs_err::read(&file)?));
        if file.starts_with(dir) {
            derived.insert(digest::of_bytes(text.as_bytes()));
        } else {
            outside.insert(digest::of_file(&file)?);
        }
    }
    Ok(Some(Inputs {
        external: digest::of_value(&(&spec.source.salt, &settings, outside)),
        derived: Some(digest::of_value(&derived)),
        settings: settings.into_keys().collect(),
    }))
}
