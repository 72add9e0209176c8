//! The `evergreen` command: parses flags and hands each verb to its module.

mod bench;
mod churn;
mod help;
mod publish;
mod toolchain;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use support::{interrupt, note};
use xpy_wrapper::ToolchainManager;
use xshell::Shell;

const EXIT_CODES: &str = "Exit codes: 0 success, 1 error, 2 bad usage, 3 a regression limit was \
                          exceeded, 4 churn found a difference, 130 interrupted";

/// Builds, tests and measures a patch series that makes rustc's warm incremental rebuilds cheaper.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    #[command(flatten)]
    options: toolchain::Options,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    #[command(flatten)]
    Bench(bench::Verb),
    #[command(flatten)]
    Churn(churn::Verb),
    #[command(flatten)]
    Toolchain(toolchain::Verb),
}

/// What every verb is given.
pub struct Context {
    pub sh: Shell,
    pub toolchains: ToolchainManager,
}

fn main() -> ExitCode {
    let outcome = perf_harness::run::act_as_relay().unwrap_or_else(|| {
        let matches = help::with_grouped_verbs(Cli::command()).get_matches();
        run(Cli::from_arg_matches(&matches).unwrap_or_else(|usage| usage.exit()))
    });
    if let Some(code) = interrupt::exit_code() {
        interrupt::stop_descendants();
        note!("{}", interrupt::MESSAGE);
        return ExitCode::from(code);
    }
    outcome.unwrap_or_else(|error| {
        note!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    interrupt::install()?;
    let sh = Shell::new()?;
    let names_config = cli.options.build_config.is_some();
    let mut toolchains = cli.options.into_toolchain_manager(&sh)?;
    if let (Verb::Toolchain(verb), false) = (&cli.verb, names_config)
        && let Some(config) = verb.preferred_config(&toolchains)
    {
        toolchains = toolchains.with_config(config);
    }
    let context = Context { sh, toolchains };
    match cli.verb {
        Verb::Bench(verb) => verb.run(&context),
        Verb::Churn(verb) => verb.run(&context),
        Verb::Toolchain(verb) => verb.run(&context),
    }
}
