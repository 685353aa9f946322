//! A directory that zkstore wrote as a copy. It may be a rollback, a repaired member or a test cluster.

use zkstore_format::Zxid;
use zkstore_fs::Copied;

use super::ancestry;
use super::common::Common;
use super::join::{JoinOutcome, Joiner, Present};
use crate::Error;
use crate::branch::Branch;
use crate::claim::Cause;
use crate::key::RunStart;

impl Joiner<'_> {
    /// The zxid at which the directory was copied, if it has gone on and nothing shows that the archive's cluster did so.
    pub(super) fn unproven_copy(
        &self,
        present: &Present,
        common: Option<Common>,
    ) -> Result<Option<Zxid>, Error> {
        let has_gone_on = |copied: &Copied| self.local.latest() > Some(copied.at);
        let Some(Copied { at: copied_at, .. }) = self.local.copied.filter(has_gone_on) else {
            return Ok(None);
        };
        // An election can open the same epoch with the same state, so only a transaction proves anything.
        let is_own_transaction = |common: Common| {
            common.theirs > copied_at
                && common.theirs.is_transaction()
                && common.ours == common.theirs
        };
        let is_proven = self.began_as_this_copy(&present.branch)?
            || common.is_some_and(is_own_transaction)
            || (present.tip.zxid > copied_at && self.shared_mark(present)? > Some(copied_at));
        Ok((!is_proven).then_some(copied_at))
    }

    /// Whether a user has begun one of the branch's timelines with the state that the directory began with.
    pub(super) fn began_as_this_copy(&self, branch: &Branch) -> Result<bool, Error> {
        let Some(copied) = self.local.copied.filter(|copied| copied.written_as > copied.at) else {
            return Ok(false);
        };
        let is_first = |start: &&RunStart| {
            let fork = branch
                .lineage
                .iter()
                .find(|&&(number, _)| number == start.timeline)
                .and_then(|&(_, fork)| fork);
            let is_from_it = start
                .after
                .is_none_or(|after| after == copied.at || (start.is_gap && after < copied.at));
            is_from_it
                && start.zxid == copied.written_as
                && start.after <= fork.map(|fork| fork.zxid)
        };
        let start = branch.starts().find(is_first);
        start.map_or(Ok(false), |start| {
            Ok(!self.archive.began_by_election(self.catalog, start.timeline)?)
        })
    }

    pub(super) fn go_on_as_copy(
        &mut self,
        present: &Present,
        copied_at: Zxid,
        common: Option<Common>,
    ) -> Result<JoinOutcome, Error> {
        if !*self.may_force {
            // If it is a member that was repaired, the others will ship the same transactions.
            let may_yet_be_proven = present.tip.zxid <= copied_at;
            return match may_yet_be_proven && !(self.has_waited)(present.tip.zxid) {
                true => Ok(JoinOutcome::Wait(present.tip.zxid)),
                false => Err(Error::Copy(copied_at)),
            };
        }
        let is_related = common.is_some() || self.shared_mark(present)?.is_some();
        let range = self.local.restorable().into_iter().find(|range| *range.end() >= copied_at);
        let Some(range) = range.filter(|_| is_related) else { return self.start_afresh() };
        let state = self.whole_first_state_of(&(copied_at.max(*range.start())..=*range.end()))?;
        let is_gap = !ancestry::is_as_copied(&state.tree, copied_at);
        self.fork_with_state(&present.branch, copied_at, state, is_gap, Cause::Asked)
    }

    fn shared_mark(&self, Present { branch, tip, .. }: &Present) -> Result<Option<Zxid>, Error> {
        let theirs = self.archive.whole_state_at(branch, tip.zxid)?;
        Ok(ancestry::latest_shared_mark(&self.local.whole_state_at(None)?.tree, &theirs.tree))
    }
}
