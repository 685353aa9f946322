//! Which logs belong to the history, when they cannot all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_log::Location;

use super::LogRange;
use crate::{Exclusion, LeftOut};

/// What a replay has found out, which the files alone do not show.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices {
    /// Logs that lose every conflict.
    pub(crate) distrusted: Vec<usize>,
    /// History goes straight from the first zxid of each pair to the second.
    pub(crate) shortcuts: Vec<(Zxid, Zxid)>,
}

/// What the rules need to know of one log besides its ranges.
pub(crate) struct LogSummary {
    pub(crate) name: Zxid,
    pub(crate) is_misnamed: bool,
    /// Its start.
    pub(crate) location: Location,
}

/// Two ranges with different transactions under one zxid.
struct Conflict {
    zxid: Zxid,
    /// The earlier range and the later, each as its log and its offset.
    sides: [(usize, u64); 2],
}

/// Takes out of `ranges` those that fit nowhere, and names them.
///
/// `first_difference` compares two ranges that overlap. `is_known_epoch` says whether a snapshot or an
/// epoch file has come as far as an epoch.
pub(crate) fn choose_ranges(
    ranges: &mut Vec<LogRange>,
    logs: &[LogSummary],
    choices: &Choices,
    first_difference: impl Fn(&LogRange, &LogRange) -> Option<Zxid>,
    is_known_epoch: impl Fn(u32) -> bool,
) -> Vec<LeftOut> {
    ranges.sort_by_key(|range| range.first);
    let mut judge = Judge { ranges, logs, left_out: Vec::new() };
    judge.drop_unknown_epochs(is_known_epoch);
    judge.settle_conflicts(choices, first_difference);
    choices.shortcuts.iter().for_each(|&(last, next)| judge.abandon(last, next));
    judge.left_out
}

struct Judge<'a> {
    ranges: &'a mut Vec<LogRange>,
    logs: &'a [LogSummary],
    left_out: Vec<LeftOut>,
}

impl Judge<'_> {
    /// Counter 1 follows anything, so such a log would otherwise pass for the newest.
    fn drop_unknown_epochs(&mut self, is_known_epoch: impl Fn(u32) -> bool) {
        let vouched = self.ranges.iter().filter(|range| !self.logs[range.log].is_misnamed);
        let latest =
            vouched.map(|range| range.last).chain(self.logs.iter().map(|log| log.name)).max();
        let is_unknown =
            |epoch: u32| Some(epoch) > latest.map(Zxid::epoch) && !is_known_epoch(epoch);
        let mut starts = BTreeMap::new();
        self.ranges.iter().for_each(|range| _ = starts.entry(range.log).or_insert(range.first));
        for (log, _) in starts.into_iter().filter(|(_, first)| is_unknown(first.epoch())) {
            self.leave_out((log, 0), Exclusion::UnknownEpoch, None);
        }
    }

    /// The log that joins up with more of the others wins, and then the one that is rightly named.
    fn settle_conflicts(
        &mut self,
        choices: &Choices,
        first_difference: impl Fn(&LogRange, &LogRange) -> Option<Zxid>,
    ) {
        let (mut conflicts, mut chains) = (Vec::new(), Chains::new(self.logs.len()));
        // For each log, the range that has come furthest, for as long as later ones can touch it.
        let mut open: BTreeMap<usize, &LogRange> = BTreeMap::new();
        for range in self.ranges.iter() {
            open.retain(|_, other| other.last.next() >= range.first);
            for other in open.values() {
                let overlaps = other.last >= range.first;
                match overlaps.then(|| first_difference(other, range)).flatten() {
                    Some(zxid) => {
                        let sides = [*other, range].map(|side| (side.log, side.bytes.start));
                        conflicts.push(Conflict { zxid, sides });
                    }
                    None => chains.link(other.log, range.log),
                }
            }
            if open.get(&range.log).is_none_or(|other| other.last < range.last) {
                open.insert(range.log, range);
            }
        }

        let logs = self.logs;
        let rank = |log: usize| {
            (!choices.distrusted.contains(&log), chains.len_of(log), !logs[log].is_misnamed)
        };
        for conflict in &mut conflicts {
            match conflict.sides {
                [(one, _), (other, _)] if one == other => conflict.sides.sort(),
                _ => conflict.sides.sort_by_key(|&(log, _)| Reverse(rank(log))),
            }
        }
        // A log that has lost must not win against a third.
        conflicts.sort_by_key(|conflict| Reverse(rank(conflict.sides[0].0)));
        let mut losers = BTreeSet::new();
        for Conflict { zxid, sides: [(winner, _), (loser, offset)] } in conflicts {
            if !losers.contains(&winner) && losers.insert(loser) {
                let from = if winner == loser { offset } else { 0 };
                self.leave_out((loser, from), Exclusion::Conflict(zxid), Some(winner));
            }
        }
    }

    fn abandon(&mut self, last: Zxid, next: Zxid) {
        for range in self.ranges.iter_mut().filter(|range| range.last > last && range.first < next)
        {
            let zxids = range.first.max(last.next())..=range.last;
            let start = (range.log, range.bytes.start);
            self.left_out.push(LeftOut::new(self.logs, start, zxids, Exclusion::Abandoned));
            range.last = last;
        }
        self.ranges.retain(|range| range.first <= range.last);
    }

    /// Leaves out all of a log from an offset on.
    fn leave_out(&mut self, (log, offset): (usize, u64), reason: Exclusion, rival: Option<usize>) {
        let gone =
            self.ranges.extract_if(.., |range| range.log == log && range.bytes.start >= offset);
        let extent = gone.map(|range| (range.bytes.start, range.first, range.last));
        let widen = |one: (u64, Zxid, Zxid), other: (u64, Zxid, Zxid)| {
            (one.0.min(other.0), one.1.min(other.1), one.2.max(other.2))
        };
        if let Some((offset, first, last)) = extent.reduce(widen) {
            let records = LeftOut::new(self.logs, (log, offset), first..=last, reason);
            self.left_out.push(LeftOut { rival, ..records });
        }
    }
}

/// Sets of logs that join up with each other. Each log has the label of its set.
struct Chains {
    labels: Vec<usize>,
    members: Vec<Vec<usize>>,
}

impl Chains {
    fn new(logs: usize) -> Chains {
        Chains { labels: (0..logs).collect(), members: (0..logs).map(|log| vec![log]).collect() }
    }

    fn link(&mut self, one: usize, other: usize) {
        let mut labels = [self.labels[one], self.labels[other]];
        labels.sort_by_key(|&label| self.members[label].len());
        let [smaller, larger] = labels;
        if smaller != larger {
            let moved = std::mem::take(&mut self.members[smaller]);
            moved.iter().for_each(|&log| self.labels[log] = larger);
            self.members[larger].extend(moved);
        }
    }

    fn len_of(&self, log: usize) -> usize {
        self.members[self.labels[log]].len()
    }
}

impl LeftOut {
    pub(crate) fn new(
        logs: &[LogSummary],
        (log, offset): (usize, u64),
        zxids: RangeInclusive<Zxid>,
        reason: Exclusion,
    ) -> LeftOut {
        let location = Location { offset, ..logs[log].location.clone() };
        LeftOut { location, zxids, reason, log, rival: None, is_misnamed: logs[log].is_misnamed }
    }
}
