use std::collections::BTreeMap;
use std::fs;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::{NAME, SEGMENT_IDS, Values, ValuesSummary};
use crate::Compaction;
use crate::testing::History;

/// The values as a session that rewrites everything would save them.
type Model = BTreeMap<u32, Vec<u8>>;

const SLOTS: u32 = 1000;

fn random_value(rng: &mut StdRng) -> Vec<u8> {
    let len = if rng.random_bool(0.01) { 2000 } else { rng.random_range(1..100) };
    vec![rng.random(); len]
}

/// Changes, deletes or adds each slot's value with probability `rate`.
fn edit(old: &Model, rate: f64, rng: &mut StdRng) -> Model {
    let value = |slot| match rng.random_bool(rate) {
        true => rng.random_bool(0.7).then(|| (slot, random_value(rng))),
        false => Some((slot, old.get(&slot)?.clone())),
    };
    (0..SLOTS).filter_map(value).collect()
}

/// Saves `new`. It never sees the old values that it has to move, so it reads them from disk.
fn save(history: &mut History, old: &Model, new: &Model, compaction: Compaction) -> ValuesSummary {
    history.session(|files, previous| {
        let values = previous.map_or_else(Values::default, |mut p| Values::open(&mut p).unwrap());
        let is_valid = |slot| new.get(&slot) == Some(&old[&slot]);
        let mut segment = values.start_segment(files, is_valid, compaction);

        let mut payload = Vec::new();
        for slot in segment.to_move().to_vec() {
            assert!(is_valid(slot) && !segment.is_carried(slot));
            let position = values.position(slot).unwrap();
            payload
                .extend(&values.payload(position.segment)[position.offset..][..old[&slot].len()]);
            segment.push(slot, payload.len());
        }
        for (&slot, value) in new.iter().filter(|&(slot, value)| old.get(slot) != Some(value)) {
            assert!(!segment.is_carried(slot));
            payload.extend(value);
            segment.push(slot, payload.len());
        }

        let mut carried = 0;
        segment.for_each_carried(|_| carried += 1);
        fs::write(segment.new_path().unwrap(), payload).unwrap();
        let summary = segment.finish().unwrap();
        assert_eq!((summary.carried, summary.carried + summary.written), (carried, new.len()));
        assert_eq!(summary.dropped, old.keys().filter(|&&slot| !is_valid(slot)).count());
        summary
    })
}

/// Compares the saved values with the model, and returns the size of each segment's payload.
fn check(history: &History, model: &Model) -> Vec<usize> {
    let values = Values::open(&mut history.load().unwrap()).unwrap();
    for slot in 0..SLOTS + 100 {
        let (position, expected) = (values.position(slot), model.get(&slot));
        assert_eq!(position.is_some(), expected.is_some());
        if let Some((position, expected)) = position.zip(expected) {
            assert!(values.payload(position.segment)[position.offset..].starts_with(expected));
        }
    }
    (0..SEGMENT_IDS).map(|id| values.payload(id).len()).filter(|&len| len > 0).collect()
}

#[test]
fn random_histories_agree_with_the_model_and_stay_small() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut history, mut model) = (History::new(), Model::new());
        history.hard_links = seed % 3 != 0;
        let mut compactions = 0;
        for step in 0..60 {
            let rate = if step == 0 { 1.0 } else { *[0.0, 0.002, 0.002, 0.1].choose(rng).unwrap() };
            let forced = rng.random_bool(0.05);
            let compaction = if forced { Compaction::Forced } else { Compaction::AsNeeded };

            let new = edit(&model, rate, rng);
            let summary = save(&mut history, &model, &new, compaction);
            model = new;

            let segments = check(&history, &model);
            let live: usize = model.values().map(Vec::len).sum();
            if forced {
                assert_eq!(segments, [live]);
            }
            assert!(segments.iter().sum::<usize>() * 3 <= live * 4);
            compactions += usize::from(!forced && summary.compacted > 0);
        }
        assert!(compactions > 0, "seed {seed} never needed a compaction");
    }
}

#[test]
fn an_unchanged_session_writes_no_segment() {
    let model = edit(&Model::new(), 1.0, &mut StdRng::seed_from_u64(0));
    let mut history = History::new();
    save(&mut history, &Model::new(), &model, Compaction::AsNeeded);

    let before = history.contents();
    assert_eq!(save(&mut history, &model, &model, Compaction::AsNeeded).written, 0);
    let new: Vec<_> = history.contents().into_keys().filter(|n| !before.contains_key(n)).collect();
    assert_eq!(new, [format!("{NAME}-live-00000001.bin")]);
}

#[test]
fn many_small_segments_are_merged_without_touching_the_first() {
    let rng = &mut StdRng::seed_from_u64(0);
    let mut model: Model = (0..500).map(|slot| (slot, random_value(rng))).collect();
    let mut history = History::new();
    save(&mut history, &Model::new(), &model, Compaction::AsNeeded);
    for slot in 500..530 {
        let old = model.clone();
        model.insert(slot, vec![1]);
        assert!(save(&mut history, &old, &model, Compaction::AsNeeded).carried >= 500);
        check(&history, &model);
    }
}

#[test]
fn all_values_can_die() {
    let model = edit(&Model::new(), 1.0, &mut StdRng::seed_from_u64(0));
    let (mut history, none) = (History::new(), Model::new());
    for (old, new) in [(&none, &none), (&none, &model), (&model, &none), (&none, &model)] {
        save(&mut history, old, new, Compaction::AsNeeded);
        assert_eq!(check(&history, new).len(), usize::from(!new.is_empty()));
    }
}
