//! rustfmt and tidy on the git tree. A source tarball has no rustfmt.toml and no submodules, so
//! `x fmt` and `x test tidy` cannot do this.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fs_err as fs;
use support::{files, process};
use xshell::{Shell, cmd};

use crate::{build_evergreen, enter_checkout, run_to_success};

/// rustc's own. A stable rustfmt takes unstable settings only from the command line.
const RUSTFMT_SETTINGS: &str = "style_edition=2024,use_small_heuristics=Max,merge_derives=false,\
                                group_imports=StdExternalCrate,imports_granularity=Module,\
                                use_field_init_shorthand=true,skip_children=true";

/// These need bootstrap, submodules or triagebot.toml.
const SKIPPED_CHECKS: &[&str] = &["deps", "gcc_submodule", "triagebot", "x_version"];

const MANIFEST: &str = r#"bin = [{ name = "run-tidy", path = "main.rs" }]
package = { name = "run-tidy", edition = "2024" }
dependencies.tidy.path = "src/tools/tidy"
profile.dev.debug = false
[workspace]
"#;

pub fn check(sh: &Shell, tree: Option<PathBuf>) -> Result<()> {
    let target = enter_checkout(sh)?;
    let tree = fs::canonicalize(match tree {
        Some(tree) => tree,
        None => process::read(sh.cmd(build_evergreen(sh, &target)?).arg("edit"))?.into(),
    })?;
    sh.change_dir(&tree);
    let changed = process::read(cmd!(
        sh,
        "git diff -z --name-only --diff-filter=d refs/tags/base
             -- 'compiler/*.rs' 'tests/run-make/*/rmake.rs'"
    ))
    .with_context(|| format!("{} is not a tree made by `evergreen edit`", tree.display()))?;
    // A stable rustfmt turns this syntax into an older one, which the pinned rustc rejects.
    let is_too_new = |file: &str| sh.read_file(file).is_ok_and(|it| it.contains("\nconst impl"));
    let changed = Vec::from_iter(changed.split_terminator('\0').filter(|file| !is_too_new(file)));
    if !changed.is_empty() {
        let rustfmt = cmd!(sh, "rustfmt --check --edition 2024 --config {RUSTFMT_SETTINGS}");
        run_to_success(rustfmt.args(changed))?;
    }

    let work = sh.create_dir(target.join("tidy"))?;
    files::remove(&work.join("src"))?;
    fs::os::unix::fs::symlink(tree.join("src"), work.join("src"))?;
    sh.copy_file("Cargo.lock", &work)?;
    sh.write_file(work.join("Cargo.toml"), MANIFEST)?;
    let is_kept =
        |line: &&str| !SKIPPED_CHECKS.iter().any(|name| line.contains(&format!("check!({name},")));
    let main = sh.read_file("src/tools/tidy/src/main.rs")?;
    let main: String = main.split_inclusive('\n').filter(is_kept).collect();
    sh.write_file(work.join("main.rs"), main)?;
    let threads = std::thread::available_parallelism()?.to_string();
    run_to_success(cmd!(
        sh,
        "cargo run --quiet --manifest-path {work}/Cargo.toml -- --root-path {tree} --cargo-path cargo
             --output-dir {work} --concurrency {threads} --npm-path npm --ci=false"
    ))
}
