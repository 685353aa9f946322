//! Deciding how a directory's history goes on from the archive's.
//!
//! | After the last point that both have | What is done |
//! |---|---|
//! | The directory has nothing | Nothing |
//! | The directory is a copy that has gone on by itself | It is refused |
//! | The archive has nothing | The directory's transactions are appended |
//! | An election dropped what the archive has | A timeline begins |
//! | An election dropped what the directory has, or that lies in a gap | It is passed over |
//! | The directory has a later state, but no transactions lead to it | [`ancestry`] compares the trees |
//! | Anything else | It is refused |
//!
//! With the user's permission, a timeline begins in place of each refusal.

use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_restore::{Restored, Selection, reselect};

use super::ancestry::{self, LocalState, Relation};
use super::common::{self, Common, Comparison};
use super::{Confirmed, Shipped};
use crate::branch::{Branch, BranchStep};
use crate::catalog::Catalog;
use crate::claim::Cause;
use crate::key::LogObject;
use crate::local::{Local, NextInLog};
use crate::{Archive, Error, Notice, Position};

pub(super) struct Joiner<'a> {
    pub(super) archive: &'a Archive,
    pub(super) catalog: &'a Catalog,
    pub(super) local: &'a Local,
    pub(super) shipped: &'a mut Shipped,
    /// Whether the user allows one timeline for data that would be refused.
    pub(super) may_force: &'a mut bool,
    /// Whether other shippers have had their time to go on from this tip.
    pub(super) has_waited: &'a dyn Fn(Zxid) -> bool,
    /// Whether only the archive can vouch for the directory.
    pub(super) may_have_replaced_tree: bool,
    /// What the directory had when the shipment began. A busy server always has more.
    pub(super) goal: Option<Zxid>,
}

pub(super) enum JoinOutcome {
    /// The archive has all that the directory can give. A cursor can go on from this log.
    Level(Option<LogObject>),
    /// All that the directory has after this zxid was dropped by an election.
    Dropped(Zxid),
    /// The archive has changed, and must be listed again.
    Again,
    /// The directory cannot simply go on from this tip, and other members get some time to.
    Wait(Zxid),
}

/// The present branch, and where it ends.
pub(super) struct Present {
    pub(super) branch: Branch,
    pub(super) tip: Position,
    is_contradicted: bool,
}

impl Joiner<'_> {
    pub(super) fn run(mut self) -> Result<JoinOutcome, Error> {
        if self.local.latest().is_none() {
            return Ok(JoinOutcome::Level(None));
        }
        if self.archive.finish_beginning(self.catalog)? {
            return Ok(JoinOutcome::Again);
        }
        let Some(branch) = self.archive.present_branch(self.catalog)? else {
            self.archive.memory().was_empty = true;
            return self.start_afresh();
        };
        let tip = self.archive.tip(&branch)?;
        let last = branch.steps.last().and_then(BranchStep::log);
        if let Some(claim) = last.filter(|last| last.after == tip) {
            self.archive.claim_in(claim)?.map_or(Ok(()), |opening| self.open_gap(opening))?;
            return Ok(JoinOutcome::Again);
        }
        let Comparison { common, log, is_contradicted } =
            match common::find(self.archive, &branch, self.local) {
                Err(Error::Disagrees(_)) if *self.may_force => return self.start_afresh(),
                comparison => comparison?,
            };
        if *self.may_force {
            // The user may have asked for a timeline because this one is damaged.
            self.archive.state_holding(&branch, tip.zxid, Selection::default())?;
        }
        let present = Present { tip, branch, is_contradicted };
        match (self.unproven_copy(&present, common)?, common) {
            (Some(copied_at), _) => self.go_on_as_copy(&present, copied_at, common),
            (None, Some(common)) => self.go_on_from(&present, common, log),
            (None, None) => self.go_on_by_tree(&present, None, None),
        }
    }

    fn go_on_from(
        &mut self,
        present: &Present,
        common: Common,
        log: Option<LogObject>,
    ) -> Result<JoinOutcome, Error> {
        let Present { branch, tip, .. } = present;
        // A filled gap can end at the start of an epoch, after its last transaction.
        let is_at_tip = common.theirs == tip.zxid
            || log.is_some_and(|log| {
                log.last == Some(tip.zxid)
                    && !tip.zxid.is_transaction()
                    && self.local.latest_up_to(tip.zxid) <= Some(common.ours)
            });
        let anchor = log.filter(|log| (log.timeline, log.last) == (branch.timeline, None));
        let next = match self.local.sequel(common.ours)? {
            NextInLog::Break => {
                return self.go_on_by_tree(present, Some(common), Some(common.ours));
            }
            NextInLog::Txn(next) if anchor.is_none() || Some(common.ours) < self.goal => next,
            sequel => {
                let zxid = if is_at_tip { tip.zxid } else { common.theirs };
                let is_kept = zxid >= branch.oldest;
                self.shipped.confirmed =
                    is_kept.then_some(Confirmed { timeline: branch.timeline, zxid });
                self.shipped.has_seen_end = is_at_tip && matches!(sequel, NextInLog::Nothing);
                return Ok(JoinOutcome::Level(anchor));
            }
        };
        if is_at_tip && next.zxid.follows(tip.zxid) {
            return self.append(branch.timeline, *tip, common.ours);
        }
        let drops_start = branch.starts().any(|start| start.zxid > common.theirs)
            && self.local.end_of_logs_after(common.ours)? > tip.zxid
            && self.drops_their_start(present)?;
        if !drops_start
            && let Some((passed, otherwise)) = self.passed_over(present, common, next)?
        {
            return match self.local.latest() > Some(passed) {
                true => self.go_on_by_tree(present, Some(common), Some(passed)),
                false => Ok(otherwise),
            };
        }
        let is_election = drops_start || self.drops_their_tail(present, common.theirs, next)?;
        let cause = self.cause_to_fork_at(common.theirs, is_election)?;
        match self.archive.position_up_to(branch, common.theirs)? {
            Some(after) if after.zxid >= branch.oldest && next.zxid.follows(after.zxid) => {
                let onset = Onset::Log { after, ours: common.ours };
                self.begin_timeline(Some(branch.fork_at(after.zxid)), cause, onset)
            }
            _ if *self.may_force => self.start_afresh(),
            _ => Err(Error::Disagrees(common.theirs)),
        }
    }

    /// If the archive has no use for the transactions that the directory has next, the last of those,
    /// and the outcome if it has nothing later.
    fn passed_over(
        &mut self,
        present: &Present,
        common: Common,
        ours: Position,
    ) -> Result<Option<(Zxid, JoinOutcome)>, Error> {
        let Present { branch, tip, .. } = present;
        for &(number, fork) in &branch.lineage {
            // The directory is of the side that a user has left.
            if fork.is_some_and(|fork| fork.zxid >= common.theirs)
                && !self.archive.began_by_election(self.catalog, number)?
            {
                return Ok(None);
            }
        }
        let start = branch.starts().find(|start| start.zxid > common.theirs);
        if let Some(gap) = start.filter(|start| start.is_gap)
            && self.leads_into_gap(branch, common.theirs, ours, gap)?
        {
            let end = self.local.end_of_logs_after(common.ours)?;
            // The directory cannot be compared with the other side, and only its later states can matter.
            if end < gap.zxid || self.local.state_at(gap.zxid).is_err() {
                return Ok(Some((end.min(gap.zxid).max(common.ours), JoinOutcome::Level(None))));
            }
        }
        let logged = self.archive.txns_after(branch, common.theirs, 1)?.pop();
        let logged = logged.map(|next| Position { zxid: next.zxid, time: Some(next.time) });
        let next = logged.into_iter().chain(start.map(|start| Position::untimed(start.zxid)));
        let next = next.min_by_key(|next| next.zxid).unwrap_or(*tip);
        // A user who has rolled back may give the permission on every member, and means it only once.
        let is_overruled = *self.may_force && !self.began_as_this_copy(branch)?;
        let dropped = self.own_dropped_tail(common.ours, next)?.filter(|_| !is_overruled);
        if dropped.is_some() {
            self.shipped.tell(Notice::Uncommitted(common.ours));
        }
        Ok(dropped.map(|last| (last, JoinOutcome::Dropped(common.ours))))
    }

    /// No transactions lead from `common` to the directory's next state, which comes `after` this zxid.
    fn go_on_by_tree(
        &mut self,
        present: &Present,
        common: Option<Common>,
        after: Option<Zxid>,
    ) -> Result<JoinOutcome, Error> {
        let Present { branch, tip, is_contradicted } = present;
        let is_past_tip = self.local.snapshot_after(after) > Some(tip.zxid);
        if is_past_tip && !is_contradicted && !(self.has_waited)(tip.zxid) {
            return Ok(JoinOutcome::Wait(tip.zxid));
        }
        let mut ranges = self.local.restorable();
        ranges.retain(|range| Some(*range.start()) > after);
        if ranges.is_empty() {
            // This also says what is damaged, if anything is.
            let latest = self.local.state_at(None)?.tree.zxid();
            ranges.extend((Some(latest) > after).then_some(latest..=latest));
        }
        let Some(range) = ranges.iter().find(|range| *range.end() >= tip.zxid).or(ranges.last())
        else {
            // A snapshot is still being written.
            return Ok(JoinOutcome::Level(None));
        };
        let (zxid, state) = (*range.start(), self.whole_first_state_of(range)?);
        let ours = LocalState {
            state: &state.tree,
            local: self.local,
            end: *range.end(),
            common: common.map(|common| common.theirs),
        };
        let next = match self.local.sequel(zxid)? {
            NextInLog::Txn(next) => next,
            _ => Position::untimed(zxid),
        };
        let (fork, is_gap, is_election) =
            match ancestry::judge(self.archive, branch, tip.zxid, &ours)? {
                Relation::Same(theirs) => {
                    return self.go_on_from(present, Common { theirs, ours: zxid }, None);
                }
                Relation::Descendant => return self.cross_gap(branch.timeline, *tip, state),
                Relation::Ancestor if !is_contradicted => {
                    self.shipped.tell(Notice::Older(*range.end()));
                    return Ok(JoinOutcome::Level(None));
                }
                Relation::WentBackTo(fork) => {
                    (fork, false, self.drops_their_tail(present, fork, next)?)
                }
                Relation::Diverged(shared) if zxid.epoch() > tip.zxid.epoch() => {
                    let fork = self.fork_before_tail(present, &state.tree, next)?;
                    (
                        fork.unwrap_or(shared),
                        true,
                        fork.is_some() || self.drops_their_start(present)?,
                    )
                }
                Relation::Diverged(shared) => (shared, true, self.drops_their_start(present)?),
                Relation::Ancestor | Relation::Unrelated if *self.may_force => {
                    return self.start_afresh();
                }
                Relation::Ancestor => return Err(Error::Disagrees(zxid)),
                Relation::Unrelated => return Err(Error::Unrelated),
            };
        let cause = self.cause_to_fork_at(fork, is_election)?;
        self.fork_with_state(branch, fork, state, is_gap, cause)
    }

    /// Only an election forks the archive unasked.
    fn cause_to_fork_at(&self, zxid: Zxid, is_election: bool) -> Result<Cause, Error> {
        match (is_election, *self.may_force) {
            (true, _) => Ok(Cause::Election),
            (false, true) => Ok(Cause::Asked),
            (false, false) => Err(Error::Disagrees(zxid)),
        }
    }

    pub(super) fn fork_with_state(
        &mut self,
        branch: &Branch,
        zxid: Zxid,
        state: Restored,
        is_gap: bool,
        cause: Cause,
    ) -> Result<JoinOutcome, Error> {
        // The branch may lack that zxid: in a gap, after its end, or because it has expired.
        let fork = self.archive.position_up_to(branch, zxid)?.map(|position| position.zxid);
        let fork = fork.filter(|&fork| fork >= branch.oldest);
        let onset = Onset::State {
            state: Box::new(state),
            is_gap: fork.is_some_and(|fork| is_gap || fork != zxid),
        };
        self.begin_timeline(fork.map(|fork| branch.fork_at(fork)), cause, onset)
    }

    /// Begins a timeline with no parent, at the directory's oldest proven state.
    pub(super) fn start_afresh(&mut self) -> Result<JoinOutcome, Error> {
        if self.may_have_replaced_tree {
            self.local.check_alone()?;
        }
        let is_replayable = |range: &RangeInclusive<Zxid>| {
            range.start() == range.end() || self.local.replays_through(*range.start(), *range.end())
        };
        let state = match self.local.restorable().into_iter().next() {
            Some(range) if is_replayable(&range) => self.first_state_of(&range)?,
            range => self.local.state_at(range.map(|range| *range.end()))?,
        };
        self.begin_timeline(
            None,
            Cause::Asked,
            Onset::State { state: Box::new(state), is_gap: false },
        )
    }

    /// For a comparison of ancestry, which looks at every node.
    pub(super) fn whole_first_state_of(
        &self,
        range: &RangeInclusive<Zxid>,
    ) -> Result<Restored, Error> {
        let mut state = self.first_state_of(range)?;
        if !state.tree.is_whole() {
            state.tree = reselect(&state.tree, None)?;
        }
        Ok(state)
    }

    fn first_state_of(&self, range: &RangeInclusive<Zxid>) -> Result<Restored, Error> {
        Ok(self
            .local
            .base_at(*range.start())
            .map_or_else(|| self.local.state_at(*range.start()), Ok)?)
    }
}

/// Where a new timeline's own history begins.
pub(super) enum Onset {
    /// With the directory's transactions after `ours`, which is its zxid for the state at the fork.
    Log { after: Position, ours: Zxid },
    /// With this state, to which no transactions lead.
    State { state: Box<Restored>, is_gap: bool },
}
