//! Benchmarks: folders in rustc-perf's format, and plain cargo packages.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use support::cargo::{self, Target};
use support::{files, text};
use xshell::Shell;

use crate::cell::{Category, CellId, Profile, Scenario};
use crate::{names, revisions};

const CONFIG_FILE: &str = "perf-config.json";
const MANIFEST: &str = "Cargo.toml";

/// A package to compile, and the patches to apply to it in turn.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub name: String,
    pub category: Category,
    /// The folder that is copied: the benchmark's, or the root of the package's workspace.
    pub(crate) root: PathBuf,
    pub(crate) config: Config,
    pub(crate) patches: Vec<Patch>,
    /// Present if the whole cargo command is measured, and not one crate.
    pub(crate) whole: Option<Whole>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Whole {
    /// The package that generated edits go to, if not the one that most others depend on.
    pub edited: Option<String>,
    /// The commit that the files are taken from, if the patches are the commits after it.
    #[serde(skip)]
    pub revision: Option<String>,
}

/// What to build of a user's workspace, and how to edit it.
pub struct WorkspaceRequest<'a> {
    pub dir: &'a Path,
    /// Flags that choose packages and features, none of them with a space.
    pub cargo_flags: Vec<String>,
    pub edited_package: Option<&'a str>,
    pub edits: Option<&'a Path>,
    pub commits: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub name: String,
    pub diff: support::patch::Patch,
}

/// `perf-config.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    pub category: Option<String>,
    pub cargo_opts: Option<String>,
    pub cargo_rustc_opts: Option<String>,
    pub cargo_toml: Option<String>,
    pub package: Option<String>,
    pub runs: Option<usize>,
    pub disabled: bool,
    pub excluded_profiles: Vec<String>,
    pub excluded_scenarios: Vec<String>,
}

/// The keys of `perf-config.json`. Two need no field: the leaf crate is compiled whether or not
/// `touch_file` is touched, and `artifact` only labels rustc-perf's site.
const CONFIG_KEYS: &[&str] = &[
    "artifact",
    "cargo_opts",
    "cargo_rustc_opts",
    "cargo_toml",
    "category",
    "disabled",
    "excluded_profiles",
    "excluded_scenarios",
    "package",
    "runs",
    "touch_file",
];

/// Whether `dir` is one benchmark or package, and not a folder of them.
pub fn is_single(dir: &Path) -> bool {
    config_file(dir).is_some() || dir.join(MANIFEST).is_file()
}

/// Loads every benchmark in a folder like rustc-perf's `compile-benchmarks`.
pub fn load_suite(dir: &Path) -> Result<Vec<Benchmark>> {
    let folders = files::list(dir)?.into_iter().filter(|path| config_file(path).is_some());
    let suite = folders.map(|path| load_folder(&path)).collect::<Result<Vec<_>>>()?;
    ensure!(
        !suite.is_empty(),
        "{} has no {MANIFEST} or {CONFIG_FILE}, and neither do its folders have a {CONFIG_FILE}; \
         name a cargo package, a benchmark, or a folder of benchmarks",
        dir.display()
    );
    Ok(suite)
}

/// Loads one benchmark or cargo package. The patches in `edits` replace its own.
pub fn load(sh: &Shell, dir: &Path, edits: Option<&Path>, cargo: &Path) -> Result<Benchmark> {
    let dir = &dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    let mut benchmark =
        if config_file(dir).is_some() { load_folder(dir)? } else { load_package(sh, dir, cargo)? };
    if let Some(edits) = edits {
        benchmark.patches = load_edits(edits)?;
    }
    Ok(benchmark)
}

/// Loads the workspace in or around a folder, for cargo to build as it would in that folder.
pub fn load_workspace(
    sh: &Shell,
    request: &WorkspaceRequest<'_>,
    cargo: &Path,
) -> Result<Benchmark> {
    let WorkspaceRequest { dir, cargo_flags, edited_package, edits, commits } = request;
    let dir = &dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    ensure!(
        dir.join(MANIFEST).is_file(),
        "{} has no {MANIFEST}; name the folder of a workspace or of a package",
        dir.display()
    );
    let metadata = cargo::metadata(sh, cargo, dir)?;
    let members = || metadata.packages.iter().map(|package| package.name.as_str());
    if let Some(name) = edited_package.filter(|name| members().all(|member| member != *name)) {
        return Err(names::unknown("member", name, members()));
    }
    let root = PathBuf::from(metadata.workspace_root.clone());
    let (revision, patches) = match (commits, edits) {
        (Some(range), _) => revisions::patches_of(sh, &root, range).map(|it| (Some(it.0), it.1))?,
        (None, Some(edits)) => (None, load_edits(edits)?),
        (None, None) => (None, Vec::new()),
    };
    let config = Config {
        cargo_opts: Some(cargo_flags.join(" ")),
        cargo_toml: Some(manifest_below(&root, dir)?),
        ..Config::default()
    };
    let whole = Some(Whole { edited: edited_package.map(str::to_owned), revision });
    Ok(Benchmark { name: file_name(dir), category: Category::User, root, config, patches, whole })
}

fn load_edits(dir: &Path) -> Result<Vec<Patch>> {
    let patches = load_patches(dir)?;
    ensure!(
        !patches.is_empty(),
        "{} has no edits; add files named like 0-add-a-field.patch",
        dir.display()
    );
    Ok(patches)
}

fn manifest_below(root: &Path, dir: &Path) -> Result<String> {
    let relative = dir.strip_prefix(root).with_context(|| {
        format!("{} is outside its workspace's folder, which is what gets copied", dir.display())
    })?;
    Ok(relative.join(MANIFEST).to_string_lossy().into_owned())
}

fn config_file(dir: &Path) -> Option<PathBuf> {
    let is_config = |path: &PathBuf| file_name(path).eq_ignore_ascii_case(CONFIG_FILE);
    files::list(dir).ok()?.into_iter().find(is_config)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn load_folder(dir: &Path) -> Result<Benchmark> {
    let path = config_file(dir).with_context(|| format!("{} is missing", CONFIG_FILE))?;
    let text = text::read(&path)?;
    let (config, category) =
        parse_config(&text).with_context(|| format!("cannot use {}", path.display()))?;
    let patches = load_patches(dir)?;
    let root = fs_err::canonicalize(dir)?;
    Ok(Benchmark { name: file_name(dir), category, root, config, patches, whole: None })
}

fn parse_config(text: &str) -> Result<(Config, Category)> {
    let object: serde_json::Map<String, serde_json::Value> = serde_json::from_str(text)?;
    // A newer rustc-perf may add keys, but a near miss would silently measure something else.
    for key in object.keys().filter(|key| !CONFIG_KEYS.contains(&key.as_str())) {
        let is_near =
            |known: &&str| strsim::damerau_levenshtein(&names::fold(known), &names::fold(key)) <= 1;
        if CONFIG_KEYS.iter().any(is_near) {
            return Err(names::unknown("key", key, CONFIG_KEYS.iter().copied()));
        }
    }
    let config: Config = serde_json::from_str(text)?;
    for name in &config.excluded_scenarios {
        name.parse::<Scenario>()?;
    }
    let unmeasured = ["doc", "docjson", "clippy"];
    for name in &config.excluded_profiles {
        if !unmeasured.contains(&names::fold(name).as_str()) {
            name.parse::<Profile>()?;
        }
    }
    let category = config.category.as_deref().map_or(Ok(Category::User), str::parse)?;
    Ok((config, category))
}

fn load_package(sh: &Shell, dir: &Path, cargo: &Path) -> Result<Benchmark> {
    let (manifest, metadata) = (dir.join(MANIFEST), cargo::metadata(sh, cargo, dir)?);
    let package = cargo::package_in(&metadata, dir)?;
    let is_library = |it: &&Target| {
        !(it.is_bin() || it.is_example() || it.is_test() || it.is_bench() || it.is_custom_build())
    };
    let targets = || package.targets.iter();
    let target = match (targets().find(is_library), targets().find(|it| it.is_bin())) {
        (Some(_), _) => "--lib".to_owned(),
        (None, Some(binary)) => format!("--bin={}", binary.name),
        (None, None) => bail!("{} has no library or binary to measure", manifest.display()),
    };
    let config = Config {
        cargo_opts: Some(target),
        cargo_toml: Some(manifest_below(metadata.workspace_root.as_ref(), dir)?),
        package: Some(package.name.to_string()),
        ..Config::default()
    };
    Ok(Benchmark {
        name: package.name.to_string(),
        category: Category::User,
        root: metadata.workspace_root.clone().into(),
        config,
        patches: Vec::new(),
        whole: None,
    })
}

fn load_patches(dir: &Path) -> Result<Vec<Patch>> {
    let mut numbered: Vec<(u64, Patch)> = Vec::new();
    for path in files::list(dir)? {
        let is_patch = path.extension().is_some_and(|extension| {
            extension.eq_ignore_ascii_case("patch") || extension.eq_ignore_ascii_case("diff")
        });
        if !is_patch || file_name(&path).starts_with('.') {
            continue;
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let parts = stem.split_once('-').and_then(|(n, name)| Some((n.parse().ok()?, name)));
        let Some((number, name)) = parts else {
            bail!("{} has no place in the order; name it like 0-{stem}.patch", path.display());
        };
        let name = name.replace('-', " ");
        if let Some((_, twin)) = numbered.iter().find(|(_, patch)| patch.name == name) {
            bail!("{} and {} have one name; rename one", twin.diff.path.display(), path.display());
        }
        numbered.push((number, Patch { name, diff: support::patch::Patch::read(&path)? }));
    }
    numbered.sort_by_key(|(number, _)| *number);
    Ok(numbered.into_iter().map(|(_, patch)| patch).collect())
}

impl Benchmark {
    /// The cells of one profile and scenario: none if the benchmark excludes them.
    pub fn cells(&self, profile: Profile, scenario: Scenario) -> Vec<CellId> {
        // A benchmark that is not meant to be patched is not meant to be edited either.
        let like = if scenario.is_in_rustc_perf() { scenario } else { Scenario::IncrPatched };
        let applies = match self.whole {
            None => profile != Profile::Test,
            Some(_) => {
                !matches!(scenario, Scenario::Full | Scenario::IncrDependency | Scenario::IncrAged)
            }
        };
        let excludes = |names: &[String], name: &str| {
            names.iter().any(|excluded| names::fold(excluded) == names::fold(name))
        };
        if !applies
            || excludes(&self.config.excluded_profiles, profile.name())
            || excludes(&self.config.excluded_scenarios, scenario.name())
            || excludes(&self.config.excluded_scenarios, like.name())
        {
            return Vec::new();
        }
        let cell = |patch| CellId { benchmark: self.name.clone(), profile, scenario, patch };
        match scenario {
            Scenario::IncrPatched => {
                self.patches.iter().map(|patch| cell(Some(patch.name.clone()))).collect()
            }
            _ => vec![cell(None)],
        }
    }

    pub(crate) fn manifest(&self) -> &Path {
        Path::new(self.config.cargo_toml.as_deref().unwrap_or(MANIFEST))
    }

    /// The folder of the measured package's manifest.
    pub(crate) fn package_dir(&self) -> PathBuf {
        self.root.join(self.manifest()).parent().unwrap_or(&self.root).to_owned()
    }

    /// Whether it is built as its owner builds it, and not in rustc-perf's minimal environment.
    pub(crate) fn is_users(&self) -> bool {
        self.category == Category::User
    }
}
