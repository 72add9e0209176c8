//! Options that come and go between builds.

use crate::sources::generated::builder::{HistoryBuilder, turn};
use crate::sources::generated::options::OptionKind;
use crate::sources::generated::program::{Breakage, Crate, Solo};

/// How many options are switched at once. There are too many for a step each.
const UNTRACKED_AT_ONCE: usize = 8;
const TRACES_AT_ONCE: usize = 3;

const THREADS: &[&str] =
    &["-Zthreads=4", "--jobs-frontend=8 -Zunstable-options", "--jobs=3 -Zunstable-options"];

pub(crate) fn tracked(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    let option = builder.any_option(OptionKind::Tracked, krate);
    let old = builder.program.lasting_options.insert(krate, option);
    builder.commit(format!("pass {option} to {krate} in place of {}", old.unwrap_or("nothing")));
}

/// Results that were computed without the options meet them, and then the other way round.
pub(crate) fn untracked(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    builder.with_temporary("option-readers", krate, |builder, index| {
        builder.change(index, "add", |_| {});
        let options = builder.some_options(OptionKind::Untracked, krate, UNTRACKED_AT_ONCE);
        builder.pass(krate, &options);
        builder.turn_any(index);
        builder.drop_options();
    });
}

/// The report must appear both times, though nothing else has changed.
pub(crate) fn report(builder: &mut HistoryBuilder) {
    let option = builder.any_option(OptionKind::Report, Crate::App);
    builder.pass(Crate::App, &[option]);
    builder.commit("change nothing");
    builder.program.options.clear();
}

pub(crate) fn trace(builder: &mut HistoryBuilder, index: usize) {
    let krate = builder.program.items[index].krate;
    let options = builder.some_options(OptionKind::Trace, krate, TRACES_AT_ONCE);
    turn(&mut builder.program.items[index].knobs[1]);
    builder.pass(krate, &options).uncompared = true;
    builder.drop_options();
}

/// What threads computed in any order is then replayed by a serial build.
pub(crate) fn threads(builder: &mut HistoryBuilder) {
    let krate = builder.pick(&[Crate::Base, Crate::Mid]);
    builder.with_temporary("many-warnings", krate, |builder, index| {
        let option = builder.pick(THREADS);
        builder.pass(krate, &[option]).uncompared = true;
        builder.drop_options();
        builder.turn(index, 1);
    });
}

pub(crate) fn test_harness(builder: &mut HistoryBuilder) {
    builder.with_temporary("tests", Crate::App, |builder, index| {
        builder.pass(Crate::App, &["--test"]);
        for knob in [0, 0, builder.rng.usize(1..4)] {
            builder.turn(index, knob);
        }
        builder.program.options.clear();
    });
}

/// The number of codegen units shapes the partition, and is not in the hash of the options.
pub(crate) fn codegen_units(builder: &mut HistoryBuilder, index: usize) {
    let count = builder.pick(&["-Ccodegen-units=1", "-Ccodegen-units=2", "-Ccodegen-units=4"]);
    let krate = builder.program.items[index].krate;
    let emit = (krate == Crate::App && builder.rng.u8(..3) == 0).then_some("--emit=obj");
    builder.pass(krate, &Vec::from_iter(emit.into_iter().chain([count])));
    builder.turn_any(index);
    builder.program.options.remove(&(krate, count));
    builder.commit(format!("drop {count}"));
    builder.program.options.clear();
}

/// A count of one also turns ThinLTO off. In a crate of one module the unit keeps its name.
pub(crate) fn single_unit(builder: &mut HistoryBuilder) {
    let mut solo = Solo::default();
    builder.commit_solo(solo, "build a crate of one module");
    turn(&mut solo.knobs[0]);
    builder.commit_solo(Solo { options: "-Ccodegen-units=1", ..solo }, "edit it as one unit");
    for _ in 0..2 {
        turn(&mut solo.knobs[1]);
        builder.commit_solo(solo, "give it another module, and drop -Ccodegen-units=1");
    }
}

/// With such small limits, a small program has its units split into shards, and those merged.
pub(crate) fn shards(builder: &mut HistoryBuilder, index: usize) {
    let krate = builder.program.items[index].krate;
    let limit = builder.pick(&["-Zunit-shard-size=2", "-Zunit-shard-weight=20"]);
    builder.pass(krate, &[limit, "-Ccodegen-units=8"]);
    builder.turn_any(index);
    builder.change(index, "toggle the use of", |item| item.asleep ^= true);
    builder.change(index, "toggle the use of", |item| item.asleep ^= true);
    builder.program.options.clear();
}

/// What was reported under one set of levels meets another, with the same cache.
pub(crate) fn lint_flags(builder: &mut HistoryBuilder) {
    let krate = builder.any_crate();
    builder.with_temporary("many-warnings", krate, |builder, index| {
        builder.change(index, "add", |_| {});
        for _ in 0..2 {
            builder.program.options.clear();
            let option = builder.any_option(OptionKind::Lint, krate);
            builder.pass(krate, &[option]);
        }
        builder.drop_options();
    });
}

/// Objects and `.dwo` files stay in the output folder, as hard links into the cache.
pub(crate) fn split_debuginfo(builder: &mut HistoryBuilder) {
    builder.with_temporary("assembler", Crate::App, |builder, index| {
        // No warning, which would keep its unit from being reused.
        builder.program.items[index].knobs[2] = 1;
        builder.pass(Crate::App, &["-Cdebuginfo=2 -Csplit-debuginfo=unpacked"]);
        builder.commit("change nothing").keep_outputs = true;
        // A build that writes over those outputs and fails must leave the last session as it was.
        let sound = builder.program.clone();
        builder.program.items.iter_mut().for_each(|item| {
            item.layout.comment_lines += usize::from(item.krate == Crate::App);
        });
        builder.program.broken = Some((builder.program.items[index].id, Breakage::Flaw));
        let step = builder.commit("move all code of app, and make the assembler fail");
        (step.keep_outputs, step.uncompared) = (true, true);
        builder.program = sound;
        builder.commit("undo that");
        builder.program.options.clear();
    });
}

/// A crate type that an attribute sets is not in the hash of the options, and it decides linkage.
pub(crate) fn crate_type(builder: &mut HistoryBuilder) {
    let mut types = ["staticlib", "rlib"];
    builder.rng.shuffle(&mut types);
    for crate_type in types {
        builder.program.crate_type = Some(crate_type);
        builder.commit(format!("make app a {crate_type}"));
    }
    builder.program.crate_type = None;
}
