//! Reading the output of perf, cachegrind and callgrind.

use std::process::Command;

use perf_harness::counter::{cachegrind, callgrind, perf};

const HEADER: &str = "# started on Fri Dec 25 14:30:00 2026\n\n";

#[test]
fn perf_counts_are_read_on_plain_and_hybrid_cpus() {
    for (lines, count) in [
        ("1966012345;;instructions:u;412345678;100.00;;\n", 1_966_012_345),
        ("5000;;instructions:u;412;100,00;1.50;insn per cycle\n", 5000),
        (
            "<not counted>;;cpu_atom/instructions/u;0;0.00;;\n\
             7000;;cpu_core/instructions/u;900;100.00;;\n",
            7000,
        ),
        (
            "1000;;cpu_atom/instructions:u/;300;33.00;;\n\
             7000;;cpu_core/instructions:u/;600;66.00;;\n",
            8000,
        ),
        // These shares of the run are from a report in rust-lang/rustc-perf#1480.
        (
            "9000;;cpu_core/instructions:u/;999;99.93;;\n\
             20;;cpu_atom/instructions:u/;2;0.22;;\n",
            9020,
        ),
    ] {
        assert_eq!(perf::parse(&format!("{HEADER}{lines}")).unwrap(), count);
    }
}

#[test]
fn a_missing_or_estimated_count_is_an_error() {
    for (lines, reason) in [
        ("<not supported>;;instructions:u;0;100.00;;\n", "<not supported>"),
        ("<not counted>;;instructions:u;0;0.00;;\n", "did not count"),
        ("", "did not count"),
        ("5000;;instructions:u;206;49.97;;\n", "multiplexed"),
        ("5000;;instructions:u;206;99.20;;\n", "multiplexed"),
        ("10;;cpu_atom/instructions/u;3;20.00;;\n70;;cpu_core/instructions/u;6;40.00;;\n", "60.0%"),
        ("1.966.012;;instructions:u;412;100.00;;\n", "cannot read"),
    ] {
        let message = perf::parse(&format!("{HEADER}{lines}")).unwrap_err().to_string();
        assert!(message.contains(reason), "no `{reason}` in: {message}");
    }
}

#[test]
fn output_recorded_on_a_machine_without_counters_is_an_error() {
    let error = perf::parse(include_str!("fixtures/perf-not-supported.txt")).unwrap_err();
    assert!(error.to_string().contains("--counter cachegrind"), "{error}");
}

const PROFILE: &str = "cmd: rustc
events: Ir
fl=???
fn=_RNvCs1234_7mycrate3foo
0 100
fn=_RNvCs9876_7mycrate3foo.llvm.123
0 20
7 3
fn=_ZN4llvm6Module4dumpEv
0 4000
fn=malloc
0 50000
summary: 54123
";

#[test]
fn functions_are_demangled_and_their_instances_added() {
    let expected = [("mycrate::foo", 123), ("llvm::Module::dump()", 4000), ("malloc", 50000)];
    assert_eq!(
        cachegrind::functions(PROFILE).unwrap(),
        expected.map(|(f, n)| (f.into(), n)).into()
    );
    assert_eq!(cachegrind::total(PROFILE).unwrap(), 54123);
    for cut in [2, 16] {
        assert!(cachegrind::total(&PROFILE[..PROFILE.len() - cut]).is_err());
    }
}

#[test]
fn real_cachegrind_output_adds_up() {
    let dir = tempfile::tempdir().unwrap();
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=out", "true"]);
    if valgrind.current_dir(&dir).output().is_err() {
        return eprintln!("skipped: valgrind is not installed");
    }
    let output = std::fs::read_to_string(dir.path().join("out")).unwrap();
    let sum: u64 = cachegrind::functions(&output).unwrap().values().sum();
    assert!(sum > 10_000);
    assert_eq!(sum, cachegrind::total(&output).unwrap());
}

/// `outer` calls `inner`, which calls itself, and then `malloc`.
const CALLS: &str = "positions: line
events: Ir
summary: 1234

fn=(1) _RNvCs1_7mycrate5outer
0 4
cfn=(2) _RNvCs1_7mycrate5inner
calls=1 0
0 1230
fn=(2)
12 30
cfn=(3) _RNvCs1_7mycrate5inner'2
calls=7 0
+1 1200
fn=(3)
-3 200
cfn=(4) malloc
calls=7 0
* 1000
fn=(4)
0 1000
+2

totals: 1234
";

#[test]
fn a_function_is_charged_for_its_callees_and_once_for_recursion() {
    let expected = [("mycrate::outer", 1234), ("mycrate::inner", 1230), ("malloc", 1000)];
    assert_eq!(callgrind::inclusive(CALLS).unwrap(), expected.map(|(f, n)| (f.into(), n)).into());
    assert_eq!(callgrind::total(CALLS).unwrap(), 1234);
    for cut in [2, 14] {
        assert!(callgrind::inclusive(&CALLS[..CALLS.len() - cut]).is_err());
    }
}

#[test]
fn real_callgrind_output_has_a_function_that_includes_nearly_all() {
    let dir = tempfile::tempdir().unwrap();
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--callgrind-out-file=out", "true"]);
    if valgrind.current_dir(&dir).output().is_err() {
        return eprintln!("skipped: valgrind is not installed");
    }
    let output = std::fs::read_to_string(dir.path().join("out")).unwrap();
    let total = callgrind::total(&output).unwrap();
    let most = callgrind::inclusive(&output).unwrap().into_values().max().unwrap();
    assert!(total / 10 * 9 < most && most <= total, "{most} of {total}");
}
