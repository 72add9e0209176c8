//! `evergreen ab`: choose the cells, build and test the sides, measure, save and show.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use perf_harness::counter::Counter;
use perf_harness::result::{self, Pin, RunResult, ShardInfo};
use perf_harness::run::{self, Compiler, Options, Reusable};
use perf_harness::select::Plan;
use perf_harness::tables::DEFAULT_SIDES;
use support::process::{self, SharedShell};
use support::{console, note};
use xpy_wrapper::{BuildConfig, DEFAULT_SUITES, PIN, Side};
use xshell::cmd;

use super::output::Output;
use super::saved;
use super::what::{What, rustc_perf};
use crate::Context;

/// How often a whole command is timed, since time is what its user waits for.
const TIMED_RUNS_OF_COMMAND: u32 = 5;

#[derive(clap::Args)]
pub struct Args {
    #[arg(
        num_args = 0..=2,
        action = clap::ArgAction::Set,
        value_name = "SIDE",
        default_values = DEFAULT_SIDES,
        help = format!("Two compilers to compare, or one to measure alone: {}", Side::SYNTAX),
    )]
    pub sides: Vec<Side>,
    /// Only check the command, and print the hash and the name of each side that Evergreen builds
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    what: What,
    #[command(flatten)]
    how: How,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How to measure")]
struct How {
    /// perf, cachegrind, callgrind to see the phases too, or none [default: perf if the hardware counts, else cachegrind]
    #[arg(long)]
    counter: Option<Counter>,
    /// Also take wall time, processor time and peak memory, from N native runs of each side
    /// [default: 0, or 5 for a workspace]
    #[arg(long, value_name = "N")]
    timed: Option<u32>,
    /// Pass -Zincremental-verify-ich, as rustc-perf does
    #[arg(long)]
    verify_ich: bool,
    /// Pass FLAG to rustc for the measured crate, such as -Zthreads=2. Repeatable
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    rustc_flag: Vec<String>,
    /// The same for side A alone. With one side named twice, this measures a switch, such as
    /// -Zsleeping-items=no. Repeatable
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    baseline_flag: Vec<String>,
    /// Measure again in fresh folders, reusing nothing
    #[arg(long)]
    redo: bool,
    /// Take valgrind's counts of the same compilers from a saved result, and measure the rest.
    /// Repeatable
    #[arg(long, value_name = "FILE", conflicts_with = "redo")]
    reuse: Vec<PathBuf>,
    /// How many builds to count at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop a call of cargo or rustc after this long, such as 90s or 2h [default: 1h, or 12h under
    /// valgrind]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time_limit: Option<Duration>,
    /// Do not run rustc's test suites on a patched side first
    #[arg(long)]
    no_test: bool,
    /// Have rustc-perf's own collector do the counting, built from the pinned source. It always
    /// passes -Zincremental-verify-ich
    #[arg(long, conflicts_with_all = ["timed", "rustc_flag", "baseline_flag", "history"])]
    collector: bool,
    /// The cargo that builds dependencies [default: stage 0's, or yours if the sides and the
    /// benchmarks are all yours]
    #[arg(long, value_name = "FILE")]
    cargo: Option<PathBuf>,
}

/// A command in which nothing was found wrong.
struct Checked {
    plan: Plan,
    shard: Option<ShardInfo>,
    options: Options,
    reusable: Vec<Reusable>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if !args.dry_run {
        return saved::save_and_show(&measure(&args, context)?, &args.output, context);
    }
    let Checked { plan, .. } = check(&args, context)?;
    note!("cells to measure on each side: {}", plan.cells().count());
    for side in args.sides.iter().filter(|side| side.is_built_here()) {
        console::print_line(format_args!("{} {side}", context.toolchains.shared_key(side)?))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Finds whatever can be wrong with the command without building a compiler.
fn check(args: &Args, context: &Context) -> Result<Checked> {
    let Args { sides, what, how, output, .. } = args;
    output.check()?;
    for side in sides {
        if !side.is_built_here() {
            context.toolchains.find(side)?;
            continue;
        }
        context.toolchains.series_of(side)?;
        ensure!(
            context.toolchains.config() != BuildConfig::Dev,
            "a dev compiler has debug assertions, so its counts mislead; use --build-config opt or dist"
        );
    }
    let counter = counter(args, context)?;
    let default_runs = if what.is_whole() { TIMED_RUNS_OF_COMMAND } else { 0 };
    let timed_runs = how.timed.unwrap_or(default_runs);
    ensure!(
        !what.is_whole() || counter != Counter::None || timed_runs > 0,
        "--counter none with --timed 0 measures nothing of a workspace; drop one"
    );
    let cargo = cargo(args, context)?;
    let mut plan = what.plan(&cargo, context)?;
    if how.collector {
        run::collector::check(&plan, counter)?;
    }
    let shard = what.shard.map(|part| ShardInfo { part, plan: plan.fingerprint() });
    if let Some(part) = what.shard {
        plan = plan.shard(part);
    }
    let options = Options {
        shell: SharedShell::new(&context.sh),
        pin: Pin { version: PIN.version.to_owned(), commit: PIN.commit.to_owned() },
        cargo,
        cache_dir: context.toolchains.cache().root().to_owned(),
        work_dir: context.toolchains.cache().bench_work_dir()?,
        store: saved::store(context)?,
        counter,
        verify_ich: how.verify_ich,
        rustc_flags: how.rustc_flag.clone(),
        timed_runs,
        time_limit: how.time_limit,
        jobs: how.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from),
        redo: how.redo,
        collector: how.collector.then(|| rustc_perf(context)).transpose()?,
        whole_commands: what.is_whole(),
    };
    output.check_plan(&plan, sides.len(), &options.metrics())?;
    let reusable = how.reuse.iter().map(|file| Reusable::load(file, &options));
    let reusable = reusable.collect::<Result<Vec<_>>>()?;
    Ok(Checked { plan, shard, options, reusable })
}

pub fn measure(args: &Args, context: &Context) -> Result<RunResult> {
    let Checked { plan, shard, options, reusable } = check(args, context)?;
    let Args { sides, how, .. } = args;
    let with_flags = sides.iter().zip([&how.baseline_flag[..], &[]]);
    let compilers = with_flags.map(|(side, flags)| build(side, flags, how, context));
    let compilers = compilers.collect::<Result<Vec<_>>>()?;
    if let [a, b] = &compilers[..] {
        perf_harness::combine::check_configs(&a.side, &b.side)
            .context("cannot compare the sides")?;
    }
    for side in sides.iter().filter(|side| side.is_built_here() && **side != Side::Base) {
        if !how.no_test {
            context.toolchains.test_once(side, DEFAULT_SUITES)?;
        }
    }

    let mut result = run::measure(&plan, &compilers, &options, &reusable)?;
    result.shard = shard;
    Ok(result)
}

fn counter(Args { what, how, .. }: &Args, context: &Context) -> Result<Counter> {
    if what.is_whole() {
        ensure!(!how.collector, "rustc-perf's collector measures single crates; drop --collector");
        // perf cannot leave out a child, so each part would hold the perf that counts the next.
        ensure!(
            matches!(how.counter, None | Some(Counter::Cachegrind | Counter::None)),
            "only cachegrind can count the parts of a command; use --counter cachegrind or none"
        );
    }
    match how.counter.or(what.is_whole().then_some(Counter::Cachegrind)) {
        Some(counter) => counter.check(&context.sh).map(|()| counter),
        None => Counter::detect(&context.sh),
    }
}

fn cargo(args: &Args, context: &Context) -> Result<PathBuf> {
    if let Some(cargo) = &args.how.cargo {
        let is_bare_name = cargo.components().count() == 1;
        return Ok(if is_bare_name { cargo.clone() } else { std::path::absolute(cargo)? });
    }
    if !args.what.is_own() || args.sides.iter().any(Side::is_built_here) {
        return context.toolchains.cargo();
    }
    // rustup's proxy would choose a toolchain anew in each copy of a benchmark.
    let sh = &context.sh;
    Ok(process::read(cmd!(sh, "rustup which cargo")).map_or("cargo".into(), PathBuf::from))
}

fn build(side: &Side, flags: &[String], how: &How, context: &Context) -> Result<Compiler> {
    let toolchain = context.toolchains.build(side)?;
    // A result holds no path of this machine.
    let last_part = |path: &Path| {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_generic =
            |part: &&std::ffi::OsStr| ["rustc", "bin", "usr"].iter().any(|it| part == it);
        let part = path.iter().skip(1).collect::<Vec<_>>().into_iter().rfind(|it| !is_generic(it));
        part.map_or("rustc".to_owned(), |part| part.to_string_lossy().into_owned())
    };
    let name = match side {
        Side::Rustc(path) => format!("rustc:{}", last_part(path)),
        Side::Patches(path) => format!("patches:{}", last_part(path)),
        Side::Commits { checkout, range } => format!("rust:{}:{range}", last_part(checkout)),
        Side::Edit(Some(tree)) => format!("edit:{}", last_part(tree)),
        _ => side.to_string(),
    };
    let side = result::Side {
        name,
        id: toolchain.id,
        version: toolchain.version,
        target: run::host_target(&context.sh, &toolchain.rustc)?,
        config: toolchain.config.map(|config| config.to_string()),
        series: toolchain.series_hash,
        llvm: run::llvm_hash(&context.sh, &toolchain.rustc)?,
        linker: run::linker(&context.sh, &toolchain.rustc, &[&how.rustc_flag, flags].concat())?,
        flags: Vec::new(),
    };
    Ok(Compiler::new(toolchain.rustc, side, flags))
}
