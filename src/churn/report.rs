//! What a run prints, and its summary file.

use std::fs;
use std::path::{Path, PathBuf};

use ::churn::{Compiler, Finding, History, Summary};
use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::flags::Flags;

pub(super) struct Report<'a> {
    flags: &'a Flags,
    file: PathBuf,
    header: Value,
}

impl<'a> Report<'a> {
    /// Writes an empty summary, so that a bad `--out` shows before the work starts.
    pub(super) fn open(
        out: &Path,
        flags: &'a Flags,
        compiler: &Compiler,
        control: Option<&Compiler>,
    ) -> Result<Report<'a>> {
        let source: &str = (&flags.source).into();
        let describe = |rustc: &Compiler| json!({ "path": rustc.path.to_string_lossy(), "version": rustc.version });
        let command: Vec<_> =
            std::env::args_os().skip(1).map(|a| a.display().to_string()).collect();
        let header = json!({
            "command": command,
            "rustc": describe(compiler),
            "control": control.map(describe),
        });
        let report =
            Report { flags, file: out.join(format!("{source}-{}.json", flags.seed)), header };
        fs::create_dir_all(out)
            .with_context(|| format!("cannot create {}; choose another --out", out.display()))?;
        report.write(&Summary::default())?;
        if !compiler.compacts {
            eprintln!(
                "note: {} has no -Zincremental-compact, so no compaction is forced",
                flags.rustc
            );
        }
        Ok(report)
    }

    /// The file is brought up to date after each history, so an interrupted run keeps its counts.
    pub(super) fn progress(&self, history: &History, one: &Summary, sum: &Summary) -> Result<()> {
        let (number, builds) = (sum.tally.histories, one.tally.compared_builds);
        eprintln!("[{number}] {} ({}): {builds} compared", history.name, history.mode);
        for finding in &one.findings {
            println!("{finding}");
            if let Some(command) = self.replay_command(finding)? {
                println!("  replay its {} steps: {command}", finding.case_steps);
            }
        }
        self.write(sum)
    }

    pub(super) fn finish(&self, summary: &Summary) {
        println!("\n{summary}\nThe summary is in {}", self.file.display());
    }

    fn replay_command(&self, finding: &Finding) -> Result<Option<String>> {
        let Some(case) = &finding.case else { return Ok(None) };
        let (case, rustc) = (case.to_string_lossy(), self.flags.rustc.to_string());
        Ok(Some(shlex::try_join(["evergreen", "churn", "replay", &case, "--rustc", &rustc])?))
    }

    fn write(&self, summary: &Summary) -> Result<()> {
        let mut json = self.header.clone();
        json["summary"] = serde_json::to_value(summary)?;
        fs::write(&self.file, format!("{json:#}\n"))
            .with_context(|| format!("cannot write {}; choose another --out", self.file.display()))
    }
}
