//! Measuring through rustc-perf's own collector, as a check on this harness.
//!
//! With cachegrind it runs `profile_local`, and with perf `bench_local`. The collector always
//! passes `-Zincremental-verify-ich`, and knows only rustc-perf's scenarios.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::job::Job;
use super::progress::Progress;
use super::{Options, cargo, process};
use crate::cell::{Category, CellId, Profile, Scenario};
use crate::counter::{Counter, cachegrind};
use crate::files;
use crate::render::units;
use crate::result::{Measurement, Stage};
use crate::select::Plan;

/// What of rustc-perf the collector is built from.
const FOLDERS: [&str; 4] = ["collector/src", "collector/benchlib", "database", "intern"];
const ARTIFACT: &str = "evergreen";

/// Fails for a run that the collector cannot do.
pub fn check(plan: &Plan, counter: Counter) -> Result<()> {
    ensure!(
        matches!(counter, Counter::Perf | Counter::Cachegrind),
        "--collector needs --counter perf or cachegrind"
    );
    if let Some(cell) = plan.cells().find(|cell| Scenario::EXTRA.contains(&cell.scenario)) {
        bail!("rustc-perf's collector has no scenario {}; drop it, or --collector", cell.scenario);
    }
    for benchmark in plan.groups.iter().map(|group| &group.benchmark) {
        let name = &benchmark.name;
        ensure!(
            benchmark.category != Category::User
                && benchmark.patches.iter().all(|patch| patch.path.starts_with(&benchmark.root)),
            "the collector needs {name} in rustc-perf's format, with its patches; drop --collector"
        );
    }
    Ok(())
}

/// Builds the collector from the rustc-perf in `source`, and returns the binary. It only waits
/// for compilers, so it is not optimized.
pub(super) fn build(source: &Path, options: &Options, work_dir: &Path) -> Result<PathBuf> {
    let dir = work_dir.join(format!("collector-{}", files::key_of(&options.pin)));
    let (binary, done) = (dir.join("target/debug/collector"), dir.join("built"));
    files::create_dir(&dir.join("collector"))?;
    let lock = File::create(dir.join("lock"))?;
    lock.lock()?;
    if done.exists() && binary.exists() {
        return Ok(binary);
    }
    for folder in FOLDERS {
        files::mirror(&source.join(folder), &dir.join(folder))?;
    }
    for file in ["Cargo.lock", "collector/Cargo.toml"] {
        files::write(&dir.join(file), files::read(&source.join(file))?)?;
    }
    // The site has git dependencies, which the collector does not need.
    let manifest = files::read_text(&source.join("Cargo.toml"))?.replace("\"site\", ", "");
    files::write(&dir.join("Cargo.toml"), manifest)?;

    let log = dir.join("build.log");
    eprintln!("building rustc-perf's collector, which takes some minutes; log: {}", log.display());
    let mut command = Command::new(&options.cargo);
    command.args(["build", "--package=collector", "--bin=collector", "--bin=rustc-fake"]);
    command.current_dir(&dir).env_clear().envs(cargo::inherited_env());
    command.env("CARGO_TARGET_DIR", dir.join("target"));
    command.envs([("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")]);
    let rustc = options.cargo.with_file_name("rustc");
    command.envs(rustc.is_file().then_some(("RUSTC", &rustc)));
    run(&mut command, &log).context("cannot build rustc-perf's collector")?;
    files::write(&done, "")?;
    Ok(binary)
}

/// Measures and stores a job's missing cells. Fails only if the whole run must stop.
pub(super) fn measure(job: &Job<'_>, collector: &Path, progress: &Progress) -> Result<()> {
    let cells = job.missing_cells();
    if cells.is_empty() {
        return Ok(());
    }
    let dir = tempfile::tempdir_in(&job.run.work_dir).context("cannot create a work folder")?;
    let collected = job.run.triage(collect(job, &cells, collector, dir.path()))?;
    for cell in cells {
        let count = match &collected {
            Ok(()) => job.run.triage(read_count(job, cell, dir.path()).context(Stage::Count))?,
            Err(failure) => Err(failure.clone()),
        };
        let note = match count {
            Ok(count) => {
                let measurement = Measurement { count: Some(count), ..Measurement::default() };
                job.options().store.put(&job.cell_key(cell), &measurement)?;
                units::count(count as f64)
            }
            Err(failure) => job.run.record_failure(job.cell_key(cell), failure),
        };
        let side = &job.compiler.side.name;
        progress.finish_item(job.cell_weight(cell), &format!("{side} {cell}: {note}"));
    }
    Ok(())
}

fn collect(job: &Job<'_>, cells: &[&CellId], collector: &Path, dir: &Path) -> Result<()> {
    job.check_running()?;
    let benchmark = &job.group.benchmark;
    files::mirror(
        &benchmark.root,
        &dir.join("collector/compile-benchmarks").join(&benchmark.name),
    )?;
    files::create_dir(&dir.join("collector/runtime-benchmarks"))?;
    files::create_dir(&dir.join("tmp"))?;
    let mut scenarios: Vec<_> = cells.iter().map(|cell| scenario_name(cell.scenario)).collect();
    scenarios.dedup();

    let mut command = Command::new(collector);
    match job.options().counter {
        Counter::Perf => command.args(["bench_local", "--db=results.db"]),
        _ => command.args(["profile_local", "cachegrind", "--out-dir=results"]),
    };
    command
        .arg(&job.compiler.rustc)
        .arg("--cargo")
        .arg(&job.options().cargo)
        .args(["--id", ARTIFACT, "--category=Primary,Secondary,Stable"])
        .arg(format!("--exact-match={}", benchmark.name))
        .arg(format!("--profiles={}", profile_name(job.group.profile)))
        .arg(format!("--scenarios={}", scenarios.join(",")))
        .current_dir(dir)
        .env_clear()
        .envs(cargo::inherited_env())
        .env("TMPDIR", dir.join("tmp"));
    run(&mut command, &dir.join("collector.log")).context("the collector failed")
}

fn read_count(job: &Job<'_>, cell: &CellId, dir: &Path) -> Result<u64> {
    if job.options().counter == Counter::Perf {
        let least: Option<f64> = rusqlite::Connection::open(dir.join("results.db"))?.query_row(
            "select min(value) from pstat join pstat_series on series = pstat_series.id
             where scenario = ? and metric = 'instructions:u'",
            [cell.scenario_label()],
            |row| row.get(0),
        )?;
        let count = least.map(|count| count as u64).filter(|&count| count > 0);
        return count.context("the collector recorded no instructions:u; use --counter cachegrind");
    }
    let patches = &job.group.benchmark.patches;
    let patch = patches.iter().position(|patch| Some(&patch.name) == cell.patch.as_ref());
    let file = dir.join("results").join(format!(
        "cgout-{ARTIFACT}-{}-{}-{}{}-Threads1",
        cell.benchmark,
        profile_name(cell.profile),
        scenario_name(cell.scenario),
        patch.map(|index| index.to_string()).unwrap_or_default()
    ));
    cachegrind::total(&String::from_utf8_lossy(&files::read(&file)?))
}

fn run(command: &mut Command, log: &Path) -> Result<()> {
    let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
    let status = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).status();
    let status =
        status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), process::errors_in(&String::from_utf8_lossy(&fs::read(log)?)));
    Ok(())
}

fn profile_name(profile: Profile) -> &'static str {
    match profile {
        Profile::Check => "Check",
        Profile::Debug => "Debug",
        Profile::Opt => "Opt",
    }
}

fn scenario_name(scenario: Scenario) -> &'static str {
    match scenario {
        Scenario::Full => "Full",
        Scenario::IncrFull => "IncrFull",
        Scenario::IncrUnchanged => "IncrUnchanged",
        _ => "IncrPatched",
    }
}
