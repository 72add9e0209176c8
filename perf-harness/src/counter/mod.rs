//! Counting the instructions that a command executes.

pub mod cachegrind;
pub mod callgrind;
pub mod perf;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::names::named_enum;

named_enum! {
    /// Where counts come from. Counts of different counters are never compared.
    Counter, "counter" {
        /// The hardware's `instructions:u`, linker included.
        Perf = "perf",
        /// cachegrind's `Ir`, linker left out.
        Cachegrind = "cachegrind",
        /// callgrind's `Ir`, linker left out. Slower than cachegrind, but it tells phases apart.
        Callgrind = "callgrind",
        /// Nothing is counted; only native metrics are taken.
        None = "none",
    }
}

impl Counter {
    /// perf where the hardware gives a real count, and otherwise cachegrind.
    pub fn detect() -> Result<Counter> {
        let Err(without_perf) = Counter::Perf.check() else { return Ok(Counter::Perf) };
        Counter::Cachegrind.check().with_context(|| {
            format!("neither counter works ({without_perf:#}); --counter none needs neither")
        })?;
        Ok(Counter::Cachegrind)
    }

    /// Fails unless this counter works on this machine.
    pub fn check(self) -> Result<()> {
        let (program, remedy) = match self {
            Counter::Perf => ("perf", "install linux-perf, or use --counter cachegrind"),
            Counter::Cachegrind | Counter::Callgrind => {
                ("valgrind", "install it, as with `apt install valgrind`")
            }
            Counter::None => return Ok(()),
        };
        let dir = tempfile::tempdir().context("cannot create a temporary folder")?;
        let file = dir.path().join("count");
        if self.is_valgrind() {
            let output = Command::new(program).arg("--version").output();
            return output.map(drop).with_context(|| format!("cannot run {program}; {remedy}"));
        }
        let output = self
            .command(Path::new("true"), &file)
            .output()
            .with_context(|| format!("cannot run {program}; {remedy}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} fails; {remedy}: {}", complaint.trim());
        self.read(&file).map(drop)
    }

    pub(crate) fn is_valgrind(self) -> bool {
        matches!(self, Counter::Cachegrind | Counter::Callgrind)
    }

    /// The name of what is counted, for reports.
    pub fn unit(self) -> &'static str {
        match self {
            Counter::Perf => "instructions:u",
            Counter::Cachegrind => "cachegrind Ir",
            Counter::Callgrind => "callgrind Ir",
            Counter::None => "none",
        }
    }

    /// A command that runs `program` and leaves its count in `file`.
    pub(crate) fn command(self, program: &Path, file: &Path) -> Command {
        let (tool, arguments): (&str, Vec<OsString>) = match self {
            Counter::Perf => ("perf", perf::arguments(file)),
            Counter::Cachegrind => ("valgrind", cachegrind::arguments(file)),
            Counter::Callgrind => ("valgrind", callgrind::arguments(file)),
            Counter::None => return Command::new(program),
        };
        let mut command = Command::new(tool);
        command.args(arguments).arg(program);
        command
    }

    /// Reads what [`Counter::command`] left.
    pub(crate) fn read(self, file: &Path) -> Result<Option<u64>> {
        let parse = match self {
            Counter::Perf => perf::parse,
            Counter::Cachegrind => cachegrind::total,
            Counter::Callgrind => callgrind::total,
            Counter::None => return Ok(None),
        };
        ensure!(file.exists(), "{self} left no count; if rustc is a script, name the real binary");
        let count = parse(&String::from_utf8_lossy(&files::read(file)?))?;
        ensure!(count > 0, "{self} counted no instruction; use another --counter");
        Ok(Some(count))
    }
}
