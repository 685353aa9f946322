//! Adding the transactions that the archive lacks before its end: in a gap, in a hole, or before its start.

use zkstore_format::Zxid;

use crate::base::NewBase;
use crate::branch::{Branch, BranchStep};
use crate::coverage::Segment;
use crate::key::{Parcel, RunStart};
use crate::local::Local;
use crate::parcel::Packer;
use crate::ship::{has_first_of, shared_end};
use crate::{Archive, Error, Position};

impl Branch {
    /// Whether the archive would have a use for the transactions before this segment.
    pub(crate) fn wants_more_before(&self, segment: &Segment) -> bool {
        match segment.after {
            Some(after) => segment.follows_gap() && after < segment.first,
            None => !self.has_floor && segment.first > Zxid::ZERO,
        }
    }
}

impl Archive {
    /// The zxid after which the directory has all that the archive lacks before this segment. It must
    /// have the archive's own history on both sides.
    pub(crate) fn fillable_from(
        &self,
        branch: &Branch,
        segment: &Segment,
        local: &Local,
    ) -> Result<Option<Zxid>, Error> {
        let near = match segment.after {
            Some(after) if after.counter() == 0 => local.latest_up_to(after).or(Some(after)),
            Some(after) => Some(after),
            None if local.earliest() < Some(segment.first) => {
                let mut starts = local.restorable().into_iter().map(|range| *range.start());
                starts.find(|&oldest| local.reads_through(oldest, segment.first))
            }
            None => None,
        };
        let Some(near) = near.filter(|&near| local.reads_through(near, segment.first)) else {
            return Ok(None);
        };
        let is_near_ours = match segment.after {
            // Within an epoch, the far side vouches for it. Across one, the archive may end in a dropped tail.
            Some(after) if local.latest_up_to(after).unwrap_or_default() == after => true,
            Some(after) if after.epoch() == segment.first.epoch() && after.counter() > 0 => true,
            Some(after) => {
                let is_claim = |step: &BranchStep| {
                    step.parcel().is_some_and(|parcel| parcel.after.zxid == after)
                };
                let before = &branch.steps[..segment.index];
                let end =
                    before.iter().rposition(|step| !is_claim(step)).map_or(0, |last| last + 1);
                shared_end(self, branch, &before[..end], local)?.is_some()
            }
            None => (local.last_logged_up_to(segment.first))
                .is_some_and(|last| local.replays_through(near, last)),
        };
        Ok((is_near_ours && self.has_start_of(branch, segment, local)?).then_some(near))
    }

    /// Whether the directory's history leads into this segment.
    pub(super) fn has_start_of(
        &self,
        branch: &Branch,
        segment: &Segment,
        local: &Local,
    ) -> Result<bool, Error> {
        let steps = branch.steps_after(segment.first).iter().filter_map(BranchStep::parcel);
        if let Some(parcel) = steps.into_iter().find(|parcel| parcel.after.zxid == segment.first)
            && has_first_of(self, parcel, local)?
        {
            return Ok(true);
        }
        let can_compare = segment.start.is_some() && segment.base == Some(segment.first);
        Ok(can_compare
            && shared_end(self, branch, &branch.steps[..=segment.index], local)?.is_some())
    }

    /// Returns how many transactions it added.
    pub(super) fn fill(
        &self,
        branch: &Branch,
        segment: &Segment,
        near: Zxid,
        local: &Local,
    ) -> Result<u64, Error> {
        let after = match segment.after {
            Some(_) => self.end_of_steps(&branch.steps[..segment.index])?,
            None => {
                let Some(state) = local.base_at(near) else { return Ok(0) };
                let timeline = branch.root();
                NewBase::of(state, timeline)?.send(self)?;
                self.put(
                    RunStart { timeline, zxid: near, after: None, is_gap: false },
                    Vec::new(),
                )?;
                None
            }
        };
        let send = |packer: Packer, last: Zxid| {
            self.put(Parcel { last: Some(last), level: 1, ..packer.parcel() }, packer.finish())
        };
        let after = after.filter(|after| Some(after.zxid) == segment.after);
        let after = after.unwrap_or(Position::untimed(segment.after.unwrap_or(near)));
        let (mut packer, mut count) = (None::<Packer>, 0);
        local.read_after(near, |record| {
            if record.zxid() > segment.first {
                return Ok(false);
            }
            let owner = branch.owner_of(record.zxid());
            let end = packer.as_ref().map_or(after, |packer| packer.end);
            let is_done = |packer: &mut Packer| {
                packer.ends_before(&record.header) || packer.parcel().timeline != owner
            };
            packer.take_if(is_done).map(|done| send(done, end.zxid)).transpose()?;
            let packer = packer.get_or_insert_with(|| Packer::new(owner, end));
            packer.add(&record.header, record.frame.payload);
            count += 1;
            Ok(true)
        })?;
        // The server may have purged a log since it was first read.
        let last = local.last_logged_up_to(segment.first);
        let packer = packer.filter(|packer| Some(packer.end.zxid) == last);
        packer.map(|packer| send(packer, segment.first)).transpose().map(|_| count)
    }
}
