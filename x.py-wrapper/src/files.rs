//! File operations whose errors name the path, and whose writes are all or nothing.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::digest;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// What a path holds, as far as git tells paths apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Absent,
    File { bytes: Vec<u8>, executable: bool },
    Link(PathBuf),
}

impl Entry {
    pub fn read(path: &Path) -> Result<Entry> {
        let read = || {
            let metadata = fs::symlink_metadata(path)?;
            Ok::<_, std::io::Error>(if metadata.is_symlink() {
                Entry::Link(fs::read_link(path)?)
            } else if metadata.is_dir() {
                Entry::Absent
            } else {
                let executable = metadata.permissions().mode() & 0o100 != 0;
                Entry::File { bytes: fs::read(path)?, executable }
            })
        };
        match read() {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Entry::Absent)
            }
            entry => entry.with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Makes `root/path` hold this entry, leaving it untouched if it already does.
    pub fn put(&self, root: &Path, path: &Path) -> Result<()> {
        let full = root.join(path);
        if Entry::read(&full)? == *self {
            return Ok(());
        }
        match self {
            Entry::File { bytes, executable } => {
                replace(&full, bytes, if *executable { 0o755 } else { 0o644 })
            }
            Entry::Link(target) => {
                remove(&full)?;
                create_dir(full.parent().unwrap_or(root))?;
                symlink(target, &full).with_context(|| format!("cannot link {}", full.display()))
            }
            Entry::Absent => {
                remove(&full)?;
                // Folders go with their last file, as in git.
                for parent in full.ancestors().skip(1).take_while(|&parent| parent != root) {
                    if fs::remove_dir(parent).is_err() {
                        break;
                    }
                }
                Ok(())
            }
        }
    }

    pub fn digest(&self) -> String {
        match self {
            Entry::Absent => digest::short(["absent"]),
            Entry::File { bytes, executable } => digest::short([&[*executable as u8], &bytes[..]]),
            Entry::Link(target) => digest::short([b"link", target.as_os_str().as_bytes()]),
        }
    }
}

/// Entries by their path relative to some root.
pub(crate) type Snapshot = BTreeMap<PathBuf, Entry>;

/// Everything under `root`, but for the top-level names in `skip`. Empty if `root` is missing.
pub(crate) fn snapshot(root: &Path, skip: &[&str]) -> Result<Snapshot> {
    let mut entries = Snapshot::new();
    if !root.exists() {
        return Ok(entries);
    }
    let walk = WalkDir::new(root).min_depth(1).into_iter();
    for item in walk.filter_entry(|e| e.depth() > 1 || !skip.iter().any(|s| e.file_name() == *s)) {
        let item = item?;
        if !item.file_type().is_dir() {
            entries.insert(item.path().strip_prefix(root)?.to_owned(), Entry::read(item.path())?);
        }
    }
    Ok(entries)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes.as_ref()) {
        return Ok(());
    }
    replace(path, bytes.as_ref(), 0o644)
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let attempt = || {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(path).map_err(|error| error.error)
    };
    attempt().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// `None` if the file is missing.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = read(path)?;
    serde_json::from_slice(bytes.strip_prefix(BOM).unwrap_or(&bytes))
        .with_context(|| format!("{} is damaged", path.display()))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    create_dir(to.parent().unwrap_or(Path::new(".")))?;
    fs::rename(from, to)
        .with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Removes a file, link or folder, if there is one.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
    }
    .with_context(|| format!("cannot remove {}", path.display()))
}

/// Bytes free on the file system that holds, or would hold, `path`.
pub(crate) fn free_space(path: &Path) -> Option<u64> {
    let stats = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}
