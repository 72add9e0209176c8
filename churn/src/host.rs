//! The machine's side of a run: scratch space, cargo, and child processes.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use crate::fault::shim;

/// Long enough for an unoptimized compiler on a busy machine; a build beyond it has hung.
pub(crate) const BUILD_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Host {
    scratch: TempDir,
    cargo: PathBuf,
    check_interrupt: fn() -> Result<()>,
    shim: Mutex<Option<PathBuf>>,
}

/// A child in a process group of its own, which ends when this is dropped.
pub(crate) struct Running<'a> {
    host: &'a Host,
    child: Child,
    streams: [File; 2],
}

pub(crate) struct Finished {
    pub(crate) pid: u32,
    /// `None` if the child ran out of time and was killed.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Host {
    /// `check_interrupt` is called whenever a child ends, so that a compiler stopped by Ctrl-C is
    /// not taken for one that crashed.
    pub fn new(cargo: PathBuf, check_interrupt: fn() -> Result<()>) -> Result<Host> {
        let temp = std::env::temp_dir();
        let scratch = temp
            .canonicalize()
            .and_then(|temp| tempfile::Builder::new().prefix("churn-").tempdir_in(temp))
            .with_context(|| format!("cannot create a directory in {temp:?}; set TMPDIR"))?;
        Ok(Host { scratch, cargo, check_interrupt, shim: Mutex::new(None) })
    }

    pub(crate) fn temp_dir(&self) -> Result<TempDir> {
        tempfile::tempdir_in(&self.scratch).context("cannot create a scratch directory")
    }

    pub(crate) fn cargo(&self, dir: &Path) -> Command {
        let mut command = Command::new(&self.cargo);
        command.current_dir(dir).env("CARGO_TERM_COLOR", "never");
        command
    }

    /// The library that injects file system faults, compiled on first use.
    pub(crate) fn shim(&self) -> Result<PathBuf> {
        let mut slot = self.shim.lock().unwrap();
        match &*slot {
            Some(path) => Ok(path.clone()),
            None => Ok(slot.insert(shim::compile(self, self.scratch.path())?).clone()),
        }
    }

    pub(crate) fn start(&self, command: &mut Command) -> Result<Running<'_>> {
        let stream = || tempfile::tempfile_in(&self.scratch).context("cannot capture output");
        let streams = [stream()?, stream()?];
        command
            .stdin(Stdio::null())
            .stdout(streams[0].try_clone()?)
            .stderr(streams[1].try_clone()?);
        let child = command.process_group(0).spawn();
        let child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        Ok(Running { host: self, child, streams })
    }

    pub(crate) fn run(&self, command: &mut Command) -> Result<Finished> {
        self.start(command)?.wait(BUILD_LIMIT)
    }

    /// Runs a command that has to succeed, and returns what it printed.
    pub(crate) fn read(&self, command: &mut Command) -> Result<String> {
        let finished = self.run(command)?;
        let lines: Vec<_> = finished.stderr.lines().collect();
        let end = lines[lines.len().saturating_sub(20)..].join("\n");
        let first = command.get_args().next().unwrap_or_default().display();
        ensure!(
            finished.succeeded(),
            "`{} {first}` failed:\n{end}",
            command.get_program().display()
        );
        Ok(finished.stdout)
    }
}

impl Running<'_> {
    /// Waits for the child, and sends SIGKILL to its group after `limit`.
    pub(crate) fn wait(mut self, limit: Duration) -> Result<Finished> {
        let status = self.child.wait_timeout(limit).context("cannot wait for a child")?;
        self.kill();
        (self.host.check_interrupt)()?;
        let [stdout, stderr] = &mut self.streams;
        Ok(Finished { pid: self.child.id(), status, stdout: text(stdout)?, stderr: text(stderr)? })
    }

    fn kill(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // SAFETY: the call takes no pointers. The child leads this group and is not reaped
            // yet, so the id cannot belong to anyone else.
            unsafe { libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL) };
            let _ = self.child.wait();
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Finished {
    pub(crate) fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub(crate) fn ending(&self) -> String {
        self.status.map_or("timed out".to_owned(), |status| status.to_string())
    }
}

/// Bytes that are not UTF-8 are escaped, so that two streams which differ stay different.
fn text(file: &mut File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).context("cannot read output")?;
    let chunks = bytes.utf8_chunks();
    Ok(chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect())
}
