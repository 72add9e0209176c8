//! When to retire the layers of a table.
//!
//! Retiring a layer costs as much as its live entries, and frees its dead ones. Edits tend to
//! return to the same code, so the dead entries gather in the small, recent layers, and the large
//! one from the first session can usually stay.

use std::cmp::Reverse;

use super::{Compaction, LAYER_IDS};

#[cfg(test)]
mod tests;

/// The most layers that a table has. Each is a file to link, map and check, and for the graph a
/// key table to probe.
pub(crate) const MAX_LAYERS: usize = LAYER_IDS;

/// How much of a layer's file is still needed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) id: usize,
    pub(crate) size: u64,
    pub(crate) live: u64,
}

/// Returns the ids of the layers to retire. The others leave room for one new layer, and at most
/// one part in `dead_share` of the table is then dead.
pub(crate) fn layers_to_retire(
    mut layers: Vec<Usage>,
    dead_share: u64,
    compaction: Compaction,
) -> Vec<usize> {
    if compaction == Compaction::Forced {
        return layers.iter().map(|layer| layer.id).collect();
    }

    // Entries that move are still part of the table, so they count towards its size.
    let live: u64 = layers.iter().map(|layer| layer.live).sum();
    let mut dead: u64 = layers.iter().map(|layer| layer.size - layer.live).sum();
    let mut retired = Vec::new();

    // First the layers that free the most for each byte that has to move.
    layers.sort_by_key(|layer| Reverse((u128::from(layer.live) << 32) / u128::from(layer.size)));
    while dead * dead_share > live + dead {
        let layer = layers.pop().unwrap();
        dead -= layer.size - layer.live;
        retired.push(layer.id);
    }

    // Then the smallest. Taking half of them means that this is not needed again for a while.
    if layers.len() >= MAX_LAYERS {
        layers.sort_by_key(|layer| Reverse(layer.live));
        retired.extend(layers[MAX_LAYERS / 2..].iter().map(|layer| layer.id));
    }
    retired
}
