use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use xpy_wrapper::PIN;

use crate::sandbox::{ALPHA, Sandbox, bare_tools, failure, read, success, write};

/// Serves the sandbox's tarball on loopback as upstream would; returns the URL and checksum file.
fn serve(sandbox: &Sandbox) -> (String, PathBuf) {
    let root = sandbox.path("server");
    let tarball = root.join(format!("dist/rustc-{}-src.tar.xz", PIN.version));
    let mut xz = Command::new("xz");
    write(&tarball, xz.args(["-0c"]).arg(sandbox.path("source.tar")).output().unwrap().stdout);
    let checksum = tarball.with_extension("xz.sha256");
    write(&checksum, success(Command::new("sha256sum").arg(&tarball)));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) =
                match std::fs::read(root.join(&request[0].split(' ').nth(1).unwrap()[1..])) {
                    Ok(body) => ("200 OK", body),
                    Err(_) => ("404 Not Found", Vec::new()),
                };
            write!(stream, "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    (url, checksum)
}

/// An apt whose mirror has this version of rustc, and whose tarball is not the pinned one.
fn fake_apt(sandbox: &Sandbox, version: &str) {
    sandbox.script("bin/apt-cache", &format!("echo ' rustc | {version} | file:/mirror'"));
    sandbox.script(
        "bin/apt-get",
        r#"case "$*" in
indextargets*) echo file:/mirror/ bookworm main;;
*" source "*) echo tampered > rustc_1.99.1+dfsg1.orig.tar.xz;;
esac"#,
    );
}

#[test]
fn a_mirror_without_the_pin_leads_upstream() {
    let sandbox = Sandbox::new();
    let (url, _) = serve(&sandbox);
    fake_apt(&sandbox, "1.100.0+dfsg1-1");
    success(&mut sandbox.bare(&["fetch", "--dist-server", &url]));
    let rustc = success(&mut sandbox.bare(&["build", "base", "--dist-server", &url]));
    assert_eq!(success(&mut Command::new(rustc)), "a0 b0");

    let config = read(&sandbox.cache().join("opt.toml"));
    assert!(!config.contains("\nrustc = ") && config.contains("llvm-config-22"), "{config}");
    failure(&mut sandbox.bare(&["build", "base", "--route", "debian"]), &["upstream route"]);
}

#[test]
fn fetch_gets_the_crates_of_every_workspace_for_both_sides() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["fetch"]);
    let one_side = ["src/bootstrap/Cargo.toml", "library/Cargo.toml", "Cargo.toml"]
        .map(|manifest| format!("cargo fetch {manifest}"));
    assert_eq!(sandbox.calls(), [one_side.clone(), one_side].concat());
}

#[test]
fn upstreams_ci_build_of_llvm_is_the_last_resort() {
    let apt = |mirror: &str, install: &str| {
        format!(
            r#"for word; do case $word in *Cache::archives=*) archives=${{word##*=}};; esac; done
case "$*" in
indextargets*) echo {mirror} main;;
*" install "*) {install};;
esac"#
        )
    };
    let serve = r#": > "$archives/llvm.deb""#;
    let llvm_config = |version: &str| format!(r#"[ "$1" = --version ] && echo {version} || :"#);
    let (packaged, ci_build) = ("llvm-22/bin/llvm-config", "download-ci-llvm = true");
    for (tool, script, expected) in [
        ("llvm-config", llvm_config("22.1.0"), "tools/llvm-config"),
        ("llvm-config", llvm_config("18.1.3"), ci_build),
        ("apt-get", apt("file:/debian/ bookworm", serve), packaged),
        ("apt-get", apt("file:/ubuntu/ resolute", serve), packaged),
        ("apt-get", apt("file:/ubuntu/ noble", "exit 100"), ci_build),
    ] {
        let sandbox = Sandbox::new();
        let tools = bare_tools(&sandbox);
        sandbox.script(&format!("tools/{tool}"), &script);
        sandbox.script("tools/dpkg-deb", "");
        let build = || {
            let flags = ["--route=upstream", "--source-tarball=../source.tar"];
            success(sandbox.bare(&["build", "patched"]).args(flags).env("PATH", &tools));
            let config = read(&sandbox.cache().join("opt.toml"));
            assert!(config.contains(expected), "{script}\n{config}");
        };
        build();
        if !expected.starts_with("tools") {
            // A cache keeps to the LLVM that it downloaded.
            sandbox.script("tools/llvm-config-22", "echo shared");
            sandbox.patch("0001-alpha", &[(ALPHA, "a0", "a1")]);
            build();
        }
    }
}

#[test]
fn after_fetch_bootstrap_has_nothing_to_download_in_any_build_folder() {
    let sandbox = Sandbox::new();
    let tools = bare_tools(&sandbox);
    let downloads = |args: &[&str]| {
        let mut command = sandbox.bare(args);
        success(
            command
                .args(["--route=upstream", "--source-tarball=../source.tar"])
                .env("PATH", &tools),
        );
        sandbox.calls().into_iter().filter(|call| call.starts_with("download")).collect::<Vec<_>>()
    };
    assert_eq!(downloads(&["fetch"]), ["download stage0", "download llvm"]);
    for args in [&["build", "base"][..], &["clean"], &["build", "base", "--build-config=dist"]] {
        assert_eq!(downloads(args), [""; 0]);
    }
}

#[test]
fn a_bad_upstream_download_is_discarded() {
    let sandbox = Sandbox::new();
    let (url, checksum) = serve(&sandbox);
    let fetch = |url: &str| sandbox.bare(&["fetch", "--route", "upstream", "--dist-server", url]);
    failure(&mut fetch(&format!("{url}/nowhere")), &["404", "--source-tarball"]);
    write(&checksum, format!("{:064}  rustc.tar.xz", 0));
    failure(&mut fetch(&url), &["SHA-256", "discarded"]);
    assert!(!sandbox.cache().join("downloads").exists());
}

#[cfg(target_arch = "x86_64")]
#[test]
fn debians_tarball_must_have_the_pinned_checksum() {
    let sandbox = Sandbox::new();
    let (url, _) = serve(&sandbox);
    fake_apt(&sandbox, "1.99.1+dfsg1-1~bpo13+1");
    failure(&mut sandbox.bare(&["fetch", "--dist-server", &url]), &["the mirror's", "SHA-256"]);
    let sources = read(&sandbox.cache().join("apt/pin/sources.list"));
    assert!(sources.contains("file:/mirror/ trixie-backports main"), "{sources}");
}

#[test]
fn a_local_tarball_must_be_the_pinned_source() {
    let sandbox = Sandbox::new();
    let hash_file = sandbox.path("rust/git-commit-hash");
    write(&hash_file, "0123abcd");
    sandbox.make_tarball();
    sandbox.fails(&["fetch"], &["not the source of rustc", "0123abcd"]);

    write(&hash_file, PIN.commit);
    sandbox.make_tarball();
    sandbox.ok(&["fetch"]);
    write(&sandbox.path("rust/extra"), "");
    sandbox.make_tarball();
    sandbox.fails(&["build", "base"], &["holds another source"]);
}
