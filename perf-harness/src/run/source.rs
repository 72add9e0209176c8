//! A benchmark's files, as they are when a run starts.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use support::workspace;
use tempfile::TempDir;
use xshell::Shell;

use crate::benchmark::{Benchmark, Config, Patch};
use crate::{digest, render, revisions};

pub(super) struct Source {
    /// What a copy is made from. For a user's package it is a snapshot, so that all sides see the
    /// same files while the owner works on, and it stands for `/`.
    pub dir: PathBuf,
    _snapshot: Option<TempDir>,
    /// Relative to `dir`.
    pub files: Vec<PathBuf>,
    /// The files beyond the benchmark's root that its patches change, as absolute paths.
    pub patched_outside: BTreeSet<PathBuf>,
    /// Of everything in the benchmark that can change a measurement.
    pub hash: String,
    /// Another hash of the same, which is never published.
    pub salt: String,
    /// The bytes of Rust, as a rough guide to the benchmark's cost.
    pub rust_bytes: u64,
}

impl Source {
    /// `cache_dir` and `work_dir` have no symbolic links.
    pub fn read(
        sh: &Shell,
        benchmark: &Benchmark,
        cache_dir: &Path,
        work_dir: &Path,
    ) -> Result<Source> {
        let is_ours = |path: &Path| {
            let is_cache = |it: PathBuf| it == cache_dir || it == work_dir;
            if path.is_dir() { path.canonicalize().is_ok_and(is_cache) } else { is_output(path) }
        };
        let checkout = tempfile::tempdir_in(work_dir)?;
        let origin = match benchmark.whole.as_ref().and_then(|whole| whole.revision.as_ref()) {
            Some(commit) => {
                revisions::check_out(sh, &benchmark.root, commit, checkout.path())?;
                checkout.path()
            }
            None => &benchmark.root,
        };
        let mut names = workspace::source_files(origin, is_ours)?;
        let (mut dir, mut files) = (benchmark.root.clone(), names.clone());
        let (mut snapshot, mut patched_outside) = (None, BTreeSet::new());
        if benchmark.is_users() {
            for patch in &benchmark.patches {
                let folder = &patch_folders(benchmark, patch)[0];
                let paths = patch.diff.files.iter().map(|file| folder.join(file));
                patched_outside.extend(paths.filter(|path| !path.starts_with(&benchmark.root)));
            }
            dir = snapshot.insert(tempfile::tempdir_in(work_dir)?).path().to_owned();
            let root = below_root(&benchmark.root);
            workspace::copy_files(origin, &dir.join(root), &names)?;
            let outside = patched_outside.iter().filter(|path| path.is_file());
            let outside = Vec::from_iter(outside.map(|path| below_root(path).to_owned()));
            workspace::copy_files(Path::new("/"), &dir, &outside)?;
            files = names.iter().map(|name| root.join(name)).chain(outside.clone()).collect();
            names.extend(outside.iter().filter_map(|path| path.file_name()).map(PathBuf::from));
        }

        let (mut parts, mut rust_bytes) = (Vec::new(), 0);
        for (name, file) in names.iter().zip(&files) {
            let bytes = fs_err::read(dir.join(file))?;
            rust_bytes +=
                if name.extension() == Some("rs".as_ref()) { bytes.len() as u64 } else { 0 };
            // The shell has just made an empty file of what our output is sent to.
            if !(benchmark.is_users() && bytes.is_empty()) {
                parts.push((name.to_string_lossy().into_owned(), digest::of_bytes(&bytes)));
            }
        }
        for patch in &benchmark.patches {
            parts.push((patch.name.clone(), digest::of_bytes(&patch.diff.text)));
        }
        parts.extend(benchmark.whole.iter().map(|it| (String::new(), digest::of_value(it))));
        let Config { cargo_opts, cargo_rustc_opts, cargo_toml, package, .. } = &benchmark.config;
        let hash = digest::of_value(&(&parts, cargo_opts, cargo_rustc_opts, cargo_toml, package));
        let salt = digest::of_value(&parts);
        Ok(Source { dir, _snapshot: snapshot, files, patched_outside, hash, salt, rust_bytes })
    }
}

/// Whether a file is a report or a log of an earlier run.
fn is_output(path: &Path) -> bool {
    const LOG_LINES: &[&str] = &["measuring (counter: ", "checking stored cells against"];
    let mut head = Vec::new();
    let read = |file: std::fs::File| file.take(8192).read_to_end(&mut head);
    if !path.is_file() || std::fs::File::open(path).and_then(read).is_err() {
        return false;
    }
    // A README may quote a run.
    let may_be_log =
        path.extension().is_none_or(|it| ["log", "out", "err", "txt"].iter().any(|e| it == *e));
    let is_ours = |line: &str| LOG_LINES.iter().any(|start| line.starts_with(start));
    render::is_report(&head)
        || path.ends_with("nohup.out")
        || (may_be_log && String::from_utf8_lossy(&head).lines().any(is_ours))
}

pub(super) fn below_root(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

/// The folders where the paths of `patch` may start, the likeliest first: the benchmark's root, the
/// package's folder, and any above that, since `git diff` starts at the repository's root.
pub(super) fn patch_folders(benchmark: &Benchmark, patch: &Patch) -> Vec<PathBuf> {
    let (root, package) = (&benchmark.root, benchmark.package_dir());
    let paths = |folder: &Path| Vec::from_iter(patch.diff.files.iter().map(|it| folder.join(it)));
    let is_possible = |folder: &&Path| {
        let is_repository = benchmark.is_users() && folder.join(".git").exists();
        let reaches_in =
            benchmark.is_users() && paths(folder).iter().any(|it| it.starts_with(root));
        folder != root && (folder.starts_with(root) || is_repository || reaches_in)
    };
    let others = package.ancestors().filter(is_possible).map(Path::to_owned);
    let mut folders: Vec<PathBuf> = [root.clone()].into_iter().chain(others).collect();
    folders.sort_by_cached_key(|folder| paths(folder).iter().filter(|it| !it.exists()).count());
    folders
}
