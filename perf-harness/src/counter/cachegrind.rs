//! cachegrind and its output file.
//!
//! The file names its columns in `events:`, gives `line count...` rows under each `fn=`, and ends
//! with `summary:`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use support::files;

const PROCESS_FILE: &str = "process";

pub(super) fn arguments(file: &Path) -> Vec<OsString> {
    valgrind_arguments("cachegrind", file)
}

/// Has one of valgrind's tools count `Ir` into `file`.
pub(super) fn valgrind_arguments(tool: &str, file: &Path) -> Vec<OsString> {
    // valgrind's own demangler lags behind rustc's mangling, and it expands `%` in this path.
    let output = format!("--{tool}-out-file={}", file.to_string_lossy().replace('%', "%%"));
    let options = [&format!("--tool={tool}"), "--cache-sim=no", "--branch-sim=no", "--demangle=no"];
    // VALGRIND_OPTS and .valgrindrc could change what is counted.
    let more = ["--command-line-only=yes", "--vgdb=no", "--quiet", &output];
    options.into_iter().chain(more).map(OsString::from).collect()
}

/// Has cachegrind count a program and its descendants, each into a file of its own in `dir`. A
/// program whose path matches one of `skipped` runs natively, and so do its descendants.
pub(crate) fn arguments_for_descendants(dir: &Path, skipped: &[String]) -> Vec<OsString> {
    let follow =
        ["--trace-children=yes".to_owned(), format!("--trace-children-skip={}", skipped.join(","))];
    let mut all = Vec::from_iter(
        follow.map(OsString::from).into_iter().chain(arguments(&dir.join(PROCESS_FILE))),
    );
    all.last_mut().expect("the file comes last").push(".%p");
    all
}

/// Adds up, and removes, what [`arguments_for_descendants`] left in `dir`.
pub(crate) fn take_total_in(dir: &Path) -> Result<u64> {
    let mut sum = 0;
    for file in files::list(dir)?.iter().filter(|it| it.with_extension("").ends_with(PROCESS_FILE))
    {
        sum += total(&String::from_utf8_lossy(&fs_err::read(file)?))?;
        files::remove(file)?;
    }
    ensure!(sum > 0, "cachegrind left no count; use --counter none");
    Ok(sum)
}

/// The `Ir` of the whole run.
pub fn total(output: &str) -> Result<u64> {
    let first_word =
        |line: &str, key: &str| Some(line.strip_prefix(key)?.split_whitespace().next()?.to_owned());
    let event = output.lines().find_map(|line| first_word(line, "events:"));
    ensure!(event.as_deref() == Some("Ir"), "cachegrind's output does not count Ir");
    let summary = output.lines().rev().find_map(|line| first_word(line, "summary:"));
    summary
        .filter(|_| output.ends_with('\n'))
        .and_then(|count| count.parse().ok())
        .context("cachegrind's output is cut short; check the free disk space and run again")
}

/// Whether rustc's own code ran in the profiled process. valgrind follows no child, so of a wrapper
/// it counts the wrapper alone. Even a stripped compiler exports these crates' symbols.
pub(super) fn shows_the_compiler(output: &str) -> bool {
    let mut functions = output.lines().filter(|it| it.starts_with("fn=") || it.starts_with("cfn="));
    functions.any(|name| name.contains("rustc_driver") || name.contains("rustc_interface"))
}

/// The `Ir` of each function, by its demangled name. Instances of one name are added up.
pub fn functions(output: &str) -> Result<HashMap<String, u64>> {
    total(output)?;
    let mut by_symbol: HashMap<&str, u64> = HashMap::new();
    let mut symbol = "???";
    for line in output.lines() {
        if let Some(name) = line.strip_prefix("fn=") {
            symbol = name;
        } else if line.starts_with(|c: char| c.is_ascii_digit()) {
            let count = line.split_whitespace().nth(1).and_then(|count| count.parse::<u64>().ok());
            *by_symbol.entry(symbol).or_default() +=
                count.with_context(|| format!("cannot read cachegrind's line `{line}`"))?;
        }
    }
    let mut by_name = HashMap::new();
    for (symbol, count) in by_symbol {
        *by_name.entry(demangle(symbol)).or_default() += count;
    }
    Ok(by_name)
}

/// Leaves out hashes and LLVM's suffixes, which differ between two builds of one function.
pub(super) fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    cpp.and_then(|name| name.demangle(&Default::default()).ok()).unwrap_or_else(|| symbol.into())
}
