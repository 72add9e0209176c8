//! `ab`, `report`, `merge` and `explain`, end to end, with the host's rustc as both sides.

mod lab;
mod measuring;
mod mishaps;
mod reading;
#[allow(dead_code)]
#[path = "../toolchain/sandbox.rs"]
mod sandbox;
mod whole_job;
