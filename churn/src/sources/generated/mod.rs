//! Generated programs, small but dense, and seeded edits to them.

mod builder;
mod edit;
mod options;
mod program;
mod render;
mod scenario;
mod template;

use builder::HistoryBuilder;
pub use edit::Edit;
use program::{Crate, Program};
use strum::VariantArray;

use crate::history::History;
use crate::mode::Mode;

/// A cold build and `edits` more steps. The kinds of edit in `skipped` are never made.
pub fn history(seed: u64, mode: Mode, edits: usize, skipped: &[Edit]) -> History {
    let mut builder = HistoryBuilder::new(seed, mode.profile);
    let allowed = Edit::VARIANTS.iter().filter(|edit| !skipped.contains(edit));
    let deck: Vec<Edit> = allowed.flat_map(|&edit| vec![edit; edit.weight(mode)]).collect();
    // Drawing without putting back spreads the rare edits evenly over a long history.
    let mut hand = Vec::new();
    while builder.steps.len() <= edits {
        if hand.is_empty() {
            hand.clone_from(&deck);
            builder.rng.shuffle(&mut hand);
        }
        hand.pop().unwrap_or(Edit::Unchanged).apply(&mut builder);
    }
    builder.steps.truncate(edits + 1);
    History { name: format!("generated-{seed}"), mode, steps: builder.steps }
}

/// Makes once each kind of edit that falls to this profile. Three histories, one for each profile,
/// so make every kind.
pub fn history_of_each_edit(seed: u64, mode: Mode, skipped: &[Edit]) -> History {
    let mut builder = HistoryBuilder::new(seed, mode.profile);
    let mut edits = share_of(mode);
    edits.retain(|edit| !skipped.contains(edit));
    builder.rng.shuffle(&mut edits);
    edits.into_iter().for_each(|edit| edit.apply(&mut builder));
    History { name: format!("generated-{seed}"), mode, steps: builder.steps }
}

fn share_of(mode: Mode) -> Vec<Edit> {
    let fits = |edit: &Edit| edit.usual_profile() == mode.profile && edit.weight(mode) > 0;
    Edit::VARIANTS.iter().copied().filter(fits).collect()
}

/// Steps that between them hold every template with every choice that it offers, and in each crate.
pub fn showcase(mode: Mode) -> History {
    let steps = (0..).zip([Crate::App, Crate::Mid, Crate::Base]).map(|(knob, krate)| {
        Program::showcase(mode.profile, knob, krate).step("turn every knob, in another crate")
    });
    History { name: "showcase".to_owned(), mode, steps: steps.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Profile, Variant};

    #[test]
    fn the_three_profiles_share_out_every_kind_of_edit() {
        let modes =
            Profile::VARIANTS.iter().map(|&profile| Mode { profile, variant: Variant::Plain });
        assert_eq!(modes.flat_map(share_of).count(), Edit::VARIANTS.len());
    }
}
