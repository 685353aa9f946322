//! Whether anything is missing where the zxids jump. This is the one place that decides it.
//!
//! An epoch can end at any counter, so the loss of its last transactions leaves no gap in the zxids.
//! Only other files can show that loss, or else the next digest, which `zkstore-restore` compares.

use std::ops::Range;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, EpochFile, Readable};
use zkstore_log::{Block, Location};

use crate::rules::Break;
use crate::{EpochChange, Fit, Gap, History, LogRange, Replacement, Seam};

/// Where the logs go on after a jump.
#[derive(Debug, Clone)]
pub(crate) struct Resumption {
    pub(crate) zxid: Zxid,
    pub(crate) location: Location,
    /// Whether its record comes straight after that of the last transaction.
    pub(crate) is_adjacent: bool,
}

impl History {
    /// The change of epoch from `last` to `next`, or else a transaction that is missing between them.
    /// It reads whole the snapshots that are named in between, and the next one if the epoch may not be whole.
    pub(crate) fn change_of_epoch(
        &self,
        last: Zxid,
        next: &Resumption,
    ) -> Result<EpochChange, Zxid> {
        let Resumption { zxid: first, is_adjacent, .. } = *next;
        // A leader may have sent such a snapshot in place of any number of transactions.
        let sent = self.snapshots_within(last.next()..first);
        let in_fuzzy_snapshot = || {
            let newest = self.snapshots_within(Zxid::ZERO..last.next()).next_back()?;
            self.shown_by(newest, last).filter(|&zxid| zxid < first && zxid.is_transaction())
        };
        let missing = (self.merged().missing_between(last, first))
            .or_else(|| self.mark_between(sent.clone(), last, first))
            .or_else(|| (!is_adjacent).then(in_fuzzy_snapshot).flatten());
        missing.map_or(Ok(()), Err)?;
        let is_whole = match sent.is_empty() {
            // A server takes a snapshot of where it stands when it joins a new leader.
            true => {
                last == Zxid::ZERO || is_adjacent || !self.snapshots_within(last..first).is_empty()
            }
            false => sent.into_iter().all(|index| self.snapshot(index).summary().is_some()),
        };
        // What is left open is worth the reading of one more snapshot.
        (!is_whole).then(|| self.missing_between(last, first)).flatten().map_or(Ok(()), Err)?;
        Ok(EpochChange { last, first, location: next.location.clone(), is_whole })
    }

    /// A transaction between `last` and `next` of which a zxid or a snapshot nearby shows a trace.
    /// It reads those snapshots.
    pub fn missing_between(&self, last: Zxid, next: Zxid) -> Option<Zxid> {
        self.merged().missing_between(last, next).or_else(|| {
            // Marks get overwritten, so the nearest snapshots tell most: those in between, and the
            // first after. With none after, the last before may reach this far.
            let newest =
                self.listing().snapshots.len().checked_sub(1).filter(|_| next > last.next())?;
            let near = self.snapshots_within(last.next()..next);
            self.mark_between(near.start.min(newest)..near.end.min(newest) + 1, last, next)
        })
    }

    /// Whether a snapshot at `zxid` opens an epoch. A leader may have sent it in place of any number of
    /// transactions.
    pub fn may_have_been_sent(&self, zxid: Zxid) -> bool {
        !zxid.is_transaction() && !self.snapshots_within(zxid..zxid.next()).is_empty()
    }

    /// Whether a snapshot is named after a zxid between these two, and so may stand for what the logs lack.
    pub fn has_snapshot_between(&self, last: Zxid, next: Zxid) -> bool {
        !self.snapshots_within(last.next()..next).is_empty()
    }

    /// Whether the logs break off at `end` as they do after an ordinary sync: a later, sound snapshot is
    /// there, and they go on from just that one, if at all.
    pub fn was_sent_snapshot_after(&self, end: Zxid) -> bool {
        let next = self.merged().range_after(end).map(|range| range.first);
        let mut later =
            self.snapshots_within(end.next()..Zxid(u64::MAX)).map(|at| self.snapshot(at));
        later
            .any(|file| file.summary().is_some() && next.is_none_or(|next| next.follows(file.zxid)))
    }

    /// Whether the member went on from a snapshot of a later epoch, and not from the end of this one.
    pub fn may_have_dropped_tail_of(&self, epoch: u32) -> bool {
        let mut names = self.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
        let Some(sent) = names.find(|name| name.epoch() > epoch) else { return false };
        self.last_logged_up_to(sent).filter(|end| end.zxid.epoch() == epoch).is_some_and(|end| {
            // A tail that changed no node leaves no seam.
            let seams = self.replacements(end.zxid, Some(sent.next()));
            seams.iter().all(|seam| matches!(seam, Seam::DroppedTail(_)))
        })
    }

    /// Whether a purge may have deleted a snapshot that a leader sent after `zxid`. That snapshot was the
    /// only sign that the member's logs do not lead into the next epoch.
    pub fn may_lack_snapshot_after(&self, zxid: Zxid) -> bool {
        self.listing().snapshots.first().is_some_and(|oldest| oldest.zxid > zxid)
    }

    /// Whether a follower may be sent this change of epoch. If the files do not show that the old epoch is
    /// whole, the follower must be able to tell by the digests in the `next` records.
    pub fn can_be_passed_on(&self, change: &EpochChange, next: &Block) -> bool {
        let has_digest =
            || next.records().any(|record| record.txn().is_ok_and(|txn| txn.digest.is_some()));
        change.is_whole || (has_digest() && !self.may_lack_snapshot_after(change.last))
    }

    /// All that lies between the logged transaction `last` and the next one, or the end of the logs.
    pub(crate) fn seams_between(&self, last: Zxid, next: Option<Resumption>) -> Vec<Seam> {
        let merged = self.merged();
        let mut seams = self.replacements(last, next.as_ref().map(|next| next.zxid));
        let following = next.as_ref().and_then(|_| merged.range_after(last));
        let is_adjacent = next.as_ref().is_some_and(|next| next.is_adjacent);
        let empty_log = match merged.empty_log_after(last, following).filter(|_| !is_adjacent) {
            Some(Break::Gap { found, log, offset, .. }) => {
                Some(Resumption { zxid: found, location: self.location(log, offset), is_adjacent })
            }
            _ => None,
        };
        let is_broken = empty_log.is_some();
        seams.extend(next.or(empty_log).map(|next| match self.change_of_epoch(last, &next) {
            Ok(change) if !is_broken && self.missing_between(last, next.zxid).is_none() => {
                Seam::NewEpoch(change)
            }
            _ => Seam::Gap(self.gap(last, next)),
        }));
        seams
    }

    /// Where `range` takes history up after `last`.
    pub(crate) fn resumption(&self, last: Zxid, range: &LogRange) -> Resumption {
        Resumption {
            zxid: range.first,
            location: self.location(range.log, range.bytes.start),
            is_adjacent: self.merged().runs_across(last, range.first),
        }
    }

    /// The snapshots between the logged transactions `last` and `next` that lack what the logs built, each
    /// as a [`Seam::DroppedTail`] or a [`Seam::ReplacedTree`]. It reads them.
    pub fn replacements(&self, last: Zxid, next: Option<Zxid>) -> Vec<Seam> {
        let seam = |snapshot: &DataFile| {
            let (seam, is_related): (fn(Replacement) -> Seam, bool) =
                match self.examine(snapshot, &|| false).ok()??.1 {
                    Fit::DropsTail { .. } => (Seam::DroppedTail, true),
                    Fit::Replaces { is_related, .. } => (Seam::ReplacedTree, is_related),
                    Fit::Misnamed => (Seam::ReplacedTree, true),
                    _ => return None,
                };
            let (snapshot, has_later_logs) = (snapshot.clone(), next.is_some());
            Some(seam(Replacement { snapshot, logs_end: last, is_related, has_later_logs }))
        };
        let between = self.snapshots_within(last.next()..next.unwrap_or(Zxid(u64::MAX)));
        self.listing().snapshots.get(between).into_iter().flatten().filter_map(seam).collect()
    }

    /// The latest snapshot that stands in a break of the logs or after their end, and replaced the tree.
    pub fn last_replacement(&self) -> Option<Replacement> {
        self.merged().junctions().into_iter().rev().find_map(|junction| {
            let seams =
                self.replacements(junction.before?.last, junction.after.map(|range| range.first));
            seams.into_iter().rev().find_map(|seam| match seam {
                Seam::ReplacedTree(replacement) => Some(replacement),
                _ => None,
            })
        })
    }

    /// Checks that the logs go on from a state at `zxid` that came from elsewhere. The first
    /// transaction of an epoch fits after any zxid, so the files must show that this one came last.
    pub fn check_goes_on_from(&self, zxid: Zxid) -> Result<(), zkstore_log::Error> {
        let crosses_epochs = |range: &&LogRange| range.first.epoch() != range.last.epoch();
        if let Some(range) = self.merged().range_up_to(zxid).filter(crosses_epochs) {
            self.log(range.log);
        }
        let (merged, snapshots) = (self.merged(), &self.listing().snapshots);
        let Some(next) = merged.ranges_after(zxid).first() else { return Ok(()) };
        let names = Vec::from_iter(snapshots.iter().map(|snapshot| snapshot.zxid));
        let is_shown = zkstore_log::stood_at(zxid, next.first, &names)
            || merged.range_up_to(zxid).is_some_and(|range| zxid <= range.last);
        if is_shown || next.first.epoch() == zxid.epoch() || !next.first.follows(zxid) {
            // Reading finds any other gap.
            return Ok(());
        }
        Err(zkstore_log::Error::gap(self.location(next.log, next.bytes.start), zxid, next.first))
    }

    /// The latest epoch in which the member has caught up with a leader.
    pub fn current_epoch(&self) -> Option<u32> {
        self.listing().epoch(EpochFile::Current)
    }

    /// The gap at a change of epoch that a digest has shown not to be whole.
    pub fn gap_at(&self, EpochChange { last, first, location, .. }: EpochChange) -> Gap {
        self.gap(last, Resumption { zxid: first, location, is_adjacent: false })
    }

    /// The name of the newest sound snapshot that makes all needless that the logs lack between these two.
    fn cover(&self, last: Zxid, next: Zxid) -> Option<Zxid> {
        let later = self.snapshots_within(last.next()..Zxid(u64::MAX)).rev();
        let names = later.map(|index| (index, self.listing().snapshots[index].zxid));
        let mut covering = names.filter(|&(_, name)| covers_gap(name, next));
        covering.find(|&(index, _)| self.snapshot(index).summary().is_some()).map(|(_, name)| name)
    }

    fn gap(&self, last: Zxid, Resumption { zxid: resumes_at, location, .. }: Resumption) -> Gap {
        let cover = self.cover(last, resumes_at);
        // A member may be sent a snapshot, and then log nothing until a later epoch. The gap then ends
        // at the snapshot, and what follows is a change of epoch like any other.
        let end = cover.map_or(resumes_at.previous(), |name| name.min(resumes_at.previous()));
        Gap {
            zxids: last.next()..=end,
            resumes_at,
            location,
            is_covered: cover.is_some(),
            is_damage: self.merged().hole_after(last, Some(resumes_at)).is_some(),
        }
    }

    /// The indices of the snapshots that are named after one of these zxids.
    fn snapshots_within(&self, zxids: Range<Zxid>) -> Range<usize> {
        let count_below =
            |zxid: Zxid| self.listing().snapshots.partition_point(|file| file.zxid < zxid);
        count_below(zxids.start)..count_below(zxids.end)
    }

    fn mark_between(&self, snapshots: Range<usize>, last: Zxid, next: Zxid) -> Option<Zxid> {
        // Whoever stores remote files says where they have gaps.
        let local = snapshots.filter(|&index| self.listing().snapshots[index].remote().is_none());
        let mut marks = local.flat_map(|index| self.snapshot(index).traces());
        marks.find(|&zxid| last < zxid && zxid < next && zxid.is_transaction())
    }
}

/// Whether a snapshot with this name makes all needless that the logs lack before `resumes_at`.
pub fn covers_gap(snapshot: Zxid, resumes_at: Zxid) -> bool {
    resumes_at <= snapshot || resumes_at.follows(snapshot)
}
