//! `x check` of the parts of a series that a build of all of it does not compile.

use anyhow::{Error, Result, anyhow};
use strum::{Display, EnumString};
use support::note;

use crate::cache::BuildDirKind;
use crate::xpy::Xpy;
use crate::{Series, Side, ToolchainManager, digest, files};

/// The users of the compiler's crates that the pinned source has beside rustc itself. Bootstrap
/// knows the backend by its name, and not by its path.
const TOOLS: &[&str] = &["src/tools/rustdoc", "src/tools/clippy", "rustc_codegen_cranelift"];

/// What of a series to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_scope)]
pub enum CheckScope {
    /// Each patch, after all earlier ones.
    Patches,
    /// Each topic, with only what it needs.
    Topics,
    /// rustdoc, clippy and the cranelift backend, with the whole series.
    Tools,
}

fn unknown_scope(_: &str) -> Error {
    anyhow!("the scopes are patches, topics and tools")
}

impl ToolchainManager {
    /// Runs `x check` on each part of a side's series that has not passed it yet.
    pub fn check(&self, side: &Side, scopes: &[CheckScope], paths: &[String]) -> Result<()> {
        let series = self.series_of(side)?;
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let mut parts = Vec::new();
        for scope in scopes {
            match scope {
                CheckScope::Patches => {
                    for (count, patch) in (1..).zip(&series.patches) {
                        let prefix = Series { patches: series.patches[..count].to_vec() };
                        parts.push((format!("the series up to {}", patch.name), prefix, &*paths));
                    }
                }
                CheckScope::Topics => {
                    for topic in series.topics() {
                        parts.push((format!("only:{topic}"), series.only(topic)?, &paths));
                    }
                }
                CheckScope::Tools => {
                    parts.push(("rustdoc, clippy and cranelift".to_owned(), series.clone(), TOOLS));
                }
            }
        }

        let xpy = Xpy::acquire(self)?;
        let records = self.cache.build_dir(BuildDirKind::Check).join("evergreen-passed");
        for (title, series, paths) in parts {
            let record = records.join(digest::short([paths, &[&series.changes_hash()]].concat()));
            if record.exists() {
                note!("Already checked: {title}");
                continue;
            }
            let build_dir = xpy.switch(BuildDirKind::Check, &series)?;
            let task = self.cache.task("check", format!("Checking {title}"))?;
            task.run(build_dir.x([&["check"], paths].concat()))?;
            files::write(&record, title)?;
            task.finish();
        }
        Ok(())
    }
}
