//! Incremental directories that the patched rustc has made of a sample crate.
//!
//! Between them they hold every form that a session saves: the graph, query values, syntax trees,
//! the records of items and bodies, metadata chunks, the partition, objects with the sites of their
//! lines, bitcode and ThinLTO's keys.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::store::Directory;

/// Each way to build the sample, and what its rebuild must say to show that it reads those forms.
const MODES: [(&[&str], &[&str]); 2] = [
    (
        &["-g", "-Cembed-bitcode=no"],
        &[
            "partition: replayed",
            "reused objects with new lines",
            "loaded `metadata_chunk`",
            "loaded `parsed_file`",
            "had HIR loaded",
            "bodies asleep",
        ],
    ),
    (&["-O", "-Ccodegen-units=8"], &["partition: replayed", "loaded `metadata_chunk`"]),
];

pub static SAMPLES: LazyLock<[Sample; 2]> = LazyLock::new(|| MODES.map(Sample::new));

pub struct Sample {
    /// Every build runs here, since the path is in the output.
    folder: tempfile::TempDir,
    flags: &'static [&'static str],
    /// The folder of the last session, and its files.
    session: PathBuf,
    pub files: Directory,
    /// What a build of the next version gives with no cache.
    pub clean: Outcome,
}

#[derive(Default, PartialEq)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stderr: String,
    pub library: Vec<u8>,
}

impl Sample {
    /// Makes two sessions, so that the graph has two layers and the values two segments.
    fn new((flags, signs): (&'static [&'static str], &[&str])) -> Sample {
        let folder = tempfile::tempdir().unwrap();
        let (session, files, clean) = Default::default();
        let mut sample = Sample { folder, flags, session, files, clean };
        sample.clean = sample.build(2, &[]);
        assert_eq!(sample.clean.code, Some(0), "{}", sample.clean.stderr);

        fs::remove_dir_all(sample.cache()).unwrap();
        sample.build(0, &[]);
        sample.build(1, &[]);
        sample.session = only_folder_in(&only_folder_in(&sample.cache()));
        for file in fs::read_dir(&sample.session).unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            sample.files.insert(name, fs::read(file.path()).unwrap());
        }

        let info = sample.build(2, &["-Zincremental-info"]).stderr;
        for sign in signs {
            assert!(info.contains(sign), "the rebuild does not say `{sign}`:\n{info}");
        }
        sample
    }

    /// Builds the next version, on a session with these files.
    pub fn rebuild(&self, files: &Directory) -> Outcome {
        fs::remove_dir_all(self.cache()).unwrap();
        fs::create_dir_all(&self.session).unwrap();
        // The session `s-TIME-RANDOM-HASH` has the lock `s-TIME-RANDOM.lock`.
        let (lock, _) = self.session.to_str().unwrap().rsplit_once('-').unwrap();
        fs::write(format!("{lock}.lock"), "").unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(self.session.join(name), bytes).unwrap());
        self.build(2, &[])
    }

    fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    /// Each version has another literal, and all of its code on other lines.
    fn build(&self, version: usize, more_flags: &[&str]) -> Outcome {
        let folder = self.folder.path();
        let root = include_str!("../sample/lib.rs.in").replace("VERSION", &version.to_string());
        fs::write(folder.join("lib.rs"), "\n".repeat(version) + &root).unwrap();
        fs::write(folder.join("shapes.rs"), include_str!("../sample/shapes.rs.in")).unwrap();
        // Enough for several chunks of metadata.
        let many = (0..100).map(|n| format!("pub fn same{n}<T>(it: T) -> T {{ it }}\n"));
        fs::write(folder.join("many.rs"), many.collect::<String>()).unwrap();
        let library = folder.join("liblib.so");
        let _ = fs::remove_file(&library);

        let rustc = env::var_os("EVERGREEN_FUZZ_RUSTC")
            .expect("set EVERGREEN_FUZZ_RUSTC to what `evergreen which patched` prints");
        let output = Command::new(rustc)
            .current_dir(folder)
            .args(["lib.rs", "--edition=2024", "--crate-type=dylib", "-Cprefer-dynamic"])
            .arg("-Cincremental=cache")
            .args(self.flags.iter().chain(more_flags))
            .output()
            .unwrap();
        Outcome {
            code: output.status.code(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            library: fs::read(library).unwrap_or_default(),
        }
    }
}

fn only_folder_in(parent: &Path) -> PathBuf {
    let mut entries = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
    entries.find(|path| path.is_dir()).unwrap()
}
