//! Tables of the committed churn summaries, for `evergreen publish`.

use std::collections::BTreeMap;
use std::path::Path;

use ::churn::{Mode, Profile, Summary, Variant};
use anyhow::{Context, Result, ensure};
use perf_harness::render::document::{self, Block, Column, Table};
use strum::{EnumString, VariantArray, VariantNames};

use super::record::{Record, Rustc};

#[derive(EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Kind {
    /// The counts of each run, their sums, and the compilers.
    Runs,
    /// Compared builds by profile and variant.
    Modes,
    Faults,
    /// The first difference that each run found.
    Catches,
}

/// Markdown for the summaries in `folder`.
pub fn render(kind: &str, folder: &Path) -> Result<String> {
    let kind = kind.parse().ok().with_context(|| {
        format!("`{kind}` is no kind of churn figure; use {}", Kind::VARIANTS.join(", "))
    })?;
    let records = Record::load_all(folder)?;
    let mut sum = Summary::default();
    records.iter().for_each(|(_, record)| sum.add(&record.summary));
    let blocks = match kind {
        Kind::Runs => vec![Block::Table(runs(&records, &sum)), compilers(&records)?],
        Kind::Modes => vec![Block::Table(modes(&sum))],
        Kind::Faults => vec![Block::Table(faults(&sum))],
        Kind::Catches => vec![Block::Table(catches(&records))],
    };
    Ok(document::to_markdown(&blocks))
}

fn table(texts: &[&str], numbers: &[&str], rows: Vec<Vec<String>>) -> Table {
    let texts = texts.iter().copied().map(Column::text);
    Table { columns: texts.chain(numbers.iter().copied().map(Column::number)).collect(), rows }
}

fn runs(records: &[(String, Record)], sum: &Summary) -> Table {
    let (has_restarts, has_items) = (sum.tally.restarted > 0, sum.tally.reused_items > 0);
    let row = |(name, summary): (&str, &Summary)| {
        let tally = &summary.tally;
        let share = |count: usize| match tally.compared_builds {
            0 => "-".to_owned(),
            all => format!("{:.0}%", 100.0 * count as f64 / all as f64),
        };
        let mut cells = vec![
            name.to_owned(),
            tally.histories.to_string(),
            tally.compared_builds.to_string(),
            share(tally.carried_values),
            share(tally.replayed_partition),
            share(tally.compacted),
            tally.set_aside.to_string(),
            tally.faults.values().sum::<usize>().to_string(),
            tally.shared_with_control.to_string(),
            summary.failures().to_string(),
        ];
        cells.extend(has_restarts.then(|| tally.restarted.to_string()));
        cells.extend(has_items.then(|| share(tally.reused_items)));
        cells
    };
    let each = records.iter().map(|(name, record)| (name.as_str(), &record.summary));
    let mut numbers = vec![
        "histories",
        "compared builds",
        "carried values",
        "replayed partition",
        "compacted",
        "set aside",
        "faults",
        "stock differs too",
        "failures",
    ];
    numbers.extend(has_restarts.then_some("started again"));
    numbers.extend(has_items.then_some("items slept or verified"));
    table(&["run"], &numbers, each.chain([("all", sum)]).map(row).collect())
}

fn compilers(records: &[(String, Record)]) -> Result<Block> {
    let (first_name, first) = &records[0];
    for (name, record) in records {
        ensure!(
            record.rustc == first.rustc,
            "{name} and {first_name} are of different compilers; run one of them again"
        );
    }
    let describe = |role: &str, Rustc { side, version, series }: &Rustc| {
        let series = series.as_ref().map(|hash| format!(", series {hash}")).unwrap_or_default();
        format!("{role}: {side}, {version}{series}")
    };
    let controls = records.iter().filter_map(|(name, record)| {
        Some(describe(&format!("Control of {name}"), record.control.as_ref()?))
    });
    Ok(Block::List([describe("Under test", &first.rustc)].into_iter().chain(controls).collect()))
}

fn modes(sum: &Summary) -> Table {
    let row = |&profile: &Profile| {
        let counts = <Variant as VariantArray>::VARIANTS.iter().map(|&variant| {
            let count = sum.tally.by_mode.get(&Mode { profile, variant }.to_string());
            count.unwrap_or(&0).to_string()
        });
        [profile.to_string()].into_iter().chain(counts).collect()
    };
    let variants: Vec<&str> = <Variant as VariantArray>::VARIANTS.iter().map(Into::into).collect();
    table(&["profile"], &variants, <Profile as VariantArray>::VARIANTS.iter().map(row).collect())
}

/// By kind. A summary also tells the faults of a kind apart by the file that they struck.
fn faults(sum: &Summary) -> Table {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (label, count) in &sum.tally.faults {
        *counts.entry(label.split(' ').next().unwrap_or(label)).or_default() += count;
    }
    let row = |(kind, count): (&str, usize)| vec![kind.to_owned(), count.to_string()];
    table(&["fault"], &["injected"], counts.into_iter().map(row).collect())
}

fn catches(records: &[(String, Record)]) -> Table {
    let row = |(name, record): &(String, Record)| {
        let summary = &record.summary;
        let (edit, aspect, steps) = match summary.findings.iter().find(|f| f.is_failure()) {
            Some(finding) => (
                finding.edit.clone(),
                finding.differences.first().map(|d| d.aspect.to_string()).unwrap_or_default(),
                finding.case_steps.to_string(),
            ),
            None => ("NOT CAUGHT".to_owned(), "-".to_owned(), "-".to_owned()),
        };
        vec![name.clone(), edit, aspect, summary.tally.compared_builds.to_string(), steps]
    };
    let numbers = ["compared builds", "steps in the case"];
    table(&["bug", "caught after the edit", "as"], &numbers, records.iter().map(row).collect())
}
