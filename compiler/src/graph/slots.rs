//! Slots for new nodes: those that were dead when the session began, lowest first.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::bitmap::{Bitmap, WORD_BITS};
use crate::table::SLOT_LIMIT;

/// Hands each word of the live bitmap to one thread, so that threads rarely meet here. What a
/// thread leaves unused is still free in the next session.
#[derive(Default)]
pub(super) struct SlotAllocator {
    next_word: AtomicU32,
}

/// The free slots that one thread has to itself.
#[derive(Default)]
pub(super) struct SlotBatch {
    first: u32,
    free: u64,
}

impl SlotAllocator {
    #[inline]
    pub(super) fn allocate(&self, batch: &mut SlotBatch, live: Bitmap<'_>) -> u32 {
        while batch.free == 0 {
            let word = self.next_word.fetch_add(1, Ordering::Relaxed);
            assert!(word < SLOT_LIMIT / WORD_BITS, "too many dep graph nodes");
            *batch = SlotBatch { first: word * WORD_BITS, free: !live.word(word) };
        }
        let slot = batch.first + batch.free.trailing_zeros();
        batch.free &= batch.free - 1;
        slot
    }
}
