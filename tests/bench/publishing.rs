//! `publish` and `reproduce`.

use perf_harness::tables::Tables;
use serde_json::{Value, json};
use xpy_wrapper::{Series, Side};

use crate::lab::{Lab, expect};

const PAGE: &str = "Before\n<!-- evergreen: headline ours -->\nold\n<!-- /evergreen -->\n\
    <!-- evergreen: chart ours -->\n<!-- /evergreen -->\nAfter\n";

/// A lab with a measured table of its own, and a proposal's.
fn lab_with_tables() -> Lab {
    let lab = Lab::new();
    let words = "--scenarios incr-unchanged --counter cachegrind";
    lab.measure(&format!("old new {words}"));
    lab.write("results/ours.json", lab.read("result.json"));

    let mut flags: Vec<&str> = words.split(' ').collect();
    flags.extend(["--profiles", "check", "--benchmarks", "tiny", "--edits", "edits"]);
    flags.extend(["--cargo", env!("CARGO")]);
    let claim = |scenario: &str, percent: f64| -> Value {
        json!({"statistic": "mean", "scenarios": [scenario], "percent": percent})
    };
    let proposal = json!({
        "sides": ["old", "new"], "counter": "perf", "config": "dist", "verify_ich": true,
        "benchmarks": 52, "cells": 1, "differences": ["another base commit"],
        "claims": [claim("incr-unchanged", -45.0), claim("incr-unchanged", -90.0), claim("full", 0.0)],
    });
    let ours = [&["old", "new"], &flags[..]].concat();
    let tables = json!([
        {"name": "ours", "title": "Ours", "flags": ours, "results": ["ours.json"]},
        {"name": "new", "title": "New", "flags": ours, "results": []},
        {"name": "theirs", "title": "Theirs", "flags": flags, "results": ["ours.json"], "proposal": proposal},
    ]);
    lab.write("results/tables.json", tables.to_string());
    lab
}

#[test]
fn the_committed_pages_show_the_committed_results() {
    let mut command = Lab::new().command("publish --check");
    expect(command.current_dir(env!("CARGO_MANIFEST_DIR")), 0, &[]);
}

#[test]
fn a_page_is_filled_and_then_checked() {
    let lab = lab_with_tables();
    lab.write("page.md", PAGE);
    expect(&mut lab.command("publish --check page.md"), 1, &["run `evergreen publish`"]);
    assert_eq!(lab.read("page.md"), PAGE);

    expect(&mut lab.command("publish page.md"), 0, &[]);
    let page = lab.read("page.md");
    assert!(page.starts_with("Before\n") && page.ends_with("After\n") && !page.contains("old\n"));
    assert!(page.contains("-48.") && lab.read("ours-count.svg").contains("tiny"), "{page}");
    lab.write("page.md", page.replace('\n', "\r\n"));
    expect(&mut lab.command("publish --check page.md"), 0, &[]);
    lab.write("page.md", page.replace("-48.", "-58."));
    expect(&mut lab.command("publish --check page.md"), 1, &["page.md differs"]);

    // The text up to the next place's end must not be taken for old figures.
    let unclosed = PAGE.replacen("<!-- /evergreen -->", "My own words", 1);
    lab.write("page.md", &unclosed);
    expect(&mut lab.command("publish page.md"), 1, &["page.md:2: this place has no end"]);
    assert_eq!(lab.read("page.md"), unclosed);
}

#[test]
fn a_table_is_measured_and_each_claim_gets_a_verdict() {
    let lab = lab_with_tables();
    expect(&mut lab.command("reproduce"), 0, &["theirs", "ab old new --scenarios"]);
    expect(&mut lab.command("reproduce thiers"), 1, &["did you mean `theirs`"]);
    let ours = expect(&mut lab.command("reproduce ours"), 0, &["check/incr-unchanged", "agrees"]);
    assert!(!ours.contains("differ"), "{ours}");
    expect(&mut lab.command("reproduce new"), 0, &["No verdict: the table has no published"]);

    let verdicts = ["agrees", "differs: worse", "not measured"];
    let theirs = expect(&mut lab.command("reproduce theirs"), 0, &verdicts);
    for condition in ["verify-ich: on in the claim, off here", "52 in the claim, 1", "another base"]
    {
        assert!(theirs.contains(condition), "{theirs}");
    }
}

#[test]
fn the_series_has_every_side_that_a_committed_table_names() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let series = Series::load(&root.join("patches")).unwrap();
    let tables = Tables::load(&root.join("results/tables.json")).unwrap();
    let sides = tables.tables.iter().flat_map(|table| table.sides());
    for side in sides.filter(|side| side.contains(':')) {
        let part = match side.parse().unwrap() {
            Side::UpTo(topic) => series.up_to(&topic),
            Side::Only(topic) => series.only(&topic),
            other => panic!("{other} is no part of the series"),
        };
        assert!(part.unwrap().compiler_hash().is_some(), "{side}");
    }
}

/// `reproduce` on the committed results, as rows with single spaces.
fn verdicts(table: &str, results: &[&str]) -> String {
    let mut command = Lab::new().command(&format!("reproduce {table}"));
    command.args(results.iter().map(|name| format!("--result=results/{name}.json")));
    let text = expect(command.current_dir(env!("CARGO_MANIFEST_DIR")), 0, &[]);
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
}

#[test]
fn a_run_of_other_sides_gets_no_verdict() {
    for other in ["noise", "quick", "part-graph"] {
        let text = verdicts("partition-replay", &[other]);
        assert!(text.contains("No verdict on a run of"), "{text}");
        assert!(text.contains("No claimed gain is confirmed") && !text.contains('%'), "{text}");
    }
    let both = verdicts("partition-replay", &["noise", "part-partition"]);
    assert!(
        both.contains("a run of base and base") && both.contains("confirmed: 1 of 9"),
        "{both}"
    );
}

#[test]
fn repeated_results_are_joined_and_gains_are_net_of_stock() {
    let text = verdicts("value-carry", &["part-values", "values-stress"]);
    for (figure, verdict) in [
        ("best ctfe-stress-5", "no gain: side A is dearer than stock"),
        ("best match-stress", "agrees"),
        ("mean debug incr-unchanged", "not the same cells; better"),
    ] {
        let row = text.lines().find(|line| line.starts_with(figure)).unwrap();
        assert!(row.ends_with(verdict), "{row}");
    }
}
