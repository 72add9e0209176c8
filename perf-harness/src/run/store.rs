//! Finished measurements, one file each, named by the hash of all that can change them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;

/// A folder of measurements. Several runs may use it at once.
#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
}

impl Store {
    pub fn new(dir: &Path) -> Store {
        Store { dir: dir.to_owned() }
    }

    /// An unreadable entry counts as missing, and is measured again.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.entry(key)).ok()?).ok()
    }

    pub(crate) fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        files::write_atomically(&self.entry(key), &serde_json::to_vec(value)?)
    }

    pub(crate) fn remove(&self, key: &str) -> Result<()> {
        files::remove(&self.entry(key))
    }

    /// Keeps a file that cachegrind wrote, and returns its name in the store.
    pub(crate) fn put_functions(&self, file: &Path) -> Result<String> {
        let bytes = files::read(file)?;
        let name = files::short_hash(&bytes);
        files::write_atomically(&self.functions_file(&name), &bytes)?;
        Ok(name)
    }

    /// Where [`crate::result::Measurement::functions`] is, if it was measured with this store.
    pub fn functions_file(&self, name: &str) -> PathBuf {
        let name: String = name.chars().filter(char::is_ascii_hexdigit).collect();
        self.dir.join(format!("{name}.cachegrind"))
    }

    fn entry(&self, key: &str) -> PathBuf {
        self.dir.join(format!("{key}.json"))
    }
}
