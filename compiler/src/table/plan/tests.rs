use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{MAX_LAYERS, Usage, layers_to_retire};
use crate::Compaction;

const DEAD_SHARE: u64 = 16;

/// Takes the size and live size of each layer.
fn retired(layers: &[(u64, u64)], compaction: Compaction) -> Vec<usize> {
    let usage = layers.iter().enumerate().map(|(id, &(size, live))| Usage { id, size, live });
    let mut ids = layers_to_retire(usage.collect(), DEAD_SHARE, compaction);
    ids.sort();
    ids
}

#[test]
fn a_little_dead_data_is_left_alone_unless_forced() {
    let layers = [(1000, 970), (20, 1)];
    assert_eq!(retired(&layers, Compaction::AsNeeded), []);
    assert_eq!(retired(&layers, Compaction::Forced), [0, 1]);
}

#[test]
fn the_base_stays_when_the_dead_data_is_elsewhere() {
    assert_eq!(retired(&[(1000, 950), (200, 10), (50, 50)], Compaction::AsNeeded), [1]);
}

#[test]
fn too_many_layers_retire_the_smaller_half() {
    let layers = [100, 7, 6, 5, 4, 3, 2, 1].map(|size| (size, size));
    assert_eq!(retired(&layers, Compaction::AsNeeded), [4, 5, 6, 7]);
}

#[test]
fn what_stays_is_always_within_bounds() {
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..10_000 {
        let layers: Vec<(u64, u64)> = (0..rng.random_range(0..=MAX_LAYERS))
            .map(|_| {
                let size = 1 << rng.random_range(0..40);
                (size, size - (rng.random_range(0..size) >> rng.random_range(0..8)))
            })
            .collect();
        let retired = retired(&layers, Compaction::AsNeeded);

        let kept = layers.iter().enumerate().filter(|(id, _)| !retired.contains(id));
        let dead: u64 = kept.clone().map(|(_, (size, live))| size - live).sum();
        let live: u64 = layers.iter().map(|(_, live)| live).sum();
        assert!(kept.count() < MAX_LAYERS);
        assert!(dead * DEAD_SHARE <= live + dead, "{layers:?}");
    }
}
