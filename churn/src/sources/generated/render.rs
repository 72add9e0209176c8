//! Turns a [`Program`] into files and rustc invocations.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::program::{Breakage, Crate, Item, Program};
use super::template::{self, Gaps, Knobs, Template};
use crate::files::Files;
use crate::history::{Build, HistoryStep, Shrinkable, Unit};
use crate::mode::Profile;

const ATTRIBUTES: &str = "\
#![feature(coroutines, coroutine_trait, decl_macro, large_assignments, rustc_attrs, stmt_expr_attributes, thread_local)]
#![allow(internal_features, unused_features)]
#![move_size_limit = \"500\"]
";

/// Not in an item's template: in `base` the call is an error, and outside a root it never sleeps.
const LEGACY_CALL: &str = "fn legacy() -> u64 { base::legacy(2, 3) }\n";

impl Shrinkable for Program {
    fn item_ids(&self) -> Vec<u32> {
        self.items.iter().map(|item| item.id).collect()
    }

    fn keep_only(&self, ids: &[u32], step: &HistoryStep) -> HistoryStep {
        let mut program = self.clone();
        program.items.retain(|item| ids.contains(&item.id));
        program.replace_in(step)
    }
}

impl Program {
    pub(super) fn step(&self, edit: &str) -> HistoryStep {
        self.replace_in(&HistoryStep::new(edit, Files::new(), Build::Rustc(Vec::new())))
    }

    /// `step`, with this program as its tree.
    fn replace_in(&self, step: &HistoryStep) -> HistoryStep {
        let (texts, units) = match self.solo {
            Some(solo) => {
                let mut unit = self.unit("solo", &[], &[]);
                unit.args.extend(solo.options.split_whitespace().map(Into::into));
                (root_files(template::SOLO, solo.knobs), vec![unit])
            }
            None => self.texts_and_units(),
        };
        let files = texts.into_iter().map(|(path, text)| (path.into(), text.into_bytes().into()));
        let program = Some(Arc::new(self.clone()) as Arc<dyn Shrinkable>);
        HistoryStep { files: files.collect(), build: Build::Rustc(units), program, ..step.clone() }
    }

    fn texts_and_units(&self) -> (Vec<(String, String)>, Vec<Unit>) {
        let mut texts = Vec::new();
        let mut units: Vec<Unit> = Vec::new();
        let helpers = [("extra", template::EXTRA, 1), ("derive", template::DERIVE, 2)];
        for (name, template, root) in helpers {
            if self.present().any(|item| item.needs() == Some(name)) {
                texts.extend(root_files(template, self.roots[root]));
                units.push(self.unit(name, &[], &[]));
            }
        }
        for krate in self.crates() {
            texts.extend(self.texts(krate));
            let mut direct: BTreeSet<String> =
                self.items_of(krate).filter_map(Item::needs).map(Into::into).collect();
            direct.extend(self.crates().filter(|&other| other < krate).map(|c| c.to_string()));
            units.push(self.unit(&krate.to_string(), &Vec::from_iter(direct), &units));
        }
        (texts, units)
    }

    fn crates(&self) -> impl Iterator<Item = Crate> {
        let is_used = |&krate: &Crate| krate != Crate::Mid || self.items_of(krate).next().is_some();
        [Crate::Base, Crate::Mid, Crate::App].into_iter().filter(is_used)
    }

    fn items_of(&self, krate: Crate) -> impl Iterator<Item = &Item> {
        self.present().filter(move |item| item.krate == krate)
    }

    fn unit(&self, name: &str, direct: &[String], earlier: &[Unit]) -> Unit {
        let mut args = vec![format!("{name}/root.rs"), format!("--crate-name={name}")];
        let mut flags = vec!["--edition=2024"];
        match name {
            // Linking is most of the cost of a small build, and a dynamic std most of the saving.
            "derive" => flags.extend(["--crate-type=proc-macro", "-Cprefer-dynamic"]),
            "app" => flags.extend(["-Cprefer-dynamic"].into_iter().chain(self.profile.flags())),
            _ => flags.extend(["--crate-type=rlib"].into_iter().chain(self.profile.flags())),
        }
        let lasting = self.lasting_options.iter().map(|(&krate, &option)| (krate, option));
        let options = lasting.chain(self.options.iter().copied());
        let options = options.filter(|(krate, _)| krate.to_string() == name);
        for option in options.flat_map(|(_, option)| option.split(' ')) {
            // rustc would add up the kinds of output.
            flags.retain(|flag| !(flag.starts_with("--emit") && option.starts_with("--emit")));
            flags.push(option);
        }
        args.extend(flags.into_iter().map(str::to_owned));
        for dependency in direct {
            let extension = match (dependency.as_str(), self.profile) {
                ("derive", _) => std::env::consts::DLL_EXTENSION,
                (_, Profile::Check) => "rmeta",
                _ => "rlib",
            };
            args.push(format!(
                "--extern={dependency}=../out/{dependency}/lib{dependency}.{extension}"
            ));
        }
        // What `mid` uses has to be found when `app` is built.
        let mut needs = BTreeSet::from_iter(direct.iter().cloned());
        needs.extend(
            earlier.iter().filter(|u| direct.contains(&u.name)).flat_map(|u| u.needs.clone()),
        );
        args.extend(needs.iter().map(|needed| format!("-Ldependency=../out/{needed}")));
        Unit {
            name: name.to_owned(),
            args,
            reads: name.into(),
            needs: needs.into_iter().collect(),
            program: (name == "app").then(|| name.to_owned()),
            has_no_cache: name == "extra",
            ..Unit::default()
        }
    }

    fn texts(&self, krate: Crate) -> Vec<(String, String)> {
        let mut texts = Vec::new();
        let mut root = ATTRIBUTES.to_owned();
        if krate == Crate::Base {
            root += &template::BASE.fill(self.roots[0], false, &self.base_gaps);
        }
        if let (Crate::App, Some(crate_type)) = (krate, self.crate_type) {
            root += &format!("#![crate_type = \"{crate_type}\"]\n");
        }
        if krate == Crate::App {
            root += LEGACY_CALL;
        }
        for module in self.items_of(krate).map(|item| item.module).collect::<BTreeSet<_>>() {
            root += &format!("mod m{module};\n#[allow(unused_imports)]\npub use m{module}::*;\n");
            let items = self.items_of(krate).filter(|item| item.module == module);
            let file = if self.nested.contains(&(krate, module)) { "/mod.rs" } else { ".rs" };
            let text: String = items.map(|item| self.text(item)).collect();
            let [top, bottom] = *self.file_comments.get(&(krate, module)).unwrap_or(&[0; 2]);
            let marks = "*".repeat(usize::from(top / 2));
            let text = format!("// Revision {top}{marks}\n{text}// Remark {bottom}\n");
            texts.push((format!("{krate}/m{module}{file}"), text));
        }
        for item in self.items_of(krate) {
            let numbered = |text: &str| text.replace('@', &item.id.to_string());
            let files = item.template.other_files(item.knobs);
            texts.extend(
                files.map(|(name, it)| (numbered(&format!("{krate}/{name}")), numbered(&it))),
            );
        }
        root += match (krate, self.crate_type) {
            // Private, so that it is live only as the entry point.
            (Crate::App, None) => "fn main() {\n",
            (Crate::App, Some(_)) => "pub fn main() {\n",
            _ => "pub fn run() {\n",
        };
        for other in self.crates().filter(|&other| krate == Crate::App && other < krate) {
            root += &format!("    {other}::run();\n");
        }
        if krate == Crate::App {
            root += "    base::show(\"legacy\", legacy());\n";
        }
        let awake = self.items_of(krate).filter(|item| !item.asleep);
        for id in awake.map(|item| item.id).collect::<BTreeSet<_>>() {
            root += &format!("    base::show(\"f{id}\", f{id}(1));\n");
        }
        texts.push((format!("{krate}/root.rs"), root + "}\n"));
        texts
    }

    fn text(&self, item: &Item) -> String {
        let layout = &item.layout;
        let (first, second) = if layout.rewrapped { (" ", "\n") } else { ("\n", " ") };
        let is_flawed = self.broken == Some((item.id, Breakage::Flaw));
        let is_nested = self.nested.contains(&(item.krate, item.module));
        let body = (item.template.fill(item.knobs, is_flawed, &layout.gaps))
            .replace("CRATE_ROOT", if is_nested { ".." } else { "." })
            .replace("CRATE_DIR", &item.krate.to_string())
            .replace('@', &item.id.to_string())
            .replace("NEXT", &self.next(item))
            .replacen('¶', first, 1)
            .replacen('¶', second, 1);
        let body = body.strip_suffix("\n}\n").expect("an item ends with a closing brace");
        let end = if layout.brace_shifted { "\n }\n" } else { " \n}\n" };
        let comments = "// A comment.\n".repeat(layout.comment_lines);
        format!("{comments}{}{body}{end}", " ".repeat(layout.indent))
    }

    fn next(&self, item: &Item) -> String {
        if let Some((_, Breakage::Expression(error))) = self.broken.filter(|&(id, _)| id == item.id)
        {
            return error.to_owned();
        }
        let in_reach = |other: &&Item| other.id < item.id && other.krate <= item.krate;
        let callee = self.present().filter(in_reach).find(|other| Some(other.id) == item.callee);
        match callee.filter(|callee| !callee.asleep) {
            Some(callee) if callee.krate == item.krate => format!("crate::f{}(x)", callee.id),
            Some(callee) => format!("{}::f{}(x)", callee.krate, callee.id),
            None => "x".to_owned(),
        }
    }
}

/// The files of a crate that has no items.
fn root_files(template: Template, knobs: Knobs) -> Vec<(String, String)> {
    let root = ("root.rs", template.fill(knobs, false, &Gaps::new()));
    let files = template.other_files(knobs).chain([root]);
    files.map(|(name, text)| (format!("{}/{name}", template.name), text)).collect()
}
