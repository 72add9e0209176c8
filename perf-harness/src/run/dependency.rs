//! The dependency that the scenario `incr-dependency` edits.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use support::workspace;

use super::cargo::Invocation;
use super::copy::SourceCopy;
use super::edits;
use crate::result::Stage;

pub(super) struct Dependency {
    name: String,
    root_file: PathBuf,
    published: Option<Published>,
}

/// A registry's package, for which a copy stands in.
struct Published {
    package: String,
    original: PathBuf,
    copy: PathBuf,
}

impl Dependency {
    /// Prefers one inside the benchmark to one from the default registry, which is copied to `dir`.
    pub fn choose(invocation: &Invocation, copy: &SourceCopy<'_>, dir: PathBuf) -> Result<Self> {
        let libraries = || invocation.direct_libraries();
        if let Some(local) = libraries().find(|it| copy.holds(it.target.src_path.as_ref())) {
            let (name, root_file) = (local.target.name.clone(), local.target.src_path.clone());
            return Ok(Dependency { name, root_file: root_file.into(), published: None });
        }
        let published = libraries().find_map(|library| {
            let (registry, package) = library.package_id.repr.split_once('#')?;
            let package = package.split_once('@').filter(|_| registry.contains("/rust-lang/"))?.0;
            let folder = library.manifest_path.parent()?;
            let root_file = dir.join(library.target.src_path.strip_prefix(folder).ok()?);
            let published = Published {
                package: package.to_owned(),
                original: folder.into(),
                copy: dir.clone(),
            };
            Some(Dependency {
                name: library.target.name.clone(),
                root_file,
                published: Some(published),
            })
        });
        published.context("it has no library dependency to edit").context(Stage::Inapplicable)
    }

    /// The package that cargo is to take from a folder, and that folder.
    pub fn replacement(&self) -> Option<(&str, &Path)> {
        self.published.as_ref().map(|it| (it.package.as_str(), it.copy.as_path()))
    }

    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }

    /// Makes the copy of a registry's package equal to the original, and has cargo build it again.
    pub fn restore(&self) -> Result<()> {
        if let Some(Published { original, copy, .. }) = &self.published {
            workspace::copy_files(original, copy, &workspace::source_files(original, |_| false)?)?;
        }
        Ok(fs_err::File::open(&self.root_file)?.set_modified(SystemTime::now())?)
    }

    /// Adds a function, and says where.
    pub fn edit(&self, benchmark: &mut SourceCopy<'_>) -> Result<String> {
        if self.published.is_none() {
            benchmark.remember(&self.root_file)?;
        }
        let text = fs_err::read(&self.root_file)?;
        fs_err::write(&self.root_file, [&text, edits::DEPENDENCY_ADDITION.as_bytes()].concat())?;
        Ok(format!("dependency {}", self.name))
    }
}
