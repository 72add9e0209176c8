//! The byte-level storage of the incremental compilation cache.
//!
//! Everything here works on plain bytes and integers. What the bytes mean (spans, hygiene, types,
//! queries) is the business of `rustc_middle`, and the session directory protocol that of
//! `rustc_incremental`.
//!
//! - [`files`] makes the files of a session directory one checksummed set.
//! - [`graph`] stores the dependency graph, and tracks the colors of its nodes.
//! - [`values`] stores the cached value of each node.
//!
//! A session directory starts out as hard links to the files of the previous one, so a file is
//! never changed once it is written. Both the graph and the values are stacks of such files, to
//! which a session adds one that holds only what changed.
//!
//! This crate builds on stable Rust, so that it can be tested and fuzzed without building rustc.

#![deny(missing_docs)]

mod bitmap;
mod bytes;
mod column;
pub mod files;
pub mod graph;
mod table;
#[cfg(test)]
mod testing;
pub mod values;

pub use self::table::Compaction;
