//! Looking up the transactions near one zxid, at a cost that does not grow with the logs.

use zkstore_format::{Op, OpCode, SessionId, Zxid, path};
use zkstore_log::Record;
use zkstore_snapshot::Summary;

use crate::facts::visit_up_to;
use crate::rules::{MOST_UNCOMMITTED, NodeChanges, Witness};
use crate::{History, LastChanges, LogRange, MergedLogs, TxnId};

/// A snapshot is compared with at least this many changes to nodes, if they are near its name.
const ENOUGH_CHANGES: usize = 8;
/// Where sessions come and go and nodes stay as they are, looking further back would read whole logs.
const ENOUGH_RECORDS: usize = 4096;
/// How many ranges are searched for changes.
const MOST_RANGES: usize = 4;

impl History {
    /// The last transactions that are logged at or before `zxid`.
    pub fn last_changes(&self, zxid: Zxid) -> Option<LastChanges> {
        let merged = self.merged();
        let range = merged.range_up_to(zxid)?;
        let logs_reach_it = range.last >= zxid;
        let is_enough = |found: &NodeChanges| {
            found.node_changes() >= ENOUGH_CHANGES
                || (logs_reach_it && found.records >= ENOUGH_RECORDS)
        };
        let mut recent = self.changes_in(range, zxid, is_enough)?;
        for range in ranges_back_from(range, &merged).take(MOST_RANGES).skip(1) {
            if is_enough(&recent.changes) || (logs_reach_it && recent.changes.leaves_ids()) {
                break;
            }
            recent.changes.prepend(self.changes_in(range, zxid, is_enough)?.changes);
        }
        if zxid.is_transaction() && zxid.epoch() > recent.last.zxid.epoch() {
            recent.last_moments = self.last_moments(range, recent.last.zxid, &merged);
        }
        Some(recent)
    }

    /// The changes of more transactions, up to `last` in `range`, than an election can drop.
    /// A member that was not restarted goes on in the same log, so `range` may not end there.
    fn last_moments(&self, range: &LogRange, last: Zxid, merged: &MergedLogs) -> NodeChanges {
        let mut changes = NodeChanges::default();
        for range in ranges_back_from(range, merged) {
            let wanted =
                (MOST_UNCOMMITTED as usize + ENOUGH_RECORDS).saturating_sub(changes.records);
            if wanted == 0 {
                break;
            }
            let (place, add) = (
                (&self.listing().logs[range.log], range.bytes.clone()),
                NodeChanges::add_to_last_moments,
            );
            let is_enough = |found: &NodeChanges| found.records >= wanted;
            let end = (range.last.min(last), false);
            let found = visit_up_to(place, end, &self.buffered(), add, is_enough);
            changes.prepend(found.unwrap_or_default());
        }
        changes
    }

    /// About how many bytes the transactions after `zxid` take, up to `until`.
    pub fn bytes_after(&self, zxid: Zxid, until: Option<Zxid>) -> u64 {
        let of_range = |range: &LogRange| {
            let (first, last) =
                (range.first.max(zxid.next()), range.last.min(until.unwrap_or(range.last)));
            let end = range.bytes.end.min(self.listing().logs[range.log].size());
            let bytes = end.saturating_sub(range.bytes.start);
            match last.0.checked_sub(first.0) {
                None => 0,
                Some(_) if range.first.epoch() != range.last.epoch() => bytes,
                Some(span) => (bytes / (range.last.0 - range.first.0 + 1)).saturating_mul(span + 1),
            }
        };
        self.merged().ranges().iter().map(of_range).fold(0, u64::saturating_add)
    }

    /// The latest transaction in the logs.
    pub fn last_logged(&self) -> Option<Zxid> {
        self.merged().last()
    }

    /// The transaction that comes straight after `zxid`, unless the logs end or break there.
    pub fn next_after(&self, zxid: Zxid) -> Option<TxnId> {
        let block = self.read_after(zxid).blocks().next()?.ok()?;
        block.records().next().map(|record| TxnId::from(&record.header))
    }

    /// The zxids just before each place where some log takes history up, oldest first.
    pub fn entry_points(&self) -> Vec<Zxid> {
        self.merged().ranges().iter().map(|range| range.first.previous()).collect()
    }

    /// The latest zxid that a log or the name of a snapshot has, among those that are not after `zxid`.
    pub fn latest_up_to(&self, zxid: Zxid) -> Option<Zxid> {
        let snapshot = self.listing().snapshots.iter().rfind(|file| file.zxid <= zxid);
        self.last_logged_up_to(zxid).map(|last| last.zxid).max(snapshot.map(|file| file.zxid))
    }

    /// The last transaction that is logged at or before `zxid`.
    pub fn last_logged_up_to(&self, zxid: Zxid) -> Option<TxnId> {
        self.read_newest_log();
        self.last_up_to(zxid).map(|recent| recent.last)
    }

    /// Like [`History::last_changes`], for the last transaction and its digest alone.
    pub(crate) fn last_up_to(&self, zxid: Zxid) -> Option<LastChanges> {
        let is_enough =
            |found: &NodeChanges| found.node_changes() > 0 || found.records >= ENOUGH_CHANGES;
        self.changes_in(self.merged().range_up_to(zxid)?, zxid, is_enough)
    }

    fn changes_in(
        &self,
        range: &LogRange,
        zxid: Zxid,
        is_enough: impl Fn(&NodeChanges) -> bool,
    ) -> Option<LastChanges> {
        let zxid = zxid.min(range.last);
        let from_start = zxid.0 - range.first.0 < range.last.0 - zxid.0;
        let place = (&self.listing().logs[range.log], range.bytes.clone());
        let read =
            visit_up_to(place, (zxid, from_start), &self.buffered(), NodeChanges::add, is_enough);
        let ((last, offset), changes) = read.ok().and_then(|found| Some((found.last?, found)))?;
        let location = self.location(range.log, offset);
        Some(LastChanges { last, location, changes, last_moments: NodeChanges::default() })
    }
}

impl Witness for History {
    fn has(&self, zxid: Zxid) -> bool {
        self.last_up_to(zxid).is_some_and(|found| found.last.zxid == zxid)
    }

    fn is_logged(&self, id: TxnId) -> Option<bool> {
        let logged = self.last_up_to(id.zxid)?.last;
        (logged.zxid == id.zxid).then_some(logged == id)
    }

    fn has_entered(&self, epoch: u32) -> bool {
        self.current_epoch() >= Some(epoch)
    }

    /// A snapshot lists the sessions just after it takes its name. Where the logs break off before its
    /// reach, any session may have closed.
    fn may_close_soon(&self, snapshot: &Summary, session: SessionId) -> bool {
        let (mut unread, mut reader) = (ENOUGH_RECORDS, self.read_after(snapshot.zxid));
        for block in reader.blocks().map_while(Result::ok) {
            for record in block.records() {
                if record.code == OpCode::CLOSE_SESSION && record.header.session == session {
                    return true;
                }
                // The root is written after the sessions, and would show this.
                if record.zxid() > snapshot.reach && creates_child_of_root(&record) {
                    return false;
                }
                let Some(fewer) = unread.checked_sub(1) else { return false };
                unread = fewer;
            }
        }
        reader.last_zxid() < snapshot.reach
    }
}

/// `range`, and then the ranges that lead up to it.
fn ranges_back_from<'t>(
    range: &'t LogRange,
    merged: &'t MergedLogs,
) -> impl Iterator<Item = &'t LogRange> {
    std::iter::successors(Some(range), |range| {
        merged.range_up_to(range.first.previous()).filter(|earlier| earlier.first < range.first)
    })
}

fn creates_child_of_root(record: &Record<'_>) -> bool {
    let is_top = |path| path::split(path).is_some_and(|(parent, _)| parent.is_empty());
    record.txn().is_ok_and(|txn| matches!(txn.op, Op::Create(create) if is_top(create.path)))
}
