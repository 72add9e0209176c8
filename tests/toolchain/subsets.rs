//! That each patch and topic of this repository's series applies with only what it says it needs.
//!
//! This takes no download. The patches themselves show every line of rustc that applying them
//! reads, so a stand-in for the source is made of those lines.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use xpy_wrapper::{COVER_LETTER, Series};

use crate::sandbox::{read, write};

fn folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/patches"))
}

/// A file of rustc, as far as the patches have shown it.
#[derive(Default)]
struct File {
    stock: Vec<String>,
    /// For each line after the patches so far, its index in `stock`, unless a patch added it.
    origins: Vec<Option<usize>>,
}

impl File {
    fn follow(&mut self, hunk: &str) {
        let (header, lines) = hunk.split_once('\n').unwrap();
        let start = header.split(['+', ',', ' ']).skip_while(|part| !part.is_empty()).nth(1);
        let mut at = start.unwrap().parse::<usize>().unwrap().saturating_sub(1);
        for line in lines.lines().filter(|line| line.starts_with([' ', '-', '+'])) {
            let (sign, text) = line.split_at(1);
            while self.origins.len() < at + usize::from(sign != "+") {
                self.origins.push(Some(self.stock.len()));
                self.stock.push("a line that no patch shows".to_owned());
            }
            if sign == "+" {
                self.origins.insert(at, None);
            } else if let Some(index) = self.origins[at] {
                text.clone_into(&mut self.stock[index]);
            }
            if sign == "-" {
                self.origins.remove(at);
            } else {
                at += 1;
            }
        }
    }
}

fn stand_in_for_stock(series: &Series) -> BTreeMap<String, String> {
    // By its path after the patches so far, each file and the path that it started with.
    let mut files = BTreeMap::<String, (String, File)>::new();
    for patch in &series.patches {
        for diff in read(&folder().join(&patch.name)).split("\ndiff --git a/").skip(1) {
            let (old, new) = diff.lines().next().unwrap().split_once(" b/").unwrap();
            let (start, mut file) = files.remove(old).unwrap_or((old.to_owned(), File::default()));
            diff.split("\n@@ ").skip(1).for_each(|hunk| file.follow(hunk));
            files.insert(new.to_owned(), (start, file));
        }
    }
    let of_stock = files.into_values().filter(|(_, file)| !file.stock.is_empty());
    of_stock.map(|(path, file)| (path, file.stock.join("\n") + "\n")).collect()
}

#[test]
fn each_patch_and_topic_applies_with_only_what_it_needs() {
    let series = Series::load(folder()).unwrap();
    let stock = stand_in_for_stock(&series);
    let applies = |subset: &Series| {
        let tree = tempfile::tempdir().unwrap();
        stock.iter().for_each(|(path, text)| write(&tree.path().join(path), text));
        let mut git = Command::new("git");
        git.current_dir(&tree).env("GIT_CEILING_DIRECTORIES", tree.path().parent().unwrap());
        git.arg("apply").args(subset.patches.iter().map(|patch| folder().join(&patch.name)));
        let output = git.output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr)) }
    };

    let numbers = (1..=series.patches.len()).map(|number| number.to_string());
    for part in numbers.chain(series.topics().into_iter().map(str::to_owned)) {
        assert_eq!(applies(&series.only(&part).unwrap()), Ok(()), "only:{part} lacks a `Needs`");
    }

    let mut without_needs = series.clone();
    without_needs.patches.retain(|patch| patch.message.topic.as_deref() != Some("fixes"));
    assert!(applies(&without_needs).is_err());
}

#[test]
fn the_patches_are_in_topics_and_the_cover_letter_lists_them() {
    let series = Series::load(folder()).unwrap();
    let mut topics: Vec<_> = series.patches.iter().map(|p| p.message.topic.as_deref()).collect();
    topics.dedup();
    assert_eq!(topics, series.topics().into_iter().map(Some).collect::<Vec<_>>());

    let letter = read(&folder().join(COVER_LETTER));
    assert_eq!(series.cover_letter(&letter).unwrap(), letter, "run `evergreen export`");
}
