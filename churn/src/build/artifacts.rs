//! Output files, freed of what is random in every build.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use object::read::archive::ArchiveFile;
use regex::bytes::Regex;

use crate::files::{self, Files};

/// rustc may name an object `CRATE.UNIT.RANDOM.rcgu.o`, and names the file for a long type after
/// the type's address.
static RANDOM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\.[0-9a-z]{7}(\.rcgu\.)|(long-type-)[0-9]+").expect("the pattern is valid")
});

/// Reads an output directory. An archive becomes its members and a list of them.
pub(super) fn collect(dir: &Path) -> Result<Files> {
    let mut artifacts = Files::new();
    let mut found: Vec<_> = (files::read_all(dir)?.into_iter())
        .map(|(path, bytes)| (mask_random_suffixes(&path.to_string_lossy()), bytes))
        .collect();
    // Names that differ only in what is masked are still several, in the order of their contents.
    found.sort();
    for (mut name, bytes) in found {
        while artifacts.contains_key(Path::new(&name)) {
            name += " again";
        }
        if name.ends_with(".mm_profdata") {
            artifacts.insert("self-profile".into(), summarize_profile(&bytes));
        } else if let Some(members) = members(&name, &bytes) {
            artifacts.extend(members);
        } else {
            artifacts.insert(name.into(), bytes);
        }
    }
    Ok(artifacts)
}

/// Takes away the file that `-Zprofile-closures` leaves in the working directory.
pub(super) fn closure_profile(dir: &Path, pid: u32) -> Option<(PathBuf, Arc<[u8]>)> {
    let path = dir.join(format!("closure_profile_{pid}.csv"));
    let text = fs::read_to_string(&path).ok()?;
    fs::remove_file(path).ok()?;
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    Some(("closure_profile.csv".into(), lines.join("\n").into_bytes().into()))
}

pub(super) fn mask_random_suffixes(text: &str) -> String {
    String::from_utf8_lossy(&masked(text.as_bytes())).into_owned()
}

fn masked(bytes: &[u8]) -> Cow<'_, [u8]> {
    RANDOM.replace_all(bytes, b"$2._______$1")
}

fn members(archive: &str, bytes: &[u8]) -> Option<Files> {
    let (mut members, mut list) = (Files::new(), String::new());
    for member in ArchiveFile::parse(bytes).ok()?.members() {
        let member = member.ok()?;
        let name = mask_random_suffixes(&String::from_utf8_lossy(member.name()));
        let data = member.data(bytes).ok()?;
        // This member lists the objects by name.
        let data = if name.ends_with("-link") { masked(data).into() } else { data.into() };
        members.insert(format!("{archive}({name})").into(), data);
        list += &format!("{name}\n");
    }
    members.insert(archive.into(), list.into_bytes().into());
    Some(members)
}

/// Timings differ from run to run; whether the sizes of the codegen units are there does not.
fn summarize_profile(bytes: &[u8]) -> Arc<[u8]> {
    let present = String::from_utf8_lossy(bytes).contains("codegen_unit_size_estimate");
    format!("records codegen unit sizes: {present}\n").into_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_random_part_of_a_name_is_masked() {
        assert_eq!(
            mask_random_suffixes("m.e5t9f6bwc.1azsqg8.rcgu.o"),
            "m.e5t9f6bwc._______.rcgu.o"
        );
        assert_eq!(mask_random_suffixes("m.e5t9f6bwc.rcgu.o"), "m.e5t9f6bwc.rcgu.o");
    }

    #[test]
    fn random_names_do_not_decide_which_files_are_compared() {
        let outputs = |first: &str, second: &str| {
            let dir = tempfile::tempdir().unwrap();
            fs::write(dir.path().join("app.long-type-1.txt"), first).unwrap();
            fs::write(dir.path().join("app.long-type-2.txt"), second).unwrap();
            collect(dir.path()).unwrap()
        };
        assert_eq!(outputs("a", "b"), outputs("b", "a"));
        assert_ne!(outputs("a", "b"), outputs("b", "b"));
    }
}
