//! The last resort: giving up all that comes after the damage.

use std::ops::RangeInclusive;
use std::path::Path;

use zkstore_format::{FileHeader, Limits, Op, OpCode, Zxid};
use zkstore_log::{Event, Record, Segment, logs_after};
use zkstore_restore::{Note, Recovery, restore};

use super::draft::Draft;
use super::shortfall::Shortfall;
use super::{Action, Step};
use crate::options::{buffered, restoring};
use crate::{Error, LogFile};

/// What a repair gives up.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Loss {
    /// Why the latest state cannot be had.
    pub cause: String,
    /// The last transaction that is kept.
    pub kept: Zxid,
    /// The latest of which the directory shows a trace.
    pub last_known: Zxid,
    /// The lost transactions that can still be read, in the logs' order.
    pub transactions: Vec<LostTxn>,
    /// Those that cannot, whose paths are unknown. More may have followed the last known.
    pub unreadable: Vec<RangeInclusive<Zxid>>,
    /// Whether those lists bound the loss. They do not if the snapshot that starts an epoch is
    /// unusable: it stood for any number of transactions, or for none.
    pub is_extent_known: bool,
    /// Whether what is left is known to be a state that the server once had. It is not if it comes
    /// from a fuzzy snapshot without its logs, or from logs that lack their start or may have a hole.
    pub is_true_state: bool,
    /// Whether the directory is an ensemble member's, which is better resynced from its quorum.
    pub is_member: bool,
}

/// A transaction that a repair drops.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LostTxn {
    /// Its zxid.
    pub zxid: Zxid,
    /// Its time, in milliseconds since 1970.
    pub time: i64,
    /// Its type.
    pub code: OpCode,
    /// The nodes that it changed.
    pub paths: Vec<Vec<u8>>,
}

/// Cuts history back to what a best effort reaches. With `None` there is no such state.
pub(super) fn cut(draft: &mut Draft) -> Result<Option<Loss>, Error> {
    let listing = draft.inventory.listing();
    let best_effort = restoring(draft.inventory.limits).recovery(Recovery::BestEffort);
    let Ok(mut restored) = restore(&listing, &best_effort, &mut ()) else {
        return Ok(None);
    };
    let Some(lost) = Shortfall::of(&restored, &draft.inventory) else { return Ok(None) };
    let (kept, mut is_true_state, mut unreadable) = (restored.tree.zxid(), true, Vec::new());
    let starts_before = |path: &Path, zxid| {
        listing.snapshots.iter().any(|snapshot| snapshot.path == path && snapshot.zxid < zxid)
    };
    for note in &restored.report.notes {
        match *note {
            // New transactions must not reuse zxids that the tree already shows.
            Note::Fuzzy(reach) => restored.tree.advance_to(reach),
            Note::MissingStart(first) => unreadable.push(Zxid(1)..=first.previous()),
            // The hole, if there is one, lies within what is kept.
            Note::UnprovenEpoch(ref path) if starts_before(path, kept) => {}
            _ => continue,
        }
        is_true_state = false;
    }

    // Newest first, so that a crash on the way leaves a prefix of history.
    let end = restored.tree.zxid();
    draft.put_snapshot(&restored, "it holds the state that is kept", false)?;
    for snapshot in draft.inventory.snapshots.clone().iter().rev().filter(|file| file.reach() > end)
    {
        draft.set_aside(&snapshot.path, format!("it holds transactions after {kept}"));
    }
    let base = restored.report.base.as_ref().map_or(Zxid::ZERO, |base| base.summary.zxid);
    let first_needed = listing.logs.len() - logs_after(&listing.logs, base).len();
    let logs = draft.inventory.logs[first_needed..].to_vec();
    let mut sorter = Sorter { kept, has_passed: false, lost: Vec::new() };
    let ends = logs
        .iter()
        .map(|log| sorter.sort(log, draft.inventory.limits))
        .collect::<Result<Vec<_>, _>>()?;
    for (log, end) in logs.iter().zip(ends).rev() {
        match end {
            None => {}
            Some(0) => draft.set_aside(&log.path, format!("it has nothing to keep up to {kept}")),
            Some(end) => {
                draft.put_log(log.zxid, &[(log.content.clone(), FileHeader::LEN as u64..end)])?;
                let step = Step::new(Action::Cut, &log.path, format!("drop all after {kept}"));
                draft.steps.push(Step { offset: Some(end), ..step });
            }
        }
    }

    let ends_in_damage =
        logs.last().and_then(|log| log.stops.last()?.damage()).is_some_and(|end| !end.resumes);
    let logged = sorter.lost.iter().map(|txn| txn.zxid).max().unwrap_or(kept);
    let last_known = lost.last_known.max(if ends_in_damage { logged.next() } else { logged });
    unreadable.extend(missing(kept, &sorter.lost, last_known));
    Ok(Some(Loss {
        cause: lost.cause,
        kept,
        last_known,
        transactions: sorter.lost,
        unreadable,
        is_true_state,
        is_extent_known: lost.is_extent_known,
        is_member: draft.is_member(),
    }))
}

/// Sorts records, log by log, into those kept and those lost.
struct Sorter {
    kept: Zxid,
    has_passed: bool,
    lost: Vec<LostTxn>,
}

impl Sorter {
    /// The offset to cut `log` at, if it has anything to drop.
    fn sort(&mut self, log: &LogFile, limits: Limits) -> Result<Option<u64>, Error> {
        let (mut end, lost_before) = (0, self.lost.len());
        for event in Segment::open(&log.content, &buffered(limits))? {
            let Event::Records(block) = event? else { continue };
            for record in block.records() {
                if self.has_passed || record.zxid() > self.kept {
                    self.lost.push(lost_txn(&record));
                } else {
                    end = record.end_offset();
                }
                self.has_passed |= record.zxid() >= self.kept;
            }
        }
        let ends_badly =
            log.stops.last().is_some_and(|stop| stop.offset >= end && stop.damage().is_some());
        Ok((end == 0 || ends_badly || self.lost.len() > lost_before).then_some(end))
    }
}

fn lost_txn(record: &Record<'_>) -> LostTxn {
    let mut paths = Vec::new();
    if let Ok(txn) = record.txn() {
        txn.op.for_each_effect(|op| match op {
            Op::CloseSession { paths: Some(owned) } => paths.extend(owned.iter().map(Vec::from)),
            Op::Check { .. } => {}
            _ => paths.extend(op.path().map(Vec::from)),
        });
    }
    LostTxn { zxid: record.zxid(), time: record.header.time, code: record.code, paths }
}

/// The zxids after `kept` and up to `last_known` that are not among `lost`.
fn missing(kept: Zxid, lost: &[LostTxn], last_known: Zxid) -> Vec<RangeInclusive<Zxid>> {
    let (mut ranges, mut last) = (Vec::new(), kept);
    for txn in lost {
        if txn.zxid > last && !txn.zxid.follows(last) {
            ranges.push(last.next()..=txn.zxid.previous());
        }
        last = last.max(txn.zxid);
    }
    ranges.extend((last < last_known).then(|| last.next()..=last_known));
    ranges
}
