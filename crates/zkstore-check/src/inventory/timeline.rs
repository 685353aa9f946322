//! All the logs as one line of zxids.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use zkstore_format::Zxid;

use crate::{Inventory, LogFile, Run};

/// Transactions that the logs lack, between two that they have.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The missing zxids. If they span epochs, not each of them existed.
    pub zxids: RangeInclusive<Zxid>,
    /// The log in which history goes on.
    pub file: PathBuf,
    /// The place in it.
    pub offset: u64,
    /// Whether a sound snapshot makes them needless.
    pub is_covered: bool,
    /// Whether damaged bytes stand in their place.
    pub is_damage: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) log: &'a LogFile,
    pub(crate) run: &'a Run,
}

/// What lies before a run, or after the last.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seam<'a> {
    /// The run that has come furthest so far.
    pub(crate) before: Option<Side<'a>>,
    pub(crate) after: Option<Side<'a>>,
    pub(crate) is_damaged: bool,
}

impl Seam<'_> {
    /// The zxids that are seen to be missing here.
    pub(crate) fn missing(&self) -> Option<RangeInclusive<Zxid>> {
        let (last, first) = (self.before?.run.last, self.after?.run.first);
        (first > last && !first.follows(last)).then(|| last.next()..=first.previous())
    }
}

impl Inventory {
    /// The logs whose names put them before logs with earlier transactions.
    pub(crate) fn out_of_place(&self) -> impl Iterator<Item = &LogFile> {
        let pairs = self.logs.iter().zip(self.logs.iter().skip(1));
        pairs.filter(|(log, next)| log.right_name() > Some(next.zxid)).map(|(log, _)| log)
    }

    pub(crate) fn seams(&self) -> Vec<Seam<'_>> {
        let mut seams = Vec::new();
        let mut seam = Seam { before: None, after: None, is_damaged: false };
        let mut out_of_place = self.out_of_place().peekable();
        for log in &self.logs {
            if out_of_place.next_if(|other| other.zxid == log.zxid).is_some() {
                continue;
            }
            let mut damage = log.stops.iter().filter(|stop| stop.damage().is_some()).peekable();
            for run in &log.runs {
                while damage.next_if(|stop| stop.offset < run.bytes.start).is_some() {
                    seam.is_damaged = true;
                }
                let side = Side { log, run };
                seams.push(Seam { after: Some(side), ..seam });
                seam.before = seam.before.filter(|ahead| ahead.run.last > run.last).or(Some(side));
                seam.is_damaged = false;
            }
            seam.is_damaged |= damage.next().is_some();
        }
        seams.push(seam);
        seams
    }

    /// The gaps, oldest first. The loss of an epoch's last transactions leaves none.
    pub fn gaps(&self) -> Vec<Gap> {
        let covered = self.covered();
        let gap = |seam: Seam<'_>| {
            let (zxids, after) = (seam.missing()?, seam.after?);
            Some(Gap {
                is_covered: *zxids.end() <= covered,
                zxids,
                file: after.log.path.clone(),
                offset: after.run.bytes.start,
                is_damage: seam.is_damaged,
            })
        };
        self.seams().into_iter().filter_map(gap).collect()
    }

    /// The ranges of zxids whose states can be restored, oldest first, going by checksums alone.
    pub fn restorable(&self) -> Vec<RangeInclusive<Zxid>> {
        let from_nothing = self.logs.first().filter(|log| log.zxid == Zxid(1));
        let bases = from_nothing.map(|_| (Zxid::ZERO, Zxid(1))).into_iter();
        let mut ranges: Vec<RangeInclusive<Zxid>> = Vec::new();
        for (name, reach) in
            bases.chain(self.sound_snapshots().map(|base| (base.zxid, base.reach())))
        {
            let end = self.leads_to(name);
            match ranges.last_mut() {
                _ if end < reach => {}
                Some(last) if reach <= *last.end() => {
                    *last = reach.min(*last.start())..=end.max(*last.end());
                }
                _ => ranges.push(reach..=end),
            }
        }
        ranges
    }

    /// How far the logs run unbroken after `start`.
    pub(crate) fn leads_to(&self, start: Zxid) -> Zxid {
        let first_read = self.logs.iter().map(|log| log.zxid).rfind(|&name| name <= start.next());
        let barrier =
            self.out_of_place().map(|log| log.zxid).find(|&name| Some(name) >= first_read);
        let mut reached = start;
        for seam in self.seams() {
            let Some(Side { log, run }) = seam.after.filter(|side| side.run.last > reached) else {
                continue;
            };
            if barrier.is_some_and(|name| name < log.zxid) {
                break;
            }
            let skips = |name: Zxid| name.counter() != 0 && reached < name && name < run.first;
            let starts_epoch = || {
                run.first.follows(reached)
                    && !seam.is_damaged
                    && !self.snapshots.iter().any(|snapshot| skips(snapshot.zxid))
            };
            if run.first > reached.next() && !starts_epoch() {
                break;
            }
            reached = run.last;
        }
        reached
    }
}
