//! Arrays of integers that can be indexed straight from a file.
//!
//! ```text
//! entries, each `width` bytes; number of entries (8 bytes); width (8 bytes)
//! ```
//!
//! The width is that of the largest entry. A column ends its file, so it is found from the end,
//! and its trailer lets any entry be read as eight bytes and a mask.

use std::ops::Range;

use crate::bytes::{push_u64, take_u64, u64_at};

const TRAILER_LEN: usize = 16;

/// Where a column is in its file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Column {
    start: usize,
    len: usize,
    width: usize,
    mask: u64,
}

pub(crate) struct ColumnBuf {
    column: Column,
    bytes: Vec<u8>,
}

impl Column {
    fn new(start: usize, len: usize, width: usize) -> Column {
        Column { start, len, width, mask: u64::MAX >> (64 - 8 * width) }
    }

    pub(crate) fn at_end_of(file: &[u8]) -> Option<Column> {
        let end = file.len().checked_sub(TRAILER_LEN)?;
        let mut trailer = &file[end..];
        let len = usize::try_from(take_u64(&mut trailer)?).ok()?;
        let width = take_u64(&mut trailer).filter(|width| (1..=8).contains(width))? as usize;
        Some(Column::new(end.checked_sub(len.checked_mul(width)?)?, len, width))
    }

    /// The length of what comes before the column.
    #[inline]
    pub(crate) fn start(&self) -> usize {
        self.start
    }

    /// Where the entries are.
    pub(crate) fn range(&self) -> Range<usize> {
        self.start..self.start + self.len * self.width
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn get(&self, file: &[u8], index: usize) -> Option<u64> {
        if index >= self.len {
            return None;
        }
        Some(u64_at(file, self.start + index * self.width)? & self.mask)
    }
}

impl ColumnBuf {
    /// Returns `len` zeros, wide enough to be set to anything up to `max`.
    pub(crate) fn new(len: usize, max: u64) -> ColumnBuf {
        let column = Column::new(0, len, (max | 1).ilog2() as usize / 8 + 1);
        // Zeroed memory comes straight from the system, with no need to fill it.
        let mut bytes = vec![0; len * column.width + TRAILER_LEN];
        bytes.truncate(len * column.width);
        push_u64(&mut bytes, len as u64);
        push_u64(&mut bytes, column.width as u64);
        ColumnBuf { column, bytes }
    }

    /// Like [`Self::new`], but starts with the entries of `old`.
    pub(crate) fn copy_of(old: Column, file: &[u8], len: usize, max: u64) -> ColumnBuf {
        let mut new = ColumnBuf::new(len, max.max(old.mask));
        let shared = len.min(old.len);
        if new.column.width == old.width {
            let size = shared * old.width;
            new.bytes[..size].copy_from_slice(&file[old.start..][..size]);
        } else {
            (0..shared).for_each(|index| new.set(index, old.get(file, index).unwrap()));
        }
        new
    }

    #[inline]
    pub(crate) fn set(&mut self, index: usize, value: u64) {
        let Column { len, width, mask, .. } = self.column;
        assert!(index < len && value <= mask);
        let word = self.bytes[index * width..].first_chunk_mut().unwrap();
        *word = (u64::from_le_bytes(*word) & !mask | value).to_le_bytes();
    }

    pub(crate) fn entries_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.column.range()]
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
