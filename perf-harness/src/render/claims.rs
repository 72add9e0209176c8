//! Claimed figures beside measured ones.

use super::document::{Block, Column, Table};
use super::units;
use crate::judge::Judgement;
use crate::verdict::Comparison;

/// A row with a verdict for each claim, the count of confirmed gains, and the conditions that differ.
pub fn blocks(Judgement { comparisons, differences, unjudged }: Judgement) -> Vec<Block> {
    let mut blocks: Vec<_> = unjudged.into_iter().map(Block::Paragraph).collect();
    if comparisons.is_empty() {
        blocks.push(Block::Paragraph("No claimed gain is confirmed.".to_owned()));
        return blocks;
    }
    let count = |test: fn(&Comparison) -> bool| comparisons.iter().filter(|it| test(it)).count();
    let (confirmed, claimed) =
        (count(Comparison::confirms_a_gain), count(Comparison::claims_a_gain));
    blocks.push(Block::Table(table(&comparisons)));
    blocks.push(Block::Paragraph(format!("Claimed gains confirmed: {confirmed} of {claimed}.")));
    if !differences.is_empty() {
        blocks.push(Block::Paragraph("Conditions that differ:".to_owned()));
        blocks.push(Block::List(differences));
    }
    blocks
}

/// [`blocks`], with all that follows the table in one paragraph.
pub(crate) fn on_one_screen(judgement: Judgement) -> Vec<Block> {
    let (mut shown, mut sentences) = (Vec::new(), Vec::new());
    for block in blocks(judgement) {
        match block {
            Block::Paragraph(text) => sentences.push(text),
            Block::List(items) => sentences.push(items.join("; ") + "."),
            other => shown.push(other),
        }
    }
    shown.push(Block::Paragraph(sentences.join(" ")));
    shown
}

fn table(comparisons: &[Comparison]) -> Table {
    let has_net = comparisons.iter().any(|it| it.net.is_some() && it.net != it.measured);
    let has_reasons = comparisons.iter().any(|it| !it.why.is_empty());
    let mut columns = vec![Column::text("figure")];
    columns.extend(["claimed", "measured"].map(Column::number));
    columns.extend(has_net.then(|| Column::number("net of stock")));
    columns.push(Column::text("verdict"));
    columns.extend(has_reasons.then(|| Column::text("why")));
    let rows = comparisons.iter().map(|it| {
        let mut row = vec![it.label.clone()];
        row.extend([Some(it.claimed), it.measured].map(units::percent));
        row.extend(has_net.then(|| units::percent(it.net)));
        row.push(it.to_string());
        row.extend(has_reasons.then(|| it.why.clone()));
        row
    });
    Table { columns, rows: rows.collect() }
}
