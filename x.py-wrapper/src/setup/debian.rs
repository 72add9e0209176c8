//! The Debian route: packages are downloaded and unpacked into the cache, never installed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::Llvm;
use super::apt::Apt;
use crate::cache::Cache;
use crate::pin::debian::*;
use crate::process::Step;
use crate::{digest, files};

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const LOADER: &str = "ld-linux-x86-64.so.2";

/// Fails with the reason unless the host's mirror serves the pinned version.
pub(super) fn check_mirror(cache: &Cache) -> Result<()> {
    let step = cache.step("mirror", "Looking for the pinned rustc on the host's apt mirror")?;
    serving_apt(cache, &step)?;
    step.finish();
    Ok(())
}

fn serving_apt<'a>(cache: &Cache, step: &'a Step) -> Result<Apt<'a>> {
    ensure!(cfg!(target_arch = "x86_64"), "the Debian route is for x86-64 only");
    let apt = Apt::for_pin(cache, step)?;
    ensure!(
        apt.serves("rustc", PACKAGE_VERSION)?,
        "the mirror's {SUITE} does not have rustc {PACKAGE_VERSION} (--route upstream does without)"
    );
    Ok(apt)
}

pub(super) fn source_tarball(cache: &Cache) -> Result<PathBuf> {
    let kept = cache.path("downloads").join(TARBALL);
    if kept.is_file() && digest::of_file(&kept)? == TARBALL_SHA256 {
        return Ok(kept);
    }
    let step = cache.step("download", format!("Downloading {TARBALL}"))?;
    let scratch = cache.scratch()?;
    serving_apt(cache, &step)?
        .download_source(&format!("rustc={PACKAGE_VERSION}"), scratch.path())?;
    let tarball = scratch.path().join(TARBALL);
    let actual = digest::of_file(&tarball)?;
    ensure!(
        actual == TARBALL_SHA256,
        "the mirror's {TARBALL} has SHA-256 {actual}, not {TARBALL_SHA256}; \
         it was discarded, so try again or pass --route upstream"
    );
    files::rename(&tarball, &kept)?;
    step.finish();
    Ok(kept)
}

/// Returns the folder that has `bin/rustc`.
pub(super) fn stage0(cache: &Cache) -> Result<PathBuf> {
    // The binaries name their loader by its absolute path, so a moved cache needs new ones.
    let home = cache.path("stage0");
    let stamp = format!("{PACKAGE_VERSION} {}", home.display());
    cache.provide("stage0", &stamp, |staged| {
        let step = cache.step("stage0", "Fetching stage 0")?;
        let apt = serving_apt(cache, &step)?;
        let packages = cache.scratch()?;
        let exact: Vec<_> =
            STAGE0_PACKAGES.iter().map(|p| format!("{p}={PACKAGE_VERSION}")).collect();
        apt.download(&exact, packages.path())?;
        apt.download_closure(STAGE0_LIBRARIES, packages.path())?;
        apt.unpack(packages.path(), staged)?;
        use_own_libraries(cache, &step, staged, &home.join(LIBRARIES))?;
        step.finish();
        Ok(())
    })?;
    Ok(home.join("usr"))
}

/// Stage 0 is built for a newer release than the host may be, so it brings its own libc.
fn use_own_libraries(cache: &Cache, step: &Step, staged: &Path, libraries: &Path) -> Result<()> {
    let tools = cache.scratch()?;
    let apt = Apt::for_host(cache, step)?;
    apt.download(&["patchelf".to_owned()], tools.path())?;
    apt.unpack(tools.path(), &tools.path().join("root"))?;
    let patchelf = tools.path().join("root/usr/bin/patchelf");

    let sh = Shell::new()?;
    let loader = libraries.join(LOADER);
    for tool in ["rustc", "cargo", "rustdoc"] {
        let tool = staged.join("usr/bin").join(tool);
        step.run(cmd!(
            sh,
            "{patchelf} --set-interpreter {loader} --force-rpath --set-rpath {libraries} {tool}"
        ))?;
    }
    for item in fs::read_dir(staged.join(LIBRARIES))? {
        let item = item?;
        if item.file_name().to_string_lossy().starts_with("libLLVM") && item.file_type()?.is_file()
        {
            let library = item.path();
            step.run(cmd!(sh, "{patchelf} --set-rpath '$ORIGIN' {library}"))?;
        }
    }
    Ok(())
}

pub(super) fn llvm(cache: &Cache) -> Result<Llvm> {
    let root = cache.provide("llvm", &LLVM_MAJOR.to_string(), |staged| {
        let step = cache.step("llvm", format!("Fetching LLVM {LLVM_MAJOR}"))?;
        let apt = Apt::for_host(cache, &step)?;
        let packages = cache.scratch()?;
        apt.download_closure(LLVM_PACKAGES, packages.path())
            .context("cannot get LLVM from the host's release; --llvm-config takes your own")?;
        apt.unpack(packages.path(), staged)?;
        step.finish();
        Ok(())
    })?;
    let config = root.join(format!("usr/lib/llvm-{LLVM_MAJOR}/bin/llvm-config"));
    Ok(Llvm { config, shared: true, libraries: root.join(LIBRARIES) })
}
