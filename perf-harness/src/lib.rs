//! Measures compilers on benchmarks in rustc-perf's format, and compares the results.
//!
//! [`benchmark`], [`assembled`] and [`select`] say what to measure, [`run`] measures it, and [`result`] is what
//! gets saved. [`stats`], [`limits`], [`combine`] and [`render`] read results and do no I/O.
//! [`tables`], [`judge`], [`verdict`] and [`publish`] are about the figures that are published.
//! Nothing here knows how a compiler is built.

pub mod assembled;
pub mod benchmark;
pub mod cell;
pub mod combine;
pub mod counter;
mod digest;
pub mod explain;
pub mod judge;
pub mod limits;
mod names;
pub mod phases;
pub mod publish;
pub mod render;
pub mod result;
mod revisions;
pub mod run;
pub mod select;
pub mod sqlite;
pub mod stats;
pub mod tables;
pub mod verdict;
