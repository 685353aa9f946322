//! The three ways to extend an archive: with logs, across a gap, and with a timeline.

use zkstore_format::Zxid;
use zkstore_restore::Restored;

use super::join::{JoinOutcome, Joiner, Onset};
use super::{Confirmed, Shipped};
use crate::base::NewBase;
use crate::claim::{Beginning, Cause};
use crate::key::{LogObject, ObjectKey, RunStart};
use crate::local::NextInLog;
use crate::opening::Opening;
use crate::packer::Packer;
use crate::position::Fork;
use crate::{Archive, Error, Notice, Position};

impl Archive {
    /// The logs of a timeline that begin at `zxid` or later. `None` if the listing shows anything else
    /// that makes history, such as a merged log, a later start or a later timeline.
    pub(crate) fn logs_from(
        &self,
        timeline: u32,
        zxid: Zxid,
    ) -> Result<Option<Vec<LogObject>>, Error> {
        let (objects, mut logs) = (self.list(&LogObject::prefix(timeline, zxid))?, Vec::new());
        let format = self.listed_format();
        for key in
            objects.iter().filter_map(|object| ObjectKey::parse(&object.key, object.size, format))
        {
            match key {
                ObjectKey::Log(log) if (log.timeline, log.last) == (timeline, None) => {
                    logs.push(log)
                }
                ObjectKey::Start(start) if (start.timeline, start.zxid) == (timeline, zxid) => {}
                ObjectKey::Log(_)
                | ObjectKey::Start(_)
                | ObjectKey::First(_)
                | ObjectKey::Floor(..) => return Ok(None),
                _ => {}
            }
        }
        Ok(objects.iter().any(|object| object.key == format.marker()).then_some(logs))
    }

    /// Whether nothing comes after this log. Its key then was not merged away before it was written.
    fn ends_with(&self, log: &LogObject) -> Result<bool, Error> {
        let logs = self.logs_from(log.timeline, log.after.zxid)?;
        Ok(logs.is_some_and(|logs| logs.len() == 1))
    }
}

impl Shipped {
    /// Adds a log at the end of a timeline, and counts it. `None` if another shipper was first.
    pub(super) fn send(
        &mut self,
        archive: &Archive,
        packer: Packer<'_>,
    ) -> Result<Option<LogObject>, Error> {
        let (log, end, count) = (packer.log(), packer.end.zxid, packer.count);
        let (went_back, bytes) = (packer.clock_went_back, packer.finish()?);
        let log = LogObject { size: bytes.len() as u64, ..log };
        if !archive.put(log, bytes)? {
            return Ok(None);
        }
        archive.remember_end(&log, end);
        self.notices.extend(went_back.map(Notice::ClockWentBack));
        self.transactions += count;
        self.objects += 1;
        Ok(Some(log))
    }
}

impl Joiner<'_> {
    /// Ships the transactions after `ours`, which is the directory's zxid for the state `after`.
    pub(super) fn append(
        &mut self,
        timeline: u32,
        after: Position,
        ours: Zxid,
    ) -> Result<JoinOutcome, Error> {
        let (mut packer, mut anchor, mut is_last) =
            (Packer::new(self.archive, timeline, after), None, true);
        let (archive, shipped) = (self.archive, &mut *self.shipped);
        // No log may build on one that is unconfirmed.
        let mut send = |packer: Packer<'_>| {
            anchor = shipped.send(archive, packer)?;
            is_last = anchor.as_ref().map_or(Ok(false), |log| archive.ends_with(log))?;
            Ok::<bool, Error>(is_last)
        };
        let mut reached = ours;
        self.local.read_after(ours, |record| {
            if packer.ends_before(&record.header) {
                let next = Packer::new(archive, timeline, packer.end);
                if !send(std::mem::replace(&mut packer, next))? {
                    return Ok(false);
                }
            }
            packer.add(&record.header, record.frame.payload)?;
            reached = record.zxid();
            Ok(true)
        })?;
        let end = packer.end.zxid;
        if packer.count > 0 {
            send(packer)?;
        } else if reached == ours {
            is_last = archive.logs_from(timeline, end)? == Some(Vec::new());
        }
        if !is_last || !matches!(self.local.sequel(reached)?, NextInLog::Nothing) {
            return Ok(JoinOutcome::Again);
        }
        (self.shipped.confirmed, self.shipped.has_seen_end) =
            (Some(Confirmed { timeline, zxid: end }), true);
        Ok(JoinOutcome::Level(anchor))
    }

    /// Goes on from `state`, though the transactions between the `tip` and it are missing.
    pub(super) fn cross_gap(
        &mut self,
        timeline: u32,
        tip: Position,
        state: Restored,
    ) -> Result<JoinOutcome, Error> {
        let zxid = state.tree.zxid();
        let start = RunStart { timeline, zxid, after: Some(tip.zxid), is_gap: true };
        let opening = Opening { start, base: NewBase::of(self.archive, state, timeline)?.offer()? };
        if !self.archive.claim_gap(tip, opening)?
            || !self.archive.ends_with(&LogObject::new(opening.base.format, timeline, tip))?
        {
            return Ok(JoinOutcome::Again);
        }
        self.open_gap(opening)?;
        self.append(timeline, Position::untimed(zxid), zxid)
    }

    /// Finishes a claim that is known to be the last log of its timeline.
    pub(super) fn open_gap(&mut self, opening: Opening) -> Result<(), Error> {
        let RunStart { after, zxid, .. } = opening.start;
        self.shipped.tell(Notice::Gap { after: after.unwrap_or_default(), resumes_at: zxid });
        self.archive.open_run(opening)
    }

    /// Members that begin one at the same time try for the same number, and all go on in the winner's.
    pub(super) fn begin_timeline(
        &mut self,
        fork: Option<Fork>,
        cause: Cause,
        onset: Onset,
    ) -> Result<JoinOutcome, Error> {
        let timeline = self.catalog.next_timeline()?;
        let (after, ours, opening) = match onset {
            Onset::Log { after, ours } => (after, ours, None),
            Onset::State { state, is_gap } => {
                let (zxid, after) = (state.tree.zxid(), fork.map(|fork| fork.zxid));
                let base = NewBase::of(self.archive, *state, timeline)?;
                // Making it took a while, in which another member may have begun.
                if self.archive.writers_catalog()?.next_timeline()? != timeline {
                    return Ok(JoinOutcome::Again);
                }
                let start = RunStart { timeline, zxid, after, is_gap };
                let opening = Opening { start, base: base.offer()? };
                (Position::untimed(zxid), zxid, Some(opening))
            }
        };
        let mut first = Packer::new(self.archive, timeline, after);
        self.local.read_after(ours, |record| {
            first.add(&record.header, record.frame.payload)?;
            Ok(false)
        })?;
        let log = if first.count > 0 { Some((first.log(), first.finish()?)) } else { None };
        let claim = Beginning { fork, cause, opening, log };
        let is_empty = claim.opening.is_none() && claim.log.is_none();
        if is_empty || !self.archive.claim_timeline(timeline, &claim)? {
            return Ok(JoinOutcome::Again);
        }
        *self.may_force = false;
        match fork.map(|fork| fork.zxid) {
            Some(zxid) if cause == Cause::Election => {
                self.shipped.tell(Notice::Election { timeline, fork: zxid })
            }
            _ if self.catalog.present().is_none() => {}
            zxid => self.shipped.tell(Notice::NewTimeline { timeline, fork: zxid }),
        }
        self.archive.open_timeline(timeline, &claim)?;
        self.append(timeline, after, ours)
    }
}
