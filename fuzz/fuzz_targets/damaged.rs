//! A set of files loads exactly when none of them has changed.

#![no_main]

use cache_fuzz::store::{Change, VALID, changed, load, session_in};

libfuzzer_sys::fuzz_target!(|changes: Vec<Change>| {
    let (dir, contents) = (tempfile::tempdir().unwrap(), changed(&changes));
    for (name, bytes) in &contents {
        std::fs::write(dir.path().join(name), bytes).unwrap();
    }
    assert_eq!(load(&mut session_in(dir.path())).is_ok(), contents == *VALID);
});
