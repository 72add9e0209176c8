//! The list of verbs in `--help`, grouped by who uses them. clap has no headings for subcommands.

use clap::Command;

const GROUPS: &[(&str, &[&str])] = &[
    (
        "To try the patched compiler",
        &["doctor", "link", "build", "which", "test", "fetch", "clean"],
    ),
    ("To measure and check compilers", &["ab", "report", "explain", "reproduce", "churn"]),
    ("To spread a run over machines", &["pack", "unpack", "merge"]),
    ("To change the series", &["series", "edit", "export", "x", "check", "apply", "publish"]),
];

pub fn with_grouped_verbs(command: Command) -> Command {
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, verbs) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for verb in *verbs {
            let about = command.find_subcommand(verb).and_then(Command::get_about);
            let about = about.expect("each verb of a group exists and is described");
            template += &format!("  {literal}{verb:10}{literal:#} {about}\n");
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_verb_is_in_one_group() {
        let command = crate::Cli::command();
        let mut verbs: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|group| group.1).copied().collect();
        verbs.sort();
        grouped.sort();
        assert_eq!(grouped, verbs);
    }
}
