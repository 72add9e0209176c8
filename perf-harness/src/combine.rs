//! Making one result out of several, and refusing those that do not belong together.

use anyhow::{Context, Result, bail, ensure};

use crate::result::{Conditions, Failure, Inputs, Outcome, RunResult, Side, Stage};

/// Joins the shards of one run. Each comes with the name to use for it in errors.
pub fn merge(mut shards: Vec<(String, RunResult)>) -> Result<RunResult> {
    let mut infos = Vec::new();
    for (name, result) in &shards {
        let info = result.shard.clone();
        infos.push(info.with_context(|| format!("{name} is no shard; make it with `ab --shard`"))?);
    }
    let ((first_name, first), first_info) =
        shards.first().zip(infos.first()).context("no shards")?;
    for (index, ((name, result), info)) in shards.iter().zip(&infos).enumerate() {
        let check = || -> Result<()> {
            check_conditions(&first.conditions, &result.conditions)?;
            ensure!(first.sides.len() == result.sides.len(), "one has a side more");
            for (x, y) in first.sides.iter().zip(&result.sides) {
                check_configs(x, y)?;
                ensure!(
                    (&x.id, &x.llvm, &x.linker) == (&y.id, &y.llvm, &y.linker),
                    "their compilers `{}` and `{}` differ",
                    x.name,
                    y.name
                );
            }
            let (ours, theirs) = (first_info.part, info.part);
            ensure!(ours.count == theirs.count, "one is shard {ours} and the other {theirs}");
            ensure!(first_info.plan == info.plan, "they were cut from different sets of cells");
            Ok(())
        };
        check().with_context(|| format!("{first_name} and {name} are not shards of one run"))?;
        if let Some(twin) = infos[..index].iter().position(|other| other.part == info.part) {
            bail!("shard {} is given twice, as {} and {name}; drop one", info.part, shards[twin].0);
        }
    }
    let count = first_info.part.count;
    let missing = (1..=count).filter(|&index| infos.iter().all(|info| info.part.index != index));
    let missing: Vec<String> = missing.take(20).map(|index| format!("{index}/{count}")).collect();
    ensure!(
        missing.is_empty(),
        "missing shards: {}; measure them with `ab --shard`, and name every file",
        missing.join(", ")
    );

    let (_, mut merged) = shards.remove(0);
    for (_, shard) in shards {
        absorb_provenance(&mut merged, &shard);
        merged.cells.extend(shard.cells);
        merged.histories.extend(shard.histories);
    }
    merged.shard = None;
    // Stable, so that a group's cells stay in the order in which they were built.
    merged.cells.sort_by_key(|cell| (cell.id.benchmark.clone(), cell.id.profile));
    merged.histories.sort_by_key(|history| (history.benchmark.clone(), history.profile));
    Ok(merged)
}

/// Sets the last side of `b` against the last side of `a`.
pub fn compare(a: RunResult, b: RunResult) -> Result<RunResult> {
    check_conditions(&a.conditions, &b.conditions)?;
    let (mut both, mut b) = (only_last_side(a), only_last_side(b));
    check_configs(&both.sides[0], &b.sides[0])?;
    absorb_provenance(&mut both, &b);
    both.shard = None;
    both.sides.append(&mut b.sides);

    let changed = |name: &str| format!("the files of {name} differed between the two runs");
    for mut cell in b.cells {
        if let Some(ours) = both.cells.iter_mut().find(|ours| ours.id == cell.id) {
            ensure!(ours.source == cell.source, changed(&cell.id.benchmark));
            if let (Some(a), Some(b)) = (ours.sides[0].measured(), cell.sides[0].measured()) {
                check_inputs(&cell.id.benchmark, a.inputs.as_ref(), b.inputs.as_ref())?;
            }
            ours.sides.append(&mut cell.sides);
        } else {
            cell.sides.insert(0, absent());
            both.cells.push(cell);
        }
    }
    for mut history in b.histories {
        let key = (&history.benchmark, history.profile, history.edits);
        match both.histories.iter_mut().find(|h| (&h.benchmark, h.profile, h.edits) == key) {
            Some(ours) => {
                ensure!(ours.source == history.source, changed(&history.benchmark));
                if let (Some(a), Some(b)) = (ours.sides[0].measured(), history.sides[0].measured())
                {
                    check_inputs(&history.benchmark, a.inputs.as_ref(), b.inputs.as_ref())?;
                }
                ours.sides.append(&mut history.sides);
            }
            None => {
                history.sides.insert(0, absent());
                both.histories.push(history);
            }
        }
    }
    both.cells.iter_mut().for_each(|cell| cell.sides.resize(2, absent()));
    both.histories.iter_mut().for_each(|history| history.sides.resize(2, absent()));
    Ok(both)
}

/// Sets the last side of `b` against the side of `a` that is called `name`, in what `b` has.
pub fn compare_with_side(mut a: RunResult, name: &str, b: RunResult) -> Result<RunResult> {
    let names: Vec<&str> = a.sides.iter().map(|side| &*side.name).collect();
    let index = names.iter().position(|&side| side == name).with_context(|| {
        format!("the first has no side `{name}`; choose from: {}", names.join(", "))
    })?;
    a.sides.truncate(index + 1);
    a.cells.retain(|cell| b.cells.iter().any(|other| other.id == cell.id));
    a.cells.iter_mut().for_each(|cell| cell.sides.truncate(index + 1));
    a.histories.retain(|ours| {
        let key = (&ours.benchmark, ours.profile, ours.edits);
        b.histories.iter().any(|other| (&other.benchmark, other.profile, other.edits) == key)
    });
    a.histories.iter_mut().for_each(|history| history.sides.truncate(index + 1));
    compare(a, b)
}

fn check_inputs(benchmark: &str, a: Option<&Inputs>, b: Option<&Inputs>) -> Result<()> {
    let names =
        |inputs: Option<&Inputs>| inputs.map(|it| it.settings.join(", ")).unwrap_or_default();
    ensure!(
        a.map(|it| &it.external) == b.map(|it| &it.external),
        "{benchmark} was built with other settings ([{}], and [{}]), other values of them, or \
         other files outside its workspace; measure both sides in one `ab`",
        names(a),
        names(b)
    );
    Ok(())
}

/// Joins results of the same compilers. Of cells that several have, the first is taken.
///
/// Two machines need not build the same binaries, so equal sources and configurations are enough.
/// Each cell keeps its own sides, and no count is set against one from another machine's build.
pub fn union(results: Vec<RunResult>) -> Result<RunResult> {
    let mut results = results.into_iter();
    let mut all = results.next().context("there are none")?;
    for mut result in results {
        check_conditions(&all.conditions, &result.conditions)?;
        ensure!(
            all.sides.iter().map(recipe).eq(result.sides.iter().map(recipe)),
            "their compilers differ; measure the older one again"
        );
        absorb_provenance(&mut all, &result);
        result.cells.retain(|cell| all.cells.iter().all(|known| known.id != cell.id));
        all.cells.extend(result.cells);
        all.histories.extend(result.histories);
    }
    all.cells.sort_by_key(|it| (it.id.benchmark.clone(), it.id.profile, it.id.scenario));
    Ok(all)
}

/// What a side was built from. A compiler that was built elsewhere is known only by its binaries.
pub(crate) fn recipe(side: &Side) -> impl PartialEq {
    let binaries = side.config.is_none().then_some(&side.id);
    (&side.version, &side.target, &side.config, &side.series, &side.flags, binaries)
}

fn only_last_side(mut result: RunResult) -> RunResult {
    let others = result.sides.len() - 1;
    result.sides.drain(..others);
    result.cells.iter_mut().for_each(|cell| drop(cell.sides.drain(..others)));
    result.histories.iter_mut().for_each(|history| drop(history.sides.drain(..others)));
    result
}

fn absent<T>() -> Outcome<T> {
    let reason = "that side's run did not include it".to_owned();
    Outcome::Failed(Failure { stage: Stage::Inapplicable, reason })
}

pub(crate) fn absorb_provenance(result: &mut RunResult, other: &RunResult) {
    result.created = result.created.clone().max(other.created.clone());
    for host in &other.hosts {
        if !result.hosts.contains(host) {
            result.hosts.push(host.clone());
        }
    }
}

pub(crate) fn check_conditions(a: &Conditions, b: &Conditions) -> Result<()> {
    let describe = |it: &Conditions| {
        let verification = if it.verify_ich { "on" } else { "off" };
        [
            ("counters", it.counter.unit().to_owned(), "--counter"),
            (
                "verification modes",
                format!("-Zincremental-verify-ich {verification}"),
                "--verify-ich",
            ),
            ("rustc flags", format!("[{}]", it.rustc_flags.join(" ")), "--rustc-flag"),
            ("runners", it.runner.to_string(), "--collector or --workspace"),
            ("cargo versions", it.cargo.clone(), "--cargo"),
        ]
    };
    for ((what, a, flag), (_, b, _)) in describe(a).into_iter().zip(describe(b)) {
        ensure!(a == b, "their {what} differ ({a}, and {b}); measure both with the same {flag}");
    }
    Ok(())
}

/// Refuses compilers that are known to be built differently, or for different targets.
pub fn check_configs(a: &Side, b: &Side) -> Result<()> {
    ensure!(a.target == b.target, "their targets differ ({}, and {})", a.target, b.target);
    if let (Some(a), Some(b)) = (&a.config, &b.config) {
        ensure!(
            a == b,
            "their build configurations differ ({a}, and {b}); use the same --build-config"
        );
    }
    Ok(())
}
