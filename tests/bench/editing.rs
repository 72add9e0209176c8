//! An edit applies where git made it, and reaches the measured crate.

use crate::lab::{Lab, counts, expect, prepending};

const EDITED: &str =
    "old --benchmarks tiny --edits mine --scenarios incr-patched --counter cachegrind";
const LINE: &str = "pub struct One;";
const UNREACHED: &str =
    "the edit changes nothing that the measured crate (src/lib.rs) is built from";

#[test]
fn an_edit_that_changes_nothing_of_the_measured_crate_is_an_error() {
    let lab = Lab::with_library(&format!("{LINE}\n"));
    lab.write("tiny/src/main.rs", "fn main() {}\n");
    let same = format!("--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -1 +1 @@\n-{LINE}\n+{LINE}\n");
    for (patch, reason) in [
        (String::new(), "0-edit.patch changes no file"),
        ("diff --git a/x b/x\nold mode 100644\nnew mode 100755\n".to_owned(), "changes no file"),
        (prepending("../x.rs", LINE, "//"), "names a file outside its folder"),
        (prepending("src/main.rs", "fn main() {}", "struct Two;"), UNREACHED),
        ("--- /dev/null\n+++ b/src/unused.rs\n@@ -0,0 +1 @@\n+//\n".to_owned(), UNREACHED),
        (same, UNREACHED),
    ] {
        lab.write("mine/0-edit.patch", patch);
        expect(&mut lab.ab(EDITED), 1, &[reason]);
    }
}

#[test]
fn a_diff_from_the_repositorys_root_applies_to_a_copy_of_all_that_it_names() {
    let lab = Lab::with_library(&format!("{LINE}\n"));
    lab.append("tiny/Cargo.toml", "[dependencies]\nfar.path = \"../far\"\n");
    lab.write(".git/HEAD", "");
    lab.write("README.md", "Title\n");
    lab.write("far/Cargo.toml", "[package]\nname = \"far\"\nedition = \"2021\"\n");
    lab.write("far/src/lib.rs", format!("{LINE}\n"));
    let own = prepending("tiny/src/lib.rs", LINE, "//");
    lab.write("mine/0-own.patch", prepending("README.md", "Title", "More") + &own);
    lab.write("mine/1-far.patch", prepending("far/src/lib.rs", LINE, "pub struct Two;"));
    let edited = 2005 + LINE.len() as u64 + 4;
    assert_eq!(counts(&lab.measure(EDITED), 0), [Some(edited); 2]);
    assert_eq!(
        [lab.read("README.md"), lab.read("far/src/lib.rs")],
        ["Title\n", &format!("{LINE}\n")]
    );
    assert!(!lab.counts_again(&mut lab.ab(EDITED)), "the edits were not taken back");
}

#[test]
fn the_edited_dependency_is_built_incrementally_before_the_edit_and_after() {
    let lab = Lab::new();
    lab.measure("old --benchmarks tiny --scenarios incr-dependency --counter cachegrind");
    let calls = lab.take("compiled");
    let helper = calls.iter().filter(|call| call.contains("--crate-name helper "));
    let incremental = Vec::from_iter(helper.map(|call| call.contains("-Cincremental=")));
    assert!(incremental.ends_with(&[true, true]), "{calls:#?}");
}
