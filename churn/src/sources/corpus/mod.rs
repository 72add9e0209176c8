//! rustc's UI tests as a corpus of odd code.
//!
//! Each test becomes a file of a small crate, so that the cache can hold its syntax tree while the
//! rest changes. A build that fails saves nothing, so a test with errors is first built while it is
//! configured away.

mod directives;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use directives::Directives;
use fastrand::Rng;
use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

use super::{compacts, mutation};
use crate::files::Files;
use crate::history::{Build, History, HistoryStep, Unit};
use crate::mode::{Modes, Profile};

struct Test {
    directives: Directives,
    /// The attributes of its crate.
    attributes: String,
    /// The rest of its text.
    items: String,
}

/// The usable tests below `dir`, in an order that `seed` decides.
pub fn histories(
    dir: &Path,
    seed: u64,
    modes: &Modes,
) -> Result<impl Iterator<Item = History> + use<>> {
    let mut paths = Vec::new();
    let walk = WalkDir::new(dir).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != "auxiliary") {
        let entry = entry.with_context(|| format!("cannot list the tests in {}", dir.display()))?;
        if entry.path().extension().is_some_and(|extension| extension == "rs") {
            paths.push(entry.into_path());
        }
    }
    Rng::with_seed(seed).shuffle(&mut paths);
    let (root, modes) = (dir.to_owned(), modes.clone());
    let tests = paths.into_iter().filter_map(move |path| {
        let test = Test::parse(&support::text::read(&path).ok()?)?;
        let name = path.strip_prefix(root.parent()?).ok()?.with_extension("");
        Some((name.to_string_lossy().replace('/', "."), test))
    });
    let mut tests = tests.peekable();
    ensure!(
        tests.peek().is_some(),
        "{} holds no test that needs no other file, revision or particular target",
        dir.display()
    );
    Ok(tests.zip(0..).map(move |((name, test), index)| {
        let seed = seed.wrapping_add(index);
        let (mode, rng) = (modes.pick(seed), &mut Rng::with_seed(seed));
        let mut steps = match test.directives.passes && rng.u8(..4) > 0 {
            true => test.included(mode.profile, rng),
            false => test.as_module(mode.profile, rng),
        };
        steps.iter_mut().for_each(|step| step.compact = compacts(rng));
        History { name, mode, steps }
    }))
}

impl Test {
    fn parse(text: &str) -> Option<Test> {
        let directives = directives::parse(text)?;
        let tokens: Vec<_> = text.parse::<TokenStream>().ok()?.into_iter().collect();
        let attributes = tokens.chunks(3).map_while(|tokens| match tokens {
            [TokenTree::Punct(hash), TokenTree::Punct(bang), TokenTree::Group(group)] => {
                ((hash.as_char(), bang.as_char()) == ('#', '!')).then(|| group.span().byte_range())
            }
            _ => None,
        });
        let end = attributes.last().map_or(0, |range| range.end);
        proc_macro2::extra::invalidate_current_thread_spans();
        let (attributes, items) = text.split_at_checked(end)?;
        Some(Test { directives, attributes: attributes.to_owned(), items: items.to_owned() })
    }

    /// The test means what it did as a crate of its own, so that it compiles and runs.
    fn included(&self, profile: Profile, rng: &mut Rng) -> Vec<HistoryStep> {
        let lifetimes = self.lifetimes(rng);
        let step = |edit: &str, before: &str, items: &str| {
            let root =
                format!("{}\n{before}mod lifetimes;\ninclude!(\"case.rs\");\n", self.attributes);
            let mut unit = self.unit(profile);
            unit.program = (self.directives.runs && items == self.items).then(|| "test".to_owned());
            HistoryStep::new(edit, files(&root, &lifetimes, items), Build::Rustc(vec![unit]))
        };
        let before = "#[allow(warnings)]\nfn added_before() {}\n";
        let edited = mutation::edit(&self.items, 1, rng);
        let confused = mutation::confuse_names(&self.items, rng);
        vec![
            step("start", "", &self.items),
            step("add a function to the root", before, &self.items),
            step(edited.what, before, &edited.text),
            step("use one name for another", "", &confused),
        ]
    }

    fn as_module(&self, profile: Profile, rng: &mut Rng) -> Vec<HistoryStep> {
        let lifetimes = self.lifetimes(rng);
        let root = format!("{}\nmod lifetimes;\npub mod case;\n", self.attributes);
        // The crate is a library, and code should be generated for the test's `main`.
        let items = (self.items.replace("crate::", "crate::case::"))
            .replace("\nfn main(", "\npub fn main(");
        let step = |edit: &str, items: &str, is_hidden: bool| {
            let mut unit = self.unit(profile);
            if !unit.args.iter().any(|arg| arg.starts_with("--crate-type") || arg == "--test") {
                unit.args.push("--crate-type=lib".to_owned());
            }
            unit.args.extend(is_hidden.then(|| "--cfg=hidden".to_owned()));
            let case = format!("#![cfg(not(hidden))]\n{items}");
            HistoryStep::new(edit, files(&root, &lifetimes, &case), Build::Rustc(vec![unit]))
        };
        let confused = mutation::confuse_names(&items, rng);
        vec![
            step("start, with the test configured away", &items, true),
            step("configure it in", &items, false),
            HistoryStep {
                uncompared: true,
                ..step("use one name for another, out of sight", &confused, true)
            },
            step("configure it in", &confused, false),
        ]
    }

    /// A file that is read before the test, and has the test's names as lifetimes in another order.
    fn lifetimes(&self, rng: &mut Rng) -> String {
        let names = mutation::names(&self.items).into_iter().map(|range| &self.items[range]);
        let mut names = Vec::from_iter(BTreeSet::from_iter(names.filter(|name| name.is_ascii())));
        rng.shuffle(&mut names);
        let lifetimes: String = names.iter().map(|name| format!("'{name}, ")).collect();
        format!("#[cfg(any())]\nfn unused<{lifetimes}>() {{}}\n")
    }

    fn unit(&self, profile: Profile) -> Unit {
        let [emit, tuning, bitcode] = profile.flags();
        // A test that is only checked need not link.
        let links = self.directives.links || profile == Profile::Check;
        let emit = if links { emit } else { "--emit=obj" };
        let args = ["test.rs", "-Cprefer-dynamic", emit, tuning, bitcode].map(str::to_owned);
        let args = args.into_iter().chain(self.directives.flags.iter().cloned()).collect();
        Unit { name: "test".to_owned(), args, may_crash: true, ..Unit::default() }
    }
}

fn files(root: &str, lifetimes: &str, case: &str) -> Files {
    let files = [("test.rs", root), ("lifetimes.rs", lifetimes), ("case.rs", case)];
    files.into_iter().map(|(name, text)| (name.into(), text.as_bytes().into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_attributes_of_the_crate_are_split_off() {
        let test = Test::parse("//! É.\n#![feature(a)] // b\n#[inline]\nfn c() { #![d] }").unwrap();
        assert_eq!(test.attributes, "//! É.\n#![feature(a)]");
        assert_eq!(test.items, " // b\n#[inline]\nfn c() { #![d] }");
    }
}
