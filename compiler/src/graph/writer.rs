//! Writes the current session's layer.
//!
//! Records are streamed to the file as nodes are executed, so that a first build does not hold
//! the graph in memory. A session that changes no record creates no layer.

use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::path::PathBuf;
use std::sync::Mutex;

use super::slots::{SlotAllocator, SlotBatch};
use super::{Color, Colors, Graph, Key, NAME, Node, keys};
use crate::Compaction;
use crate::bitmap::BitmapBuf;
use crate::files::{Bytes, IoError, SessionFiles};

const FLUSH_THRESHOLD: usize = 64 * 1024;

/// At most one part in this many of the layers is dead. The graph is most of the cache, and
/// folding it only copies bytes.
const DEAD_SHARE: u64 = 16;

/// The part of the writer that threads share.
pub struct GraphWriter {
    slots: SlotAllocator,
    /// `None` once the layer is finished.
    layer: Mutex<Option<LayerFile>>,
}

/// The part of the writer that each thread has to itself.
#[derive(Default)]
pub struct LocalWriter {
    batch: SlotBatch,
    /// Records fill the first `buffered` bytes. The rest is initialized, to be written in place.
    buffer: Vec<u8>,
    buffered: usize,
    entries: Vec<Entry>,
}

/// What a session did to the graph.
#[derive(Clone, Copy, Debug)]
pub struct GraphSummary {
    /// The number of nodes.
    pub live: usize,
    /// One more than the highest slot that holds a node.
    pub slots: usize,
    /// The number of records that are new or changed.
    pub written: usize,
    /// The number of layers whose records were copied to the new one.
    pub folded: usize,
}

struct LayerFile {
    path: PathBuf,
    /// The first error is kept for [`GraphWriter::finish`].
    file: io::Result<Option<File>>,
    /// The records in the file, in order.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    slot: u32,
    size: u32,
    /// Zero if the node has no key.
    hash: u64,
}

impl GraphWriter {
    /// Starts a layer that will be added to `files`.
    pub fn new(files: &SessionFiles) -> Result<GraphWriter, IoError> {
        let layer = LayerFile { path: files.new_path(NAME)?, file: Ok(None), entries: Vec::new() };
        Ok(GraphWriter { slots: SlotAllocator::default(), layer: Mutex::new(Some(layer)) })
    }

    /// Returns a slot for a node that `previous` does not have. In an empty graph, the first
    /// slots of the first caller count up from zero.
    #[inline]
    pub fn allocate<B: Bytes>(&self, local: &mut LocalWriter, previous: &Graph<B>) -> u32 {
        self.slots.allocate(&mut local.batch, previous.table.live())
    }

    /// Writes the record for a newly allocated slot, or for one that the caller has colored.
    #[inline]
    pub fn write(
        &self,
        local: &mut LocalWriter,
        slot: u32,
        node: &Node,
        edges: impl ExactSizeIterator<Item = u32> + Clone,
    ) {
        let size = node.encode(edges.clone(), local.reserve(edges.len()));
        self.end_record(local, slot, size, node.kind, node.key);
    }

    #[inline]
    fn end_record(
        &self,
        local: &mut LocalWriter,
        slot: u32,
        size: usize,
        kind: u16,
        key: Option<Key>,
    ) {
        let hash = key.map_or(0, |key| keys::hash(kind, key));
        local.entries.push(Entry { slot, size: u32::try_from(size).unwrap(), hash });
        local.buffered += size;
        if local.buffered > FLUSH_THRESHOLD {
            self.flush(local);
        }
    }

    /// Passes on what a thread has buffered. Each thread must do so before [`Self::finish`].
    pub fn flush(&self, local: &mut LocalWriter) {
        let mut layer = self.layer.lock().unwrap();
        let layer = layer.as_mut().expect("node written after the dep graph was saved");
        layer.write(&local.buffer[..mem::take(&mut local.buffered)]);
        layer.entries.append(&mut local.entries);
    }

    /// Adds the new graph to `files`: the written nodes, and those of `previous` with a color.
    pub fn finish<B: Bytes>(
        &self,
        previous: &Graph<B>,
        colors: &Colors,
        files: &SessionFiles,
        compaction: Compaction,
    ) -> Result<GraphSummary, IoError> {
        let record = |slot| previous.record(slot).expect("every live slot has a record");

        let mut rewritten = BitmapBuf::default();
        let written = {
            let mut layer = self.layer.lock().unwrap();
            let layer = layer.as_mut().expect("dep graph saved twice");
            let live = previous.table.live();

            // Even an unchanged rebuild creates a few anonymous nodes. If those are all, no later
            // session could reach them, and dropping them saves writing the index.
            if layer.entries.iter().all(|entry| entry.hash == 0 && !live.contains(entry.slot)) {
                layer.entries.clear();
                layer.file = Ok(None);
                layer.path = files.new_path(NAME)?;
            }

            let entries = &layer.entries;
            if !previous.is_empty() {
                entries
                    .iter()
                    .filter(|e| live.contains(e.slot))
                    .for_each(|e| rewritten.insert(e.slot));
            }
            entries.len()
        };
        let update = previous.table.update(
            |slot| colors.get(slot) != Color::Unknown && !rewritten.view().contains(slot),
            |slot| record(slot).size() as u64,
            DEAD_SHARE,
            compaction,
        );

        let mut local = LocalWriter::default();
        for &slot in &update.moved {
            let record = record(slot);
            let size = record.copy_to(local.reserve(record.edge_count()));
            self.end_record(&mut local, slot, size, record.kind(), record.key());
        }
        self.flush(&mut local);

        let entries = self.layer.lock().unwrap().take().unwrap().finish()?;
        let positions = entries.iter().scan(0, |position, entry| {
            let next = *position + u64::from(entry.size);
            Some((entry.slot, mem::replace(position, next)))
        });
        let size = entries.iter().map(|entry| u64::from(entry.size)).sum();
        let folded = update.retired;
        let live = update.finish(files, positions, size)?;
        let live = live.view();

        if cfg!(debug_assertions) {
            live.for_each(|slot| {
                if previous.is_live(slot) && !rewritten.view().contains(slot) {
                    assert!(record(slot).edges().all(|edge| live.contains(edge)), "dangling edge");
                }
            });
        }

        Ok(GraphSummary { live: live.count(), slots: live.end(), written, folded })
    }
}

impl LocalWriter {
    /// Returns room for the next record.
    #[inline]
    fn reserve(&mut self, edge_count: usize) -> &mut [u8] {
        let size = Node::max_size(edge_count);
        if self.buffer.len() < self.buffered + size {
            self.buffer.resize(FLUSH_THRESHOLD + size, 0);
        }
        &mut self.buffer[self.buffered..]
    }
}

impl LayerFile {
    fn write(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.file = mem::replace(&mut self.file, Ok(None)).and_then(|file| {
            let mut file = file.map_or_else(|| File::create_new(&self.path), Ok)?;
            file.write_all(bytes)?;
            Ok(Some(file))
        });
    }

    fn finish(mut self) -> Result<Vec<Entry>, IoError> {
        if !self.entries.is_empty() {
            let keyed = self.entries.iter().filter(|entry| entry.hash != 0);
            let (flags, buckets) = keys::encode(keyed.map(|entry| (entry.slot, entry.hash)));
            self.write(&[flags]);
            self.write(buckets.bytes());
        }
        self.file.map_err(IoError::at(&self.path))?;
        Ok(self.entries)
    }
}
