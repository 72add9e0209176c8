//! `evergreen reproduce`: measure a published table, and say which figures agree.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::Parser;
use perf_harness::judge;
use perf_harness::render::claims;
use perf_harness::render::document::{self, Block, Column};
use perf_harness::result::RunResult;
use perf_harness::tables::{Table, Tables};
use support::{console, note};
use xpy_wrapper::{BuildConfig, Side};

use super::{ab, saved};
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The table to measure. Without one, they are listed
    table: Option<String>,
    /// Measure these benchmarks, in place of the table's
    #[arg(long, value_delimiter = ',', value_name = "NAMES", requires = "table")]
    include: Vec<String>,
    /// Judge a saved result, and measure nothing. Repeatable: results of the table's sides are
    /// joined, and any result supplies its counts of stock
    #[arg(long, value_name = "FILE", requires = "table", conflicts_with = "include")]
    result: Vec<PathBuf>,
    /// The list of tables. Their results are beside it
    #[arg(long, value_name = "FILE", default_value = super::TABLES)]
    tables: PathBuf,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct AbCommand {
    #[command(flatten)]
    args: ab::Args,
    /// A table that names a configuration is built with it, whatever the run's is.
    #[arg(long)]
    build_config: Option<BuildConfig>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let tables = Tables::load(&args.tables)?;
    let Some(name) = &args.table else {
        return console::print(document::to_terminal(&[list(&tables)?]))
            .map(|()| ExitCode::SUCCESS);
    };
    let table = tables.find(name)?;
    let results = match &args.result[..] {
        [] => measure(table, &args.include, context)?,
        files => files.iter().map(|file| RunResult::load(file)).collect::<Result<_>>()?,
    };

    let mut blocks = vec![Block::Heading(table.title.clone())];
    blocks.extend(claims::blocks(judge::judge(&tables, table, &results)?));
    console::print(document::to_terminal(&blocks))?;
    results.iter().try_for_each(RunResult::check_failures)?;
    Ok(ExitCode::SUCCESS)
}

/// Measures the table's sides, and stock too if side A may be dearer than that.
fn measure(table: &Table, include: &[String], context: &Context) -> Result<Vec<RunResult>> {
    let mut command = AbCommand::try_parse_from(table.command(include))
        .with_context(|| format!("the table `{}` has flags that `ab` refuses", table.name))?;
    note!("evergreen {}", command_line(table, include)?);
    let config = command.build_config.unwrap_or(context.toolchains.config());
    let context =
        &Context { sh: context.sh.clone(), toolchains: context.toolchains.with_config(config) };
    let measure = |args: &ab::Args| -> Result<RunResult> {
        let result = ab::measure(args, context)?;
        note!("saved {}", saved::save(&result, context)?.display());
        Ok(result)
    };
    let result = measure(&command.args)?;
    if !judge::may_be_dearer(&result.sides[0]) {
        return Ok(vec![result]);
    }
    note!("measuring stock too, since a gain over a dearer side is no gain");
    command.args.sides = vec![Side::Base];
    Ok(vec![result, measure(&command.args)?])
}

fn list(tables: &Tables) -> Result<Block> {
    let row = |it: &Table| Ok(vec![it.name.clone(), it.title.clone(), command_line(it, &[])?]);
    Ok(Block::Table(document::Table {
        columns: ["table", "shows", "measured by"].map(Column::text).to_vec(),
        rows: tables.tables.iter().map(row).collect::<Result<_>>()?,
    }))
}

fn command_line(table: &Table, include: &[String]) -> Result<String> {
    let words = table.command(include);
    Ok(format!("ab {}", shlex::try_join(words.iter().map(String::as_str))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ab_takes_the_flags_of_every_committed_table() {
        let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(super::super::TABLES);
        let tables = Tables::load(&file).unwrap();
        for table in &tables.tables {
            // A side may be a file that a task has yet to make.
            let flags = table.command(&[]).into_iter().skip_while(|word| !word.starts_with('-'));
            if let Err(error) = AbCommand::try_parse_from(flags) {
                panic!("{}: {error}", table.name);
            }
            let is_numbered = |side: &String| side.ends_with(|c: char| c.is_ascii_digit());
            assert!(!table.sides().iter().any(is_numbered), "{}: numbers shift", table.name);
            if !table.results.is_empty() {
                assert_eq!(tables.result_of(table).unwrap().sides.len(), 2, "{}", table.name);
            }
        }
    }
}
