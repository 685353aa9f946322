//! Summing up many transactions.

mod histogram;
mod prefix;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::AddAssign;

use zkstore_format::{Op, OpCode, SessionId, Txn};
use zkstore_log::Record;

use crate::Mark;
pub use histogram::Histogram;

/// How many there are of something, and their size.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many.
    pub count: u64,
    /// Their bytes in the log.
    pub bytes: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

/// What tallies are ranked by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// Their [count](Tally::count).
    Count,
    /// Their [bytes](Tally::bytes).
    Bytes,
}

impl Weight {
    /// That part of `tally`.
    pub fn of(self, tally: Tally) -> u64 {
        match self {
            Weight::Count => tally.count,
            Weight::Bytes => tally.bytes,
        }
    }
}

/// Transactions by type, path prefix, session and time. Its memory grows with the number of
/// prefixes and sessions, not of transactions.
#[derive(Debug, Default)]
pub struct Stats {
    depth: usize,
    total: Tally,
    ends: Option<(Mark, Mark)>,
    types: HashMap<OpCode, Tally>,
    prefixes: HashMap<Vec<u8>, Tally>,
    sessions: HashMap<SessionId, Tally>,
    histogram: Histogram,
    prefix: Vec<u8>,
}

impl Stats {
    /// Starts with nothing. Paths are cut to `depth` levels, and a sequence number at the end of
    /// what is left becomes `*`.
    pub fn new(depth: usize) -> Stats {
        Stats { depth, ..Stats::default() }
    }

    /// Counts a transaction.
    pub fn add(&mut self, txn: &Txn<'_>, record: &Record<'_>) {
        let tally = Tally { count: 1, bytes: record.frame.record_len() as u64 };
        let mark = Mark::from(&txn.header);
        self.total += tally;
        self.ends = Some((self.ends.map_or(mark, |(first, _)| first), mark));
        *self.types.entry(record.code).or_default() += tally;
        *self.sessions.entry(txn.header.session).or_default() += tally;
        self.histogram.add(mark.time, tally);
        match txn.op {
            Op::Multi(parts) => self.share(parts.iter().map(|part| part.op), tally.bytes),
            op => self.share([op].into_iter(), tally.bytes),
        }
    }

    /// Each path gets its own bytes and those of its value, and an even share of the rest.
    fn share<'a>(&mut self, ops: impl Iterator<Item = Op<'a>> + Clone, bytes: u64) {
        let own = ops.filter_map(|op| {
            let path = op.path()?;
            Some((path, (path.len() + op.data().map_or(0, <[u8]>::len)) as u64))
        });
        let (count, owned) = own.clone().fold((0, 0), |(n, sum), (_, own)| (n + 1, sum + own));
        for (path, own) in own {
            let tally = Tally { count: 1, bytes: own + bytes.saturating_sub(owned) / count };
            prefix::cut(path, self.depth, &mut self.prefix);
            match self.prefixes.get_mut(&self.prefix) {
                Some(sum) => *sum += tally,
                None => drop(self.prefixes.insert(self.prefix.clone(), tally)),
            }
        }
    }

    /// All the transactions.
    pub fn total(&self) -> Tally {
        self.total
    }

    /// The first transaction and the last, if there are any.
    pub fn ends(&self) -> Option<(Mark, Mark)> {
        self.ends
    }

    /// The transactions by type, heaviest first.
    pub fn types(&self, by: Weight) -> Vec<(OpCode, Tally)> {
        ranked(self.types.iter().map(|(&code, &tally)| (code, tally)), by)
    }

    /// The operations by path prefix, heaviest first. Each part of a multi counts.
    pub fn prefixes(&self, by: Weight) -> Vec<(&[u8], Tally)> {
        ranked(self.prefixes.iter().map(|(prefix, &tally)| (&prefix[..], tally)), by)
    }

    /// The transactions by session, heaviest first.
    pub fn sessions(&self, by: Weight) -> Vec<(SessionId, Tally)> {
        ranked(self.sessions.iter().map(|(&id, &tally)| (id, tally)), by)
    }

    /// The transactions over time.
    pub fn histogram(&self) -> &Histogram {
        &self.histogram
    }
}

fn ranked<K: Ord + Copy>(tallies: impl Iterator<Item = (K, Tally)>, by: Weight) -> Vec<(K, Tally)> {
    let mut tallies: Vec<_> = tallies.collect();
    tallies.sort_unstable_by_key(|&(key, tally)| (Reverse(by.of(tally)), key));
    tallies
}
