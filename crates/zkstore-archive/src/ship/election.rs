//! Telling an ordinary election, which may fork the archive unasked, from everything else.

use zkstore_format::Zxid;
use zkstore_history::{MOST_UNCOMMITTED, TxnId, fits_an_election};
use zkstore_restore::lineage;
use zkstore_tree::Tree;

use super::ancestry;
use super::join::{Joiner, Present};
use crate::branch::Branch;
use crate::key::RunStart;
use crate::{Error, Position};

/// One more than a tail can have, so that a longer one shows.
const TAIL_READ: usize = MOST_UNCOMMITTED as usize + 1;

/// Whether a leader of a later epoch, who went on with `next`, may have dropped these transactions.
fn is_dropped_by(tail: &[TxnId], next: Position) -> bool {
    let is_of_old_leader = |txn: &TxnId| (1..next.zxid.epoch()).contains(&txn.zxid.epoch());
    !tail.is_empty()
        && tail.iter().all(is_of_old_leader)
        && fits_an_election(tail.iter().copied(), next.time)
}

impl Joiner<'_> {
    /// Whether an election has dropped all that the archive has after `fork`.
    pub(super) fn drops_their_tail(
        &self,
        Present { branch, tip, .. }: &Present,
        fork: Zxid,
        next: Position,
    ) -> Result<bool, Error> {
        let tail = self.archive.txns_after(branch, fork, TAIL_READ)?;
        let is_unbroken = tail.last().is_some_and(|last| last.zxid == tip.zxid)
            && tail.first().is_some_and(|first| first.zxid.follows(fork));
        Ok(is_unbroken && is_dropped_by(&tail, next))
    }

    /// Whether the archive has nothing between `shared` and this gap, but for a tail that `next` has dropped.
    pub(super) fn leads_into_gap(
        &self,
        branch: &Branch,
        shared: Zxid,
        next: Position,
        gap: &RunStart,
    ) -> Result<bool, Error> {
        let mut between = self.archive.txns_after(branch, shared, TAIL_READ)?;
        between.retain(|txn| txn.zxid <= gap.zxid);
        Ok(between.is_empty() || is_dropped_by(&between, next))
    }

    /// Whether an election has dropped the archive's last start. A writer that can prove no earlier state
    /// starts at the end of its member's log, and that may never be committed.
    pub(super) fn drops_their_start(
        &self,
        Present { branch, tip, .. }: &Present,
    ) -> Result<bool, Error> {
        let start = branch.starts().next_back();
        let is_outlived = |start: &&RunStart| {
            start.zxid.is_transaction()
                && start.zxid.epoch() == tip.zxid.epoch()
                && self.local.latest().is_some_and(|latest| latest.epoch() > tip.zxid.epoch())
        };
        let Some(start) = start.filter(is_outlived) else { return Ok(false) };
        let (theirs, ours) = (
            self.archive.whole_state_at(branch, tip.zxid)?.tree,
            self.local.whole_state_at(None)?.tree,
        );
        let logged = self.local.latest_up_to(tip.zxid).filter(|&logged| logged < start.zxid);
        let Some(agreed) = ancestry::latest_shared_mark(&ours, &theirs)
            .map(|shared| shared.max(logged.unwrap_or_default()))
        else {
            return Ok(false);
        };
        let mut tail = ancestry::txns_after(&theirs, agreed);
        tail.retain(|txn| txn.zxid <= start.zxid);
        tail.extend(self.archive.txns_after(branch, start.zxid, TAIL_READ)?);
        let dropped = tip.zxid.0.saturating_sub(agreed.max(Zxid::new(tip.zxid.epoch(), 0)).0);
        // Its logs show that it went into a later epoch with no snapshot in between, or its tree shows a difference.
        let is_other = (logged.is_some() && self.local.goes_on_after(agreed)?)
            || lineage::check(&theirs, &ours).is_err();
        let next = Position::untimed(ours.zxid());
        Ok(agreed < start.zxid
            && dropped < MOST_UNCOMMITTED
            && is_other
            && (tail.is_empty() || is_dropped_by(&tail, next))
            && tip.zxid.epoch() > 0)
    }

    /// If an election has dropped what the directory has logged after `ours`, the last of those zxids.
    ///
    /// A side that goes on for longer than a lone leader can is another cluster.
    pub(super) fn own_dropped_tail(
        &self,
        ours: Zxid,
        next: Position,
    ) -> Result<Option<Zxid>, Error> {
        let tail = self.local.txns_after(ours, TAIL_READ)?;
        Ok(tail.last().filter(|_| is_dropped_by(&tail, next)).map(|last| last.zxid))
    }

    /// The archive's last state that `state` can have grown out of, if an election explains the rest.
    pub(super) fn fork_before_tail(
        &self,
        present: &Present,
        state: &Tree,
        next: Position,
    ) -> Result<Option<Zxid>, Error> {
        let Present { branch, tip, .. } = present;
        let earliest =
            Zxid::new(tip.zxid.epoch(), tip.zxid.counter().saturating_sub(TAIL_READ as u32));
        let last = self.archive.txns_after(branch, earliest.max(branch.oldest), TAIL_READ)?;
        let longest = (0..last.len()).find(|&skipped| is_dropped_by(&last[skipped..], next));
        let (mut candidates, mut found) = (&last[longest.unwrap_or(last.len())..], None);
        while let Some(first_dropped) = candidates.get(candidates.len() / 2) {
            let before = self.archive.position_up_to(branch, first_dropped.zxid.previous())?;
            let fork = before.map_or(branch.oldest, |before| before.zxid);
            let (earlier, later) = candidates.split_at(candidates.len() / 2);
            match lineage::check(&self.archive.whole_state_at(branch, fork)?.tree, state) {
                Ok(()) => (candidates, found) = (&later[1..], Some(fork)),
                Err(_) => candidates = earlier,
            }
        }
        Ok(found)
    }
}
