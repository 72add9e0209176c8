//! Looks into an incremental directory. It knows rustc's session protocol, and no file format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;

/// The finalized sessions in `cache`, oldest first.
pub(crate) fn sessions(cache: &Path) -> Vec<PathBuf> {
    let is_finalized = |path: &PathBuf| path.is_dir() && !name(path).ends_with("-working");
    let mut sessions: Vec<_> =
        entries(cache).iter().flat_map(|krate| entries(krate)).filter(is_finalized).collect();
    sessions.sort_by_key(|path| name(path));
    sessions
}

/// The entries of a directory in order of name; none if it is missing.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// How the files of the code generator and of the metadata end. Any other is a cache file.
pub(crate) const WORK_PRODUCTS: &[&str] =
    &[".o", ".bc", ".rmeta", ".dwo", ".s", ".ll", "thin-lto-past-keys.bin"];

pub(crate) fn is_work_product(path: &Path) -> bool {
    work_product_type(path).is_some()
}

/// Which of [`WORK_PRODUCTS`] a file is.
pub(crate) fn work_product_type(path: &Path) -> Option<&'static str> {
    let name = name(path);
    WORK_PRODUCTS.iter().copied().find(|end| name.ends_with(end))
}

/// The files of the finalized sessions, as they were before a build.
///
/// Each is held by a hard link of ours, so a write through the new session's link is seen even
/// after the old session is deleted.
pub(crate) struct Seal {
    cache: PathBuf,
    files: Vec<Sealed>,
}

struct Sealed {
    path: PathBuf,
    link: PathBuf,
    bytes: Vec<u8>,
}

impl Seal {
    pub(crate) fn new(cache: &Path, links: &Path) -> Result<Seal> {
        files::empty_dir(links)?;
        let mut files = Vec::new();
        for path in sessions(cache).iter().flat_map(|session| entries(session)) {
            let link = links.join(files.len().to_string());
            fs::hard_link(&path, &link)
                .context("the scratch directory has no hard links; set TMPDIR")?;
            files.push(Sealed { bytes: files::read(&link)?, path, link });
        }
        Ok(Seal { cache: cache.to_owned(), files })
    }

    /// The names of the files that were written to, or that the newest session has lost.
    ///
    /// Stock rustc writes to inherited LTO files in every optimized build. That does harm only if
    /// no newer session follows, so only then does a work product count.
    pub(crate) fn altered(&self) -> Vec<String> {
        let newest = sessions(&self.cache).pop();
        let is_altered = |file: &&Sealed| {
            let differs = |path: &Path| fs::read(path).ok().as_ref() != Some(&file.bytes);
            if file.path.parent() == newest.as_deref() {
                differs(&file.link) || differs(&file.path)
            } else {
                !is_work_product(&file.path) && differs(&file.link)
            }
        };
        self.files.iter().filter(is_altered).map(|file| name(&file.path)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_through_an_inherited_link_breaks_the_seal() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let (cache, inherited) = (dir.path().join("cache"), dir.path().join("inherited"));
        let session = cache.join("crate/s-1-2-3");
        for name in ["graph", "values", "unit.o"] {
            files::write(&session.join(name), name)?;
        }
        let seal = Seal::new(&cache, &dir.path().join("links"))?;
        fs::hard_link(session.join("values"), &inherited)?;
        fs::remove_dir_all(&session)?;
        assert!(seal.altered().is_empty());
        fs::write(inherited, "rewritten")?;
        assert_eq!(seal.altered(), ["values"]);
        Ok(())
    }

    #[test]
    fn a_work_product_counts_until_a_newer_session_is_finalized() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let cache = dir.path().join("cache");
        let bitcode = cache.join("crate/s-1-2-3/unit.pre-lto.bc");
        files::write(&bitcode, "old")?;
        let seal = Seal::new(&cache, &dir.path().join("links"))?;
        fs::write(bitcode, "new")?;
        fs::create_dir(cache.join("crate/s-2-2-working"))?;
        assert_eq!(seal.altered(), ["unit.pre-lto.bc"]);
        fs::create_dir(cache.join("crate/s-2-2-3"))?;
        assert!(seal.altered().is_empty());
        Ok(())
    }
}
