use std::fs;

use rand::rngs::StdRng;
use rand::{Rng, RngCore, SeedableRng};

use super::LoadError;
use crate::testing::History;

/// Two sessions, which leave a kept file, a replaced one and a streamed one.
fn history() -> History {
    let mut history = History::new();
    history.session(|files, _| {
        files.write("kept", b"first").unwrap();
        files.write("replaced", b"first").unwrap();
    });
    history.session(|files, previous| {
        files.keep(&previous.unwrap().take("kept").unwrap());
        files.write("replaced", b"second").unwrap();

        let mut large = vec![0; 200_000];
        StdRng::seed_from_u64(0).fill_bytes(&mut large);
        fs::write(files.new_path("streamed").unwrap(), large).unwrap();
        assert_eq!(files.add("streamed").unwrap(), 200_000);

        fs::write(files.new_path("abandoned").unwrap(), b"never added").unwrap();
    });
    history
}

#[test]
fn the_next_session_sees_the_listed_files() {
    let history = history();
    let mut previous = history.load().unwrap();
    assert_eq!(previous.session_count(), 2);
    assert_eq!(previous.take_from("kept", 0).unwrap().bytes(), b"first");
    assert_eq!(previous.take("replaced").unwrap().bytes(), b"second");
    assert_eq!(previous.take("streamed").unwrap().bytes().len(), 200_000);
    assert!(matches!(previous.take("abandoned"), Err(LoadError::Damaged(_))));
}

#[test]
fn unlisted_files_are_deleted_but_work_products_stay() {
    let mut history = history();
    fs::write(history.directory().join("thin-lto-past-keys.bin"), b"keys").unwrap();
    fs::write(history.directory().join("cgu-00000001.o"), b"object").unwrap();
    history.session(|files, previous| files.keep(&previous.unwrap().take("kept").unwrap()));
    assert_eq!(
        history.contents().into_keys().collect::<Vec<_>>(),
        ["cgu-00000001.o", "kept-00000000.bin", "manifest.bin", "thin-lto-past-keys.bin"],
    );
}

#[test]
fn a_stray_link_is_not_written_through() {
    let mut history = history();
    fs::write(history.directory().join("stray-00000002.bin"), b"old").unwrap();
    history.session(|files, _| {
        fs::write(files.new_path("stray").unwrap(), b"new").unwrap();
        files.add("stray").unwrap();
    });
    assert_eq!(history.load().unwrap().take("stray").unwrap().bytes(), b"new");
}

#[test]
fn any_damage_rejects_the_whole_set() {
    let history = history();
    let mut rng = StdRng::seed_from_u64(1);
    for (name, bytes) in history.contents() {
        let path = history.directory().join(&name);
        let mut damaged = vec![Vec::new(), [&bytes[..], &[0]].concat()];
        for _ in 0..100 {
            damaged.push(bytes[..rng.random_range(..bytes.len())].to_vec());
            let mut flipped = bytes.clone();
            flipped[rng.random_range(..bytes.len())] ^= 1 << rng.random_range(0..8);
            damaged.push(flipped);
        }
        for contents in damaged {
            fs::write(&path, contents).unwrap();
            assert!(matches!(history.load(), Err(LoadError::Damaged(file)) if file == name));
        }

        fs::remove_file(&path).unwrap();
        assert!(matches!(history.load(), Err(LoadError::Damaged(_) | LoadError::Absent)));

        fs::write(&path, bytes).unwrap();
        assert!(history.load().is_ok());
    }
}

#[test]
fn files_of_another_compiler_or_other_options_are_rejected() {
    let mut history = history();
    history.identity.options += 1;
    assert!(matches!(history.load(), Err(LoadError::OtherOptions)));
    history.identity.header[0] ^= 1;
    assert!(matches!(history.load(), Err(LoadError::OtherCompiler)));
}
