//! Where the entry of each slot is.
//!
//! Most locations are in a dense [`Column`], which sessions inherit. Those that changed since it
//! was written are *corrections*, which each session stores with its state. So an edit that writes
//! a few entries does not write the whole index. The column says nothing about dead slots.

use crate::bitmap::{Bitmap, BitmapBuf};
use crate::bytes::{push_u64, take_u64};
use crate::column::{Column, ColumnBuf};
use crate::files::{Bytes, PreviousFile};

/// The column is written anew when more than one in this many slots would need a correction.
const CORRECTED_SHARE: usize = 64;

pub(super) struct Index<B> {
    pub(super) file: PreviousFile<B>,
    column: Column,
    /// Slots and their locations, sorted.
    corrections: Vec<(u32, u64)>,
    corrected: BitmapBuf,
}

/// The next session's index.
pub(super) struct NewIndex {
    /// `None` if the previous column still serves.
    pub(super) column: Option<ColumnBuf>,
    corrections: Vec<(u32, u64)>,
}

impl<B: Bytes> Index<B> {
    /// Takes the corrections from the start of `state`, and leaves the bitmap of live slots there.
    pub(super) fn open(file: PreviousFile<B>, state: &mut &[u8]) -> Option<Index<B>> {
        let column = Column::at_end_of(file.bytes())?;
        let mut corrections = Vec::new();
        for _ in 0..take_u64(state)? {
            corrections.push((u32::try_from(take_u64(state)?).ok()?, take_u64(state)?));
        }

        let live = Bitmap(state);
        let mut corrected = BitmapBuf::default();
        for &(slot, _) in &corrections {
            live.contains(slot).then(|| corrected.insert(slot))?;
        }
        let has_location = |slot| !live.contains(slot) || corrected.view().contains(slot);
        let complete = (column.len()..live.end()).all(|slot| has_location(slot as u32));
        (complete && corrections.is_sorted()).then_some(Index {
            file,
            column,
            corrections,
            corrected,
        })
    }

    /// The result for a dead slot is meaningless.
    #[inline]
    pub(super) fn get(&self, slot: u32) -> Option<u64> {
        if self.corrected.view().contains(slot) {
            return self.correction(slot);
        }
        self.column.get(self.file.bytes(), slot as usize)
    }

    #[cold]
    fn correction(&self, slot: u32) -> Option<u64> {
        let at = self.corrections.binary_search_by_key(&slot, |&(slot, _)| slot).ok()?;
        Some(self.corrections[at].1)
    }
}

impl NewIndex {
    /// Makes an index for `slot_count` slots. Those in `kept` have the location that they have in
    /// `old`. The `written_count` others are in `written`, and their locations are at most `max`.
    pub(super) fn new<B: Bytes>(
        old: Option<&Index<B>>,
        kept: Bitmap<'_>,
        written: impl Iterator<Item = (u32, u64)>,
        written_count: usize,
        max: u64,
        slot_count: usize,
    ) -> NewIndex {
        let mut corrections = old.map_or_else(Vec::new, |old| old.corrections.clone());
        corrections.retain(|&(slot, _)| kept.contains(slot));

        let mut column = match old {
            Some(_) if (corrections.len() + written_count) * CORRECTED_SHARE <= slot_count => {
                corrections.extend(written);
                corrections.sort_unstable();
                return NewIndex { column: None, corrections };
            }
            Some(old) if kept.end() > 0 => {
                let max = corrections.iter().fold(max, |max, &(_, location)| max.max(location));
                ColumnBuf::copy_of(old.column, old.file.bytes(), slot_count, max)
            }
            _ => ColumnBuf::new(slot_count, max),
        };
        let locations = corrections.into_iter().chain(written);
        locations.for_each(|(slot, location)| column.set(slot as usize, location));
        NewIndex { column: Some(column), corrections: Vec::new() }
    }

    pub(super) fn push_corrections(&self, state: &mut Vec<u8>) {
        push_u64(state, self.corrections.len() as u64);
        for &(slot, location) in &self.corrections {
            push_u64(state, slot.into());
            push_u64(state, location);
        }
    }
}
