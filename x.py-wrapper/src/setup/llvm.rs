//! Finding the LLVM that rustc is linked to. Upstream deletes its CI builds of LLVM some months
//! after a release, so those are the last resort.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use support::{interrupt, note, process};
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use super::apt::Apt;
use crate::cache::{Cache, Folder};
use crate::pin;
use crate::pin::debian::{LLVM_ARCHIVE_PACKAGES, LLVM_MAJOR, LLVM_PACKAGES};

pub(crate) struct Llvm {
    pub config: PathBuf,
    pub shared: bool,
    /// Where its shared libraries are.
    pub libraries: PathBuf,
    /// Whether it is in the cache, with all that linking its static archives takes.
    pub is_packaged: bool,
}

impl Llvm {
    pub(super) fn described_by(sh: &Shell, config: &Path) -> Result<Llvm> {
        let libraries = process::read(cmd!(sh, "{config} --libdir"))?.into();
        let shared = process::read(cmd!(sh, "{config} --shared-mode"))? == "shared";
        // Bootstrap looks for lld beside llvm-config, which is often reached through a link.
        let config = fs::canonicalize(config)?;
        Ok(Llvm { config, shared, libraries, is_packaged: false })
    }

    /// Where its programs are.
    pub fn programs(&self) -> &Path {
        self.config.parent().expect("llvm-config is in a folder")
    }

    /// One of its programs, if that is installed.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        Some(self.programs().join(name)).filter(|path| path.is_file())
    }

    /// compiler-rt's runtime for coverage and profiles, in either of its layouts.
    pub fn profiler(&self) -> Option<PathBuf> {
        let runtimes = self.programs().parent()?.join(format!("lib/clang/{LLVM_MAJOR}/lib"));
        let names = [
            format!("linux/libclang_rt.profile-{ARCH}.a"),
            format!("{}/libclang_rt.profile.a", pin::host()),
        ];
        names.into_iter().map(|name| runtimes.join(name)).find(|path| path.is_file())
    }
}

/// The host's packages of LLVM, unpacked into the cache.
pub(super) fn packaged(sh: &Shell, cache: &Cache) -> Result<Llvm> {
    let stamp = [LLVM_PACKAGES, LLVM_ARCHIVE_PACKAGES].concat().join(" ");
    let root = cache.provide(Folder::Llvm, &stamp, |staged| {
        let task = cache.task("llvm", format!("Fetching LLVM {LLVM_MAJOR}"))?;
        let apt = Apt::for_host(sh, cache, &task)?;
        let packages = cache.scratch()?;
        apt.download_closure(LLVM_PACKAGES, packages.path())
            .and_then(|()| apt.download(LLVM_ARCHIVE_PACKAGES, packages.path()))
            .context("cannot get LLVM from the host's release; --llvm-config takes your own")?;
        apt.unpack(packages.path(), staged)?;
        task.finish();
        Ok(())
    })?;
    let config = root.join(format!("usr/lib/llvm-{LLVM_MAJOR}/bin/llvm-config"));
    let libraries = root.join(format!("usr/lib/{ARCH}-linux-gnu"));
    Ok(Llvm { config, shared: true, libraries, is_packaged: true })
}

/// `None` leaves it to bootstrap to download upstream's CI build. A cache keeps to an LLVM that it
/// has downloaded, so that its compilers are built alike.
pub(super) fn installed_or_packaged(sh: &Shell, cache: &Cache) -> Result<Option<Llvm>> {
    if cache.made_from(Folder::Llvm).is_none() {
        if has_ci_build(cache) {
            return Ok(None);
        }
        if let Some(config) = installed(sh) {
            return Llvm::described_by(sh, &config).map(Some);
        }
    }
    packaged(sh, cache).map(Some).or_else(|reason| {
        interrupt::check()?;
        note!(
            "There is no packaged LLVM {LLVM_MAJOR}: {reason:#}\n\
             Bootstrap will try upstream's CI build. If upstream has deleted that, install \
             LLVM {LLVM_MAJOR} with its llvm-config, or pass --llvm-config."
        );
        Ok(None)
    })
}

fn installed(sh: &Shell) -> Option<PathBuf> {
    let is_pinned = |config: &PathBuf| {
        let version = process::read(cmd!(sh, "{config} --version"));
        version.is_ok_and(|it| it.starts_with(&format!("{LLVM_MAJOR}.")))
    };
    let versioned = which::which(format!("llvm-config-{LLVM_MAJOR}")).ok();
    versioned.or_else(|| which::which("llvm-config").ok().filter(is_pinned))
}

/// Bootstrap keeps the tarball in a folder `llvm-COMMIT-…`, which a failed download leaves empty.
fn has_ci_build(cache: &Cache) -> bool {
    let is_llvm = |item: &walkdir::DirEntry| {
        item.depth() != 1 || item.file_name().as_encoded_bytes().starts_with(b"llvm")
    };
    let items = WalkDir::new(cache.bootstrap_downloads()).into_iter().filter_entry(is_llvm);
    items.flatten().any(|item| item.file_type().is_file())
}
