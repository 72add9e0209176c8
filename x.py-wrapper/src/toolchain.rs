//! Compilers that are ready to run: those kept in the cache, and the user's own.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use support::process;
use xshell::{Shell, cmd};

use crate::cache::{Cache, Folder};
use crate::{BuildConfig, digest, files, pin};

pub(crate) const MANIFEST: &str = "toolchain.json";

/// The folder, in a cached compiler's own, of the sysroot that has the tools too.
pub(crate) const WITH_TOOLS: &str = "with-tools";

/// A compiler that is ready to run, with no environment variables needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// The side, as the user named it.
    pub name: String,
    /// The absolute path of the real binary, never a rustup proxy.
    pub rustc: PathBuf,
    /// 16 hex digits from the compiler's binaries; the key for reusing results.
    pub id: String,
    /// The first line of `rustc --version`.
    pub version: String,
    /// The hash of the patches' changes to the compiler; `None` without any.
    pub series_hash: Option<String>,
    /// `None` for a compiler that Evergreen did not build.
    pub config: Option<BuildConfig>,
}

/// The description that is kept in a cached toolchain's folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The hash of what it was built from, and the name of its folder.
    pub key: String,
    pub id: String,
    pub version: String,
    pub series_hash: Option<String>,
    pub config: BuildConfig,
}

pub(crate) fn cached(cache: &Cache, key: &str, name: String) -> Result<Option<Toolchain>> {
    let folder = cache.toolchain(key);
    let rustc = folder.join("bin/rustc");
    if !rustc.is_file() {
        return Ok(None);
    }
    cache.open()?;
    let manifest: Option<Manifest> = files::read_json(&folder.join(MANIFEST))
        .with_context(|| format!("remove {} and build it again", folder.display()))?;
    Ok(manifest.map(|Manifest { id, version, series_hash, config, .. }| Toolchain {
        name,
        rustc,
        id,
        version,
        series_hash,
        config: Some(config),
    }))
}

/// Copies a sysroot out of a build folder, with the LLVM that rustc and lld load. The manifest is
/// the caller's to write.
pub(crate) fn copy_sysroot(
    sh: &Shell,
    sysroot: &Path,
    llvm: Option<&Path>,
    cache: &Cache,
    to: &Path,
) -> Result<()> {
    files::copy_tree(sysroot, to).context("x.py left no compiler")?;
    for program in ["bin/rustc".into(), host_programs().join("rust-lld")] {
        bring_libraries(sh, &to.join(program), llvm, cache)?;
    }
    Ok(())
}

/// Where a sysroot has the programs that rustc runs.
pub(crate) fn host_programs() -> PathBuf {
    Path::new("lib/rustlib").join(pin::host()).join("bin")
}

/// Puts LLVM, and the other libraries that only the cache has, in the `../lib` where `program`
/// looks for them.
pub(crate) fn bring_libraries(
    sh: &Shell,
    program: &Path,
    llvm: Option<&Path>,
    cache: &Cache,
) -> Result<()> {
    for (name, path) in linked_libraries(sh, program, llvm)? {
        let destination = program.with_file_name("../lib").join(&name);
        if (name.starts_with("libLLVM") || path.starts_with(cache.root())) && !destination.exists()
        {
            let path = fs::canonicalize(path)?;
            // What the cache unpacked never changes, so toolchains can share it.
            if !path.starts_with(cache.folder(Folder::Llvm))
                || fs::hard_link(&path, &destination).is_err()
            {
                fs::copy(&path, &destination)?;
            }
        }
    }
    Ok(())
}

pub(crate) fn from_rustup(sh: &Shell, toolchain: &str, name: String) -> Result<Toolchain> {
    let query =
        cmd!(sh, "rustup which --toolchain {toolchain} rustc").env("RUSTUP_AUTO_INSTALL", "0");
    let rustc = process::read(query).with_context(|| {
        format!("rustup has no toolchain `{toolchain}`; `rustup toolchain list` shows what it has")
    })?;
    from_binary(sh, Path::new(&rustc), name)
}

pub(crate) fn from_binary(sh: &Shell, path: &Path, name: String) -> Result<Toolchain> {
    let mut rustc = std::path::absolute(path)?;
    let (_, sysroot) = version_and_sysroot(sh, &rustc)?;
    if is_rustup_proxy(&rustc) {
        rustc = sysroot.join("bin/rustc");
    }
    let (id, version) = identify(sh, &rustc)?;
    Ok(Toolchain { name, rustc, id, version, series_hash: None, config: None })
}

/// A compiler's id and version. The id does not depend on where the compiler is.
pub(crate) fn identify(sh: &Shell, rustc: &Path) -> Result<(String, String)> {
    let (version, sysroot) = version_and_sysroot(sh, rustc)?;
    // `rustc` may be a script around the sysroot's, which in turn is a stub around the driver.
    let mut parts = vec![rustc.to_owned()];
    let linked = linked_libraries(sh, &sysroot.join("bin/rustc"), None)?.into_iter();
    parts.extend(linked.filter(|(name, _)| name.starts_with("librustc_driver")).map(|l| l.1));
    let std_dir = sysroot.join("lib/rustlib").join(pin::host()).join("lib");
    let mut std: Vec<_> = fs::read_dir(std_dir).into_iter().flatten().flatten().collect();
    std.retain(|file| file.file_name().to_string_lossy().starts_with("libstd-"));
    std.sort_by_key(|file| file.file_name());
    parts.extend(std.iter().map(|file| file.path()));

    let mut digests = parts.iter().map(|part| digest::of_file(part)).collect::<Result<Vec<_>>>()?;
    let first_line = version.lines().next().unwrap_or_default().to_owned();
    digests.push(version);
    Ok((digest::short(digests), first_line))
}

/// A compiler's verbose version and sysroot.
fn version_and_sysroot(sh: &Shell, rustc: &Path) -> Result<(String, PathBuf)> {
    let ask = |args: &[&str]| {
        process::read(cmd!(sh, "{rustc} {args...}").env_remove("LD_LIBRARY_PATH"))
            .with_context(|| format!("{} is not a rustc that runs here", rustc.display()))
    };
    let version = ask(&["-vV"])?;
    ensure!(
        version.starts_with("rustc "),
        "{} is not a rustc: `-vV` prints `{version}`",
        rustc.display()
    );
    Ok((version, ask(&["--print", "sysroot"])?.into()))
}

fn is_rustup_proxy(rustc: &Path) -> bool {
    let inode = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    inode(rustc) == inode(&rustc.with_file_name("rustup"))
}

/// The names and paths of the shared libraries that a program loads; none for a script.
fn linked_libraries(
    sh: &Shell,
    program: &Path,
    search_first: Option<&Path>,
) -> Result<Vec<(String, PathBuf)>> {
    let ldd =
        cmd!(sh, "ldd {program}").env("LD_LIBRARY_PATH", search_first.unwrap_or(Path::new("")));
    let listing = String::from_utf8_lossy(&process::output(ldd)?.stdout).into_owned();
    let libraries = listing.lines().filter_map(|line| {
        let (name, rest) = line.trim().split_once(" => ")?;
        Some((name.to_owned(), rest.rsplit_once(" (0x")?.0.into()))
    });
    // The loader is listed by its path, and is never ours to copy.
    Ok(libraries.filter(|(name, _)| !name.contains('/')).collect())
}
