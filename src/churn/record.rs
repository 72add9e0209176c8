//! The file that a run leaves: what was run, on which compilers, and its summary.

use std::path::Path;

use ::churn::Summary;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use xpy_wrapper::Toolchain;

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The arguments of `evergreen`.
    pub command: Vec<String>,
    pub rustc: Rustc,
    pub control: Option<Rustc>,
    pub summary: Summary,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rustc {
    /// As the user named it. The first records hold the binary's path instead.
    #[serde(alias = "path")]
    pub side: String,
    pub version: String,
    /// The hash of the patches' changes to the compiler.
    pub series: Option<String>,
}

impl From<&Toolchain> for Rustc {
    fn from(toolchain: &Toolchain) -> Rustc {
        let Toolchain { name, version, series_hash, .. } = toolchain.clone();
        Rustc { side: name, version, series: series_hash }
    }
}

impl Record {
    pub fn save(&self, file: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        support::files::write_atomically(file, json)
    }

    pub fn load(file: &Path) -> Result<Record> {
        serde_json::from_str(&support::text::read(file)?)
            .with_context(|| format!("{} is not a churn summary", file.display()))
    }

    /// The records in a folder, in the order of their names.
    pub fn load_all(folder: &Path) -> Result<Vec<(String, Record)>> {
        let mut records = Vec::new();
        for path in support::files::list_with_extension(folder, "json")? {
            let name = path.file_stem().unwrap_or_default().display().to_string();
            records.push((name, Record::load(&path)?));
        }
        ensure!(!records.is_empty(), "{} holds no summary; copy one there", folder.display());
        records.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn released_and_committed_summaries_open_whole() -> Result<()> {
        for folder in ["tests/fixtures/churn-0.1.0", "results/churn/long"] {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
            for (name, record) in Record::load_all(&folder)? {
                let file = folder.join(format!("{name}.json"));
                let saved: Value = serde_json::from_str(&support::text::read(&file)?)?;
                let opened = serde_json::to_value(record.summary)?;
                // A count of zero need not be written.
                for (key, value) in saved["summary"].as_object().context("no summary")? {
                    assert_eq!(opened.get(key).unwrap_or(&0.into()), value, "{key} of {file:?}");
                }
            }
        }
        Ok(())
    }
}
