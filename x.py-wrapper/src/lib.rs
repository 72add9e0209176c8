//! Fetches, patches, builds and tests the pinned rustc. [`ToolchainManager`] is the entry point.

mod archive;
mod cache;
mod check;
mod config;
pub mod contribute;
mod digest;
pub mod doctor;
mod files;
mod git;
mod manager;
mod pin;
mod selection;
mod series;
mod setup;
mod side;
mod snapshot;
mod suites;
mod toolchain;
mod tools;
mod tree;
mod workarounds;
mod xpy;

pub use cache::{Cache, Cleaning};
pub use check::CheckScope;
pub use config::BuildConfig;
pub use manager::ToolchainManager;
pub use pin::{PIN, Pin};
pub use selection::{DEFAULT_SUITES, touched_tests};
pub use series::{COVER_LETTER, Patch, Series, SeriesSource};
pub use setup::{DEFAULT_DIST_SERVER, Route, SetupOptions};
pub use side::Side;
pub use toolchain::Toolchain;
