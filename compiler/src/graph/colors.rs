//! What the current session has learned about the nodes of the previous one.

use std::sync::atomic::{AtomicU8, Ordering};

/// The state of a previous node. It changes at most once, from `Unknown` to another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Color {
    /// Not visited so far.
    Unknown,
    /// Executed again, with a result that differs or cannot be compared.
    Red,
    /// Executed again, with a result that has the same fingerprint.
    Recomputed,
    /// Not executed, because all its dependencies are green.
    Promoted,
}

impl Color {
    /// Whether the node's dependents may treat it as unchanged.
    #[inline]
    pub fn is_green(self) -> bool {
        matches!(self, Color::Recomputed | Color::Promoted)
    }

    #[inline]
    fn from_u8(value: u8) -> Color {
        match value % 4 {
            0 => Color::Unknown,
            1 => Color::Red,
            2 => Color::Recomputed,
            _ => Color::Promoted,
        }
    }
}

/// The color of each slot of the previous graph.
pub struct Colors(Box<[AtomicU8]>);

impl Colors {
    /// Returns `slot_count` unknown colors.
    pub fn new(slot_count: usize) -> Colors {
        Colors((0..slot_count).map(|_| AtomicU8::new(Color::Unknown as u8)).collect())
    }

    /// Returns the color of a slot of the previous graph.
    #[inline]
    pub fn get(&self, slot: u32) -> Color {
        Color::from_u8(self.0[slot as usize].load(Ordering::Acquire))
    }

    /// Colors a node, unless another thread was first: then the error is the color it chose.
    #[inline]
    pub fn try_set(&self, slot: u32, color: Color) -> Result<(), Color> {
        self.0[slot as usize]
            .compare_exchange(
                Color::Unknown as u8,
                color as u8,
                Ordering::AcqRel,
                Ordering::Acquire,
            )
            .map(drop)
            .map_err(Color::from_u8)
    }
}
