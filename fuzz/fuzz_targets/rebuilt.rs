//! Whatever happens to the files of a real session, rustc's next build equals a clean one.

#![no_main]

use std::hash::{DefaultHasher, Hash, Hasher};

use cache_fuzz::sample::SAMPLES;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The fuzzer sees none of rustc's coverage, so its inputs stay short and alike. Their hashes
    // spread the changes over all files.
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    let mut below = |limit: usize| {
        hasher.write_u8(0);
        hasher.finish() as usize % limit
    };

    let sample = &SAMPLES[below(SAMPLES.len())];
    let mut files = sample.files.clone();
    let mut changes = Vec::new();
    for _ in 0..=below(2) {
        let name = files.keys().nth(below(files.len())).unwrap().clone();
        let other = files.values().nth(below(files.len())).unwrap().clone();
        let bytes = files.get_mut(&name).unwrap();
        let (kind, at) = (below(6), below(bytes.len() + 1));
        match kind {
            0 => drop(files.remove(&name)),
            1 => bytes.truncate(at),
            2 => *bytes = other,
            _ if at == bytes.len() => bytes.push(0),
            _ => bytes[at] ^= 1 << below(8),
        }
        changes.push((name, kind, at));
    }

    let outcome = sample.rebuild(&files);
    assert!(outcome == sample.clean, "{changes:?} gives {:?}:\n{}", outcome.code, outcome.stderr);
});
