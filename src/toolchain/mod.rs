//! The verbs that fetch, patch, build and test compilers.

mod link;
mod options;
mod print;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use support::note;
use xpy_wrapper::contribute::{self, ExportOptions};
use xpy_wrapper::{
    BuildConfig, CheckScope, Cleaning, DEFAULT_SUITES, Side, ToolchainManager, doctor,
};

pub use self::options::Options;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Build compilers, unless they are cached, and print their paths
    Build {
        #[arg(required = true, value_name = "SIDE", help = Side::SYNTAX)]
        sides: Vec<Side>,
    },
    /// Build a side with cargo, clippy and the other tools, and add it to rustup
    Link(link::Args),
    /// Print the path of a side's rustc; fail at once if it is not built
    Which {
        #[arg(help = Side::SYNTAX)]
        side: Side,
    },
    /// Run rustc's test suites on the patched compiler
    Test {
        /// Suites or single tests [default: tests/incremental tests/codegen-units]
        #[arg(value_name = "SUITE")]
        suites: Vec<String>,
        /// Also run every test that the patches add or touch, the incremental run-make and UI
        /// tests, and a short churn run
        #[arg(long, conflicts_with = "suites")]
        full: bool,
        /// With --full, leave out the run-make tests, which first build a support library
        #[arg(long, requires = "full")]
        no_run_make: bool,
        #[command(flatten)]
        on: BuiltSide,
    },
    /// Run x.py in the patched tree
    #[command(disable_help_flag = true, arg_required_else_help = true)]
    X {
        #[command(flatten)]
        on: BuiltSide,
        /// Passed to x.py as they are
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Run `x check` after each patch, on each topic alone, and on the tools
    Check {
        /// What x.py should check of each patch and topic
        #[arg(value_name = "PATH", default_value = "compiler")]
        paths: Vec<String>,
        /// Which of patches, topics and tools to check
        #[arg(long, value_delimiter = ',', default_value = "patches,topics,tools")]
        scope: Vec<CheckScope>,
        #[command(flatten)]
        on: BuiltSide,
    },
    /// List the patches of the series
    Series {
        #[command(flatten)]
        on: BuiltSide,
    },
    /// Make a git tree with one commit per patch, and print its path
    Edit {
        /// Where the tree is [default: edit/ in the cache]
        tree: Option<PathBuf>,
        /// After moving the pin: the old release's tree, from which git merges the patches
        #[arg(long, value_name = "DIR")]
        previous: Option<PathBuf>,
    },
    /// Write the git tree's commits back to patches/ and compiler/
    Export {
        /// Where the tree is [default: edit/ in the cache]
        tree: Option<PathBuf>,
        /// Regenerate the patches of unchanged commits too
        #[arg(long)]
        reformat: bool,
        /// Overwrite changes to patches/ and compiler/ that the tree lacks
        #[arg(long)]
        force: bool,
    },
    /// Commit the series on top of your own rust checkout
    Apply {
        #[arg(value_name = "DIR")]
        checkout: PathBuf,
        #[command(flatten)]
        on: BuiltSide,
    },
    /// Write a built compiler, with any tools, to a relocatable archive
    Pack {
        #[arg(help = BUILT_SIDES)]
        side: Side,
        /// A tar file, compressed as its suffix says
        archive: PathBuf,
    },
    /// Add archives made by `pack` to the cache, and print their compilers' paths
    Unpack {
        #[arg(required = true, value_name = "ARCHIVE")]
        archives: Vec<PathBuf>,
    },
    /// Download the source, stage 0, LLVM and crates ahead of a build
    Fetch,
    /// Remove build folders and scratch files; results and the git tree always stay
    Clean {
        /// Also remove built compilers and downloads
        #[arg(long)]
        all: bool,
    },
    /// Say what this machine lacks, and how to get it
    Doctor,
}

const BUILT_SIDES: &str = "base, patched, patched:PATCH, only:PATCH,..., git:REV, rust:DIR:RANGE, \
    edit, or a folder of patches";

#[derive(clap::Args)]
pub struct BuiltSide {
    #[arg(long, default_value = "patched", help = BUILT_SIDES)]
    side: Side,
}

impl Verb {
    /// The configuration to use in place of `opt` when the user names none.
    pub fn preferred_config(&self, toolchains: &ToolchainManager) -> Option<BuildConfig> {
        match self {
            Verb::Link(_) => Some(BuildConfig::Dist),
            // What `link` has built.
            Verb::Pack { side, .. } if toolchains.find(side).is_err() => Some(BuildConfig::Dist)
                .filter(|&dist| toolchains.with_config(dist).find(side).is_ok()),
            _ => None,
        }
    }

    pub fn run(self, context: &crate::Context) -> Result<ExitCode> {
        let toolchains = &context.toolchains;
        match self {
            Verb::Build { sides } => {
                for side in &sides {
                    print::path(&toolchains.build(side)?.rustc)?;
                }
            }
            Verb::Link(args) => link::run(args, context)?,
            Verb::Which { side } => print::path(&toolchains.find(&side)?.rustc)?,
            Verb::Test { full: true, no_run_make, on, .. } => {
                let mut tests = toolchains.full_selection(&on.side)?;
                if no_run_make {
                    tests.retain(|test| !test.to_string_lossy().starts_with("tests/run-make"));
                }
                toolchains.test(&on.side, &tests)?;
                return crate::churn::short_run(&on.side, context);
            }
            Verb::Test { suites, on, .. } if suites.is_empty() => {
                toolchains.test(&on.side, DEFAULT_SUITES)?;
            }
            Verb::Test { suites, on, .. } => toolchains.test(&on.side, &suites)?,
            Verb::X { on, args } => return Ok(exit_code(toolchains.x(&on.side, &args)?.success())),
            Verb::Check { paths, scope, on } => toolchains.check(&on.side, &scope, &paths)?,
            Verb::Series { on } => print::series(&toolchains.series_of(&on.side)?)?,
            Verb::Edit { tree, previous } => {
                print::path(&contribute::edit(toolchains, tree.as_deref(), previous.as_deref())?)?
            }
            Verb::Export { tree, reformat, force } => {
                let options = ExportOptions { force, reformat };
                print::series(&contribute::export(toolchains, tree.as_deref(), options)?)?;
            }
            Verb::Apply { checkout, on } => {
                let commits =
                    contribute::apply(&context.sh, &toolchains.series_of(&on.side)?, &checkout)?;
                note!("Made {commits} commit(s) in {}", checkout.display());
            }
            Verb::Pack { side, archive } => toolchains.pack(&side, &archive)?,
            Verb::Unpack { archives } => {
                for archive in &archives {
                    print::path(&toolchains.unpack(archive)?.rustc)?;
                }
            }
            Verb::Fetch => toolchains.fetch()?,
            Verb::Clean { all } => {
                let cleaning = if all { Cleaning::Everything } else { Cleaning::Scratch };
                for folder in toolchains.cache().clean(cleaning)? {
                    note!("Removed {}", folder.display());
                }
            }
            Verb::Doctor => {
                let findings = doctor::examine(toolchains);
                print::findings(&findings)?;
                return Ok(exit_code(findings.iter().all(|f| f.state != doctor::State::Problem)));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
