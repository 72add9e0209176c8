//! Export to rustc-perf's SQLite database. Each side becomes an artifact.

use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, params};
use support::files;

use crate::cell::{Category, CellId, Profile, Scenario};
use crate::counter::Counter;
use crate::render::side_labels;
use crate::result::{Cell, Measurement, Outcome, RunResult};

const SCHEMA: &str = include_str!("sqlite.sql");
/// Marks the file as an export, in the header field that SQLite has for that.
const APPLICATION_ID: [u8; 4] = *b"Evgn";
const APPLICATION_ID_OFFSET: usize = 68;

/// Fails if `path` holds anything but an earlier export, such as the user's own `results.db`.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let Ok(file) = std::fs::File::open(path) else { return Ok(()) };
    let mut header = Vec::new();
    file.take(100)
        .read_to_end(&mut header)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        is_export(&header) || header.is_empty(),
        "{} exists, and is not an earlier export; choose another name",
        path.display()
    );
    Ok(())
}

pub(crate) fn is_export(header: &[u8]) -> bool {
    header.get(APPLICATION_ID_OFFSET..).is_some_and(|rest| rest.starts_with(&APPLICATION_ID))
}

pub fn export(result: &RunResult, path: &Path) -> Result<()> {
    check_replaceable(path)?;
    let scratch = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
    fill(&mut Connection::open(scratch.path())?, result)
        .with_context(|| format!("cannot export to {}", path.display()))?;
    // A journal of the file that is replaced would be played into the new one.
    for suffix in ["-wal", "-shm"] {
        let mut journal = path.as_os_str().to_owned();
        journal.push(suffix);
        files::remove(journal.as_ref())?;
    }
    files::write_atomically(path, fs_err::read(scratch.path())?)
}

fn fill(connection: &mut Connection, result: &RunResult) -> Result<()> {
    connection.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
    let db = connection.transaction()?;
    db.execute_batch(SCHEMA)?;
    let date = humantime::parse_rfc3339_weak(&result.created)?.duration_since(UNIX_EPOCH)?;
    for (side, label) in side_labels(result).iter().enumerate() {
        let date = date.as_secs() as i64 + side as i64;
        db.execute(
            "insert into artifact(name, date, type) values (?, ?, 'try')",
            params![label, date],
        )?;
        let artifact = db.last_insert_rowid();
        for cell in &result.cells {
            add_benchmark(&db, cell)?;
            match &cell.sides[side] {
                Outcome::Measured(measurement) => {
                    let values = values(result.conditions.counter, measurement);
                    add_values(&db, result, artifact, &cell.id, &values)?;
                }
                Outcome::Failed(failure) => {
                    let message = format!("{}: {}", cell.id, failure.reason);
                    db.execute(
                        "insert into error(aid, message, context) values (?, ?, ?)",
                        params![artifact, message, cell.id.benchmark],
                    )?;
                }
            }
        }
    }
    Ok(db.commit()?)
}

fn add_benchmark(db: &Connection, cell: &Cell) -> Result<()> {
    let category = match cell.category {
        Category::User | Category::Workspace => Category::Secondary,
        other => other,
    };
    db.execute(
        "insert or ignore into benchmark(name, stabilized, category) values (?, ?, ?)",
        params![cell.id.benchmark, category == Category::Stable, category.name()],
    )?;
    Ok(())
}

/// Metrics by rustc-perf's names and in its units, each with a value for every run.
fn values(counter: Counter, measurement: &Measurement) -> Vec<(&'static str, Vec<f64>)> {
    let Measurement { count, sizes, timed, .. } = measurement;
    let count_name = match counter {
        Counter::Perf => "instructions:u",
        Counter::Callgrind => "callgrind:Ir",
        Counter::Cachegrind | Counter::None => "cachegrind:Ir",
    };
    vec![
        (count_name, count.iter().map(|&count| count as f64).collect()),
        ("wall-time", timed.iter().map(|run| run.wall_ns as f64 / 1e9).collect()),
        ("cpu-clock", timed.iter().filter_map(|run| Some(run.cpu_ns? as f64 / 1e6)).collect()),
        ("max-rss", timed.iter().map(|run| run.max_rss_bytes as f64 / 1024.0).collect()),
        ("size:incremental_cache", sizes.iter().map(|it| it.cache_bytes as f64).collect()),
        ("size:incremental_state", sizes.iter().map(|it| it.state_bytes as f64).collect()),
        ("size:incremental_written", sizes.iter().map(|it| it.written_bytes as f64).collect()),
    ]
}

fn add_values(
    db: &Connection,
    result: &RunResult,
    artifact: i64,
    cell: &CellId,
    values: &[(&str, Vec<f64>)],
) -> Result<()> {
    // rustc-perf rejects a profile or scenario that it does not know, but takes any name for a patch.
    let scenario = if cell.profile == Profile::Test {
        format!("{}: test {}", Scenario::IncrPatched, cell.scenario_label())
    } else if !cell.scenario.is_in_rustc_perf() {
        format!("{}: {}", Scenario::IncrPatched, cell.scenario)
    } else {
        cell.scenario_label()
    };
    let flags: Vec<&str> = result.conditions.rustc_flags.iter().map(String::as_str).collect();
    let threads = crate::run::front_end_threads(&flags) as i64;
    let profile = if cell.profile == Profile::Test { Profile::Debug } else { cell.profile };
    let (profile, target) = (profile.name(), &result.sides[0].target);
    for (metric, runs) in values.iter().filter(|(_, runs)| !runs.is_empty()) {
        let series: i64 = db.query_row(
            "insert into pstat_series(crate, profile, scenario, backend, target, frontend_threads, metric)
             values (?, ?, ?, 'llvm', ?, ?, ?)
             on conflict do update set metric = metric returning id",
            params![cell.benchmark, profile, scenario, target, threads, metric],
            |row| row.get(0),
        )?;
        for (collection, value) in (1..).zip(runs) {
            db.execute(
                "insert or ignore into collection(id, perf_commit) values (?, ?)",
                params![collection, result.pin.commit],
            )?;
            db.execute(
                "insert into pstat(series, aid, cid, value) values (?, ?, ?, ?)",
                params![series, artifact, collection, value],
            )?;
        }
    }
    Ok(())
}
