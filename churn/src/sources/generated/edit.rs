//! The kinds of edit, and those that take one step.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::program::{Crate, MODULES};
use super::script::{ITEMS, Script, turn};
use super::{scenario, template};
use crate::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Edit {
    Unchanged,
    Tweak,
    Add,
    Delete,
    Reorder,
    Move,
    MoveFile,
    Rewire,
    Revert,
    Comment,
    Shift,
    WideShift,
    EndColumn,
    Rewrap,
    Dependency,
    RemoveDependency,
    Break,
    Flag,
    Report,
    CodegenUnits,
    CrateType,
    Idle,
    Pointers,
    Revive,
    LateInstance,
    EarlyMacro,
}

impl Edit {
    /// How many of its cards the deck holds.
    pub(super) fn weight(self, profile: Profile) -> usize {
        match self {
            Edit::Report | Edit::CodegenUnits if profile == Profile::Check => 0,
            Edit::Tweak => 6,
            Edit::Unchanged | Edit::Revert | Edit::Pointers => 2,
            _ => 1,
        }
    }

    pub(super) fn apply(self, script: &mut Script) {
        let index = script.any_item();
        match self {
            Edit::Unchanged => script.commit("change nothing").rebuild_all = script.rng.bool(),
            Edit::Tweak => script.turn_any(index),
            Edit::Add => add(script),
            Edit::Delete => delete(script, index),
            Edit::Reorder => reorder(script, index),
            Edit::Move => relocate(script, index),
            Edit::MoveFile => move_file(script, index),
            Edit::Rewire => {
                let callee = script.any_callee();
                script.change(index, "change the callee of", |item| item.callee = callee);
            }
            Edit::Revert => revert(script),
            Edit::Comment => script.change(index, "edit the comment on", |item| {
                item.layout.comment_lines = (item.layout.comment_lines + 1) % 3;
            }),
            Edit::Shift => script.change(index, "indent", |item| item.layout.indent ^= 4),
            Edit::WideShift => scenario::wide_shift(script),
            Edit::EndColumn => script.change(index, "shift the last brace of", |item| {
                item.layout.brace_shifted ^= true;
            }),
            Edit::Rewrap => {
                let index = script.item_named("locations");
                script.change(index, "move a line break in", |item| item.layout.rewrapped ^= true);
            }
            Edit::Dependency => change_dependency(script),
            Edit::RemoveDependency => scenario::remove_dependency(script),
            Edit::Break => scenario::break_and_mend(script, index),
            Edit::Flag => scenario::flag(script),
            Edit::Report => scenario::report(script),
            Edit::CodegenUnits => scenario::codegen_units(script),
            Edit::CrateType => scenario::crate_type(script),
            Edit::Idle => scenario::idle(script, index),
            Edit::Pointers => scenario::pointers(script),
            Edit::Revive => scenario::revive(script, index),
            Edit::LateInstance => scenario::late_instance(script),
            Edit::EarlyMacro => scenario::early_macro(script),
        }
    }
}

fn add(script: &mut Script) {
    script.make_room();
    let (template, krate) = (script.any_template(), script.any_crate());
    let index = script.add(template, krate);
    script.change(index, "add", |_| {});
}

fn delete(script: &mut Script, index: usize) {
    if script.program.items.len() <= ITEMS.start {
        return add(script);
    }
    let item = script.program.items.remove(index);
    script.commit(format!("delete {}", item.label()));
}

fn reorder(script: &mut Script, index: usize) {
    let item = script.program.items[index].clone();
    let neighbour = script.item_where(|other| {
        other.id != item.id && (other.krate, other.module) == (item.krate, item.module)
    });
    let Some(neighbour) = neighbour else { return relocate(script, index) };
    script.program.items.swap(index, neighbour);
    script.change(neighbour, "reorder", |_| {});
}

fn relocate(script: &mut Script, index: usize) {
    let krate =
        if script.rng.bool() { script.any_crate() } else { script.program.items[index].krate };
    script.change(index, &format!("move to another file of {krate}:"), |item| {
        (item.krate, item.module) = (krate, (item.module + 1) % MODULES);
    });
}

fn move_file(script: &mut Script, index: usize) {
    let item = &script.program.items[index];
    let file: (Crate, u8) = (item.krate, item.module);
    if !script.program.nested.remove(&file) {
        script.program.nested.insert(file);
    }
    script.change(index, "rename the file of", |_| {});
}

/// Flags stay as they are: most of them would empty the cache.
fn revert(script: &mut Script) {
    let back = script.rng.usize(2..9).min(script.steps.len());
    let number = script.steps.len() - back;
    let old = script.steps[number].program.as_deref().expect("a generated step has its program");
    let program = &mut script.program;
    (program.items, program.nested) = (old.items.clone(), old.nested.clone());
    (program.roots, program.has_extra) = (old.roots, old.has_extra);
    script.commit(format!("revert to step {number}"));
}

fn change_dependency(script: &mut Script) {
    let roots = [template::BASE, template::EXTRA, template::DERIVE];
    let is_used = |name| script.program.present().any(|item| item.needs() == Some(name));
    let used: Vec<usize> = (0..roots.len()).filter(|&i| i == 0 || is_used(roots[i].name)).collect();
    let root = script.pick(&used);
    let knob = script.pick(&roots[root].knobs());
    turn(&mut script.program.roots[root][knob]);
    script.commit(format!("turn knob {knob} of the dependency {}", roots[root].name));
}
