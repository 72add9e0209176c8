//! The pieces that programs are made of; their text is in `templates/`.
//!
//! | In a template | Becomes |
//! |---|---|
//! | `@` | the item's number |
//! | `«2»` | a digit from 1 to 9, set by knob 2 |
//! | `«2:a¦b¦c»` | one of up to three choices, set by knob 2 |
//! | `«!:a¦b»` | `a`, or `b` while the item shows its own flaw |
//! | `⟦a⟧` | `a`, tens of thousands of times |
//! | `NEXT` | a call of another item, or an error while the item is broken |
//! | `¶` twice | a line break and a space, in either order |
//! | `CRATE_ROOT`, `CRATE_DIR` | the crate's folder, seen from the item's file and from rustc |
//! | a line `--- NAME` | the start of another file, in the crate's folder |
//!
//! An item defines `pub fn f@(x: u64) -> u64` and ends with that function's closing brace. Most
//! knobs keep the length of the text, so that turning one disturbs nothing else.

use std::collections::BTreeMap;

pub(super) type Knobs = [u8; 7];
pub(super) const KNOB_VALUES: u8 = 9;

/// What stands in place of a space or a line break, by its offset in the template.
pub(super) type Gaps = BTreeMap<usize, &'static str>;

/// More than a recursive walk of a syntax tree has stack for.
const REPETITIONS: usize = 64_000;
const NEXT_FILE: &str = "--- ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Template {
    pub(super) name: &'static str,
    text: &'static str,
}

macro_rules! template {
    ($dir:literal, $name:literal) => {
        Template {
            name: $name,
            text: include_str!(concat!("../../../templates/", $dir, "/", $name, ".rs.in")),
        }
    };
}

macro_rules! templates {
    ($dir:literal: $($name:literal)*) => { &[$(template!($dir, $name)),*] };
}

pub(super) const ITEMS: &[Template] = templates!["items":
    "anchors" "answers" "async" "bindings" "bodies" "closures" "const-fn-pointers" "coroutine"
    "drop-glue" "forced-inline" "foreign" "foreign-pointers" "generics" "global-asm" "hygiene"
    "imports" "included" "layout" "lifetimes" "linkage" "literal-pointers" "liveness" "locations"
    "macro-generic" "macro-lines" "nested-pointers" "opaque" "pointers" "post-mono" "questions"
    "reachable" "scopes" "signatures" "sleeper" "static-pointers" "statics" "thread-local"
    "uses-derive" "uses-extra" "vtable" "warnings"
];

/// Items that are there for the length of one edit, since they are costly to build, keep code from
/// being reused, or are right only under certain options.
pub(super) const TEMPORARY: &[Template] = templates!["temporary":
    "assembler" "assembler-files" "bounds" "deep-tree" "long-definition" "many-warnings"
    "option-readers" "profiled" "tests"
];

pub(super) const BASE: Template = template!("roots", "base");
pub(super) const EXTRA: Template = template!("roots", "extra");
pub(super) const DERIVE: Template = template!("roots", "derive");
pub(super) const SOLO: Template = template!("roots", "solo");

impl Template {
    pub(super) fn named(name: &str) -> Template {
        let mut all = ITEMS.iter().chain(TEMPORARY);
        *all.find(|template| template.name == name).expect("no such template")
    }

    /// The knobs that have an effect.
    pub(super) fn knobs(self) -> Vec<usize> {
        (0..size_of::<Knobs>()).filter(|knob| self.text.contains(&format!("«{knob}"))).collect()
    }

    /// The spaces and line breaks between tokens, with their offsets, but for those around the
    /// closing brace.
    pub(super) fn gaps(self) -> Vec<(usize, &'static str)> {
        let text = self.main_text();
        let (mut in_hole, mut in_string, mut in_comment) = (false, false, false);
        let mut gaps = Vec::new();
        for (offset, character) in text.trim_end_matches("\n}\n").char_indices() {
            match character {
                '\n' if in_comment => in_comment = false,
                '«' | '»' => in_hole = character == '«',
                _ if in_hole || in_comment => {}
                '"' if !text[..offset].ends_with('\\') => in_string ^= true,
                _ if in_string => {}
                '/' => in_comment = text[offset..].starts_with("//"),
                ' ' | '\n' => gaps.push((offset, &text[offset..=offset])),
                _ => {}
            }
        }
        gaps
    }

    pub(super) fn fill(self, knobs: Knobs, is_flawed: bool, gaps: &Gaps) -> String {
        let mut text = self.main_text().to_owned();
        for (&offset, gap) in gaps.iter().rev() {
            text.replace_range(offset..=offset, gap);
        }
        fill_holes(&text, knobs, is_flawed)
    }

    /// The names and texts of the files that come with it.
    pub(super) fn other_files(self, knobs: Knobs) -> impl Iterator<Item = (&'static str, String)> {
        self.text.split(NEXT_FILE).skip(1).map(move |file| {
            let (name, text) = file.split_once('\n').expect("a file has a name and a text");
            (name, fill_holes(text, knobs, false))
        })
    }

    fn main_text(self) -> &'static str {
        self.text.split_once(NEXT_FILE).map_or(self.text, |(text, _)| text)
    }
}

fn fill_holes(text: &str, knobs: Knobs, is_flawed: bool) -> String {
    let filled = replace_between(text, ['«', '»'], |hole| {
        let value = match hole.as_bytes()[0] {
            b'!' => usize::from(is_flawed),
            knob => usize::from(knobs[usize::from(knob - b'0')]),
        };
        match hole.split_once(':') {
            Some((_, choices)) => choices.split('¦').cycle().skip(value).take(1).collect(),
            None => (value + 1).to_string(),
        }
    });
    replace_between(&filled, ['⟦', '⟧'], |piece| piece.repeat(REPETITIONS))
}

fn replace_between(text: &str, [open, close]: [char; 2], new: impl Fn(&str) -> String) -> String {
    let mut pieces = text.split(open);
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, rest) = piece.split_once(close).expect("a template leaves a hole open");
        replaced += &new(inside);
        replaced += rest;
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_never_in_a_string_a_hole_or_a_comment() {
        let text = "a \"b \\\" c\" «0:d e¦f»\n/// g h\ni\n}\n--- other\nj k\n";
        let template = Template { name: "test", text };
        let marked = template.gaps().into_iter().map(|(offset, _)| (offset, "_")).collect();
        assert_eq!(template.fill([0; _], false, &marked), "a_\"b \\\" c\"_d e_/// g h\ni\n}\n");
    }
}
