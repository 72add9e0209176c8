//! Edits of several steps. Each aims at one way in which carried state can go stale, in an order
//! that independent random edits would seldom find.

use super::script::Script;
use super::template::Template;

/// Takes the place of a `u64`. Each fails in another phase, from parsing to monomorphization.
const ERRORS: &[&str] = &[
    "x +* 1",
    "missing(x)",
    "{ let text: u64 = \"text\"; text + x }",
    "{ let mut y = x; let r = &mut y; y += 1; *r + y }",
    "{ const BAD: u64 = 1 / 0; BAD + x }",
    "{ #[deny(unused_variables)] let unused = 1; x }",
    "base::positive::<0>() * x",
    "base::positive::<0>() * x",
];

/// Changing one of these empties the cache, all but the first three.
const FLAGS: &[&str] = &[
    "--cfg=unread",
    "-Ccodegen-units=3",
    "-Zquery-dep-graph",
    "-Aunused",
    "-Copt-level=s",
    "-Cdebuginfo=0",
    "-Zshare-generics=no",
    "-Coverflow-checks=no",
];

/// These act only while the partition is computed, and do not empty the cache.
const REPORTS: &[&str] = &[
    "-Zprint-mono-items",
    "-Zdump-mono-stats={out}",
    "-Zself-profile={out}",
    "-Zprofile-closures",
];

/// A span hash that keeps eight bits of the column does not see this.
pub(super) fn wide_shift(script: &mut Script) {
    let name = script.pick(&["locations", "hygiene", "macro-generic"]);
    let index = script.item_named(name);
    script.change(index, "move by 256 columns:", |item| item.layout.indent ^= 256);
    script.turn(index, 2);
}

/// Edges and source files of a crate that is gone must not be followed.
pub(super) fn remove_dependency(script: &mut Script) {
    script.program.has_extra = true;
    script.item_named("uses-extra");
    script.commit("keep using the dependency extra");
    script.program.has_extra = false;
    script.commit("remove the dependency extra and its uses");
    let index = script.any_item();
    script.turn_any(index);
    script.program.has_extra = true;
    script.commit("bring back the dependency extra");
}

pub(super) fn break_and_mend(script: &mut Script, index: usize) {
    script.program.broken = Some((script.program.items[index].id, script.pick(ERRORS)));
    script.change(index, "break", |_| {});
    if script.rng.bool() {
        let other = script.any_item();
        script.turn_any(other);
    }
    script.program.broken = None;
    script.change(index, "mend", |_| {});
}

pub(super) fn flag(script: &mut Script) {
    let flag = script.pick(FLAGS);
    script.toggle(flag);
}

/// The report must appear both times, though nothing else has changed.
pub(super) fn report(script: &mut Script) {
    let flag = script.pick(REPORTS);
    script.toggle(flag);
    script.commit("change nothing");
    script.program.flags.remove(flag);
}

/// The number of codegen units shapes the partition, and is not in the hash of the options.
pub(super) fn codegen_units(script: &mut Script) {
    let objects_only = script.rng.u8(..3) == 0;
    script.program.flags.remove("-Ccodegen-units=3");
    if objects_only {
        script.program.flags.insert("--emit=obj");
    }
    let count = script.pick(&["-Ccodegen-units=1", "-Ccodegen-units=2", "-Ccodegen-units=4"]);
    script.toggle(count);
    script.toggle(count);
    script.program.flags.remove("--emit=obj");
}

/// Nor is a crate type that an attribute sets, and it decides linkage.
pub(super) fn crate_type(script: &mut Script) {
    let mut types = ["staticlib", "rlib"];
    script.rng.shuffle(&mut types);
    for crate_type in types {
        script.program.crate_type = Some(crate_type);
        script.commit(format!("make app a {crate_type}"));
    }
    script.program.crate_type = None;
}

/// Values that nobody loads for a while have to be there when an edit needs them.
pub(super) fn idle(script: &mut Script, index: usize) {
    let builds = script.rng.usize(2..5);
    for build in 1..=builds {
        script.commit("change nothing").compact |= build == builds;
    }
    script.turn_any(index);
}

/// Two constants point into one allocation, and are saved by different builds. A third, evaluated
/// later still, takes their distance.
pub(super) fn pointers(script: &mut Script) {
    let name = script.pick(&["pointers", "pointers", "nested-pointers"]);
    let index = script.item_named(name);
    script.turn(index, 0);
    script.turn(index, 1);
}

/// An input changes in a build that never visits its reader. Then the reader comes back.
pub(super) fn revive(script: &mut Script, index: usize) {
    if script.rng.bool() {
        script.change(index, "stop calling", |item| item.asleep = true);
        script.turn_any(index);
        script.change(index, "call again", |item| item.asleep = false);
    } else {
        let index = script.item_named("sleeper");
        if script.program.items[index].knobs[0] != 1 {
            script.change(index, "instantiate the reader in", |item| item.knobs[0] = 1);
        }
        script.change(index, "stop instantiating the reader in", |item| item.knobs[0] = 0);
        script.turn(index, 1);
        script.change(index, "instantiate the reader in", |item| item.knobs[0] = 1);
    }
}

/// A generic function from a macro lies unused while expansions are renumbered.
pub(super) fn late_instance(script: &mut Script) {
    script.make_room();
    let index = script.item_named("macro-generic");
    script.change(index, "stop instantiating", |item| item.knobs[0] = 0);
    let index = add_macros_before(script, index);
    let instance = script.rng.u8(1..3);
    script.change(index, "instantiate", |item| item.knobs[0] = instance);
}

/// Syntax contexts that two builds saved under one number are loaded by a third.
pub(super) fn early_macro(script: &mut Script) {
    script.make_room();
    let index = script.item_named("hygiene");
    let index = add_macros_before(script, index);
    script.turn(index, 2);
}

/// Returns the item's new index.
fn add_macros_before(script: &mut Script, index: usize) -> usize {
    let item = script.program.items[index].clone();
    let added = script.add(Template::named("hygiene"), item.krate);
    let added = script.program.items.remove(added);
    script.program.items.insert(0, added);
    // In another file, where possible, so that the item itself does not move.
    script.change(0, "add, ahead of all other macros,", |added| added.module = 0);
    index + 1
}
