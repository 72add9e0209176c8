//! Writing and moving the cache's files.

use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;
use support::files::write_atomically;
use walkdir::WalkDir;

/// Leaves a file that already has these bytes untouched.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes.as_ref()) {
        return Ok(());
    }
    write_atomically(path, bytes)
}

/// `None` if the file is missing.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    serde_json::from_str(&support::text::read(path)?)
        .with_context(|| format!("{} is damaged", path.display()))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Creates the folder around `to` if need be.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(Path::new(".")))?;
    Ok(fs::rename(from, to)?)
}

/// Copies a folder. Links to files become files, and links to folders are left out.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for item in WalkDir::new(from) {
        let item = item?;
        let destination = to.join(item.path().strip_prefix(from)?);
        if item.file_type().is_dir() {
            fs::create_dir_all(&destination)?;
        } else if item.path().is_file() {
            fs::copy(item.path(), &destination)?;
        }
    }
    Ok(())
}
