//! A persistent map from slots to entries, to which a session adds only what changed.
//!
//! A table named `name` consists of these files:
//!
//! - Up to [`plan::MAX_LAYERS`] *layers*, `{name}-{session}.bin`. Each holds the entries that one
//!   session wrote, in a format that belongs to the user of the table.
//! - The column of the [`index`], `{name}-index-{session}.bin`, with the [`Location`] of each
//!   slot's entry.
//! - The *state*, `{name}-live-{session}.bin`, which every session writes: the number of layers,
//!   for each its id, session, and the size of all and of its live entries, then the corrections
//!   to the index, and a bitmap of the live slots.
//!
//! Opening a table reads no entry. An entry that died or was replaced stays in its layer until
//! [`plan`] retires that layer, and its live entries move to the session's new one.

use self::index::{Index, NewIndex};
use crate::bitmap::{Bitmap, BitmapBuf};
use crate::bytes::{push_u64, take_u64};
use crate::column::Column;
use crate::files::{Bytes, IoError, LoadError, PreviousFile, PreviousFiles, SessionFiles};

mod index;
pub(crate) mod plan;

const LAYER_ID_BITS: u32 = 3;
pub(crate) const LAYER_IDS: usize = 1 << LAYER_ID_BITS;

/// Slots stay below this, which leaves their users the top bit.
pub(crate) const SLOT_LIMIT: u32 = 1 << 31;

pub(crate) struct Table<B> {
    name: &'static str,
    stored: Option<Stored<B>>,
    layers: [Option<Layer<B>>; LAYER_IDS],
}

struct Stored<B> {
    state: PreviousFile<B>,
    bitmap_start: usize,
    index: Index<B>,
}

/// A layer's file ends with a column, which its user is free to fill.
pub(crate) struct Layer<B> {
    pub(crate) file: PreviousFile<B>,
    pub(crate) column: Column,
    /// The size of all entries, and of those that are live.
    entries_size: u64,
    live_size: u64,
}

/// A layer, and a number that its user turns into an entry of that layer.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub(crate) layer: usize,
    pub(crate) position: u64,
}

/// Whether to retire layers only when it pays, or all of them.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Compaction {
    /// When too much of the files is dead, or there are too many of them.
    AsNeeded,
    /// Now. This is for tests.
    Forced,
}

/// A table's next state, between deciding what stays and writing what is new.
pub(crate) struct Update<'a, B> {
    table: &'a Table<B>,
    /// The slots whose entry stays where it is.
    kept: BitmapBuf,
    /// The size of those entries, by layer. A layer that has none is not kept.
    kept_size: [u64; LAYER_IDS],
    /// The live entries of retired layers, which have to be written again.
    pub(crate) moved: Vec<u32>,
    /// The number of entries that were live and no longer are.
    pub(crate) dropped: usize,
    /// The number of retired layers.
    pub(crate) retired: usize,
}

impl<B: Bytes> Table<B> {
    pub(crate) fn empty(name: &'static str) -> Table<B> {
        Table { name, stored: None, layers: [const { None }; LAYER_IDS] }
    }

    pub(crate) fn open(
        name: &'static str,
        files: &mut PreviousFiles<B>,
    ) -> Result<Table<B>, LoadError> {
        let mut table = Table::empty(name);
        let state = files.take(&table.state_stem())?;
        let index = files.take(&table.index_stem())?;

        let mut rest = state.bytes();
        let mut next = || take_u64(&mut rest).ok_or_else(|| state.damaged());
        let layer_count = next()?;
        if layer_count > plan::MAX_LAYERS as u64 {
            return Err(state.damaged());
        }
        for _ in 0..layer_count {
            let (id, session, entries_size, live_size) = (next()?, next()?, next()?, next()?);
            let file = files.take_from(name, session)?;
            let column = Column::at_end_of(file.bytes()).ok_or_else(|| file.damaged())?;
            if id >= LAYER_IDS as u64 || live_size == 0 || live_size > entries_size {
                return Err(state.damaged());
            }
            table.layers[id as usize] = Some(Layer { file, column, entries_size, live_size });
        }

        let index = Index::open(index, &mut rest).ok_or_else(|| state.damaged())?;
        if !rest.len().is_multiple_of(8) || Bitmap(rest).end() > SLOT_LIMIT as usize {
            return Err(state.damaged());
        }
        let bitmap_start = state.bytes().len() - rest.len();
        table.stored = Some(Stored { state, bitmap_start, index });
        Ok(table)
    }

    #[inline]
    pub(crate) fn live(&self) -> Bitmap<'_> {
        match &self.stored {
            Some(stored) => Bitmap(&stored.state.bytes()[stored.bitmap_start..]),
            None => Bitmap::default(),
        }
    }

    /// Finds the entry of a live slot. The result for a dead slot is meaningless.
    #[inline]
    pub(crate) fn locate(&self, slot: u32) -> Option<Location> {
        let packed = self.stored.as_ref()?.index.get(slot)?;
        Some(Location { layer: packed as usize % LAYER_IDS, position: packed >> LAYER_ID_BITS })
    }

    #[inline]
    pub(crate) fn layer(&self, id: usize) -> Option<&Layer<B>> {
        self.layers[id].as_ref()
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = (usize, &Layer<B>)> {
        self.layers.iter().enumerate().filter_map(|(id, layer)| Some((id, layer.as_ref()?)))
    }

    /// Drops the entries for which `keep` is false, and decides which layers to retire.
    /// `size_of` measures the entry of a slot. One part in `dead_share` of the table may be dead.
    #[inline]
    pub(crate) fn update(
        &self,
        keep: impl Fn(u32) -> bool,
        size_of: impl Fn(u32) -> u64,
        dead_share: u64,
        compaction: Compaction,
    ) -> Update<'_, B> {
        let layer_of = |slot| self.locate(slot).expect("every live slot is in the index").layer;

        let mut kept = BitmapBuf::copy_of(self.live());
        let mut kept_size = self.layers.each_ref().map(|l| l.as_ref().map_or(0, |l| l.live_size));
        let mut dropped = 0;
        self.live().for_each(|slot| {
            if !keep(slot) {
                kept.remove(slot);
                kept_size[layer_of(slot)] -= size_of(slot);
                dropped += 1;
            }
        });

        let usage = self.layers().map(|(id, layer)| {
            // Whatever else a file holds is there for its entries, and dies with them.
            let size = layer.file.bytes().len() as u64;
            let live = u128::from(size) * u128::from(kept_size[id]);
            plan::Usage { id, size, live: live.div_ceil(layer.entries_size.into()) as u64 }
        });
        let retired =
            plan::layers_to_retire(usage.filter(|u| u.live > 0).collect(), dead_share, compaction);

        let mut moved = Vec::new();
        if !retired.is_empty() {
            retired.iter().for_each(|&id| kept_size[id] = 0);
            kept.view().for_each(|slot| {
                if kept_size[layer_of(slot)] == 0 {
                    moved.push(slot);
                }
            });
            moved.iter().for_each(|&slot| kept.remove(slot));
        }

        Update { table: self, kept, kept_size, moved, dropped, retired: retired.len() }
    }

    fn state_stem(&self) -> String {
        format!("{}-live", self.name)
    }

    fn index_stem(&self) -> String {
        format!("{}-index", self.name)
    }
}

impl<B: Bytes> Update<'_, B> {
    #[inline]
    pub(crate) fn kept(&self) -> Bitmap<'_> {
        self.kept.view()
    }

    /// Adds the table to `files`, and returns its live slots.
    ///
    /// `written` lists the slot and position of each entry of the new layer, by ascending
    /// position, and `written_size` is their size. Unless there are none, the layer must be
    /// finished on disk.
    pub(crate) fn finish(
        self,
        files: &SessionFiles,
        written: impl Iterator<Item = (u32, u64)> + Clone,
        written_size: u64,
    ) -> Result<BitmapBuf, IoError> {
        let Update { table, kept, kept_size, moved, .. } = self;

        let mut layers = Vec::new();
        for (id, layer) in table.layers().filter(|&(id, _)| kept_size[id] > 0) {
            files.keep(&layer.file);
            layers.push([id as u64, layer.file.session(), layer.entries_size, kept_size[id]]);
        }

        let mut live = BitmapBuf::copy_of(kept.view());
        let (mut count, mut max_position) = (0, 0);
        for (slot, position) in written.clone() {
            live.insert(slot);
            (count, max_position) = (count + 1, position);
        }
        assert_eq!(live.view().count(), kept.view().count() + count, "a slot has two entries");
        assert!(moved.iter().all(|&slot| live.view().contains(slot)), "a live entry was lost");

        let new_id = kept_size.iter().position(|&size| size == 0).unwrap() as u64;
        if written_size > 0 {
            files.add(table.name)?;
            layers.push([new_id, files.session(), written_size, written_size]);
        }

        let old = table.stored.as_ref().map(|stored| &stored.index);
        let pack = |position: u64| position << LAYER_ID_BITS | new_id;
        let written = written.map(|(slot, position)| (slot, pack(position)));
        let index =
            NewIndex::new(old, kept.view(), written, count, pack(max_position), live.view().end());
        if let Some(column) = &index.column {
            files.write(&table.index_stem(), column.bytes())?;
        } else if let Some(old) = old {
            files.keep(&old.file);
        }

        let mut state = Vec::new();
        push_u64(&mut state, layers.len() as u64);
        layers.into_iter().flatten().for_each(|field| push_u64(&mut state, field));
        index.push_corrections(&mut state);
        state.extend_from_slice(live.view().trimmed());
        files.write(&table.state_stem(), &state)?;

        Ok(live)
    }
}
