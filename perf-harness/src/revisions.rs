//! A user's workspace as git has it: its files at one commit, and the commits after that as edits.
//!
//! Nothing here writes to the repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use support::process;
use xshell::{Shell, cmd};

use crate::benchmark::Patch;

/// The commit before the range, and a patch for each commit of it that changes a file below `root`.
/// Of a merge, only the first parent is followed.
pub(crate) fn patches_of(sh: &Shell, root: &Path, range: &str) -> Result<(String, Vec<Patch>)> {
    let example = "name a range of the repository around the workspace, such as HEAD~10..HEAD";
    let list = cmd!(
        sh,
        "git -C {root} rev-list --first-parent --reverse --parents --end-of-options {range} --"
    );
    let listing = process::read(list).with_context(|| format!("cannot list {range}; {example}"))?;
    let (mut start, mut patches) = (None, Vec::new());
    for line in listing.lines() {
        let mut ids = line.split(' ');
        let (commit, parent) = ids.next().zip(ids.next()).with_context(|| {
            format!("{range} reaches back to a commit that has no parent here; {example}")
        })?;
        start.get_or_insert(parent.to_owned());
        let diff = |form: &[&str]| {
            let git = cmd!(sh, "git -C {root} diff-tree -r --relative --ignore-submodules");
            process::read_bytes(git.args(form).args([parent, commit]))
        };
        let names = diff(&["--name-only", "-z"])?;
        let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        let files: BTreeSet<_> = names.map(|name| OsStr::from_bytes(name).into()).collect();
        if !files.is_empty() {
            let (name, text) = (commit[..10].to_owned(), diff(&["--patch", "--text"])?);
            let diff = support::patch::Patch { path: name.clone().into(), text, files };
            patches.push(Patch { name, diff });
        }
    }
    ensure!(!patches.is_empty(), "no commit of {range} changes {}; {example}", root.display());
    Ok((start.unwrap_or_default(), patches))
}

/// Writes the files that are below `root` in `commit` to the empty folder `to`.
pub(crate) fn check_out(sh: &Shell, root: &Path, commit: &str, to: &Path) -> Result<()> {
    let read = |args: &[&str]| process::read(cmd!(sh, "git -C {root} rev-parse {args...}"));
    let tree = read(&[&format!("{commit}:./")])
        .with_context(|| format!("{commit} has no {}; start the range later", root.display()))?;
    let (repository, scratch) = (read(&["--absolute-git-dir"])?, tempfile::tempdir()?);
    let git = |args: &[&str]| {
        let command = cmd!(
            sh,
            "git -C {to} --git-dir {repository} --work-tree {to} -c core.splitIndex=false {args...}"
        );
        process::read(command.env("GIT_INDEX_FILE", scratch.path().join("index")))
    };
    git(&["read-tree", "--no-sparse-checkout", &tree])?;
    git(&["checkout-index", "--all"]).map(drop)
}
