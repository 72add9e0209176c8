//! What `-Zincremental-info` says about a build.

const PREFIX: &str = "[incremental]";
/// The one line of the report that lacks the prefix.
const MISSING_FILE: &str = "incremental: could not find file for work product";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reuse {
    pub(crate) carried_values: bool,
    pub(crate) replayed_partition: bool,
    /// An item slept, or would have but for its verification.
    pub(crate) reused_items: bool,
    pub(crate) compacted: bool,
    /// Why the build started again without the cache, if it did.
    pub(crate) restart: Option<String>,
}

/// Takes the report out of `stderr`. Under threads a line of it can land inside a diagnostic.
pub(super) fn extract(mut stderr: &str) -> (String, Reuse) {
    let (mut rest, mut reuse) = (String::new(), Reuse::default());
    while let Some((before, after)) = stderr.split_once(PREFIX) {
        rest.push_str(before);
        let (line, after) = after.split_once('\n').unwrap_or((after, ""));
        match line.trim().split_once(": ") {
            Some(("query values", text)) if text.starts_with("compacted") => reuse.compacted = true,
            Some(("query values", text)) => {
                let count = text.split_once(" carried").and_then(|(n, _)| n.parse::<u64>().ok());
                reuse.carried_values |= count.is_some_and(|count| count > 0);
            }
            Some(("mono item partition", "replayed")) => reuse.replayed_partition = true,
            Some(("items asleep", text)) => reuse.reused_items |= !text.starts_with("0,"),
            Some(("items awake, to verify", _)) => reuse.reused_items = true,
            Some(("starting again without the cache", cause)) => reuse.restart = Some(cause.into()),
            _ => {}
        }
        stderr = after;
    }
    rest.push_str(stderr);
    (rest.split_inclusive('\n').filter(|line| !line.starts_with(MISSING_FILE)).collect(), reuse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_is_read_and_removed() {
        let stderr = "{\"a\":[incremental] query values: 12 carried, 3 written, 0 dropped\n1}\n\
            [incremental] query values: compacted 4 segments\n\
            [incremental] starting again without the cache: overflow: of a bound\n\
            [incremental] items asleep: 10, of which 0 had HIR loaded\n\
            [incremental]\n[incremental] mono item partition: replayed\n";
        let restart = Some("overflow: of a bound".to_owned());
        let all = Reuse {
            carried_values: true,
            replayed_partition: true,
            reused_items: true,
            compacted: true,
            restart,
        };
        assert_eq!(extract(stderr), ("{\"a\":1}\n".to_owned(), all));
    }

    #[test]
    fn a_build_that_reused_nothing_counts_for_nothing() {
        let stderr = "[incremental] query values: 0 carried, 30 written, 0 dropped\n\
            incremental: could not find file for work product: a.o\n\
            [incremental] items asleep: 0, of which 0 had HIR loaded\n\
            [incremental] mono item partition: computed\n";
        assert_eq!(extract(stderr), (String::new(), Reuse::default()));
    }
}
