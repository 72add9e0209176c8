//! The verbs that measure compilers and read the results.

mod ab;
mod explain;
mod merge;
mod output;
mod report;
mod reproduce;
mod saved;
mod what;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use perf_harness::limits::UnknownWord;
use support::note;

use crate::{Context, publish};

/// Where a checkout lists its published tables.
pub const TABLES: &str = "results/tables.json";
/// The exit code with which clap refuses a flag.
const BAD_USAGE: u8 = 2;

#[derive(Subcommand)]
pub enum Verb {
    /// Build, test and measure two compilers, and compare them
    Ab(Box<ab::Args>),
    /// Show a saved result, or compare two
    Report(report::Args),
    /// Join the shards of a run into one result
    Merge(merge::Args),
    /// List the functions whose counts changed most in a cell
    Explain(explain::Args),
    /// Measure a published table, and say which of its figures agree
    Reproduce(reproduce::Args),
    /// Put the committed results' figures into the docs
    Publish(publish::Args),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let outcome = match self {
            Verb::Ab(args) => ab::run(*args, context),
            Verb::Report(args) => report::run(args, context),
            Verb::Merge(args) => merge::run(args, context),
            Verb::Explain(args) => explain::run(args, context),
            Verb::Reproduce(args) => reproduce::run(args, context),
            Verb::Publish(args) => publish::run(args, context),
        };
        match outcome {
            Err(error) if error.is::<UnknownWord>() => {
                note!("error: {error:#}");
                Ok(ExitCode::from(BAD_USAGE))
            }
            other => other,
        }
    }
}
