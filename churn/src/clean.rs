//! The clean build, and what to make of a difference from it.

use anyhow::Result;

use crate::build::{Invocation, Outcome};
use crate::compare::{Aspect, Difference, Leeway, compare};
use crate::files;

/// How many more clean builds must agree before a difference counts. Threads can give the same
/// result several times and then another.
const SERIAL_REPEATS: usize = 1;
const PARALLEL_REPEATS: usize = 24;

/// The same build, in an empty incremental directory.
pub(crate) fn build_clean(warm: &Invocation<'_>) -> Result<Outcome> {
    let clean = Invocation { cache: warm.root.join("clean"), compact: false, ..warm.clone() };
    files::empty_dir(&clean.cache)?;
    clean.run()
}

/// Returns the differences that further clean builds bear out, and whether any were set aside
/// because clean builds disagree among themselves.
pub(crate) fn hold_against_clean<'o>(
    warm: &Invocation<'_>,
    builds: impl IntoIterator<Item = &'o Outcome>,
    clean: &Outcome,
    leeway: Leeway,
) -> Result<(Vec<Difference>, bool)> {
    let mut differences = Vec::new();
    let mut set_aside = false;
    for build in builds {
        let mut found = compare(build, clean, leeway);
        if build.artifacts == clean.artifacts {
            // One program that prints two things is not deterministic.
            set_aside |= found.extract_if(.., |d| d.aspect == Aspect::ProgramOutput).count() > 0;
        }
        differences.extend(found);
    }
    for _ in 0..if leeway.any_order { PARALLEL_REPEATS } else { SERIAL_REPEATS } {
        if differences.iter().all(|d| d.aspect == Aspect::Crash) {
            break;
        }
        // Later units go on with the warm outputs.
        let again = files::keeping(&warm.out, &warm.root.join("kept"), || build_clean(warm))?;
        let noise = compare(&again, clean, leeway);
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
