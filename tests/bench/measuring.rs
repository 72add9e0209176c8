//! What `ab` runs, and what it does not run again.

use perf_harness::cell::Scenario;
use perf_harness::counter::Counter;

use crate::lab::{LIBRARY, Lab, OLD, counts, expect};

fn builds_of<'a>(calls: &'a [String], name: &str) -> Vec<&'a String> {
    calls.iter().filter(|call| call.contains(&format!("--crate-name {name} "))).collect()
}

#[test]
fn rustc_perfs_scenarios_follow_its_contract() {
    let lab = Lab::new();
    lab.write("tiny/perf-config.json", r#"{"category": "primary"}"#);
    // Nothing of the user's steers such a build, not even in a folder above the cache.
    lab.write(".cargo/config.toml", "build.rustflags = ['--must-not-arrive']");
    lab.append("tiny/helper/src/lib.rs", "const _: () = assert!(cfg!(own_configuration));");
    lab.write("tiny/.cargo/config.toml", "build.rustflags = ['--cfg=own_configuration']");
    expect(lab.ab("old new --scenarios all").env("RUSTFLAGS", "--must-not-arrive"), 0, &[]);
    let result = lab.result();
    assert!(result.settings().is_empty());
    assert_eq!(result.conditions.counter, Counter::Perf);
    assert_eq!(counts(&result, 0), [OLD, OLD, OLD, OLD + 14, OLD + 16].map(Some));
    assert_eq!(counts(&result, 1)[4], Some(OLD + 16 - 1000));
    assert_eq!(result.cells[3].id.to_string(), "tiny/check/incr-patched: add struct");
    assert_eq!(lab.read("tiny/src/lib.rs"), LIBRARY);
    assert!(!lab.read("result.json").contains("läb"), "a path of this machine was saved");

    let calls = lab.take("compiled");
    assert!(calls.iter().all(|call| call.contains("-Zthreads=1 -Adeprecated -Aunknown-lints")));
    assert!(calls.iter().all(|call| !call.contains("verify-ich")));
    let dependencies = builds_of(&calls, "helper");
    assert!(dependencies.len() == 2 && dependencies.iter().all(|it| !it.contains("incremental")));
    // Counts depend on crate ids, so they must be those that cargo gives without the harness.
    let mut plain = std::process::Command::new(env!("CARGO"));
    plain.args(["check", "--config", "tiny/.cargo/config.toml", "--manifest-path=tiny/Cargo.toml"]);
    std::fs::remove_dir_all(lab.path(".cargo")).unwrap();
    plain.current_dir(lab.path("")).env("RUSTC", lab.path("old")).env_remove("RUSTFLAGS");
    plain.env("CARGO_INCREMENTAL", "0").env("CARGO_TARGET_DIR", lab.path("target"));
    expect(&mut plain, 0, &[]);
    let id = |calls: &[String]| {
        let mut words = builds_of(calls, "tiny")[0].split(' ');
        words.find(|word| word.starts_with("metadata=")).unwrap().to_owned()
    };
    assert_eq!(id(&calls), id(&lab.take("compiled")));
    let lengths = |side| {
        let leaves = builds_of(&calls, "tiny").into_iter().filter(|call| call.starts_with(side));
        leaves.map(String::len).collect::<Vec<_>>()
    };
    assert_eq!(lengths("old").len(), 5 * 3, "perf takes the least of three runs");
    assert_eq!(lengths("old"), lengths("new"));
}

#[test]
fn a_side_is_measured_once_until_something_changes() {
    let lab = Lab::new();
    let work = |words: &str| {
        lab.measure(&format!("{words} --counter cachegrind"));
        let calls = lab.take("compiled");
        let builds = |name| builds_of(&calls, name).len();
        (lab.take("counted").len(), builds("tiny"), builds("helper"))
    };
    let unchanged = "--scenarios incr-unchanged";
    assert_eq!(work(&format!("old {unchanged}")), (1, 2, 1));
    assert_eq!(work(&format!("old new {unchanged}")), (1, 2, 1));
    assert_eq!(work(&format!("new old {unchanged}")), (0, 0, 0));
    // The dependency and the cold build are kept, and the unchanged rebuild only primes.
    assert_eq!(work("old --scenarios incr-patched"), (2, 3, 0));
    assert_eq!(work(&format!("old {unchanged} --verify-ich")), (1, 2, 0));
    assert_eq!(work(&format!("old {unchanged} --redo")), (1, 2, 1));
    assert_eq!(work(&format!("old old {unchanged}")), (1, 2, 1));
    lab.write("tiny/src/lib.rs", format!("{LIBRARY}\n"));
    assert_eq!(work(&format!("old {unchanged}")), (1, 2, 1));
}

#[test]
fn a_saved_result_spares_the_counts_of_the_same_compiler_on_the_same_files() {
    let lab = Lab::new();
    let words = "--scenarios incr-unchanged --counter cachegrind";
    let mut saved = lab.measure(&format!("old {words}"));
    saved.hosts[0].cpu = Some("another processor".into());
    lab.write("saved.json", saved.to_json());
    let run = |sides: &str, reuse: &str| {
        lab.take("counted");
        let result = lab.measure(&format!("{sides} {words} {reuse}"));
        (lab.take("counted").len(), result.hosts.len(), counts(&result, 0)[0].unwrap())
    };
    let (reuse, count) = ("--reuse saved.json", counts(&saved, 0)[0].unwrap());
    assert_eq!(run("old", reuse), (0, 1, count), "this machine's own count comes first");

    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    assert_eq!(run("old new", reuse), (1, 2, count));
    assert_eq!(run("old old", reuse), (1, 2, count), "noise needs a second measurement");
    assert_eq!(run("old", ""), (1, 1, count), "a reused count is not stored as this machine's");
    lab.write("tiny/src/lib.rs", format!("{LIBRARY}\n"));
    assert_eq!(run("old", reuse), (1, 1, count + 1));

    let mut verified = lab.ab(&format!("old {words} {reuse} --verify-ich"));
    expect(&mut verified, 1, &["cannot reuse saved.json", "the same --verify-ich"]);
    expect(&mut lab.ab(&format!("old {reuse}")), 1, &["pass --counter cachegrind"]);
}

#[test]
fn a_baseline_flag_reaches_the_measured_crate_of_side_a_alone() {
    let lab = Lab::new();
    let words = "old old --scenarios full --counter cachegrind --baseline-flag=--cfg=off";
    expect(&mut lab.ab(words), 0, &["rustc:old against rustc:old --cfg=off"]);
    let calls = lab.take("compiled");
    let flagged = |name| builds_of(&calls, name).iter().filter(|it| it.contains("cfg=off")).count();
    assert_eq!((builds_of(&calls, "tiny").len(), flagged("tiny"), flagged("helper")), (2, 1, 0));
    let sides = lab.result().sides;
    assert!(sides[0].flags == ["--cfg=off"] && sides[1].flags.is_empty());

    assert!(!lab.counts_again(&mut lab.ab("old --scenarios full --counter cachegrind")));
    assert!(lab.counts_again(&mut lab.ab(&words.replace("=off", "=other"))));
}

#[test]
fn the_extra_scenarios_each_start_from_the_unedited_source() {
    let lab = Lab::new();
    let result = lab.measure("old --scenarios extra --counter cachegrind");
    let edit = |index: usize| result.cells[index].sides[0].measured().unwrap().edit.as_deref();
    let edits = [Some("src/lib.rs:1"), Some("src/lib.rs:2"), Some("dependency helper"), None];
    assert_eq!([0, 1, 2, 3].map(edit), edits);
    assert_eq!(counts(&result, 0), [33, 0, 0, 14].map(|added| Some(OLD + 5 + added)));
    assert_eq!(result.cells[3].id.scenario, Scenario::IncrAged);
    assert!(builds_of(&lab.take("compiled"), "tiny").len() > 32);
}

#[test]
fn timed_runs_take_turns_with_the_given_flags() {
    let lab = Lab::new();
    let words = "old new --scenarios incr-unchanged --counter none --timed 3 --verify-ich \
                 --rustc-flag -Zthreads=2";
    expect(&mut lab.ab(words), 0, &["wall time", "spread", "peak memory"]);
    let calls = lab.take("compiled");
    let leaves = builds_of(&calls, "tiny");
    assert!(leaves.iter().all(|call| call.contains("-Zincremental-verify-ich -Zthreads=2")));
    let turns: Vec<bool> = leaves[2..].iter().map(|call| call[..3] == leaves[2][..3]).collect();
    assert_eq!(turns, [true, false, false, true, true, false]);

    let measurement = lab.result().cells[0].sides[1].measured().unwrap().clone();
    assert_eq!((measurement.count, measurement.timed.len()), (None, 3));
    assert!(measurement.timed.iter().all(|run| run.max_rss_bytes > 10_000_000));
    assert!(measurement.sizes.unwrap().written_bytes > 0);
    assert!(lab.take("counted").is_empty());
}

#[test]
fn a_history_records_each_step_and_a_clean_build() {
    let lab = Lab::new();
    let result = lab.measure("old --history 2");
    assert!(result.cells.is_empty() && lab.take("counted").is_empty());
    let growth = result.histories[0].sides[0].measured().unwrap();
    assert_eq!(growth.steps.len(), 3);
    assert!(growth.steps[1].state_bytes > 2 * growth.steps[0].state_bytes);
    assert!(growth.clean.state_bytes > 2 * growth.steps[0].state_bytes);
    assert!(growth.clean.state_bytes < growth.clean.cache_bytes);
    assert_eq!(growth.clean.written_bytes, growth.clean.cache_bytes);
}

#[test]
fn shards_merge_into_the_whole_run() {
    let lab = Lab::new();
    lab.write("other/Cargo.toml", "[package]\nname = \"other\"\n[workspace]\n");
    lab.write("other/src/main.rs", "fn main() {}");
    let words =
        "old new --benchmarks tiny --benchmarks other --scenarios full --counter cachegrind";
    for index in 1..=3 {
        let shard = lab.measure(&format!("{words} --shard {index}/3 -o {index}.json"));
        assert_eq!(shard.cells.len(), usize::from(index < 3));
    }
    expect(&mut lab.command("merge 1.json 2.json"), 1, &["missing shards: 3/3"]);
    expect(&mut lab.command("merge 3.json 2.json 1.json -o result.json"), 0, &[]);
    assert_eq!(lab.result().cells, lab.measure(words).cells);
}

#[test]
fn callgrind_gives_the_cost_of_each_phase_that_ran() {
    let lab = Lab::new();
    lab.write(
        "calls",
        "events: Ir\nfn=(1) _RNvCs1_18rustc_ast_lowering12lower_to_hir\n0 100\n\
         cfn=(2) _RNvNtCs1_15rustc_interface6passes17early_lint_checks\ncalls=1 0\n0 50\n\
         fn=(2)\n0 50\nfn=(3) malloc\n0 850\ntotals: 1000\n",
    );
    lab.write("hook", "\"$@\" && cp \"$LAB/calls\" \"$file\"; exit");
    let mut command = lab.ab("old --scenarios incr-unchanged --counter callgrind");
    expect(&mut command, 0, &["Phases: callgrind Ir", "150 (15.0%)", "- early lints"]);
    let phases = lab.result().cells[0].sides[0].measured().unwrap().phases.clone();
    assert_eq!(phases, [("lowering".into(), 150), ("early-lints".into(), 50)].into());
}

#[test]
#[cfg(target_arch = "x86_64")] // Where a released rustc has lld.
fn a_result_names_each_sides_linker_and_the_report_says_when_they_differ() {
    let lab = Lab::new();
    let with_ld = lab.read("old").replace("\"$@\"", "\"$@\" -Clink-arg=-fuse-ld=bfd");
    lab.script("old", &with_ld);
    let mut ab = lab.ab("./old ./new --scenarios incr-unchanged");
    expect(&mut ab, 0, &["one compiler links with the system's ld and the other with LLD "]);
    let linkers = Vec::from_iter(lab.result().sides.into_iter().flat_map(|side| side.linker));
    assert!(linkers[0] == "the system's ld" && linkers[1].starts_with("LLD "), "{linkers:?}");
}
