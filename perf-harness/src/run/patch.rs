//! Applying a benchmark's patch with `patch -p1`, as rustc-perf does.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

use crate::benchmark::Patch;
use crate::files;

/// Applies `patch` in the first of `folders` where all of it fits. `scratch` is a file to use.
pub(super) fn apply(patch: &Patch, folders: &[&Path], scratch: &Path) -> Result<()> {
    let saved = files::read_without_mark(&patch.path)?;
    // The patch and the source may each have been saved with either kind of line end.
    let lines = || saved.split_inclusive(|&byte| byte == b'\n').map(without_line_end);
    let unix: Vec<u8> = lines().flat_map(|line| [line, b"\n"].concat()).collect();
    let windows = lines().flat_map(|line| {
        let is_header = [b"--- ", b"+++ "].iter().any(|header| line.starts_with(*header));
        let is_source = !is_header && matches!(line.first(), Some(b' ' | b'+' | b'-'));
        [line, if is_source { b"\r\n" } else { b"\n" }].concat()
    });
    let windows: Vec<u8> = windows.collect();

    let mut first_complaint = None;
    for folder in folders {
        for text in [&saved, &unix, &windows] {
            files::write(scratch, text)?;
            let mut output = run(folder, scratch, &["--dry-run"])?;
            if output.status.success() {
                output = run(folder, scratch, &[])?;
                if output.status.success() {
                    return Ok(());
                }
            }
            first_complaint.get_or_insert([output.stdout, output.stderr].concat());
        }
    }
    bail!(
        "{} does not apply; make it with `git diff`, on top of the patches before it:\n{}",
        patch.path.file_name().unwrap_or_default().display(),
        String::from_utf8_lossy(&first_complaint.unwrap_or_default()).trim_end()
    )
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn run(folder: &Path, patch: &Path, options: &[&str]) -> Result<Output> {
    Command::new("patch")
        .args(["-p1", "--force", "--no-backup-if-mismatch"])
        .args(options)
        .arg("-i")
        .arg(patch)
        .current_dir(folder)
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output()
        .context("cannot run `patch`; install it, as with `apt install patch`")
}
