//! Fills the marked places of a Markdown page with figures from the committed results.
//!
//! A place is the text between a line `<!-- evergreen: KIND TABLE [METRIC] -->` and a line
//! `<!-- /evergreen -->`. [`Kind`] lists what can go there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::judge::judge;
use crate::names::named_enum;
use crate::render::document::{self, Block};
use crate::render::{charts, claims, overview, phases, report};
use crate::stats::Metric;
use crate::tables::Tables;

const OPENING: &str = "<!-- evergreen:";
const CLOSING: &str = "<!-- /evergreen -->";

named_enum! {
    /// What a place shows of a table's results.
    Kind, "kind of figure" {
        /// Geomeans, with a row for each scenario and a column for each profile.
        Headline,
        /// Means, movers and the worst cell of each profile and scenario.
        Summary,
        /// The same, as `ab` prints it on a terminal.
        Output,
        /// The geomeans of all metrics.
        Geomeans,
        Cells,
        /// The unchanged rebuilds that gain nothing.
        Unimproved,
        /// The cells with the highest changes.
        Worst,
        /// A row of geomeans for each table of a comma-separated list.
        SideBySide,
        Histories,
        /// Where callgrind saw the instructions go.
        Phases,
        /// The compilers, the counter and the host.
        Method,
        Claims,
        /// A link to an SVG file beside the page.
        Chart,
    }
}

/// Returns the page and its charts, each with the text that it should have. `other` is offered the
/// words of each place first, and returns Markdown for those that are not about a table.
pub fn fill(
    page: &Path,
    tables: &Tables,
    other: impl Fn(&[&str]) -> Option<Result<String>>,
) -> Result<Vec<(PathBuf, String)>> {
    let old = support::text::read(page)?;
    let (mut text, mut files) = (String::new(), Vec::new());
    let mut lines = old.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        text.extend([line, "\n"]);
        let Some(request) = line.strip_prefix(OPENING) else { continue };
        let at = || format!("{}:{number}", page.display());
        match lines.find(|(line, _)| line.trim_end() == CLOSING || line.starts_with(OPENING)) {
            Some((line, _)) if !line.starts_with(OPENING) => {}
            _ => bail!("{}: this place has no end; add a line `{CLOSING}` after it", at()),
        }
        let words: Vec<_> = request.trim_end().trim_end_matches("-->").split_whitespace().collect();
        let figures = other(&words).unwrap_or_else(|| render(&words, page, tables, &mut files));
        let figures = figures.with_context(at)?;
        text.extend(["\n", &figures, "\n", CLOSING, "\n"]);
    }
    files.push((page.to_owned(), text));
    Ok(files)
}

fn render(
    words: &[&str],
    page: &Path,
    tables: &Tables,
    files: &mut Vec<(PathBuf, String)>,
) -> Result<String> {
    let (kind, names, metric) = match *words {
        [kind, names] => (kind, names, Metric::Count),
        [kind, names, metric] => (kind, names, metric.parse()?),
        _ => bail!("write `{OPENING} KIND TABLE [METRIC] -->`"),
    };
    let load = |name| -> Result<_> {
        let table = tables.find(name)?;
        Ok((table, tables.result_of(table)?))
    };
    let result = || load(names).map(|(_, result)| result);
    let blocks = match kind.parse()? {
        Kind::Headline => vec![Block::Table(report::headline(&result()?, metric))],
        Kind::Summary => vec![Block::Table(report::by_group(&result()?, metric))],
        Kind::Geomeans => vec![Block::Table(report::geomeans(&result()?))],
        Kind::Cells => vec![Block::Table(report::cells(&result()?, metric))],
        Kind::Output => {
            let summary = Block::Table(report::by_group(&result()?, metric));
            return Ok(format!("```text\n{}```\n", document::to_terminal(&[summary])));
        }
        Kind::Unimproved => overview::unimproved(result()?, metric),
        Kind::Worst => vec![Block::Table(overview::worst(result()?, metric))],
        Kind::SideBySide => {
            let titled = |name| load(name).map(|(table, result)| (table.title.as_str(), result));
            let results = names.split(',').map(titled).collect::<Result<Vec<_>>>()?;
            vec![Block::Table(overview::side_by_side(&results, metric))]
        }
        Kind::Histories => vec![Block::Table(report::history_table(&result()?))],
        Kind::Phases => phases::tables(&result()?),
        Kind::Method => vec![report::provenance(&result()?)],
        Kind::Claims => {
            let (table, result) = load(names)?;
            claims::on_one_screen(judge(tables, table, &[result])?)
        }
        Kind::Chart => {
            let (table, result) = load(names)?;
            let name = format!("{}-{metric}.svg", table.name);
            let chart = charts::changes_file(&result, metric).context("it has no such changes")?;
            files.push((page.with_file_name(&name), chart));
            return Ok(format!("![The change in each cell, by benchmark]({name})\n"));
        }
    };
    Ok(document::to_markdown(&blocks))
}
