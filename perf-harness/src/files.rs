//! Reading, writing, hashing and copying files, with errors that name them.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Replaces `path` whole, so that a reader never sees half a file.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Ok(fs::write(path, bytes)?);
        }
        let mut file = temporary_beside(path)?;
        file.write_all(bytes)?;
        file.persist(path).map_err(|error| error.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now if [`write_atomically`] could not create `path` later.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(anyhow!("it is a folder; name a file")),
        Ok(existing) if !existing.is_file() => Ok(()),
        _ => temporary_beside(path).map(drop),
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

fn temporary_beside(path: &Path) -> Result<tempfile::NamedTempFile> {
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    Ok(tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(dir)?)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Reads a file that a person may have saved, without its byte-order mark.
pub(crate) fn read_without_mark(path: &Path) -> Result<Vec<u8>> {
    let bytes = read(path)?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(anyhow!("{} is UTF-16; save it as UTF-8", path.display()));
    }
    Ok(bytes.strip_prefix(BYTE_ORDER_MARK).map_or_else(|| bytes.clone(), <[u8]>::to_vec))
}

/// Reads UTF-8 text, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read_without_mark(path)?)
        .map_err(|_| anyhow!("{} is not UTF-8; save it as UTF-8", path.display()))
}

/// The entries of a folder, sorted.
pub(crate) fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = || fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect();
    let entries: std::io::Result<Vec<PathBuf>> = entries();
    let mut entries = entries.with_context(|| format!("cannot list {}", dir.display()))?;
    entries.sort();
    Ok(entries)
}

pub(crate) fn create_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))
}

/// Removes a file or a folder, if it exists.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Sixteen hex digits that stand for `value`.
pub(crate) fn key_of(value: &impl Serialize) -> String {
    short_hash(&serde_json::to_vec(value).expect("keys are plain data"))
}

pub(crate) fn short_hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A package's files, sorted and relative to `root`, without build output and version control.
pub(crate) fn source_files(root: &Path) -> Result<Vec<PathBuf>> {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name();
        let is_output = (entry.depth() == 1 && name == "target")
            || (entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists());
        entry.depth() == 0 || !(is_output || name == ".git")
    };
    let mut files = Vec::new();
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_source) {
        let is_dangling = |error: &walkdir::Error| error.path().is_some_and(Path::is_symlink);
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                files.push(entry.path().strip_prefix(root)?.to_owned());
            }
            Err(error) if !is_dangling(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(files)
}

/// Makes `to` hold the source files of `from`. Equal files are left alone: cargo goes by time.
pub(crate) fn mirror(from: &Path, to: &Path) -> Result<()> {
    create_dir(to)?;
    for file in source_files(to)? {
        // A lock file that cargo generated keeps the versions steady from run to run.
        if !from.join(&file).exists() && file != Path::new("Cargo.lock") {
            remove(&to.join(file))?;
        }
    }
    for file in source_files(from)? {
        let (original, copy) = (from.join(&file), to.join(&file));
        let bytes = read(&original)?;
        if fs::read(&copy).ok().as_ref() != Some(&bytes) {
            create_dir(copy.parent().unwrap_or(to))?;
            write(&copy, bytes)?;
            let mode = original.metadata()?.permissions().mode() | 0o200;
            fs::set_permissions(&copy, fs::Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}

/// Makes `to` a snapshot of `from`. Hard links will do, as rustc never alters a finished session.
pub(crate) fn snapshot(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    if !from.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            create_dir(&target)?;
        } else if fs::hard_link(entry.path(), &target).is_err() {
            fs::copy(entry.path(), &target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
    }
    Ok(())
}
