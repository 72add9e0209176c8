//! What stays published when lines move between patches.

use serde_json::json;
use xpy_wrapper::Series;

use crate::contributing::commit_all;
use crate::sandbox::{ALPHA, BETA, Sandbox, git, read, write};

#[test]
fn records_pass_to_a_series_only_if_it_gives_the_same_source() {
    let sandbox = Sandbox::new();
    let hash = || Series::load(&sandbox.patches()).unwrap().compiler_hash().unwrap();
    let file = |name: &str| sandbox.checkout().join("results").join(name);
    sandbox.patch("one", &[(ALPHA, "a0", "a1")]);
    sandbox.patch("two", &[(ALPHA, "a1", "a2")]);
    let old = hash();
    let record = |series: &str| json!({"command": "", "outcome": "", "series": series}).to_string();
    let names = ["ours.json", "churn/long/ui.json", "evidence/ui.json", "evidence/check.json"];
    names.iter().for_each(|name| write(&file(name), record(&old)));
    write(&file("evidence/tidy.json"), record("older"));
    let tables = json!([{"name": "ours", "title": "", "flags": [], "results": ["ours.json"]}]);
    write(&file("tables.json"), tables.to_string());
    write(&sandbox.checkout().join("page.md"), "");
    git(&sandbox.checkout(), &["init"]);
    commit_all(&sandbox.checkout(), "Before");
    let publish = ["publish", "page.md", "--same-source-as", "git:HEAD"];

    sandbox.patch("two", &[(ALPHA, "a1", "a3")]);
    sandbox.fails(&publish, &["differ in compiler/alpha.rs", "publish --current"]);
    sandbox.patch("two", &[(ALPHA, "a1", "a2"), (BETA, "b0", "")]);
    sandbox.fails(&publish, &["differ in compiler/beta.rs"]);
    assert_eq!(names.map(|name| read(&file(name))), [&old; 4].map(|it| record(it)));

    sandbox.patch("one", &[(ALPHA, "a0", "a2"), (BETA, "b0", "b1")]);
    sandbox.patch("two", &[(BETA, "b1", "b0"), ("tests/ui/new.rs", "", "a test")]);
    let new = hash();
    assert_ne!(new, old);
    sandbox.ok(&publish);
    assert_eq!(names.map(|name| read(&file(name))), [&new, &new, &new, &old].map(|it| record(it)));
    assert_eq!(read(&file("evidence/tidy.json")), record("older"));
}
