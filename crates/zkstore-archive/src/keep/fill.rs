//! Adding the transactions that the archive lacks before its end: in a gap, in a hole, or before its start.

use zkstore_format::Zxid;

use crate::base::NewBase;
use crate::branch::{Branch, BranchStep};
use crate::coverage::CoveredRange;
use crate::key::{LogObject, RunStart};
use crate::local::Local;
use crate::packer::Packer;
use crate::ship::{has_first_of, shared_end};
use crate::{Archive, Error, Position};

impl Branch {
    /// Whether the archive would have a use for the transactions before this range.
    pub(crate) fn wants_more_before(&self, covered: &CoveredRange) -> bool {
        match covered.after {
            Some(after) => covered.follows_gap() && after < covered.first,
            None => !self.has_floor && covered.first > Zxid::ZERO,
        }
    }
}

impl Archive {
    /// The zxid after which the directory has all that the archive lacks before this range. It must
    /// have the archive's own history on both sides.
    pub(crate) fn fillable_from(
        &self,
        branch: &Branch,
        covered: &CoveredRange,
        local: &Local,
    ) -> Result<Option<Zxid>, Error> {
        let near = match covered.after {
            Some(after) if !after.is_transaction() => local.latest_up_to(after).or(Some(after)),
            Some(after) => Some(after),
            None if local.earliest() < Some(covered.first) => {
                let mut starts = local.restorable().into_iter().map(|range| *range.start());
                starts.find(|&oldest| local.reads_through(oldest, covered.first))
            }
            None => None,
        };
        let Some(near) = near.filter(|&near| local.reads_through(near, covered.first)) else {
            return Ok(None);
        };
        let is_near_ours = match covered.after {
            // Within an epoch, the far side vouches for it. Across one, the archive may end in a dropped tail.
            Some(after) if local.latest_up_to(after).unwrap_or_default() == after => true,
            Some(after) if after.epoch() == covered.first.epoch() && after.is_transaction() => true,
            Some(after) => {
                let is_claim =
                    |step: &BranchStep| step.log().is_some_and(|log| log.after.zxid == after);
                let before = &branch.steps[..covered.index];
                let end =
                    before.iter().rposition(|step| !is_claim(step)).map_or(0, |last| last + 1);
                shared_end(self, branch, &before[..end], local)?.is_some()
            }
            None => (local.last_logged_up_to(covered.first))
                .is_some_and(|last| local.replays_through(near, last.zxid)),
        };
        Ok((is_near_ours && self.has_start_of(branch, covered, local)?).then_some(near))
    }

    /// Whether the directory's history leads into this range.
    pub(super) fn has_start_of(
        &self,
        branch: &Branch,
        covered: &CoveredRange,
        local: &Local,
    ) -> Result<bool, Error> {
        let steps = branch.steps_after(covered.first).iter().filter_map(BranchStep::log);
        if let Some(log) = steps.into_iter().find(|log| log.after.zxid == covered.first)
            && has_first_of(self, log, local)?
        {
            return Ok(true);
        }
        let can_compare = covered.start.is_some() && covered.base == Some(covered.first);
        Ok(can_compare
            && shared_end(self, branch, &branch.steps[..=covered.index], local)?.is_some())
    }

    /// Returns how many transactions it added.
    pub(super) fn fill(
        &self,
        branch: &Branch,
        covered: &CoveredRange,
        near: Zxid,
        local: &Local,
    ) -> Result<u64, Error> {
        let after = match covered.after {
            Some(_) => self.end_of_steps(&branch.steps[..covered.index])?,
            None => {
                let Some(state) = local.base_at(near) else { return Ok(0) };
                let timeline = branch.root();
                NewBase::of(self, state, timeline)?.send()?;
                self.put(
                    RunStart { timeline, zxid: near, after: None, is_gap: false },
                    Vec::new(),
                )?;
                None
            }
        };
        let send = |packer: Packer, last: Zxid| {
            self.put(LogObject { last: Some(last), level: 1, ..packer.log() }, packer.finish()?)
        };
        let after = after.filter(|after| Some(after.zxid) == covered.after);
        let after = after.unwrap_or(Position::untimed(covered.after.unwrap_or(near)));
        let (mut packer, mut count) = (None::<Packer>, 0);
        local.read_after(near, |record| {
            if record.zxid() > covered.first {
                return Ok(false);
            }
            let owner = branch.owner_of(record.zxid());
            let end = packer.as_ref().map_or(after, |packer| packer.end);
            let is_done = |packer: &mut Packer| {
                packer.ends_before(&record.header) || packer.log().timeline != owner
            };
            packer.take_if(is_done).map(|done| send(done, end.zxid)).transpose()?;
            let packer = packer.get_or_insert_with(|| Packer::new(self, owner, end));
            packer.add(&record.header, record.frame.payload)?;
            count += 1;
            Ok(true)
        })?;
        // The server may have purged a log since it was first read.
        let last = local.last_logged_up_to(covered.first).map(|last| last.zxid);
        let packer = packer.filter(|packer| Some(packer.end.zxid) == last);
        packer.map(|packer| send(packer, covered.first)).transpose().map(|_| count)
    }
}
