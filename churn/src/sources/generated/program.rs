//! The state that edits change.
//!
//! `app` depends on `mid` and both on `base`. Either may use `extra`, which can be removed, and
//! the proc macro `derive`. A crate that nothing uses is left out.

use std::collections::{BTreeMap, BTreeSet};

use super::template::{self, Gaps, Knobs, Template};
use crate::mode::Profile;

pub(super) const MODULES: u8 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Program {
    pub(super) profile: Profile,
    /// In the order of their text.
    pub(super) items: Vec<Item>,
    /// The fixed code of `base`, `extra` and `derive`.
    pub(super) roots: [Knobs; 3],
    /// The white space in the fixed code of `base`.
    pub(super) base_gaps: Gaps,
    pub(super) has_extra: bool,
    /// The modules that live in `NAME/mod.rs`.
    pub(super) nested: BTreeSet<(Crate, u8)>,
    /// The numbers in the comments at the top and the bottom of a module's file.
    pub(super) file_comments: BTreeMap<(Crate, u8), [u8; 2]>,
    /// Passed for the length of one edit.
    pub(super) options: BTreeSet<(Crate, &'static str)>,
    pub(super) lasting_options: BTreeMap<Crate, &'static str>,
    /// Built in place of all other crates.
    pub(super) solo: Option<Solo>,
    /// An attribute of `app`; a program if `None`.
    pub(super) crate_type: Option<&'static str>,
    /// An item, and how it is broken.
    pub(super) broken: Option<(u32, Breakage)>,
}

/// A tiny crate that needs no standard library.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Solo {
    pub(super) knobs: Knobs,
    pub(super) options: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Breakage {
    /// It stands in place of the item's call of another.
    Expression(&'static str),
    /// The error that the item's template provides for.
    Flaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Crate {
    Base,
    Mid,
    App,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Item {
    pub(super) id: u32,
    pub(super) template: Template,
    pub(super) knobs: Knobs,
    pub(super) krate: Crate,
    pub(super) module: u8,
    /// Called if it is older and in reach, which rules out cycles.
    pub(super) callee: Option<u32>,
    /// Defined, and called by nothing.
    pub(super) asleep: bool,
    pub(super) layout: Layout,
}

/// White space, which moves code without changing it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Layout {
    pub(super) comment_lines: usize,
    /// Before the first line.
    pub(super) indent: usize,
    /// Swaps a line break with a space, so that every byte keeps its offset.
    pub(super) rewrapped: bool,
    /// Takes a space from before the last line break and puts it after.
    pub(super) brace_shifted: bool,
    pub(super) gaps: Gaps,
}

impl Program {
    pub(super) fn empty(profile: Profile) -> Program {
        Program {
            profile,
            items: Vec::new(),
            roots: Default::default(),
            base_gaps: Gaps::new(),
            has_extra: true,
            nested: BTreeSet::new(),
            file_comments: BTreeMap::new(),
            options: BTreeSet::new(),
            lasting_options: BTreeMap::new(),
            solo: None,
            crate_type: None,
            broken: None,
        }
    }

    pub(super) fn showcase(profile: Profile, knob: u8, krate: Crate) -> Program {
        let item = |(id, &template)| Item {
            knobs: [knob; _],
            callee: u32::checked_sub(id, 1),
            ..Item::new(id, template, krate)
        };
        // Outside a test harness, the attributes of `tests` would replace `main`.
        let templates = template::ITEMS.iter().chain(template::TEMPORARY);
        let items = (0..).zip(templates.filter(|it| it.name != "tests")).map(item).collect();
        Program { items, roots: [[knob; _]; _], ..Program::empty(profile) }
    }

    /// The items that are in the text: those that use `extra` go when it does.
    pub(super) fn present(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| self.has_extra || item.needs() != Some("extra"))
    }
}

impl Item {
    pub(super) fn new(id: u32, template: Template, krate: Crate) -> Item {
        let (knobs, layout) = Default::default();
        Item { id, template, knobs, krate, module: 0, callee: None, asleep: false, layout }
    }

    /// The crate it uses besides `base`.
    pub(super) fn needs(&self) -> Option<&'static str> {
        self.template.name.strip_prefix("uses-")
    }

    pub(super) fn label(&self) -> String {
        format!("{} {} in {}", self.template.name, self.id, self.krate)
    }
}
