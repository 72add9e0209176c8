//! The table of rustc's options in `options.txt`.

use strum::{Display, VariantArray};

use crate::mode::Profile;

const TABLE: &str = include_str!("../../../options.txt");

/// The beginnings of options that would keep a library from being found or linked.
const FOR_PROGRAMS: &[&str] = &["--emit", "-Cextra-filename"];

/// A section of the table, which says what each holds.
#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum OptionKind {
    Untracked,
    Report,
    Trace,
    Lint,
    Tracked,
    Checksum,
}

impl OptionKind {
    /// Each choice is one or more arguments, with spaces between them.
    pub(super) fn choices(self, profile: Profile, is_library: bool) -> Vec<&'static str> {
        let has = |choice: &str, start| choice.split(' ').any(|word| word.starts_with(start));
        let fits = |choice: &&str| {
            !(is_library && FOR_PROGRAMS.iter().any(|start| has(choice, *start))
                || profile == Profile::Check && has(choice, "--emit"))
        };
        let heading = format!("[{self}]");
        let section = TABLE.lines().skip_while(|line| *line != heading).skip(1);
        section.take_while(|line| !line.is_empty()).filter(fits).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_a_choice_of_some_kind() {
        let kinds = OptionKind::VARIANTS.iter();
        let choices: Vec<_> = kinds.flat_map(|kind| kind.choices(Profile::Debug, false)).collect();
        assert_eq!(choices, Vec::from_iter(TABLE.lines().filter(|line| line.starts_with('-'))));
    }
}
