//! Measuring through rustc-perf's own collector, as a check on this harness.
//!
//! With cachegrind it runs `profile_local`, and with perf `bench_local`. The collector always
//! passes `-Zincremental-verify-ich`, and knows only rustc-perf's scenarios.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use support::process::{self, LoggedTask};
use support::{text, workspace};
use xshell::cmd;

use super::job::Job;
use super::progress::Progress;
use super::rustc::BuildMode;
use super::scenario::ScenarioBuild;
use super::spec::BuildSpec;
use super::store::Stored;
use super::{Options, environment, failure, inputs};
use crate::cell::{Category, CellId, Scenario};
use crate::counter::Counter;
use crate::digest;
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
    if let Some(cell) = plan.cells().find(|cell| !cell.scenario.is_in_rustc_perf()) {
        bail!("rustc-perf's collector has no scenario {}; drop it, or --collector", cell.scenario);
    }
    for benchmark in plan.groups.iter().map(|group| &group.benchmark) {
        let name = &benchmark.name;
        ensure!(
            benchmark.category != Category::User
                && benchmark.patches.iter().all(|patch| patch
                    .diff
                    .path
                    .canonicalize()
                    .is_ok_and(|it| it.starts_with(&benchmark.root))),
            "the collector needs {name} in rustc-perf's format, with its patches; drop --collector"
        );
    }
    Ok(())
}

/// Builds the collector from the rustc-perf in `source`, and returns the binary. It only waits
/// for compilers, so it is not optimized.
pub(super) fn build(source: &Path, options: &Options, work_dir: &Path) -> Result<PathBuf> {
    let dir = work_dir.join(format!("collector-{}", digest::of_value(&options.pin)));
    let (binary, done) = (dir.join("target/debug/collector"), dir.join("built"));
    fs_err::create_dir_all(&dir)?;
    let lock = std::fs::File::create(dir.join("lock"))?;
    lock.lock()?;
    if done.exists() && binary.exists() {
        return Ok(binary);
    }
    let mut files = Vec::from(["Cargo.lock", "collector/Cargo.toml"].map(PathBuf::from));
    for folder in FOLDERS.map(Path::new) {
        let names = workspace::source_files(&source.join(folder), |_| false)?;
        files.extend(names.iter().map(|name| folder.join(name)));
    }
    workspace::copy_files(source, &dir, &files)?;
    // The site has git dependencies, which the collector does not need.
    let mut manifest: toml_edit::DocumentMut = text::read(&source.join("Cargo.toml"))?.parse()?;
    let members = manifest["workspace"]["members"].as_array_mut();
    members.context("rustc-perf lists no members")?.retain(|it| it.as_str() != Some("site"));
    fs_err::write(dir.join("Cargo.toml"), manifest.to_string())?;

    let (sh, cargo, rustc) =
        (options.shell.get(), &options.cargo, options.cargo.with_file_name("rustc"));
    let command = cmd!(sh, "{cargo} build --package=collector --bin=collector --bin=rustc-fake")
        .env_clear()
        .envs(environment::neutral())
        .env("CARGO_TARGET_DIR", dir.join("target"))
        .envs([("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")])
        .envs(rustc.is_file().then_some(("RUSTC", &rustc)));
    let task = LoggedTask::start("Building rustc-perf's collector".into(), dir.join("build.log"))?;
    task.run(process::in_dir(&dir, command))?;
    task.finish();
    fs_err::write(done, "")?;
    Ok(binary)
}

/// Measures and stores a job's missing cells. Fails only if the whole run must stop.
pub(super) fn measure(job: &mut Job<'_>, collector: &Path, progress: &Progress) -> Result<()> {
    let (spec, cells) = (job.spec, job.missing_cells());
    if cells.is_empty() {
        return Ok(());
    }
    let dir = tempfile::tempdir_in(spec.work_dir).context("cannot create a work folder")?;
    // The collector tells nothing of its inputs, so a build of our own stands for them.
    let collected = job.attempt(Scenario::Full, |workspace| {
        workspace.prepare(&[ScenarioBuild::Full])?;
        workspace.build(ScenarioBuild::Full, BuildMode::Serial(Counter::None))?;
        collect(spec, &cells, collector, dir.path())?;
        Ok(workspace.fingerprint().clone())
    })?;
    for cell in cells {
        let outcome = match &collected {
            Ok(fingerprint) => spec
                .triage(read_count(spec, cell, dir.path()).context(Stage::Count))?
                .map(|count| {
                    let (count, inputs) = (Some(count), inputs::of_settings(spec));
                    let value = Measurement { count, inputs, ..Measurement::default() };
                    Stored { fingerprint: fingerprint.clone(), value }
                }),
            Err(failure) => Err(failure.clone()),
        };
        job.record(cell, outcome, progress)?;
    }
    Ok(())
}

fn collect(spec: &BuildSpec<'_>, cells: &[&CellId], collector: &Path, dir: &Path) -> Result<()> {
    let BuildSpec { options: Options { shell, cargo, counter, .. }, source, .. } = spec;
    let (name, rustc) = (&spec.benchmark().name, &spec.compiler.rustc);
    let copy = dir.join("collector/compile-benchmarks").join(name);
    workspace::copy_files(&source.dir, &copy, &source.files)?;
    fs_err::create_dir_all(dir.join("collector/runtime-benchmarks"))?;
    fs_err::create_dir_all(dir.join("tmp"))?;
    // rustc-perf spells profiles and scenarios as our variants are spelled.
    let mut scenarios: Vec<_> = cells.iter().map(|cell| format!("{:?}", cell.scenario)).collect();
    scenarios.dedup();
    let (scenarios, profile) = (scenarios.join(","), format!("{:?}", spec.group.profile));

    let verb: &[&str] = match counter {
        Counter::Perf => &["bench_local", "--db=results.db"],
        _ => &["profile_local", "cachegrind", "--out-dir=results"],
    };
    let sh = shell.get();
    let command = cmd!(sh, "{collector} {verb...} {rustc} --cargo {cargo} --id {ARTIFACT}")
        .args(["--category=Primary,Secondary,Stable", &format!("--exact-match={name}")])
        .args([format!("--profiles={profile}"), format!("--scenarios={scenarios}")])
        .env_clear()
        .envs(environment::neutral())
        .env("TMPDIR", dir.join("tmp"));
    // Each cell is a build, and so are the dependencies.
    let limit = spec.time_limit(*counter).saturating_mul(cells.len() as u32 + 1);
    let finished = process::start(process::in_dir(dir, command))?.wait(limit)?;
    finished.status.ok_or_else(|| failure::out_of_time("the collector", limit))?;
    let errors = failure::errors_in(&String::from_utf8_lossy(&finished.stderr));
    ensure!(finished.succeeded(), "the collector failed: {errors}");
    Ok(())
}

fn read_count(spec: &BuildSpec<'_>, cell: &CellId, dir: &Path) -> Result<u64> {
    if spec.options.counter == Counter::Perf {
        let least: Option<f64> = rusqlite::Connection::open(dir.join("results.db"))?.query_row(
            "select min(value) from pstat join pstat_series on series = pstat_series.id
             where scenario = ? and metric = 'instructions:u'",
            [cell.scenario_label()],
            |row| row.get(0),
        )?;
        let count = least.map(|count| count as u64).filter(|&count| count > 0);
        return count.context("the collector recorded no instructions:u; use --counter cachegrind");
    }
    let patches = &spec.benchmark().patches;
    let patch = patches.iter().position(|patch| Some(&patch.name) == cell.patch.as_ref());
    let file = dir.join("results").join(format!(
        "cgout-{ARTIFACT}-{}-{:?}-{:?}{}-Threads1",
        cell.benchmark,
        cell.profile,
        cell.scenario,
        patch.map(|index| index.to_string()).unwrap_or_default()
    ));
    Counter::Cachegrind.read(&file)?.context("cachegrind left no count")
}
