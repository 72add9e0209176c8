//! Keeps what is published when lines have only moved between patches.
//!
//! That changes the hash of the series, but not the source that the compiler is built from.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use support::{files, note, text};
use xpy_wrapper::{Side, ToolchainManager};

/// The one piece of evidence that is about the single patches, and not about their outcome.
const OF_EACH_PATCH: &str = "evidence/check.json";

/// Gives the present series' hash to those `records` that have the hash of `earlier`.
pub(super) fn adopt(
    earlier: &Side,
    records: impl IntoIterator<Item = PathBuf>,
    toolchains: &ToolchainManager,
) -> Result<()> {
    if let Some(path) = toolchains.compiler_difference(earlier, &Side::Patched)? {
        bail!(
            "{earlier} and the present series differ in {}, so they are two compilers; \
             `evergreen publish --current` lists what to make again",
            path.display()
        );
    }
    let quoted_hash = |side: &Side| -> Result<String> {
        let hash = toolchains.series_of(side)?.compiler_hash();
        Ok(format!("\"{}\"", hash.with_context(|| format!("{side} does not change the compiler"))?))
    };
    let (old, new) = (quoted_hash(earlier)?, quoted_hash(&Side::Patched)?);
    for file in records.into_iter().filter(|file| !file.ends_with(OF_EACH_PATCH)) {
        let record = text::read(&file)?;
        let adopted = record.replace(&old, &new);
        if adopted != record {
            files::write_atomically(&file, adopted)?;
            note!("updated {}", file.display());
        }
    }
    Ok(())
}
