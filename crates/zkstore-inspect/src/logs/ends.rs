//! Noticing that the logs start or end short of the range asked for, or of a snapshot.

use zkstore_format::Zxid;
use zkstore_fs::has_open_log;
use zkstore_history::History;

use crate::{Filter, Flaw, Mark};

/// What to say of logs that start at `first`, whose time is known if its record was read.
pub(super) fn at_start(filter: &Filter, first: Zxid, time: Option<i64>) -> Option<Flaw> {
    let (zxids, times) = (&filter.zxids, &filter.times);
    let ends_before = *zxids.end() < first || time.is_some_and(|time| *times.end() < time);
    let starts_before = match (*zxids.start(), *times.start()) {
        (Zxid::ZERO, i64::MIN) => false,
        (from, since) => from < first && time.is_none_or(|time| since < time),
    };
    (ends_before || (starts_before && first > Zxid(1))).then_some(Flaw::StartsLate { first })
}

/// What to say of a range that goes on after the logs end at `last`.
pub(super) fn at_end(filter: &Filter, last: Mark) -> Option<Flaw> {
    let (zxids, times) = (&filter.zxids, &filter.times);
    let starts_after = *zxids.start() > last.zxid || *times.start() > last.time;
    let ends_after = match (*zxids.end(), *times.end()) {
        (Zxid(u64::MAX), i64::MAX) => false,
        (to, until) => to > last.zxid && until > last.time,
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
