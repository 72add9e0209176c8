//! The rustc release that the series applies to, and where Debian keeps it.

/// A rustc release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    /// The release number, which is also upstream's git tag.
    pub version: &'static str,
    /// Upstream's commit, as in the source tarball's `git-commit-hash`.
    pub commit: &'static str,
}

/// The release that Evergreen builds.
pub const PIN: Pin = Pin { version: "1.99.1", commit: "58cf8f9c35b355199727627d07ae34a4e2846d67" };

/// The target that compilers are built for and run on.
pub(crate) fn host() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

/// Debian's packaging of [`PIN`].
pub(crate) mod debian {
    pub const PACKAGE_VERSION: &str = "1.99.1+dfsg1-1~bpo13+1";
    pub const TARBALL: &str = "rustc_1.99.1+dfsg1.orig.tar.xz";
    pub const TARBALL_SHA256: &str =
        "8e504a6be8295d46edddee1822845cdb3565032335ef593edad0b8525baca0b2";
    /// The suite that has the source and stage 0.
    pub const SUITE: &str = "trixie-backports";
    /// The suite that has the libraries that stage 0 links.
    pub const LIBRARY_SUITE: &str = "trixie";
    pub const STAGE0_PACKAGES: &[&str] = &["rustc", "cargo", "libstd-rust-dev", "libstd-rust-1.99"];
    pub const STAGE0_LIBRARIES: &[&str] = &[
        "libc6",
        "libstdc++6",
        "libgcc-s1",
        "libllvm22",
        "libcurl4t64",
        "libgit2-1.9",
        "libsqlite3-0",
        "libssh2-1t64",
        "libssl3t64",
    ];
    /// Packages of the host's own release. Those that others link into are named too, so that
    /// they are unpacked even where the host has them installed.
    pub const LLVM_PACKAGES: &[&str] = &[
        "llvm-22",
        "llvm-22-dev",
        "llvm-22-tools",
        "libllvm22",
        "lld-22",
        "libzstd-dev",
        "libzstd1",
        "zlib1g-dev",
    ];
    /// Packages that give static archives alone, and so need none of their dependencies.
    pub const LLVM_ARCHIVE_PACKAGES: &[&str] = &["libclang-rt-22-dev", "libpolly-22-dev"];
    pub const LLVM_MAJOR: u32 = 22;
}
