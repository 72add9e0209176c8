//! Putting a copy and its target folder back as they were, times included, since cargo goes by them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use support::files;
use tempfile::TempDir;
use walkdir::WalkDir;

pub(super) struct Snapshot {
    root: PathBuf,
    folders: &'static [&'static str],
    entries: BTreeMap<PathBuf, Entry>,
    /// Holds each file at its path below `root`.
    contents: TempDir,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    modified: SystemTime,
    /// `None` for a folder.
    bytes: Option<u64>,
}

impl Snapshot {
    /// Of these folders of `root`, without their symbolic links. It is kept in `store`.
    pub fn take(root: &Path, folders: &'static [&str], store: &Path) -> Result<Snapshot> {
        let (entries, contents) = (list(root, folders)?, tempfile::tempdir_in(store)?);
        for (path, entry) in &entries {
            entry.duplicate(path, root, contents.path())?;
        }
        Ok(Snapshot { root: root.to_owned(), folders, entries, contents })
    }

    /// Touches only what has changed.
    pub fn restore(&self) -> Result<()> {
        let now = list(&self.root, self.folders)?;
        let changed = Vec::from_iter(self.entries.iter().filter(|it| now.get(it.0) != Some(it.1)));
        for (path, entry) in &now {
            let is_folder = |it: &Entry| it.bytes.is_none();
            let then = self.entries.get(path);
            if then.is_none_or(|then| then != entry && !(is_folder(then) && is_folder(entry))) {
                files::remove(&self.root.join(path))?;
            }
        }
        for (path, entry) in &changed {
            entry.duplicate(path, self.contents.path(), &self.root)?;
        }
        // Replacing a file has changed the time of its folder.
        let folders = self.entries.iter().filter(|(_, entry)| entry.bytes.is_none());
        for (path, entry) in changed.into_iter().chain(folders) {
            fs_err::File::open(self.root.join(path))?.set_modified(entry.modified)?;
        }
        Ok(())
    }
}

impl Entry {
    fn duplicate(&self, path: &Path, from: &Path, to: &Path) -> Result<()> {
        // rustc replaces these files and never writes into them, so a hard link keeps them.
        let is_immutable = path.starts_with("target")
            && (path.iter().any(|part| part == "incremental")
                || path.extension().is_some_and(|it| it == "rlib" || it == "rmeta"));
        let (from, to) = (from.join(path), to.join(path));
        if self.bytes.is_none() {
            fs_err::create_dir_all(to)?;
        } else if is_immutable {
            fs_err::hard_link(from, to)?;
        } else {
            fs_err::copy(from, to)?;
        }
        Ok(())
    }
}

fn list(root: &Path, folders: &[&str]) -> Result<BTreeMap<PathBuf, Entry>> {
    let mut entries = BTreeMap::new();
    for item in folders.iter().flat_map(|folder| WalkDir::new(root.join(folder))) {
        let item = item?;
        let metadata = item.metadata()?;
        if metadata.is_file() || metadata.is_dir() {
            let bytes = metadata.is_file().then_some(metadata.len());
            let entry = Entry { modified: metadata.modified()?, bytes };
            entries.insert(item.path().strip_prefix(root)?.to_owned(), entry);
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn contents_and_times_come_back_and_later_files_go() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name: &str| dir.path().join("target").join(name);
        fs::create_dir_all(path("incremental/old")).unwrap();
        for name in ["incremental/old/graph", "stamp", "a.rmeta"] {
            fs::write(path(name), name).unwrap();
            fs::File::open(path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        let snapshot = Snapshot::take(dir.path(), &["target"], dir.path()).unwrap();

        for _ in 0..2 {
            fs::rename(path("incremental/old"), path("incremental/new")).unwrap();
            fs::write(path("stamp"), "other").unwrap();
            fs::File::open(path("a.rmeta")).unwrap().set_modified(SystemTime::now()).unwrap();
            snapshot.restore().unwrap();
            assert!(list(dir.path(), &["target"]).unwrap() == snapshot.entries);
            assert_eq!(fs::read_to_string(path("stamp")).unwrap(), "stamp");
        }
    }
}
