//! Reads a package, its workspace and its path dependencies into memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use walkdir::DirEntry;

use super::Package;
use crate::{Files, Host, files};

/// The part of `cargo metadata` that is needed here.
#[derive(Deserialize)]
struct Workspace {
    workspace_root: PathBuf,
    packages: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Dependency {
    path: Option<PathBuf>,
}

pub(super) fn read(host: &Host, path: &Path) -> Result<Package> {
    let manifest = if path.is_file() { path.to_owned() } else { path.join("Cargo.toml") };
    let manifest = manifest.canonicalize().with_context(|| {
        format!("cannot find {}; name the directory of a cargo package", manifest.display())
    })?;
    let dir = manifest.parent().context("a manifest has a directory")?;
    let workspace = describe(host, dir)?;
    let member = workspace.packages.iter().find(|member| member.manifest_path == manifest);
    let member = member.with_context(|| {
        format!("{} is a workspace with no package; name one of its members", dir.display())
    })?;

    let roots = workspace_roots(host, dir)?;
    let is_common = |base: &&Path| roots.iter().all(|root| root.starts_with(base));
    let base = dir.ancestors().find(is_common).context("the packages share no directory")?;
    let mut files = Files::new();
    for root in &roots {
        let prefix = root.strip_prefix(base)?;
        let tree = files::read_where(root, is_source)?;
        files.extend(tree.into_iter().map(|(path, bytes)| (prefix.join(path), bytes)));
    }
    let sources = editable(member, base, &files);
    Ok(Package { name: member.name.clone(), dir: dir.strip_prefix(base)?.into(), sources, files })
}

/// With `--no-deps` cargo writes no lock file.
fn describe(host: &Host, dir: &Path) -> Result<Workspace> {
    let json = host.read(host.cargo(dir).args(["metadata", "--no-deps", "--format-version=1"]))?;
    serde_json::from_str(&json).context("cannot understand `cargo metadata`")
}

fn workspace_roots(host: &Host, dir: &Path) -> Result<BTreeSet<PathBuf>> {
    let (mut roots, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![dir.to_owned()];
    while let Some(dir) = pending.pop() {
        if seen.insert(dir.clone()) {
            let workspace = describe(host, &dir)?;
            roots.insert(workspace.workspace_root);
            for member in workspace.packages {
                seen.extend(member.manifest_path.parent().map(Path::to_owned));
                pending.extend(member.dependencies.into_iter().filter_map(|d| d.path));
            }
        }
    }
    Ok(roots)
}

fn is_source(entry: &DirEntry) -> bool {
    let path = entry.path();
    let is_target = entry.file_name() == "target" && path.with_file_name("Cargo.toml").exists();
    entry.file_name() != ".git" && !is_target && !path.join("CACHEDIR.TAG").exists()
}

/// The Rust files beside and below the roots of the library and the binaries.
fn editable(member: &Member, base: &Path, files: &Files) -> Vec<PathBuf> {
    let is_built = |target: &&Target| {
        !["test", "bench", "example", "custom-build"].iter().any(|kind| target.kind[0] == *kind)
    };
    let (built, others): (Vec<_>, Vec<_>) = member.targets.iter().partition(is_built);
    let is_editable = |path: &&PathBuf| {
        let full = base.join(path);
        let is_below =
            |target: &&Target| target.src_path.parent().is_some_and(|d| full.starts_with(d));
        path.extension().is_some_and(|extension| extension == "rs")
            && built.iter().any(is_below)
            && !others.iter().any(|target| target.src_path == full)
    };
    files.keys().filter(is_editable).cloned().collect()
}
