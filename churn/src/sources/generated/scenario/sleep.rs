//! An item keeps its text, and the resolver gives it another answer.

use super::diagnostics::show_flaw;
use crate::sources::generated::builder::{HistoryBuilder, turn};

/// The names in a file mean something else, while its text stays the same.
pub(crate) fn answers(builder: &mut HistoryBuilder) {
    let index = builder.item_named("answers");
    turn_each(builder, index);
}

/// The same for doc links, imports in a block, an upstream attribute, `--cfg` and a trait's item.
pub(crate) fn questions(builder: &mut HistoryBuilder) {
    // Doc links are only resolved in a library.
    let index = builder.add_upstream("questions", "answers");
    turn_each(builder, index);
    turn(&mut builder.program.roots[0][3]);
    builder.commit("make another argument of a function of base a constant");
    builder.pass(builder.program.items[index].krate, &["--cfg=answered"]);
    builder.drop_options();
    show_flaw(builder, index);
}

/// A body stays the same, while its macros, its line, or what is derived with it changes.
pub(crate) fn bodies(builder: &mut HistoryBuilder) {
    let index = builder.item_named("bodies");
    turn_each(builder, index);
}

/// Each knob changes the answer to another kind of question.
fn turn_each(builder: &mut HistoryBuilder, index: usize) {
    let mut knobs = builder.program.items[index].template.knobs();
    builder.rng.shuffle(&mut knobs);
    knobs.into_iter().for_each(|knob| builder.turn(index, knob));
}
