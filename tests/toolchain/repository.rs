//! Checks on this repository itself.

use std::path::Path;

use xpy_wrapper::SeriesSource;
use xpy_wrapper::contribute::check_mirror;

use crate::sandbox::{Sandbox, read, success};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn compiler_folder_equals_the_crate_that_the_patches_add() {
    check_mirror(&SeriesSource::Checkout(root().to_owned())).unwrap();
}

#[test]
fn the_series_travels_with_the_binary_and_a_checkout_overrides_it() {
    let sandbox = Sandbox::new();
    let on_disk = success(sandbox.bare(&["series"]).current_dir(root().join("src")));
    assert_eq!(success(sandbox.bare(&["series"]).current_dir(sandbox.path(""))), on_disk);
    sandbox.patch("own", &[("new", "", "text")]);
    assert_eq!(sandbox.ok(&["series"]), "own.patch");
}

#[test]
fn the_manual_has_every_set_up_flag() {
    let help = Sandbox::new().ok(&["--help"]);
    let manual = read(&root().join("docs/setup.md"));
    let (_, section) = help.split_once("Set-up:").unwrap();
    for flag in section.split_whitespace().filter(|word| word.starts_with("--")) {
        assert!(manual.contains(&format!("`{flag} ")), "docs/setup.md lacks {flag}");
    }
}
