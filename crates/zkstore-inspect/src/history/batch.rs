//! Changes that own their bytes, so that one thread can find them while another visits them.

use std::ops::Range;

use zkstore_format::{OpCode, TxnHeader, path};

use super::known::Known;
use super::{Action, Change, Value};

/// It is small enough to stay in the cache, and large enough that threads seldom wake each other.
const FULL_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Batch {
    pub(super) bytes: Bytes,
    pub(super) entries: Vec<Entry>,
}

/// The paths and values of a [`Batch`].
#[derive(Default)]
pub(super) struct Bytes(Vec<u8>);

/// A [`Change`] whose bytes are in a [`Batch`].
pub(super) struct Entry {
    /// In its stored form.
    pub(super) path: Range<usize>,
    pub(super) header: TxnHeader,
    pub(super) action: Action,
    pub(super) code: OpCode,
    pub(super) in_multi: bool,
    pub(super) before: Side,
    pub(super) after: Side,
}

/// A node on one side of a change.
#[derive(Default)]
pub(super) struct Side {
    pub(super) known: Known,
    pub(super) data: Range<usize>,
}

impl Bytes {
    pub(super) fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.0.len();
        self.0.extend_from_slice(bytes);
        start..self.0.len()
    }

    pub(super) fn get(&self, range: &Range<usize>) -> &[u8] {
        &self.0[range.clone()]
    }
}

impl Batch {
    pub(super) fn is_full(&self) -> bool {
        self.bytes.0.len() + size_of_val(&self.entries[..]) >= FULL_BYTES
    }

    pub(super) fn clear(&mut self) {
        self.bytes.0.clear();
        self.entries.clear();
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.entries.iter().map(|entry| Change {
            path: path::shown(self.bytes.get(&entry.path)),
            header: entry.header,
            action: entry.action,
            code: entry.code,
            in_multi: entry.in_multi,
            before: (entry.action != Action::Create).then(|| self.value(&entry.before)),
            after: (entry.action != Action::Delete).then(|| self.value(&entry.after)),
        })
    }

    #[inline]
    fn value<'a>(&'a self, side: &'a Side) -> Value<'a> {
        side.known.value(self.bytes.get(&side.data))
    }
}
