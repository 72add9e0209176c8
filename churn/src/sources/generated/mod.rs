//! Generated programs, small but dense, and seeded edits to them.

mod edit;
mod program;
mod render;
mod scenario;
mod script;
mod template;

pub use edit::Edit;
pub(crate) use program::Program;
use script::Script;
use strum::VariantArray;

use crate::{History, Mode};

/// A cold build and `edits` more steps. The kinds of edit in `skipped` are never made.
pub fn history(seed: u64, mode: Mode, edits: usize, skipped: &[Edit]) -> History {
    let mut script = Script::new(seed, mode.profile);
    let allowed = Edit::VARIANTS.iter().filter(|edit| !skipped.contains(edit));
    let deck: Vec<Edit> = allowed.flat_map(|&edit| vec![edit; edit.weight(mode.profile)]).collect();
    // Drawing without putting back spreads the rare edits evenly over a long history.
    let mut hand = Vec::new();
    while script.steps.len() <= edits {
        if hand.is_empty() {
            hand.clone_from(&deck);
            script.rng.shuffle(&mut hand);
        }
        hand.pop().unwrap_or(Edit::Unchanged).apply(&mut script);
    }
    script.steps.truncate(edits + 1);
    History { name: format!("generated-{seed}"), mode, steps: script.steps }
}

/// Three steps that between them hold every template with every choice that it offers.
pub fn showcase(mode: Mode) -> History {
    let steps = (0..3).map(|knob| Program::showcase(mode.profile, knob).step("turn every knob"));
    History { name: "showcase".to_owned(), mode, steps: steps.collect() }
}
