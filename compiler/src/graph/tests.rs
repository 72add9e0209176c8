use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use memmap2::Mmap;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::{Color, Colors, Graph, GraphSummary, GraphWriter, LocalWriter, NAME, Node};
use crate::Compaction;
use crate::testing::History;

/// The graph as a session that rewrites everything would save it.
type Model = BTreeMap<u32, (Node, Vec<u32>)>;

/// One session's work on the graph, mirrored in the model.
struct Session<'a> {
    graph: &'a Graph<Mmap>,
    colors: &'a Colors,
    writer: &'a GraphWriter,
    locals: [LocalWriter; 3],
    old: &'a Model,
    new: Model,
    /// The keys of `new`, to pick edges from.
    visited: Vec<u32>,
}

/// How likely a session is to skip or to change a node, and how many it adds.
#[derive(Clone, Copy)]
struct Edit {
    skip: f64,
    change: f64,
    add: usize,
}

const NO_EDIT: Edit = Edit { skip: 0.0, change: 0.0, add: 0 };

impl Session<'_> {
    /// Visits a node as marking does: it is promoted if all its dependencies are green.
    fn visit(&mut self, slot: u32, edit: Edit, skipped: &BTreeSet<u32>, rng: &mut StdRng) -> Color {
        if self.colors.get(slot) != Color::Unknown || skipped.contains(&slot) {
            return self.colors.get(slot);
        }
        let (mut node, mut edges) = self.old[&slot].clone();
        let mut color = Color::Promoted;
        let green = edges.iter().all(|&edge| self.visit(edge, edit, skipped, rng).is_green());
        if !green || rng.random_bool(edit.change) {
            color = if rng.random_bool(0.9) { Color::Recomputed } else { Color::Red };
            if color == Color::Red {
                node.fingerprint = rng.random();
            }
            if !green || rng.random() {
                edges = self.random_edges(rng);
            }
        }

        assert_eq!(self.colors.try_set(slot, color), Ok(()));
        if self.graph.record(slot).unwrap().matches(node.fingerprint, edges.iter().copied()) {
            assert_eq!(self.old[&slot], (node, edges.clone()));
        } else {
            let local = &mut self.locals[rng.random_range(0..3)];
            self.writer.write(local, slot, &node, edges.iter().copied());
        }
        self.insert(slot, node, edges);
        color
    }

    fn add(&mut self, node: Node, rng: &mut StdRng) {
        let edges = self.random_edges(rng);
        let local = &mut self.locals[rng.random_range(0..3)];
        let slot = self.writer.allocate(local, self.graph);
        assert!(!self.old.contains_key(&slot), "reused a slot that was live at load");
        self.writer.write(local, slot, &node, edges.iter().copied());
        self.insert(slot, node, edges);
    }

    fn insert(&mut self, slot: u32, node: Node, edges: Vec<u32>) {
        assert!(self.new.insert(slot, (node, edges)).is_none());
        self.visited.push(slot);
    }

    fn random_edges(&self, rng: &mut StdRng) -> Vec<u32> {
        let count = if rng.random_bool(0.005) { rng.random_range(253..258) } else { 2 };
        self.visited.choose_multiple(rng, count).copied().collect()
    }
}

fn random_node(rng: &mut StdRng) -> Node {
    Node {
        kind: rng.random_range(0..Node::KIND_LIMIT as u16),
        key: rng
            .random_bool(0.8)
            .then(|| [rng.random::<u64>() * rng.random_range(0..2), rng.random()]),
        fingerprint: if rng.random_bool(0.8) { rng.random() } else { [0; 16] },
    }
}

fn session(
    history: &mut History,
    model: &mut Model,
    compaction: Compaction,
    run: impl FnOnce(&mut Session<'_>),
) -> GraphSummary {
    history.session(|files, previous| {
        let graph = previous.map_or_else(Graph::default, |mut p| Graph::open(&mut p).unwrap());
        let colors = Colors::new(graph.slot_count());
        let writer = GraphWriter::new(files).unwrap();
        let mut session = Session {
            graph: &graph,
            colors: &colors,
            writer: &writer,
            locals: Default::default(),
            old: model,
            new: Model::new(),
            visited: Vec::new(),
        };
        run(&mut session);
        session.locals.iter_mut().for_each(|local| writer.flush(local));
        let mut new = session.new;
        let summary = writer.finish(&graph, &colors, files, compaction).unwrap();

        let unreachable = |slot: &u32, node: &Node| node.key.is_none() && !model.contains_key(slot);
        if new
            .iter()
            .all(|(slot, entry)| model.get(slot) == Some(entry) || unreachable(slot, &entry.0))
        {
            new.retain(|slot, _| model.contains_key(slot));
        }
        *model = new;
        summary
    })
}

fn edit(
    history: &mut History,
    model: &mut Model,
    edit: Edit,
    compaction: Compaction,
    rng: &mut StdRng,
) -> GraphSummary {
    session(history, model, compaction, |session| {
        let skipped = session.old.keys().copied().filter(|_| rng.random_bool(edit.skip)).collect();
        for &slot in session.old.keys() {
            session.visit(slot, edit, &skipped, rng);
        }
        (0..edit.add).for_each(|_| session.add(random_node(rng), rng));
    })
}

/// Compares the saved graph with the model. Nodes of `before` that died must not be found.
fn check(history: &History, model: &Model, before: &Model) {
    let graph = Graph::open(&mut history.load().unwrap()).unwrap();
    assert_eq!(graph.slot_count(), model.keys().last().map_or(0, |&last| last as usize + 1));
    for slot in 0..graph.slot_count() as u32 + 100 {
        assert_eq!(graph.is_live(slot), model.contains_key(&slot));
    }

    let mut keys = BTreeMap::new();
    for (&slot, (node, edges)) in model {
        let record = graph.record(slot).unwrap();
        let key = record.key();
        assert_eq!(Node { kind: record.kind(), key, fingerprint: record.fingerprint() }, *node);
        assert_eq!(record.edges().collect::<Vec<_>>(), *edges);
        keys.insert((node.kind, node.key), slot);
    }
    for (node, _) in model.values().chain(before.values()) {
        if let Some(key) = node.key {
            let found = graph.find(node.kind, key).map(|(slot, _)| slot);
            assert_eq!(found, keys.get(&(node.kind, node.key)).copied());
        }
    }
}

fn disk_size(history: &History) -> usize {
    history.contents().iter().filter(|(name, _)| name.starts_with(NAME)).map(|f| f.1.len()).sum()
}

#[test]
fn random_histories_agree_with_the_model() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut history, mut model) = (History::new(), Model::new());
        history.hard_links = seed % 3 != 0;
        let mut folds = 0;
        for step in 0..50 {
            let rate = *[0.0, 0.001, 0.001, 0.01, 0.3].choose(rng).unwrap();
            let add = if step == 0 { 600 } else { rng.random_range(0..=(rate * 1200.0) as usize) };
            let forced = rng.random_bool(0.05);
            let compaction = if forced { Compaction::Forced } else { Compaction::AsNeeded };

            let before = model.clone();
            let changes = Edit { skip: rate, change: rate, add };
            let summary = edit(&mut history, &mut model, changes, compaction, rng);
            assert_eq!(summary.live, model.len());
            check(&history, &model, &before);
            folds += usize::from(!forced && summary.folded > 0);
        }
        assert!(folds > 0, "seed {seed} never needed a fold");
    }
}

#[test]
fn an_unchanged_session_writes_only_the_live_bitmap() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (mut history, mut model) = (History::new(), Model::new());
    edit(&mut history, &mut model, Edit { add: 3000, ..NO_EDIT }, Compaction::AsNeeded, rng);

    let before = history.contents();
    let summary = session(&mut history, &mut model, Compaction::AsNeeded, |session| {
        for &slot in session.old.keys() {
            session.visit(slot, NO_EDIT, &BTreeSet::new(), rng);
        }
        session.add(Node { kind: 1, key: None, fingerprint: [0; 16] }, rng);
    });
    assert_eq!((summary.live, summary.written, summary.folded), (3000, 0, 0));
    let new: Vec<_> = history.contents().into_keys().filter(|n| !before.contains_key(n)).collect();
    assert_eq!(new, ["dep-graph-live-00000001.bin"]);
}

#[test]
fn the_index_is_written_only_when_many_records_have_changed() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (mut history, mut model) = (History::new(), Model::new());
    edit(&mut history, &mut model, Edit { add: 3000, ..NO_EDIT }, Compaction::AsNeeded, rng);

    let mut indices = BTreeSet::new();
    for _ in 0..20 {
        let before = model.clone();
        edit(&mut history, &mut model, Edit { add: 5, ..NO_EDIT }, Compaction::AsNeeded, rng);
        check(&history, &model, &before);
        indices.extend(history.contents().into_keys().filter(|name| name.contains("index")));
    }
    assert!(indices.contains("dep-graph-index-00000000.bin"));
    assert!((2..8).contains(&indices.len()), "{indices:?}");
}

#[test]
fn half_a_key_takes_half_the_space() {
    let size = |key| {
        let (node, mut bytes) = (Node { kind: 1, key, fingerprint: [9; 16] }, [0; 64]);
        let size = node.encode([].into_iter(), &mut bytes);
        let record = super::Record::decode(&bytes).unwrap();
        assert_eq!((record.key(), record.fingerprint(), record.size()), (key, [9; 16], size));
        size
    };
    assert_eq!([None, Some([0, 0]), Some([0, 7]), Some([7, 0])].map(size), [19, 27, 27, 35]);
}

#[test]
fn a_node_that_was_not_visited_stays_dead_until_it_is_added_again() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (mut history, mut model) = (History::new(), Model::new());
    edit(&mut history, &mut model, Edit { add: 500, ..NO_EDIT }, Compaction::AsNeeded, rng);
    let first = model.clone();

    edit(&mut history, &mut model, Edit { skip: 0.01, ..NO_EDIT }, Compaction::AsNeeded, rng);
    let dead: Vec<_> = first.iter().filter(|(slot, _)| !model.contains_key(slot)).collect();
    assert!(!dead.is_empty());
    for add in [0, 200] {
        edit(&mut history, &mut model, Edit { add, ..NO_EDIT }, Compaction::AsNeeded, rng);
        check(&history, &model, &first);
    }
    assert!(dead.iter().any(|(slot, _)| model.contains_key(slot)), "no slot was reused");

    session(&mut history, &mut model, Compaction::AsNeeded, |session| {
        for &slot in session.old.keys() {
            session.visit(slot, NO_EDIT, &BTreeSet::new(), rng);
        }
        dead.iter().for_each(|(_, (node, _))| session.add(*node, rng));
    });
    check(&history, &model, &first);
}

#[test]
fn slots_and_files_stay_bounded() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (mut history, mut model) = (History::new(), Model::new());
    for _ in 0..100 {
        let changes = Edit { skip: 0.02, change: 0.0, add: 2000 - model.len().min(2000) };
        let summary = edit(&mut history, &mut model, changes, Compaction::AsNeeded, rng);
        assert!(summary.slots <= 2500);
    }
    let size = disk_size(&history);
    edit(&mut history, &mut model, NO_EDIT, Compaction::Forced, rng);
    assert!(size * 4 <= disk_size(&history) * 5);
}

#[test]
fn edges_of_every_width_round_trip() {
    for max in [0, 0xff, 0x100, 0xffff, 0x1_0000, 0xff_ffff, 0x100_0000, 0x7fff_ffff] {
        let (edges, mut bytes) = ([max, 0, max / 2], vec![0xff; Node::max_size(3)]);
        let node = Node { kind: 1, key: None, fingerprint: [0; 16] };
        let size = node.encode(edges.into_iter(), &mut bytes);
        let record = super::Record::decode(&bytes).unwrap();
        assert_eq!(record.size(), size);
        assert!(record.edges().eq(edges));
    }
}

#[test]
#[should_panic = "have the same kind and key fingerprint"]
fn two_nodes_with_one_key_are_noticed() {
    let rng = &mut StdRng::seed_from_u64(0);
    let node = Node { kind: 1, key: Some([7; 2]), fingerprint: [0; 16] };
    let mut history = History::new();
    session(&mut history, &mut Model::new(), Compaction::AsNeeded, |session| {
        session.add(node, rng);
        session.add(node, rng);
    });
    Graph::open(&mut history.load().unwrap()).unwrap().find(1, [7; 2]);
}

#[test]
fn one_thread_colors_each_node() {
    let colors = &Colors::new(10_000);
    let wins: usize = thread::scope(|scope| {
        let race = |color| {
            scope.spawn(move || (0..10_000).filter(|&s| colors.try_set(s, color).is_ok()).count())
        };
        let threads = [Color::Red, Color::Recomputed, Color::Promoted].map(race);
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(wins, 10_000);
}
