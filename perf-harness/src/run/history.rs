//! A long run of edits on one incremental directory, to see how it grows.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::edits;
use super::steps::Step;
use super::workspace::{Mode, Workspace};
use crate::counter::Counter;
use crate::files;
use crate::result::{Growth, Sizes};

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

    workspace.forget()?;
    Ok(Growth { steps, clean: build(workspace, Step::Cold)? })
}

fn build(workspace: &Workspace<'_>, step: Step) -> Result<Sizes> {
    let build = workspace.build(step, Mode::Serial(Counter::None))?;
    Ok(build.sizes.expect("an incremental build has sizes"))
}
