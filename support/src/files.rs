//! The few file operations that `fs_err` lacks.

use std::fs::Permissions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;

/// Replaces `path` whole, so that a reader never sees half a file, and creates its folder. A device
/// or a pipe is written to.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, bytes.as_ref(), 0o666)
}

/// Like [`write_atomically`], for a script. Call it before starting threads that run processes: a
/// script cannot be run while a forked child still holds it open for writing.
pub fn write_executable(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, bytes.as_ref(), 0o777)
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Ok(std::fs::write(path, bytes)?);
        }
        let mut file = temporary_beside(path, mode)?;
        file.as_file_mut().write_all(bytes)?;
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
        _ => temporary_beside(path, 0o666).map(drop),
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

fn temporary_beside(path: &Path, mode: u32) -> Result<NamedTempFile> {
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(dir)?;
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?)
}

/// The entries of a folder, sorted.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs_err::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

/// The entries of a folder that have this extension, sorted.
pub fn list_with_extension(dir: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut entries = list(dir)?;
    entries.retain(|entry| entry.extension() == Some(extension.as_ref()));
    Ok(entries)
}

/// Removes a file, a link or a folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    match if is_folder { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) } {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

/// Leaves an empty folder at `dir`.
pub fn empty_dir(dir: &Path) -> Result<()> {
    remove(dir)?;
    Ok(fs_err::create_dir_all(dir)?)
}

/// Bytes free on the file system that holds, or would hold, `path`.
pub fn free_space(path: &Path) -> Option<u64> {
    let stats = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}
