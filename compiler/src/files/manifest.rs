//! The manifest's format. All integers take eight bytes.
//!
//! ```text
//! compiler header, hash of the options, number of sessions so far
//! for each file: length of the stem, stem, session, length, checksum
//! checksum of all the above
//! ```

use twox_hash::XxHash3_64;

use super::{LoadError, MANIFEST_NAME};
use crate::bytes::{push_u64, take_u64};

/// What has to be equal for one session to use the files of another.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Identifies the compiler and the format of its files. No header may be a prefix of another.
    pub header: Vec<u8>,
    /// A hash of the options that invalidate the whole cache.
    pub options: u64,
}

pub(super) struct Manifest {
    pub(super) session_count: u64,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) stem: String,
    pub(super) session: u64,
    pub(super) len: u64,
    pub(super) checksum: u64,
}

impl Manifest {
    pub(super) fn encode(&self, identity: &Identity) -> Vec<u8> {
        let mut bytes = identity.header.clone();
        push_u64(&mut bytes, identity.options);
        push_u64(&mut bytes, self.session_count);
        for entry in &self.entries {
            push_u64(&mut bytes, entry.stem.len() as u64);
            bytes.extend_from_slice(entry.stem.as_bytes());
            push_u64(&mut bytes, entry.session);
            push_u64(&mut bytes, entry.len);
            push_u64(&mut bytes, entry.checksum);
        }
        let checksum = XxHash3_64::oneshot(&bytes);
        push_u64(&mut bytes, checksum);
        bytes
    }

    pub(super) fn decode(bytes: &[u8], identity: &Identity) -> Result<Manifest, LoadError> {
        let damaged = || LoadError::Damaged(MANIFEST_NAME.to_owned());

        let (body, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        if XxHash3_64::oneshot(body) != u64::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        let mut body = body.strip_prefix(&identity.header[..]).ok_or(LoadError::OtherCompiler)?;
        if take_u64(&mut body).ok_or_else(damaged)? != identity.options {
            return Err(LoadError::OtherOptions);
        }

        let session_count = take_u64(&mut body).filter(|&n| n < u64::MAX).ok_or_else(damaged)?;
        let mut entries = Vec::new();
        while !body.is_empty() {
            let entry = Entry::decode(&mut body).filter(|entry| entry.session < session_count);
            entries.push(entry.ok_or_else(damaged)?);
        }
        Ok(Manifest { session_count, entries })
    }
}

impl Entry {
    fn decode(bytes: &mut &[u8]) -> Option<Entry> {
        let stem_len = usize::try_from(take_u64(bytes)?).ok()?;
        let stem = str::from_utf8(bytes.split_off(..stem_len)?).ok().filter(|s| is_stem(s))?;
        Some(Entry {
            stem: stem.to_owned(),
            session: take_u64(bytes)?,
            len: take_u64(bytes)?,
            checksum: take_u64(bytes)?,
        })
    }

    pub(super) fn file_name(&self) -> String {
        file_name(&self.stem, self.session)
    }
}

pub(super) fn file_name(stem: &str, session: u64) -> String {
    debug_assert!(is_stem(stem));
    format!("{stem}-{session:08x}.bin")
}

/// Tells the names that [`file_name`] returns from those of work products.
pub(super) fn is_file_name(name: &str) -> bool {
    name.strip_suffix(".bin").and_then(|name| name.rsplit_once('-')).is_some_and(
        |(stem, session)| {
            is_stem(stem) && session.len() >= 8 && session.bytes().all(|b| b.is_ascii_hexdigit())
        },
    )
}

fn is_stem(stem: &str) -> bool {
    stem.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
}
