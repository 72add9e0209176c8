//! The parts of a series, by the `Topic` and `Needs` trailers of its commit messages.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Context, Result, bail};

use super::Series;
use crate::digest;

/// The file beside the patches that introduces them.
pub const COVER_LETTER: &str = "0000-cover-letter.txt";

/// As in a patch, the generated part of the cover letter follows this line.
const SEPARATOR: &str = "\n---\n";

impl Series {
    /// Each topic once, in the order of the patches.
    pub fn topics(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let topics = self.patches.iter().filter_map(|patch| patch.message.topic.as_deref());
        topics.filter(|&topic| seen.insert(topic)).collect()
    }

    /// The patches up to and including a patch, or the last one of a topic.
    pub fn up_to(&self, wanted: &str) -> Result<Series> {
        let count = self.find(wanted)?.last().map_or(0, |last| last + 1);
        Ok(Series { patches: self.patches[..count].to_vec() })
    }

    /// The patches and topics of a comma-separated list, and all that they need.
    pub fn only(&self, wanted: &str) -> Result<Series> {
        let mut pending = Vec::new();
        for name in wanted.split(',') {
            pending.extend(self.find(name.trim())?);
        }
        let mut chosen = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if chosen.insert(index) {
                pending.extend(self.needs(index)?);
            }
        }
        Ok(Series { patches: chosen.iter().map(|&index| self.patches[index].clone()).collect() })
    }

    /// The hash of the compilers that the topics make alone, which the trailers decide.
    pub fn topics_hash(&self) -> Result<String> {
        let hash = |topic| Ok(self.only(topic)?.compiler_hash().unwrap_or_default());
        self.topics().into_iter().map(hash).collect::<Result<Vec<_>>>().map(digest::short)
    }

    /// The indices of a topic's patches, or that of the patch with this number or part of a name.
    fn find(&self, wanted: &str) -> Result<Vec<usize>> {
        let lowercase = wanted.to_lowercase();
        let indices = 0..self.patches.len();
        let has_topic = |&index: &usize| {
            let topic = self.patches[index].message.topic.as_ref();
            topic.is_some_and(|topic| topic.eq_ignore_ascii_case(wanted))
        };
        let topic: Vec<_> = indices.clone().filter(has_topic).collect();
        let named: Vec<_> = indices
            .filter(|&index| match wanted.parse::<usize>() {
                Ok(number) => number == index + 1,
                Err(_) => self.patches[index].name.to_lowercase().contains(&lowercase),
            })
            .collect();
        let problem = match named.len() {
            _ if !topic.is_empty() => return Ok(topic),
            1 => return Ok(named),
            0 => "no patch or topic",
            _ => "more than one patch",
        };
        let patches = self.patches.iter().map(|patch| patch.name.as_str());
        let listing: String = patches.chain(self.topics()).map(|n| format!("\n  {n}")).collect();
        bail!("`{wanted}` matches {problem}; the series has {}:{listing}", self.patches.len())
    }

    /// The indices of the patches that one names in its `Needs` trailers.
    fn needs(&self, index: usize) -> Result<Vec<usize>> {
        let (earlier, patch) = (&self.patches[..index], &self.patches[index]);
        let find = |subject: &String| {
            earlier.iter().rposition(|other| other.message.subject == *subject).with_context(|| {
                format!(
                    "{} needs \"{subject}\", which is the subject of no patch before it; \
                     correct that trailer of its message",
                    patch.name
                )
            })
        };
        patch.message.needs.iter().map(find).collect()
    }

    /// A cover letter with the introduction of `old`, and a list of these patches.
    pub fn cover_letter(&self, old: &str) -> Result<String> {
        let old = old.replace("\r\n", "\n");
        let introduction = old.split_once(SEPARATOR).map_or(old.trim_end(), |parts| parts.0);
        let mut letter = format!("{introduction}{SEPARATOR}");
        let mut topic = None;
        for (index, patch) in self.patches.iter().enumerate() {
            let message = &patch.message;
            if topic.replace(&message.topic) != Some(&message.topic) {
                writeln!(letter, "\n{}", message.topic.as_deref().unwrap_or("(no topic)"))?;
            }
            write!(letter, "{:4}  {}", index + 1, message.subject)?;
            let needs: Vec<_> = self.needs(index)?.iter().map(|n| (n + 1).to_string()).collect();
            if !needs.is_empty() {
                write!(letter, " (needs {})", needs.join(", "))?;
            }
            letter.push('\n');
        }
        Ok(letter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Patch;

    fn series() -> Series {
        let patch = |(name, trailers): (&str, &str)| {
            let text = format!(
                "From 0\nSubject: [PATCH] Do\n {name}\n\nNeeds: no trailer.\n\n{trailers}\n---\n\
                 diff --git a/x b/x\nnew file mode 100644\n"
            );
            Patch::parse(name, text.as_bytes()).unwrap()
        };
        let patches = [
            ("a", "Topic: fixes"),
            ("ab", "Topic: fixes"),
            ("c", "Topic: speed\nNeeds: Do a"),
            ("d", "topic:  speed\nNeeds: Do c"),
            ("e", "Needs: Do z"),
        ];
        Series { patches: patches.map(patch).into() }
    }

    fn names(series: Result<Series>) -> String {
        match series {
            Ok(series) => series.patches.iter().map(|p| &*p.name).collect::<Vec<_>>().join(" "),
            Err(error) => error.to_string().split(';').next().unwrap().to_owned(),
        }
    }

    #[test]
    fn a_prefix_ends_at_a_number_a_part_of_a_name_or_a_topic() {
        for (wanted, expected) in [
            ("0001", "a"),
            ("AB", "a ab"),
            ("speed", "a ab c d"),
            ("a", "`a` matches more than one patch"),
            ("6", "`6` matches no patch or topic"),
            ("0", "`0` matches no patch or topic"),
        ] {
            assert_eq!(names(series().up_to(wanted)), expected);
        }
    }

    #[test]
    fn a_subset_has_what_its_patches_need() {
        for (wanted, expected) in [
            ("2", "ab"),
            ("4", "a c d"),
            ("Speed", "a c d"),
            ("c, 2", "a ab c"),
            ("2,", "`` matches more than one patch"),
            ("5", "e needs \"Do z\", which is the subject of no patch before it"),
        ] {
            assert_eq!(names(series().only(wanted)), expected);
        }
    }

    #[test]
    fn the_cover_letter_keeps_its_introduction() {
        let letter = series().up_to("c").unwrap().cover_letter("Hello.\r\n---\r\nstale\r\n");
        let expected =
            "Hello.\n---\n\nfixes\n   1  Do a\n   2  Do ab\n\nspeed\n   3  Do c (needs 1)\n";
        assert_eq!(letter.unwrap(), expected);
    }
}
