//! The files of a session directory, as one set.
//!
//! The graph, the values and the work product index only make sense together: a graph from one
//! session with values from another would hand a query the result of a different one. So the last
//! thing that a session writes is a manifest with the length and checksum of each of its files,
//! and the next session uses either all of them or none.
//!
//! Each file is named `{stem}-{session}.bin`, after the session that wrote it. No name is used
//! twice, so nothing has to replace a file that is mapped or that is a hard link into a published
//! directory. The files that a session no longer lists are deleted when it is over.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use twox_hash::XxHash3_64;

pub use self::manifest::Identity;
use self::manifest::{Entry, Manifest};

mod manifest;
#[cfg(test)]
mod tests;

const MANIFEST_NAME: &str = "manifest.bin";

/// The contents of a file, usually a memory map.
pub trait Bytes: Deref<Target = [u8]> {}

impl<B: Deref<Target = [u8]>> Bytes for B {}

/// Why the files of the previous session cannot be used.
#[derive(Debug)]
pub enum LoadError {
    /// There is no manifest: this is the first session, or the first in this format.
    Absent,
    /// The files were written by another compiler.
    OtherCompiler,
    /// The files were written with other command line options.
    OtherOptions,
    /// The named file is missing, or is not what was written.
    Damaged(String),
    /// A file exists, but could not be read.
    Io(IoError),
}

/// A failed operation on a file.
#[derive(Debug)]
pub struct IoError {
    /// The file.
    pub path: PathBuf,
    /// What went wrong.
    pub error: io::Error,
}

impl IoError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> IoError {
        move |error| IoError { path: path.to_owned(), error }
    }
}

/// The set of files that the current session will publish.
pub struct SessionFiles {
    directory: PathBuf,
    identity: Identity,
    session: u64,
    entries: Mutex<Vec<Entry>>,
}

/// The verified files of the previous session, until their readers take them.
pub struct PreviousFiles<B> {
    session_count: u64,
    files: Vec<PreviousFile<B>>,
}

/// A verified file of the previous session.
pub struct PreviousFile<B> {
    entry: Entry,
    bytes: B,
}

impl SessionFiles {
    /// Starts an empty set in `directory`.
    pub fn new(directory: PathBuf, identity: Identity) -> SessionFiles {
        SessionFiles { directory, identity, session: 0, entries: Mutex::default() }
    }

    /// Opens the files that the directory inherited, with `map`, and checks them against their
    /// manifest. Call this before writing any file.
    pub fn load<B: Bytes>(
        &mut self,
        map: impl Fn(File) -> io::Result<B>,
    ) -> Result<PreviousFiles<B>, LoadError> {
        let path = self.directory.join(MANIFEST_NAME);
        let manifest = match fs::read(&path) {
            Ok(bytes) => Manifest::decode(&bytes, &self.identity)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(LoadError::Absent),
            Err(error) => return Err(LoadError::Io(IoError { path, error })),
        };

        let files = manifest
            .entries
            .into_iter()
            .map(|entry| PreviousFile::open(&self.directory, entry, &map))
            .collect::<Result<_, _>>()?;
        self.session = manifest.session_count;
        Ok(PreviousFiles { session_count: manifest.session_count, files })
    }

    /// The number of sessions that came before this one. It is part of the new files' names.
    pub fn session(&self) -> u64 {
        self.session
    }

    /// Returns the path at which to create this session's file for `stem`. The file is not part
    /// of the set until it is passed to [`Self::add`].
    pub fn new_path(&self, stem: &str) -> Result<PathBuf, IoError> {
        let path = self.path(stem);
        // A stray file of this name could be a hard link, which must not be written through.
        remove_if_present(&path)?;
        Ok(path)
    }

    /// Adds the finished file at [`Self::new_path`] to the set, and returns its length.
    pub fn add(&self, stem: &str) -> Result<u64, IoError> {
        let path = self.path(stem);
        let (len, checksum) = checksum_file(&path).map_err(IoError::at(&path))?;
        self.list(Entry { stem: stem.to_owned(), session: self.session, len, checksum });
        Ok(len)
    }

    /// Writes a whole file and adds it to the set.
    pub fn write(&self, stem: &str, bytes: &[u8]) -> Result<(), IoError> {
        write_new(&self.path(stem), bytes)?;
        self.list(Entry {
            stem: stem.to_owned(),
            session: self.session,
            len: bytes.len() as u64,
            checksum: XxHash3_64::oneshot(bytes),
        });
        Ok(())
    }

    /// Adds a file of the previous session to the set.
    pub fn keep<B>(&self, file: &PreviousFile<B>) {
        self.list(file.entry.clone());
    }

    /// The total length of the files in the set whose stem starts with `prefix`.
    pub fn size(&self, prefix: &str) -> u64 {
        let entries = self.entries.lock().unwrap();
        entries.iter().filter(|entry| entry.stem.starts_with(prefix)).map(|entry| entry.len).sum()
    }

    /// Writes the manifest, and deletes the files that it does not list. Drop the maps of the
    /// previous files first, or Windows will leave those for a later session to delete.
    pub fn commit(&self) -> Result<(), IoError> {
        let entries = self.entries.lock().unwrap().clone();
        let manifest = Manifest { session_count: self.session + 1, entries };
        write_new(&self.directory.join(MANIFEST_NAME), &manifest.encode(&self.identity))?;

        let listed: Vec<String> = manifest.entries.iter().map(Entry::file_name).collect();
        for file in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            if let Some(name) = file.file_name().to_str()
                && manifest::is_file_name(name)
                && !listed.iter().any(|listed| listed == name)
            {
                // An unlisted file is never read, so it costs only space.
                let _ = fs::remove_file(file.path());
            }
        }
        Ok(())
    }

    pub(crate) fn path(&self, stem: &str) -> PathBuf {
        self.directory.join(manifest::file_name(stem, self.session))
    }

    fn list(&self, entry: Entry) {
        self.entries.lock().unwrap().push(entry);
    }
}

impl<B> PreviousFiles<B> {
    /// The number of sessions that led to these files.
    pub fn session_count(&self) -> u64 {
        self.session_count
    }

    /// Takes the file for a stem that only one file has.
    pub fn take(&mut self, stem: &str) -> Result<PreviousFile<B>, LoadError> {
        self.take_if(stem, |_| true)
    }

    /// Takes the file that `session` wrote for `stem`.
    pub fn take_from(&mut self, stem: &str, session: u64) -> Result<PreviousFile<B>, LoadError> {
        self.take_if(stem, |entry| entry.session == session)
    }

    fn take_if(
        &mut self,
        stem: &str,
        accept: impl Fn(&Entry) -> bool,
    ) -> Result<PreviousFile<B>, LoadError> {
        match self.files.iter().position(|file| file.entry.stem == stem && accept(&file.entry)) {
            Some(index) => Ok(self.files.swap_remove(index)),
            None => Err(LoadError::Damaged(MANIFEST_NAME.to_owned())),
        }
    }
}

impl<B: Bytes> PreviousFile<B> {
    fn open(
        directory: &Path,
        entry: Entry,
        map: impl Fn(File) -> io::Result<B>,
    ) -> Result<PreviousFile<B>, LoadError> {
        let path = directory.join(entry.file_name());
        let damaged = || LoadError::Damaged(entry.file_name());
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => damaged(),
            _ => LoadError::Io(IoError::at(&path)(error)),
        };

        let file = File::open(&path).map_err(unreadable)?;
        // Check the length first, because an emptied file cannot be mapped.
        if file.metadata().map_err(unreadable)?.len() != entry.len {
            return Err(damaged());
        }
        let bytes = map(file).map_err(unreadable)?;
        if XxHash3_64::oneshot(&bytes) != entry.checksum {
            return Err(damaged());
        }
        Ok(PreviousFile { entry, bytes })
    }

    /// The contents of the file.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The session that wrote the file.
    pub fn session(&self) -> u64 {
        self.entry.session
    }

    /// The error for contents that make no sense to their reader.
    pub fn damaged(&self) -> LoadError {
        LoadError::Damaged(self.entry.file_name())
    }
}

fn remove_if_present(path: &Path) -> Result<(), IoError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(IoError::at(path)(error)),
        _ => Ok(()),
    }
}

fn write_new(path: &Path, bytes: &[u8]) -> Result<(), IoError> {
    remove_if_present(path)?;
    File::create_new(path).and_then(|mut file| file.write_all(bytes)).map_err(IoError::at(path))
}

/// Returns the length and checksum of a file, without holding all of it in memory.
fn checksum_file(path: &Path) -> io::Result<(u64, u64)> {
    let mut file = File::open(path)?;
    let mut hasher = XxHash3_64::new();
    let mut buffer = vec![0; 64 * 1024];
    let mut len = 0;
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok((len, hasher.finish())),
            Ok(read) => {
                hasher.write(&buffer[..read]);
                len += read as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
