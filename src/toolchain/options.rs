//! The flags that every verb takes: where the cache is, and what compilers are built from.

use std::env;
use std::num::NonZeroU64;
use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, Result};
use xpy_wrapper::{BuildConfig, Cache, Route, SeriesSource, SetupOptions, ToolchainManager};
use xshell::Shell;

static EMBEDDED_SERIES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/series.rs"));

#[derive(clap::Args)]
#[command(next_help_heading = "Set-up")]
pub struct Options {
    /// Where sources, builds and toolchains are kept [default: ~/.cache/evergreen]
    #[arg(long, global = true, env = "EVERGREEN_CACHE", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// How compilers are built: opt, dev or dist [default: opt, or dist for link]
    #[arg(long, global = true, env = "EVERGREEN_BUILD_CONFIG", value_name = "NAME")]
    pub build_config: Option<BuildConfig>,
    /// The series that `patched` means [default: the checkout's, or else the built-in one]
    #[arg(long, global = true, env = "EVERGREEN_PATCHES", value_name = "DIR")]
    patches: Option<PathBuf>,
    /// Where downloads come from: debian or upstream [default: debian if apt serves the pin]
    #[arg(long, global = true, env = "EVERGREEN_ROUTE", value_name = "NAME")]
    route: Option<Route>,
    /// A mirror of upstream's release server
    #[arg(
        long,
        global = true,
        env = "RUSTUP_DIST_SERVER",
        value_name = "URL",
        hide_env_values = true
    )]
    dist_server: Option<String>,
    /// A source tarball of the pinned rustc, instead of a download
    #[arg(long, global = true, env = "EVERGREEN_SOURCE_TARBALL", value_name = "FILE")]
    source_tarball: Option<PathBuf>,
    /// Your own stage 0: a folder with bin/rustc and bin/cargo
    #[arg(long, global = true, env = "EVERGREEN_STAGE0", value_name = "DIR")]
    stage0: Option<PathBuf>,
    /// Your own LLVM's llvm-config
    #[arg(long, global = true, env = "EVERGREEN_LLVM_CONFIG", value_name = "FILE")]
    llvm_config: Option<PathBuf>,
    /// Stop a download, or a build or test of rustc, that prints nothing for this long
    #[arg(
        long,
        global = true,
        env = "EVERGREEN_SILENCE_LIMIT",
        value_name = "SECONDS",
        default_value = "3600"
    )]
    silence_limit: NonZeroU64,
}

impl Options {
    pub fn into_toolchain_manager(self, sh: &Shell) -> Result<ToolchainManager> {
        let cache = self
            .cache_dir
            .or_else(default_cache)
            .context("there is no home folder for the cache; pass --cache-dir")?;
        let series = match self.patches {
            Some(folder) => SeriesSource::Folder(absolute(folder)?),
            None => SeriesSource::checkout_around(&env::current_dir()?)
                .unwrap_or(SeriesSource::Embedded(EMBEDDED_SERIES)),
        };
        let setup = SetupOptions {
            route: self.route,
            dist_server: self.dist_server,
            source_tarball: self.source_tarball.map(absolute).transpose()?,
            stage0: self.stage0.map(absolute).transpose()?,
            llvm_config: self.llvm_config.map(absolute).transpose()?,
        };
        // Without a trailing slash, since cargo starts over when a path is spelled anew.
        let root = absolute(cache)?.components().collect();
        let cache = Cache::new(root, Duration::from_secs(self.silence_limit.get()));
        Ok(ToolchainManager::new(sh, cache, self.build_config.unwrap_or_default(), series, setup))
    }
}

fn default_cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("evergreen"))
}
