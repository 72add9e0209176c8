//! The ways to name a compiler on the command line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};

/// One compiler, as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Side {
    /// `base`: the pinned rustc as released.
    Base,
    /// `patched`: with the whole series.
    Patched,
    /// `patched:NAME`: with the series up to and including the patch with this number or name.
    UpTo(String),
    /// The path of another folder of patches.
    Patches(PathBuf),
    /// The path of a rustc binary.
    Rustc(PathBuf),
    /// `+NAME`: a rustup toolchain.
    Rustup(String),
    /// `stage0`: the compiler that builds the others.
    Stage0,
}

impl Side {
    /// The accepted spellings, for help texts.
    pub const SYNTAX: &str =
        "base, patched, patched:PATCH, a folder of patches, a rustc binary, stage0, or +TOOLCHAIN";

    /// Whether Evergreen builds this side itself, and so can run rustc's suites on it.
    pub fn is_built_here(&self) -> bool {
        !matches!(self, Side::Rustc(_) | Side::Rustup(_) | Side::Stage0)
    }
}

impl FromStr for Side {
    type Err = Error;

    fn from_str(text: &str) -> Result<Side> {
        if text.eq_ignore_ascii_case("base") {
            return Ok(Side::Base);
        }
        if text.eq_ignore_ascii_case("patched") {
            return Ok(Side::Patched);
        }
        if let Some((word, patch)) = text.split_once(':')
            && word.eq_ignore_ascii_case("patched")
        {
            ensure!(!patch.is_empty(), "name a patch after the colon, as in `patched:2`");
            return Ok(Side::UpTo(patch.to_owned()));
        }
        if let Some(name) = text.strip_prefix('+') {
            ensure!(!name.is_empty(), "name a rustup toolchain after the plus, as in `+nightly`");
            return Ok(Side::Rustup(name.to_owned()));
        }
        let path = Path::new(text);
        if path.join("bin/rustc").is_file() {
            Ok(Side::Rustc(path.join("bin/rustc")))
        } else if path.is_dir() {
            Ok(Side::Patches(path.to_owned()))
        } else if path.is_file() {
            Ok(Side::Rustc(path.to_owned()))
        } else if text.eq_ignore_ascii_case("stage0") {
            Ok(Side::Stage0)
        } else {
            bail!("`{text}` is neither a side's name nor an existing path; use {}", Side::SYNTAX)
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Side::Base => f.write_str("base"),
            Side::Patched => f.write_str("patched"),
            Side::UpTo(patch) => write!(f, "patched:{patch}"),
            Side::Patches(path) | Side::Rustc(path) => path.display().fmt(f),
            Side::Rustup(name) => write!(f, "+{name}"),
            Side::Stage0 => f.write_str("stage0"),
        }
    }
}
