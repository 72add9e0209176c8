//! Build configurations, and the `bootstrap.toml` that each stands for.

use std::path::Path;

use anyhow::{Context, Error, Result, anyhow};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use toml_edit::{DocumentMut, Item, table, value};

use crate::pin;
use crate::setup::{BuildDependencies, Llvm};

/// How the compiler is built. Stage 0 compiles it in each, and so is the same for every side.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_config)]
pub enum BuildConfig {
    /// Optimized crate by crate.
    #[default]
    Opt,
    /// Quick to rebuild, with debug assertions. Never measure with it.
    Dev,
    /// With thin LTO, one unit for a crate and jemalloc, close to a released compiler.
    Dist,
}

const EVERY_CONFIG: &str = r#"change-id = "ignore"
build.submodules = false
build.vendor = false
build.docs = false
build.extended = false
build.optimized-compiler-builtins = false
build.cargo-native-static = true
build.profiler = true
rust.download-rustc = false
rust.channel = "nightly"
rust.omit-git-hash = true
rust.deny-warnings = false
rust.lld = true
rust.llvm-tools = false
rust.llvm-bitcode-linker = false
rust.debuginfo-level = 0
"#;

/// Spares the dynamic loader most of its symbol lookups, which every crate of a workspace pays for.
/// Bootstrap gives the compiler's symbols protected visibility only when it links with lld.
const QUICK_START: &str = r#"llvm.static-libstdcpp = true
rust.bootstrap-override-lld = "self-contained"
"#;

/// Names the library's source by no path of this machine, so that rust-src can stand for it.
const RELOCATABLE: &str = "rust.remap-debuginfo = true\n";

const DEV: &str = "rust.optimize = 1
rust.incremental = true
rust.debug-assertions = true
";

const DIST: &str = r#"build.allocator = "jemalloc"
rust.lto = "thin"
rust.codegen-units = 1
rust.debuginfo-level-std = 1
"#;

impl BuildConfig {
    /// All of the file that is the same on every machine. It is part of the hash under which a
    /// compiler is cached.
    pub(crate) fn settings(self) -> String {
        match self {
            BuildConfig::Opt => [EVERY_CONFIG, QUICK_START, RELOCATABLE].concat(),
            BuildConfig::Dev => [EVERY_CONFIG, DEV].concat(),
            BuildConfig::Dist => [EVERY_CONFIG, QUICK_START, RELOCATABLE, DIST].concat(),
        }
    }

    pub(crate) fn bootstrap_toml(self, dependencies: &BuildDependencies) -> Result<String> {
        let mut toml: DocumentMut = self.settings().parse()?;
        // bootstrap.py reads the file line by line, and knows neither dotted keys nor inline tables.
        for section in ["build", "llvm", "rust"] {
            let section = toml.entry(section).or_insert(table());
            section.as_table_mut().expect("a section is a table").set_dotted(false);
        }
        // In a source tarball, these default to a second build of the whole compiler.
        for key in ["build-stage", "doc-stage", "test-stage"] {
            toml["build"][key] = value(1);
        }
        if let Some(stage0) = &dependencies.stage0 {
            toml["build"]["rustc"] = path_value(&stage0.rustc)?;
            toml["build"]["cargo"] = path_value(&stage0.cargo)?;
        }
        toml["llvm"]["download-ci-llvm"] = value(dependencies.llvm.is_none());
        match &dependencies.llvm {
            Some(llvm) => self.use_llvm(llvm, &mut toml)?,
            // A stage 0 other than upstream's may have no lld of its own.
            None if dependencies.stage0.is_some() => toml["rust"][OVERRIDE_LLD] = Item::None,
            None => {}
        }
        Ok(toml.to_string())
    }

    fn use_llvm(self, llvm: &Llvm, toml: &mut DocumentMut) -> Result<()> {
        let starts_quickly = self != BuildConfig::Dev;
        toml["llvm"]["link-shared"] = value(llvm.shared && !(starts_quickly && llvm.is_packaged));
        let has_lld = llvm.tool("lld").is_some();
        toml["rust"]["lld"] = value(has_lld);
        toml["rust"][OVERRIDE_LLD] =
            if starts_quickly && has_lld { value("external") } else { Item::None };

        toml["target"] = table();
        let host = &mut toml["target"][&pin::host()];
        *host = table();
        host["llvm-config"] = path_value(&llvm.config)?;
        host["profiler"] = llvm.profiler().map_or(Ok(value(false)), |path| path_value(&path))?;
        Ok(())
    }
}

const OVERRIDE_LLD: &str = "bootstrap-override-lld";

fn path_value(path: &Path) -> Result<Item> {
    Ok(value(path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?))
}

fn unknown_config(_: &str) -> Error {
    anyhow!("the build configurations are opt, dev and dist")
}
