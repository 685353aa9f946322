//! What snapshots show of transactions that the logs may lack.

use std::collections::BTreeMap;

use zkstore_format::{Limits, Zxid, path};
use zkstore_fs::DataFile;
use zkstore_snapshot::SnapshotReader;

use crate::Error;

/// The snapshots of a source. Each is read only when it is needed, and at most once.
#[derive(Debug)]
pub(crate) struct Evidence {
    /// Oldest first.
    pub(super) snapshots: Vec<DataFile>,
    limits: Limits,
    /// By name, and `None` for one that cannot be read.
    read: BTreeMap<Zxid, Option<Traces>>,
}

#[derive(Debug)]
struct Traces {
    /// For each epoch, the latest transaction that left a mark.
    latest: BTreeMap<u32, Zxid>,
    is_fuzzy: bool,
}

impl Evidence {
    pub(crate) fn new(snapshots: Vec<DataFile>, limits: Limits) -> Evidence {
        Evidence { snapshots, limits, read: BTreeMap::new() }
    }

    /// Whether a transaction is known to lie between these two, which an epoch's end may hide.
    pub(crate) fn shows_any_between(&mut self, after: Zxid, found: Zxid) -> bool {
        if found <= after.next() {
            return false;
        }
        let is_between = |zxid: Zxid| after < zxid && zxid < found && is_transaction(zxid);
        if self.snapshots.iter().any(|snapshot| is_between(snapshot.zxid)) {
            return true;
        }
        // Marks get overwritten, so the nearest snapshots tell most: any that start an epoch in
        // between, and the first after. With none after, the last before may reach this far.
        let Some(newest) = self.snapshots.len().checked_sub(1) else { return false };
        let first = self.snapshots.partition_point(|snapshot| snapshot.zxid <= after);
        let last = self.snapshots.partition_point(|snapshot| snapshot.zxid < found);
        (first.min(newest)..=last.min(newest)).any(|index| {
            self.traces(index).is_some_and(|traces| traces.latest.values().any(|&z| is_between(z)))
        })
    }

    /// The latest transaction that any snapshot's name, or the newest sound one's content, shows.
    pub(super) fn reach(&mut self) -> Option<Zxid> {
        let mut newest_first = (0..self.snapshots.len()).rev();
        let marked =
            newest_first.find_map(|index| Some(self.traces(index)?.latest.values().max().copied()));
        marked.flatten().max(self.newest_named())
    }

    /// Whether no restore can come as far as a snapshot's name, with logs that end at `last`.
    pub(super) fn is_stranded(&mut self, last: Zxid) -> bool {
        self.newest_named() > Some(last)
            && self.traces(self.snapshots.len() - 1).is_none_or(|traces| traces.is_fuzzy)
    }

    fn newest_named(&self) -> Option<Zxid> {
        self.snapshots.iter().map(|snapshot| snapshot.zxid).rfind(|&zxid| is_transaction(zxid))
    }

    fn traces(&mut self, index: usize) -> Option<&Traces> {
        let (snapshot, limits) = (&self.snapshots[index], self.limits);
        self.read.entry(snapshot.zxid).or_insert_with(|| read(snapshot, limits).ok()).as_ref()
    }
}

/// Counter 0 names the start of an epoch.
fn is_transaction(zxid: Zxid) -> bool {
    zxid.counter() != 0
}

fn read(snapshot: &DataFile, limits: Limits) -> Result<Traces, Error> {
    let mut latest = BTreeMap::new();
    let mut meet = |zxid: Zxid| {
        if is_transaction(zxid) {
            let known = latest.entry(zxid.epoch()).or_insert(zxid);
            *known = zxid.max(*known);
        }
    };
    let (mut reader, _) = SnapshotReader::open(&snapshot.path, limits)?;
    while let Some(block) = reader.next_block()? {
        // A member rewrites its configuration with no transaction.
        for node in block.nodes().filter(|node| node.path != path::CONFIG) {
            [node.stat.czxid, node.stat.mzxid, node.stat.pzxid].into_iter().for_each(&mut meet);
        }
    }
    let summary = reader.finish()?;
    meet(summary.reach);
    // A stat may hold -1, which is no zxid.
    latest.retain(|_, zxid| *zxid <= summary.reach);
    Ok(Traces { latest, is_fuzzy: summary.is_fuzzy() })
}
