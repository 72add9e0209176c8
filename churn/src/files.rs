//! Directory trees held in memory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// File contents by relative path. Successive trees share the files they have in common.
pub type Files = BTreeMap<PathBuf, Arc<[u8]>>;

/// Reads every file below `dir`, leaving out the entries that `keep` rejects.
pub(crate) fn read_where(dir: &Path, keep: impl Fn(&DirEntry) -> bool) -> Result<Files> {
    let mut files = Files::new();
    let walk = WalkDir::new(dir).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || keep(entry)) {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that dangles or loops holds nothing to build.
            Err(error) if error.depth() > 0 && error.path().is_some_and(Path::is_symlink) => {
                continue;
            }
            Err(error) => return Err(error).context(format!("cannot list {}", dir.display())),
        };
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(dir)?.to_owned(), read(entry.path())?.into());
        }
    }
    Ok(files)
}

pub(crate) fn read_all(dir: &Path) -> Result<Files> {
    read_where(dir, |_| true)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the files of `new` that `old` lacks or has otherwise.
pub(crate) fn write_changed(dir: &Path, old: &Files, new: &Files) -> Result<()> {
    new.iter()
        .filter(|&(path, bytes)| old.get(path) != Some(bytes))
        .try_for_each(|(path, bytes)| write(&dir.join(path), bytes))
}

/// Turns `dir`, which holds `old`, into `new`, and touches no file that stays the same.
pub(crate) fn update(dir: &Path, old: &Files, new: &Files) -> Result<()> {
    for path in old.keys().filter(|path| !new.contains_key(*path)) {
        let path = dir.join(path);
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    write_changed(dir, old, new)
}

/// Runs `work` with `dir` moved to `aside`, and puts it back in place of what `work` left there.
pub(crate) fn keeping<T>(dir: &Path, aside: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let rename = |from: &Path, to: &Path| {
        fs::rename(from, to).with_context(|| format!("cannot move {}", from.display()))
    };
    rename(dir, aside)?;
    let result = work()?;
    empty_dir(dir)?;
    rename(aside, dir)?;
    Ok(result)
}

/// Leaves an empty directory at `dir`.
pub(crate) fn empty_dir(dir: &Path) -> Result<()> {
    if dir.exists() {
        fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))?;
    }
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))
}
