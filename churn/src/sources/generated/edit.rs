//! The kinds of edit, and those that take one step.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::builder::{HistoryBuilder, ITEMS, turn};
use super::program::{Crate, MODULES};
use super::scenario::{diagnostics, layout, options, outside_files, reuse, sleep};
use super::template::{self, Template};
use crate::mode::{Mode, Profile};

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
    Renumber,
    SharedInstance,
    Imports,
    Answers,
    Questions,
    Bodies,
    MacroMoves,
    DependencyMoves,
    LongDefinition,
    Reflow,
    WideCharacters,
    Note,
    FileComment,
    Checksum,
    UntrackedOptions,
    Trace,
    Threads,
    TestHarness,
    SingleUnit,
    Shards,
    LintFlags,
    CachelessDependency,
    SplitDebuginfo,
    IncludedFile,
    AssemblerFile,
    ProfileFile,
    TargetFile,
    AssemblerWarning,
    InstantiationError,
    Names,
    DeepBound,
    LostProof,
    DeepTree,
}

impl Edit {
    /// How many of its cards the deck holds.
    pub(super) fn weight(self, mode: Mode) -> usize {
        match self {
            // Under threads, clean builds differ in which function is checked first.
            Edit::Threads | Edit::DeepBound | Edit::LostProof if mode.variant.is_parallel() => 0,
            Edit::ProfileFile | Edit::SingleUnit | Edit::Imports
                if mode.profile != Profile::Opt =>
            {
                0
            }
            _ if mode.profile == Profile::Check && self.needs_code() => 0,
            Edit::Tweak => 6,
            Edit::Pointers => 4,
            Edit::Unchanged | Edit::Revert | Edit::UntrackedOptions | Edit::FileComment => 2,
            _ => 1,
        }
    }

    /// The profile that makes it, in a run that makes each kind of edit once.
    pub(super) fn usual_profile(self) -> Profile {
        match self {
            Edit::ProfileFile
            | Edit::SingleUnit
            | Edit::Imports
            | Edit::CodegenUnits
            | Edit::TargetFile
            | Edit::Tweak
            | Edit::Move
            | Edit::Revert
            | Edit::Dependency => Profile::Opt,
            Edit::WideShift
            | Edit::EndColumn
            | Edit::Rewrap
            | Edit::Reflow
            | Edit::WideCharacters
            | Edit::CrateType
            | Edit::CachelessDependency
            | Edit::MacroMoves
            | Edit::DependencyMoves
            | Edit::LongDefinition
            | Edit::LateInstance => Profile::Debug,
            _ if self.needs_code() => Profile::Debug,
            _ => Profile::Check,
        }
    }

    /// Whether it can show nothing unless code is generated.
    fn needs_code(self) -> bool {
        matches!(
            self,
            Edit::Report
                | Edit::CodegenUnits
                | Edit::Shards
                | Edit::SharedInstance
                | Edit::Checksum
                | Edit::Threads
                | Edit::SplitDebuginfo
                | Edit::AssemblerFile
                | Edit::TargetFile
                | Edit::AssemblerWarning
                | Edit::InstantiationError
        )
    }

    pub(super) fn apply(self, builder: &mut HistoryBuilder) {
        let index = builder.any_item();
        match self {
            Edit::Unchanged => {
                let (rebuild_all, keep_outputs) = (builder.rng.bool(), builder.rng.bool());
                let step = builder.commit("change nothing");
                (step.rebuild_all, step.keep_outputs) = (rebuild_all, keep_outputs);
            }
            Edit::Tweak => builder.turn_any(index),
            Edit::Add => add(builder),
            Edit::Delete => delete(builder, index),
            Edit::Reorder => reorder(builder, index),
            Edit::Move => relocate(builder, index),
            Edit::MoveFile => move_file(builder, index),
            Edit::Rewire => {
                let callee = builder.any_callee();
                builder.change(index, "change the callee of", |item| item.callee = callee);
            }
            Edit::Revert => revert(builder),
            Edit::Comment => builder.change(index, "edit the comment on", |item| {
                item.layout.comment_lines = (item.layout.comment_lines + 1) % 3;
            }),
            Edit::Shift => builder.change(index, "indent", |item| item.layout.indent ^= 4),
            Edit::WideShift => layout::wide_shift(builder),
            Edit::EndColumn => builder.change(index, "shift the last brace of", |item| {
                item.layout.brace_shifted ^= true;
            }),
            Edit::Rewrap => {
                let index = builder.item_named("locations");
                builder.change(index, "move a line break in", |item| item.layout.rewrapped ^= true);
            }
            Edit::Dependency => change_dependency(builder),
            Edit::RemoveDependency => reuse::remove_dependency(builder),
            Edit::Idle => reuse::idle(builder, index),
            Edit::Pointers => reuse::pointers(builder),
            Edit::Revive => reuse::revive(builder, index),
            Edit::LateInstance => reuse::late_instance(builder),
            Edit::EarlyMacro => reuse::early_macro(builder),
            Edit::Renumber => reuse::renumber(builder),
            Edit::SharedInstance => reuse::shared_instance(builder),
            Edit::Imports => reuse::imports(builder),
            Edit::Answers => sleep::answers(builder),
            Edit::Questions => sleep::questions(builder),
            Edit::Bodies => sleep::bodies(builder),
            Edit::LongDefinition => layout::long_definition(builder),
            Edit::MacroMoves => layout::macro_moves(builder),
            Edit::DependencyMoves => layout::dependency_moves(builder),
            Edit::DeepTree => reuse::deep_tree(builder),
            Edit::Reflow => layout::reflow(builder),
            Edit::WideCharacters => layout::wide_characters(builder),
            Edit::Note => layout::note(builder, index),
            Edit::FileComment => layout::file_comment(builder, index),
            Edit::Checksum => layout::checksum(builder, index),
            Edit::Flag => options::tracked(builder),
            Edit::UntrackedOptions => options::untracked(builder),
            Edit::Report => options::report(builder),
            Edit::Trace => options::trace(builder, index),
            Edit::Threads => options::threads(builder),
            Edit::TestHarness => options::test_harness(builder),
            Edit::CodegenUnits => options::codegen_units(builder, index),
            Edit::SingleUnit => options::single_unit(builder),
            Edit::Shards => options::shards(builder, index),
            Edit::LintFlags => options::lint_flags(builder),
            Edit::CachelessDependency => change_cacheless_dependency(builder),
            Edit::SplitDebuginfo => options::split_debuginfo(builder),
            Edit::CrateType => options::crate_type(builder),
            Edit::IncludedFile => outside_files::included(builder),
            Edit::AssemblerFile => outside_files::assembler(builder),
            Edit::ProfileFile => outside_files::profile(builder),
            Edit::TargetFile => outside_files::target(builder),
            Edit::Break => diagnostics::break_and_mend(builder, index),
            Edit::InstantiationError => diagnostics::instantiation_error(builder),
            Edit::Names => diagnostics::names(builder),
            Edit::AssemblerWarning => diagnostics::assembler_warning(builder),
            Edit::DeepBound => diagnostics::deep_bound(builder),
            Edit::LostProof => diagnostics::lost_proof(builder),
        }
    }
}

fn add(builder: &mut HistoryBuilder) {
    builder.make_room();
    let (template, krate) = (builder.any_template(), builder.any_crate());
    let index = builder.add(template, krate);
    builder.change(index, "add", |_| {});
}

fn delete(builder: &mut HistoryBuilder, index: usize) {
    if builder.program.items.len() <= ITEMS.start {
        return add(builder);
    }
    let item = builder.program.items.remove(index);
    builder.commit(format!("delete {}", item.label()));
}

fn reorder(builder: &mut HistoryBuilder, index: usize) {
    let item = builder.program.items[index].clone();
    let neighbour = builder.item_where(|other| {
        other.id != item.id && (other.krate, other.module) == (item.krate, item.module)
    });
    let Some(neighbour) = neighbour else { return relocate(builder, index) };
    builder.program.items.swap(index, neighbour);
    builder.change(neighbour, "reorder", |_| {});
}

fn relocate(builder: &mut HistoryBuilder, index: usize) {
    let krate =
        if builder.rng.bool() { builder.any_crate() } else { builder.program.items[index].krate };
    builder.change(index, &format!("move to another file of {krate}:"), |item| {
        (item.krate, item.module) = (krate, (item.module + 1) % MODULES);
    });
}

fn move_file(builder: &mut HistoryBuilder, index: usize) {
    let item = &builder.program.items[index];
    let file: (Crate, u8) = (item.krate, item.module);
    if !builder.program.nested.remove(&file) {
        builder.program.nested.insert(file);
    }
    builder.change(index, "rename the file of", |_| {});
}

/// Options stay as they are: most of them would empty the cache.
fn revert(builder: &mut HistoryBuilder) {
    let back = builder.rng.usize(2..9).min(builder.steps.len());
    let number = builder.steps.len() - back;
    let old = &builder.programs[number];
    let program = &mut builder.program;
    (program.items, program.nested) = (old.items.clone(), old.nested.clone());
    program.items.retain(|item| !template::TEMPORARY.contains(&item.template));
    (program.roots, program.has_extra) = (old.roots, old.has_extra);
    builder.commit(format!("revert to step {number}"));
}

/// The templates of [`Program::roots`](super::program::Program::roots).
const ROOTS: [Template; 3] = [template::BASE, template::EXTRA, template::DERIVE];

fn change_dependency(builder: &mut HistoryBuilder) {
    let is_used = |name| builder.program.present().any(|item| item.needs() == Some(name));
    let used: Vec<usize> = (0..ROOTS.len()).filter(|&i| i == 0 || is_used(ROOTS[i].name)).collect();
    let root = builder.pick(&used);
    turn_root(builder, root);
}

/// Its users track it as a whole until the first change, and query by query after that.
fn change_cacheless_dependency(builder: &mut HistoryBuilder) {
    const EXTRA: usize = 1;
    builder.program.has_extra = true;
    let index = builder.item_named("uses-extra");
    turn_root(builder, EXTRA);
    turn_root(builder, EXTRA);
    builder.turn_any(index);
}

fn turn_root(builder: &mut HistoryBuilder, root: usize) {
    let knob = builder.pick(&ROOTS[root].knobs());
    turn(&mut builder.program.roots[root][knob]);
    builder.commit(format!("turn knob {knob} of the dependency {}", ROOTS[root].name));
}
