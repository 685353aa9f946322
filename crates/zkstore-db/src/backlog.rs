//! The transactions that have their place in history, but are not yet written or not yet applied.

use std::collections::VecDeque;
use std::mem;

use zkstore_format::Zxid;

/// Where a transaction came from, which decides who applies it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A request. The store applies it once it is durable.
    Request,
    /// A proposal of this store as a leader. The caller applies it.
    Proposal,
    /// It was not planned here, so nothing can be planned over it. The caller applies it.
    Appended,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) zxid: Zxid,
    pub(crate) payload: Vec<u8>,
    pub(crate) origin: Origin,
}

/// A follower may apply before it writes, so the two lists are apart.
#[derive(Debug, Default)]
pub(crate) struct Backlog {
    pub(crate) unwritten: Payloads,
    pub(crate) unapplied: VecDeque<Entry>,
}

/// Encoded transactions, one after another.
#[derive(Debug, Default)]
pub(crate) struct Payloads {
    bytes: Vec<u8>,
    lengths: Vec<(Zxid, usize)>,
}

impl Backlog {
    pub(crate) fn push(&mut self, entry: Entry) {
        self.unwritten.bytes.extend_from_slice(&entry.payload);
        self.unwritten.lengths.push((entry.zxid, entry.payload.len()));
        self.unapplied.push_back(entry);
    }

    /// The origin of the last transaction that is not yet applied.
    pub(crate) fn last_origin(&self) -> Option<Origin> {
        self.unapplied.back().map(|entry| entry.origin)
    }

    pub(crate) fn take_unapplied(&mut self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let count = self.unapplied.iter().take_while(|entry| is_wanted(entry)).count();
        self.unapplied.drain(..count).collect()
    }
}

impl Payloads {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn take_through(&mut self, last: Zxid) -> Payloads {
        let count = self.lengths.partition_point(|&(zxid, _)| zxid <= last);
        let lengths = self.lengths.split_off(count);
        let later_bytes: usize = lengths.iter().map(|&(_, len)| len).sum();
        let bytes = self.bytes.split_off(self.bytes.len() - later_bytes);
        mem::replace(self, Payloads { bytes, lengths })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Zxid, &[u8])> {
        let mut rest = &self.bytes[..];
        self.lengths.iter().map_while(move |&(zxid, len)| Some((zxid, rest.split_off(..len)?)))
    }
}
