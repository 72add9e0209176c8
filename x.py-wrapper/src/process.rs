//! Running commands: short ones for their output, long ones with progress and a log.

use std::fs::File;
use std::io::{IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};

use crate::{files, interrupt};

const LINES_SHOWN_ON_FAILURE: usize = 40;
const PLAIN_PROGRESS_INTERVAL: Duration = Duration::from_secs(60);
const NEARLY_FULL: u64 = 50 << 20;

/// Runs a command to its end, whatever its exit status.
pub(crate) fn output(command: impl Into<Command>) -> Result<Output> {
    let mut command = command.into();
    let output = command.stdin(Stdio::null()).output().with_context(|| cannot_start(&command))?;
    interrupt::check()?;
    Ok(output)
}

/// The standard output of a command that must succeed.
pub(crate) fn read_bytes(command: impl Into<Command>) -> Result<Vec<u8>> {
    let command = command.into();
    let shown = show(&command);
    let output = output(command)?;
    ensure!(
        output.status.success(),
        "`{shown}` failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(output.stdout)
}

/// Like [`read_bytes`], as text without the final line end.
pub(crate) fn read(command: impl Into<Command>) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(command)?).trim_end().to_owned())
}

/// The first program of this name on `PATH`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// A long step: a title for the user, and a log of the commands that it runs.
pub(crate) struct Step {
    title: String,
    log_path: PathBuf,
    log: File,
    start: Instant,
}

impl Step {
    pub fn start(title: String, log_path: PathBuf) -> Result<Step> {
        files::write(&log_path, "")?;
        let log = File::options()
            .append(true)
            .open(&log_path)
            .with_context(|| format!("cannot open {}", log_path.display()))?;
        eprintln!("{title} (log: {})", log_path.display());
        Ok(Step { title, log_path, log, start: Instant::now() })
    }

    pub fn run(&self, command: impl Into<Command>) -> Result<()> {
        interrupt::check()?;
        let mut command = command.into();
        self.record(&command)
            .with_context(|| format!("cannot write {}", self.log_path.display()))?;
        command.stdin(Stdio::null()).stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        let mut child = command.spawn().with_context(|| cannot_start(&command))?;

        let style = ProgressStyle::with_template("  {spinner} {elapsed_precise} {wide_msg}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_elapsed(self.start.elapsed());
        let mut last_report = Instant::now();
        let mut pause = Duration::from_millis(1);
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if std::io::stderr().is_terminal() {
                bar.set_message(self.tail(1));
                bar.tick();
            } else if last_report.elapsed() >= PLAIN_PROGRESS_INTERVAL {
                eprintln!("  {} {}", FormattedDuration(self.start.elapsed()), self.tail(1).trim());
                last_report = Instant::now();
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(200));
        };
        bar.finish_and_clear();
        interrupt::check()?;
        if status.success() {
            return Ok(());
        }
        let full = files::free_space(&self.log_path).is_some_and(|free| free < NEARLY_FULL);
        bail!(
            "{} failed ({status}). The end of {}:\n{}{}",
            self.title,
            self.log_path.display(),
            self.tail(LINES_SHOWN_ON_FAILURE),
            if full { "\nThe disk is full: free some space, then run this again." } else { "" }
        )
    }

    /// Everything logged so far.
    pub fn log_text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.log_path)?).into_owned())
    }

    pub fn finish(self) {
        eprintln!("  done in {}", FormattedDuration(self.start.elapsed()));
    }

    fn record(&self, command: &Command) -> std::io::Result<()> {
        let mut log = &self.log;
        if let Some(folder) = command.get_current_dir() {
            writeln!(log, "# in {}", folder.display())?;
        }
        for (name, value) in command.get_envs() {
            if let Some(value) = value {
                writeln!(log, "# {}={}", name.display(), value.display())?;
            }
        }
        writeln!(log, "$ {}", show(command))
    }

    fn tail(&self, count: usize) -> String {
        let mut bytes = Vec::new();
        let _ = File::open(&self.log_path).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(16 << 10)))?;
            file.read_to_end(&mut bytes)
        });
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.split(['\n', '\r']).filter(|l| !l.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}

pub(crate) fn cannot_start(command: &Command) -> String {
    format!(
        "cannot run `{}` (`evergreen doctor` lists what is needed)",
        command.get_program().display()
    )
}

fn show(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
