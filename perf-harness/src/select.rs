//! Choosing the cells of a run, and dealing them out to shards.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::benchmark::Benchmark;
use crate::cell::{Category, CellId, Profile, Scenario};
use crate::{digest, names};

/// The set `quick`: four real crates and two stress tests.
const QUICK: &[&str] = &[
    "coercions",
    "hyper-1.6.0",
    "match-stress",
    "regex-automata-0.4.8",
    "ripgrep-14.1.1",
    "syn-2.0.101",
];
/// The real crate in `quick` whose cold builds are cheapest to count.
const QUICK_COLD_CONTROL: &str = "hyper-1.6.0";
/// The set `six`: the crates over which the proposals take their geomean.
const SIX: &[&str] = &[
    "cargo-0.87.1",
    "hyper-1.6.0",
    "regex-automata-0.4.8",
    "ripgrep-14.1.1",
    "serde-1.0.219",
    "syn-2.0.101",
];
const SETS: &[&str] = &["quick", "six", "primary", "secondary", "stable", "all", "workspaces"];

/// What the user asked for. An empty list means the default.
#[derive(Debug, Default)]
pub struct Selection {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub profiles: Vec<Profile>,
    pub scenarios: Vec<Scenario>,
    /// The number of edits in each history, if histories are wanted.
    pub history: Option<u32>,
}

/// The work of a run.
#[derive(Debug)]
pub struct Plan {
    pub groups: Vec<Group>,
}

/// The builds that share one copy of a benchmark.
#[derive(Debug)]
pub struct Group {
    pub benchmark: Benchmark,
    pub profile: Profile,
    pub cells: Vec<CellId>,
    pub history: Option<u32>,
}

/// Part `index`, counted from 1, of a run that is spread over `count` machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// Parses one word of `--profiles`.
pub fn parse_profiles(word: &str) -> Result<Vec<Profile>> {
    Ok(if names::fold(word) == "all" { Profile::RUSTC_PERF.to_vec() } else { vec![word.parse()?] })
}

/// Parses one word of `--scenarios`.
pub fn parse_scenarios(word: &str) -> Result<Vec<Scenario>> {
    Ok(match names::fold(word).as_str() {
        "all" => Scenario::RUSTC_PERF.to_vec(),
        "extra" => Scenario::EXTRA.to_vec(),
        "edits" => Scenario::EDITS.to_vec(),
        _ => vec![word.parse()?],
    })
}

impl Selection {
    /// Picks the cells from the `available` benchmarks.
    pub fn plan(&self, available: &[Benchmark]) -> Result<Plan> {
        for (index, benchmark) in available.iter().enumerate() {
            let name = &benchmark.name;
            let is_unique = available[..index].iter().all(|other| other.name != *name);
            ensure!(is_unique, "two benchmarks are named `{name}`; measure them in separate runs");
        }
        let known: Vec<_> = available.iter().map(|b| (b.name.as_str(), b.category)).collect();
        let (included, excluded) =
            (matching(&self.include, &known)?, matching(&self.exclude, &known)?);
        let mut chosen: Vec<&Benchmark> = available
            .iter()
            .filter(|b| self.include.is_empty() || included.contains(&b.name.as_str()))
            .filter(|b| !excluded.contains(&b.name.as_str()))
            .collect();
        chosen.sort_by_key(|benchmark| &benchmark.name);

        let mut groups = Vec::new();
        for benchmark in chosen {
            for &profile in Profile::ALL.iter().filter(|&&profile| self.wants_profile(profile)) {
                let cells = self.cells(benchmark, profile);
                let is_incremental = !benchmark.cells(profile, Scenario::IncrFull).is_empty();
                let history = self.history.filter(|_| is_incremental);
                if !cells.is_empty() || history.is_some() {
                    groups.push(Group { benchmark: benchmark.clone(), profile, cells, history });
                }
            }
        }
        ensure!(
            !groups.is_empty(),
            "the chosen benchmarks have no cell in these profiles and scenarios; \
             widen --include, --profiles or --scenarios"
        );
        Ok(Plan { groups })
    }

    fn wants_profile(&self, profile: Profile) -> bool {
        if self.profiles.is_empty() {
            matches!(profile, Profile::Check | Profile::Debug)
        } else {
            self.profiles.contains(&profile)
        }
    }

    fn cells(&self, benchmark: &Benchmark, profile: Profile) -> Vec<CellId> {
        let of = |scenario| benchmark.cells(profile, scenario);
        if !self.scenarios.is_empty() || self.history.is_some() {
            let chosen = Scenario::ALL.iter().filter(|it| self.scenarios.contains(it));
            return chosen.flat_map(|&scenario| of(scenario)).collect();
        }
        if benchmark.whole.is_some() {
            let has_patches = !benchmark.patches.is_empty();
            let scenarios = if has_patches { &[Scenario::IncrPatched] } else { Scenario::EDITS };
            return scenarios.iter().flat_map(|&scenario| of(scenario)).collect();
        }
        let (mut cold, mut patched) = (Vec::new(), of(Scenario::IncrPatched));
        // Under cachegrind even the smallest cell takes ten seconds, so `quick` has few.
        if self.include.iter().any(|word| names::fold(word) == "quick") {
            patched.truncate(1);
            if benchmark.name == QUICK_COLD_CONTROL {
                cold = of(Scenario::IncrFull);
            }
        }
        [cold, of(Scenario::IncrUnchanged), patched].concat()
    }
}

/// A benchmark's name and category.
pub(crate) type Named<'a> = (&'a str, Category);

fn matching<'a>(words: &[String], known: &[Named<'a>]) -> Result<Vec<&'a str>> {
    let mut matched = Vec::new();
    for word in words {
        let found = named_by(word, known);
        if found.is_empty() {
            let is_set = SETS.contains(&names::fold(word).as_str());
            ensure!(!is_set, "no benchmark here is in the set `{word}`");
            let names = known.iter().map(|it| it.0).chain(SETS.iter().copied());
            return Err(names::unknown("benchmark", word, names));
        }
        matched.extend(found);
    }
    Ok(matched)
}

/// The names that `word` stands for. It is a name, a set, a name without its version, or a prefix
/// and `*`, in that order of preference.
pub(crate) fn named_by<'a>(word: &str, known: &[Named<'a>]) -> Vec<&'a str> {
    let folded = names::fold(word);
    let rules: [&dyn Fn(Named<'_>) -> bool; 5] = [
        &|(name, _)| name == word,
        &|(name, _)| names::fold(name) == folded,
        &|benchmark| is_in_set(benchmark, &folded),
        &|(name, _)| names::fold(&names::unversioned(name)) == folded,
        &|(name, _)| folded.strip_suffix('*').is_some_and(|it| names::fold(name).starts_with(it)),
    ];
    let found =
        rules.map(|rule| Vec::from_iter(known.iter().filter(|it| rule(**it)).map(|it| it.0)));
    found.into_iter().find(|names| !names.is_empty()).unwrap_or_default()
}

/// Whether `--include` with these words can choose the benchmark.
pub(crate) fn includes(words: &[String], benchmark: Named<'_>) -> bool {
    words.is_empty() || words.iter().any(|word| !named_by(word, &[benchmark]).is_empty())
}

fn is_in_set((name, category): Named<'_>, set: &str) -> bool {
    match set {
        "quick" => QUICK.contains(&name),
        "six" => SIX.contains(&name),
        "all" => !matches!(category, Category::Stable | Category::Workspace),
        "workspaces" => category == Category::Workspace,
        _ => category.name() == set,
    }
}

impl Plan {
    pub fn cells(&self) -> impl Iterator<Item = &CellId> {
        self.groups.iter().flat_map(|group| &group.cells)
    }

    /// Equal for the shards of one run, before they are cut.
    pub fn fingerprint(&self) -> String {
        let outline = |g: &Group| (g.benchmark.name.clone(), g.profile, g.cells.clone(), g.history);
        digest::of_value(&self.groups.iter().map(outline).collect::<Vec<_>>())
    }

    /// Keeps one shard's groups. Whole groups are dealt out, so no dependency is built twice,
    /// and profile by profile, so that no shard gets all the optimized builds.
    pub fn shard(mut self, shard: Shard) -> Plan {
        self.groups.sort_by_key(|group| group.profile);
        let dealt = self.groups.into_iter().skip(shard.index as usize - 1);
        let mut groups: Vec<Group> = dealt.step_by(shard.count as usize).collect();
        groups.sort_by(|a, b| a.benchmark.name.cmp(&b.benchmark.name));
        Plan { groups }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        parse()
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .context("write I/N with I from 1 to N, as in 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
