//! What a run counted and found. One type feeds both the text and the JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::build::Outcome;
use crate::compare::Difference;
use crate::history::FaultKind;
use crate::mode::Mode;

const DIFFERENCES_SHOWN: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub tally: Tally,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub histories: usize,
    pub steps: usize,
    /// Warm builds of one crate that were held against a clean build, and not set aside.
    pub compared_builds: usize,
    /// Of those, the ones in which the source had errors.
    pub with_errors: usize,
    pub carried_values: usize,
    pub replayed_partition: usize,
    /// An item slept, or would have but for its verification.
    #[serde(default)]
    pub reused_items: usize,
    pub compacted: usize,
    /// Started again without the cache.
    #[serde(default)]
    pub restarted: usize,
    /// In the first summaries: equal but for the order of a hash table in the metadata.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reordered_metadata: usize,
    pub by_mode: BTreeMap<String, usize>,
    /// Builds that differed from a clean one only where clean builds disagree among themselves, or
    /// whose odd code crashes rustc without a cache too.
    pub set_aside: usize,
    /// Builds with no cache to start from, which are not compared.
    pub cold_builds: usize,
    /// Differences that the control showed as well.
    pub shared_with_control: usize,
    /// Faults that struck, by kind and damaged file.
    pub faults: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub history: String,
    pub mode: Mode,
    pub step: usize,
    pub edit: String,
    pub fault: Option<FaultKind>,
    /// The crate whose builds differ.
    pub unit: String,
    pub differences: Vec<Difference>,
    /// The length of the history after shrinking.
    pub case_steps: usize,
    pub case: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The control does not show it.
    Ours,
    /// The control shows it too.
    Upstream,
    /// There was no control to ask.
    Unjudged,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Summary {
    pub fn failures(&self) -> usize {
        self.findings.iter().filter(|finding| finding.is_failure()).count()
    }

    /// Adds the counts and findings of another run.
    pub fn add(&mut self, other: &Summary) {
        self.findings.extend(other.findings.iter().cloned());
        let (sum, other) = (&mut self.tally, &other.tally);
        sum.histories += other.histories;
        sum.steps += other.steps;
        sum.compared_builds += other.compared_builds;
        sum.with_errors += other.with_errors;
        sum.carried_values += other.carried_values;
        sum.replayed_partition += other.replayed_partition;
        sum.reused_items += other.reused_items;
        sum.compacted += other.compacted;
        sum.restarted += other.restarted;
        sum.reordered_metadata += other.reordered_metadata;
        sum.set_aside += other.set_aside;
        sum.cold_builds += other.cold_builds;
        sum.shared_with_control += other.shared_with_control;
        for (sum, other) in [(&mut sum.by_mode, &other.by_mode), (&mut sum.faults, &other.faults)] {
            other.iter().for_each(|(key, count)| *sum.entry(key.clone()).or_default() += count);
        }
    }
}

impl Finding {
    /// Whether no control accounts for it.
    pub fn is_failure(&self) -> bool {
        self.verdict != Verdict::Upstream
    }
}

impl Tally {
    pub(crate) fn count(
        &mut self,
        mode: Mode,
        warm: &Outcome,
        set_aside: bool,
        fault: Option<String>,
    ) {
        if set_aside {
            self.set_aside += 1;
            return;
        }
        self.compared_builds += 1;
        self.with_errors += usize::from(!warm.succeeded);
        self.carried_values += usize::from(warm.reuse.carried_values);
        self.replayed_partition += usize::from(warm.reuse.replayed_partition);
        self.reused_items += usize::from(warm.reuse.reused_items);
        self.compacted += usize::from(warm.reuse.compacted);
        self.restarted += usize::from(warm.reuse.restart.is_some());
        *self.by_mode.entry(mode.to_string()).or_default() += 1;
        if let Some(fault) = fault {
            *self.faults.entry(fault).or_default() += 1;
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tally = &self.tally;
        let mut rows = vec![
            ("histories".to_owned(), tally.histories, false),
            ("steps".to_owned(), tally.steps, false),
            ("compared builds".to_owned(), tally.compared_builds, false),
            ("  carried values".to_owned(), tally.carried_values, true),
            ("  replayed the partition".to_owned(), tally.replayed_partition, true),
            ("  let items sleep, or verified them".to_owned(), tally.reused_items, true),
            ("  compacted".to_owned(), tally.compacted, true),
            ("  ended in errors".to_owned(), tally.with_errors, true),
            ("  started again without the cache".to_owned(), tally.restarted, true),
            ("set aside".to_owned(), tally.set_aside, false),
            ("faults injected".to_owned(), tally.faults.values().sum(), false),
        ];
        rows.extend(tally.faults.iter().map(|(kind, &count)| (format!("  {kind}"), count, false)));
        rows.push((
            "differences shared with the control".to_owned(),
            tally.shared_with_control,
            false,
        ));
        rows.push(("failures".to_owned(), self.failures(), false));
        for (label, count, is_share) in rows {
            write!(f, "{label:<38}{count:>7}")?;
            if is_share && tally.compared_builds > 0 {
                write!(f, "{:>5.0}%", 100.0 * count as f64 / tally.compared_builds as f64)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = match self.verdict {
            Verdict::Ours => "DIFFERENCE, not in the control",
            Verdict::Upstream => "difference, also in the control",
            Verdict::Unjudged => "DIFFERENCE",
        };
        write!(f, "{whose}: {} ({}), crate {}, ", self.history, self.mode, self.unit)?;
        write!(f, "step {}: {}", self.step, self.edit)?;
        if let Some(fault) = self.fault {
            write!(f, ", with the fault {fault}")?;
        }
        let shown = if self.verdict == Verdict::Upstream { 1 } else { DIFFERENCES_SHOWN };
        for difference in self.differences.iter().take(shown) {
            write!(f, "\n  {difference}")?;
        }
        match self.differences.len().saturating_sub(shown) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}
