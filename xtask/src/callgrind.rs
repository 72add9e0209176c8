//! Counts of single functions of rustc, in callgrind's Ir, callees included.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use support::console::print_line;
use support::process;
use xshell::{Shell, cmd};

/// A function, its limit in thousands of Ir, and the patch that makes it cheaper. A limit is about
/// halfway between the series' count and stock's.
const HOT_SPOTS: &[(&str, u64, &str)] = &[
    ("instantiation_mode", 480, "Compute each mono item's instantiation mode once"),
    ("stable_hash_span", 25200, "Look up a span's parent and context once for a run of spans"),
    ("traits_in_scope", 3250, "Index the items of traits in scope by name"),
    ("early_lint_checks", 4400, "Do less per node in early lint passes"),
    (
        "<rustc_parse::parser::Parser>::parse_mod",
        9550,
        "Do less per token in the lexer and the parser",
    ),
    ("check_lint_name", 5300, "Remember which tools have lints"),
    (HASH_CONSTANT, 1500, "Hash long byte strings faster"),
];

/// The same for a crate with one large static, which would drown the counts of the others.
const HOT_SPOTS_OF_STATIC: &[(&str, u64, &str)] =
    &[(EMIT_BYTES, 2000, "Encode and decode init masks in one piece")];
const LARGE_STATIC: &str = "pub static S: Option<std::mem::MaybeUninit<[u8; 1 << 23]>> = None;";

/// The same for crates that each call one macro many times.
const HOT_SPOTS_OF_RULES: &[(&str, u64, &str)] = &[
    (EXPAND_MACRO, 12600, "Pass over macro rules that cannot match"),
    ("resolve_crate_root", 590, "Do less to resolve `$crate`"),
];
const HOT_SPOTS_OF_REPETITION: &[(&str, u64, &str)] =
    &[(EXPAND_MACRO, 38000, "Do not copy a macro's matches for a position that fails at once")];

/// The same for a crate of derives. The closure checks the paths of macros after expansion.
const HOT_SPOTS_OF_DERIVES: &[(&str, u64, &str)] = &[
    ("TraitDef>::expand_ext", 13300, "Do less for each built-in derive"),
    (
        "resolve_crate::{closure#0}::{closure#3}::{closure#0}",
        2500,
        "Do less for each built-in derive",
    ),
];

const EXPAND_MACRO: &str =
    "MacroRulesMacroExpander as rustc_expand::base::TTMacroExpander>::expand";
const EMIT_BYTES: &str = "CacheEncoder as rustc_serialize::serialize::Encoder>::emit_raw_bytes";
const HASH_CONSTANT: &str = "ConstAllocation as rustc_data_structures::stable_hash::StableHash>\
    ::stable_hash::<rustc_middle::ich::StableHashState>";

const CACHE_FUNCTIONS: &[&str] = &[
    "PROGRAM TOTALS",
    "setup_dep_graph",
    "save_dep_graph",
    "exec_cache_promotions",
    "OnDiskCache>::serialize",
];

/// These patches change nothing that rustc prints, so this counts builds of generated crates.
pub fn check_hot_spots(sh: &Shell, rustc: &Path) -> Result<()> {
    if !cfg!(target_arch = "x86_64") {
        return print_line("Hot spots not checked: the limits are counts of x86-64 instructions");
    }
    let crates = [
        (include_str!("../templates/hot-spot.rs.in"), HOT_SPOTS),
        (LARGE_STATIC, HOT_SPOTS_OF_STATIC),
        (include_str!("../templates/macro-rules.rs.in"), HOT_SPOTS_OF_RULES),
        (include_str!("../templates/macro-repetition.rs.in"), HOT_SPOTS_OF_REPETITION),
        (include_str!("../templates/derives.rs.in"), HOT_SPOTS_OF_DERIVES),
    ];
    let mut failures = 0;
    for (template, spots) in crates {
        failures += count_failures(sh, rustc, &repeat_pieces(template), spots)?;
    }
    ensure!(failures == 0, "{failures} hot spot(s) failed");
    Ok(())
}

/// Writes what stands between two bars 100 times, with the count in place of `$n`.
fn repeat_pieces(template: &str) -> String {
    let repeat = |piece: &str| (1..=100).map(|n| piece.replace("$n", &n.to_string())).collect();
    let pieces = template.split('¦').enumerate();
    pieces
        .map(|(index, piece)| if index % 2 == 1 { repeat(piece) } else { piece.to_owned() })
        .collect()
}

fn count_failures(
    sh: &Shell,
    rustc: &Path,
    text: &str,
    spots: &[(&str, u64, &str)],
) -> Result<usize> {
    let work = tempfile::tempdir()?;
    let file = work.path().join("lib.rs");
    fs_err::write(&file, text)?;
    fs_err::write(work.path().join("blob"), vec![b'x'; 1_000_000])?;
    let arguments = [file.into(), "--edition=2021".into(), "--crate-type=lib".into()];
    let costs = profile(sh, rustc, &with_outputs_in(work.path(), &arguments), work.path())?;

    let mut failures = 0;
    for &(function, limit, patch) in spots {
        let verdict = judge(&costs, function, limit, patch);
        failures += usize::from(verdict.is_err());
        print_line(match verdict {
            Ok(count) => format!("ok     {function}: {count} K Ir, of at most {limit} K"),
            Err(error) => format!("FAILED {function}: {error}"),
        })?;
    }
    Ok(failures)
}

/// The function's count in thousands, if it is within the limit.
fn judge(costs: &str, function: &str, limit: u64, patch: &str) -> Result<u64> {
    let line = costs.lines().find(|line| is_line_of(line, function)).with_context(|| {
        format!("not in the profile. If rustc has renamed or inlined it, change {}", file!())
    })?;
    let count = line.split_whitespace().next().unwrap_or_default().replace(',', "");
    let count = count.parse::<u64>()? / 1000;
    ensure!(
        count <= limit,
        "{count} K Ir is over the limit of {limit} K. See the patch \"{patch}\""
    );
    Ok(count)
}

pub fn cache_share(sh: &Shell, rustc: &Path, arguments: &[OsString]) -> Result<()> {
    let work = tempfile::tempdir()?;
    let mut arguments = with_outputs_in(work.path(), arguments);
    arguments.extend(["--emit=metadata".into(), "-Awarnings".into()]);
    process::read(cmd!(sh, "{rustc}").args(&arguments).env_remove("LD_LIBRARY_PATH"))?;
    let costs = profile(sh, rustc, &arguments, work.path())?;
    let is_wanted = |line: &&str| CACHE_FUNCTIONS.iter().any(|name| is_line_of(line, name));
    costs.lines().filter(is_wanted).try_for_each(|line| print_line(line.replacen("???:", "", 1)))
}

fn is_line_of(line: &str, function: &str) -> bool {
    line.strip_suffix(function).is_some_and(|before| before.ends_with([':', ' ']))
}

fn with_outputs_in(work: &Path, arguments: &[OsString]) -> Vec<OsString> {
    let incremental = format!("-Cincremental={}", work.join("cache").display());
    [arguments, &[incremental.into(), "--out-dir".into(), work.into()]].concat()
}

/// Lines of `COUNT (SHARE)  FILE:FUNCTION`, the largest first.
fn profile(sh: &Shell, rustc: &Path, arguments: &[OsString], work: &Path) -> Result<String> {
    which::which("callgrind_annotate")
        .context("install valgrind, as with `apt install valgrind`")?;
    let file = work.join("profile");
    let valgrind = cmd!(
        sh,
        "valgrind --quiet --tool=callgrind --callgrind-out-file={file} {rustc} {arguments...}"
    );
    // `cargo run` puts the libraries of its own toolchain there.
    process::read(valgrind.env_remove("LD_LIBRARY_PATH"))?;
    let costs = process::read(cmd!(
        sh,
        "callgrind_annotate --inclusive=yes --threshold=100 --auto=no {file}"
    ))?;
    let without_object = |line| str::rsplit_once(line, " [").map_or(line, |parts| parts.0);
    Ok(costs.lines().map(without_object).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_spot_must_be_in_the_profile_and_within_its_limit() {
        let costs = "9,000,000 (90.0%)  ???:rustc_lint::not_hot\n\
                     8,000,000 (80.0%)  ???:rustc_lint::hot::{closure#0}\n  \
                       480,999 ( 4.8%)  ???:rustc_lint::hot";
        assert_eq!(judge(costs, "hot", 480, "P").unwrap(), 480);
        let error = |function, limit| judge(costs, function, limit, "P").unwrap_err().to_string();
        assert!(error("hot", 479).starts_with("480 K Ir is over the limit of 479 K"));
        assert!(error("renamed", 480).starts_with("not in the profile"));
    }
}
