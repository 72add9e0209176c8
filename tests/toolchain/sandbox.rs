//! A temporary folder with a tarball, a checkout and a cache, and `evergreen` pointed at them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use xpy_wrapper::PIN;

pub const ALPHA: &str = "compiler/alpha.rs";
pub const BETA: &str = "compiler/beta.rs";

const SOURCE: &[(&str, &str)] = &[
    ("x.py", include_str!("fake_x.py")),
    ("git-commit-hash", PIN.commit),
    ("src/version", PIN.version),
    ("Cargo.toml", "[workspace]\nmembers = [\n  \"src/tools/miri\",\n]\n"),
    ("Cargo.lock", "miri\n"),
    ("vendor/pruned", ""),
    ("library/core/lib.rs", "core\n"),
    ("src/etc/rust-gdb", ""),
    (ALPHA, "a0\n"),
    (BETA, "b0\n"),
    ("tests/incremental/old.rs", "passes\n"),
    ("tests/codegen-units/old.rs", "passes\n"),
    ("tests/run-make/incr-old/rmake.rs", ""),
    ("tests/run-make/other/rmake.rs", ""),
    ("tests/ui/warm.rs", "//@[one] incremental\n"),
    ("tests/ui/cold.rs", "// not incremental\n"),
];

pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let sandbox = Sandbox { root: tempfile::tempdir().unwrap() };
        for (path, text) in SOURCE {
            write(&sandbox.path("rust").join(path), text);
        }
        sandbox.make_tarball();
        sandbox.script("stage0/bin/rustc", "echo rustc 1.98.0");
        sandbox.script("stage0/bin/cargo", r#"echo "cargo $1 $5" >> "$FAKE_CALLS""#);
        sandbox.script("bin/llvm-config-22", "echo shared");
        write(&sandbox.checkout().join("x.py-wrapper/Cargo.toml"), "");
        write(&sandbox.patches().join("series"), "");
        sandbox
    }

    pub fn make_tarball(&self) {
        let mut tar = Command::new("tar");
        success(tar.current_dir(self.path("")).args(["-cf", "source.tar", "rust"]));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn checkout(&self) -> PathBuf {
        self.path("my checkout 常緑")
    }

    pub fn patches(&self) -> PathBuf {
        self.checkout().join("patches")
    }

    pub fn cache(&self) -> PathBuf {
        self.path("кэш")
    }

    pub fn script(&self, name: &str, body: &str) {
        write(&self.path(name), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Lists a patch of `(path, old line, new line)` changes; an empty old line adds the file,
    /// and an empty new line deletes it.
    pub fn patch(&self, name: &str, changes: &[(&str, &str, &str)]) {
        let mut text = format!(
            "From {:040} Mon Sep 17 00:00:00 2001\nFrom: Evergreen <evergreen@localhost>\n\
             Date: Thu, 1 Jan 2026 00:00:00 +0000\nSubject: [PATCH] Do {name}\n\nThe reason.\n---\n",
            0
        );
        for (path, old, new) in changes {
            text += &format!("diff --git a/{path} b/{path}\n");
            text += &match *old {
                "" => format!(
                    "new file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{new}\n"
                ),
                old if new.is_empty() => format!(
                    "deleted file mode 100644\n--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{old}\n"
                ),
                old => format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"),
            };
        }
        let file = self.patches().join(format!("{name}.patch"));
        if !file.exists() {
            let order = self.patches().join("series");
            write(&order, format!("{}{name}.patch\n", read(&order)));
        }
        write(&file, text);
    }

    /// Ends the message of a listed patch with these lines.
    pub fn trailers(&self, name: &str, trailers: &str) {
        let file = self.patches().join(format!("{name}.patch"));
        write(&file, read(&file).replacen("\n---\n", &format!("\n\n{trailers}\n---\n"), 1));
    }

    /// `evergreen` with nothing supplied, so that it would download.
    pub fn bare(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evergreen"));
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy().to_lowercase();
            if text.starts_with("evergreen_") || text.ends_with("_proxy") {
                command.env_remove(name);
            }
        }
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.args(args).current_dir(self.checkout()).env("PATH", path);
        command.env("EVERGREEN_CACHE", self.cache()).env("FAKE_CALLS", self.path("calls"));
        command.env("RUSTFLAGS", "--must-not-reach-x.py");
        command
    }

    /// `evergreen` with a local tarball, stage 0 and LLVM.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.bare(args);
        command.env("EVERGREEN_SOURCE_TARBALL", self.path("source.tar"));
        command.env("EVERGREEN_STAGE0", self.path("stage0"));
        command.env("EVERGREEN_LLVM_CONFIG", self.path("bin/llvm-config-22"));
        command
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        success(&mut self.command(args))
    }

    #[track_caller]
    pub fn fails(&self, args: &[&str], expected: &[&str]) {
        failure(&mut self.command(args), expected);
    }

    /// What the side's compiler says that it was built from.
    #[track_caller]
    pub fn built_from(&self, side: &str) -> String {
        success(&mut Command::new(self.ok(&["build", side])))
    }

    /// Waits until x.py has begun a call with this word, and returns the rest of that call.
    pub fn wait_for(&self, word: &str) -> String {
        let start = Instant::now();
        loop {
            let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
            if let Some(rest) = calls.strip_prefix(word).and_then(|rest| rest.strip_suffix('\n')) {
                return rest.trim().to_owned();
            }
            assert!(start.elapsed() < Duration::from_secs(60), "x.py never started");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// What x.py has done since this was last asked.
    pub fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        write(&self.path("calls"), "");
        calls.lines().map(str::to_owned).collect()
    }
}

/// A folder for `PATH` with what a build needs, but with no LLVM and no apt.
pub fn bare_tools(sandbox: &Sandbox) -> PathBuf {
    let tools = sandbox.path("tools");
    fs::create_dir(&tools).unwrap();
    let python = success(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    symlink(python, tools.join("python3")).unwrap();
    for name in ["cp", "dirname", "git", "ldd", "tar"] {
        let path = success(Command::new("sh").args(["-c", "command -v $0", name]));
        symlink(path, tools.join(name)).unwrap();
    }
    tools
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

#[track_caller]
pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[track_caller]
pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_EDITOR", "true");
    success(git.args(["-c", "user.name=Test", "-c", "user.email=test@localhost"]).args(args))
}

#[track_caller]
pub fn success(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{status}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap().trim_end().to_owned()
}

#[track_caller]
pub fn failure(command: &mut Command, expected: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    for part in expected {
        assert!(message.contains(part), "no `{part}` in: {message}");
    }
}
