//! The control builds in the cache of the compiler under test, and has to be right as well.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{FaultKind, Struck};
use crate::build::Invocation;
use crate::clean::{build_clean, hold_against_clean};
use crate::compare::Leeway;
use crate::{Compiler, Unit, cache, files};

pub(crate) fn take_turn(
    control: &Compiler,
    warm: &Invocation<'_>,
    mut dependencies: Vec<&Unit>,
) -> Result<Struck> {
    let outputs = warm.out.parent().context("an output directory has a parent")?;
    let control = control.posing_as(warm.compiler);
    let turn = Invocation { compiler: &control, ..warm.clone() };
    let sessions = cache::sessions(&warm.cache);
    // Each compiler links only what it has built. A unit needs more than any that it needs.
    dependencies.sort_by_key(|unit| unit.needs.len());
    let (mut differences, _) = files::keeping(outputs, &warm.root.join("waiting"), || {
        for unit in dependencies {
            build_clean(&Invocation { unit, out: outputs.join(&unit.name), ..turn.clone() })?;
        }
        let clean = build_clean(&turn)?;
        let leeway = Leeway { any_order: warm.variant.is_parallel(), cache_warnings: true };
        hold_against_clean(&turn, [&turn.run()?], &clean, leeway)
    })?;
    for difference in &mut differences {
        difference.detail.insert_str(0, "in the control's turn:\n");
    }
    // The turn counts only if the control left a session beside or in place of an earlier one.
    let is_shared = |new: &PathBuf| sessions.iter().any(|old| old.parent() == new.parent());
    let struck = cache::sessions(&warm.cache).iter().any(|s| !sessions.contains(s) && is_shared(s));
    let label = struck.then(|| FaultKind::Turn.to_string());
    Ok(Struck { label, differences, ..Struck::default() })
}
