//! Showing a result: the flags and the exit code that `ab`, `report` and `merge` share.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use clap::ValueEnum;
use perf_harness::limits::Limit;
use perf_harness::render::Report;
use perf_harness::result::RunResult;
use perf_harness::select::Plan;
use perf_harness::sqlite;
use perf_harness::stats::Metric;
use support::{console, files, note};
use xpy_wrapper::{PIN, Side};

use crate::Context;

const LIMIT_EXCEEDED: u8 = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
#[group(skip)]
pub struct Output {
    /// The form of standard output
    #[arg(long, value_enum, ignore_case = true, default_value = "terminal")]
    format: Format,
    /// Also write FILE, in the form of its extension: json, md, csv, html, txt, or db for
    /// rustc-perf's SQLite database. Repeatable
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// What the rows and summaries show: count, wall-time, cpu-time, max-rss, cache-size,
    /// state-size or bytes-written [default: the first of these that was measured]
    #[arg(long)]
    metric: Option<Metric>,
    /// Exit with 3 if a change is above PERCENT. The words choose a statistic (worst, mean,
    /// geomean, total), a metric, benchmarks, profiles and scenarios, as in mean:incr-full=0.3. The
    /// metric is the count unless one is named. A cell that was not measured fails too. Repeatable
    #[arg(long, value_name = "[WORD:...=]PERCENT", allow_negative_numbers = true)]
    limit: Vec<Limit>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Terminal,
    #[value(alias = "md")]
    Markdown,
    Json,
    Csv,
    Html,
}

impl Output {
    /// Fails now, and not after the long work, if a file cannot be written.
    pub fn check(&self) -> Result<()> {
        self.output.iter().try_for_each(|path| {
            if is_database(path) {
                sqlite::check_replaceable(path)?;
            } else {
                format_of(path)?;
            }
            files::check_writable(path)
        })
    }

    /// Fails now if a flag asks for something that a run would not measure.
    pub fn check_plan(&self, plan: &Plan, sides: usize, metrics: &[Metric]) -> Result<()> {
        self.limit.iter().try_for_each(|limit| limit.check_plan(plan, sides, metrics))?;
        self.check_metric(metrics)
    }

    fn check_metric(&self, measured: &[Metric]) -> Result<()> {
        match self.metric.filter(|metric| !measured.contains(metric)) {
            Some(metric) => bail!(
                "this run has no {metric}; `ab --timed N` measures time and memory, \
                 and a --counter the count"
            ),
            None => Ok(()),
        }
    }

    pub fn show(&self, result: &RunResult, context: &Context) -> Result<ExitCode> {
        let present = Metric::present_in(result);
        let metric = self.metric.filter(|it| present.contains(it)).or(present.first().copied());
        let (verdicts, unjudged): (Vec<_>, Vec<_>) =
            self.limit.iter().map(|limit| limit.check(result, metric)).partition(Result::is_ok);
        let report = Report {
            result,
            metric,
            notes: notes(result, context),
            verdicts: verdicts.into_iter().flatten().collect(),
        };
        let printed = console::print(render(&report, self.format));
        for path in &self.output {
            if is_database(path) {
                sqlite::export(result, path)?;
            } else {
                files::write_atomically(path, render(&report, format_of(path)?))?;
            }
        }
        printed?;

        // What was measured is shown and written even if a flag asks for more than that.
        unjudged.into_iter().try_for_each(|error| error.map(drop))?;
        self.check_metric(&present)?;
        let mut code = ExitCode::SUCCESS;
        for verdict in report.verdicts.iter().filter(|verdict| !verdict.holds) {
            note!("{}", verdict.message);
            code = ExitCode::from(LIMIT_EXCEEDED);
        }
        Ok(code)
    }
}

fn is_database(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("db") || it.eq_ignore_ascii_case("sqlite"))
}

fn format_of(path: &Path) -> Result<Format> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let name = if extension.eq_ignore_ascii_case("txt") { "terminal" } else { &extension };
    Format::from_str(name, true).ok().with_context(|| {
        format!(
            "cannot tell the form of {}; end it in .json, .md, .csv, .html, .txt or .db",
            path.display()
        )
    })
}

fn render(report: &Report<'_>, format: Format) -> String {
    match format {
        Format::Terminal => report.to_terminal(),
        Format::Markdown => report.to_markdown(),
        Format::Json => report.result.to_json(),
        Format::Csv => report.to_csv(),
        Format::Html => report.to_html(),
    }
}

fn notes(result: &RunResult, context: &Context) -> Vec<String> {
    let mut notes = Vec::new();
    if result.pin.commit != PIN.commit {
        let (then, now) = (&result.pin.version, PIN.version);
        notes.push(format!("this was measured with the pin at {then}, and it is now at {now}."));
    }
    for side in result.sides.iter().filter(|side| side.name.starts_with("patched")) {
        let Ok(named @ (Side::Patched | Side::UpTo(_))) = side.name.parse() else { continue };
        let current =
            context.toolchains.series_of(&named).ok().map(|series| series.compiler_hash());
        if current.as_ref() != Some(&side.series) {
            notes.push(format!(
                "{named} was measured with series {}, which is no longer the current one ({}); \
                 `evergreen ab` measures it anew.",
                side.series.as_deref().unwrap_or("none"),
                current.flatten().as_deref().unwrap_or("none")
            ));
        }
    }
    if let [a, b] = &result.sides[..]
        && a.config.is_some() != b.config.is_some()
    {
        notes.push(
            "one compiler was built elsewhere, so the changes include how each was built.".into(),
        );
    }
    if let [a, b] = &result.sides[..]
        && a.config.is_some()
        && b.config.is_some()
        && a.llvm.as_ref().zip(b.llvm.as_ref()).is_some_and(|(a, b)| a != b)
    {
        notes
            .push("the compilers load different builds of LLVM, which the changes include.".into());
    }
    if let [a, b] = &result.sides[..]
        && let Some((a, b)) = a.linker.as_ref().zip(b.linker.as_ref()).filter(|(a, b)| a != b)
    {
        notes.push(format!(
            "one compiler links with {a} and the other with {b}, which times and counts of the \
             linker include."
        ));
    }
    notes
}
