//! Turning an error into a reason that a result file can hold.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Error, anyhow};

use super::environment;
use crate::result::{Failure, Stage};

const LINES_OF_LOG: usize = 12;
const LINE_LENGTH: usize = 700;

/// The stage that the error was tagged with, or else [`Stage::Build`], and its text without paths
/// and without the values of variables.
pub(super) fn describe(error: &Error, private: &[&Path]) -> Failure {
    let stage = error.downcast_ref::<Stage>().copied();
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.retain(|cause| stage.is_none_or(|stage| cause != stage.name()));
    let mut reason = causes.join(": ");
    let mut variables = Vec::from_iter(environment::owners());
    variables.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    for (name, value) in variables {
        let value = value.to_string_lossy();
        // A short value is likelier to be a part of the message than a secret.
        let shortest = if value.chars().all(char::is_alphabetic) { 10 } else { 6 };
        if value.len() >= shortest && !value.starts_with('/') {
            reason = reason.replace(&*value, &format!("${}", name.display()));
        }
    }
    // These may hold spaces, where `without_paths` would take them to end.
    for path in private.iter().filter(|path| path.components().count() > 1) {
        reason = reason.replace(&*path.to_string_lossy(), "/_");
    }
    Failure { stage: stage.unwrap_or(Stage::Build), reason: without_paths(&reason) }
}

pub(super) fn out_of_time(program: &str, limit: Duration) -> Error {
    let limit = humantime::format_duration(limit);
    anyhow!(
        "{program} was stopped at the time limit of {limit}; if it has not hung, raise --time-limit"
    )
    .context(Stage::Count)
}

/// A full disk says nothing about a benchmark, and would fail all the others too.
pub(super) fn is_full_disk(error: &Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        || tells_of_full_disk(&format!("{error:#}"))
}

/// rustc only warns when it cannot save its cache, but such a build must not be measured.
pub(super) fn check_disk(stderr: &str) -> std::io::Result<()> {
    if tells_of_full_disk(stderr) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

fn tells_of_full_disk(output: &str) -> bool {
    ["No space left on device", "Disk quota exceeded"].iter().any(|text| output.contains(text))
}

/// Shortens each absolute path in `text` to its last part.
pub(super) fn without_paths(text: &str) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "`'\"()[]=,;".contains(c);
    let shorten = |piece: &str| {
        let path = piece.find("file://").map_or(piece, |at| &piece[at + "file://".len()..]);
        let path = ["-L", "-I", "@"].iter().find_map(|f| path.strip_prefix(f)).unwrap_or(path);
        match path.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
            Some((_, last)) => format!("{}.../{last}", &piece[..piece.len() - path.len()]),
            None => piece.to_owned(),
        }
    };
    text.split_inclusive(is_boundary).map(shorten).collect()
}

/// The part of rustc's or cargo's output that says what went wrong.
pub(super) fn errors_in(log: &str) -> String {
    let plain = |line: &str| match serde_json::from_str::<serde_json::Value>(line) {
        Ok(json) if json.is_object() => plain_error(&json).unwrap_or_default(),
        _ => line.to_owned(),
    };
    let text = log.lines().map(plain).collect::<Vec<_>>().join("\n");
    // A longer line is a command, such as the linker's.
    let is_shown = |line: &&str| (1..=LINE_LENGTH).contains(&line.len());
    let lines: Vec<&str> = text.lines().map(str::trim).filter(is_shown).collect();
    let first_error = lines.iter().position(|line| line.starts_with("error")).unwrap_or(0);
    let lines = &lines[first_error..];
    if lines.len() <= LINES_OF_LOG {
        return lines.join("\n");
    }
    let half = LINES_OF_LOG / 2;
    format!("{}\n...\n{}", lines[..half].join("\n"), lines[lines.len() - half..].join("\n"))
}

/// Whether rustc's standard error has an error among its JSON diagnostics.
pub(super) fn has_error(stderr: &str) -> bool {
    stderr.lines().flat_map(serde_json::from_str).any(|json| plain_error(&json).is_some())
}

/// One of rustc's JSON diagnostics as text, if it is an error. Its notes hold a linker's output.
fn plain_error(json: &serde_json::Value) -> Option<String> {
    let is_error = json["level"].as_str()?.starts_with("error");
    let mut text = format!("error: {}", json["message"].as_str().filter(|_| is_error)?);
    let span = &json["spans"][0];
    if let Some(file) = span["file_name"].as_str() {
        text += &format!(" ({file}:{})", span["line_start"]);
    }
    for note in json["children"].as_array()?.iter().filter_map(|note| note["message"].as_str()) {
        text += &format!("\n{note}");
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reason_keeps_its_stage_and_loses_its_paths() {
        let error = Err::<(), _>(anyhow!("`/home/a b/w/src/x.rs` (file:///opt/c/y) -L/usr/z 1/2"));
        let error = error.context(Stage::Edit).context("at edit 3").unwrap_err();
        let failure = describe(&error, &[Path::new("/home/a b")]);
        assert_eq!(failure.stage, Stage::Edit);
        assert_eq!(failure.reason, "at edit 3: `.../x.rs` (file://.../y) -L.../z 1/2");
    }

    #[test]
    fn a_linkers_complaint_is_kept_and_its_command_is_not() {
        let notes =
            [json!({"message": "cc ".repeat(400)}), json!({"message": "cannot find -lssl"})];
        let warning = json!({"level": "warning", "message": "unused", "children": []});
        let error = json!({"level": "error", "message": "linking failed", "children": notes});
        let log = format!("{warning}\n{error}\n");
        assert_eq!(errors_in(&log), "error: linking failed\ncannot find -lssl");
    }
}
