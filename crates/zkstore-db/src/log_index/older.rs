//! Finding out how far back the logs are whole, in files from before the store was opened.

use std::collections::BTreeSet;

use zkstore_format::Zxid;
use zkstore_history::{Event, History, Seam};
use zkstore_log::{Error, ErrorKind};

use super::runs::Runs;

/// The history that leads to `end`, from `wanted` on or from as early as it is whole.
pub(super) fn read_back(history: &History, wanted: Zxid, end: Zxid) -> Result<Runs, Error> {
    // A history can be entered at a snapshot, or just before the first record of a log.
    let snapshots = history.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
    let entries: BTreeSet<Zxid> = snapshots.chain(history.entry_points()).collect();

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
    if history.may_have_been_sent(end) {
        return Ok(None);
    }
    // Only a step onto an epoch's first transaction shows where the epoch before it ended.
    let target = if end.is_transaction() { end } else { end.next() };
    let (mut reader, mut runs) = (history.read_after(start).until(target), Runs::new(start));
    let mut change = None;
    for event in &mut reader {
        let block = match event? {
            Event::Records(block) => block,
            Event::Seam(Seam::NewEpoch(found)) => {
                change = Some(found);
                continue;
            }
            Event::Seam(_) => continue,
        };
        if change.take().is_some_and(|change| !history.can_be_passed_on(&change, &block)) {
            return Ok(None);
        }
        let path = &*block.location().file;
        let Some(log) = history.listing().logs.iter().find(|log| log.path == path) else {
            return Ok(None);
        };
        let records = block.records().filter(|record| record.zxid() <= end);
        runs.extend(log, records.map(|record| (record.zxid(), record.offset..record.end_offset())));
    }
    Ok((reader.last_zxid() == target).then_some(runs))
}
