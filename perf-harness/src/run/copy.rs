//! The copy of a benchmark that is built, and the edits made to it.
//!
//! The copy of a user's package lies at the package's own absolute path below the copy's folder,
//! among links to all that surrounds the original. So `../shared` and `git describe` work as they
//! do for its owner. What a build script writes into the copy stays there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use support::{files, workspace};

use super::source::{below_root, patch_folders};
use super::spec::BuildSpec;
use crate::benchmark::Patch;
use crate::digest;

pub(super) struct SourceCopy<'a> {
    spec: &'a BuildSpec<'a>,
    dir: PathBuf,
    /// Exists while the copy has no edit, and tells what it was made from.
    stamp_file: PathBuf,
    stamp: String,
    links: Vec<PathBuf>,
    /// What each edited file held before, if it existed.
    originals: BTreeMap<PathBuf, Option<(Vec<u8>, Permissions)>>,
    written: BTreeSet<PathBuf>,
}

impl<'a> SourceCopy<'a> {
    /// Keeps the copy in `dir` if it is up to date, since cargo goes by the times of files.
    pub fn open(spec: &'a BuildSpec<'a>, dir: PathBuf) -> Result<SourceCopy<'a>> {
        let (source, stamp_file) = (spec.source, dir.with_extension("stamp"));
        // A new copy also has cargo run the build scripts again, which may read any variable.
        let variables = spec.benchmark().is_users().then_some(&spec.environment.variables);
        let stamp = digest::of_value(&(&source.hash, variables.map(Vec::from_iter)));
        let is_current = std::fs::read_to_string(&stamp_file).is_ok_and(|old| old == stamp);
        let (links, originals, written) = Default::default();
        let mut copy = SourceCopy { spec, dir, stamp_file, stamp, links, originals, written };
        if !is_current {
            files::remove(&copy.stamp_file)?;
            files::empty_dir(&copy.dir)?;
        }
        // Empty files are in no hash, and so may be new.
        let is_missing = |file: &&PathBuf| !copy.dir.join(file).exists();
        let missing = Vec::from_iter(source.files.iter().filter(is_missing).cloned());
        workspace::copy_files(&source.dir, &copy.dir, &missing)?;
        if spec.benchmark().is_users() {
            copy.link_surroundings()?;
        }
        fs_err::write(&copy.stamp_file, &copy.stamp)?;
        Ok(copy)
    }

    /// The place of one of the benchmark's paths in the copy.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        let benchmark = self.spec.benchmark();
        let inside = original.strip_prefix(&benchmark.root).ok().filter(|_| !benchmark.is_users());
        self.dir.join(inside.unwrap_or(below_root(original))).components().collect()
    }

    /// For a user's package, the opposite of [`SourceCopy::path_of`].
    pub fn original_of(&self, path: &Path) -> Option<PathBuf> {
        let below = path.strip_prefix(&self.dir).ok().filter(|_| self.spec.benchmark().is_users());
        below.map(|path| Path::new("/").join(path))
    }

    /// Whether `path` is in the copy itself, where it may be edited.
    pub fn holds(&self, path: &Path) -> bool {
        let existing = path.ancestors().find_map(|path| path.canonicalize().ok());
        existing.is_some_and(|path| path.starts_with(&self.dir))
    }

    fn link_surroundings(&mut self) -> Result<()> {
        let (root, source) = (&self.spec.benchmark().root, self.spec.source);
        // A build script may expect a folder that is empty so far.
        let inside = source.files.iter().map(|file| Path::new("/").join(file));
        let inside = inside.filter_map(|file| Some(file.parent()?.to_owned()));
        for folder in BTreeSet::from_iter(inside).iter().filter(|it| it.starts_with(root)) {
            let is_empty = |it: &&PathBuf| it.read_dir().is_ok_and(|mut it| it.next().is_none());
            for empty in files::list(folder).unwrap_or_default().iter().filter(is_empty) {
                fs_err::create_dir_all(self.path_of(empty))?;
            }
        }

        let copied = source.patched_outside.iter().chain([root]);
        let folders = BTreeSet::from_iter(copied.flat_map(|path| path.ancestors().skip(1)));
        for folder in &folders {
            fs_err::create_dir_all(self.path_of(folder))?;
        }
        let entries = folders.iter().flat_map(|folder| files::list(folder).unwrap_or_default());
        for original in entries.chain(Some(root.join(".git")).filter(|git| git.exists())) {
            let link = self.path_of(&original);
            if link.symlink_metadata().is_err() {
                fs_err::os::unix::fs::symlink(original, &link)?;
            }
            self.links.extend(link.is_symlink().then_some(link));
        }
        Ok(())
    }

    /// Notes a file that is about to change, so that [`SourceCopy::undo`] can put it back.
    pub fn remember(&mut self, path: &Path) -> Result<()> {
        files::remove(&self.stamp_file)?;
        if !self.originals.contains_key(path) {
            let read =
                || -> Result<_> { Ok((fs_err::read(path)?, path.metadata()?.permissions())) };
            self.originals.insert(path.to_owned(), path.is_file().then(read).transpose()?);
        }
        Ok(())
    }

    pub fn write(&mut self, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        ensure!(
            self.holds(path),
            "{} is outside the workspace, so it cannot be edited",
            path.display()
        );
        self.remember(path)?;
        self.written.insert(path.to_owned());
        Ok(fs_err::write(path, contents)?)
    }

    /// Writes a file as it is, which has cargo rebuild what reads it.
    pub fn save_again(&mut self, path: &Path) -> Result<()> {
        self.write(path, fs_err::read(path)?)
    }

    /// The files that were edited since this was last called.
    pub fn take_written(&mut self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.written)
    }

    /// Applies `patch` in the first folder where all of it fits.
    pub fn apply(&mut self, patch: &Patch) -> Result<()> {
        let mut first_error = None;
        for folder in patch_folders(self.spec.benchmark(), patch) {
            let folder = self.path_of(&folder);
            let paths = Vec::from_iter(patch.diff.files.iter().map(|file| folder.join(file)));
            if paths.iter().all(|path| self.holds(path)) {
                paths.iter().try_for_each(|path| self.remember(path))?;
                match patch.diff.apply(&self.spec.options.shell.get(), &folder) {
                    Ok(()) => {
                        self.written.extend(paths);
                        return Ok(());
                    }
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!("`{}` edits through a link", patch.name)))
    }

    /// Takes back every edit.
    pub fn undo(&mut self) -> Result<()> {
        for (path, original) in &self.originals {
            match original {
                Some((bytes, _)) if std::fs::read(path).is_ok_and(|now| now == *bytes) => {}
                Some((bytes, permissions)) => {
                    files::write_atomically(path, bytes)?;
                    fs_err::set_permissions(path, permissions.clone())?;
                }
                None => files::remove(path)?,
            }
        }
        if !std::mem::take(&mut self.originals).is_empty() {
            fs_err::write(&self.stamp_file, &self.stamp)?;
        }
        Ok(())
    }
}

impl Drop for SourceCopy<'_> {
    /// A copy that cannot be restored has no stamp, and is made anew. The links go, since a tool
    /// that walks the cache would follow them over the whole disk.
    fn drop(&mut self) {
        let _ = self.undo();
        self.links.iter().for_each(|link| drop(std::fs::remove_file(link)));
    }
}
