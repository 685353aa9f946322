//! Noticing that the logs start or end short of the range asked for, or of a snapshot.

use zkstore_format::Zxid;
use zkstore_fs::has_open_log;
use zkstore_history::History;

use crate::{Flaw, Mark, Period};

/// What to say of logs that start at `first`.
pub(super) fn at_start(period: &Period, first: Zxid) -> Option<Flaw> {
    let (from, to) = (*period.zxids.start(), *period.zxids.end());
    let starts_before = from < first && (from > Zxid::ZERO || period.starts_before_logs);
    (to < first || (starts_before && first > Zxid(1))).then_some(Flaw::StartsLate { first })
}

/// What to say of a range that goes on after the logs end at `last`.
pub(super) fn at_end(period: &Period, last: Mark) -> Option<Flaw> {
    let starts_after = *period.zxids.start() > last.zxid;
    let ends_after = match (*period.zxids.end(), period.until_after_logs) {
        (Zxid(u64::MAX), None) => false,
        (to, until) => to > last.zxid && until.is_none_or(|until| until > last.time),
    };
    (starts_after || ends_after).then_some(Flaw::EndsEarly { last: last.zxid })
}

/// The transactions after `last` that a snapshot shows to have existed.
pub(super) fn missing_tail(history: &History, last: Zxid) -> Option<Flaw> {
    let reach = history.reach_of_snapshots().filter(|&reach| reach > last)?;
    let newest = history.snapshot(history.listing().snapshots.len().checked_sub(1)?);
    let stands_alone = newest.summary().is_some_and(|summary| !summary.is_fuzzy());
    let restorable = stands_alone || has_open_log(history.listing());
    Some(Flaw::MissingTail { last, reach, restorable })
}

/// The transactions after `last` that a stray holds.
pub(super) fn in_stray(history: &History, last: Zxid) -> Option<Flaw> {
    history
        .newest_stray_after(last)
        .map(|trace| Flaw::NewerStray { file: trace.file, reach: trace.zxid })
}
