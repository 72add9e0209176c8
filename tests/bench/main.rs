//! `ab`, `report`, `merge`, `explain`, `publish` and `reproduce`, end to end, with the host's
//! rustc as both sides.

mod counting;
mod editing;
mod gating;
mod lab;
mod measuring;
mod mishaps;
mod owners_build;
mod publishing;
mod reading;
mod reusing;
#[allow(dead_code)]
#[path = "../toolchain/sandbox.rs"]
mod sandbox;
mod whole_job;
mod workspaces;
