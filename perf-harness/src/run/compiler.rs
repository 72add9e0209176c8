//! A compiler to measure, and what it says of itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use object::{Object, ObjectSection};
use support::{files, process};
use xshell::{Shell, cmd};

use super::{environment, failure};
use crate::digest;
use crate::result::Side;

const PROBE_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Compiler {
    /// The real binary, not a proxy or a script.
    pub rustc: PathBuf,
    pub side: Side,
    /// `side` shows these without their paths.
    pub(super) flags: Vec<String>,
}

impl Compiler {
    /// `flags` go to the measured crate, and make this another side than it is without them.
    pub fn new(rustc: PathBuf, mut side: Side, flags: &[String]) -> Compiler {
        if !flags.is_empty() {
            side.id = digest::of_value(&(&side.id, flags));
            side.flags = flags.iter().map(|flag| failure::without_paths(flag)).collect();
        }
        Compiler { rustc, side, flags: flags.to_vec() }
    }
}

/// The target that `rustc` runs on.
pub fn host_target(sh: &Shell, rustc: &Path) -> Result<String> {
    let version = process::read(cmd!(sh, "{rustc} -vV"))?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.with_context(|| format!("{} is not a rustc", rustc.display()))?.to_owned())
}

/// The linker that `rustc` runs with these flags, as it signs a program. `None` if it links none.
pub fn linker(sh: &Shell, rustc: &Path, flags: &[String]) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    fs_err::write(folder.path().join("probe.rs"), "fn main() {}")?;
    let link = cmd!(sh, "{rustc} probe.rs {flags...}").env_clear().envs(environment::owners());
    let link = link.env("RUSTC_BOOTSTRAP", "1");
    process::start(process::in_dir(folder.path(), link))?.wait(PROBE_LIMIT)?;
    let program = fs_err::read(folder.path().join("probe")).unwrap_or_default();
    let Ok(program) = object::File::parse(&*program) else { return Ok(None) };
    let comment = program.section_by_name(".comment").and_then(|it| it.data().ok());
    let comment = String::from_utf8_lossy(comment.unwrap_or_default());
    // "Linker: Debian LLD 22.1.8 (/a/path)", "mold 2.4.0 (compatible with GNU ld)", or nothing.
    let signature = comment.split('\0').find_map(|line| {
        let start = line.find("LLD ").or(line.starts_with("mold ").then_some(0))?;
        Some(line[start..].split(' ').take(2).collect::<Vec<_>>().join(" "))
    });
    Ok(Some(signature.unwrap_or("the system's ld".to_owned())))
}

/// A hash of the libLLVM in the sysroot of `rustc`, and of any other that it loads.
pub fn llvm_hash(sh: &Shell, rustc: &Path) -> Result<Option<String>> {
    let sysroot = PathBuf::from(process::read(cmd!(sh, "{rustc} --print sysroot"))?);
    let mut libraries = files::list(&sysroot.join("lib")).unwrap_or_default();
    if cfg!(target_os = "linux") {
        let ldd = cmd!(sh, "ldd {sysroot}/bin/rustc").env_clear().envs(environment::owners());
        for line in String::from_utf8_lossy(&process::output(ldd)?.stdout).lines() {
            let path = line.split_once(" => ").and_then(|(_, rest)| rest.rsplit_once(" (0x"));
            libraries.extend(path.map(|(path, _)| PathBuf::from(path)));
        }
    }
    let is_llvm = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libLLVM"))
    };
    let real =
        BTreeSet::from_iter(libraries.iter().filter(is_llvm).flat_map(|it| it.canonicalize()));
    let hashes = real.iter().map(|path| digest::of_file(path)).collect::<Result<BTreeSet<_>>>()?;
    Ok((!hashes.is_empty()).then(|| digest::of_value(&hashes)))
}
