//! `ab`, `report`, `merge`, `explain`, `publish` and `reproduce`, end to end, with the host's
//! rustc as both sides.

mod lab;
mod measuring;
mod mishaps;
mod publishing;
mod reading;
#[allow(dead_code)]
#[path = "../toolchain/sandbox.rs"]
mod sandbox;
mod whole_job;
