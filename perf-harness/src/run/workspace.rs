//! One compiler's copy of one benchmark in one profile, and the builds in it.
//!
//! ```text
//! <key>/source       the copy, which edits change
//!       dependency   a copy of a registry's package, if the scenario edits one
//!       target       cargo's folder, with the built dependencies
//!       out          the measured crate's output, emptied before each build
//!       incremental  rustc's incremental directory
//!       cold-<key>   a snapshot of it after the first build, which saves repeating that build
//! ```
//!
//! Keys have one length, so every side sees paths of one length. The folder outlives a run, and is
//! locked while in use.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::cargo::{self, Invocation};
use super::sizes::Session;
use super::steps::Step;
use super::{Job, edits, patch, process};
use crate::cell::Category;
use crate::counter::Counter;
use crate::files;
use crate::result::{Sizes, Stage, Timing};

/// What rustc-perf passes to every compiler. A benchmark's or the user's own flags come later.
const CONTRACT_FLAGS: [&str; 3] = ["-Zthreads=1", "-Adeprecated", "-Aunknown-lints"];

const LOG: &str = "rustc.log";

pub(super) struct Workspace<'a> {
    job: &'a Job<'a>,
    dir: PathBuf,
    _lock: File,
    invocation: Invocation,
    /// The dependency that [`Step::Dependency`] edits.
    dependency: Option<Dependency>,
    /// The steps that led to the present state, or `None` after a step that did not finish.
    done: Option<Vec<Step>>,
    /// Where the last generated edit was made.
    pub edit: Option<String>,
}

struct Dependency {
    name: String,
    root_file: PathBuf,
    /// For a registry's package: its name, and the folder to copy.
    copy_of: Option<(String, PathBuf)>,
}

/// How to run a build.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    /// Under a counter, or natively to prime the cache. Code is generated on one thread at a time,
    /// since racing threads make counts vary.
    Serial(Counter),
    /// Natively with all cores, as a user would.
    Timed,
    /// Natively, with `-Zincremental-info` in the log.
    Reporting,
}

pub(super) struct Build {
    pub count: Option<u64>,
    pub timing: Timing,
    pub sizes: Option<Sizes>,
}

impl<'a> Workspace<'a> {
    /// Copies the benchmark and builds its dependencies, unless an earlier run has.
    pub fn open(job: &'a Job<'a>) -> Result<Workspace<'a>> {
        Workspace::open_variant(job, "plain")
    }

    /// Like [`Workspace::open`], with a dependency that can be edited. It is a folder of its own,
    /// because replacing a package changes how everything above it is built.
    pub fn open_with_dependency(job: &'a Job<'a>) -> Result<Workspace<'a>> {
        let mut workspace = Workspace::open_variant(job, "dependency")?;
        workspace.dependency = Some(workspace.choose_dependency()?);
        workspace.done = None;
        Ok(workspace)
    }

    fn open_variant(job: &'a Job<'a>, variant: &str) -> Result<Workspace<'a>> {
        ensure!(!job.group.benchmark.config.disabled, "its perf-config.json disables it");
        let dir = job.work_dir(variant);
        let lock_path = dir.with_extension("lock");
        let lock = File::create(&lock_path).and_then(|lock| lock.lock().map(|()| lock));
        let lock = lock.with_context(|| format!("cannot lock {}", lock_path.display()))?;
        if job.claims_fresh(&dir) {
            files::remove(&dir)?;
        }
        files::mirror(&job.group.benchmark.root, &dir.join("source"))?;
        files::remove(&dir.join("incremental"))?;
        let invocation = ask_cargo(job, &dir, None)?;
        let done = Some(Vec::new());
        Ok(Workspace { job, dir, _lock: lock, invocation, dependency: None, done, edit: None })
    }

    /// Prefers a dependency inside the benchmark to one from the default registry.
    fn choose_dependency(&self) -> Result<Dependency> {
        let libraries = self.invocation.direct_libraries();
        if let Some(local) = libraries.iter().find(|l| l.target.src_path.starts_with(&self.dir)) {
            let (name, root_file) = (local.target.name.clone(), local.target.src_path.clone());
            return Ok(Dependency { name, root_file, copy_of: None });
        }
        let published = libraries.iter().find_map(|library| {
            let (registry, package) = library.package_id.split_once('#')?;
            let package = package.split_once('@').filter(|_| registry.contains("/rust-lang/"))?.0;
            let folder = library.manifest_path.parent()?;
            let root_file = library.target.src_path.strip_prefix(folder).ok()?;
            Some(Dependency {
                name: library.target.name.clone(),
                root_file: self.dir.join("dependency").join(root_file),
                copy_of: Some((package.to_owned(), folder.to_owned())),
            })
        });
        published.context("it has no library dependency to edit").context(Stage::Inapplicable)
    }

    /// Runs all but the last of `steps`, unless they have just run, and makes the last one's edit.
    pub fn prepare(&mut self, steps: &[Step]) -> Result<()> {
        let (&last, earlier) = steps.split_last().expect("a cell has a step");
        let mut done = match self.done.take().filter(|done| earlier.starts_with(done)) {
            Some(done) => done.len(),
            None => self.reset().map(|()| 0)?,
        };
        if done == 0 && !earlier.is_empty() && self.cold_snapshot().exists() {
            files::snapshot(&self.cold_snapshot(), &self.incremental())?;
            done = 1;
        }
        for &step in &earlier[done..] {
            self.make_edit(step)?;
            self.build(step, Mode::Serial(Counter::None))?;
            self.keep_if_cold(step)?;
        }
        self.make_edit(last)
    }

    /// Notes that the last of `steps` has been built.
    pub fn finish(&mut self, steps: &[Step]) -> Result<()> {
        self.keep_if_cold(*steps.last().expect("a cell has a step"))?;
        self.done = Some(steps.iter().copied().filter(|&step| step != Step::Full).collect());
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        files::mirror(&self.job.group.benchmark.root, &self.dir.join("source"))?;
        if let Some(Dependency { copy_of: Some((_, original)), .. }) = &self.dependency {
            files::mirror(original, &self.dir.join("dependency"))?;
        }
        self.forget()?;
        self.refresh()
    }

    /// Empties the incremental directory.
    pub fn forget(&self) -> Result<()> {
        files::remove(&self.incremental())
    }

    /// Lets cargo react to changed files.
    fn refresh(&mut self) -> Result<()> {
        let copied = self.dependency.as_ref().and_then(|dependency| dependency.copy_of.as_ref());
        let package = copied.map(|(package, _)| package.as_str());
        self.invocation = ask_cargo(self.job, &self.dir, package)?;
        Ok(())
    }

    fn make_edit(&mut self, step: Step) -> Result<()> {
        self.edit = None;
        match step {
            Step::Full | Step::Cold | Step::Unchanged => Ok(()),
            Step::Patch(index) => self.apply_patch(index),
            Step::Comment => self.edit_source(edits::add_comment, "function"),
            Step::Literal => self.edit_source(edits::change_literal, "literal in a function"),
            Step::Dependency => {
                let dependency = self.dependency.as_ref().expect("opened with a dependency");
                let text = files::read(&dependency.root_file)?;
                let text = [&text, edits::DEPENDENCY_ADDITION.as_bytes()].concat();
                files::write(&dependency.root_file, text)?;
                self.edit = Some(format!("dependency {}", dependency.name));
                self.refresh()?;
                self.rebuilt_dependency().context("cargo ignored the edit").context(Stage::Edit)?;
                Ok(())
            }
        }
    }

    fn apply_patch(&mut self, index: usize) -> Result<()> {
        let benchmark = &self.job.group.benchmark;
        let (patch, source) = (&benchmark.patches[index], self.dir.join("source"));
        let manifest = source.join(benchmark.manifest());
        let folders = [&source, manifest.parent().unwrap_or(&source)];
        patch::apply(patch, &folders, &self.dir.join("patch")).context(Stage::Edit)?;
        self.refresh()?;
        match self.rebuilt_dependency() {
            Some(name) if benchmark.category != Category::User => Err(anyhow!(
                "the patch `{}` rebuilds the dependency {name}, which rustc-perf forbids; \
                 use the scenario incr-dependency, or the category \"user\"",
                patch.name
            ))
            .context(Stage::Edit),
            _ => Ok(()),
        }
    }

    fn rebuilt_dependency(&self) -> Option<&str> {
        let rebuilt = self.invocation.dependencies.iter().find(|artifact| !artifact.fresh);
        rebuilt.map(|artifact| artifact.target.name.as_str())
    }

    fn edit_source(&mut self, edit: fn(&str) -> Option<edits::Edited>, what: &str) -> Result<()> {
        let found = self.find_in_sources(edit)?;
        let (file, _, edited) = found
            .with_context(|| format!("it has no {what} to edit"))
            .context(Stage::Inapplicable)?;
        files::write(&file, edited.text)?;
        let file = file.strip_prefix(&self.invocation.cwd)?;
        self.edit = Some(format!("{}:{}", file.display(), edited.line));
        Ok(())
    }

    /// The largest source file of the last build for which `find` has an answer, with its text.
    pub fn find_in_sources<T>(
        &self,
        find: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<(PathBuf, String, T)>> {
        let outputs = files::list(&self.dir.join("out"))?;
        let dep_info = outputs.iter().find(|path| path.extension().is_some_and(|e| e == "d"));
        let dep_info = files::read_text(dep_info.context("rustc listed no source files")?)?;
        let mut sources = Vec::new();
        for name in dep_info.lines().filter_map(|line| line.strip_suffix(".rs:")) {
            let file = self.invocation.cwd.join(format!("{}.rs", name.replace("\\ ", " ")));
            if file.canonicalize().is_ok_and(|file| file.starts_with(self.dir.join("source"))) {
                sources.push((files::read_text(&file)?, file));
            }
        }
        sources.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.1.cmp(&b.1)));
        Ok(sources.into_iter().find_map(|(text, file)| find(&text).map(|it| (file, text, it))))
    }

    pub fn root_file(&self) -> Result<PathBuf> {
        self.invocation.root_file()
    }

    /// Compiles the measured crate once.
    pub fn build(&self, step: Step, mode: Mode) -> Result<Build> {
        self.job.check_running()?;
        let (out, count_file) = (self.dir.join("out"), self.count_file());
        files::remove(&out)?;
        files::create_dir(&out)?;
        files::remove(&count_file)?;

        let mut flags = self.flags();
        flags.extend(matches!(mode, Mode::Reporting).then_some("-Zincremental-info"));
        let (counter, threads) = match mode {
            Mode::Serial(counter) => (counter, front_end_threads(&flags)),
            Mode::Reporting => (Counter::None, front_end_threads(&flags)),
            Mode::Timed => (Counter::None, cores().max(front_end_threads(&flags))),
        };
        let mut command = counter.command(&self.job.compiler.rustc, &count_file);
        command.current_dir(&self.invocation.cwd).env_clear().envs(&self.invocation.env);
        command.args(&self.invocation.args).arg("--out-dir").arg(&out).args(flags);
        if step != Step::Full {
            let mut flag = OsString::from("-Cincremental=");
            flag.push(self.incremental());
            command.arg(flag);
        }
        if counter.is_valgrind() {
            // jemalloc purges by the clock, which would make counts depend on the machine's load.
            command.env("MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0");
        }
        // rustc owns one token without asking.
        let jobserver = jobserver::Client::new(threads - 1).context("cannot create a jobserver")?;
        jobserver.configure(&mut command);

        let previous = Session::read(&self.incremental())?;
        let timing = process::run(&mut command, &self.dir.join(LOG))?;
        let count = counter.read(&count_file).context(Stage::Count)?;
        let sizes = (step != Step::Full)
            .then(|| Session::read(&self.incremental())?.sizes_since(&previous));
        Ok(Build { count, timing, sizes: sizes.transpose()? })
    }

    /// What the last build printed to standard error.
    pub fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.dir.join(LOG))?).into_owned())
    }

    fn flags(&self) -> Vec<&str> {
        let options = self.job.options();
        let own = self.job.group.benchmark.config.cargo_rustc_opts.as_deref().unwrap_or_default();
        (CONTRACT_FLAGS.into_iter().chain(own.split_whitespace()))
            .chain(options.verify_ich.then_some("-Zincremental-verify-ich"))
            .chain(options.rustc_flags.iter().map(String::as_str))
            .collect()
    }

    /// Remembers the incremental directory, so that the next build can be repeated.
    pub fn mark(&self) -> Result<()> {
        files::snapshot(&self.incremental(), &self.dir.join("marked"))
    }

    /// Returns to the state of [`Workspace::mark`].
    pub fn rewind(&self) -> Result<()> {
        files::snapshot(&self.dir.join("marked"), &self.incremental())
    }

    fn keep_if_cold(&self, step: Step) -> Result<()> {
        if step != Step::Cold {
            return Ok(());
        }
        let is_snapshot = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("cold-"))
        };
        let partial = self.dir.join("partial");
        for old in files::list(&self.dir)?.into_iter().filter(is_snapshot) {
            files::remove(&partial)?;
            fs::rename(old, &partial)?;
        }
        files::snapshot(&self.incremental(), &partial)?;
        Ok(fs::rename(partial, self.cold_snapshot())?)
    }

    /// Named by all that goes into the first build. The times of the dependencies stand for their
    /// contents, which need not be the same once cargo has built them again.
    fn cold_snapshot(&self) -> PathBuf {
        let mut built: Vec<_> = (self.invocation.dependencies.iter())
            .flat_map(|artifact| &artifact.filenames)
            .filter_map(|file| file.metadata().and_then(|metadata| metadata.modified()).ok())
            .collect();
        built.sort();
        let key = files::key_of(&(&self.invocation.args, self.flags(), built));
        self.dir.join(format!("cold-{key}"))
    }

    fn incremental(&self) -> PathBuf {
        self.dir.join("incremental")
    }

    /// What the counter wrote during the last build.
    pub fn count_file(&self) -> PathBuf {
        self.dir.join("count")
    }
}

impl Drop for Workspace<'_> {
    /// Frees the disk of what no later run reuses. The next run would remove it anyway.
    fn drop(&mut self) {
        for name in ["out", "incremental", "marked", "count"] {
            let _ = files::remove(&self.dir.join(name));
        }
    }
}

fn ask_cargo(job: &Job<'_>, dir: &Path, replaced: Option<&str>) -> Result<Invocation> {
    job.check_running()?;
    let dependency = dir.join("dependency");
    let request = cargo::Request {
        cargo: &job.options().cargo,
        rustc: &job.compiler.rustc,
        benchmark: &job.group.benchmark,
        profile: job.group.profile,
        source: &dir.join("source"),
        work: dir,
        replacement: replaced.map(|package| (package, dependency.as_path())),
    };
    request.run()
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The last `-Zthreads` among `flags`. Without a token for each, the threads would only wait.
pub(crate) fn front_end_threads(flags: &[&str]) -> usize {
    let mut values = flags.iter().filter_map(|flag| {
        flag.strip_prefix("-Z").unwrap_or(flag).strip_prefix("threads=")?.parse().ok()
    });
    values.next_back().map_or(1, |threads| if threads == 0 { cores() } else { threads })
}
