//! The transactions that have their place in history, but are not yet written or not yet applied.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use zkstore_format::Zxid;

/// Where a transaction came from, which decides who applies it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TxnSource {
    /// A request. The store applies it once it is durable.
    Request,
    /// A proposal of this store as a leader. The caller applies it.
    Proposal,
    /// It was not planned here, so nothing can be planned over it. The caller applies it.
    Appended,
}

/// A follower may apply before it writes, so the two lists are apart. They share the bytes.
#[derive(Debug, Default)]
pub(crate) struct Backlog {
    pub(crate) unwritten: Payloads,
    pub(crate) unapplied: Payloads,
}

/// Encoded transactions that entered the history together.
#[derive(Debug, Default)]
pub(crate) struct Bundle {
    pub(crate) bytes: Vec<u8>,
    pub(crate) txns: Vec<(Zxid, Range<usize>)>,
    /// If they were planned here: the CRCs that the planner has worked out, and the place of each one's.
    crcs: Vec<u32>,
    crc_ranges: Vec<Range<usize>>,
}

/// A queue of encoded transactions.
#[derive(Debug, Default)]
pub(crate) struct Payloads {
    parts: VecDeque<BundlePart>,
    pub(crate) bytes: usize,
}

/// Some transactions of a bundle, and at least one.
#[derive(Debug, Clone)]
struct BundlePart {
    bundle: Arc<Bundle>,
    indices: Range<usize>,
    origin: TxnSource,
}

impl Bundle {
    pub(crate) fn one(zxid: Zxid, payload: Vec<u8>) -> Bundle {
        Bundle { txns: vec![(zxid, 0..payload.len())], bytes: payload, ..Bundle::default() }
    }

    pub(crate) fn with_capacity(count: usize, bytes: usize) -> Bundle {
        Bundle {
            bytes: Vec::with_capacity(bytes),
            txns: Vec::with_capacity(count),
            crcs: Vec::with_capacity(count),
            crc_ranges: Vec::with_capacity(count),
        }
    }

    pub(crate) fn push(&mut self, zxid: Zxid, payload: &[u8]) {
        self.txns.push((zxid, self.bytes.len()..self.bytes.len() + payload.len()));
        self.bytes.extend_from_slice(payload);
    }

    /// Adds the CRCs of the last transaction. All must get them, or none.
    pub(crate) fn push_crcs(&mut self, crcs: &[u32]) {
        self.crc_ranges.push(self.crcs.len()..self.crcs.len() + crcs.len());
        self.crcs.extend_from_slice(crcs);
    }
}

impl Payloads {
    pub(crate) fn push(&mut self, bundle: Arc<Bundle>, origin: TxnSource) {
        self.push_part(BundlePart { indices: 0..bundle.txns.len(), bundle, origin });
    }

    pub(crate) fn last(&self) -> Option<(Zxid, TxnSource)> {
        let part = self.parts.back()?;
        Some((part.txns().last()?.0, part.origin))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Zxid, &[u8])> {
        self.parts.iter().flat_map(|part| {
            part.txns().iter().map(|(zxid, bytes)| (*zxid, &part.bundle.bytes[bytes.clone()]))
        })
    }

    pub(crate) fn with_crcs(&self) -> impl Iterator<Item = (&[u8], &[u32])> {
        self.parts.iter().flat_map(|BundlePart { bundle, indices, .. }| {
            indices.clone().map(|index| {
                let crcs = bundle.crc_ranges.get(index).cloned().unwrap_or_default();
                (&bundle.bytes[bundle.txns[index].1.clone()], &bundle.crcs[crcs])
            })
        })
    }

    /// Takes the first ones up to `last`, for as long as their origin is wanted.
    pub(crate) fn take(&mut self, last: Zxid, is_wanted: impl Fn(TxnSource) -> bool) -> Payloads {
        let mut taken = Payloads::default();
        while let Some(part) = self.parts.pop_front_if(|part| is_wanted(part.origin)) {
            let middle =
                part.indices.start + part.txns().partition_point(|(zxid, _)| *zxid <= last);
            taken.push_part(BundlePart { indices: part.indices.start..middle, ..part.clone() });
            if middle < part.indices.end {
                self.parts.push_front(BundlePart { indices: middle..part.indices.end, ..part });
                break;
            }
        }
        self.bytes -= taken.bytes;
        taken
    }

    /// Drops those after `zxid`. The rest count as appended, since the plan for them is dropped too.
    pub(crate) fn truncate(&mut self, zxid: Zxid) {
        *self = self.take(zxid, |_| true);
        self.parts.iter_mut().for_each(|part| part.origin = TxnSource::Appended);
    }

    fn push_part(&mut self, part: BundlePart) {
        if let Some(((_, first), (_, last))) = part.txns().first().zip(part.txns().last()) {
            self.bytes += last.end - first.start;
            self.parts.push_back(part);
        }
    }
}

impl BundlePart {
    fn txns(&self) -> &[(Zxid, Range<usize>)] {
        &self.bundle.txns[self.indices.clone()]
    }
}
