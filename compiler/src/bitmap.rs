//! Sets of slots, one bit each, that can be read straight from a file.

use crate::bytes::u64_at;

pub(crate) const WORD_BITS: u32 = u64::BITS;

/// A set in its stored form: little-endian words. Slots past the end are absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bitmap<'a>(pub(crate) &'a [u8]);

/// A set that grows as needed.
#[derive(Default)]
pub(crate) struct BitmapBuf(Vec<u8>);

impl<'a> Bitmap<'a> {
    #[inline]
    pub(crate) fn contains(self, slot: u32) -> bool {
        self.0.get(slot as usize / 8).is_some_and(|byte| byte >> (slot % 8) & 1 != 0)
    }

    /// The bits of the slots from `index * WORD_BITS` on.
    #[inline]
    pub(crate) fn word(self, index: u32) -> u64 {
        u64_at(self.0, index as usize * 8).unwrap_or(0)
    }

    /// Calls `f` with each slot, in ascending order.
    #[inline]
    pub(crate) fn for_each(self, mut f: impl FnMut(u32)) {
        for (index, word) in (0..).zip(self.0.as_chunks().0) {
            let mut word = u64::from_le_bytes(*word);
            while word != 0 {
                f(index * WORD_BITS + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }

    pub(crate) fn count(self) -> usize {
        self.0.as_chunks().0.iter().map(|w| u64::from_le_bytes(*w).count_ones() as usize).sum()
    }

    /// One more than the highest slot.
    pub(crate) fn end(self) -> usize {
        let last = self.0.iter().rposition(|&byte| byte != 0);
        last.map_or(0, |index| (index + 1) * 8 - self.0[index].leading_zeros() as usize)
    }

    /// The stored form, without words of zeros at the end.
    pub(crate) fn trimmed(self) -> &'a [u8] {
        &self.0[..self.end().div_ceil(WORD_BITS as usize) * 8]
    }
}

impl BitmapBuf {
    pub(crate) fn copy_of(bitmap: Bitmap<'_>) -> BitmapBuf {
        BitmapBuf(bitmap.0.to_vec())
    }

    #[inline]
    pub(crate) fn view(&self) -> Bitmap<'_> {
        Bitmap(&self.0)
    }

    #[inline]
    pub(crate) fn insert(&mut self, slot: u32) {
        let index = slot as usize / 8;
        if index >= self.0.len() {
            self.0.resize((index + 1).next_multiple_of(8), 0);
        }
        self.0[index] |= 1 << (slot % 8);
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: u32) {
        if let Some(byte) = self.0.get_mut(slot as usize / 8) {
            *byte &= !(1 << (slot % 8));
        }
    }
}
