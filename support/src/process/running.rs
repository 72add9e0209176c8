//! One child, from its start to its end or its time limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::{cannot_start, show, tree};
use crate::interrupt;

/// `ru_maxrss` is in bytes on macOS, and in kibibytes elsewhere.
const RSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
/// The terminal sends Ctrl-C to the child too, which can be dead before our handler has run.
const TIME_FOR_OUR_SIGNAL: Duration = Duration::from_millis(200);

/// A child, which is killed with its descendants if this is dropped.
pub struct Running {
    command: String,
    pid: Pid,
    is_reaped: bool,
    started: Instant,
    streams: [File; 2],
}

#[derive(Debug)]
pub struct Finished {
    pub(super) command: String,
    pub pid: u32,
    /// `None` if the child ran out of time and was killed.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub wall_time: Duration,
    /// In user and kernel mode, with the descendants that were waited for.
    pub cpu_time: Duration,
    pub max_rss_bytes: u64,
}

/// Starts a command with no input, and captures its output.
pub fn start(command: impl Into<Command>) -> Result<Running> {
    interrupt::check()?;
    let mut command = command.into();
    let stream = || capture_file().context("cannot capture a command's output");
    let streams = [stream()?, stream()?];
    command.stdin(Stdio::null()).stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?);
    let started = Instant::now();
    let pid = Pid::from_child(&command.spawn().with_context(|| cannot_start(&command))?);
    Ok(Running { command: show(&command), pid, is_reaped: false, started, streams })
}

/// Not a pipe, which a daemon that the child leaves behind would keep open. In memory, so that a
/// child can still tell of a full disk.
fn capture_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

impl Running {
    /// Waits for the child. After `limit` from now, it and its descendants get SIGKILL.
    pub fn wait(mut self, limit: Duration) -> Result<Finished> {
        let pid = self.pid;
        let (has_exited, exit) = mpsc::channel::<()>();
        let watchdog = thread::spawn(move || {
            let is_late = exit.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            is_late.then(|| tree::kill(pid)).is_some()
        });
        // The child is reaped only once the watchdog is gone, so its id is not reused under it.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let waited = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        let wall_time = self.started.elapsed();
        drop(has_exited);
        let was_late = watchdog.join().expect("the watchdog does not panic");
        let (status, usage) = (waited.map_err(io::Error::from).and_then(|_| self.reap()))
            .with_context(|| format!("cannot wait for `{}`", self.command))?;

        if status.signal() == Some(libc::SIGINT) {
            thread::sleep(TIME_FOR_OUR_SIGNAL);
        }
        interrupt::check()?;
        let was_killed = was_late && status.signal() == Some(libc::SIGKILL);
        Ok(Finished {
            command: std::mem::take(&mut self.command),
            pid: pid.as_raw_pid() as u32,
            status: (!was_killed).then_some(status),
            stdout: contents(&self.streams[0])?,
            stderr: contents(&self.streams[1])?,
            wall_time,
            cpu_time: cpu_time(&usage),
            max_rss_bytes: usage.ru_maxrss as u64 * RSS_UNIT,
        })
    }

    /// Like `Child::wait`, which does not tell the child's peak memory.
    fn reap(&mut self) -> io::Result<(ExitStatus, libc::rusage)> {
        self.is_reaped = true;
        let mut status = 0;
        // SAFETY: `rusage` holds only integers.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to live locals.
        while unsafe { libc::wait4(self.pid.as_raw_pid(), &mut status, 0, &mut usage) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok((ExitStatus::from_raw(status), usage))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_reaped {
            tree::kill(self.pid);
            let _ = self.reap();
        }
    }
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// The exit status or the signal in words, or "timed out".
    pub fn ending(&self) -> String {
        self.status.map_or("timed out".to_owned(), |status| status.to_string())
    }
}

/// The processor time of all the children that this process has waited for, and of theirs.
pub fn cpu_time_of_children() -> Duration {
    // SAFETY: `rusage` holds only integers, and the pointer is to a live local.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        cpu_time(&usage)
    }
}

fn cpu_time(usage: &libc::rusage) -> Duration {
    let duration = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

fn contents(mut file: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).context("cannot read output")?;
    Ok(bytes)
}
