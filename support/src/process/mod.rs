//! Running commands: short ones for their output, long ones as a [`LoggedTask`].
//!
//! Every function takes an [`xshell::Cmd`], or a [`Command`] made from one. Each fails once the
//! user has asked to stop, so that a child ended by Ctrl-C is never taken for one that crashed.

mod logged;
mod running;
pub(crate) mod tree;

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

pub use self::logged::LoggedTask;
pub use self::running::{Finished, Running, cpu_time_of_children, start};
use crate::interrupt;

/// For a command that may take as long as it likes.
pub const NO_LIMIT: Duration = Duration::MAX;

const LINES_SHOWN_ON_FAILURE: usize = 40;

/// The shell in a form that threads can share, which xshell's own is not.
#[derive(Debug)]
pub struct SharedShell(Mutex<Shell>);

impl SharedShell {
    pub fn new(sh: &Shell) -> SharedShell {
        SharedShell(Mutex::new(sh.clone()))
    }

    /// A copy for this thread.
    pub fn get(&self) -> Shell {
        self.0.lock().expect("cloning does not panic").clone()
    }
}

/// `command`, to be run in `dir` and not in the shell's folder.
pub fn in_dir(dir: &Path, command: impl Into<Command>) -> Command {
    let mut command = command.into();
    command.current_dir(dir);
    command
}

/// Runs a command to its end, whatever its exit status.
pub fn output(command: impl Into<Command>) -> Result<Finished> {
    start(command)?.wait(NO_LIMIT)
}

/// The standard output of a command that must succeed.
pub fn read_bytes(command: impl Into<Command>) -> Result<Vec<u8>> {
    Ok(output(command)?.require_success()?.stdout)
}

/// Like [`read_bytes`], as text without the final line end.
pub fn read(command: impl Into<Command>) -> Result<String> {
    read_within(command, NO_LIMIT)
}

/// Like [`read`], but the command is killed after `limit`.
pub fn read_within(command: impl Into<Command>, limit: Duration) -> Result<String> {
    let finished = start(command)?.wait(limit)?.require_success()?;
    Ok(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned())
}

/// Runs a command on our own standard input and output.
pub fn run_in_terminal(command: impl Into<Command>) -> Result<ExitStatus> {
    let mut command = command.into();
    let status = command.status().with_context(|| cannot_start(&command))?;
    interrupt::check()?;
    Ok(status)
}

impl Finished {
    /// Fails, with the command and the end of its standard error, unless it succeeded.
    pub fn require_success(self) -> Result<Finished> {
        ensure!(
            self.succeeded(),
            "`{}` failed ({}):\n{}",
            self.command,
            self.ending(),
            last_lines(&self.stderr, LINES_SHOWN_ON_FAILURE)
        );
        Ok(self)
    }
}

fn last_lines(output: &[u8], count: usize) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<_> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

fn cannot_start(command: &Command) -> String {
    let program = command.get_program().display();
    match command.get_current_dir().filter(|dir| !dir.is_dir()) {
        Some(dir) => format!("cannot run `{program}` in {}, which is no folder", dir.display()),
        None => format!("cannot run `{program}` (`evergreen doctor` lists what is needed)"),
    }
}

fn show(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
