//! Compiling the measured crate once, and making sure that the compiler ran to its end.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use support::files;
use support::process::{self, Finished};

use super::cargo::Invocation;
use super::failure;
use super::incremental::Session;
use super::inputs::DepInfo;
use super::spec::BuildSpec;
use crate::counter::{Counter, perf};
use crate::result::{Sizes, Split, Stage, Timing};
use crate::stats::Metric;

/// What rustc-perf passes to every compiler. A benchmark's or the user's own flags come later.
const CONTRACT_FLAGS: [&str; 3] = ["-Zthreads=1", "-Adeprecated", "-Aunknown-lints"];

#[derive(Clone, Copy)]
pub(super) enum BuildMode {
    /// Under a counter, or natively to prime the cache. Code is generated on one thread at a time,
    /// since racing threads make counts vary.
    Serial(Counter),
    /// Natively with all cores, as a user would.
    Timed,
    /// Natively, with `-Zincremental-info` on standard error.
    Reporting,
}

pub(super) struct Build {
    pub count: Option<u64>,
    pub timing: Timing,
    pub sizes: Option<Sizes>,
    pub splits: BTreeMap<Metric, Split>,
    pub stderr: String,
}

/// Where a build writes.
pub(super) struct Outputs {
    pub out: PathBuf,
    pub count_file: PathBuf,
    pub incremental: Option<PathBuf>,
}

/// What is added to cargo's command.
pub(super) fn flags<'a>(spec: &BuildSpec<'a>) -> Vec<&'a str> {
    CONTRACT_FLAGS.into_iter().chain(requested_flags(spec)).collect()
}

/// The benchmark's flags, the run's, and the side's.
pub(super) fn requested_flags<'a>(spec: &BuildSpec<'a>) -> impl Iterator<Item = &'a str> {
    let own = spec.benchmark().config.cargo_rustc_opts.as_deref().unwrap_or_default();
    own.split_whitespace()
        .chain(spec.options.verify_ich.then_some("-Zincremental-verify-ich"))
        .chain(spec.options.rustc_flags.iter().chain(&spec.compiler.flags).map(String::as_str))
}

pub(super) fn build(
    spec: &BuildSpec<'_>,
    invocation: &Invocation,
    mode: BuildMode,
    Outputs { out, count_file, incremental }: &Outputs,
) -> Result<(Build, DepInfo)> {
    files::empty_dir(out)?;
    files::remove(count_file)?;

    let mut flags = flags(spec);
    flags.extend(matches!(mode, BuildMode::Reporting).then_some("-Zincremental-info"));
    let (counter, threads) = match mode {
        BuildMode::Serial(counter) => (counter, front_end_threads(&flags)),
        BuildMode::Reporting => (Counter::None, front_end_threads(&flags)),
        BuildMode::Timed => (Counter::None, cores().max(front_end_threads(&flags))),
    };
    let (sh, rustc) = (spec.options.shell.get(), &spec.compiler.rustc);
    let mut command = process::in_dir(&invocation.cwd, counter.command(&sh, rustc, count_file));
    command.env_clear().envs(&invocation.env);
    command.args(&invocation.args).arg("--out-dir").arg(out).args(flags);
    command.args(
        incremental
            .iter()
            .map(|dir| OsString::from_iter(["-Cincremental=".as_ref(), dir.as_os_str()])),
    );
    steady_counts(&mut command, counter);
    // rustc owns one token without asking.
    let jobserver = jobserver::Client::new(threads - 1).context("cannot create a jobserver")?;
    jobserver.configure(&mut command);

    let session = || incremental.as_deref().map(Session::read).transpose();
    let (previous, limit) = (session()?, spec.time_limit(counter));
    let finished = process::start(command)?.wait(limit)?;
    let stderr = String::from_utf8_lossy(&finished.stderr).into_owned();
    failure::check_disk(&stderr)?;
    let status = finished.status.ok_or_else(|| failure::out_of_time("rustc", limit))?;
    // A shell around rustc turns a signal into an exit code above 128.
    let has_died = status.signal().is_some() || status.code().is_some_and(|code| code > 128);
    let told_by_perf = perf::signal_in(&stderr, rustc).filter(|_| counter == Counter::Perf);
    if let Some(cause) = has_died.then(|| status.to_string()).or(told_by_perf.map(str::to_owned)) {
        let error = anyhow!("rustc died ({cause}): {}", failure::errors_in(&stderr));
        return Err(error.context(Stage::Count));
    }
    // perf can lose the exit code of a child that ends at once.
    let has_errors = failure::has_error(&stderr);
    ensure!(
        status.success() && !has_errors,
        "rustc failed ({status}): {}",
        failure::errors_in(&stderr)
    );

    let dep_info = check_outputs(invocation, out).context(Stage::Count)?;
    let count = counter.read(count_file).context(Stage::Count)?;
    let sizes = session()?.zip(previous).map(|(now, previous)| now.sizes_since(&previous));
    let (timing, sizes) = (timing_of(&finished), sizes.transpose().context(Stage::Count)?);
    let build = Build { count, timing, sizes, splits: BTreeMap::new(), stderr };
    Ok((build, DepInfo::read(&dep_info, &invocation.cwd)?))
}

pub(super) fn timing_of(finished: &Finished) -> Timing {
    Timing {
        wall_ns: finished.wall_time.as_nanos() as u64,
        cpu_ns: Some(finished.cpu_time.as_nanos() as u64),
        max_rss_bytes: finished.max_rss_bytes,
    }
}

/// Takes away what would make the count of a command, or of its descendants, vary.
pub(super) fn steady_counts(command: &mut Command, counter: Counter) {
    if counter.is_valgrind() {
        // jemalloc purges by the clock, which would make counts depend on the machine's load.
        command.env("MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0");
    }
    // SAFETY: the hook makes system calls only, which is allowed between fork and exec.
    unsafe { command.pre_exec(fix_addresses) };
}

/// Fails unless `out` holds all that cargo's `--emit` asks for. Returns the dep-info file.
fn check_outputs(invocation: &Invocation, out: &Path) -> Result<PathBuf> {
    let outputs = files::list(out)?;
    let find = |kind: &str| {
        let found = outputs.iter().find(|path| match path.extension().and_then(|it| it.to_str()) {
            Some("d") => kind == "dep-info",
            Some("rmeta") => kind == "metadata",
            Some("o" | "dwo" | "bc") => false,
            _ => kind == "link" && path.is_file(),
        });
        found.cloned().with_context(|| format!("rustc ended without making its output `{kind}`"))
    };
    let emitted = invocation.args.iter().find_map(|it| it.to_str()?.strip_prefix("--emit="));
    emitted.unwrap_or_default().split_terminator(',').try_for_each(|kind| find(kind).map(drop))?;
    find("dep-info")
}

/// What `setarch -R` does. Some containers forbid it; counts there are a little noisier.
fn fix_addresses() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    // SAFETY: `personality` takes no pointer.
    unsafe {
        libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
    }
    Ok(())
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The last `-Zthreads` among `flags`. Without a token for each, the threads would only wait.
pub(crate) fn front_end_threads(flags: &[&str]) -> usize {
    let mut values = flags.iter().filter_map(|flag| {
        flag.strip_prefix("-Z").unwrap_or(flag).strip_prefix("threads=")?.parse().ok()
    });
    values.next_back().map_or(1, |threads| if threads == 0 { cores() } else { threads })
}
