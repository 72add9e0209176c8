//! A generator that wrote broken programs would compare error messages and little else.

use std::fs;
use std::path::Path;

use churn::sources::generated::{self, Edit};
use churn::{Build, HistoryStep, Mode, Profile, Variant};
use support::process;
use xshell::{Shell, cmd};

const CHECK: Mode = Mode { profile: Profile::Check, variant: Variant::Plain };
const DEBUG: Mode = Mode { profile: Profile::Debug, ..CHECK };

/// Edits that are meant to fail, or that pass options which only the pinned rustc has.
const BREAKING: &[Edit] = &[
    Edit::Break,
    Edit::Names,
    Edit::LostProof,
    Edit::Questions,
    Edit::Flag,
    Edit::UntrackedOptions,
    Edit::Trace,
];

fn build(sh: &Shell, step: &HistoryStep, root: &Path) {
    let tree = root.join("tree");
    for (path, bytes) in &step.files {
        fs::create_dir_all(tree.join(path).parent().unwrap()).unwrap();
        fs::write(tree.join(path), bytes).unwrap();
    }
    let Build::Rustc(units) = &step.build else { panic!("generated programs need no cargo") };
    for unit in units {
        let (args, out) = (&unit.args, root.join("out").join(&unit.name));
        let rustc = cmd!(sh, "rustc {args...} --out-dir {out}").env("RUSTC_BOOTSTRAP", "1");
        process::read(process::in_dir(&tree, rustc)).unwrap();
    }
}

#[test]
fn every_template_runs_with_every_choice() {
    let sh = Shell::new().unwrap();
    let libs = process::read(cmd!(sh, "rustc --print=target-libdir")).unwrap();
    for step in generated::showcase(DEBUG).steps {
        let root = tempfile::tempdir().unwrap();
        build(&sh, &step, root.path());
        let app = root.path().join("out/app/app");
        process::read(cmd!(sh, "{app}").env("LD_LIBRARY_PATH", &libs)).unwrap();
    }
}

#[test]
fn a_program_still_compiles_after_many_edits() {
    let history = generated::history(1, CHECK, 200, BREAKING);
    let sh = Shell::new().unwrap();
    build(&sh, history.steps.last().unwrap(), tempfile::tempdir().unwrap().path());
}

#[test]
fn a_seed_decides_the_history() {
    let trees = |seed| -> Vec<_> {
        generated::history(seed, DEBUG, 60, &[])
            .steps
            .into_iter()
            .map(|s| (s.files, s.build))
            .collect()
    };
    for seed in 0..10 {
        assert_eq!(trees(seed).len(), 61);
        assert!(trees(seed) == trees(seed) && trees(seed) != trees(seed + 1));
    }
}
