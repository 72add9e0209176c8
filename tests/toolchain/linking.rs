use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::{ALPHA, Sandbox, bare_tools, failure, read, success, write};

/// Has one patch, an LLVM with lld and the profiler runtime, and a rustup that notes its calls.
fn with_rustup() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.patch("one", &[(ALPHA, "a0", "a1"), ("library/core/lib.rs", "core", "patched core")]);
    sandbox.script("bin/lld", "");
    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    write(&sandbox.path(&format!("lib/clang/22/lib/{host}/libclang_rt.profile.a")), "");
    sandbox.script("bin/rustup", r#"echo "rustup $*" >> "$FAKE_CALLS""#);
    sandbox
}

fn link(sandbox: &Sandbox, args: &[&str]) -> PathBuf {
    sandbox.ok(&[&["link"], args].concat()).into()
}

#[test]
fn link_builds_for_speed_once_and_leaves_the_measured_compiler_alone() {
    let sandbox = with_rustup();
    let sysroot = link(&sandbox, &[]);
    let registered = format!("rustup toolchain link evergreen {}", sysroot.display());
    assert_eq!(sandbox.calls(), ["compile alpha beta", "compile", "tools", &registered]);
    assert_eq!(link(&sandbox, &["patched"]), sysroot);
    assert_eq!(sandbox.calls(), [registered]);
    assert_eq!(read(&sysroot.join("lib/rustlib/src/rust/library/core/lib.rs")), "patched core\n");
    assert!(sysroot.join("bin/cargo").is_file() && sysroot.join("bin/rustdoc").is_file());

    let measured = PathBuf::from(sandbox.ok(&["which", "patched", "--build-config", "dist"]));
    assert_eq!(measured.parent().unwrap().read_dir().unwrap().count(), 1);
    let inode = |path: &Path| path.metadata().unwrap().ino();
    assert_eq!(inode(&measured), inode(&sysroot.join("bin/rustc")));
}

#[test]
fn each_side_has_its_own_name_and_opt_reuses_the_compiler_of_ab() {
    let sandbox = with_rustup();
    sandbox.ok(&["build", "patched"]);
    sandbox.calls();
    for (args, name) in [
        (&["patched:one"][..], "evergreen-patched-one"),
        (&["./patches"], "evergreen-patches"),
        (&["--name", "quick"], "quick"),
    ] {
        link(&sandbox, &[args, &["--build-config", "opt"]].concat());
        let calls = sandbox.calls();
        assert!(!calls.iter().any(|call| call.contains("alpha")), "{calls:?}");
        assert_eq!(calls.last().unwrap().split(' ').nth(3), Some(name));
    }
}

#[test]
fn without_rustup_link_prints_what_a_shell_needs() {
    let sandbox = with_rustup();
    std::fs::remove_file(sandbox.path("bin/rustup")).unwrap();
    let tools = bare_tools(&sandbox);
    sandbox.script("tools/make", "");
    let mut link = sandbox.command(&["link"]);
    link.env("EVERGREEN_CACHE", sandbox.path("$cache(1)"));
    failure(link.env("PATH", &tools), &["apt install perl"]);
    assert!(sandbox.calls().is_empty());

    sandbox.script("tools/perl", "");
    let script = format!("{}\ncargo; \"$RUSTDOC\"", success(&mut link));
    assert_eq!(success(Command::new("sh").args(["-c", &script])), "cargo with a1 b0\nrustdoc");
}

#[test]
fn a_build_that_stopped_in_the_tools_keeps_the_compiler() {
    let sandbox = with_rustup();
    failure(sandbox.command(&["link"]).env("FAKE_TOOLS_FAIL", "1"), &["the disk is full"]);
    assert_eq!(sandbox.calls(), ["compile alpha beta", "compile"]);
    link(&sandbox, &[]);
    assert_eq!(sandbox.calls()[..2], ["compile", "tools"]);
}

#[test]
fn an_archive_carries_the_tools() {
    let sandbox = with_rustup();
    link(&sandbox, &[]);
    sandbox.ok(&["pack", "patched", "all.tar"]);
    for has_compiler in [false, true] {
        sandbox.ok(&["clean", "--all"]);
        if has_compiler {
            sandbox.ok(&["build", "patched", "--build-config", "dist"]);
        }
        sandbox.calls();
        sandbox.ok(&["unpack", "all.tar"]);
        assert!(link(&sandbox, &[]).join("bin/cargo").is_file());
        assert_eq!(sandbox.calls().len(), 1);
    }
}

#[test]
fn what_cannot_be_linked_is_refused_before_the_build() {
    let sandbox = with_rustup();
    sandbox.fails(&["link", "stage0"], &["stage0 is a finished compiler"]);
    for name in ["stable", "a b", "-x", "1.99"] {
        let status = sandbox.command(&["link", &format!("--name={name}")]).output().unwrap().status;
        assert_eq!(status.code(), Some(2), "{name}");
    }
    std::fs::remove_file(sandbox.path("bin/lld")).unwrap();
    sandbox.fails(&["link"], &["apt install lld-22"]);
    assert!(sandbox.calls().is_empty());
}

#[test]
fn a_compiler_gets_lld_and_the_profiler_runtime_when_its_llvm_has_them() {
    let settings = |sandbox: &Sandbox| {
        sandbox.ok(&["build", "base"]);
        read(&sandbox.cache().join("opt.toml"))
    };
    let sandbox = with_rustup();
    let with = settings(&sandbox);
    for line in ["\nlld = true", "override-lld = \"external\"", "libclang_rt.profile.a\""] {
        assert!(with.contains(line), "{with}");
    }
    std::fs::remove_file(sandbox.path("bin/lld")).unwrap();
    let without = settings(&sandbox);
    assert!(without.contains("\nlld = false") && !without.contains("override-lld"), "{without}");
}
