//! Errors and warnings from every phase, which a warm build has to give as a clean one does.

use crate::sources::generated::builder::HistoryBuilder;
use crate::sources::generated::program::{Breakage, Crate, MODULES};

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

pub(crate) fn break_and_mend(builder: &mut HistoryBuilder, index: usize) {
    let error = Breakage::Expression(builder.pick(ERRORS));
    builder.program.broken = Some((builder.program.items[index].id, error));
    builder.change(index, "break", |_| {});
    if builder.rng.bool() {
        let other = builder.any_item();
        builder.turn_any(other);
    }
    builder.program.broken = None;
    builder.change(index, "mend", |_| {});
}

/// Errors that come with a note on the instance that led to them.
pub(crate) fn instantiation_error(builder: &mut HistoryBuilder) {
    let index = builder.item_among(&["forced-inline", "forced-inline", "post-mono"]);
    show_flaw(builder, index);
}

/// Some errors are ordered by when a name was first seen, which may have been as a lifetime in a
/// file that is not parsed again.
pub(crate) fn names(builder: &mut HistoryBuilder) {
    let index = builder.item_named("bindings");
    let krate = builder.program.items[index].krate;
    builder.program.items[index].module = MODULES - 1;
    builder.with_temporary("lifetimes", krate, |builder, lifetimes| {
        builder.change(lifetimes, "add, in an earlier file,", |item| item.module = 0);
        show_flaw(builder, index);
    });
}

/// LLVM prints these, while it compiles a unit that the next build could reuse.
pub(crate) fn assembler_warning(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    builder.with_temporary("assembler", krate, |builder, index| {
        builder.change(index, "add", |item| item.knobs[2] = 0);
        builder.commit("change nothing").rebuild_all = true;
        builder.turn_any(index);
    });
}

/// A bound fits the recursion limit only because an earlier function proved its lower part.
pub(crate) fn deep_bound(builder: &mut HistoryBuilder) {
    builder.with_temporary("bounds", Crate::App, |builder, index| {
        builder.change(index, "add", |_| {});
        builder.turn(index, 1);
        builder.turn(index, 0);
    });
}

/// The earlier function stops proving it, and the later one is not touched.
pub(crate) fn lost_proof(builder: &mut HistoryBuilder) {
    builder.with_temporary("bounds", Crate::App, |builder, index| {
        builder.change(index, "add", |_| {});
        show_flaw(builder, index);
    });
}

/// The step after it mends the item.
pub(super) fn show_flaw(builder: &mut HistoryBuilder, index: usize) {
    builder.program.broken = Some((builder.program.items[index].id, Breakage::Flaw));
    builder.change(index, "bring out the flaw of", |_| {});
    builder.program.broken = None;
}
