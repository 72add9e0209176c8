//! Getting what a build needs: the source, stage 0 and LLVM. Nothing here needs root or writes
//! outside the cache.

mod apt;
mod debian;
mod source;
mod upstream;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Context, Error, Result, bail, ensure};
use xshell::{Shell, cmd};

pub use self::upstream::DEFAULT_DIST_SERVER;
use crate::cache::{Activity, Cache};
use crate::pin::debian::LLVM_MAJOR;
use crate::{digest, interrupt, process};

/// Where downloads come from. A cache keeps to one route, so that its compilers are built alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub(crate) struct Supplies {
    pub stage0: Option<Stage0>,
    pub llvm: Option<Llvm>,
}

pub(crate) struct Stage0 {
    pub rustc: PathBuf,
    pub cargo: PathBuf,
}

pub(crate) struct Llvm {
    pub config: PathBuf,
    pub shared: bool,
    /// Where its shared libraries are.
    pub libraries: PathBuf,
}

pub(crate) struct Setup {
    pub options: SetupOptions,
    probed: OnceLock<Route>,
}

impl Setup {
    pub fn new(options: SetupOptions) -> Setup {
        Setup { options, probed: OnceLock::new() }
    }

    /// The unpatched source.
    pub fn source(&self, cache: &Cache) -> Result<PathBuf> {
        cache.open()?;
        self.check_agrees_with(cache)?;
        if source::unpacked_from(cache).is_some() {
            return Ok(cache.path("source"));
        }
        let _lock = cache.lock(Activity::Fetch)?;
        if source::unpacked_from(cache).is_some() {
            return Ok(cache.path("source"));
        }
        let tarball = match &self.options.source_tarball {
            Some(tarball) => tarball.clone(),
            None => self.by_route(cache, |route| match route {
                Route::Debian => debian::source_tarball(cache),
                Route::Upstream => upstream::source_tarball(cache, self.dist_server()),
            })?,
        };
        source::unpack(cache, &tarball)
    }

    pub fn stage0(&self, cache: &Cache) -> Result<Option<Stage0>> {
        if let Some(root) = &self.options.stage0 {
            return Stage0::at(root).map(Some);
        }
        let _lock = cache.lock(Activity::Fetch)?;
        self.by_route(cache, |route| match route {
            Route::Debian => Stage0::at(&debian::stage0(cache)?).map(Some),
            Route::Upstream => Ok(None),
        })
    }

    pub fn llvm(&self, cache: &Cache) -> Result<Option<Llvm>> {
        if let Some(config) = &self.options.llvm_config {
            return Llvm::described_by(config).map(Some);
        }
        let _lock = cache.lock(Activity::Fetch)?;
        self.by_route(cache, |route| match route {
            Route::Debian => debian::llvm(cache).map(Some),
            Route::Upstream => process::find_program(&format!("llvm-config-{LLVM_MAJOR}"))
                .map(|config| Llvm::described_by(&config))
                .transpose(),
        })
    }

    pub fn dist_server(&self) -> &str {
        self.options.dist_server.as_deref().unwrap_or(DEFAULT_DIST_SERVER).trim_end_matches('/')
    }

    /// What the user's own stage 0 and LLVM are, since they make a different compiler.
    pub fn own_supplies(&self) -> Result<[String; 2]> {
        let sh = Shell::new()?;
        let mut described = [String::new(), String::new()];
        if let Some(root) = &self.options.stage0 {
            let rustc = Stage0::at(root)?.rustc;
            described[0] = process::read(cmd!(sh, "{rustc} -vV")).context("bad --stage0")?;
        }
        if let Some(config) = &self.options.llvm_config {
            let query = cmd!(sh, "{config} --version --prefix --assertion-mode");
            described[1] = process::read(query).context("bad --llvm-config")?;
        }
        Ok(described)
    }

    /// Fails if the flags ask for another source or route than the cache was set up with.
    pub fn check_agrees_with(&self, cache: &Cache) -> Result<()> {
        const REMEDY: &str = "use another --cache-dir, or run `evergreen clean --all`";
        if let (Some(wanted), Some(used)) = (self.options.route, Route::of(cache)) {
            ensure!(wanted == used, "the cache was set up by the {} route; {REMEDY}", used.name());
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
        let route = known.unwrap_or_else(|| *self.probed.get_or_init(|| probe(cache)));
        interrupt::check()?;
        let fetched = fetch(route)?;
        cache.set_stamp("route", route.name())?;
        Ok(fetched)
    }
}

fn probe(cache: &Cache) -> Route {
    match debian::check_mirror(cache) {
        Ok(()) => Route::Debian,
        Err(reason) => {
            if !interrupt::requested() {
                eprintln!("Taking the upstream route, since Debian's is closed: {reason:#}");
            }
            Route::Upstream
        }
    }
}

impl Route {
    /// The route that this cache was set up by, if it was.
    pub(crate) fn of(cache: &Cache) -> Option<Route> {
        cache.stamp("route")?.parse().ok()
    }

    pub fn name(self) -> &'static str {
        match self {
            Route::Debian => "debian",
            Route::Upstream => "upstream",
        }
    }
}

impl FromStr for Route {
    type Err = Error;

    fn from_str(text: &str) -> Result<Route> {
        let found = [Route::Debian, Route::Upstream]
            .into_iter()
            .find(|r| r.name().eq_ignore_ascii_case(text));
        found.context("the routes are debian and upstream")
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

impl Llvm {
    fn described_by(config: &Path) -> Result<Llvm> {
        let sh = Shell::new()?;
        let libraries = process::read(cmd!(sh, "{config} --libdir"))?.into();
        let shared = process::read(cmd!(sh, "{config} --shared-mode"))? == "shared";
        Ok(Llvm { config: config.to_owned(), shared, libraries })
    }
}
