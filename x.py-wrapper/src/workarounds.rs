//! Changes that let the build tree build. They are no part of the series, and reach neither the
//! unpatched source nor the contributor's git tree.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::DocumentMut;

use crate::snapshot::{Entry, Snapshot};

/// While this variable is set, bootstrap builds no rustdoc for run-make tests.
pub(crate) const SKIP_RUSTDOC: &str = "EVERGREEN_SKIP_RUSTDOC";

/// Bootstrap panics on a missing folder unless it is listed as a submodule.
const MAY_BE_MISSING: &[&str] = &[
    "src/llvm-project",
    "src/gcc",
    "src/doc",
    "src/tools/enzyme",
    "src/tools/miri",
    "src/tools/remote-test-client",
    "src/tools/remote-test-server",
];

const CLIPPY_PAGE: &str = "src/tools/clippy/util/gh-pages/index_template.html";

/// Files, each with a text and what takes its place.
const REPLACEMENTS: &[(&str, &str, &str)] = &[
    // Bootstrap refuses to ship lld with an LLVM that it did not build or download, although it
    // takes the one beside llvm-config readily.
    (
        "src/bootstrap/src/core/config/config.rs",
        "if lld_enabled && is_host_system_llvm {",
        "if false {",
    ),
    // It leaves LTO to stage 2, which would cost a whole second build of the compiler.
    (
        "src/bootstrap/src/core/build_steps/compile.rs",
        "if is_lto_stage(build_compiler) {",
        "if true {",
    ),
    // Debian's llvm-config names two libraries that rustc does not use, one of them wrongly.
    (
        "compiler/rustc_llvm/build.rs",
        r#"if name == "LLVMLineEditor" {"#,
        r#"if ["LLVMLineEditor", "xml2", "libz3.so"].contains(&name) {"#,
    ),
];

/// Adds the workarounds to `changed`, the files in which the build tree differs from `source`.
pub(crate) fn apply(source: &Path, changed: &mut Snapshot) -> Result<()> {
    let mut edit = |path: &str, change: &dyn Fn(&str) -> Result<String>| {
        let entry = match changed.get(Path::new(path)) {
            Some(entry) => entry.clone(),
            None => Entry::read(&source.join(path))?,
        };
        let old = match &entry {
            Entry::File { bytes, .. } => String::from_utf8_lossy(bytes),
            _ => "".into(),
        };
        let new = change(&old)?;
        if new != old {
            changed.insert(path.into(), Entry::File { bytes: new.into(), executable: false });
        }
        anyhow::Ok(())
    };
    edit("Cargo.toml", &|manifest| drop_pruned_members(manifest, source))?;
    edit(".gitmodules", &|modules| Ok(list_missing_folders(modules)))?;
    if source.join("src/tools/clippy").exists() {
        // Debian's tarball lacks this page, without which one of clippy's tests does not compile.
        edit(CLIPPY_PAGE, &|page| Ok(if page.is_empty() { "\n" } else { page }.to_owned()))?;
    }
    for (path, old, new) in REPLACEMENTS {
        edit(path, &|text| Ok(text.replace(old, new)))?;
    }
    edit("src/bootstrap/src/core/build_steps/test.rs", &|steps| Ok(make_rustdoc_optional(steps)))
}

/// Debian's tarball lacks some members of the workspace.
fn drop_pruned_members(manifest: &str, source: &Path) -> Result<String> {
    let is_pruned = |member: &Path| {
        member.starts_with("src/tools")
            && MAY_BE_MISSING.iter().any(|folder| member.starts_with(folder))
            && !source.join(member).join("Cargo.toml").exists()
    };
    let mut manifest: DocumentMut = manifest.parse().context("cannot read rustc's Cargo.toml")?;
    let members = manifest["workspace"]["members"].as_array_mut();
    members
        .context("rustc's Cargo.toml lists no workspace members")?
        .retain(|member| !member.as_str().map(Path::new).is_some_and(is_pruned));
    Ok(manifest.to_string())
}

fn list_missing_folders(modules: &str) -> String {
    let mut listed = modules.to_owned();
    for folder in MAY_BE_MISSING {
        if !modules.lines().any(|line| line.trim() == format!("path = {folder}")) {
            listed += &format!("[submodule \"{folder}\"]\n\tpath = {folder}\n");
        }
    }
    listed
}

/// Bootstrap rebuilds rustdoc after every change to the compiler before it runs any run-make
/// test, and has no setting against it. compiletest itself does without.
fn make_rustdoc_optional(steps: &str) -> String {
    let call = r#"cmd.arg("--rustdoc-path").arg(builder.rustdoc_for_compiler(test_compiler));"#;
    steps.replace(call, &format!("if std::env::var_os({SKIP_RUSTDOC:?}).is_none() {{ {call} }}"))
}
