//! `evergreen link`: makes a side and its tools usable on any project.

use std::path::Path;

use anyhow::{Context as _, Result};
use support::{console, note, process};
use xpy_wrapper::Side;
use xshell::cmd;

use super::{BUILT_SIDES, print};
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "patched", help = BUILT_SIDES)]
    side: Side,
    /// The toolchain's name in rustup [default: evergreen for patched, or else evergreen-SIDE]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
}

pub fn run(Args { side, name }: Args, context: &Context) -> Result<()> {
    let sysroot = context.toolchains.build_with_tools(&side)?;
    if which::which("rustup").is_err() {
        note!("There is no rustup. To use the toolchain in this shell, set:");
        return print_variables(&sysroot.join("bin"));
    }
    let name = name.unwrap_or_else(|| name_of(&side));
    let link = cmd!(context.sh, "rustup toolchain link {name} {sysroot}");
    // Otherwise rustup may first download the toolchain that the working directory asks for.
    process::read(link.env("RUSTUP_AUTO_INSTALL", "0")).with_context(|| {
        format!("the toolchain is ready in {}, but rustup refuses it", sysroot.display())
    })?;
    note!("Linked {side} as `{name}`. Try: cargo +{name} check");
    print::path(&sysroot)
}

fn print_variables(programs: &Path) -> Result<()> {
    let programs = programs.to_str().context("the cache's path is not UTF-8")?;
    let programs = shlex::try_quote(programs)?;
    console::print_line(format_args!(
        "export PATH={programs}:\"$PATH\"\n\
         export RUSTC={programs}/rustc\n\
         export RUSTDOC={programs}/rustdoc"
    ))
}

fn is_in_names(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

fn name_of(side: &Side) -> String {
    if *side == Side::Patched {
        return "evergreen".to_owned();
    }
    let side = side.to_string();
    let words = side.split(|it| !is_in_names(it)).filter(|it| !it.trim_matches('.').is_empty());
    ["evergreen"].into_iter().chain(words).collect::<Vec<_>>().join("-")
}

/// Refuses before the build what rustup would after it.
fn parse_name(name: &str) -> Result<String, &'static str> {
    let channel = name.split('-').next().unwrap_or_default();
    if ["stable", "beta", "nightly", "none"].contains(&channel) {
        return Err("rustup keeps that name for itself; choose another");
    }
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic());
    (is_plain && name.chars().all(is_in_names))
        .then(|| name.to_owned())
        .ok_or("start with a letter, and go on with letters, digits, `-`, `_` and `.`")
}
