//! `ab`, `report`, `merge` and `explain`, end to end, with the host's rustc as both sides.

mod lab;
mod measuring;
mod mishaps;
mod reading;
