use std::time::Duration;

use xpy_wrapper::{
    BuildConfig, Cache, DEFAULT_SUITES, SeriesSource, SetupOptions, Side, ToolchainManager,
};
use xshell::Shell;

use crate::sandbox::{ALPHA, Sandbox, write};

const WARM: &str = "//@[one] incremental";

#[test]
fn the_full_run_selects_the_incremental_tests_and_the_series_own() {
    let sandbox = Sandbox::new();
    sandbox.patch("one", &[("tests/run-make/new/rmake.rs", "", "x"), ("tests/ui/new.rs", "", "x")]);
    // The churn run that follows the suites finds that the fake compiler compiles nothing.
    assert!(!sandbox.command(&["test", "--full"]).output().unwrap().status.success());
    assert_eq!(
        sandbox.calls()[1],
        "test 1 tests/incremental tests/codegen-units tests/run-make/incr-old tests/run-make/new \
         tests/ui/new.rs tests/ui/warm.rs"
    );
    sandbox.command(&["test", "--full", "--no-run-make"]).output().unwrap();
    assert_eq!(
        sandbox.calls(),
        ["test 1 tests/incremental tests/codegen-units tests/ui/new.rs tests/ui/warm.rs"]
    );
    sandbox.fails(&["test", "incrmental"], &["has no tests/incrmental"]);
}

#[test]
fn the_full_run_follows_each_kind_of_changed_file_to_its_test() {
    let sandbox = Sandbox::new();
    for (path, text) in [
        ("tests/ui/a/blessed.rs", ""),
        ("tests/ui/a/blessed.next.stderr", "old\n"),
        ("tests/ui/a/user.rs", "//@ aux-build: helper.rs"),
        ("tests/ui/a/bystander.rs", ""),
        ("tests/ui/a/auxiliary/helper.rs", "old\n"),
        ("tests/run-make/other/input.rs", "old\n"),
    ] {
        write(&sandbox.path("rust").join(path), text);
    }
    sandbox.make_tarball();
    let changes = [
        ("compiler/rustc_parse/src/file/tests.rs", "", "x"),
        ("compiler/rustc_span/src/inline.rs", "", "    #[test]"),
        ("compiler/rustc_lint/src/lib.rs", "", "x"),
        ("compiler/rustc_incremental_store/src/tests.rs", "", "#[test]"),
        ("tests/codegen-llvm/new.rs", "", "x"),
        ("tests/incremental/new.rs", "", "x"),
        ("tests/mir-opt/folder/data.txt", "", "x"),
        ("tests/run-make/other/input.rs", "old", "new"),
        ("tests/ui/README.md", "", "x"),
        ("tests/ui/a/auxiliary/helper.rs", "old", "new"),
        ("tests/ui/a/blessed.next.stderr", "old", "new"),
        ("tests/ui/gone.rs", "", "x"),
    ];
    sandbox.patch("one", &changes);
    sandbox.patch("two", &[("tests/ui/gone.rs", "x", ""), ("tests/ui/warm.rs", WARM, "")]);
    sandbox.command(&["test", "--full"]).output().unwrap();
    assert_eq!(
        sandbox.calls()[1],
        "test 1 --tests compiler/rustc tests/incremental tests/codegen-units compiler/rustc_parse \
         compiler/rustc_span tests/codegen-llvm/new.rs tests/mir-opt/folder \
         tests/run-make/incr-old tests/run-make/other tests/ui/a/blessed.rs tests/ui/a/user.rs"
    );
}

#[test]
fn a_test_of_the_series_that_is_skipped_is_named() {
    let sandbox = Sandbox::new();
    write(&sandbox.path("rust/tests/incremental/theirs.rs"), "//@ needs-offload");
    sandbox.make_tarball();
    sandbox.patch("one", &[("tests/incremental/ours.rs", "", "//@ needs-offload")]);
    let told = String::from_utf8(sandbox.command(&["test"]).output().unwrap().stderr).unwrap();
    assert!(told.contains("ours.rs#revision ... ignored") && !told.contains("theirs"), "{told}");
}

#[test]
fn a_compiler_is_not_built_again_to_be_tested() {
    let sandbox = Sandbox::new();
    sandbox.patch("one", &[(ALPHA, "a0", "a1")]);
    sandbox.ok(&["build", "patched", "base"]);
    sandbox.calls();
    sandbox.ok(&["test", "incremental/"]);
    sandbox.ok(&["x", "--side", "base", "build", "--stage", "1"]);
    assert_eq!(sandbox.calls(), ["test 0 tests/incremental", "compile"]);
}

#[test]
fn a_pass_counts_only_for_the_same_tests() {
    let sandbox = Sandbox::new();
    let test_once = || {
        let options = SetupOptions {
            stage0: Some(sandbox.path("stage0")),
            llvm_config: Some(sandbox.path("bin/llvm-config-22")),
            ..SetupOptions::default()
        };
        let series = SeriesSource::Folder(sandbox.patches());
        let (sh, cache) = (Shell::new().unwrap(), Cache::new(sandbox.cache(), Duration::MAX));
        let toolchains = ToolchainManager::new(&sh, cache, BuildConfig::Opt, series, options);
        toolchains.test_once(&Side::Patched, DEFAULT_SUITES)
    };
    sandbox.ok(&["test"]);
    sandbox.calls();
    test_once().unwrap();
    assert!(sandbox.calls().is_empty());

    sandbox.patch("one", &[("tests/incremental/new.rs", "", "fails")]);
    sandbox.fails(&["test"], &["test result: FAILED"]);
    let error = test_once().unwrap_err();
    assert!(error.to_string().starts_with("Testing patched"), "{error}");
}
