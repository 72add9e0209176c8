//! The pieces that programs are made of; their text is in `templates/`.
//!
//! | In a template | Becomes |
//! |---|---|
//! | `@` | the item's number |
//! | `«2»` | a digit from 1 to 9, set by knob 2 |
//! | `«2:a¦b¦c»` | one of up to three choices, set by knob 2 |
//! | `NEXT` | a call of another item, or an error while the item is broken |
//! | `¶` twice | a line break and a space, in either order |
//!
//! An item defines `pub fn f@(x: u64) -> u64` and ends with that function's closing brace. Most
//! knobs keep the length of the text, so that turning one disturbs nothing else.

pub(super) type Knobs = [u8; 5];
pub(super) const KNOB_VALUES: u8 = 9;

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

macro_rules! items {
    ($($name:literal)*) => { &[$(template!("items", $name)),*] };
}

pub(super) const ITEMS: &[Template] = items![
    "async" "closures" "coroutine" "drop-glue" "foreign" "generics" "global-asm" "hygiene"
    "layout" "linkage" "liveness" "locations" "macro-generic" "nested-pointers" "opaque" "pointers"
    "post-mono" "reachable" "scopes" "sleeper" "statics" "thread-local" "uses-derive" "uses-extra"
    "vtable" "warnings"
];

pub(super) const BASE: Template = template!("roots", "base");
pub(super) const EXTRA: Template = template!("roots", "extra");
pub(super) const DERIVE: Template = template!("roots", "derive");

impl Template {
    pub(super) fn named(name: &str) -> Template {
        *ITEMS.iter().find(|template| template.name == name).expect("no such template")
    }

    /// The knobs that have an effect.
    pub(super) fn knobs(self) -> Vec<usize> {
        (0..size_of::<Knobs>()).filter(|knob| self.text.contains(&format!("«{knob}"))).collect()
    }

    pub(super) fn fill(self, knobs: Knobs) -> String {
        let mut pieces = self.text.split('«');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_once('»').expect("a template leaves a hole open");
            let value = usize::from(knobs[usize::from(hole.as_bytes()[0] - b'0')]);
            match hole.split_once(':') {
                Some((_, choices)) => text.extend(choices.split('¦').cycle().nth(value)),
                None => text += &(value + 1).to_string(),
            }
            text += rest;
        }
        text
    }
}
