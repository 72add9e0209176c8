//! Behind valid checksums, wrong contents are refused or give wrong answers, but never a panic.
//!
//! A record's edges and fingerprint are left out: marking reads them without checks of its own.

#![no_main]

use std::path::Path;

use cache_fuzz::store::{Change, Directory, changed, load, session_in};
use rustc_incremental_store::graph::Graph;
use rustc_incremental_store::values::Values;

/// Writes each file in the session that it is named after, so that the manifest vouches for it.
fn forge(dir: &Path, contents: &Directory) {
    let mut inherited = Vec::new();
    for session in 0..2 {
        let mut files = session_in(dir);
        if let Ok(mut previous) = load(&mut files) {
            inherited.iter().for_each(|stem: &&str| files.keep(&previous.take(stem).unwrap()));
        }
        for (name, bytes) in contents {
            if let Some(stem) = name.strip_suffix(&format!("-{session:08}.bin")) {
                files.write(stem, bytes).unwrap();
                inherited.push(stem);
            }
        }
        files.commit().unwrap();
    }
}

libfuzzer_sys::fuzz_target!(|changes: Vec<Change>| {
    let dir = tempfile::tempdir().unwrap();
    forge(dir.path(), &changed(&changes));
    let mut files = load(&mut session_in(dir.path())).unwrap();

    let (graph, values) = (Graph::open(&mut files), Values::open(&mut files));
    assert!(!changes.is_empty() || graph.is_ok() && values.is_ok());
    if let Ok(graph) = graph {
        let records = (0..graph.slot_count() as u32).filter_map(|slot| graph.record(slot));
        let mut keys: Vec<_> = records.filter_map(|it| Some((it.kind(), it.key()?))).collect();
        keys.sort_unstable();
        // Looking for a key that two nodes have is meant to panic.
        for twins in keys.chunk_by(PartialEq::eq) {
            if let &[(kind, key)] = twins {
                assert!(graph.find(kind, key).is_none_or(|(slot, _)| graph.is_live(slot)));
            }
        }
    }
    if let Ok(values) = values {
        for position in (0..200).filter_map(|slot| values.position(slot)) {
            std::hint::black_box(values.payload(position.segment).get(position.offset));
        }
    }
});
