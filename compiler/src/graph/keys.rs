//! A layer's key table, which finds the slot of a node from its kind and key.
//!
//! It is a column of 32-bit buckets, used as a hash table with linear probing. A bucket holds a
//! slot in its low bits and a nonzero part of the key's hash in the others, or zero if it is empty.
//! The keys themselves are only in the records, which makes the table a fifth of the size of a
//! general one such as `odht`'s.
//!
//! The byte before the column has the number of slot bits, and the [`AMBIGUOUS`] flag.

use std::ops::Range;

use super::Key;
use crate::column::{Column, ColumnBuf};

/// A flag for a table in which two keys have the same hash, and so may be the same key.
const AMBIGUOUS: u8 = 1 << 7;

/// Where a key table is in its file, and how to read it.
pub(super) struct KeyTable {
    buckets: Range<usize>,
    slot_mask: u32,
    ambiguous: bool,
}

/// Returns a hash that is never zero.
///
/// Keys are fingerprints, but neither half is well distributed alone: `DefPathHash`es share one
/// half, that of a `HirId` counts up, and all queries on a definition have the same key.
#[inline]
pub(super) fn hash(kind: u16, [first, second]: Key) -> u64 {
    let mix = |x: u64| (x ^ (x >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(first ^ u64::from(kind) << 48).wrapping_add(second)) | 1 << 31
}

#[inline]
fn first_bucket(hash: u64, bucket_count: usize) -> usize {
    (((hash >> 32) * bucket_count as u64) >> 32) as usize
}

impl KeyTable {
    pub(super) fn open(file: &[u8], column: Column) -> Option<KeyTable> {
        let flags = *file.get(column.start().checked_sub(1)?)?;
        let slot_bits = u32::from(flags & !AMBIGUOUS);
        let buckets = column.range();
        (slot_bits < u32::BITS && buckets.len() == 4 * column.len()).then(|| KeyTable {
            buckets,
            slot_mask: (1 << slot_bits) - 1,
            ambiguous: flags & AMBIGUOUS != 0,
        })
    }

    pub(super) fn size(&self) -> usize {
        self.buckets.len()
    }

    /// Returns the slot whose hash is `hash` and for which `check` returns something.
    #[inline]
    pub(super) fn find<T>(
        &self,
        file: &[u8],
        hash: u64,
        check: impl Fn(u32) -> Option<T>,
    ) -> Option<(u32, T)> {
        for slot in self.candidates(file, hash) {
            if let Some(value) = check(slot) {
                if self.ambiguous {
                    self.assert_unique(file, hash, slot, &|other| check(other).is_some());
                }
                return Some((slot, value));
            }
        }
        None
    }

    /// The slots in the buckets that have the right part of `hash`.
    #[inline]
    fn candidates(&self, file: &[u8], hash: u64) -> impl Iterator<Item = u32> {
        let buckets = file[self.buckets.clone()].as_chunks().0;
        let (slot_mask, tag) = (self.slot_mask, hash as u32 & !self.slot_mask);
        let (before, after) = buckets.split_at(first_bucket(hash, buckets.len()));
        let run = after.iter().chain(before).map(|&bucket| u32::from_le_bytes(bucket));
        run.take_while(|&bucket| bucket != 0)
            .map(move |bucket| bucket ^ tag)
            .filter(move |&slot| slot <= slot_mask)
    }

    #[cold]
    fn assert_unique(&self, file: &[u8], hash: u64, slot: u32, has_key: &dyn Fn(u32) -> bool) {
        if let Some(other) = self.candidates(file, hash).find(|&s| s != slot && has_key(s)) {
            panic!(
                "dep graph nodes {other} and {slot} have the same kind and key fingerprint. \
                 Running a clean build on a nightly compiler with `-Z incremental-verify-ich` can \
                 help narrow down the issue for reporting. A clean build may also work around the \
                 issue."
            )
        }
    }
}

/// Returns the byte before the column, and the column, for the given slots and their hashes.
pub(super) fn encode(keys: impl Iterator<Item = (u32, u64)> + Clone) -> (u8, ColumnBuf) {
    let (count, slots) = keys.clone().fold((0, 1), |(n, slots), (slot, _)| (n + 1, slots | slot));
    let slot_bits = slots.ilog2() + 1;

    // At three quarters full, a hit takes 2.5 probes on average.
    let bucket_count = count + count / 3 + 1;
    let mut column = ColumnBuf::new(bucket_count, u32::MAX.into());
    let buckets = column.entries_mut().as_chunks_mut::<4>().0;
    let mut hashes = vec![0; bucket_count];
    let mut flags = slot_bits as u8;

    for (slot, hash) in keys {
        let mut index = first_bucket(hash, bucket_count);
        loop {
            match hashes.get(index) {
                Some(0) => break,
                Some(&other) => {
                    if other == hash {
                        flags |= AMBIGUOUS;
                    }
                    index += 1;
                }
                None => index = 0,
            }
        }
        hashes[index] = hash;
        buckets[index] = (hash as u32 >> slot_bits << slot_bits | slot).to_le_bytes();
    }
    (flags, column)
}
