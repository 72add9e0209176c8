//! The clean build, and what to make of a difference from it.

use anyhow::{Context, Result};

use crate::build::{Invocation, Outcome};
use crate::compare::{Aspect, Difference, Tolerance, compare};
use crate::files::{self, Files};
use crate::history::Unit;

/// How many more clean builds must agree before a difference counts. Under threads, stock's clean
/// builds of some crates give other metadata only a few times in a hundred.
const SERIAL_REPEATS: usize = 1;
const PARALLEL_REPEATS: usize = 200;

/// The same build, in an empty incremental directory.
pub(crate) fn build_clean(warm: &Invocation<'_>) -> Result<Outcome> {
    let clean = Invocation {
        cache: warm.root.join("clean"),
        compact: false,
        keep_outputs: false,
        ..warm.clone()
    };
    support::files::empty_dir(&clean.cache)?;
    clean.run()
}

/// Runs `work` while the outputs of `dependencies` are those of clean builds.
pub(crate) fn with_clean_dependencies<T>(
    warm: &Invocation<'_>,
    mut dependencies: Vec<&Unit>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let outputs = warm.out.parent().context("an output directory has a parent")?;
    // A unit needs more than any that it needs.
    dependencies.sort_by_key(|unit| unit.needs.len());
    files::keeping(outputs, &warm.root.join("waiting"), || {
        for unit in dependencies {
            build_clean(&Invocation { unit, out: outputs.join(&unit.name), ..warm.clone() })?;
        }
        work()
    })
}

/// What changes in a clean build when its libraries are built clean too. `clean` had warm ones.
pub(crate) fn compare_with_clean_libraries(
    warm: &Invocation<'_>,
    dependencies: Vec<&Unit>,
    clean: &Outcome,
    tolerance: Tolerance<'_>,
) -> Result<Vec<Difference>> {
    // Files are left out: they hold hashes of the libraries, which are known to differ.
    let printed = |outcome: Outcome| Outcome { artifacts: Files::new(), ..outcome };
    let expected = printed(with_clean_dependencies(warm, dependencies, || build_clean(warm))?);
    let mut differences = compare(&printed(clean.clone()), &expected, tolerance);
    for difference in &mut differences {
        difference.detail.insert_str(0, "in a clean build against warm or clean libraries:\n");
    }
    Ok(differences)
}

/// Whether a crash has nothing to do with incremental compilation. Only odd code is so excused.
pub(crate) fn crashes_without_cache(warm: &Invocation<'_>, clean: &Outcome) -> Result<bool> {
    if !warm.unit.may_crash || clean.crash.is_none() {
        return Ok(false);
    }
    let out = warm.root.join("not-incremental");
    let plain = Invocation { is_incremental: false, keep_outputs: false, out, ..warm.clone() };
    Ok(plain.run()?.crash.is_some())
}

/// Returns the differences that further clean builds bear out, and whether any were set aside
/// because clean builds disagree among themselves.
pub(crate) fn compare_with_clean<'o>(
    warm: &Invocation<'_>,
    builds: impl IntoIterator<Item = &'o Outcome>,
    clean: &Outcome,
    tolerance: Tolerance<'_>,
) -> Result<(Vec<Difference>, bool)> {
    let mut differences = Vec::new();
    let mut set_aside = false;
    for build in builds {
        let mut found = compare(build, clean, tolerance);
        if build.artifacts == clean.artifacts {
            // One program that prints two things is not deterministic.
            set_aside |= found.extract_if(.., |d| d.aspect == Aspect::ProgramOutput).count() > 0;
        }
        differences.extend(found);
    }
    for _ in 0..if warm.variant.is_parallel() { PARALLEL_REPEATS } else { SERIAL_REPEATS } {
        if differences.iter().all(|d| d.aspect == Aspect::Crash) {
            break;
        }
        // Later units go on with the warm outputs.
        let again = files::keeping(&warm.out, &warm.root.join("kept"), || build_clean(warm))?;
        let noise = compare(&again, clean, tolerance);
        let is_noise = |d: &mut Difference| {
            let same_place = |n: &Difference| {
                n.subject == d.subject && (n.aspect == d.aspect || !d.subject.is_empty())
            };
            d.aspect != Aspect::Crash && noise.iter().any(same_place)
        };
        set_aside |= differences.extract_if(.., is_noise).count() > 0;
    }
    Ok((differences, set_aside))
}
