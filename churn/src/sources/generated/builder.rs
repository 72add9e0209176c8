//! A history in the making: the program now, and the steps that led to it.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::options::OptionKind;
use super::program::{Crate, Item, MODULES, Program, Solo};
use super::template::{self, KNOB_VALUES, Template};
use crate::history::HistoryStep;
use crate::mode::Profile;
use crate::sources::compacts;

/// Programs stay this small, since the cost of a step grows with them.
pub(super) const ITEMS: std::ops::Range<usize> = 6..11;

pub(crate) struct HistoryBuilder {
    pub(super) rng: Rng,
    pub(super) program: Program,
    pub(super) steps: Vec<HistoryStep>,
    /// What each step was rendered from.
    pub(super) programs: Vec<Program>,
    next_id: u32,
}

impl HistoryBuilder {
    pub(super) fn new(seed: u64, profile: Profile) -> HistoryBuilder {
        let program = Program::empty(profile);
        let mut builder = HistoryBuilder {
            rng: Rng::with_seed(seed),
            program,
            steps: Vec::new(),
            programs: Vec::new(),
            next_id: 1,
        };
        for krate in [Crate::Base, Crate::Mid, Crate::Mid].into_iter().chain([Crate::App; 5]) {
            let template = builder.any_template();
            builder.add(template, krate);
        }
        builder.commit("start");
        builder
    }

    /// Ends a step.
    pub(super) fn commit(&mut self, edit: impl AsRef<str>) -> &mut HistoryStep {
        let compact = compacts(&mut self.rng);
        self.programs.push(self.program.clone());
        self.steps.push_mut(HistoryStep { compact, ..self.program.step(edit.as_ref()) })
    }

    /// A step that builds `solo` alone.
    pub(super) fn commit_solo(&mut self, solo: Solo, edit: &str) {
        self.program.solo = Some(solo);
        self.commit(edit);
        self.program.solo = None;
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub(super) fn any_template(&mut self) -> Template {
        self.pick(template::ITEMS)
    }

    /// Mostly `app`, where an edit costs one build.
    pub(super) fn any_crate(&mut self) -> Crate {
        self.pick(&[Crate::Base, Crate::Mid, Crate::App, Crate::App, Crate::App, Crate::App])
    }

    /// Returns the new item's index.
    pub(super) fn add(&mut self, template: Template, krate: Crate) -> usize {
        let item = Item {
            knobs: std::array::from_fn(|_| self.rng.u8(..KNOB_VALUES)),
            module: self.rng.u8(..MODULES),
            callee: self.any_callee(),
            ..Item::new(self.next_id, template, krate)
        };
        self.next_id += 1;
        let index = self.rng.usize(..=self.program.items.len());
        self.program.items.insert(index, item);
        index
    }

    pub(super) fn any_callee(&mut self) -> Option<u32> {
        self.rng.choice(&self.program.items).map(|item| item.id)
    }

    pub(super) fn any_item(&mut self) -> usize {
        let krate = self.any_crate();
        let fallback = self.rng.usize(..self.program.items.len());
        self.item_where(|item| item.krate == krate).unwrap_or(fallback)
    }

    pub(super) fn item_where(&mut self, wanted: impl Fn(&Item) -> bool) -> Option<usize> {
        let items = &self.program.items;
        self.rng.choice((0..items.len()).filter(|&index| wanted(&items[index])).collect::<Vec<_>>())
    }

    /// An item of this template that is awake. Adding one takes a step.
    pub(super) fn item_named(&mut self, name: &str) -> usize {
        self.item_where(|item| item.template.name == name && !item.asleep).unwrap_or_else(|| {
            self.make_room();
            let krate = self.any_crate();
            let index = self.add(Template::named(name), krate);
            self.commit(format!("add {}", self.program.items[index].label()));
            index
        })
    }

    pub(super) fn item_among(&mut self, names: &[&str]) -> usize {
        let name = self.pick(names);
        self.item_named(name)
    }

    /// Adds an item to a library and has an item of `app` call it, in one step. Returns its index.
    pub(super) fn add_upstream(&mut self, name: &str, caller: &str) -> usize {
        self.program.items.truncate(ITEMS.end - 3);
        let (krate, id) = (self.pick(&[Crate::Base, Crate::Mid]), self.next_id);
        self.add(Template::named(name), krate);
        let index = self.add(Template::named(caller), Crate::App);
        self.change(index, &format!("add {name} {id} to {krate}, called by"), |item| {
            item.callee = Some(id);
        });
        self.item_where(|item| item.id == id).expect("it was just added")
    }

    /// Adds an item for the steps that `edit` makes. The step after them removes it.
    pub(super) fn with_temporary(
        &mut self,
        name: &str,
        krate: Crate,
        edit: impl FnOnce(&mut HistoryBuilder, usize),
    ) {
        let index = self.add(Template::named(name), krate);
        let item = self.program.items.remove(index);
        self.program.items.push(item);
        edit(self, self.program.items.len() - 1);
        self.program.items.pop();
    }

    pub(super) fn make_room(&mut self) {
        if self.program.items.len() + 1 >= ITEMS.end {
            let index = self.any_item();
            self.program.items.remove(index);
        }
    }

    /// Changes an item, and ends the step.
    pub(super) fn change(&mut self, index: usize, what: &str, change: impl FnOnce(&mut Item)) {
        let item = &mut self.program.items[index];
        let edit = format!("{what} {}", item.label());
        change(item);
        self.commit(edit);
    }

    pub(super) fn turn(&mut self, index: usize, knob: usize) {
        self.change(index, &format!("turn knob {knob} of"), |item| turn(&mut item.knobs[knob]));
    }

    pub(super) fn turn_any(&mut self, index: usize) {
        let knob = self.pick(&self.program.items[index].template.knobs());
        self.turn(index, knob);
    }

    pub(super) fn any_option(&mut self, kind: OptionKind, krate: Crate) -> &'static str {
        self.pick(&kind.choices(self.program.profile, krate != Crate::App))
    }

    /// No option is chosen with two values.
    pub(super) fn some_options(
        &mut self,
        kind: OptionKind,
        krate: Crate,
        count: usize,
    ) -> Vec<&'static str> {
        let mut choices = kind.choices(self.program.profile, krate != Crate::App);
        self.rng.shuffle(&mut choices);
        let mut names = BTreeSet::new();
        choices.retain(|choice| names.insert(choice.split('=').next()));
        choices.truncate(count);
        choices
    }

    /// Passes options to a crate, and ends the step.
    pub(super) fn pass(&mut self, krate: Crate, options: &[&'static str]) -> &mut HistoryStep {
        self.program.options.extend(options.iter().map(|&option| (krate, option)));
        self.commit(format!("pass {} to {krate}", options.join(" ")))
    }

    /// Takes back what `pass` added, and ends the step.
    pub(super) fn drop_options(&mut self) {
        let options = std::mem::take(&mut self.program.options);
        let options: Vec<_> = options.into_iter().map(|(_, option)| option).collect();
        self.commit(format!("drop {}", options.join(" ")));
    }
}

pub(super) fn turn(knob: &mut u8) {
    *knob = (*knob + 1) % KNOB_VALUES;
}
