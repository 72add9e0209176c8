//! The real toolchain that `evergreen link` makes, used as its users do.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const LIBRARY: &str = "\
/// ```
/// assert_eq!(tried::double(2), 4);
/// ```
pub fn double(number: u32) -> u32 { number*2 }
";
const PROGRAM: &str = "fn main() {\n    println!(\"{}\", tried::double(21));\n}\n";

/// The states that one module goes through, with something that clippy or rustdoc then says.
const EDITS: &[(&str, &str)] = &[
    ("pub fn one(v: &Vec<u8>) -> usize { v.len() }\n", "ptr_arg"),
    ("// moved\n\npub fn one(v: &Vec<u8>) -> usize { v.len() }\n", "src/module.rs:3"),
    ("/// [`Missing`]\npub fn one(v: &[u8]) -> bool { v.len() == 0 }\n", "unresolved link"),
    ("/// [`Missing`]\npub fn one(v: &[u8]) -> bool { v.len() == 0 }\n", "len_zero"),
    ("#[expect(clippy::len_zero)]\npub fn one(v: &[u8]) -> bool { v.len() == 1 }\n", "unfulfilled"),
    (
        "#[derive(Clone, Copy)]\npub struct Missing;\nfn one() { let _ = Missing.clone(); }\n",
        "Copy",
    ),
    ("pub struct Missing;\nfn one() { return; }\n", "never used"),
];

/// A new package, and a rustup home that has nothing but the linked toolchain.
struct Project {
    root: TempDir,
    sysroot: PathBuf,
}

impl Project {
    fn new() -> Project {
        let mut project = Project { root: tempfile::tempdir().unwrap(), sysroot: PathBuf::new() };
        let mut link = project.command(env!("CARGO_BIN_EXE_evergreen"));
        let printed = run(link.arg("link").current_dir(env!("CARGO_MANIFEST_DIR")));
        project.sysroot = printed.lines().next().unwrap().into();
        project.cargo("init --lib --name tried --vcs none");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        // What the cargo and rustup around this test have set for their own toolchain.
        for name in ["CARGO", "CARGO_TARGET_DIR", "LD_LIBRARY_PATH", "RUSTUP_TOOLCHAIN"] {
            command.env_remove(name);
        }
        command.env("RUSTUP_HOME", self.path("rustup")).current_dir(self.path(""));
        command
    }

    #[track_caller]
    fn cargo(&self, words: &str) -> String {
        run(self.command("cargo").arg("+evergreen").args(words.split(' ')))
    }
}

/// What a command that must succeed prints: its standard output, and then its errors.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{command:?}: {printed}");
    printed
}

#[test]
#[ignore = "builds the toolchain, which takes over an hour"]
fn every_tool_works_on_a_new_package() {
    let project = Project::new();
    fs::write(project.path("src/lib.rs"), LIBRARY).unwrap();
    fs::write(project.path("src/main.rs"), PROGRAM).unwrap();
    assert!(project.cargo("--version").starts_with("cargo 1.99"));
    project.cargo("fmt");
    assert!(fs::read_to_string(project.path("src/lib.rs")).unwrap().contains("    number * 2\n"));
    project.cargo("check");
    project.cargo("clippy -- -Dwarnings");
    assert!(project.cargo("test --doc").contains("1 passed"));
    project.cargo("doc");
    assert!(project.path("target/doc/tried/fn.double.html").is_file());
    assert_eq!(project.cargo("run --quiet"), "42\n");
    let comment = run(project.command("readelf").args(["-p", ".comment", "target/debug/tried"]));
    assert!(comment.contains("LLD"), "{comment}");

    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let llvm = |name: &str, words: &str| {
        let program = project.sysroot.join("lib/rustlib").join(&host).join("bin").join(name);
        run(project.command(program).args(words.split(' ')))
    };
    let mut covered = project.command("cargo");
    covered.env("RUSTFLAGS", "-Cinstrument-coverage").env("LLVM_PROFILE_FILE", "run.profraw");
    run(covered.args(["+evergreen", "run"]));
    llvm("llvm-profdata", "merge run.profraw -o run.profdata");
    let lines = llvm("llvm-cov", "show target/debug/tried -instr-profile run.profdata");
    assert!(lines.contains("1|    number * 2"), "{lines}");

    let mut server = project.command(project.sysroot.join("libexec/rust-analyzer-proc-macro-srv"));
    run(server.env("RUST_ANALYZER_INTERNALS_DO_NOT_USE", "this is unstable"));

    // An error quotes the library from rust-src.
    fs::write(project.path("src/main.rs"), "fn main() { let _: Option<u8> = Some(); }").unwrap();
    let error = project.command("cargo").args(["+evergreen", "check"]).output().unwrap().stderr;
    let error = String::from_utf8(error).unwrap();
    assert!(error.contains("lib/rustlib/src/rust/library/core/src/option.rs"), "{error}");
}

#[test]
#[ignore = "builds the toolchain, which takes over an hour"]
fn clippy_and_rustdoc_print_the_same_warm_as_clean() {
    let project = Project::new();
    let library = "pub mod module;\npub fn two(text: &String) -> usize { return text.len(); }\n";
    fs::write(project.path("src/lib.rs"), library).unwrap();
    for (module, expected) in EDITS {
        fs::write(project.path("src/module.rs"), module).unwrap();
        let messages = |target: &str| {
            let run = |verb| project.cargo(&format!("{verb} --quiet --target-dir {target}"));
            ["clippy", "doc"].map(run).concat()
        };
        let warm = messages("warm");
        assert!(project.path("warm/debug/incremental").read_dir().unwrap().next().is_some());
        assert!(warm.contains(expected), "{warm}");
        assert_eq!(warm, messages("clean"), "{module}");
        fs::remove_dir_all(project.path("clean")).unwrap();
    }
}
