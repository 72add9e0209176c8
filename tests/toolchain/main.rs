//! The toolchain verbs, end to end, on a tiny source tree with a fake x.py.

mod building;
mod contributing;
mod doctor;
mod downloading;
mod interruptions;
mod linking;
mod regrouping;
mod repository;
mod sandbox;
mod sides;
mod subsets;
mod testing;
