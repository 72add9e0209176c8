//! Values, edges and syntax trees that one build saves and a later one uses.

use super::layout;
use crate::sources::generated::builder::{HistoryBuilder, turn};
use crate::sources::generated::template::Template;

/// In each, knob 0 changes a pointer into an allocation, 1 a constant that takes its distance, 3
/// only their user, and 4 the code behind the allocation but not its value.
const POINTERS: &[&str] = &[
    "const-fn-pointers",
    "foreign-pointers",
    "literal-pointers",
    "nested-pointers",
    "pointers",
    "static-pointers",
];

/// Edges and source files of a crate that is gone must not be followed.
pub(crate) fn remove_dependency(builder: &mut HistoryBuilder) {
    builder.program.has_extra = true;
    builder.item_named("uses-extra");
    builder.commit("keep using the dependency extra");
    builder.program.has_extra = false;
    builder.commit("remove the dependency extra and its uses");
    let index = builder.any_item();
    builder.turn_any(index);
    builder.program.has_extra = true;
    builder.commit("bring back the dependency extra");
}

/// Values that nobody loads for a while have to be there when an edit needs them.
pub(crate) fn idle(builder: &mut HistoryBuilder, index: usize) {
    let builds = builder.rng.usize(2..5);
    for build in 1..=builds {
        builder.commit("change nothing").compact |= build == builds;
    }
    builder.turn_any(index);
}

/// Constants that share an allocation are saved, loaded and computed again by different builds.
/// The last build takes their distance.
pub(crate) fn pointers(builder: &mut HistoryBuilder) {
    let index = builder.item_among(POINTERS);
    for _ in 0..2 {
        match builder.rng.u8(..7) {
            0 | 1 => layout::note(builder, index),
            2 => {
                turn(&mut builder.program.roots[0][builder.rng.usize(5..7)]);
                builder.commit("edit the constants of base that point at each other");
            }
            _ => {
                let knob = builder.pick(&[0, 0, 3, 4]);
                builder.turn(index, knob);
            }
        }
    }
    builder.turn(index, 1);
}

/// The parser builds it in a loop, and whatever saves or loads it may recurse.
pub(crate) fn deep_tree(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    builder.with_temporary("deep-tree", krate, |builder, index| {
        builder.change(index, "add", |_| {});
        builder.turn(index, 1);
    });
}

/// An input changes in a build that never visits its reader. Then the reader comes back.
pub(crate) fn revive(builder: &mut HistoryBuilder, index: usize) {
    if builder.rng.bool() {
        builder.change(index, "stop calling", |item| item.asleep = true);
        builder.turn_any(index);
        builder.change(index, "call again", |item| item.asleep = false);
    } else {
        let index = builder.item_named("sleeper");
        if builder.program.items[index].knobs[0] != 1 {
            builder.change(index, "instantiate the reader in", |item| item.knobs[0] = 1);
        }
        builder.change(index, "stop instantiating the reader in", |item| item.knobs[0] = 0);
        builder.turn(index, 1);
        builder.change(index, "instantiate the reader in", |item| item.knobs[0] = 1);
    }
}

/// A generic function from a macro lies unused while expansions are renumbered.
pub(crate) fn late_instance(builder: &mut HistoryBuilder) {
    builder.make_room();
    let index = builder.item_named("macro-generic");
    builder.change(index, "stop instantiating", |item| item.knobs[0] = 0);
    let index = add_macros_before(builder, index);
    let instance = builder.rng.u8(1..3);
    builder.change(index, "instantiate", |item| item.knobs[0] = instance);
}

/// Syntax contexts that two builds saved under one number are loaded by a third.
pub(crate) fn early_macro(builder: &mut HistoryBuilder) {
    builder.make_room();
    let index = builder.item_named("hygiene");
    let index = add_macros_before(builder, index);
    builder.turn(index, 2);
}

/// Returns the item's new index.
fn add_macros_before(builder: &mut HistoryBuilder, index: usize) -> usize {
    let item = builder.program.items[index].clone();
    let added = builder.add(Template::named("hygiene"), item.krate);
    let added = builder.program.items.remove(added);
    builder.program.items.insert(0, added);
    // In another file, where possible, so that the item itself does not move.
    builder.change(0, "add, ahead of all other macros,", |added| added.module = 0);
    index + 1
}

/// A library's definitions get other numbers around cached metadata. Then a constant is spelled in
/// another way, which changes its metadata and not its HIR, and a type's visibility changes.
pub(crate) fn renumber(builder: &mut HistoryBuilder) {
    let index = builder.add_upstream("signatures", "signatures");
    for knob in [2, 1, 4] {
        builder.turn(index, knob);
    }
}

/// An instance that `app` can link to comes and goes in a library.
pub(crate) fn shared_instance(builder: &mut HistoryBuilder) {
    let index = builder.add_upstream("foreign", "foreign");
    builder.turn(index, 1);
    builder.turn(index, 1);
}

/// ThinLTO imports from a module in which first another function changes, and then an imported one.
pub(crate) fn imports(builder: &mut HistoryBuilder) {
    let index = builder.item_named("imports");
    for knob in [0, 0, builder.rng.usize(1..4)] {
        builder.turn(index, knob);
    }
}
