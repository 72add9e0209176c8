//! Build configurations, and the `bootstrap.toml` that each stands for.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::pin;
use crate::setup::Supplies;

/// How the compiler is built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildConfig {
    /// Stage 1, optimized.
    #[default]
    Opt,
    /// Stage 1, quick to rebuild, with debug assertions. Never measure with it.
    Dev,
    /// Stage 2 with thin LTO and jemalloc, close to a released compiler.
    Dist,
}

const BUILD: &str = "\
submodules = false
vendor = false
docs = false
extended = false
optimized-compiler-builtins = false
";

const RUST: &str = "\
download-rustc = false
channel = \"nightly\"
omit-git-hash = true
deny-warnings = false
lld = false
llvm-tools = false
llvm-bitcode-linker = false
debuginfo-level = 0
";

impl BuildConfig {
    const ALL: [BuildConfig; 3] = [BuildConfig::Opt, BuildConfig::Dev, BuildConfig::Dist];

    pub fn name(self) -> &'static str {
        match self {
            BuildConfig::Opt => "opt",
            BuildConfig::Dev => "dev",
            BuildConfig::Dist => "dist",
        }
    }

    pub(crate) fn stage(self) -> &'static str {
        if self == BuildConfig::Dist { "2" } else { "1" }
    }

    /// The `[build]` and `[rust]` settings: all of the file that is the same on every machine.
    pub(crate) fn settings(self) -> [String; 2] {
        let (build, rust) = match self {
            BuildConfig::Opt => ("", ""),
            BuildConfig::Dev => ("", "optimize = 1\nincremental = true\ndebug-assertions = true\n"),
            BuildConfig::Dist => ("allocator = \"jemalloc\"\n", "lto = \"thin\"\n"),
        };
        [format!("{BUILD}{build}"), format!("{RUST}{rust}")]
    }

    pub(crate) fn bootstrap_toml(self, supplies: &Supplies) -> Result<String> {
        let [build, rust] = self.settings();
        let stage0 = match &supplies.stage0 {
            Some(tools) => setting("rustc", &tools.rustc)? + &setting("cargo", &tools.cargo)?,
            None => String::new(),
        };
        let llvm = match &supplies.llvm {
            Some(llvm) => format!(
                "[target.{}]\n{}[llvm]\nlink-shared = {}\ndownload-ci-llvm = false\n",
                pin::host(),
                setting("llvm-config", &llvm.config)?,
                llvm.shared
            ),
            None => "[llvm]\ndownload-ci-llvm = true\n".to_owned(),
        };
        Ok(format!("change-id = \"ignore\"\n[build]\n{stage0}{build}{llvm}[rust]\n{rust}"))
    }
}

/// A JSON string is a TOML string too.
fn setting(key: &str, path: &Path) -> Result<String> {
    let value = serde_json::to_string(path).with_context(|| path.display().to_string())?;
    Ok(format!("{key} = {value}\n"))
}

impl FromStr for BuildConfig {
    type Err = Error;

    fn from_str(text: &str) -> Result<BuildConfig> {
        let found = BuildConfig::ALL.into_iter().find(|c| c.name().eq_ignore_ascii_case(text));
        found.context("the build configurations are opt, dev and dist")
    }
}

impl fmt::Display for BuildConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
