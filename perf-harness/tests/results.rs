//! Reading, summarizing and combining results.
//!
//! `fixtures/result-v1.json` holds invented, round numbers. It stands for every file of version 1
//! that users have saved, so it is never edited.

use perf_harness::cell::{Profile, Scenario};
use perf_harness::combine::{compare, compare_with_side, merge, union};
use perf_harness::counter::Counter;
use perf_harness::limits::Limit;
use perf_harness::render::Report;
use perf_harness::result::{Failure, Outcome, RunResult, ShardInfo, Stage};
use perf_harness::select::Shard;
use perf_harness::stats::{self, Metric};
use perf_harness::{explain, sqlite};
use serde_json::Value;

const VERSION_1: &str = include_str!("fixtures/result-v1.json");

fn fixture() -> RunResult {
    RunResult::parse(VERSION_1).unwrap()
}

fn report(result: &RunResult) -> Report<'_> {
    Report { result, metric: Some(Metric::Count), notes: Vec::new(), verdicts: Vec::new() }
}

#[track_caller]
fn assert_near(actual: Option<f64>, expected: f64) {
    assert!((actual.unwrap() - expected).abs() < 1e-9, "{actual:?} is not {expected}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: anyhow::Result<T>, reason: &str) {
    let message = format!("{:#}", outcome.unwrap_err());
    assert!(message.contains(reason), "no `{reason}` in: {message}");
}

#[test]
fn version_1_is_read_without_loss_and_may_gain_fields() {
    let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for saved in [VERSION_1, include_str!("fixtures/phases-v1.json")] {
        assert_eq!(json(&RunResult::parse(saved).unwrap().to_json()), json(saved));
    }
    let later = VERSION_1.replace("\"count\":", "\"cycles\": 1, \"count\":");
    assert_eq!(RunResult::parse(&later).unwrap(), fixture());
}

#[test]
fn every_committed_result_opens_whole() {
    let mut opened = 0;
    for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../results")) {
        let path = entry.unwrap().into_path();
        let is_result = path.extension().is_some_and(|it| it == "json")
            && !path.ends_with("tables.json")
            && !path
                .iter()
                .rev()
                .take_while(|it| *it != "results")
                .any(|it| it == "churn" || it == "evidence");
        if is_result {
            let saved: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let read = serde_json::to_value(RunResult::load(&path).unwrap()).unwrap();
            assert!(read == saved, "{} loses something", path.display());
            opened += 1;
        }
    }
    assert!(opened > 0);
}

#[test]
fn damaged_and_foreign_files_name_their_fault() {
    assert_refused(RunResult::parse(&VERSION_1[..VERSION_1.len() / 2]), "cut short");
    assert_refused(RunResult::parse("[1]"), "evergreen-result");
    for (from, to, reason) in [
        ("\"version\": 1", "\"version\": 2", "update Evergreen"),
        ("\"count\": 500000000", "\"count\": 0", "a count of zero"),
        ("add field", "println", "listed twice"),
        ("\"edits\": 3", "\"edits\": 4", "lacks a side or a step"),
    ] {
        assert_refused(RunResult::parse(&VERSION_1.replace(from, to)), reason);
    }
}

#[test]
fn a_geomean_weighs_benchmarks_and_a_mean_weighs_cells() {
    let result = fixture();
    let groups = stats::groups(&result, Metric::Count);
    let group = |profile, scenario| {
        groups.iter().find(|it| (it.profile, it.scenario) == (profile, scenario)).unwrap()
    };
    let patched = &group(Profile::Debug, Scenario::IncrPatched).changes;
    assert_near(stats::geomean_change(patched), -20.0);
    assert_near(stats::mean_change(patched), -24.0);
    assert_near(stats::total_change(patched), -34.4);
    assert_eq!(stats::movers(patched), (2, 1));
    assert_eq!(stats::worst(patched).unwrap().cell.id.benchmark, "beta");

    let unchanged = group(Profile::Debug, Scenario::IncrUnchanged);
    assert_eq!((unchanged.changes.len(), unchanged.planned), (2, 3));
    assert_near(stats::geomean_change(&unchanged.changes), -30.0);
    assert_eq!(stats::movers(&group(Profile::Check, Scenario::IncrUnchanged).changes), (0, 1));
}

#[test]
fn the_pull_request_table_has_only_relevant_cells() {
    let rows = stats::pull_request_rows(&fixture(), Metric::Count);
    let counts: Vec<_> = rows.iter().map(|row| (row.label.as_str(), row.percents.len())).collect();
    let expected = [
        ("Regressions (primary)", 0),
        ("Regressions (secondary)", 1),
        ("Improvements (primary)", 4),
        ("Improvements (secondary)", 1),
        ("All (primary)", 4),
    ];
    assert_eq!(counts, expected);
    assert_near(stats::mean(rows[2].percents.clone()), -43.75);
}

#[test]
fn timed_runs_give_their_median_and_spread() {
    let [Some(a), Some(b)] = Metric::WallTime.of_cell(&fixture().cells[1])[..] else { panic!() };
    assert_eq!((a.value, b.value), (420e6, 210e6));
    assert_near(a.spread, 100.0 / 420.0 * 100.0);
}

#[test]
fn a_users_text_stays_text_in_every_form() {
    let name = "=<script>a|b_*\u{1b}[2J'); drop table pstat; --,\"";
    let mut result = fixture();
    result.cells[1].id.benchmark = name.to_owned();
    result.sides[1].name = name.to_owned();
    let report = report(&result);
    assert!(!report.to_terminal().contains('\u{1b}'));
    assert!(report.to_markdown().contains(r"| =\<script\>a\|b\_\* \[2J"));
    assert_eq!(report.to_html().matches("<script>").count(), 1);
    let csv = report.to_csv();
    let mut records = csv::Reader::from_reader(csv.as_bytes()).into_records();
    assert!(records.any(|record| record.unwrap()[0] == format!("'{name}")));

    let file = tempfile::NamedTempFile::new().unwrap();
    sqlite::export(&result, file.path()).unwrap();
    let query = "select min(value) from pstat join pstat_series s on s.id = series
        join artifact a on a.id = aid where crate = ?1 and a.name = ?1 and metric = ?2";
    let db = rusqlite::Connection::open(file.path()).unwrap();
    let value = |metric| db.query_row(query, [name, metric], |row| row.get(0)).unwrap();
    let values: [Option<f64>; 3] = ["cachegrind:Ir", "wall-time", "instructions:u"].map(value);
    assert_eq!(values, [Some(500e6), Some(0.2), None]);
}

#[test]
fn an_export_replaces_only_an_export() {
    let dir = tempfile::tempdir().unwrap();
    let (ours, theirs) = (dir.path().join("ours.db"), dir.path().join("results.db"));
    sqlite::export(&fixture(), &ours).unwrap();
    sqlite::export(&fixture(), &ours).unwrap();
    rusqlite::Connection::open(&theirs).unwrap().execute_batch("create table t(x)").unwrap();
    assert_refused(sqlite::export(&fixture(), &theirs), "not an earlier export");
}

#[test]
fn limits_judge_the_cells_that_they_name() {
    let check =
        |text: &str, result: &RunResult| text.parse::<Limit>()?.check(result, Some(Metric::Count));
    let mut result = fixture();
    let unbuilt = result.cells.pop().unwrap();
    for (limit, holds) in [
        ("28", true),
        ("27.9%", false),
        ("IncrUnchanged=0.25", false),
        ("debug:incr-unchanged:full=0.25", true),
        ("geomean:debug:incr-unchanged=-30", true),
        ("mean:debug:incr-unchanged=-30", false),
        ("total:bytes-written:incr-patched=-70", true),
        ("max-rss=-10", true),
        ("beta=27", false),
        ("Alpha:incr-patched=-50", true),
        ("alpha:b*:incr-patched=-50", false),
        ("primary=0.2", true),
    ] {
        assert_eq!(check(limit, &result).unwrap().holds, holds, "{limit}");
    }
    assert_refused(check("opt=1", &result), "covers no cell");
    assert_refused(check("geomaen=1", &result), "did you mean `geomean`");
    assert_refused(check("1,5", &result), "decimal point");

    for (sides, holds, words) in [
        (&[0][..], false, "no value on side A"),
        (&[1], false, "no value on side B"),
        (&[0, 1], false, "no value on either side"),
        (&[], true, "holds"),
    ] {
        let mut result = result.clone();
        sides.iter().for_each(|&side| result.cells[0].sides[side] = unbuilt.sides[side].clone());
        let verdict = check("50", &result).unwrap();
        assert!(verdict.holds == holds && verdict.message.contains(words), "{verdict:?}");
    }
    let nothing_to_edit = Failure { stage: Stage::Inapplicable, reason: String::new() };
    result.cells[0].sides.fill(Outcome::Failed(nothing_to_edit));
    assert!(check("50", &result).unwrap().holds);
}

#[test]
fn a_limit_names_its_metric_when_the_report_shows_another() {
    let message = |limit: &str, shown| {
        limit.parse::<Limit>().unwrap().check(&fixture(), Some(shown)).unwrap().message
    };
    assert!(message("check=5", Metric::Count).starts_with("Limit check=5 holds"));
    let beside_sizes = message("check=5", Metric::CacheSize);
    assert!(beside_sizes.starts_with("Limit check=5 (on the count, cachegrind Ir) holds"));
}

fn shard(index: u32) -> (String, RunResult) {
    let mut result = fixture();
    result.shard = Some(ShardInfo { part: Shard { index, count: 2 }, plan: "plan".to_owned() });
    result.cells.retain(|cell| (cell.id.benchmark == "beta") == (index == 1));
    result.histories.retain(|_| index == 2);
    (format!("{index}.json"), result)
}

#[test]
fn merging_needs_each_shard_of_one_run_once() {
    assert_eq!(merge(vec![shard(1), shard(2)]).unwrap(), fixture());
    assert_refused(merge(vec![shard(2)]), "missing shards: 1/2");
    assert_refused(merge(vec![shard(1), shard(2), shard(1)]), "1/2 is given twice");
    assert_refused(merge(vec![("whole".into(), fixture())]), "whole is no shard");
    let altered = |change: fn(&mut RunResult)| {
        let mut second = shard(2);
        change(&mut second.1);
        merge(vec![shard(1), second])
    };
    assert_refused(altered(|it| it.sides[1].id.clear()), "compilers");
    assert_refused(
        altered(|it| it.shard.as_mut().unwrap().plan.clear()),
        "different sets of cells",
    );
    assert_refused(altered(|it| it.conditions.counter = Counter::Perf), "counters differ");
}

#[test]
fn a_table_joins_builds_of_one_source_and_no_others() {
    let (mut first, mut rebuilt) = (fixture(), fixture());
    first.cells.truncate(1);
    rebuilt.sides[1].id = "built on another machine".to_owned();
    let joined = union(vec![first.clone(), rebuilt.clone()]).unwrap();
    assert_eq!(joined.cells.len(), rebuilt.cells.len());

    let mut edited = rebuilt.clone();
    edited.sides[1].series = Some("another series".to_owned());
    assert_refused(union(vec![first.clone(), edited]), "their compilers differ");

    (first.sides[1].config, rebuilt.sides[1].config) = (None, None);
    assert_refused(union(vec![first, rebuilt]), "their compilers differ");
}

#[test]
fn only_results_of_equal_conditions_are_compared() {
    let altered = |change: fn(&mut RunResult)| {
        let mut other = fixture();
        change(&mut other);
        compare(fixture(), other)
    };
    let both = altered(|it| drop(it.cells.remove(0))).unwrap();
    assert!(matches!(both.cells[0].sides[..], [Outcome::Measured(_), Outcome::Failed(_)]));
    assert_near(Metric::Count.change(&both.cells[1]).map(|change| change.b), 500e6);
    assert_near(Metric::Count.change(&both.cells[1]).map(|change| change.percent), 0.0);

    assert_refused(
        altered(|it| it.conditions.counter = Counter::Perf),
        "cachegrind Ir, and instructions:u",
    );
    assert_refused(altered(|it| it.conditions.verify_ich = true), "verification modes differ");
    assert_refused(altered(|it| it.sides[1].config = Some("dist".into())), "(opt, and dist)");
    assert_refused(altered(|it| it.conditions.rustc_flags.push("-O".into())), "rustc flags differ");
    assert_refused(altered(|it| it.cells[0].source.clear()), "files of alpha-1.0.0 differed");
}

#[test]
fn a_new_run_is_set_against_a_named_side_of_a_saved_one() {
    let (saved, mut new) = (fixture(), fixture());
    let name = saved.sides[0].name.clone();
    new.cells.truncate(2);
    new.histories.clear();
    let both = compare_with_side(fixture(), &name, new.clone()).unwrap();
    assert_eq!(both, new);
    assert_refused(compare_with_side(saved, "stok", new), &format!("choose from: {name}, "));
}

#[test]
fn a_cell_is_found_by_any_name_that_fits_only_it() {
    let result = fixture();
    let find = |name| explain::find_cell(&result, name).map(|cell| cell.id.to_string());
    assert_eq!(find("Alpha/Debug/IncrUnchanged").unwrap(), "alpha-1.0.0/debug/incr-unchanged");
    assert_eq!(find("beta/debug/incr-patched").unwrap(), "beta/debug/incr-patched: println");
    assert!(find("alpha/debug/incr-patched:add-field").unwrap().ends_with("add field"));
    assert_refused(find("alpha/debug/incr-patched"), "fits several cells");
    assert_refused(find("bta/check/incr-unchanged"), "did you mean `beta/check/incr-unchanged`");
}
