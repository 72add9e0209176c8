//! One compiler working through one history, in a directory of its own.
//!
//! Warm and clean builds share their sources, flags and output directory, and differ in the
//! incremental directory alone. Each crate is compared by itself, against the same dependencies.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tempfile::TempDir;

use crate::build::cargo::{self, Places};
use crate::build::{Compiler, Invocation, Outcome};
use crate::cache;
use crate::clean::{
    build_clean, compare_with_clean, compare_with_clean_libraries, crashes_without_cache,
};
use crate::compare::{Aspect, Difference, Tolerance, compare};
use crate::environment::Environment;
use crate::fault::{self, Turn};
use crate::files::{self, Files};
use crate::history::{Build, Fault, FaultKind, HistoryStep, Unit};
use crate::mode::Mode;
use crate::summary::Tally;

/// How many clean builds are remembered, to spare them on a revert or an unchanged rebuild.
const REMEMBERED: usize = 12;

/// What holds for all histories of a run.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub environment: &'a Environment,
    pub compiler: &'a Compiler,
    /// A difference that this compiler shows as well is upstream's.
    pub control: Option<&'a Compiler>,
    /// Kinds of difference that do not count.
    pub ignored: &'a [Aspect],
}

pub(crate) struct HistoryRunner<'a> {
    settings: Settings<'a>,
    mode: Mode,
    dir: TempDir,
    tree: Files,
    built: BTreeMap<String, Built>,
    /// The units whose cache was tampered with. A later build may be the first to notice.
    tampered: BTreeSet<String>,
    clean_builds: VecDeque<(Inputs, Rc<Outcome>)>,
    pub(crate) tally: Tally,
}

/// Which builds of a step are compared with clean ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope<'a> {
    Nothing,
    /// This unit; the step ends with it.
    Unit(&'a str),
    Everything,
}

#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    pub(crate) unit: String,
    /// Whether the step has no unit after this one.
    pub(crate) ends_step: bool,
    pub(crate) differences: Vec<Difference>,
}

impl Mismatch {
    /// Stock rustc has these after nearly any edit, and they do not spread to later builds. If the
    /// control has them too, that is no reason to give up a long-lived cache.
    pub(crate) fn spares_cache(&self) -> bool {
        self.differences.iter().all(|it| matches!(it.aspect, Aspect::Metadata | Aspect::Leftovers))
    }
}

/// All that a clean build depends on.
#[derive(Clone, PartialEq)]
struct Inputs {
    unit: Unit,
    sources: Files,
    dependencies: Vec<Files>,
}

struct Built {
    inputs: Inputs,
    outcome: Rc<Outcome>,
    /// Its files are not those of the clean build, though that was no failure.
    is_inexact: bool,
}

impl<'a> HistoryRunner<'a> {
    pub(crate) fn new(settings: Settings<'a>, mode: Mode) -> Result<HistoryRunner<'a>> {
        let dir = settings.environment.temp_dir()?;
        let (tree, built, tampered, clean_builds, tally) = Default::default();
        Ok(HistoryRunner { settings, mode, dir, tree, built, tampered, clean_builds, tally })
    }

    /// Builds a step as cargo would: it passes over fresh crates, and stops at one that fails.
    pub(crate) fn run(&mut self, step: &HistoryStep, scope: Scope<'_>) -> Result<Option<Mismatch>> {
        let units = self.lay_out(step)?;
        let mut fault = step.fault;
        for (index, unit) in units.iter().enumerate() {
            let inputs = self.inputs(unit);
            let is_target = scope == Scope::Unit(&unit.name);
            let is_fresh = (self.built.get(&unit.name))
                .is_some_and(|built| built.outcome.succeeded && built.inputs == inputs);
            if is_fresh && !step.rebuild_all && !is_target && index + 1 < units.len() {
                continue;
            }
            let in_scope = is_target || scope == Scope::Everything;
            let fault = fault.take_if(|_| !unit.has_no_cache);
            let differences = self.build(step, inputs, fault, in_scope)?;
            if !differences.is_empty() {
                let ends_step = index + 1 == units.len();
                return Ok(Some(Mismatch { unit: unit.name.clone(), ends_step, differences }));
            }
            if is_target || !self.built[&unit.name].outcome.succeeded {
                break;
            }
        }
        Ok(None)
    }

    /// Discards a unit's cache, so that one fault is not found again at every later step.
    pub(crate) fn forget(&mut self, unit: &str) -> Result<()> {
        self.built.remove(unit);
        support::files::empty_dir(&self.path("cache").join(unit))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn lay_out(&mut self, step: &HistoryStep) -> Result<Vec<Unit>> {
        let tree = self.path("tree");
        files::update(&tree, &self.tree, &step.files)?;
        self.tree = step.files.clone();
        match &step.build {
            Build::Rustc(units) => Ok(units.clone()),
            Build::Cargo { root, package } => {
                let places = Places {
                    root: &tree.join(root),
                    package: &tree.join(package),
                    scratch: &self.path("cargo"),
                    out: &self.path("out"),
                };
                cargo::plan(
                    self.settings.environment,
                    self.settings.compiler,
                    self.mode.profile,
                    &places,
                )
            }
        }
    }

    fn inputs(&self, unit: &Unit) -> Inputs {
        let mut sources = self.tree.clone();
        sources.retain(|path, _| path.starts_with(&unit.reads));
        let dependencies =
            self.libraries(unit).map(|built| built.outcome.artifacts.clone()).collect();
        Inputs { unit: unit.clone(), sources, dependencies }
    }

    fn build(
        &mut self,
        step: &HistoryStep,
        inputs: Inputs,
        fault: Option<Fault>,
        in_scope: bool,
    ) -> Result<Vec<Difference>> {
        let (root, name) = (self.dir.path().to_owned(), &inputs.unit.name);
        let last = self.built.get(name).filter(|last| last.outcome.succeeded);
        let may_keep_outputs = last.is_some_and(|last| step.uncompared || last.inputs == inputs);
        let has_new_libraries = last.is_none_or(|it| it.inputs.dependencies != inputs.dependencies);
        let warm = Invocation {
            environment: self.settings.environment,
            compiler: self.settings.compiler,
            unit: &inputs.unit,
            variant: self.mode.variant,
            root: &root,
            tree: self.path("tree"),
            out: self.path("out").join(name),
            cache: self.path("cache").join(name),
            compact: step.compact,
            keep_outputs: step.keep_outputs && may_keep_outputs && fault.is_none(),
            is_incremental: !inputs.unit.has_no_cache,
        };
        // A damaged work product is compiled again in silence.
        let may_warn = fault.filter(|fault| fault.kind != FaultKind::WorkProduct);
        if may_warn.is_some_and(|fault| fault.kind.tampers()) {
            self.tampered.insert(name.clone());
        }
        let tolerance = Tolerance {
            ignored: self.settings.ignored,
            any_order: self.mode.variant.is_parallel() || inputs.unit.prints_remarks(),
            cache_warnings: may_warn.is_some() || self.tampered.contains(name),
        };

        // With no cache and no fault, this build is the clean build.
        let is_cold = fault.is_none() && cache::entries(&warm.cache).is_empty();
        let needs_clean = in_scope && !is_cold && !step.uncompared;
        let clean = needs_clean.then(|| self.clean(&warm, &inputs)).transpose()?;
        let libraries = self.libraries(&inputs.unit).map(|built| &built.inputs.unit).collect();
        let turn = self.settings.control.map(|control| Turn { control, libraries, tolerance });
        let (injection, outcome) = fault::build_after(fault, &warm, turn)?;
        let mut differences = injection.differences;
        let outcome = Rc::new(outcome);
        let reference = clean.as_ref().unwrap_or(&outcome);
        if !in_scope {
            differences.clear();
        } else if crashes_without_cache(&warm, reference)? {
            self.tally.set_aside += 1;
        } else if let Some(clean) = &clean {
            let builds = injection.survivors.iter().chain([&*outcome]);
            let (firm, set_aside) = compare_with_clean(&warm, builds, clean, tolerance)?;
            self.tally.count(self.mode, &outcome, set_aside && firm.is_empty(), injection.label);
            differences.extend(firm);
            if outcome.succeeded && clean.succeeded {
                let leftovers = cache::leftovers(&warm.cache, &clean.work_products).into_iter();
                differences.extend(leftovers.map(|it| Difference::new(Aspect::Leftovers, "", it)));
            }
        } else {
            differences.extend(compare(&outcome, &outcome, tolerance));
            if is_cold {
                self.tally.cold_builds += 1;
                self.remember(&inputs, &outcome);
            }
        }
        // Libraries that equal clean ones byte for byte cannot change a clean build.
        let libraries: Vec<_> = self.libraries(&inputs.unit).collect();
        if in_scope
            && !step.uncompared
            && has_new_libraries
            && libraries.iter().any(|library| library.is_inexact)
        {
            let units = libraries.iter().map(|library| &library.inputs.unit).collect();
            differences.extend(compare_with_clean_libraries(&warm, units, reference, tolerance)?);
        }
        differences.retain(|difference| !self.settings.ignored.contains(&difference.aspect));
        let is_inexact = outcome.artifacts != reference.artifacts;
        self.built.insert(name.clone(), Built { inputs, outcome, is_inexact });
        Ok(differences)
    }

    fn libraries(&self, unit: &Unit) -> impl Iterator<Item = &Built> {
        unit.needs.iter().filter_map(|name| self.built.get(name))
    }

    fn clean(&mut self, warm: &Invocation<'_>, inputs: &Inputs) -> Result<Rc<Outcome>> {
        if let Some((_, outcome)) = self.clean_builds.iter().find(|(known, _)| known == inputs) {
            return Ok(outcome.clone());
        }
        let outcome = Rc::new(match warm.keep_outputs {
            true => files::keeping(&warm.out, &self.path("kept"), || build_clean(warm))?,
            false => build_clean(warm)?,
        });
        self.remember(inputs, &outcome);
        Ok(outcome)
    }

    fn remember(&mut self, inputs: &Inputs, outcome: &Rc<Outcome>) {
        self.clean_builds.push_front((inputs.clone(), outcome.clone()));
        self.clean_builds.truncate(REMEMBERED);
    }
}
