//! Valid incremental directories for the targets to spoil.

pub mod sample;
pub mod store;
