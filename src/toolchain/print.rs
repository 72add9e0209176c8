//! What the toolchain verbs write to standard output. Progress goes to standard error.

use std::io::{Result, Write, stdout};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use xpy_wrapper::Series;
use xpy_wrapper::doctor::{Finding, State};

/// Byte for byte, since scripts run what this prints.
pub fn path(path: &Path) -> Result<()> {
    stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())
}

pub fn series(series: &Series) -> Result<()> {
    series.patches.iter().try_for_each(|patch| writeln!(stdout(), "{}", patch.name))
}

pub fn findings(findings: &[Finding]) -> Result<()> {
    findings.iter().try_for_each(|Finding { subject, state, detail }| {
        let state = match state {
            State::Ready => "ok",
            State::Pending => "not yet",
            State::Problem => "PROBLEM",
        };
        writeln!(stdout(), "{state:8} {subject:8} {detail}")
    })
}
