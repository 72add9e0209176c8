//! `publish` and `reproduce`.

use perf_harness::tables::Tables;
use serde_json::{Value, json};
use xpy_wrapper::{Series, Side};

use crate::lab::{Lab, expect};

const END: &str = "<!-- /evergreen -->";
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

/// Writes a patch that is a topic of its own and adds a file of one line, and gives the series.
fn write_patch(lab: &Lab, name: &str, trailers: &str, line: &str) -> Series {
    let message = format!("From 0\nSubject: Add {name}\n\nTopic: {name}\n{trailers}");
    let diff = format!("diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}\n");
    let text = format!("{message}---\n{diff}@@ -0,0 +1 @@\n+{line}\n");
    lab.write(&format!("patches/{name}.patch"), text);
    Series::load(&lab.path("patches")).unwrap()
}

#[test]
fn the_committed_pages_show_the_committed_results_of_the_current_series() {
    let root = env!("CARGO_MANIFEST_DIR");
    expect(Lab::new().command("publish --check --current").current_dir(root), 0, &[]);
}

#[test]
fn what_is_of_another_series_is_named_with_its_remedy() {
    let lab = Lab::new();
    let patch = |name, line| write_patch(&lab, name, "", line).compiler_hash();
    let (first, whole) = (patch("a", "old"), patch("b", "old"));
    let mut result = lab.measure("old new --scenarios full --counter cachegrind");
    let tables = [("first", "only:a.patch", first), ("whole", "patched", whole.clone())];
    let tables = tables.map(|(name, side, series)| {
        result.sides[1].series = series;
        lab.write(&format!("results/{name}.json"), result.to_json());
        json!({"name": name, "title": "", "flags": ["base", side], "results": [format!("{name}.json")]})
    });
    lab.write("results/tables.json", json!(tables).to_string());
    let evidence = json!({"command": "a test", "outcome": "it passes", "series": whole});
    lab.write("results/evidence/ui.json", evidence.to_string());
    let mut churn: Value =
        serde_json::from_str(include_str!("../fixtures/churn-0.1.0/turns.json")).unwrap();
    churn["rustc"]["series"] = json!(whole);
    lab.write("results/churn/long/turns.json", churn.to_string());
    lab.write("results/found/units.json", include_str!("../fixtures/churn-0.1.0/found.json"));
    let places =
        ["churn runs churn/long", "churn modes found", "churn catches found", "evidence ui"];
    lab.write("page.md", places.map(|it| format!("<!-- evergreen: {it} -->\n{END}\n")).concat());

    let publish = || lab.command("publish --current page.md --patches patches");
    expect(&mut publish(), 0, &[]);
    let page = lab.read("page.md");
    for part in ["| turns", "verify-threads", "pass -Ccodegen-units=4", "it passes"] {
        assert!(page.contains(part), "no `{part}` in:\n{page}");
    }

    patch("b", "new");
    let remedies = ["reproduce whole", "xtask long-churn turns", "xtask evidence ui"];
    expect(&mut publish(), 1, &remedies);
    let said = String::from_utf8(publish().output().unwrap().stderr).unwrap();
    assert!(!said.contains("reproduce first"), "{said}");
    patch("a", "new");
    expect(&mut publish(), 1, &["reproduce first"]);
}

#[test]
fn a_check_of_the_topics_is_outdated_by_a_change_of_trailers() {
    let lab = Lab::new();
    let patch = |name, trailers| write_patch(&lab, name, trailers, "x");
    patch("a", "");
    let series = patch("b", "Needs: Add a\n");
    let mut record = json!({"command": "", "outcome": "", "series": series.compiler_hash()});
    lab.write("results/evidence/ui.json", record.to_string());
    record["topics"] = json!(series.topics_hash().unwrap());
    lab.write("results/evidence/check.json", record.to_string());
    lab.write("results/tables.json", "[]");
    lab.write("page.md", format!("<!-- evergreen: evidence ui check -->\n{END}\n"));

    let publish = || lab.command("publish --current page.md --patches patches");
    expect(&mut publish(), 0, &[]);
    patch("b", "");
    expect(&mut publish(), 1, &["xtask evidence check"]);
    let said = String::from_utf8(publish().output().unwrap().stderr).unwrap();
    assert!(!said.contains("evidence ui"), "{said}");
}

#[test]
fn every_committed_result_belongs_to_a_table() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("results");
    let tables = Tables::load(&folder.join("tables.json")).unwrap();
    for file in support::files::list(&folder).unwrap().iter().filter(|path| path.is_file()) {
        let name = file.file_name().unwrap().to_str().unwrap();
        let mut listed = tables.tables.iter().flat_map(|table| &table.results);
        assert!(name == "tables.json" || listed.any(|it| it == name), "delete results/{name}");
    }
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

#[test]
fn a_run_of_other_sides_gets_no_verdict() {
    let lab = lab_with_tables();
    let judge = "reproduce theirs --result result.json";
    for (words, sides) in [
        ("new old", "rustc:new and rustc:old"),
        ("old new --baseline-flag=-g", "rustc:old -g and rustc:new"),
    ] {
        lab.measure(&format!("{words} --scenarios incr-unchanged --counter cachegrind"));
        let unjudged = &*format!("No verdict on a run of {sides}:");
        let text = expect(&mut lab.command(judge), 0, &[unjudged, "No claimed gain is confirmed"]);
        assert!(!text.contains('%'), "{text}");
        let both = format!("{judge} --result results/ours.json");
        expect(&mut lab.command(&both), 0, &[unjudged, "confirmed: 1 of 2"]);
    }
}

#[test]
fn repeated_results_are_joined_and_gains_are_net_of_stock() {
    let lab = lab_with_tables();
    let save = |file: &str, words: &str, series: Option<&str>| {
        let mut result = lab.measure(&format!("{words} --counter cachegrind"));
        for side in &mut result.sides {
            side.config = Some("opt".to_owned());
            side.series = series.map(str::to_owned);
        }
        if series.is_none() {
            result.sides[0].name = "base".to_owned();
        }
        lab.write(file, result.to_json());
    };
    save("warm.json", "old new --scenarios incr-unchanged", Some("patched"));
    save("cold.json", "old new --scenarios full", Some("patched"));
    save("stock.json", "new --scenarios incr-unchanged", None);

    let judge = "reproduce theirs --result warm.json";
    expect(&mut lab.command(judge), 0, &["no verdict: stock was not measured"]);
    let with_stock = format!("{judge} --result stock.json");
    let dearer = ["no gain: side A is dearer than stock", "confirmed: 0 of 2"];
    expect(&mut lab.command(&with_stock), 0, &dearer);
    let joined = expect(&mut lab.command(&format!("{with_stock} --result cold.json")), 0, &[]);
    let cold = joined.lines().find(|line| line.contains("mean full")).unwrap();
    assert!(cold.contains("-48."), "{joined}");
}
