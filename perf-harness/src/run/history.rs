//! A long run of edits on one incremental directory, to see how it grows.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use support::text;

use super::builder::Builder;
use super::edits;
use super::rustc::BuildMode;
use super::scenario::ScenarioBuild::{self, Cold, Unchanged};
use super::workspace::Workspace;
use crate::result::{Growth, Sizes, Slots};

/// Makes `count` edits. Each adds a module, deletes some older ones, and moves a statement from
/// one of the benchmark's own functions to another.
pub(super) fn run(workspace: &mut Workspace<'_>, count: u32, tick: impl Fn()) -> Result<Growth> {
    // The unchanged rebuild lists the source files, and costs little after a saved cold build.
    workspace.prepare(&[Cold, Unchanged])?;
    let (first, mut last) = build(workspace, Unchanged)?;
    let (mut steps, inputs) = (vec![first], workspace.inputs()?);

    let root = workspace.invocation.root_file()?;
    let root_text = text::read(&root)?;
    let functions = workspace.files()?.find(&workspace.copy, edits::body_starts)?;
    for step in 1..=count {
        let mut texts = BTreeMap::from([(&root, root_text.clone())]);
        if let Some((file, text, body_starts)) = &functions {
            texts.insert(file, edits::add_statement(text, body_starts, step));
        }
        texts.entry(&root).or_default().push_str(&edits::live_modules(step));
        for (file, text) in texts {
            workspace.copy.write(file, text)?;
        }
        let (sizes, slots) =
            build(workspace, Unchanged).with_context(|| format!("at edit {step}"))?;
        steps.push(sizes);
        last = slots;
        tick();
    }

    workspace.forget()?;
    let (clean, clean_slots) = build(workspace, Cold)?;
    let slots = last.zip(clean_slots).map(|(last, clean)| Slots { last, clean });
    Ok(Growth { steps, clean, slots, inputs })
}

fn build(workspace: &mut Workspace<'_>, which: ScenarioBuild) -> Result<(Sizes, Option<u64>)> {
    let build = workspace.build(which, BuildMode::Reporting)?;
    Ok((build.sizes.expect("an incremental build has sizes"), slots_in(&build.stderr)))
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
