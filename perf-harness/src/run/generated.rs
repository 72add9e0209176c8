//! Choosing the file of a crate that a generated edit goes to, and making the edit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use support::text;

use super::copy::SourceCopy;
use super::edits::{self, Edited};
use crate::result::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GeneratedEdit {
    Comment,
    Literal,
    Body,
    PrivateFunction,
    PublicFunction,
}

/// What rustc read to compile a crate.
pub(super) struct CrateFiles<'a> {
    pub root: PathBuf,
    pub all: &'a BTreeSet<PathBuf>,
    /// Where rustc ran.
    pub cwd: &'a Path,
}

impl CrateFiles<'_> {
    /// The largest source file for which `find` has an answer, with its text.
    pub fn find<T>(
        &self,
        copy: &SourceCopy<'_>,
        find: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<(PathBuf, String, T)>> {
        let mut sources = Vec::new();
        for file in self.all {
            if file.extension() == Some("rs".as_ref()) && copy.holds(file) {
                sources.push((text::read(file)?, file.clone()));
            }
        }
        sources.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.1.cmp(&b.1)));
        Ok(sources.into_iter().find_map(|(text, file)| find(&text).map(|it| (file, text, it))))
    }

    /// Makes the edit, and says where.
    pub fn edit(&self, copy: &mut SourceCopy<'_>, edit: GeneratedEdit) -> Result<String> {
        let in_largest = |edit: fn(&str) -> Option<Edited>, what: &str| {
            let found = self.find(copy, edit)?.map(|(file, _, edited)| (file, edited));
            found.with_context(|| format!("it has no {what} to edit")).context(Stage::Inapplicable)
        };
        let in_root = |item: &str| {
            anyhow::Ok((self.root.clone(), edits::append(&text::read(&self.root)?, item)))
        };
        let (file, edited) = match edit {
            GeneratedEdit::Comment => in_largest(edits::add_comment, "function"),
            GeneratedEdit::Literal => in_largest(edits::change_literal, "literal in a function"),
            GeneratedEdit::Body => in_largest(edits::add_to_body, "function"),
            GeneratedEdit::PrivateFunction => in_root(edits::PRIVATE_FUNCTION),
            GeneratedEdit::PublicFunction => in_root(edits::PUBLIC_FUNCTION),
        }?;
        copy.write(&file, edited.text)?;
        let name = file.strip_prefix(self.cwd).ok().or(file.file_name().map(Path::new));
        Ok(format!("{}:{}", name.unwrap_or(&file).display(), edited.line))
    }
}
