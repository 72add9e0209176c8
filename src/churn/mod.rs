//! `evergreen churn`: compares warm builds with clean ones.

pub mod figures;
mod flags;
pub mod record;
mod report;

use std::process::ExitCode;

use ::churn::sources::package::Package;
use ::churn::sources::published::Releases;
use ::churn::sources::{corpus, generated};
use ::churn::{Campaign, Compiler, Environment, FaultKind, History, Settings, Summary, case};
use anyhow::Result;
use flags::{Flags, Source};
use report::Report;
use support::note;
use xpy_wrapper::Side;

use crate::Context;

const DIFFERENCE_FOUND: u8 = 4;

type Histories<'a> = Box<dyn Iterator<Item = Result<History>> + Send + 'a>;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Run edit histories on one incremental cache, and compare each warm build with a clean one
    Churn(Box<Flags>),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Verb::Churn(flags) = self;
        run(&flags, context)
    }
}

/// The short seeded run that is part of testing the series. It uses no control.
pub fn short_run(side: &Side, context: &Context) -> Result<ExitCode> {
    for flags in Flags::short(side) {
        let code = run(&flags, context)?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run(flags: &Flags, context: &Context) -> Result<ExitCode> {
    let faults = flags.faults().unwrap_or_else(|usage| usage.exit());
    let toolchains = &context.toolchains;
    // Cargo runs in other directories. A bare name is left to the search path.
    let is_bare = flags.cargo.components().count() == 1;
    let cargo = if is_bare { flags.cargo.clone() } else { std::path::absolute(&flags.cargo)? };
    let environment = Environment::new(&context.sh, cargo)?;
    let toolchain = toolchains.find(&flags.rustc)?;
    let stock = flags.control.as_ref().map(|side| toolchains.find(side)).transpose()?;
    let compiler = Compiler::probe(&environment, &toolchain.rustc)?;
    let control =
        stock.as_ref().map(|stock| Compiler::probe(&environment, &stock.rustc)).transpose()?;
    let histories = histories(flags, &faults, &environment, context)?;

    let is_replay = matches!(flags.source, Source::Replay { .. });
    let out = flags.out.clone().map_or_else(|| toolchains.cache().churn_dir(), Ok)?;
    let report = Report::open(&out, flags, &toolchain, stock.as_ref())?;
    if !compiler.compacts {
        note!("note: {} has no -Zincremental-compact, so no compaction is forced", flags.rustc);
    }
    let campaign = Campaign {
        settings: Settings {
            environment: &environment,
            compiler: &compiler,
            control: control.as_ref(),
            ignored: &flags.ignore,
        },
        jobs: flags.jobs(),
        shrink_trials: if is_replay { 0 } else { flags.shrink },
        max_failures: flags.max_failures.get(),
        cases: (!is_replay).then_some(&out),
    };
    let mut summary = Summary::default();
    let ended = ::churn::run(&campaign, histories, &mut summary, |history, one, sum| {
        report.progress(history, one, sum)
    });
    let reported = report.finish(&summary);
    ended.and(reported)?;
    Ok(if summary.failures() > 0 { DIFFERENCE_FOUND.into() } else { ExitCode::SUCCESS })
}

fn histories<'a>(
    flags: &'a Flags,
    faults: &'a [FaultKind],
    environment: &'a Environment,
    context: &Context,
) -> Result<Histories<'a>> {
    let modes = flags.modes();
    let seeds = || (0..).map(|n| flags.seed.wrapping_add(n));
    let seeded = |default| {
        let modes = modes.clone();
        seeds().take(flags.histories_or(default)).map(move |seed| (seed, modes.pick(seed)))
    };
    let histories: Vec<History> = match &flags.source {
        Source::Generated { steps, each_edit, skip } => {
            let made = seeded(12).map(move |(seed, mode)| match each_edit {
                true => generated::history_of_each_edit(seed, mode, skip),
                false => generated::history(seed, mode, *steps, skip),
            });
            return Ok(with_faults(made, faults, flags.seed));
        }
        Source::Package { path, steps } => {
            let package = Package::read(environment, path)?;
            seeded(3).map(|(seed, mode)| package.history(seed, mode, *steps)).collect()
        }
        Source::Crates { crates, versions } => {
            let fetch = |spec| Releases::fetch(environment, spec, versions.get());
            let all = crates.iter().map(fetch).collect::<Result<Vec<_>>>()?;
            // Each crate gets consecutive seeds, so that its histories differ in mode.
            let each = flags.histories_or(3);
            let turns = all.iter().flat_map(|releases| std::iter::repeat_n(releases, each));
            turns
                .zip(seeds())
                .map(|(releases, seed)| releases.history(seed, modes.pick(seed)))
                .collect()
        }
        Source::Ui { dir } => {
            let pinned = || context.toolchains.source().map(|source| source.join("tests/ui"));
            let tests =
                corpus::histories(&dir.clone().map_or_else(pinned, Ok)?, flags.seed, &modes)?;
            return Ok(with_faults(tests.take(flags.histories_or(2000)), faults, flags.seed));
        }
        Source::Replay { cases } => {
            cases.iter().map(|dir| case::load(dir)).collect::<Result<_>>()?
        }
    };
    Ok(with_faults(histories.into_iter(), faults, flags.seed))
}

fn with_faults<'a>(
    histories: impl Iterator<Item = History> + Send + 'a,
    faults: &'a [FaultKind],
    seed: u64,
) -> Histories<'a> {
    Box::new(histories.zip(0..).map(move |(mut history, n)| {
        history.scatter_faults(faults, seed.wrapping_add(n));
        Ok(history)
    }))
}
