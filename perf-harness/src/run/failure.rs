//! Turning an error into a reason that a result file can hold.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Error;

use crate::result::{Failure, Stage};

/// The stage that the error was tagged with, or else [`Stage::Build`], and its text without paths.
pub(super) fn describe(error: &Error, private: &[&Path]) -> Failure {
    let stage = error.downcast_ref::<Stage>().copied();
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.retain(|cause| stage.is_none_or(|stage| cause != stage.name()));
    let mut reason = causes.join(": ");
    // These may hold spaces, where `without_paths` would take them to end.
    for path in private.iter().filter(|path| path.components().count() > 1) {
        reason = reason.replace(&*path.to_string_lossy(), "/_");
    }
    Failure { stage: stage.unwrap_or(Stage::Build), reason: without_paths(&reason) }
}

/// A full disk says nothing about a benchmark, and would fail all the others too.
pub(super) fn is_full_disk(error: &Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        || tells_of_full_disk(&format!("{error:#}"))
}

pub(super) fn tells_of_full_disk(output: &str) -> bool {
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

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};

    use super::*;

    #[test]
    fn a_reason_keeps_its_stage_and_loses_its_paths() {
        let error = Err::<(), _>(anyhow!("`/home/a b/w/src/x.rs` (file:///opt/c/y) -L/usr/z 1/2"));
        let error = error.context(Stage::Edit).context("at edit 3").unwrap_err();
        let failure = describe(&error, &[Path::new("/home/a b")]);
        assert_eq!(failure.stage, Stage::Edit);
        assert_eq!(failure.reason, "at edit 3: `.../x.rs` (file://.../y) -L.../z 1/2");
    }
}
