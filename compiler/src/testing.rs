//! Runs a history of sessions the way that `rustc_incremental` does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use tempfile::TempDir;

use crate::files::{Identity, LoadError, PreviousFiles, SessionFiles};

pub(crate) struct History {
    root: TempDir,
    sessions: usize,
    pub(crate) identity: Identity,
    pub(crate) hard_links: bool,
}

impl History {
    pub(crate) fn new() -> History {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("0")).unwrap();
        let identity = Identity { header: b"rustc".to_vec(), options: 1 };
        History { root, sessions: 0, identity, hard_links: true }
    }

    /// The directory that the last session published.
    pub(crate) fn directory(&self) -> PathBuf {
        self.root.path().join(self.sessions.to_string())
    }

    pub(crate) fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        contents(&self.directory())
    }

    /// Opens the published files without starting a session.
    pub(crate) fn load(&self) -> Result<PreviousFiles<Mmap>, LoadError> {
        load(&mut SessionFiles::new(self.directory(), self.identity.clone()))
    }

    /// Runs a session, and checks that it left the previous one's directory as it was.
    pub(crate) fn session<T>(
        &mut self,
        run: impl FnOnce(&SessionFiles, Option<PreviousFiles<Mmap>>) -> T,
    ) -> T {
        let (old, before) = (self.directory(), self.contents());
        self.sessions += 1;
        let new = self.directory();
        fs::create_dir(&new).unwrap();
        for name in before.keys() {
            if self.hard_links {
                fs::hard_link(old.join(name), new.join(name)).unwrap();
            } else {
                fs::copy(old.join(name), new.join(name)).unwrap();
            }
        }

        let mut files = SessionFiles::new(new, self.identity.clone());
        let previous = match load(&mut files) {
            Err(LoadError::Absent) => None,
            result => Some(result.unwrap()),
        };
        let result = run(&files, previous);
        files.commit().unwrap();

        assert!(contents(&old) == before, "a published file was changed");
        fs::remove_dir_all(old).unwrap();
        result
    }
}

fn load(files: &mut SessionFiles) -> Result<PreviousFiles<Mmap>, LoadError> {
    // SAFETY: The tests only change files that are not mapped.
    files.load(|file| unsafe { Mmap::map(&file) })
}

fn contents(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(directory).unwrap().map(Result::unwrap);
    files.map(|f| (f.file_name().into_string().unwrap(), fs::read(f.path()).unwrap())).collect()
}
