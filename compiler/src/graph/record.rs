//! The stored form of one node.
//!
//! ```text
//! head (2 bytes)   kind, bytes per edge, size of the key, and whether there is a fingerprint
//! count (1 byte)   number of edges, or 255 followed by that number in 4 bytes
//! edges            slots, each as wide as the largest needs
//! key (16 bytes)   absent for anonymous nodes, which are only ever reached by an edge;
//!                  the second half, and then the first unless it is zero
//! fingerprint (16 bytes)   absent if it is zero, as for results that are not hashed
//! ```
//!
//! Edges come first because marking reads nothing else. A record does not mention its own slot or
//! position, so folding a layer copies it as it is.

const KIND_BITS: u32 = 11;
const WIDTH_SHIFT: u32 = KIND_BITS;
const KEY_HALVES_SHIFT: u32 = WIDTH_SHIFT + 2;
const HAS_FINGERPRINT: u16 = 1 << 15;
const LONG_COUNT: u8 = u8::MAX;

/// The fingerprint of a query key. With the node's kind, it identifies the node.
///
/// If most keys share their first half, callers should make that half zero: it then takes no space.
pub type Key = [u64; 2];

/// The fingerprint of a query result.
pub type Fingerprint = [u8; 16];

/// A node, apart from its edges.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Node {
    /// Less than [`Node::KIND_LIMIT`].
    pub kind: u16,
    /// `None` keeps the node out of the key table.
    pub key: Option<Key>,
    /// Zero for results that are not hashed.
    pub fingerprint: Fingerprint,
}

/// A node in a file.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    head: u16,
    edge_count: u32,
    /// From the first edge to the end of the file.
    rest: &'a [u8],
}

/// The targets of a node's edges, in the order in which they were read.
#[derive(Clone)]
pub struct Edges<'a> {
    /// The edges, and as many more bytes as make the last one four bytes long.
    bytes: &'a [u8],
    width: usize,
    mask: u32,
}

impl Node {
    /// The number of kinds that fit in a record.
    pub const KIND_LIMIT: usize = 1 << KIND_BITS;

    /// The most bytes that a record with this many edges takes.
    #[inline]
    pub(super) fn max_size(edge_count: usize) -> usize {
        7 + 4 * edge_count + 32
    }

    /// Writes the record to the start of `out`, which has room for [`Self::max_size`] bytes, and
    /// returns its size.
    #[inline]
    pub(super) fn encode(
        &self,
        edges: impl ExactSizeIterator<Item = u32> + Clone,
        out: &mut [u8],
    ) -> usize {
        debug_assert!(usize::from(self.kind) < Node::KIND_LIMIT);
        let count = edges.len();
        let width = edges.clone().fold(1, |all, edge| all | edge).ilog2() as usize / 8 + 1;
        let hashed = u128::from_ne_bytes(self.fingerprint) != 0;
        let key_halves = self.key.map_or(0, |[first, _]| 1 + usize::from(first != 0));

        let mut head = self.kind | ((width - 1) as u16) << WIDTH_SHIFT;
        head |= (key_halves as u16) << KEY_HALVES_SHIFT;
        head |= if hashed { HAS_FINGERPRINT } else { 0 };
        let mut size = encode_head(head, u32::try_from(count).unwrap(), out);

        let edge_bytes = &mut out[size..][..count * width];
        match width {
            1 => encode_edges::<1>(edges, edge_bytes),
            2 => encode_edges::<2>(edges, edge_bytes),
            3 => encode_edges::<3>(edges, edge_bytes),
            _ => encode_edges::<4>(edges, edge_bytes),
        }
        size += count * width;

        let fields = out[size..].first_chunk_mut::<32>().unwrap();
        let [first, second] = self.key.unwrap_or_default();
        fields[..8].copy_from_slice(&second.to_le_bytes());
        fields[8..16].copy_from_slice(&first.to_le_bytes());
        fields[8 * key_halves..][..16].copy_from_slice(&self.fingerprint);
        size + 8 * key_halves + if hashed { 16 } else { 0 }
    }
}

/// Writes the head and the edge count, and returns their size.
#[inline]
fn encode_head(head: u16, edge_count: u32, out: &mut [u8]) -> usize {
    let out = out.first_chunk_mut::<7>().unwrap();
    out[..2].copy_from_slice(&head.to_le_bytes());
    if edge_count < u32::from(LONG_COUNT) {
        out[2] = edge_count as u8;
        3
    } else {
        out[2] = LONG_COUNT;
        out[3..].copy_from_slice(&edge_count.to_le_bytes());
        7
    }
}

/// A first build spends most of its time on the graph here. A constant width leaves a loop with
/// no bounds check and no copy of variable length.
#[inline(always)]
fn encode_edges<const WIDTH: usize>(edges: impl Iterator<Item = u32>, out: &mut [u8]) {
    for (bytes, edge) in out.as_chunks_mut::<WIDTH>().0.iter_mut().zip(edges) {
        bytes.copy_from_slice(&edge.to_le_bytes()[..WIDTH]);
    }
}

impl<'a> Record<'a> {
    /// Reads the head of the record that starts `bytes`.
    #[inline]
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Record<'a>> {
        let (&[low, high, count], mut rest) = bytes.split_first_chunk()?;
        let mut edge_count = u32::from(count);
        if count == LONG_COUNT {
            let (long_count, after) = rest.split_first_chunk()?;
            (edge_count, rest) = (u32::from_le_bytes(*long_count), after);
        }
        Some(Record { head: u16::from_le_bytes([low, high]), edge_count, rest })
    }

    /// See [`Node::kind`].
    #[inline]
    pub fn kind(self) -> u16 {
        self.head % (1 << KIND_BITS)
    }

    /// See [`Node::key`].
    #[inline]
    pub fn key(self) -> Option<Key> {
        // The key table's trailer follows the last record, so there are always 16 bytes.
        let halves = u128::from_le_bytes(*self.rest.get(self.edges_len()..)?.first_chunk()?);
        match self.key_len() {
            0 => None,
            8 => Some([0, halves as u64]),
            _ => Some([(halves >> 64) as u64, halves as u64]),
        }
    }

    /// See [`Node::fingerprint`].
    #[inline]
    pub fn fingerprint(self) -> Fingerprint {
        if self.head & HAS_FINGERPRINT == 0 {
            return [0; 16];
        }
        let start = self.edges_len() + self.key_len();
        *self.rest[start..].first_chunk().expect("the record is within its file")
    }

    /// The node's edges.
    #[inline]
    pub fn edges(self) -> Edges<'a> {
        let width = self.width();
        // The key table's trailer follows the last record, so the extra bytes exist.
        let bytes = &self.rest[..self.edges_len() + 4 - width];
        Edges { bytes, width, mask: u32::MAX >> (32 - 8 * width) }
    }

    /// Whether a node that was executed again is still described by this record.
    #[inline]
    pub fn matches(
        self,
        fingerprint: Fingerprint,
        edges: impl ExactSizeIterator<Item = u32>,
    ) -> bool {
        self.edge_count as usize == edges.len()
            && self.fingerprint() == fingerprint
            && self.edges().zip(edges).all(|(old, new)| old == new)
    }

    /// The size of the record in its file.
    pub(super) fn size(self) -> usize {
        let head_len = if self.edge_count < u32::from(LONG_COUNT) { 3 } else { 7 };
        head_len + self.rest_len()
    }

    /// Like [`Node::encode`].
    pub(super) fn copy_to(self, out: &mut [u8]) -> usize {
        let (head_len, rest_len) = (encode_head(self.head, self.edge_count, out), self.rest_len());
        out[head_len..][..rest_len].copy_from_slice(&self.rest[..rest_len]);
        head_len + rest_len
    }

    pub(super) fn edge_count(self) -> usize {
        self.edge_count as usize
    }

    #[inline]
    fn width(self) -> usize {
        usize::from(self.head >> WIDTH_SHIFT) % 4 + 1
    }

    #[inline]
    fn edges_len(self) -> usize {
        self.edge_count as usize * self.width()
    }

    #[inline]
    fn key_len(self) -> usize {
        usize::from(self.head >> KEY_HALVES_SHIFT) % 4 * 8
    }

    fn rest_len(self) -> usize {
        self.edges_len() + self.key_len() + if self.head & HAS_FINGERPRINT == 0 { 0 } else { 16 }
    }
}

impl Iterator for Edges<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let edge = u32::from_le_bytes(*self.bytes.first_chunk()?) & self.mask;
        self.bytes = &self.bytes[self.width..];
        Some(edge)
    }
}
