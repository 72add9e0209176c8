//! Bad input and bad luck: each ends with its cause, and loses nothing that was finished.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::lab::{FIRST_PATCH, LIBRARY, Lab, OLD, ONE_BUILD, counts, expect};

const WARM: &str = "old --counter cachegrind";
/// A hook's condition: the second counted build is running.
const AT_SECOND_CELL: &str = "[ $(wc -l <\"$LAB/counted\") = 2 ]";

#[test]
fn a_benchmark_that_cannot_be_built_is_listed_and_the_rest_go_on() {
    let lab = Lab::new();
    lab.write("broken/perf-config.json", r#"{"category": "secondary"}"#);
    let manifest =
        "[package]\nname = \"broken\"\n[dependencies]\ngone.path = \"gone\"\n[workspace]";
    lab.write("broken/Cargo.toml", manifest);
    lab.write("broken/src/lib.rs", "");
    let words = "old new --benchmarks broken --scenarios full --counter cachegrind";
    let parts = ["broken/check/full", "`gone`", "1 of 2"];
    expect(&mut lab.ab(&format!("{words} --benchmarks tiny")), 0, &parts);
    assert_eq!(counts(&lab.result(), 0), [None, Some(OLD + 5)]);
    assert!(!lab.read("result.json").contains("läb"), "a path of this machine was saved");
    let mut gate = lab.ab(&format!("{words} --benchmarks tiny --limit 5"));
    expect(&mut gate, 3, &["broken/check/full has no value on either side"]);
    expect(&mut lab.ab(words), 1, &["nothing was measured: cargo failed"]);
}

#[test]
fn a_patch_that_does_not_apply_is_named() {
    let lab = Lab::new();
    lab.write(
        "edits/1-rename.patch",
        FIRST_PATCH.replace(' ', " gone ").replace(" gone a/", " a/"),
    );
    expect(&mut lab.ab(WARM), 1, &["1-rename.patch does not apply"]);
    assert_eq!(counts(&lab.result(), 0), [Some(OLD + 5), Some(OLD + 19), None]);
}

#[test]
fn a_patch_applies_whatever_its_line_ends() {
    let windows = |text: &str| text.replace('\n', "\r\n");
    for (source, patch) in [
        (LIBRARY.to_owned(), format!("\u{feff}{}", windows(FIRST_PATCH))),
        (windows(LIBRARY), windows(FIRST_PATCH)),
    ] {
        let lab = Lab::new();
        lab.write("tiny/src/lib.rs", &source);
        lab.write("tiny/0-add.patch", patch);
        lab.write("tiny/perf-config.json", "{}");
        let result = lab.measure(&format!("{WARM} --benchmarks tiny --scenarios incr-patched"));
        assert!(counts(&result, 0)[0].unwrap() >= 2005 + source.len() as u64 + 14);
    }
}

#[test]
fn rustc_perfs_patches_may_not_rebuild_a_dependency() {
    let lab = Lab::new();
    let patch = "--- a/helper/src/lib.rs\n+++ b/helper/src/lib.rs\n@@ -0,0 +1 @@\n+pub struct B;\n";
    lab.write("tiny/0-helper.patch", patch);
    lab.write("tiny/perf-config.json", r#"{"category": "primary"}"#);
    let words = format!("{WARM} --benchmarks tiny --scenarios incr-patched");
    expect(&mut lab.ab(&words), 1, &["rebuilds the dependency helper"]);
}

#[test]
fn without_hardware_counters_cachegrind_counts_and_says_so() {
    let lab = Lab::new();
    lab.write("hook", "case $0 in *perf) count='<not supported>';; esac");
    let report = expect(&mut lab.ab("old --scenarios full"), 0, &["cachegrind Ir"]);
    assert!(!report.contains("instructions:u"));
    expect(&mut lab.ab("old --counter perf"), 1, &["<not supported>", "--counter cachegrind"]);
}

#[test]
fn a_wrong_command_fails_before_anything_is_built() {
    let lab = Lab::new();
    expect(&mut lab.ab("base --include tniy"), 1, &["did you mean `tiny`?"]);
    expect(&mut lab.ab("base -o result.xlsx"), 1, &["cannot tell the form"]);
    expect(&mut lab.ab("base -o old/result.md"), 1, &["cannot write old/result.md"]);
    expect(&mut lab.ab("base --collector --scenarios extra"), 1, &["has no scenario"]);
    expect(&mut lab.ab("base --scenarios incr-unchnaged"), 2, &["did you mean `incr-unchanged`?"]);
}

#[test]
fn a_full_disk_ends_the_run_and_blames_no_benchmark() {
    let lab = Lab::new();
    lab.write("hook", format!("{AT_SECOND_CELL} && echo 'No space left on device' >&2 && exit 1"));
    expect(&mut lab.ab(WARM), 1, &["the disk is full"]);
    assert_eq!(lab.take("counted").len(), 2);
    lab.write("hook", "");
    assert!(counts(&lab.measure(WARM), 0).iter().all(Option::is_some));
    assert_eq!(lab.take("counted").len(), 2);
}

#[test]
fn an_interrupted_run_leaves_no_process_and_resumes() {
    let lab = Lab::new();
    lab.write("hook", format!("{AT_SECOND_CELL} && echo $$ >\"$LAB/pid\" && exec sleep 600"));
    let mut run = lab.ab(WARM).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    while !lab.read("pid").ends_with('\n') {
        assert!(run.try_wait().unwrap().is_none(), "the run ended before its second cell");
        std::thread::sleep(Duration::from_millis(20));
    }
    let signal = |signal: &str, pid: &str| {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{signal} {pid}")]).output().unwrap().status.success()
    };
    assert!(signal("INT", &run.id().to_string()));
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
    assert!(!signal("0", lab.read("pid").trim()), "the counter is still running");

    lab.write("hook", "");
    lab.take("counted");
    assert_eq!(counts(&lab.measure(WARM), 0), [5, 19, 21].map(|added| Some(OLD + added)));
    assert_eq!(lab.take("counted").len(), 2);
}

#[test]
fn a_hangup_under_nohup_ends_nothing() {
    let lab = Lab::new();
    lab.write("hook", "kill -HUP $PPID $$");
    let ab = lab.ab(ONE_BUILD);
    let with_hangups = |treatment: &str| {
        let mut env = Command::new("env");
        env.arg(format!("--{treatment}-signal=HUP")).arg(ab.get_program()).args(ab.get_args());
        env.envs(ab.get_envs().filter_map(|(name, value)| Some((name, value?))));
        env.current_dir(lab.path(""));
        env
    };
    expect(&mut with_hangups("ignore"), 0, &[]);
    assert_eq!(counts(&lab.result(), 0), [Some(OLD + 5)]);
    // The tests themselves may be under nohup.
    expect(with_hangups("default").arg("--redo"), 129, &["interrupted"]);
}

#[test]
fn a_closed_pipe_ends_nothing() {
    let lab = Lab::new();
    let closed = || std::io::pipe().unwrap().1;
    assert!(lab.ab(ONE_BUILD).stdout(closed()).stderr(closed()).status().unwrap().success());
    assert_eq!(counts(&lab.result(), 0), [Some(OLD + 5)]);
}

#[test]
fn a_hung_build_ends_at_the_time_limit() {
    let lab = Lab::with_library("");
    lab.script("wrapper", "case $* in *--emit=*) sleep 600;; esac; exec \"$@\"");
    let mut hung = lab.ab(&format!("{ONE_BUILD} --time-limit 300ms"));
    let parts = ["cargo was stopped at the time limit of 300ms", "--time-limit"];
    expect(hung.env("RUSTC_WRAPPER", lab.path("wrapper")), 1, &parts);

    // On a very busy machine it is cargo again that is stopped.
    lab.write("hook", "sleep 600");
    let parts = ["was stopped at the time limit of 2s"];
    expect(&mut lab.ab(&format!("{ONE_BUILD} --time-limit 2s")), 1, &parts);
}
