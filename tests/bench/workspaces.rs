//! `ab --workspace`: whole cargo commands, with the real cargo, rustc and linker.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use perf_harness::result::{Measurement, RunResult, Split, Stage};
use perf_harness::stats::Metric;

use crate::lab::{Lab, expect, prepending};

const LOW: &str = "pub fn low() -> u32 { 6 }";
const MIDDLE: &str = "pub fn middle() -> u32 { low::low() * 7 }";
/// What the stand-in for valgrind counts for rustc on side `old`, and for any other program.
const RUSTC: u64 = 2005;
const OTHER: u64 = 6;

/// A virtual workspace: `app` uses `middle`, which uses `low`, and nothing uses `aside`.
fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("ws/Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n");
    for (name, more, file, text) in [
        ("low", "", "lib.rs", LOW),
        ("middle", "[dependencies]\nlow.path = \"../low\"\n", "lib.rs", MIDDLE),
        ("app", "[dependencies]\nmiddle.path = \"../middle\"\n", "main.rs", "fn main() {}"),
        ("aside", "[dependencies]\nlow = { path = \"../low\", optional = true }\n", "lib.rs", ""),
    ] {
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n{more}");
        lab.write(&format!("ws/crates/{name}/Cargo.toml"), manifest);
        lab.write(&format!("ws/crates/{name}/src/{file}"), format!("{text}\n"));
    }
    lab
}

fn ab(lab: &Lab, words: &str) -> Command {
    let mut command = lab.command(&format!("ab {words} --workspace ws -o result.json"));
    command.args(["--cargo", env!("CARGO")]);
    command
}

#[track_caller]
fn measure(lab: &Lab, words: &str) -> RunResult {
    expect(&mut ab(lab, words), 0, &[]);
    lab.result()
}

fn of(result: &RunResult, cell: usize) -> &Measurement {
    result.cells[cell].sides[0].measured().unwrap()
}

/// The edited crates, the dependents and the linked crates.
fn rows(measurement: &Measurement) -> [Vec<&str>; 3] {
    let split = measurement.splits.values().next().unwrap();
    split.crates().map(|rows| rows.keys().map(String::as_str).collect())
}

fn files_in(dir: PathBuf) -> BTreeMap<PathBuf, SystemTime> {
    let mut files = BTreeMap::from([(dir.clone(), dir.metadata().unwrap().modified().unwrap())]);
    files.extend(dir.read_dir().into_iter().flatten().flat_map(|it| files_in(it.unwrap().path())));
    files
}

#[test]
fn the_command_is_split_into_parts_that_add_up_and_the_folder_stays_as_it_was() {
    let lab = lab();
    let before = files_in(lab.path("ws"));
    let words = "old new --profiles debug --scenarios incr-body --timed 2";
    let mut command = ab(&lab, &format!("{words} -o page.html -o table.csv"));
    let shown = ["linker included", "Parts of the command: processor time", "app (binary app)"];
    expect(&mut command, 0, &shown);
    let result = lab.result();
    let old = of(&result, 0);

    let each = |names: &[&str], count| names.iter().map(|it| (it.to_string(), count)).collect();
    let counted = Split {
        edited: each(&["low"], RUSTC),
        dependents: each(&["middle", "app (binary app)"], RUSTC),
        linker: each(&["app (binary app)"], OTHER),
        cargo: OTHER,
    };
    assert_eq!((old.count, &old.splits[&Metric::Count]), (Some(3 * RUSTC + 2 * OTHER), &counted));
    assert_eq!(old.edit.as_deref(), Some("crates/low/src/lib.rs:1"));
    for metric in [Metric::WallTime, Metric::CpuTime] {
        let split = &old.splits[&metric];
        assert!((split.total() as f64 - metric.of(old).unwrap().value).abs() < 10.0);
        assert!(split.parts().iter().all(|&part| part > 0), "{split:?}");
        assert!(split.dependents.keys().eq(counted.dependents.keys()));
    }
    assert!(lab.read("page.html").contains("<title>middle: 2005</title>"));
    let row =
        "ws,debug,incr-body / dependents / middle,count,cachegrind Ir,rustc:old,rustc:new,2005";
    assert!(lab.read("table.csv").contains(row));
    assert_eq!(files_in(lab.path("ws")), before);

    // Nothing is measured again, and limits judge it as any other cell.
    expect(&mut ab(&lab, &format!("{words} --limit cpu-time=900 --limit=-60")), 3, &["-60"]);
    assert_eq!(lab.result().cells, result.cells);
    lab.append("ws/crates/app/src/main.rs", "// Changed.\n");
    assert_ne!(of(&measure(&lab, words), 0).timed, old.timed);
}

#[test]
fn every_measured_build_starts_from_the_caches_of_the_unedited_source() {
    let lab = lab();
    // The sessions that `middle` has had, and the lines of `low`, at each of its builds.
    lab.script(
        "wrapper",
        "case $* in *'--crate-name middle'*)\n\
           echo $(cat \"$CARGO_TARGET_DIR/seen\" | wc -l) $(wc -l <crates/low/src/lib.rs) >>\"$LAB/log\"\n\
           echo >>\"$CARGO_TARGET_DIR/seen\";;\nesac\nexec \"$@\"",
    );
    let mut command = ab(&lab, "old --profiles check --counter none --timed 2");
    expect(command.env("RUSTC_WRAPPER", lab.path("wrapper")), 0, &[]);
    let result = lab.result();
    let scenarios = Vec::from_iter(result.cells.iter().map(|cell| cell.id.scenario.name()));
    assert_eq!(scenarios, ["incr-comment", "incr-body", "incr-private", "incr-public"]);
    let expected = ["0 1", "1 1", "2 2", "2 2", "2 2", "2 2", "2 5", "2 5", "2 6", "2 6"];
    assert_eq!(lab.take("log"), expected);
}

#[test]
fn packages_features_and_tests_are_chosen_as_with_cargo() {
    let lab = lab();
    let once = "old --counter none --timed 1 --scenarios incr-public";
    let result = measure(&lab, &format!("{once} --profiles check -p aside --features low"));
    assert_eq!(rows(of(&result, 0)), [vec!["low"], vec!["aside"], vec![]]);

    let words = format!("{once} --profiles test -p middle -p app --edit-package middle");
    let (unit_tests, of_app) = ("middle (test middle)", "app (test app)");
    let expected = [vec!["middle", unit_tests], vec![of_app], vec![of_app, unit_tests]];
    assert_eq!(rows(of(&measure(&lab, &words), 0)), expected);
}

#[test]
fn patches_reach_build_scripts_and_a_configured_linker_is_the_one_that_runs() {
    let lab = lab();
    lab.write("ws/crates/middle/build.rs", "fn main() {}\n");
    lab.write(
        "ws-edits/0-script.patch",
        prepending("crates/middle/build.rs", "fn main() {}", "//"),
    );
    lab.script("tools/my-cc", "echo >>\"$LAB/linked\"; exec cc \"$@\"");
    let linker =
        format!("[target.'cfg(all())']\nlinker = '{}'\n", lab.path("tools/my-cc").display());
    lab.write("ws/.cargo/config.toml", linker);

    let result = measure(&lab, "old --profiles debug --timed 0 --edits ws-edits");
    let (script, app) = ("middle (build script)", "app (binary app)");
    assert_eq!(rows(of(&result, 0)), [vec![script], vec![app, "middle"], vec![app, script]]);
    assert!(!lab.take("linked").is_empty());
}

#[test]
fn commits_are_replayed_in_order_from_the_start_of_the_range() {
    let lab = lab();
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.current_dir(lab.path("")).args(["-c", "user.name=a", "-c", "user.email=a@a.invalid"]);
        expect(git.args(words.split(' ')), 0, &[])
    };
    git("init --quiet");
    for (file, text) in [
        ("ws/README.md", "Start."),
        ("ws/crates/middle/src/lib.rs", "pub fn middle() {}\r\n"),
        ("ws/README.md", "Only words."),
        ("ws/crates/low/src/lib.rs", "pub mod new;\n"),
        ("ws/crates/low/src/new.rs", "pub fn mended() {}\n"),
    ] {
        lab.write(file, text);
        git("add ws");
        git("commit --quiet --message=step");
    }
    lab.write("ws/crates/app/src/main.rs", "uncommitted, and no Rust");
    let before = [files_in(lab.path("ws")), files_in(lab.path(".git"))];

    let result = measure(&lab, "old --profiles check --timed 0 --commits HEAD~4..HEAD");
    let names = Vec::from_iter(result.cells.iter().flat_map(|cell| cell.id.patch.clone()));
    assert_eq!(names.join("\n"), git("log --reverse -4 --abbrev=10 --format=%h").trim());
    let stage = |cell: usize| result.cells[cell].sides[0].failure().map(|it| it.stage);
    assert_eq!([1, 2].map(stage), [Some(Stage::Inapplicable), Some(Stage::Build)]);
    assert_eq!([0, 3].map(|cell| rows(of(&result, cell))[0].clone()), [["middle"], ["low"]]);
    assert_eq!([files_in(lab.path("ws")), files_in(lab.path(".git"))], before);

    expect(&mut ab(&lab, "old --commits HEAD"), 1, &["no parent", "HEAD~10..HEAD"]);
    expect(&mut ab(&lab, "old --commits nowhere..HEAD"), 1, &["cannot list nowhere..HEAD"]);
}

#[test]
fn shards_merge_and_are_not_compared_with_single_crates() {
    let lab = lab();
    for shard in [1, 2] {
        measure(
            &lab,
            &format!("old --scenarios incr-full --timed 0 --shard {shard}/2 -o {shard}.json"),
        );
    }
    expect(&mut lab.command("merge 1.json 2.json -o whole.json"), 0, &[]);
    let whole = RunResult::load(&lab.path("whole.json")).unwrap();
    assert_eq!(
        [0, 1].map(|cell| of(&whole, cell).count),
        [1, 2].map(|n| Some(4 * RUSTC + n * OTHER))
    );

    lab.measure(crate::lab::ONE_BUILD);
    expect(&mut lab.command("report whole.json result.json"), 1, &["--workspace"]);
}

#[test]
fn mistakes_name_their_remedy() {
    let lab = lab();
    lab.write("ws-edits/0-aside.patch", prepending("crates/middle/src/lib.rs", MIDDLE, "//"));
    for (words, code, message) in [
        ("--edit-package lwo", 1, "did you mean `low`"),
        ("--counter perf", 1, "--counter cachegrind or none"),
        ("--counter none --timed 0", 1, "measures nothing"),
        ("--scenarios incr-aged", 1, "no cell"),
        ("--history 3", 1, "--commits"),
        ("--benchmarks tiny", 2, "cannot be used with"),
        ("--features none", 1, "contains this feature"),
        ("-p low --edit-package app", 1, "builds nothing of app"),
        ("-p low --edits ws-edits", 1, "changes nothing that the command builds"),
    ] {
        expect(&mut ab(&lab, &format!("old --profiles check {words}")), code, &[message]);
    }
    expect(&mut lab.command("ab old --workspace edits"), 1, &["has no Cargo.toml"]);
    let mut mixed = lab.command("ab old --include quick,workspaces");
    expect(mixed.args(["--cargo", env!("CARGO")]), 1, &["separate runs"]);
}
