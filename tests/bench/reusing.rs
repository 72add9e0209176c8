//! A stored or saved count is used again only if all that decided it is the same.

use std::process::Command;

use crate::lab::{Lab, ONE_BUILD, expect};

#[test]
fn a_change_to_any_input_has_the_cell_counted_again() {
    let lab = Lab::with_library(
        "pub const READ: (&str, Option<&str>) = (include_str!(\"../../included\"), option_env!(\"READ\"));",
    );
    let far = format!("[dependencies]\nfar.path = '{}'\n", lab.path("far").display());
    lab.append("tiny/Cargo.toml", &far);
    lab.write("far/Cargo.toml", "[package]\nname = \"far\"\n");
    for file in ["far/src/lib.rs", "included", "arguments", "old-root/lib/libLLVM.so"] {
        lab.write(file, "");
    }
    let mut ab = lab.ab(ONE_BUILD);
    ab.arg(format!("--rustc-flag=@{}", lab.path("arguments").display()));
    ab.env("CARGO_HOME", lab.path("home"));
    assert!(lab.counts_again(&mut ab));
    lab.write("unrelated", "new");
    assert!(!lab.counts_again(&mut ab));
    for (file, text) in [
        ("included", "text"),
        ("arguments", "--cfg=more"),
        ("far/src/lib.rs", "pub struct New;"),
        (".cargo/config.toml", "profile.dev.overflow-checks = false"),
        ("home/config.toml", "build.rustflags = ['--cfg=home']"),
        ("old-root/lib/libLLVM.so", "another"),
    ] {
        lab.write(file, text);
        assert!(lab.counts_again(&mut ab), "{file}");
    }
    assert!(lab.counts_again(ab.env("READ", "set")));
    assert!(!lab.counts_again(&mut ab));
}

#[test]
fn the_snapshot_of_a_cold_build_and_the_times_go_with_their_inputs() {
    let lab = Lab::with_library("include!(\"../../included\");");
    let builds = |included: &str| {
        lab.write("included", included);
        lab.measure("old --benchmarks tiny --scenarios incr-unchanged --counter none --timed 1");
        lab.take("compiled").len()
    };
    assert_eq!(["", "", "pub struct New;"].map(builds), [2, 0, 2]);
}

#[test]
fn results_of_other_inputs_are_neither_reused_nor_compared() {
    let lab = Lab::with_library("include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));");
    let script = r#"fn main() {
        println!("cargo:rerun-if-env-changed=DECLARED");
        let text = format!("// {:?}", std::env::var("UNDECLARED"));
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", text).unwrap();
    }"#;
    lab.write("tiny/build.rs", script);
    assert!(lab.counts_again(lab.ab(ONE_BUILD).args(["-o", "saved.json"])));
    let elsewhere = || -> Command {
        let mut ab = lab.ab(&format!("{ONE_BUILD} --reuse saved.json"));
        ab.env("EVERGREEN_CACHE", lab.path("another cache"));
        ab
    };
    assert!(!lab.counts_again(&mut elsewhere()));
    assert!(lab.counts_again(elsewhere().env("UNDECLARED", "1")));
    assert!(lab.counts_again(elsewhere().env("DECLARED", "1")));
    expect(&mut lab.command("report saved.json result.json"), 1, &["other settings", "DECLARED"]);
}

#[test]
fn a_saved_count_of_rustc_perfs_benchmark_needs_no_build_but_the_same_llvm_and_configuration() {
    let lab = Lab::with_library("");
    lab.write("tiny/perf-config.json", r#"{"category": "primary"}"#);
    lab.write("old-root/lib/libLLVM.so", "one");
    let mut saved = lab.measure(ONE_BUILD);
    lab.write("saved.json", saved.to_json());
    saved.sides[0].llvm = None;
    lab.write("first-release.json", saved.to_json());
    let builds = |file: &str| {
        std::fs::remove_dir_all(lab.path("cache")).unwrap();
        lab.take("compiled");
        let mut ab = lab.ab(&format!("{ONE_BUILD} --reuse {file}"));
        expect(ab.env("CARGO_HOME", lab.path("home")), 0, &[]);
        lab.take("compiled").len()
    };
    assert_eq!(["saved.json", "first-release.json"].map(builds), [0, 0]);
    lab.write("old-root/lib/libLLVM.so", "another");
    assert_eq!(builds("saved.json"), 1);
    lab.write("home/config.toml", "profile.dev.overflow-checks = false");
    assert_eq!(builds("first-release.json"), 1);
}

#[test]
fn a_saved_count_goes_with_the_files_that_its_flags_name() {
    for option in ["--rustc-flag", "--baseline-flag"] {
        let lab = Lab::with_library("");
        lab.write("arguments", "--cfg=one");
        let counts_again = |words: &str| {
            let mut ab = lab.ab(&format!("new {ONE_BUILD} {words}"));
            ab.arg(format!("{option}=@{}", lab.path("arguments").display()));
            lab.counts_again(&mut ab)
        };
        assert!(counts_again("-o saved.json"));
        std::fs::remove_dir_all(lab.path("cache")).unwrap();
        assert!(!counts_again("--reuse saved.json"), "{option}");
        lab.write("arguments", "--cfg=another");
        assert!(counts_again("--reuse saved.json"), "{option}");
    }
}
