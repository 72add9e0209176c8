//! `evergreen merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use perf_harness::combine;
use perf_harness::result::RunResult;

use super::output::Output;
use super::saved;
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The result of each `ab --shard I/N`
    #[arg(required = true, value_name = "FILE")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    args.output.check()?;
    let load = |path: &PathBuf| Ok((path.display().to_string(), RunResult::load(path)?));
    let result = combine::merge(args.shards.iter().map(load).collect::<Result<_>>()?)?;
    saved::save_and_show(&result, &args.output, context)
}
