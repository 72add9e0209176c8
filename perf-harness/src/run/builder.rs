//! The two things that can be measured, one crate and a whole cargo command, behind one interface.

use anyhow::{Context, Result, anyhow};

use super::inputs::Fingerprint;
use super::rustc::{Build, BuildMode};
use super::scenario::ScenarioBuild;
use super::spec::BuildSpec;
use super::whole::WholeCommand;
use super::workspace::Workspace;
use crate::counter::Counter;
use crate::result::{Measurement, Stage};

/// Takes one compiler's copy of a benchmark through scenarios.
pub(super) trait Builder<'a>: Send {
    /// Runs all but the last of `builds`, unless they have just run, and makes the last one's edit.
    fn prepare(&mut self, builds: &[ScenarioBuild]) -> Result<()>;

    /// Remembers what earlier builds left, so that the next one can be repeated.
    fn mark(&mut self) -> Result<()>;

    /// Returns to the state of [`Builder::mark`].
    fn rewind(&mut self) -> Result<()>;

    fn build(&mut self, which: ScenarioBuild, mode: BuildMode) -> Result<Build>;

    /// Notes that the last of `builds` has run under `counter`. Returns what a result says of it,
    /// apart from the figures of its [`Build`].
    fn finish(&mut self, builds: &[ScenarioBuild], counter: Counter) -> Result<Measurement>;

    /// Of the unedited source, and of every build since it was opened.
    fn fingerprint(&self) -> &Fingerprint;

    /// For what only applies to a single crate. Plans have none of that for a whole command.
    fn single_crate(&mut self) -> &mut Workspace<'a>;
}

/// Copies the benchmark and builds its dependencies, unless an earlier run has.
pub(super) fn open<'a>(
    spec: &'a BuildSpec<'a>,
    edits_dependency: bool,
    afresh: bool,
) -> Result<Box<dyn Builder<'a> + 'a>> {
    if spec.benchmark().config.disabled {
        return Err(anyhow!("its perf-config.json disables it").context(Stage::Inapplicable));
    }
    let dir = spec.workspace_dir(edits_dependency);
    let lock = fs_err::File::create(dir.with_extension("lock"))?;
    lock.file().lock().with_context(|| format!("cannot lock {}", dir.display()))?;
    if afresh {
        support::files::remove(&dir)?;
    }
    Ok(match spec.benchmark().whole {
        Some(_) => Box::new(WholeCommand::open(spec, dir, lock)?),
        None => Box::new(Workspace::open(spec, dir, lock, edits_dependency)?),
    })
}
