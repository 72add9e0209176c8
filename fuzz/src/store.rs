//! A small, valid session directory, made with the store alone.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use rustc_incremental_store::Compaction;
use rustc_incremental_store::files::{Identity, LoadError, PreviousFiles, SessionFiles};
use rustc_incremental_store::graph::{Color, Colors, Graph, GraphWriter, LocalWriter, Node};
use rustc_incremental_store::values::Values;

/// File contents by name.
pub type Directory = BTreeMap<String, Vec<u8>>;

/// Which file to change, where, and how: XOR a byte in, or cut the file there if it is zero.
pub type Change = (u8, u16, u8);

/// The files after two sessions, so with two layers and with corrections to the indices.
pub static VALID: LazyLock<Directory> = LazyLock::new(|| {
    let dir = tempfile::tempdir().unwrap();
    save_session(dir.path(), 0..130);
    save_session(dir.path(), 130..132);
    let files = fs::read_dir(dir.path()).unwrap().map(Result::unwrap);
    files.map(|f| (f.file_name().into_string().unwrap(), fs::read(f.path()).unwrap())).collect()
});

pub fn session_in(dir: &Path) -> SessionFiles {
    SessionFiles::new(dir.to_owned(), Identity { header: b"fuzz".to_vec(), options: 0 })
}

pub fn load(files: &mut SessionFiles) -> Result<PreviousFiles<Vec<u8>>, LoadError> {
    files.load(|mut file| {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    })
}

/// [`VALID`] after `changes`.
pub fn changed(changes: &[Change]) -> Directory {
    let mut directory = VALID.clone();
    for &(file, distance, mask) in changes {
        let bytes = directory.values_mut().nth(usize::from(file) % VALID.len()).unwrap();
        // From the end, where the trailers are.
        match bytes.len().checked_sub(usize::from(distance) + 1) {
            Some(at) if mask == 0 => bytes.truncate(at),
            Some(at) => bytes[at] ^= mask,
            None => bytes.push(mask),
        }
    }
    directory
}

/// Keeps all that `dir` has, and adds a node and a value for each key.
fn save_session(dir: &Path, keys: std::ops::Range<u64>) {
    let mut files = session_in(dir);
    let (graph, values) = match load(&mut files) {
        Ok(mut old) => (Graph::open(&mut old).unwrap(), Values::open(&mut old).unwrap()),
        Err(_) => Default::default(),
    };
    let colors = Colors::new(graph.slot_count());
    for slot in 0..graph.slot_count() as u32 {
        colors.try_set(slot, Color::Promoted).unwrap();
    }

    let (writer, mut local) = (GraphWriter::new(&files).unwrap(), LocalWriter::default());
    let mut segment = values.start_segment(&files, |_| true, Compaction::AsNeeded);
    let mut payload = Vec::new();
    for key in keys {
        let slot = writer.allocate(&mut local, &graph);
        let node = Node { kind: 1, key: Some([key % 2, key]), fingerprint: [key as u8; 16] };
        writer.write(&mut local, slot, &node, 0..slot % 3);
        payload.push(key as u8);
        segment.push(slot, payload.len());
    }
    fs::write(segment.new_path().unwrap(), payload).unwrap();
    segment.finish().unwrap();
    writer.flush(&mut local);
    writer.finish(&graph, &colors, &files, Compaction::AsNeeded).unwrap();
    files.commit().unwrap();
}
