//! Edits of several steps. Each aims at one way in which carried state can go stale, in an order
//! that independent random edits would seldom find.

pub(super) mod diagnostics;
pub(super) mod layout;
pub(super) mod options;
pub(super) mod outside_files;
pub(super) mod reuse;
pub(super) mod sleep;
