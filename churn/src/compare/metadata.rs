//! The one way in which the metadata of a warm build may differ.
//!
//! rustc writes some hash tables, such as `Generics::param_def_id_to_index`, in iteration order.
//! Where keys collide, that order changes each time the table is saved and loaded again. Stock
//! rustc does so in real crates, and at other steps than a compiler that saves less often,
//! so the control cannot vouch for it.

use std::path::Path;

/// Changed bytes that lie further apart than this belong to different tables.
const GAP: usize = 32;

pub(super) fn is_metadata(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(')').ends_with(".rmeta")
}

/// Whether two metadata files are equal but for bytes that changed places with near neighbours.
pub(super) fn is_reordered(warm: &[u8], clean: &[u8]) -> bool {
    if warm.len() != clean.len() {
        return false;
    }
    let changed: Vec<usize> = (0..warm.len()).filter(|&at| warm[at] != clean[at]).collect();
    changed.chunk_by(|before, at| at - before <= GAP).all(|table| {
        let sorted = |bytes: &[u8]| {
            let mut moved: Vec<u8> = table.iter().map(|&at| bytes[at]).collect();
            moved.sort_unstable();
            moved
        };
        sorted(warm) == sorted(clean)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_entries_may_change_places() {
        let check = |warm: &str, clean: &str| is_reordered(warm.as_bytes(), clean.as_bytes());
        let far = ".".repeat(2 * GAP);
        assert!(check("[a0 b1]", "[b1 a0]"));
        assert!(!check("[a0 b1]", "[a0 b2]"));
        assert!(!check(&format!("a{far}b"), &format!("b{far}a")));
    }
}
