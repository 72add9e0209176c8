//! A long run of edits on one incremental directory, to see how it grows.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::edits;
use super::steps::Step;
use super::workspace::{Mode, Workspace};
use crate::files;
use crate::result::{Growth, Sizes, Slots};

/// Makes `count` edits. Each adds a module, deletes some older ones, and moves a statement from
/// one of the benchmark's own functions to another.
pub(super) fn run(workspace: &mut Workspace<'_>, count: u32, tick: impl Fn()) -> Result<Growth> {
    // The unchanged rebuild lists the source files, and costs little after a saved cold build.
    workspace.prepare(&[Step::Cold, Step::Unchanged])?;
    let mut steps = vec![build(workspace, Step::Unchanged)?];

    let root = workspace.root_file()?;
    let root_text = files::read_text(&root)?;
    let functions = workspace.find_in_sources(edits::body_starts)?;
    for step in 1..=count {
        let mut texts = BTreeMap::from([(&root, root_text.clone())]);
        if let Some((file, text, body_starts)) = &functions {
            texts.insert(file, edits::add_statement(text, body_starts, step));
        }
        texts.entry(&root).or_default().push_str(&edits::live_modules(step));
        for (file, text) in texts {
            files::write(file, text)?;
        }
        steps.push(build(workspace, Step::Unchanged).with_context(|| format!("at edit {step}"))?);
        tick();
    }
    let last = slots_in(&workspace.log()?);

    workspace.forget()?;
    let clean = build(workspace, Step::Cold)?;
    let slots = last.zip(slots_in(&workspace.log()?)).map(|(last, clean)| Slots { last, clean });
    Ok(Growth { steps, clean, slots })
}

fn build(workspace: &Workspace<'_>, step: Step) -> Result<Sizes> {
    let build = workspace.build(step, Mode::Reporting)?;
    Ok(build.sizes.expect("an incremental build has sizes"))
}

/// Reads the index space from what the series prints under `-Zincremental-info`.
fn slots_in(log: &str) -> Option<u64> {
    let mut lines = log.lines().filter_map(|line| line.strip_prefix("[incremental] dep graph: "));
    lines.find_map(|line| line.split_once(" nodes in ")?.1.split_once(" slots")?.0.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_series_tells_its_index_space() {
        let stock = "[incremental] Total Node Count: 900\n";
        let series = "[incremental] dep graph: 900 live nodes in 930 slots, 12 records written\n";
        assert_eq!(slots_in(stock), None);
        assert_eq!(slots_in(&format!("{stock}{series}")), Some(930));
    }
}
