//! Finding out how far back the logs are whole, in files from before the store was opened.

use std::collections::BTreeSet;

use zkstore_format::Zxid;
use zkstore_history::{Boundary, History, Stretch};
use zkstore_log::{Error, ErrorKind};

use super::runs::Runs;

/// The history that leads to `end`, from `wanted` on or from as early as it is whole.
pub(super) fn read_back(history: &History, wanted: Zxid, end: Zxid) -> Result<Runs, Error> {
    // A history can be entered at a snapshot, or just before the first record of a log.
    let snapshots = history.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
    let timeline = history.timeline();
    let logs = timeline.spans().iter().map(|span| span.first.previous());
    let entries: BTreeSet<Zxid> = snapshots.chain(logs).collect();

    let mut known = Runs::new(end);
    for &entry in entries.range(..end).rev() {
        match read_between(history, entry, known.start) {
            Ok(Some(older)) => known.prepend(older),
            Err(error) if matches!(error.kind, ErrorKind::Fs(_)) && !error.is_not_found() => {
                return Err(error);
            }
            Ok(None) | Err(_) => break,
        }
        if known.start <= wanted {
            break;
        }
    }
    Ok(known)
}

fn read_between(history: &History, start: Zxid, end: Zxid) -> Result<Option<Runs>, Error> {
    let opens_epoch = end.counter() == 0;
    // A leader may have sent such a snapshot in place of any number of transactions.
    if opens_epoch && history.listing().snapshots.iter().any(|snapshot| snapshot.zxid == end) {
        return Ok(None);
    }
    // Only a step onto an epoch's first transaction shows where the epoch before it ended.
    let target = if opens_epoch { end.next() } else { end };
    let (mut reader, mut runs) = (history.read_after(start).until(target), Runs::new(start));
    for stretch in &mut reader {
        let stretch = stretch?;
        if may_follow_a_gap(history, &stretch) {
            return Ok(None);
        }
        let path = &*stretch.block.location().file;
        let Some(log) = history.listing().logs.iter().find(|log| log.path == path) else {
            return Ok(None);
        };
        let records = stretch.block.records().filter(|record| record.zxid() <= end);
        runs.extend(log, records.map(|record| (record.zxid(), record.offset..record.end_offset())));
    }
    Ok((reader.last_zxid() == target).then_some(runs))
}

/// A new epoch that starts a log is trusted if its digests would show a loss to a follower, and a
/// purge cannot yet have taken a snapshot from between the two logs.
fn may_follow_a_gap(history: &History, stretch: &Stretch) -> bool {
    let Some(Boundary::Unproven(crossing)) = &stretch.boundary else { return false };
    let mut txns = stretch.block.records().filter_map(|record| record.txn().ok());
    let oldest = history.listing().snapshots.first();
    !txns.any(|txn| txn.digest.is_some()) || oldest.is_none_or(|oldest| oldest.zxid > crossing.last)
}
