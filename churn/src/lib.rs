//! Shows that a warm incremental build equals a clean one, or finds a short history where it
//! does not.
//!
//! A [`History`] is a list of source trees with the way to build each; [`sources`] makes them.
//! [`run`] takes each history through one incremental directory, compares every warm build with a
//! clean one, asks the control about any difference, and shrinks and saves what remains.

mod build;
mod cache;
mod campaign;
pub mod case;
mod clean;
mod compare;
pub mod fault;
mod files;
mod history;
mod host;
mod judge;
mod mode;
mod rig;
mod shrink;
pub mod sources;
mod summary;

pub use build::Compiler;
pub use campaign::{Campaign, run};
pub use compare::{Aspect, Difference};
pub use files::Files;
pub use history::{Build, History, Step, Unit};
pub use host::Host;
pub use mode::{Mode, Modes, Profile, Variant};
pub use summary::{Finding, Summary, Tally, Verdict};
