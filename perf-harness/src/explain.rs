//! Which functions account for a cell's change.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use crate::names;
use crate::render::document::{Block, Column, Table};
use crate::render::{side_labels, units};
use crate::result::{Cell, RunResult};

/// Finds `BENCHMARK/PROFILE/SCENARIO`. The version and the patch's name may be left out if only
/// one cell fits.
pub fn find_cell<'a>(result: &'a RunResult, name: &str) -> Result<&'a Cell> {
    let fold = |text: &str| names::fold(&text.replace(':', ""));
    let exact = result.cells.iter().find(|cell| fold(&cell.id.to_string()) == fold(name));
    let fits = |cell: &&Cell| {
        let id = &cell.id;
        [id.benchmark.clone(), names::unversioned(&id.benchmark)].iter().any(|benchmark| {
            [id.scenario_label(), id.scenario.to_string()].iter().any(|scenario| {
                fold(&format!("{benchmark}/{}/{scenario}", id.profile)) == fold(name)
            })
        })
    };
    let fitting: Vec<&Cell> = result.cells.iter().filter(fits).collect();
    match (exact, &fitting[..]) {
        (Some(cell), _) | (None, &[cell]) => Ok(cell),
        (None, []) => {
            let known: Vec<String> = result.cells.iter().map(|cell| cell.id.to_string()).collect();
            Err(names::unknown("cell", name, known.iter().map(String::as_str)))
        }
        (None, several) => {
            let known: Vec<String> = several.iter().map(|cell| format!("`{}`", cell.id)).collect();
            bail!("`{name}` fits several cells; choose from {}", known.join(", "))
        }
    }
}

/// The `top` functions whose counts changed most; with one side, those that cost most.
/// `sides` holds each side's count by function.
pub fn report(
    result: &RunResult,
    cell: &Cell,
    sides: &[HashMap<String, u64>],
    top: usize,
) -> Vec<Block> {
    let counts = |function: &str| -> Vec<f64> {
        sides.iter().map(|side| side.get(function).map_or(0.0, |&count| count as f64)).collect()
    };
    let effect = |counts: &[f64]| if let [a, b] = counts { b - a } else { counts[0] };
    let functions: BTreeSet<&str> = sides.iter().flatten().map(|(name, _)| name.as_str()).collect();
    let mut rows: Vec<(&str, Vec<f64>)> = functions.into_iter().map(|f| (f, counts(f))).collect();
    rows.retain(|(_, counts)| effect(counts) != 0.0);
    rows.sort_by(|x, y| effect(&y.1).abs().total_cmp(&effect(&x.1).abs()));
    rows.truncate(top);
    let totals: Vec<f64> = sides.iter().map(|side| side.values().sum::<u64>() as f64).collect();
    rows.insert(0, ("(all functions)", totals.clone()));

    let labels = side_labels(result);
    let mut columns: Vec<Column> = labels.iter().map(Column::number).collect();
    columns.extend((sides.len() == 2).then(|| Column::number("difference")));
    columns.extend([Column::number(format!("of {}", labels[0])), Column::text("function")]);
    let row = |(function, counts): (&str, Vec<f64>)| {
        let mut row: Vec<String> = counts.iter().map(|&count| units::count(count)).collect();
        let share = effect(&counts) / totals[0] * 100.0;
        if sides.len() == 2 {
            row.extend([units::count(effect(&counts)), units::percent(Some(share))]);
        } else {
            row.push(format!("{share:.2}%"));
        }
        row.push(function.to_owned());
        row
    };
    vec![
        Block::Heading(format!("{}: cachegrind Ir in each function itself", cell.id)),
        Block::Table(Table { columns, rows: rows.into_iter().map(row).collect() }),
    ]
}
