//! A result in each of its forms. Nothing here does I/O.

pub(crate) mod charts;
pub mod claims;
mod csv;
pub mod document;
mod html;
pub(crate) mod overview;
pub(crate) mod parts;
pub(crate) mod phases;
pub(crate) mod report;
pub mod units;

use self::document::Block;
pub use self::report::{metric_title, side_labels};
use crate::limits::Verdict;
use crate::result::{FORMAT, RunResult};
use crate::stats::Metric;

/// A result, and how to show it.
pub struct Report<'a> {
    pub result: &'a RunResult,
    /// The metric of the rows and summaries; `None` if the result has no measured cell.
    pub metric: Option<Metric>,
    /// Warnings to show at the top.
    pub notes: Vec<String>,
    pub verdicts: Vec<Verdict>,
}

/// Whether a file that starts with `head` is a result or a report, in any form.
pub(crate) fn is_report(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let is_document = ["== ", "### ", "<!DOCTYPE html>"].iter().any(|it| text.starts_with(it));
    (is_document && text.contains("; -Zincremental-verify-ich ") && text.contains("Pin: rustc "))
        || text.starts_with(&format!("{{\n  \"format\": \"{FORMAT}\""))
        || text.starts_with(&csv::HEADER.join(","))
        || crate::sqlite::is_export(head)
}

impl Report<'_> {
    pub fn to_terminal(&self) -> String {
        document::to_terminal(&self.blocks())
    }

    pub fn to_markdown(&self) -> String {
        document::to_markdown(&self.blocks())
    }

    pub fn to_html(&self) -> String {
        html::render(self)
    }

    pub fn to_csv(&self) -> String {
        csv::render(self.result)
    }

    fn limits(&self) -> Vec<Block> {
        if self.verdicts.is_empty() {
            return Vec::new();
        }
        let messages = self.verdicts.iter().map(|verdict| verdict.message.clone());
        vec![Block::Heading("Limits".to_owned()), Block::List(messages.collect())]
    }

    fn opening(&self) -> Vec<Block> {
        let notes = self.notes.iter().map(|note| Block::Paragraph(format!("Note: {note}")));
        [report::provenance(self.result)].into_iter().chain(notes).collect()
    }

    fn blocks(&self) -> Vec<Block> {
        let result = self.result;
        let mut blocks = vec![Block::Heading(report::title(result))];
        blocks.extend(self.opening());
        blocks.extend(parts::by_crate(result));
        blocks.extend(parts::section(result));
        if let Some(metric) = self.metric {
            blocks.push(Block::Heading(format!("Cells: {}", metric_title(result, metric))));
            blocks.push(Block::Table(report::cells(result, metric)));
            blocks.extend(report::summaries(result, metric));
        }
        blocks.extend(phases::section(result));
        blocks.extend(report::histories(result));
        blocks.extend(report::failures(result));
        blocks.extend(self.limits());
        blocks
    }
}
