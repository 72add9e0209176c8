//! A layer's key table, which finds the slot of a node from its kind and key.
//!
//! It is a column used as a hash table with linear probing. A bucket holds a slot and one nonzero
//! byte of the key's hash, or zero if it is empty. The keys themselves are only in the records,
//! which makes the table a fifth of the size of a general one such as `odht`'s.

use super::Key;
use crate::column::ColumnBuf;
use crate::files::Bytes;
use crate::table::Layer;

/// A flag for a table in which two keys have the same hash, and so may be the same key.
const AMBIGUOUS: u8 = 1;

/// Returns a hash that is never zero.
///
/// Keys are fingerprints, but neither half is well distributed alone: `DefPathHash`es share one
/// half, that of a `HirId` counts up, and all queries on a definition have the same key.
#[inline]
pub(super) fn hash(kind: u16, key: &Key) -> u64 {
    let key = u128::from_le_bytes(*key);
    let mix = |x: u64| (x ^ (x >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(key as u64 ^ u64::from(kind) << 48).wrapping_add((key >> 64) as u64)) | 1
}

#[inline]
fn first_bucket(hash: u64, bucket_count: usize) -> usize {
    (((hash >> 32) * bucket_count as u64) >> 32) as usize
}

#[inline]
fn tag(hash: u64) -> u8 {
    (hash >> 24) as u8 | 1
}

/// Returns the slot whose hash is `hash` and for which `check` returns something.
#[inline]
pub(super) fn find<B: Bytes, T>(
    layer: &Layer<B>,
    hash: u64,
    check: impl Fn(u32) -> Option<T>,
) -> Option<(u32, T)> {
    let (bytes, buckets) = (layer.file.bytes(), &layer.column);
    let mut found = None;
    let mut index = first_bucket(hash, buckets.len());
    for _ in 0..buckets.len() {
        let bucket = buckets.get(bytes, index)?;
        if bucket as u8 == tag(hash) {
            let slot = (bucket >> 8) as u32;
            if let Some(value) = check(slot) {
                if bytes.get(buckets.start().wrapping_sub(1)) != Some(&AMBIGUOUS) {
                    return Some((slot, value));
                }
                if let Some((other, _)) = found.replace((slot, value)) {
                    duplicate_key(slot, other);
                }
            }
        } else if bucket == 0 {
            break;
        }
        index = if index + 1 == buckets.len() { 0 } else { index + 1 };
    }
    found
}

#[cold]
fn duplicate_key(slot: u32, other: u32) -> ! {
    panic!(
        "dep graph nodes {other} and {slot} have the same kind and key fingerprint. \
         Running a clean build on a nightly compiler with `-Z incremental-verify-ich` can help \
         narrow down the issue for reporting. A clean build may also work around the issue."
    )
}

/// Returns the flags and the table for the given slots and their hashes.
pub(super) fn encode(keys: impl Iterator<Item = (u32, u64)> + Clone) -> (u8, ColumnBuf) {
    let (count, slot_bits) = keys.clone().fold((0, 0), |(n, bits), (slot, _)| (n + 1, bits | slot));

    // At three quarters full, a hit takes 2.5 probes on average.
    let bucket_count = count + count / 3 + 1;
    let mut buckets = ColumnBuf::new(bucket_count, u64::from(slot_bits) << 8 | 0xff);
    let mut hashes = vec![0; bucket_count];
    let mut flags = 0;

    for (slot, hash) in keys {
        let mut index = first_bucket(hash, bucket_count);
        loop {
            match hashes.get(index) {
                Some(0) => break,
                Some(&other) => {
                    if other == hash {
                        flags = AMBIGUOUS;
                    }
                    index += 1;
                }
                None => index = 0,
            }
        }
        hashes[index] = hash;
        buckets.set(index, u64::from(slot) << 8 | u64::from(tag(hash)));
    }
    (flags, buckets)
}
