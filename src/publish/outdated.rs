//! Finds what is published of another series than the present one.

use std::path::Path;

use anyhow::{Context, Result};
use perf_harness::tables::Tables;
use xpy_wrapper::{Side, ToolchainManager};

use super::evidence::Evidence;
use super::records_in;
use crate::churn::record::Record;

/// A line for each outdated table, churn run and piece of evidence, with the command that renews it.
///
/// A side such as `only:partition-replay` stays current while none of its own patches changes.
pub(super) fn find(
    tables: &Tables,
    churn: &Path,
    evidence: &Path,
    toolchains: &ToolchainManager,
) -> Result<Vec<String>> {
    let hash_of = |side: &Side| -> Result<Option<String>> {
        match side.is_built_here() {
            true => Ok(toolchains.series_of(side)?.compiler_hash()),
            false => Ok(None),
        }
    };
    let mut outdated = Vec::new();
    for table in tables.tables.iter().filter(|table| !table.results.is_empty()) {
        let name = &table.name;
        let current = table.sides().into_iter().map(|side| hash_of(&side.parse()?));
        let current: Result<Vec<_>> = current.collect();
        let current = current.with_context(|| format!("cannot check the table `{name}`"))?;
        if !tables.result_of(table)?.sides.iter().map(|side| &side.series).eq(&current) {
            outdated.push(format!("table {name}: evergreen reproduce {name}"));
        }
    }

    let patched = toolchains.series_of(&Side::Patched)?;
    let (series, topics) = (patched.compiler_hash(), patched.topics_hash()?);
    let name_of = |file: &Path| file.file_stem().unwrap_or_default().display().to_string();
    for file in records_in(churn) {
        if Record::load(&file)?.rustc.series != series {
            outdated.push(format!("churn {0}: cargo xtask long-churn {0}", name_of(&file)));
        }
    }
    for file in records_in(evidence) {
        let record = Evidence::load(&file)?;
        if record.series != series || record.topics.is_some_and(|it| it != topics) {
            outdated.push(format!("evidence {0}: cargo xtask evidence {0}", name_of(&file)));
        }
    }
    Ok(outdated)
}
