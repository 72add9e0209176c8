//! The set `workspaces`: families of published crates, joined by path as their authors have them.
//!
//! A workspace is defined by its lock file, whose packages without a `source` are the members.

use std::path::Path;

use anyhow::{Context, Result};
use support::{files, process, text};
use toml_edit::{DocumentMut, Item};
use xshell::{Shell, cmd};

use crate::benchmark::{Benchmark, Config, Whole};
use crate::cell::Category;
use crate::{digest, names};

struct Family {
    name: &'static str,
    lock: &'static str,
    /// The package that generated edits go to.
    edited: &'static str,
    /// For cargo.
    flags: &'static str,
}

const FAMILIES: &[Family] = &[
    Family {
        name: "workspace-ripgrep",
        lock: include_str!("../workspaces/ripgrep.lock"),
        edited: "bstr",
        // So that an older stable can be set beside the pinned rustc.
        flags: "--ignore-rust-version",
    },
    Family {
        name: "workspace-symphonia",
        lock: include_str!("../workspaces/symphonia.lock"),
        edited: "symphonia-core",
        flags: "--features=symphonia/all",
    },
    Family {
        name: "workspace-tokio",
        lock: include_str!("../workspaces/tokio.lock"),
        edited: "tokio",
        flags: "--features=tokio/full,hyper/full,hyper-util/full,axum/http2",
    },
];

/// Part of the folder's name. Raise it with any change to what is assembled.
const LAYOUT: u32 = 1;

/// Whether a word of `--include` is about this set.
pub fn is_named_by(word: &str) -> bool {
    names::fold(word).starts_with("workspace")
}

/// Every workspace of the set. Those that `dir` lacks are downloaded into it.
pub fn load(sh: &Shell, cargo: &Path, dir: &Path) -> Result<Vec<Benchmark>> {
    let load = |family: &Family| {
        let root =
            dir.join(format!("{}-{}", family.name, digest::of_value(&(LAYOUT, family.lock))));
        if !root.exists() {
            let scratch = tempfile::tempdir_in(dir)?;
            let staged = scratch.path().join("workspace");
            assemble(sh, cargo, family.lock, scratch.path(), &staged)
                .with_context(|| format!("cannot assemble {}", family.name))?;
            // Another run may have been quicker.
            fs_err::rename(staged, &root)
                .or_else(|it| if root.exists() { Ok(()) } else { Err(it) })?;
        }
        let config = Config {
            cargo_opts: Some(family.flags.to_owned()),
            // These crates deny lints that a later compiler may report more often.
            cargo_rustc_opts: Some("--cap-lints=warn".to_owned()),
            // Published crates lack much of what their tests need.
            excluded_profiles: vec!["test".to_owned()],
            ..Config::default()
        };
        Ok(Benchmark {
            name: family.name.to_owned(),
            category: Category::Workspace,
            root: fs_err::canonicalize(root)?,
            config,
            patches: Vec::new(),
            whole: Some(Whole { edited: Some(family.edited.to_owned()), revision: None }),
        })
    };
    FAMILIES.iter().map(load).collect()
}

/// The name and version of each member.
fn members(lock: &str) -> Result<Vec<(String, String)>> {
    let lock: DocumentMut = lock.parse()?;
    let packages = lock["package"].as_array_of_tables().into_iter().flatten();
    let members = packages.filter(|package| !package.contains_key("source"));
    let text = |item: &Item| item.as_str().unwrap_or_default().to_owned();
    Ok(members.map(|package| (text(&package["name"]), text(&package["version"]))).collect())
}

fn assemble(sh: &Shell, cargo: &Path, lock: &str, scratch: &Path, to: &Path) -> Result<()> {
    let members = members(lock)?;
    let lines = |line: fn(&str, &str) -> String| -> String {
        members.iter().map(|(name, version)| line(name, version) + "\n").collect()
    };

    // cargo downloads the members as the dependencies of an empty package.
    let wanted = lines(|name, version| {
        format!("{name} = {{ version = \"={version}\", default-features = false }}")
    });
    let manifest = scratch.join("Cargo.toml");
    let package = "[package]\nname = \"seed\"\nedition = \"2021\"\n[workspace]\n";
    fs_err::write(&manifest, format!("{package}[dependencies]\n{wanted}"))?;
    fs_err::write(scratch.join("Cargo.lock"), as_published(lock)?)?;
    files::write_atomically(&scratch.join("src/lib.rs"), "")?;
    let vendor = scratch.join("vendor");
    let download = cmd!(
        sh,
        "{cargo} vendor --versioned-dirs --respect-source-config --manifest-path {manifest} {vendor}"
    );
    process::read(process::in_dir(Path::new("/"), download))?;

    fs_err::create_dir_all(to.join("crates"))?;
    for (name, version) in &members {
        let folder = to.join("crates").join(name);
        fs_err::rename(vendor.join(format!("{name}-{version}")), &folder)?;
        let manifest = folder.join("Cargo.toml");
        fs_err::write(&manifest, as_member(&text::read(&manifest)?)?)?;
    }
    let paths = lines(|name, _| format!("{name}.path = \"crates/{name}\""));
    let workspace = "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n";
    fs_err::write(to.join("Cargo.toml"), format!("{workspace}[patch.crates-io]\n{paths}"))?;
    Ok(fs_err::write(to.join("Cargo.lock"), lock)?)
}

/// The lock file with its members back in the registry. cargo takes a yanked version only if a lock
/// file has it.
fn as_published(lock: &str) -> Result<String> {
    let mut lock: DocumentMut = lock.parse()?;
    let packages = lock["package"].as_array_of_tables_mut().context("it lists no package")?;
    let registry = packages.iter().find_map(|package| package.get("source").cloned());
    for package in packages.iter_mut() {
        package.entry("source").or_insert(registry.clone().unwrap_or_default());
    }
    Ok(lock.to_string())
}

/// A published manifest without its tests and their dependencies, and what only a root may have.
fn as_member(manifest: &str) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    for key in ["dev-dependencies", "test", "bench", "example", "profile", "workspace"] {
        manifest.remove(key);
    }
    let targets = manifest.get_mut("target").and_then(Item::as_table_like_mut);
    for (_, target) in targets.into_iter().flat_map(|targets| targets.iter_mut()) {
        target.as_table_like_mut().map(|target| target.remove("dev-dependencies"));
    }
    manifest["package"].as_table_like_mut().map(|package| package.remove("resolver"));
    Ok(manifest.to_string())
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn each_workspace_has_ten_to_forty_members_and_edits_one_of_them() {
        for family in FAMILIES {
            let members = members(family.lock).unwrap();
            assert!((10..=40).contains(&members.len()), "{}", family.name);
            assert!(members.iter().any(|(name, _)| name == family.edited), "{}", family.name);
        }
    }

    #[test]
    fn a_member_that_has_been_yanked_is_still_assembled() {
        let (sh, dir) = (Shell::new().unwrap(), tempfile::tempdir().unwrap());
        sh.change_dir(dir.path());
        let manifest = "[package]\nname = \"gone\"\nversion = \"1.0.0\"\n";
        sh.write_file("gone-1.0.0/Cargo.toml", manifest).unwrap();
        sh.write_file("gone-1.0.0/src/lib.rs", "// withdrawn").unwrap();
        sh.create_dir("registry").unwrap();
        cmd!(sh, "tar czf registry/gone-1.0.0.crate gone-1.0.0").run().unwrap();
        let sum = Sha256::digest(sh.read_binary_file("registry/gone-1.0.0.crate").unwrap());
        let entry = serde_json::json!({
            "name": "gone", "vers": "1.0.0", "deps": [], "features": {}, "cksum": format!("{sum:x}"),
            "yanked": true,
        });
        sh.write_file("registry/index/go/ne/gone", entry.to_string()).unwrap();
        let config = "source.crates-io.replace-with = 'it'\nsource.it.local-registry = 'registry'";
        sh.write_file("home/config.toml", config).unwrap();
        sh.set_var("CARGO_HOME", dir.path().join("home"));

        let source = FAMILIES[0].lock.lines().find(|line| line.starts_with("source")).unwrap();
        let package = |name| format!("[[package]]\nname = \"{name}\"\nversion = \"1.0.0\"\n");
        let lock = format!("version = 4\n{}{}{source}\n", package("gone"), package("other"));
        let (scratch, to) = (sh.create_dir("scratch").unwrap(), dir.path().join("workspace"));
        assemble(&sh, Path::new(env!("CARGO")), &lock, &scratch, &to).unwrap();
        assert_eq!(text::read(&to.join("crates/gone/src/lib.rs")).unwrap(), "// withdrawn");
    }

    #[test]
    fn a_member_needs_nothing_that_only_its_tests_do() {
        let kept =
            "[package]\nname = \"a\"\n[target.'cfg(unix)'.dependencies.b]\nversion = \"1\"\n";
        let tests = "[[test]]\nname = \"t\"\n[dev-dependencies.c]\nversion = \"1\"\n\
                     [target.'cfg(unix)'.dev-dependencies.d]\nversion = \"1\"\n";
        assert_eq!(as_member(&format!("{kept}{tests}")).unwrap(), kept);
    }
}
