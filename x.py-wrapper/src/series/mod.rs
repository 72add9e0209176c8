//! A patch series: loading it, hashing what it changes, and working out the files it leaves.

mod message;
mod patch;
mod revisions;
mod topics;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use support::process;
use xshell::Shell;

pub(crate) use self::patch::Change;
pub use self::patch::Patch;
pub use self::topics::COVER_LETTER;
use crate::git::Git;
use crate::snapshot::{self, Entry, Snapshot};
use crate::{PIN, digest};

/// The file that lists a folder's patches in order.
pub(crate) const ORDER_FILE: &str = "series";

/// Patches, in the order in which they apply.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub patches: Vec<Patch>,
}

/// Where the series that `patched` names comes from.
#[derive(Clone, Debug)]
pub enum SeriesSource {
    /// `patches/` in this checkout of Evergreen, which also has the `compiler/` mirror.
    Checkout(PathBuf),
    Folder(PathBuf),
    /// The names and contents of the files that were in `patches/` when the binary was built.
    Embedded(&'static [(&'static str, &'static [u8])]),
}

impl SeriesSource {
    /// The checkout that `folder` is in, if any.
    pub fn checkout_around(folder: &Path) -> Option<SeriesSource> {
        let root = folder.ancestors().find(|root| root.join("x.py-wrapper/Cargo.toml").is_file());
        root.map(|root| SeriesSource::Checkout(root.to_owned()))
    }

    pub fn folder(&self) -> Option<PathBuf> {
        match self {
            SeriesSource::Checkout(root) => Some(root.join("patches")),
            SeriesSource::Folder(folder) => Some(folder.clone()),
            SeriesSource::Embedded(_) => None,
        }
    }

    pub fn load(&self) -> Result<Series> {
        match self {
            SeriesSource::Checkout(root) => Series::load(&root.join("patches")),
            SeriesSource::Folder(folder) => Series::load(folder),
            SeriesSource::Embedded(files) => Series::from_files(files),
        }
    }
}

impl Series {
    /// Reads a folder's `*.patch` files, in the order of its `series` file or else by name.
    pub fn load(folder: &Path) -> Result<Series> {
        let load = || {
            let mut found = Vec::new();
            for item in fs::read_dir(folder)? {
                let path = item?.path();
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                if is_series_file(&name) {
                    found.push((name, fs::read(&path)?));
                }
            }
            Series::from_files(&found)
        };
        load().with_context(|| format!("cannot load the patches in {}", folder.display()))
    }

    fn from_files(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Series> {
        let files: Vec<_> = files.iter().map(|file| (file.0.as_ref(), file.1.as_ref())).collect();
        let mut unused: Vec<_> = files.iter().filter(|file| is_patch(file.0)).collect();
        unused.sort();
        let order = match files.iter().find(|file| file.0.eq_ignore_ascii_case(ORDER_FILE)) {
            Some((_, listing)) => parse_order(listing).context("cannot read `series`")?,
            None => unused.iter().map(|file| file.0.to_owned()).collect(),
        };
        let mut patches: Vec<Patch> = Vec::new();
        for name in &order {
            let exact = unused.iter().position(|file| file.0 == name);
            let Some(index) =
                exact.or_else(|| unused.iter().position(|file| file.0.eq_ignore_ascii_case(name)))
            else {
                let repeated = patches.iter().any(|patch| patch.name.eq_ignore_ascii_case(name));
                ensure!(!repeated, "`series` lists {name} twice; remove one line");
                bail!("`series` lists {name}, but there is no such .patch file");
            };
            let (name, bytes) = unused.remove(index);
            patches.push(Patch::parse(name, bytes)?);
        }
        if let Some((name, _)) = unused.first() {
            bail!("{name} is not listed in `series`; list it or remove it");
        }
        Ok(Series { patches })
    }

    /// The hash of the changes that can affect the compiler; `None` if there are none.
    pub fn compiler_hash(&self) -> Option<String> {
        let mut relevant = self
            .changes()
            .filter(|change| change.paths.iter().any(|path| affects_compiler(path)))
            .map(|change| &change.normalized_diff)
            .peekable();
        relevant.peek().is_some().then(|| digest::short(relevant))
    }

    /// The hash of every change, tests included and commit messages not.
    pub(crate) fn changes_hash(&self) -> String {
        digest::short(self.changes().map(|change| &change.normalized_diff))
    }

    /// The hash of the patch files' names and whole contents.
    pub(crate) fn files_hash(&self) -> String {
        digest::short(self.patches.iter().flat_map(|p| [p.name.as_bytes(), &p.bytes[..]]))
    }

    pub(crate) fn paths(&self) -> BTreeSet<&Path> {
        self.changes().flat_map(|change| &change.paths).map(PathBuf::as_path).collect()
    }

    /// The paths that the series touches and that are gone after its last patch.
    pub(crate) fn removed_paths(&self) -> BTreeSet<&Path> {
        let mut removed = BTreeSet::new();
        for change in self.changes() {
            removed.remove(change.new_path());
            removed.extend(change.removed_path());
        }
        removed
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.patches.iter().flat_map(|patch| &patch.changes)
    }

    /// What each path that the series touches holds once it is applied to `source`.
    pub(crate) fn outcome(&self, sh: &Shell, source: &Path) -> Result<Snapshot> {
        let scratch = tempfile::tempdir()?;
        let tree = scratch.path().join("tree");
        for path in self.paths() {
            Entry::read(&source.join(path))?.put(&tree, path)?;
        }
        self.apply_in(sh, &tree, &[])?;
        self.paths().into_iter().map(|p| Ok((p.to_owned(), Entry::read(&tree.join(p))?))).collect()
    }

    /// The part of the [outcome](Self::outcome) that can affect the compiler and is not as it was.
    pub(crate) fn compiler_changes(&self, sh: &Shell, source: &Path) -> Result<Snapshot> {
        let mut changes = Snapshot::new();
        for (path, entry) in self.outcome(sh, source)? {
            if affects_compiler(&path) && entry != Entry::read(&source.join(&path))? {
                changes.insert(path, entry);
            }
        }
        Ok(changes)
    }

    /// The contents of a folder that the series creates, which takes no source to work out.
    pub(crate) fn added_folder(&self, sh: &Shell, folder: &str) -> Result<Snapshot> {
        let scratch = tempfile::tempdir()?;
        let tree = scratch.path().join("tree");
        self.apply_in(sh, &tree, &[&format!("--include={folder}/*")])?;
        snapshot::read(&tree.join(folder), &[])
    }

    /// Applies the patches to a plain folder, using its parent as scratch space.
    fn apply_in(&self, sh: &Shell, tree: &Path, options: &[&str]) -> Result<()> {
        fs::create_dir_all(tree)?;
        let file = tree.with_extension("patch");
        for patch in &self.patches {
            fs::write(&file, &patch.bytes)?;
            let mut command = Git::isolated(sh, tree).command(["apply"]);
            command.args(options).arg(&file);
            let output = process::output(command)?;
            ensure!(
                output.succeeded(),
                "{} does not apply to rustc {} after the patches before it:\n{}\n\
                 Run `evergreen edit` to resolve the conflict in a git tree. If this is an `only:` \
                 side, the patch lacks a `Needs` trailer.",
                patch.name,
                PIN.version,
                String::from_utf8_lossy(&output.stderr).trim_end()
            );
        }
        Ok(())
    }
}

fn is_series_file(name: &str) -> bool {
    name.eq_ignore_ascii_case(ORDER_FILE) || is_patch(name)
}

fn is_patch(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".patch") && !name.starts_with('.')
}

fn parse_order(listing: &[u8]) -> Result<Vec<String>> {
    let text = String::from_utf8(patch::undo_conversions(listing)?)?;
    let names = text.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#'));
    Ok(names.map(str::to_owned).collect())
}

/// Errs towards yes: a wrong yes costs a build, a wrong no measures the wrong compiler.
fn affects_compiler(path: &Path) -> bool {
    let elsewhere = ["src/doc", "src/etc", "src/librustdoc", "src/tools"];
    let inert = ["tests", "tests.rs", "benches", "README.md"];
    let top_level_doc = path.iter().count() == 1 && path.extension().is_some_and(|e| e == "md");
    !(top_level_doc
        || elsewhere.iter().any(|folder| path.starts_with(folder))
        || path.iter().any(|part| inert.iter().any(|name| part == *name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &[u8] = b"From 0\n\n---\ndiff --git a/x b/x\nnew file mode 100644\n";

    fn with_order(listing: &str) -> Result<Series> {
        Series::from_files(&[
            ("1-a.patch", PATCH),
            ("2-ab.patch", PATCH),
            ("series", listing.as_bytes()),
        ])
    }

    #[test]
    fn the_order_file_must_match_the_folder() {
        for (listing, expected) in [
            ("1-a.patch", "2-ab.patch is not listed"),
            ("1-a.patch\n1-a.patch", "twice"),
            ("3.patch", "no such .patch file"),
        ] {
            let message = with_order(listing).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        let series = with_order("\u{feff}# order\r\n2-AB.patch\r\n\r\n1-a.patch\r\n").unwrap();
        assert_eq!(series.patches[0].name, "2-ab.patch");
    }

    #[test]
    fn tests_and_docs_do_not_affect_the_compiler() {
        for path in ["Cargo.lock", "compiler/a/src/test.rs", "compiler/a/E1.md", "src/version"] {
            assert!(affects_compiler(Path::new(path)), "{path}");
        }
        for path in ["tests/ui/a.rs", "compiler/a/src/b/tests.rs", "src/doc/a.md", "RELEASES.md"] {
            assert!(!affects_compiler(Path::new(path)), "{path}");
        }
    }
}
