//! Every form of report, made from one fixture. `UPDATE_EXPECT=1` rewrites the snapshots.

use expect_test::expect_file;
use perf_harness::counter::Counter;
use perf_harness::limits::Limit;
use perf_harness::publish;
use perf_harness::render::Report;
use perf_harness::result::RunResult;
use perf_harness::stats::Metric;
use perf_harness::tables::Tables;
use serde_json::json;

fn fixture() -> RunResult {
    RunResult::parse(include_str!("fixtures/result-v1.json")).unwrap()
}

#[test]
fn a_report_in_each_form() {
    let (result, metric) = (&fixture(), Some(Metric::Count));
    let verdict = |limit: &str| limit.parse::<Limit>().unwrap().check(result, metric).unwrap();
    let verdicts = ["check=1", "incr-patched=1.5", "debug:incr-unchanged=5"].map(verdict).to_vec();
    let report = Report { result, metric, notes: vec!["a note.".to_owned()], verdicts };
    expect_file!["snapshots/report.txt"].assert_eq(&report.to_terminal());
    expect_file!["snapshots/report.md"].assert_eq(&report.to_markdown());
    expect_file!["snapshots/report.csv"].assert_eq(&report.to_csv());
    expect_file!["snapshots/report.html"].assert_eq(&report.to_html());
}

#[test]
fn a_page_with_each_kind_of_figure() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(dir.path().join(name), text).unwrap();
    let mut reversed = fixture();
    reversed.sides.reverse();
    reversed.cells.iter_mut().for_each(|cell| cell.sides.reverse());
    let mut counted = fixture();
    counted.conditions.counter = Counter::Perf;
    let tables =
        [("gain", fixture()), ("loss", reversed), ("count", counted)].map(|(name, result)| {
            let file = format!("{name}.json");
            write(&file, result.to_json());
            json!({"name": name, "title": format!("A {name}"), "flags": [], "results": [file]})
        });
    write("tables.json", json!(tables).to_string());
    let requests = [
        "headline gain",
        "summary gain",
        "output gain",
        "geomeans gain",
        "cells gain wall-time",
        "unimproved gain",
        "unimproved loss",
        "worst gain",
        "side-by-side gain,loss",
        "side-by-side gain,count",
        "histories gain",
        "method gain",
        "claims gain",
    ];
    write(
        "page.md",
        requests.map(|it| format!("<!-- evergreen: {it} -->\n<!-- /evergreen -->\n")).concat(),
    );

    let tables = Tables::load(&dir.path().join("tables.json")).unwrap();
    let files = publish::fill(&dir.path().join("page.md"), &tables, |_| None).unwrap();
    expect_file!["snapshots/figures.md"].assert_eq(&files[0].1);
}
