//! White space and comments, which decide positions and the hashes of source files.

use crate::sources::generated::builder::{HistoryBuilder, turn};
use crate::sources::generated::options::OptionKind;
use crate::sources::generated::template::{self, Gaps, Template};

/// Templates whose output tells where their code is.
const POSITIONED: &[&str] = &["anchors", "locations", "hygiene", "macro-generic", "macro-lines"];

/// As many bytes each, and as many columns as no other, on a terminal or counted in characters.
const PADDINGS: &[&str] = &[" /*abc*/ ", " /*宽*/ ", " /*éa*/ ", " /*\ta\t*/ ", " /*a\u{301}*/\t"];

/// A span hash that keeps eight bits of the column does not see this.
pub(crate) fn wide_shift(builder: &mut HistoryBuilder) {
    let index = builder.item_among(POSITIONED);
    builder.change(index, "move by 256 columns:", |item| item.layout.indent ^= 256);
    builder.turn_any(index);
}

/// Spaces and line breaks take each other's place, and every byte keeps its offset.
pub(crate) fn reflow(builder: &mut HistoryBuilder) {
    let index = builder.item_among(&["macro-lines", "macro-lines", "hygiene", "macro-generic"]);
    for swaps in [true, false] {
        let item = &builder.program.items[index];
        let current = |(offset, gap)| (offset, *item.layout.gaps.get(&offset).unwrap_or(&gap));
        let gaps: Vec<_> = item.template.gaps().into_iter().map(current).collect();
        let breaks: Vec<_> = (0..gaps.len()).filter(|&at| gaps[at].1 == "\n").collect();
        let Some(at) = builder.rng.choice(breaks) else { return };
        let mut changed = vec![(gaps[at].0, " ")];
        let near = gaps[at.saturating_sub(4)..].iter().take(9).filter(|gap| gap.1 == " ");
        let space = builder.rng.choice(near.collect::<Vec<_>>());
        changed.extend(space.filter(|_| swaps).map(|&(offset, _)| (offset, "\n")));
        let what = if swaps { "move a line break in" } else { "join two lines of" };
        builder.change(index, what, |item| item.layout.gaps.extend(changed));
    }
}

/// In a library whose code `app` inlines, macros and their calls move apart. Then a call like an
/// existing one comes or goes before it, and so takes the name of its anchor or gives it back.
pub(crate) fn macro_moves(builder: &mut HistoryBuilder) {
    let index = builder.add_upstream("anchors", "anchors");
    for _ in 0..2 {
        let offsets = some_line_breaks(builder, builder.program.items[index].template);
        builder.change(index, "add or remove lines in", |item| {
            toggle_blank_lines(&mut item.layout.gaps, &offsets);
        });
    }
    builder.turn(index, 0);
}

/// The generic functions and the macro of `base` move, under the crates that use them.
pub(crate) fn dependency_moves(builder: &mut HistoryBuilder) {
    builder.item_named("foreign");
    for _ in 0..2 {
        let offsets = some_line_breaks(builder, template::BASE);
        toggle_blank_lines(&mut builder.program.base_gaps, &offsets);
        builder.commit("add or remove lines in the dependency base");
    }
}

/// The offsets of three line breaks.
fn some_line_breaks(builder: &mut HistoryBuilder, template: Template) -> Vec<usize> {
    let breaks = template.gaps().into_iter().filter(|&(_, gap)| gap == "\n");
    builder.rng.choose_multiple(breaks.map(|(offset, _)| offset), 3)
}

fn toggle_blank_lines(gaps: &mut Gaps, offsets: &[usize]) {
    for &offset in offsets {
        if gaps.remove(&offset).is_none() {
            gaps.insert(offset, "\n\n\n");
        }
    }
}

/// Columns change, and byte offsets do not.
pub(crate) fn wide_characters(builder: &mut HistoryBuilder) {
    let index = builder.item_among(POSITIONED);
    let gaps = builder.program.items[index].template.gaps();
    let spaces = gaps.into_iter().filter(|&(_, gap)| gap == " ");
    let offsets: Vec<_> =
        spaces.filter(|_| builder.rng.u8(..6) == 0).map(|(offset, _)| offset).collect();
    let mut paddings = PADDINGS.to_vec();
    builder.rng.shuffle(&mut paddings);
    for &padding in &paddings[..2] {
        builder.change(index, &format!("put {padding:?} between tokens of"), |item| {
            item.layout.gaps.extend(offsets.iter().map(|&offset| (offset, padding)));
        });
    }
}

/// A comment comes or goes at the end of a line, so that code runs again to an equal result.
pub(crate) fn note(builder: &mut HistoryBuilder, index: usize) {
    let gaps = builder.program.items[index].template.gaps();
    let breaks: Vec<_> = gaps.into_iter().filter(|&(_, gap)| gap == "\n").collect();
    let (offset, _) = builder.pick(&breaks);
    builder.change(index, "edit a comment at the end of a line of", |item| {
        if item.layout.gaps.remove(&offset).is_none() {
            item.layout.gaps.insert(offset, " // A note.\n");
        }
    });
}

/// Only the hash of a file changes: its first or last comment does, and no code moves.
pub(crate) fn file_comment(builder: &mut HistoryBuilder, index: usize) {
    let item = &builder.program.items[index];
    let (file, which) = ((item.krate, item.module), builder.rng.usize(..2));
    turn(&mut builder.program.file_comments.entry(file).or_default()[which]);
    builder.change(index, "edit a comment around the file of", |_| {});
}

pub(crate) fn checksum(builder: &mut HistoryBuilder, index: usize) {
    let krate = builder.program.items[index].krate;
    let option = builder.any_option(OptionKind::Checksum, krate);
    builder.pass(krate, &[option]);
    file_comment(builder, index);
    builder.program.options.clear();
}

/// The lines of a very long definition are hashed in another way than those of a short one.
pub(crate) fn long_definition(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    builder.with_temporary("long-definition", krate, |builder, index| {
        builder.change(index, "add", |_| {});
        builder.change(index, "move a line break in", |item| item.layout.rewrapped ^= true);
        builder.change(index, "edit the comment on", |item| item.layout.comment_lines += 1);
    });
}
