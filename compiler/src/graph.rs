//! The dependency graph, used straight from its files.
//!
//! A node lives in a *slot*, and keeps that slot for as long as it lives. Edges name slots, so
//! the record of a node stays valid from session to session until the node is executed again
//! with another result or other edges. Marking a node green sets its [`Color`] and nothing else.
//!
//! The records are kept in layers. The first session writes the base. Later ones add an overlay
//! with the records that are new or changed, and layers are folded together as they fill with
//! dead records or grow in number. Each layer has this layout:
//!
//! ```text
//! records; key table flags (1 byte); key table
//! ```
//!
//! # Nodes that nobody visits die
//!
//! Only nodes that got a color survive a session. Suppose that a node `N` reads `D`, and that `D`
//! changes in a session that never looks at `N`. In the next session `D` is green, and nothing
//! would be left to tell that `N` is stale.
//!
//! A node is promoted only after all its dependencies are green, and an executed node has edges
//! only to nodes that were visited, so the survivors have no edge to a dead slot. Such a slot is
//! free from the next session on. It cannot be reused sooner: until a session ends, a node
//! without a color may still be visited.

use std::cmp::Reverse;

pub use self::colors::{Color, Colors};
use self::keys::KeyTable;
pub use self::record::{Edges, Fingerprint, Key, Node, Record};
pub use self::writer::{GraphSummary, GraphWriter, LocalWriter};
use crate::files::{Bytes, LoadError, PreviousFiles};
use crate::table::{Layer, Table};

mod colors;
mod keys;
mod record;
mod slots;
#[cfg(test)]
mod tests;
mod writer;

/// The start of the names of the graph's files.
pub const NAME: &str = "dep-graph";

/// The graph that the previous session left.
pub struct Graph<B> {
    table: Table<B>,
    /// The id and key table of each layer, in the order in which to look for a key: largest first.
    key_tables: Vec<(usize, KeyTable)>,
}

impl<B: Bytes> Default for Graph<B> {
    fn default() -> Graph<B> {
        Graph { table: Table::empty(NAME), key_tables: Vec::new() }
    }
}

impl<B: Bytes> Graph<B> {
    /// Takes the graph's files. This does not look at any node.
    pub fn open(files: &mut PreviousFiles<B>) -> Result<Graph<B>, LoadError> {
        let table = Table::open(NAME, files)?;
        let mut key_tables = Vec::new();
        for (id, Layer { file, column, .. }) in table.layers() {
            let keys = KeyTable::open(file.bytes(), *column).ok_or_else(|| file.damaged())?;
            key_tables.push((id, keys));
        }
        key_tables.sort_by_key(|(_, keys)| Reverse(keys.size()));
        Ok(Graph { table, key_tables })
    }

    /// One more than the highest slot that holds a node.
    pub fn slot_count(&self) -> usize {
        self.table.live().end()
    }

    /// Whether there are no nodes, as in a first session.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.key_tables.is_empty()
    }

    /// Whether `slot` holds a node.
    #[inline]
    pub fn is_live(&self, slot: u32) -> bool {
        self.table.live().contains(slot)
    }

    /// Returns the record in a live slot, such as the target of an edge.
    #[inline]
    pub fn record(&self, slot: u32) -> Option<Record<'_>> {
        let location = self.table.locate(slot)?;
        let bytes = self.table.layer(location.layer)?.file.bytes();
        Record::decode(bytes.get(usize::try_from(location.position).ok()?..)?)
    }

    /// Finds the node with the given kind and key.
    ///
    /// # Panics
    ///
    /// If there are two, which means that two different queries had the same key fingerprint.
    #[inline]
    pub fn find(&self, kind: u16, key: Key) -> Option<(u32, Record<'_>)> {
        let hash = keys::hash(kind, key);
        // A key table also lists nodes that have died since, whose slots may have been reused.
        let check = |slot| {
            let record = self.is_live(slot).then(|| self.record(slot))??;
            (record.kind() == kind && record.key() == Some(key)).then_some(record)
        };
        self.key_tables
            .iter()
            .find_map(|(id, keys)| keys.find(self.table.layer(*id)?.file.bytes(), hash, check))
    }
}
