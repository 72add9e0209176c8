//! Running one compiler to its end, and reading what it cost or why it failed.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::failure;
use crate::files;
use crate::result::Timing;

/// `ru_maxrss` is in bytes on macOS, and in kibibytes elsewhere.
const RSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
const LINES_OF_LOG: usize = 12;
const LINE_LENGTH: usize = 700;

/// Runs `command` without address randomization, with its diagnostics in `log`.
pub(super) fn run(command: &mut Command, log: &Path) -> Result<Timing> {
    let stderr = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr);
    // SAFETY: the hook makes system calls only, which is allowed between fork and exec.
    unsafe { command.pre_exec(fix_addresses) };
    let start = Instant::now();
    let child = command.spawn();
    let child = child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (status, usage) = wait(child.id())?;
    let wall_ns = start.elapsed().as_nanos() as u64;
    let log = String::from_utf8_lossy(&files::read(log)?).into_owned();
    // rustc only warns when it cannot save its cache, but such a build must not be measured.
    if failure::tells_of_full_disk(&log) {
        return Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into());
    }
    ensure!(status.success(), "rustc failed ({status}): {}", errors_in(&log));
    Ok(Timing { wall_ns, max_rss_bytes: usage.ru_maxrss as u64 * RSS_UNIT })
}

/// What `setarch -R` does. Some containers forbid it; counts there are a little noisier.
fn fix_addresses() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    // SAFETY: `personality` takes no pointer.
    unsafe {
        libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
    }
    Ok(())
}

/// Like `Child::wait`, which does not tell the child's peak memory.
fn wait(pid: u32) -> Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nobody else waits for this child.
    while unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        let error = std::io::Error::last_os_error();
        if error.kind() != std::io::ErrorKind::Interrupted {
            return Err(error).context("cannot wait for rustc");
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}

/// The part of rustc's or cargo's output that says what went wrong.
pub(super) fn errors_in(log: &str) -> String {
    let plain = |line: &str| match serde_json::from_str::<serde_json::Value>(line) {
        Ok(json) if json.is_object() => plain_error(&json).unwrap_or_default(),
        _ => line.to_owned(),
    };
    let text = log.lines().map(plain).collect::<Vec<_>>().join("\n");
    // A longer line is a command, such as the linker's.
    let is_shown = |line: &&str| (1..=LINE_LENGTH).contains(&line.len());
    let lines: Vec<&str> = text.lines().map(str::trim).filter(is_shown).collect();
    let first_error = lines.iter().position(|line| line.starts_with("error")).unwrap_or(0);
    let lines = &lines[first_error..];
    if lines.len() <= LINES_OF_LOG {
        return lines.join("\n");
    }
    let half = LINES_OF_LOG / 2;
    format!("{}\n...\n{}", lines[..half].join("\n"), lines[lines.len() - half..].join("\n"))
}

/// One of rustc's JSON diagnostics as text, if it is an error. Its notes hold a linker's output.
fn plain_error(json: &serde_json::Value) -> Option<String> {
    let is_error = json["level"].as_str()?.starts_with("error");
    let mut text = format!("error: {}", json["message"].as_str().filter(|_| is_error)?);
    let span = &json["spans"][0];
    if let Some(file) = span["file_name"].as_str() {
        text += &format!(" ({file}:{})", span["line_start"]);
    }
    for note in json["children"].as_array()?.iter().filter_map(|note| note["message"].as_str()) {
        text += &format!("\n{note}");
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_linkers_complaint_is_kept_and_its_command_is_not() {
        let notes =
            [json!({"message": "cc ".repeat(400)}), json!({"message": "cannot find -lssl"})];
        let warning = json!({"level": "warning", "message": "unused", "children": []});
        let error = json!({"level": "error", "message": "linking failed", "children": notes});
        let log = format!("{warning}\n{error}\n");
        assert_eq!(errors_in(&log), "error: linking failed\ncannot find -lssl");
    }
}
