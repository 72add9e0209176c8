//! The `evergreen` command: parses flags and hands each verb to its module.

mod bench;
mod churn;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{Parser, Subcommand};
use xpy_wrapper::{Workshop, interrupt};

/// Builds, tests and measures a patch series that makes rustc's warm incremental rebuilds cheaper.
// Global flags, which no verb may reuse: --cache-dir, --build-config, --patches, --route,
// --dist-server, --source-tarball, --stage0, --llvm-config.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Where sources, builds and toolchains are kept
    #[arg(long, global = true, env = "EVERGREEN_CACHE", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    #[command(flatten)]
    Bench(bench::Verb),
    #[command(flatten)]
    Churn(churn::Verb),
}

/// What every verb is given.
pub struct Context {
    pub workshop: Workshop,
}

fn main() -> ExitCode {
    let outcome = run(Cli::parse());
    if let Some(code) = interrupt::exit_code() {
        interrupt::stop_descendants();
        eprintln!("{}", interrupt::MESSAGE);
        return ExitCode::from(code);
    }
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    interrupt::install()?;
    let default = || Some(std::env::home_dir()?.join(".cache/evergreen"));
    let cache = cli.cache_dir.or_else(default).context("pass --cache-dir")?;
    let context = Context { workshop: Workshop::new(cache) };
    match cli.verb {
        Verb::Bench(verb) => verb.run(&context),
        Verb::Churn(verb) => verb.run(&context),
    }
}
