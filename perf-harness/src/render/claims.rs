//! Claimed figures beside measured ones.

use super::document::{Block, Column, Table};
use super::units;
use crate::tables::Comparison;

/// A row with a verdict for each claim, and then the conditions that differ.
pub fn blocks(comparisons: &[Comparison], differences: Vec<String>) -> Vec<Block> {
    let has_reasons = comparisons.iter().any(|comparison| !comparison.why.is_empty());
    let mut columns = vec![Column::text("figure")];
    columns.extend(["claimed", "measured"].map(Column::number));
    columns.push(Column::text("verdict"));
    columns.extend(has_reasons.then(|| Column::text("why")));
    let rows = comparisons.iter().map(|comparison| {
        let verdict = match comparison.agrees() {
            Some(true) => "agrees",
            Some(false) if comparison.measured < Some(comparison.claimed) => "differs: better",
            Some(false) => "differs: worse",
            None => "not measured",
        };
        let mut row = vec![
            comparison.label.clone(),
            units::percent(Some(comparison.claimed)),
            units::percent(comparison.measured),
            verdict.to_owned(),
        ];
        row.extend(has_reasons.then(|| comparison.why.clone()));
        row
    });

    let mut blocks = vec![Block::Table(Table { columns, rows: rows.collect() })];
    if !differences.is_empty() {
        blocks.push(Block::Paragraph("Conditions that differ:".to_owned()));
        blocks.push(Block::List(differences));
    }
    blocks
}
