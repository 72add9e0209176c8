//! The cached values of dep graph nodes, by slot.
//!
//! Values are kept in *segments*. A session writes at most one, with the values that it computed,
//! and carries the others forward without reading them. A segment has this layout:
//!
//! ```text
//! payload; column with the offset of each value in the payload, and the end of the last
//! ```
//!
//! The payload is opaque here. The values in it share types and other data with each other, so a
//! value cannot be copied out of its segment. To *compact* a segment, the caller decodes its live
//! values and encodes them into the new one.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::column::ColumnBuf;
use crate::files::{Bytes, IoError, LoadError, PreviousFiles, SessionFiles};
use crate::table::{Compaction, LAYER_IDS, Table, Update};

#[cfg(test)]
mod tests;

/// The start of the names of the values' files.
pub const NAME: &str = "query-values";

/// Segment ids are less than this. An id means nothing outside the current session.
pub const SEGMENT_IDS: usize = LAYER_IDS;

/// At most one part in this many of the segments is dead. Compaction decodes every value, and one
/// edit can replace a tenth of the bytes, through a few values that describe the whole crate.
const DEAD_SHARE: u64 = 5;

/// The values that the previous session left.
pub struct Values<B> {
    table: Table<B>,
}

/// Where a value starts.
#[derive(Clone, Copy, Debug)]
pub struct ValuePosition {
    /// The id of its segment.
    pub segment: usize,
    /// Its offset in that segment's payload.
    pub offset: usize,
}

/// Tracks the values of the new segment, while the caller writes its payload.
pub struct SegmentWriter<'a, B> {
    update: Update<'a, B>,
    files: &'a SessionFiles,
    slots: Vec<u32>,
    offsets: Vec<u64>,
    end: u64,
}

/// What a session did with the values.
#[derive(Clone, Copy, Debug)]
pub struct ValuesSummary {
    /// The number of values that stay in their segment.
    pub carried: usize,
    /// The number of values in the new segment, including those moved there.
    pub written: usize,
    /// The number of previous values that are dead or replaced.
    pub dropped: usize,
    /// The number of segments whose live values were moved to the new one.
    pub compacted: usize,
}

impl<B: Bytes> Default for Values<B> {
    fn default() -> Values<B> {
        Values { table: Table::empty(NAME) }
    }
}

impl<B: Bytes> Values<B> {
    /// Takes the values' files. This does not look at any value.
    pub fn open(files: &mut PreviousFiles<B>) -> Result<Values<B>, LoadError> {
        Ok(Values { table: Table::open(NAME, files)? })
    }

    /// Finds the value of a slot, if it has one.
    #[inline]
    pub fn position(&self, slot: u32) -> Option<ValuePosition> {
        if !self.table.live().contains(slot) {
            return None;
        }
        let (segment, offset) = self.boundary(slot, 0)?;
        Some(ValuePosition { segment, offset: usize::try_from(offset).ok()? })
    }

    /// Returns the payload of a segment, or nothing if there is none with this id.
    #[inline]
    pub fn payload(&self, segment: usize) -> &[u8] {
        self.table.layer(segment).map_or(&[], |layer| &layer.file.bytes()[..layer.column.start()])
    }

    /// Starts the new segment. The previous values for which `is_valid` is false are dropped.
    #[inline]
    pub fn start_segment<'a>(
        &'a self,
        files: &'a SessionFiles,
        is_valid: impl Fn(u32) -> bool,
        compaction: Compaction,
    ) -> SegmentWriter<'a, B> {
        let offset = |slot, n| self.boundary(slot, n).expect("every live value has a position").1;
        let size_of = |slot| offset(slot, 1) - offset(slot, 0);
        let update = self.table.update(is_valid, size_of, DEAD_SHARE, compaction);
        SegmentWriter { update, files, slots: Vec::new(), offsets: Vec::new(), end: 0 }
    }

    /// The segment of a slot's value, and the offset of the `n`th value after it.
    #[inline]
    fn boundary(&self, slot: u32, n: usize) -> Option<(usize, u64)> {
        let location = self.table.locate(slot)?;
        let layer = self.table.layer(location.layer)?;
        let ordinal = usize::try_from(location.position).ok()?.checked_add(n)?;
        Some((location.layer, layer.column.get(layer.file.bytes(), ordinal)?))
    }
}

impl<B: Bytes> SegmentWriter<'_, B> {
    /// Returns the path at which to write the payload.
    pub fn new_path(&self) -> Result<PathBuf, IoError> {
        self.files.new_path(NAME)
    }

    /// Whether the slot's value stays where it is, and so must not be written.
    #[inline]
    pub fn is_carried(&self, slot: u32) -> bool {
        self.update.kept().contains(slot)
    }

    /// Calls `f` with each slot that [`Self::is_carried`].
    #[inline]
    pub fn for_each_carried(&self, f: impl FnMut(u32)) {
        self.update.kept().for_each(f)
    }

    /// The slots with a valid value in a segment that is being compacted. Each must be written.
    pub fn to_move(&self) -> &[u32] {
        &self.update.moved
    }

    /// Notes that the payload has a value for `slot` from the end of the last one up to `end`.
    /// Whatever is there counts as dead when the value dies.
    #[inline]
    pub fn push(&mut self, slot: u32, end: usize) {
        assert!(end as u64 > self.end, "empty value");
        self.slots.push(slot);
        self.offsets.push(self.end);
        self.end = end as u64;
    }

    /// Whether no value has been pushed. If so, there is no need for a payload.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Completes the segment, whose payload must be on disk, and adds the values to the files.
    pub fn finish(self) -> Result<ValuesSummary, IoError> {
        let SegmentWriter { update, files, slots, offsets, end } = self;

        if !slots.is_empty() {
            let mut column = ColumnBuf::new(offsets.len() + 1, end);
            offsets.into_iter().chain([end]).enumerate().for_each(|(i, at)| column.set(i, at));
            let path = files.path(NAME);
            let file = File::options().append(true).open(&path);
            file.and_then(|mut file| file.write_all(column.bytes())).map_err(IoError::at(&path))?;
        }

        let summary = ValuesSummary {
            carried: update.kept().count(),
            written: slots.len(),
            dropped: update.dropped,
            compacted: update.retired,
        };
        update.finish(files, slots.iter().copied().zip(0..), end)?;
        Ok(summary)
    }
}
