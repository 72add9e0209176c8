//! The Debian route: packages are downloaded and unpacked into the cache, never installed.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;
use support::process::LoggedTask;
use xshell::{Shell, cmd};

use super::apt::Apt;
use crate::cache::{Cache, Folder};
use crate::pin::debian::*;
use crate::{digest, files};

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const LOADER: &str = "ld-linux-x86-64.so.2";

/// Fails with the reason unless the host's mirror serves the pinned version.
pub(super) fn check_mirror(sh: &Shell, cache: &Cache) -> Result<()> {
    let task = cache.task("mirror", "Looking for the pinned rustc on the host's apt mirror")?;
    serving_apt(sh, cache, &task)?;
    task.finish();
    Ok(())
}

fn serving_apt<'a>(sh: &'a Shell, cache: &Cache, task: &'a LoggedTask) -> Result<Apt<'a>> {
    ensure!(cfg!(target_arch = "x86_64"), "the Debian route is for x86-64 only");
    let apt = Apt::for_pin(sh, cache, task)?;
    ensure!(
        apt.serves("rustc", PACKAGE_VERSION)?,
        "the mirror's {SUITE} does not have rustc {PACKAGE_VERSION} (--route upstream does without)"
    );
    Ok(apt)
}

pub(super) fn source_tarball(sh: &Shell, cache: &Cache) -> Result<PathBuf> {
    let kept = cache.download(TARBALL);
    if kept.is_file() && digest::of_file(&kept)? == TARBALL_SHA256 {
        return Ok(kept);
    }
    let task = cache.task("download", format!("Downloading {TARBALL}"))?;
    let scratch = cache.scratch()?;
    serving_apt(sh, cache, &task)?
        .download_source(&format!("rustc={PACKAGE_VERSION}"), scratch.path())?;
    let tarball = scratch.path().join(TARBALL);
    let actual = digest::of_file(&tarball)?;
    ensure!(
        actual == TARBALL_SHA256,
        "the mirror's {TARBALL} has SHA-256 {actual}, not {TARBALL_SHA256}; \
         it was discarded, so try again or pass --route upstream"
    );
    files::rename(&tarball, &kept)?;
    task.finish();
    Ok(kept)
}

/// Returns the folder that has `bin/rustc`.
pub(super) fn stage0(sh: &Shell, cache: &Cache) -> Result<PathBuf> {
    // The binaries name their loader by its absolute path, so a moved cache needs new ones.
    let home = cache.folder(Folder::Stage0);
    let stamp = format!("{PACKAGE_VERSION} {}", home.display());
    cache.provide(Folder::Stage0, &stamp, |staged| {
        let task = cache.task("stage0", "Fetching stage 0")?;
        let apt = serving_apt(sh, cache, &task)?;
        let packages = cache.scratch()?;
        let exact: Vec<_> =
            STAGE0_PACKAGES.iter().map(|p| format!("{p}={PACKAGE_VERSION}")).collect();
        apt.download(&exact, packages.path())?;
        apt.download_closure(STAGE0_LIBRARIES, packages.path())?;
        apt.unpack(packages.path(), staged)?;
        use_own_libraries(sh, cache, &task, staged, &home.join(LIBRARIES))?;
        task.finish();
        Ok(())
    })?;
    Ok(home.join("usr"))
}

/// Stage 0 is built for a newer release than the host may be, so it brings its own libc.
fn use_own_libraries(
    sh: &Shell,
    cache: &Cache,
    task: &LoggedTask,
    staged: &Path,
    libraries: &Path,
) -> Result<()> {
    let tools = cache.scratch()?;
    let apt = Apt::for_host(sh, cache, task)?;
    apt.download(&["patchelf"], tools.path())?;
    apt.unpack(tools.path(), &tools.path().join("root"))?;
    let patchelf = tools.path().join("root/usr/bin/patchelf");

    let loader = libraries.join(LOADER);
    for tool in ["rustc", "cargo", "rustdoc"] {
        let tool = staged.join("usr/bin").join(tool);
        task.run(cmd!(
            sh,
            "{patchelf} --set-interpreter {loader} --force-rpath --set-rpath {libraries} {tool}"
        ))?;
    }
    for item in fs::read_dir(staged.join(LIBRARIES))? {
        let item = item?;
        if item.file_name().to_string_lossy().starts_with("libLLVM") && item.file_type()?.is_file()
        {
            let library = item.path();
            task.run(cmd!(sh, "{patchelf} --set-rpath '$ORIGIN' {library}"))?;
        }
    }
    Ok(())
}
