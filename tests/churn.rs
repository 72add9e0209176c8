//! `evergreen churn` from the outside. The faults that it has to find are planted in a script
//! that stands in for rustc, so no test depends on a bug of the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use churn::sources::generated::Edit;
use serde_json::Value;
use strum::VariantArray;
use support::process::{self, Finished};
use tempfile::TempDir;
use xshell::{Shell, cmd};

/// Keeps a session as rustc does, and "compiles" by copying its sources. `BUG` runs in between.
const STAND_IN: &str = r#"#!/bin/sh
for arg; do case $arg in
    --version | -vV) printf 'rustc 0.0.0\nrelease: 0.0.0\n'; exit ;;
    -Zhelp) echo '    -Z incremental-compact=val'; exit ;;
    --print*) exit ;;
    -Zincremental-compact) echo '[incremental] query values: compacted 2 segments' >&2 ;;
    -Cincremental=*) session=${arg#*=}/crate ;;
    /*) out=$arg ;;
esac; done
old=$(echo "$session"/s-*)
if [ -d "$old" ]; then warm=true; else warm=false; fi
$warm && echo '[incremental] query values: 5 carried, 1 written, 0 dropped' >&2
cat "$(dirname "$1")"/*.rs >"$out/result"
BUG
rm -rf "$session"; mkdir -p "$session/s-$$-a-b"; cp "$out/result" "$session/s-$$-a-b/values"
"#;

/// Any edit that keeps the length of the source goes unseen.
const STALE: &str = r#"$warm && [ $(wc -c <"$old/values") = $(wc -c <"$out/result") ] && cp "$old/values" "$out/result""#;

/// A stock rustc keeps its last two sessions, and may reorder the tables in its metadata.
const ON_STOCK: &str = "--rustc=host --ignore=leftovers,metadata";

fn only(edits: &[Edit]) -> String {
    let others = Edit::VARIANTS.iter().filter(|edit| !edits.contains(edit));
    format!("--skip={}", Vec::from_iter(others.map(Edit::to_string)).join(","))
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::Builder::new().prefix("a b'").tempdir().unwrap())
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn stand_in(&self, name: &str, bug: &str) {
        self.script(name, &STAND_IN.replace("BUG", bug));
    }

    fn script(&self, name: &str, text: &str) {
        fs::set_permissions(self.write(name, text), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn evergreen(&self, args: &str) -> Finished {
        let (sh, evergreen) = (Shell::new().unwrap(), env!("CARGO_BIN_EXE_evergreen"));
        sh.change_dir(&self.0);
        sh.set_var("EVERGREEN_CACHE", self.0.path().join("cache"));
        process::output(cmd!(sh, "{evergreen}").args(args.split(' '))).unwrap()
    }

    fn run(&self, args: &str) -> Finished {
        self.evergreen(&format!("churn --out=out {args}"))
    }

    /// Runs, checks the exit code, and returns the summary.
    fn check(&self, args: &str, code: i32) -> Value {
        let output = self.run(args);
        let printed = [output.stdout, output.stderr].concat();
        assert_eq!(
            output.status.unwrap().code(),
            Some(code),
            "{}",
            String::from_utf8_lossy(&printed)
        );
        let source = args.split(' ').next().unwrap();
        let json = fs::read(self.0.path().join(format!("out/{source}-0.json"))).unwrap();
        serde_json::from_slice::<Value>(&json).unwrap()["summary"].take()
    }

    fn with_host_rustc(self) -> Scratch {
        let sh = Shell::new().unwrap();
        let sysroot = process::read(cmd!(sh, "rustc --print=sysroot")).unwrap();
        let rustc = Path::new(&sysroot).join("bin/rustc");
        std::os::unix::fs::symlink(rustc, self.0.path().join("host")).unwrap();
        self
    }
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

#[test]
fn a_sound_compiler_passes_and_its_reuse_is_counted() {
    let scratch = Scratch::new();
    scratch.stand_in("sound", "");
    let summary = scratch.check("generated --rustc=sound --histories=1 --steps=20", 0);
    assert!(count(&summary["compared_builds"]) >= 20);
    assert_eq!(summary["carried_values"], summary["compared_builds"]);
    assert!((1..count(&summary["compared_builds"])).contains(&count(&summary["compacted"])));
    assert_eq!(summary["replayed_partition"], 0);
}

#[test]
fn a_stale_result_is_shrunk_saved_and_replayed() {
    let scratch = Scratch::new();
    scratch.stand_in("stale", STALE);
    scratch.stand_in("sound", "");
    let summary =
        scratch.check("generated --rustc=stale --control=sound --histories=1 --shrink=12", 4);
    let finding = &summary["findings"][0];
    assert_eq!(finding["verdict"], "ours");
    assert_eq!(finding["case_steps"], 2);

    let case = finding["case"].as_str().unwrap();
    let replayed = scratch.check(&format!("replay {case} --rustc=stale"), 4);
    assert_eq!(replayed["findings"][0]["differences"], finding["differences"]);
    scratch.check(&format!("replay {case} --rustc=sound"), 0);
    let shared = scratch.check(&format!("replay {case} --rustc=stale --control=stale"), 0);
    assert_eq!(shared["findings"][0]["verdict"], "upstream");
}

#[test]
fn each_kind_of_difference_is_seen() {
    let bugs = [
        ("$warm && exit 101", "crash"),
        ("$warm && exit 1", "exit-status"),
        ("$warm || echo 'a warning' >&2", "diagnostics"),
        ("$warm || echo 'MONO_ITEM fn main'", "compiler-output"),
        ("$warm || : >\"$out/extra.o\"", "file-list"),
        ("$warm && echo more >>\"$old/values\"", "cache-altered"),
        ("mkdir -p \"$session/s-$$-a-b\"; exit", "leftovers"),
        (
            "$warm && mkdir \"$session/s-z$$-a-b\" && : >\"$session/s-z$$-a-b/x.o\" && rm -r \"$old\" && exit",
            "leftovers",
        ),
        ("$warm && printf ab >\"$out/x.rmeta\" || printf ba >\"$out/x.rmeta\"", "metadata"),
        ("$warm && echo '[incremental] starting again without the cache: mismatch' >&2", "restart"),
    ];
    let scratch = Scratch::new();
    for (bug, aspect) in bugs {
        scratch.stand_in(aspect, bug);
        let summary =
            scratch.check(&format!("generated --rustc={aspect} --histories=1 --shrink=0"), 4);
        assert_eq!(summary["findings"][0]["differences"][0]["aspect"], aspect, "{summary}");
    }
}

#[test]
fn a_restart_after_an_overflow_is_counted_and_is_no_failure() {
    let scratch = Scratch::new();
    let report =
        "$warm && echo '[incremental] starting again without the cache: overflow in x' >&2";
    scratch.stand_in("overflowing", report);
    let summary = scratch.check("generated --rustc=overflowing --histories=1 --steps=3", 0);
    assert!(count(&summary["restarted"]) > 0);
    assert_eq!(summary["restarted"], summary["compared_builds"]);
}

#[test]
fn outputs_that_pile_up_are_seen() {
    let scratch = Scratch::new();
    scratch.stand_in("untidy", r#": >"$out/a.$(printf %07d $$).rcgu.dwo""#);
    let edits = only(&[Edit::SplitDebuginfo]);
    let args = format!("generated --rustc=untidy --histories=1 --profile=debug --shrink=0 {edits}");
    let difference = &scratch.check(&args, 4)["findings"][0]["differences"][0];
    assert_eq!(difference["subject"], "a._______.rcgu.dwo again");
}

#[test]
fn a_warm_library_that_breaks_a_clean_build_of_its_user_is_seen() {
    let scratch = Scratch::new();
    let bug = r#"echo $warm >"$out/x.rmeta"
        [ "$1" = app/root.rs ] && grep -q true ../out/base/x.rmeta && exit 1"#;
    scratch.stand_in("infectious", bug);
    let edits = only(&[Edit::Dependency]);
    let args =
        format!("generated --rustc=infectious --histories=1 --shrink=0 --ignore=metadata {edits}");
    let finding = &scratch.check(&args, 4)["findings"][0];
    assert_eq!(finding["unit"], "app");
    let detail = finding["differences"][0]["detail"].as_str().unwrap();
    assert!(detail.starts_with("in a clean build against warm or clean libraries"), "{detail}");
}

#[test]
fn a_damaged_work_product_has_to_be_replaced_in_silence() {
    let scratch = Scratch::new();
    let bug = r#"$warm && ! grep -qsx object "$old/x.o" && echo "bad file in $old" >&2
        rm -rf "$session"; mkdir -p "$session/s-$$-a-b"; echo object >"$session/s-$$-a-b/x.o"; exit"#;
    scratch.stand_in("noisy", bug);
    let args = "generated --rustc=noisy --histories=1 --steps=9 --shrink=0 --faults=work-product";
    let finding = &scratch.check(args, 4)["findings"][0];
    assert_eq!(finding["fault"], "work-product");
    assert_eq!(finding["differences"][0]["aspect"], "diagnostics");
}

#[test]
fn steps_at_which_clean_builds_disagree_are_set_aside() {
    let scratch = Scratch::new();
    scratch.stand_in("fickle", "echo $$ >\"$out/random\"");
    let args = format!("generated --rustc=fickle --histories=1 --steps=3 {}", only(&[Edit::Tweak]));
    let summary = scratch.check(&args, 0);
    assert_eq!(summary["compared_builds"], 0);
    assert!(count(&summary["set_aside"]) >= 3);
}

#[test]
fn under_threads_a_rare_disagreement_of_clean_builds_is_found() {
    let scratch = Scratch::new();
    let builds = scratch.write("builds", "");
    // Each warm build has the odd result, and so has every sixtieth build.
    let rare = format!(
        r#"echo >>"{0}"; {{ $warm || [ $(($(wc -l <"{0}") % 60)) = 0 ]; }} && echo odd >>"$out/result""#,
        builds.display()
    );
    scratch.stand_in("rare", &rare);
    let run = format!("generated --rustc=rare --histories=1 --steps=1 {}", only(&[Edit::Tweak]));
    assert!(count(&scratch.check(&format!("{run} --variant=threads"), 0)["set_aside"]) > 0);
    scratch.check(&format!("{run} --variant=plain --shrink=0"), 4);
}

#[test]
fn a_control_that_also_trips_over_a_damaged_cache_excuses_nothing() {
    let scratch = Scratch::new();
    scratch.stand_in("brittle", "$warm && ! [ -f \"$old/values\" ] && exit 101");
    let args =
        "generated --rustc=brittle --control=brittle --histories=1 --shrink=0 --faults=delete";
    let summary = scratch.check(args, 4);
    assert_eq!(summary["findings"][0]["fault"], "delete");
    assert_eq!(summary["faults"]["delete values"], 1);
}

#[test]
fn faults_strike_a_real_compiler() {
    let scratch = Scratch::new().with_host_rustc();
    let faults = ["kill-saving", "full-disk", "failed-file", "no-links", "race", "turn"];
    let summary = scratch.check(
        &format!(
            "generated {ON_STOCK} --control=host --histories=1 --profile=check --variant=plain \
             --steps=16 {} --faults={}",
            only(&[Edit::Comment]),
            faults.join(",")
        ),
        0,
    );
    for fault in faults {
        assert_eq!(summary["faults"][fault], 1, "{fault} in {summary}");
    }
}

#[test]
fn a_control_of_another_version_takes_its_turn_in_the_same_folder() {
    let scratch = Scratch::new().with_host_rustc();
    scratch.script(
        "other",
        r#"#!/bin/sh
RUSTC_FORCE_RUSTC_VERSION=${RUSTC_FORCE_RUSTC_VERSION:-other} exec "${0%/*}/host" "$@"
"#,
    );
    let args = format!(
        "generated {ON_STOCK} --control=other --histories=1 --profile=check --variant=plain \
         --steps=3 {} --faults=turn",
        only(&[Edit::Comment])
    );
    assert!(count(&scratch.check(&args, 0)["faults"]["turn"]) >= 1);
}

#[test]
fn a_package_is_built_from_a_copy_with_its_path_dependency() {
    let scratch = Scratch::new().with_host_rustc();
    let manifest = |name| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    let dependency = "[dependencies]\nlow = { path = \"../low\" }\n";
    let files = [
        ("low/Cargo.toml", manifest("low")),
        ("low/src/lib.rs", "pub fn one() -> u8 { 1 }\n".to_owned()),
        ("top/Cargo.toml", manifest("top") + dependency),
        ("top/src/lib.rs", "pub fn two() -> u8 { low::one() + 1 }\n".to_owned()),
        ("top/src/main.rs", "fn main() { top::two(); env!(\"CARGO_PKG_NAME\"); }\n".to_owned()),
    ];
    let paths = files.each_ref().map(|(name, text)| scratch.write(name, text));
    let summary = scratch
        .check(&format!("package top {ON_STOCK} --histories=1 --profile=check --steps=2"), 0);
    assert_eq!((&summary["compared_builds"], &summary["with_errors"]), (&4.into(), &0.into()));
    for (path, (_, text)) in paths.iter().zip(&files) {
        assert_eq!(&fs::read_to_string(path).unwrap(), text);
    }
    assert_eq!(fs::read_dir(scratch.0.path().join("top")).unwrap().count(), 2);
}

#[test]
fn published_versions_share_one_cache() {
    let scratch = Scratch::new().with_host_rustc();
    for version in ["1.0.0", "1.1.0", "1.2.0", "2.0.0"] {
        let write =
            |name, text: &str| scratch.write(&format!("vendor/tiny-{version}/{name}"), text);
        write("Cargo.toml", &format!("[package]\nname = \"tiny\"\nversion = \"{version}\"\n"));
        write("src/lib.rs", &format!("pub const VERSION: &str = \"{version}\";\n"));
        write(".cargo-checksum.json", r#"{"files":{}}"#);
    }
    let config =
        "[source.crates-io]\nreplace-with = \"local\"\n[source.local]\ndirectory = \"vendor\"\n";
    scratch.write("home/config.toml", config);
    let cargo = "#!/bin/sh\nCARGO_HOME=$(dirname \"$0\")/home exec \"$CARGO\" \"$@\"\n";
    scratch.script("cargo", cargo);

    let summary =
        scratch.check(&format!("crates tiny@1 {ON_STOCK} --cargo=./cargo --histories=1"), 0);
    assert_eq!(summary["cold_builds"], 1);
    assert!(count(&summary["compared_builds"]) >= 3);
    assert_eq!(summary["with_errors"], 0);
}

#[test]
fn ui_tests_are_built_as_files_of_a_crate_whether_or_not_they_compile() {
    let scratch = Scratch::new().with_host_rustc();
    scratch.write("passing/a.rs", "//@ run-pass\n#![allow(unused)]\nfn main() { line!(); }\n");
    scratch.write("failing/a.rs", "#![allow(unused)]\nfn main() { missing; absent }\n");
    let passing = scratch.check(&format!("ui passing {ON_STOCK} --profile=debug"), 0);
    assert!(count(&passing["compared_builds"]) > count(&passing["with_errors"]));
    let failing = scratch.check(&format!("ui failing {ON_STOCK} --profile=debug"), 0);
    let counts =
        ["cold_builds", "compared_builds", "with_errors"].map(|name| count(&failing[name]));
    assert_eq!(counts, [1, 2, 2]);
}

#[test]
fn odd_code_is_set_aside_only_if_it_crashes_rustc_without_a_cache_too() {
    let scratch = Scratch::new();
    scratch.write("ui/a.rs", "fn main() {}\n");
    scratch.stand_in("always", "exit 101");
    scratch.stand_in("incremental", r#"[ -n "$session" ] && exit 101; exit"#);
    assert_eq!(scratch.check("ui ui --rustc=always", 0)["set_aside"], 4);
    scratch.check("ui ui --rustc=incremental --shrink=0", 4);
}

#[test]
fn bad_input_gets_its_cause_and_a_remedy() {
    let scratch = Scratch::new();
    scratch.stand_in("sound", "");
    scratch.write("bad/case.json", "{}");
    let cases = [
        ("generated --faults=turn", 2, "pass `--control base`"),
        ("generated --skip=everything", 2, "possible values"),
        ("crates a\"b", 2, "NAME@REQUIREMENT"),
        ("package nowhere", 1, "name the directory of a cargo package"),
        ("replay nowhere", 1, "name a folder that churn saved"),
        ("replay bad", 1, "is not a churn case"),
        ("ui bad", 1, "holds no test"),
    ];
    for (args, code, message) in cases {
        let output = scratch.run(&format!("{args} --rustc=sound"));
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.unwrap().code(), Some(code), "{args}: {stderr}");
        assert!(stderr.contains(message), "{args}: {stderr}");
    }
}

#[test]
fn summaries_are_published_as_tables() {
    let scratch = Scratch::new();
    scratch.stand_in("stale", STALE);
    let summary = scratch.check("generated --rustc=stale --histories=1 --jobs=1", 4);
    let places = ["runs", "modes", "faults", "catches"]
        .map(|kind| format!("<!-- evergreen: churn {kind} out -->\n<!-- /evergreen -->\n"));
    let page = scratch.write("page.md", &places.concat());
    scratch.write("tables.json", "[]");
    let publish = || {
        String::from_utf8(scratch.evergreen("publish --tables=tables.json page.md").stderr).unwrap()
    };
    assert_eq!(publish(), "updated page.md\n");
    let text = fs::read_to_string(page).unwrap();
    let row = text.lines().find(|line| line.starts_with("| all")).unwrap();
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    assert_eq!((cells[3], cells[10]), (&*summary["compared_builds"].to_string(), "1"), "{text}");
    assert!(text.contains(summary["findings"][0]["edit"].as_str().unwrap()), "{text}");
    assert!(text.contains("Under test: stale,"), "{text}");

    // The first summaries named a compiler by its path, and had no series.
    let rustc = serde_json::json!({"path": "/elsewhere/rustc", "version": "rustc 0.0.0"});
    let old =
        serde_json::json!({"command": [], "rustc": rustc, "control": null, "summary": summary});
    scratch.write("out/old.json", &old.to_string());
    assert!(publish().contains("old and generated-0 are of different compilers"));
}
