//! `evergreen report`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use perf_harness::combine;
use perf_harness::result::RunResult;

use super::output::Output;
use super::saved;
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A saved result [default: the latest]
    file: Option<PathBuf>,
    /// A second result. Its last side is compared with the last side of the first
    other: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    args.output.check()?;
    let mut result = saved::load(args.file.as_ref(), context)?;
    if let (Some(file), Some(other)) = (&args.file, &args.other) {
        result = combine::compare(result, RunResult::load(other)?).with_context(|| {
            format!("cannot compare {} with {}", file.display(), other.display())
        })?;
    }
    args.output.show(&result, context)
}
