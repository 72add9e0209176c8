//! Tells two builds apart. Does no I/O.

mod difference;
mod objects;

use std::collections::BTreeSet;
use std::path::Path;

pub use difference::{Aspect, Difference};
use serde_json::Value;

use crate::build::Outcome;
use crate::files::Files;

/// How closely two builds have to agree.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tolerance<'a> {
    /// What the user asked not to compare.
    pub(crate) ignored: &'a [Aspect],
    /// Several threads emit them in any order.
    pub(crate) any_order: bool,
    /// After a fault the compiler may warn about its cache.
    pub(crate) cache_warnings: bool,
}

/// Results that depend on which queries or macros ran before, which no cache can know. Any other
/// cause for starting again is a crash that the compiler has hidden.
const EXPECTED_RESTARTS: &[&str] = &[
    "overflow",
    "cycle between queries",
    "numbered allocations",
    "assembler message about reused code",
    "skipped macro call",
];

/// Words from each note that `explain_lint_level_source` adds in rustc.
const LEVEL_NOTES: &[&str] = &[
    " on by default",
    "requested on the command line",
    " implied by ",
    "to override `",
    "the lint level is defined here",
    "lint ignores `-D warnings`",
];

pub(crate) fn compare(
    warm: &Outcome,
    clean: &Outcome,
    tolerance: Tolerance<'_>,
) -> Vec<Difference> {
    let mut differences = outcomes(warm, clean, tolerance);
    let is_expected = |cause: &str| EXPECTED_RESTARTS.iter().any(|start| cause.starts_with(start));
    let restart = warm.reuse.restart.clone().filter(|cause| !is_expected(cause));
    differences.extend(restart.map(|cause| Difference::new(Aspect::Restart, "", cause)));
    differences.retain(|difference| !tolerance.ignored.contains(&difference.aspect));
    differences
}

fn outcomes(warm: &Outcome, clean: &Outcome, tolerance: Tolerance<'_>) -> Vec<Difference> {
    let whole = |aspect, detail| vec![Difference::new(aspect, "", detail)];
    if let Some(cause) = warm.crash.as_ref().or(clean.crash.as_ref()) {
        let which = match (&warm.crash, &clean.crash) {
            (Some(_), None) => "the warm build",
            (None, Some(_)) => "the clean build",
            _ => "warm and clean builds alike",
        };
        return whole(Aspect::Crash, format!("{which}: {cause}"));
    }
    let diagnostics =
        lines(&arrange(&warm.diagnostics, tolerance), &arrange(&clean.diagnostics, tolerance));
    if warm.ending != clean.ending {
        let why = diagnostics.unwrap_or_default();
        let detail = format!("warm:  {}\nclean: {}\n{why}", warm.ending, clean.ending);
        return whole(Aspect::ExitStatus, detail);
    }
    let texts = [
        (Aspect::Diagnostics, diagnostics),
        (
            Aspect::CompilerOutput,
            lines(&arrange(&warm.stdout, tolerance), &arrange(&clean.stdout, tolerance)),
        ),
        (Aspect::ProgramOutput, lines(&warm.printed, &clean.printed)),
    ];
    let texts = texts.into_iter().filter_map(|(aspect, d)| Some(Difference::new(aspect, "", d?)));
    let mut differences: Vec<_> =
        texts.chain(artifacts(&warm.artifacts, &clean.artifacts)).collect();
    // The most telling difference comes first, and metadata says the least.
    differences.sort_by_key(|difference| difference.aspect == Aspect::Metadata);
    differences
}

fn arrange(lines: &[String], tolerance: Tolerance) -> Vec<String> {
    let is_about_cache = |line: &String| {
        let is_notice = line.contains("$WORK/cache/") && !line.contains(r#""level":"error""#);
        let is_total = line.contains("warning emitted") || line.contains("warnings emitted");
        is_notice || is_total || line.contains("aborting due to")
    };
    let mut lines = lines.to_vec();
    lines.retain(|line| !(tolerance.cache_warnings && is_about_cache(line)));
    if tolerance.any_order {
        lines = lines.into_iter().flat_map(take_apart).collect();
        lines.sort_unstable();
    }
    lines
}

/// A lint and each of the notes that say why it is on. Those go only to the first of its kind, so
/// they move when the order does. Any other line stays whole.
fn take_apart(line: String) -> Vec<String> {
    let Ok(mut lint) = serde_json::from_str::<Value>(&line) else { return vec![line] };
    let is_lint = lint["code"]["code"].as_str().is_some_and(|code| !code.starts_with('E'));
    let Some(notes) = lint.get_mut("children").and_then(Value::as_array_mut).filter(|_| is_lint)
    else {
        return vec![line];
    };
    let is_about_level = |note: &mut Value| {
        let message = note["message"].as_str().unwrap_or_default();
        LEVEL_NOTES.iter().any(|words| message.contains(words))
    };
    let mut parts: Vec<_> = notes.extract_if(.., is_about_level).map(|it| it.to_string()).collect();
    lint["rendered"].take();
    parts.push(lint.to_string());
    parts
}

/// Shows the first line at which two texts part.
fn lines(warm: &[String], clean: &[String]) -> Option<String> {
    let index = (0..warm.len().max(clean.len())).find(|&i| warm.get(i) != clean.get(i))?;
    let (warm, clean) = (warm.get(index), clean.get(index));
    let raw = |line: Option<&String>| line.map_or("(nothing more)".to_owned(), String::clone);
    let rendered = |line: Option<&String>| {
        let json: Value = serde_json::from_str(&raw(line)).unwrap_or_default();
        json["rendered"].as_str().map_or(raw(line), |text| text.trim_end().to_owned())
    };
    let show = if rendered(warm) == rendered(clean) { &raw as &dyn Fn(_) -> _ } else { &rendered };
    Some(format!("warm:  {}\nclean: {}", show(warm), show(clean)))
}

fn artifacts(warm: &Files, clean: &Files) -> Vec<Difference> {
    let mut differences = Vec::new();
    for path in warm.keys().chain(clean.keys()).collect::<BTreeSet<_>>() {
        let (aspect, detail) = match (warm.get(path), clean.get(path)) {
            (Some(warm), Some(clean)) if warm == clean => continue,
            (Some(_), Some(_)) if is_metadata(path) => {
                (Aspect::Metadata, "the bytes differ".to_owned())
            }
            (Some(warm), Some(clean)) => contents(warm, clean),
            (Some(_), None) => (Aspect::FileList, "only the warm build has it".to_owned()),
            (None, _) => (Aspect::FileList, "only the clean build has it".to_owned()),
        };
        differences.push(Difference::new(aspect, &path.to_string_lossy(), detail));
    }
    differences
}

fn is_metadata(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(')').ends_with(".rmeta")
}

fn contents(warm: &[u8], clean: &[u8]) -> (Aspect, String) {
    let text =
        |bytes| Some(str::from_utf8(bytes).ok()?.lines().map(Into::into).collect::<Vec<_>>());
    objects::describe(warm, clean).unwrap_or_else(|| {
        let detail = text(warm).zip(text(clean)).and_then(|(warm, clean)| lines(&warm, &clean));
        (Aspect::Contents, detail.unwrap_or_else(|| "the bytes differ".to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aspects(warm: &[&str], clean: &[&str], tolerance: Tolerance) -> Vec<Aspect> {
        let outcome = |lines: &[&str]| Outcome {
            diagnostics: lines.iter().map(|line| line.to_string()).collect(),
            ..Outcome::default()
        };
        compare(&outcome(warm), &outcome(clean), tolerance).iter().map(|d| d.aspect).collect()
    }

    #[test]
    fn order_counts_unless_there_are_threads() {
        let threads = Tolerance { any_order: true, ..Tolerance::default() };
        assert_eq!(aspects(&["a", "b"], &["b", "a"], Tolerance::default()), [Aspect::Diagnostics]);
        assert_eq!(aspects(&["a", "b"], &["b", "a"], threads), []);
        assert_eq!(aspects(&["a", "a", "b"], &["b", "a"], threads), [Aspect::Diagnostics]);
    }

    #[test]
    fn with_threads_only_a_note_on_a_level_may_move() {
        let threads = Tolerance { any_order: true, ..Tolerance::default() };
        let moved = |code: &str, note: &str, tolerance| {
            let line = |name, notes: &str| {
                format!(r#"{{"message":"{name}","code":{{"code":"{code}"}},"children":[{notes}]}}"#)
            };
            let note = format!(r#"{{"message":"{note}"}}"#);
            let [a, b] = [line("a", ""), line("b", "")];
            let missing = aspects(&[&a, &b], &[&line("b", &note), &a], threads);
            assert_eq!(missing, [Aspect::Diagnostics]);
            aspects(&[&line("a", &note), &b], &[&a, &line("b", &note)], tolerance)
        };
        let level = "`#[warn(unused)]` on by default";
        assert_eq!(moved("unused", level, threads), []);
        assert_eq!(moved("unused", level, Tolerance::default()), [Aspect::Diagnostics]);
        assert_eq!(moved("unused", "remove this", threads), [Aspect::Diagnostics]);
        assert_eq!(moved("E0080", level, threads), [Aspect::Diagnostics]);
    }

    #[test]
    fn only_a_fault_excuses_a_warning_about_the_cache() {
        let warm = ["corrupt artifact at `$WORK/cache/app/x`", "1 warning emitted"];
        let fault = Tolerance { cache_warnings: true, ..Tolerance::default() };
        assert_eq!(aspects(&warm, &[], fault), []);
        assert_eq!(aspects(&warm, &[], Tolerance::default()), [Aspect::Diagnostics]);
        assert_eq!(aspects(&["unused variable"], &[], fault), [Aspect::Diagnostics]);
    }

    #[test]
    fn a_crash_counts_even_if_the_clean_build_has_it_too() {
        let crashed = Outcome { crash: Some("index 7".into()), ..Outcome::default() };
        assert_eq!(compare(&crashed, &crashed, Tolerance::default())[0].aspect, Aspect::Crash);
    }
}
