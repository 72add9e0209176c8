//! Getting what a build needs: the source, stage 0 and LLVM. Nothing here needs root or writes
//! outside the cache.

mod apt;
mod debian;
mod llvm;
mod source;
mod upstream;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use strum::{Display, EnumString};
use support::{interrupt, note, process};
use xshell::{Shell, cmd};

pub(crate) use self::llvm::Llvm;
pub use self::upstream::DEFAULT_DIST_SERVER;
use crate::cache::{Activity, Cache, Folder};
use crate::{Side, ToolchainManager, digest};

/// Where downloads come from. A cache keeps to one route, so that its compilers are built alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_route)]
pub enum Route {
    /// Debian's packages, from the mirror in the host's apt settings.
    Debian,
    /// Upstream's source tarball, and bootstrap's own download of stage 0.
    Upstream,
}

/// The user's choices; `None` leaves a choice to Evergreen. Paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct SetupOptions {
    pub route: Option<Route>,
    pub dist_server: Option<String>,
    pub source_tarball: Option<PathBuf>,
    /// A folder with `bin/rustc` and `bin/cargo`.
    pub stage0: Option<PathBuf>,
    pub llvm_config: Option<PathBuf>,
}

/// What bootstrap is given; it downloads whatever is `None`.
pub(crate) struct BuildDependencies {
    pub stage0: Option<Stage0>,
    pub llvm: Option<Llvm>,
}

pub(crate) struct Stage0 {
    pub rustc: PathBuf,
    pub cargo: PathBuf,
}

#[derive(Clone)]
pub(crate) struct Setup {
    sh: Shell,
    pub options: SetupOptions,
    probed: OnceLock<Route>,
}

impl Setup {
    pub fn new(sh: &Shell, options: SetupOptions) -> Setup {
        Setup { sh: sh.clone(), options, probed: OnceLock::new() }
    }

    /// The unpatched source.
    pub fn source(&self, cache: &Cache) -> Result<PathBuf> {
        cache.open()?;
        self.check_agrees_with(cache)?;
        if source::unpacked_from(cache).is_some() {
            return Ok(cache.folder(Folder::Source));
        }
        let _lock = cache.lock(Activity::Download)?;
        if source::unpacked_from(cache).is_some() {
            return Ok(cache.folder(Folder::Source));
        }
        let tarball = match &self.options.source_tarball {
            Some(tarball) => tarball.clone(),
            None => self.by_route(cache, |route| match route {
                Route::Debian => debian::source_tarball(&self.sh, cache),
                Route::Upstream => upstream::source_tarball(&self.sh, cache, self.dist_server()),
            })?,
        };
        source::unpack(&self.sh, cache, &tarball)
    }

    pub fn stage0(&self, cache: &Cache) -> Result<Option<Stage0>> {
        if let Some(root) = &self.options.stage0 {
            return Stage0::at(root).map(Some);
        }
        let _lock = cache.lock(Activity::Download)?;
        self.by_route(cache, |route| match route {
            Route::Debian => Stage0::at(&debian::stage0(&self.sh, cache)?).map(Some),
            Route::Upstream => Ok(None),
        })
    }

    pub fn llvm(&self, cache: &Cache) -> Result<Option<Llvm>> {
        if let Some(config) = &self.options.llvm_config {
            return Llvm::described_by(&self.sh, config).map(Some);
        }
        let _lock = cache.lock(Activity::Download)?;
        self.by_route(cache, |route| match route {
            Route::Debian => llvm::packaged(&self.sh, cache).map(Some),
            Route::Upstream => llvm::installed_or_packaged(&self.sh, cache),
        })
    }

    pub fn dist_server(&self) -> &str {
        self.options.dist_server.as_deref().unwrap_or(DEFAULT_DIST_SERVER).trim_end_matches('/')
    }

    /// What the user's own stage 0 and LLVM are, since they make a different compiler.
    pub fn describe_overrides(&self) -> Result<[String; 2]> {
        let mut described = [String::new(), String::new()];
        if let Some(root) = &self.options.stage0 {
            let rustc = Stage0::at(root)?.rustc;
            described[0] = process::read(cmd!(self.sh, "{rustc} -vV")).context("bad --stage0")?;
        }
        if let Some(config) = &self.options.llvm_config {
            let query = cmd!(self.sh, "{config} --version --prefix --assertion-mode");
            let version = process::read(query).context("bad --llvm-config")?;
            let llvm = Llvm::described_by(&self.sh, config)?;
            described[1] = format!("{version} {:?} {:?}", llvm.tool("lld"), llvm.profiler());
        }
        Ok(described)
    }

    /// Fails if the flags ask for another source or route than the cache was set up with.
    pub fn check_agrees_with(&self, cache: &Cache) -> Result<()> {
        const REMEDY: &str = "use another --cache-dir, or run `evergreen clean --all`";
        if let (Some(wanted), Some(used)) = (self.options.route, Route::of(cache)) {
            ensure!(wanted == used, "the cache was set up by the {used} route; {REMEDY}");
        }
        if let (Some(tarball), Some(used)) =
            (&self.options.source_tarball, source::unpacked_from(cache))
        {
            let same = digest::of_file(tarball)? == used;
            ensure!(same, "the cache holds another source than {}; {REMEDY}", tarball.display());
        }
        Ok(())
    }

    /// Runs `fetch`, and binds the cache to the route only once that has worked.
    fn by_route<T>(&self, cache: &Cache, fetch: impl FnOnce(Route) -> Result<T>) -> Result<T> {
        self.check_agrees_with(cache)?;
        let known = self.options.route.or(Route::of(cache)).or(self.probed.get().copied());
        let route = known.unwrap_or_else(|| *self.probed.get_or_init(|| probe(&self.sh, cache)));
        interrupt::check()?;
        let fetched = fetch(route)?;
        cache.set_route(&route.to_string())?;
        Ok(fetched)
    }
}

impl ToolchainManager {
    /// The hash under which machines can share a side's compiler. The cache's own leaves out the
    /// route, since a cache has only one.
    pub fn shared_key(&self, side: &Side) -> Result<String> {
        let route = self.setup.options.route.or(Route::of(&self.cache));
        let route = route.map(|route| route.to_string()).unwrap_or_default();
        Ok(digest::short([self.key(&self.series_of(side)?)?, route]))
    }
}

fn probe(sh: &Shell, cache: &Cache) -> Route {
    match debian::check_mirror(sh, cache) {
        Ok(()) => Route::Debian,
        Err(reason) => {
            if !interrupt::requested() {
                note!("Taking the upstream route, since Debian's is closed: {reason:#}");
            }
            Route::Upstream
        }
    }
}

impl Route {
    /// The route that this cache was set up by, if it was.
    pub(crate) fn of(cache: &Cache) -> Option<Route> {
        cache.route()?.parse().ok()
    }
}

fn unknown_route(_: &str) -> Error {
    anyhow!("the routes are debian and upstream")
}

impl BuildDependencies {
    pub fn bootstrap_downloads_some(&self) -> bool {
        self.stage0.is_none() || self.llvm.is_none()
    }
}

impl Stage0 {
    fn at(root: &Path) -> Result<Stage0> {
        let [rustc, cargo] = ["bin/rustc", "bin/cargo"].map(|tool| root.join(tool));
        if let Some(missing) = [&rustc, &cargo].into_iter().find(|tool| !tool.is_file()) {
            bail!(
                "stage 0 lacks {}; --stage0 takes the folder that `rustc --print sysroot` prints",
                missing.display()
            );
        }
        Ok(Stage0 { rustc, cargo })
    }
}
