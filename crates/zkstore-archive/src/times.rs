//! What the times in an archive's keys say, though any clock may have jumped.

use zkstore_format::Zxid;

use crate::branch::{Branch, BranchStep};
use crate::catalog::Catalog;
use crate::error::unless_bad;
use crate::{Archive, Error, Position};

/// A writer leaves signs of life more often than this, and sound clocks differ by less.
pub(crate) const CLEARLY_LATER_MS: i64 = 600_000;

/// Whether `time` is not clearly after what another clock showed at that moment or later.
pub(crate) fn is_borne_out(time: i64, by: i64) -> bool {
    time <= by.saturating_add(CLEARLY_LATER_MS)
}

impl Branch {
    /// The zxid and time of each transaction that a key names, oldest first.
    pub(crate) fn times(&self) -> impl DoubleEndedIterator<Item = (Zxid, i64)> {
        let positions = self.steps.iter().map(BranchStep::position);
        positions.filter_map(|position| Some((position.zxid, position.time?)))
    }
}

/// The timestamps on the two sides of `time`, as far apart as a clock that has jumped makes necessary.
fn sides(times: &[(Zxid, i64)], time: i64) -> [Option<(Zxid, i64)>; 2] {
    let early = times.iter().take_while(|&&(_, timestamp)| timestamp <= time).count();
    let late = times.iter().rev().take_while(|&&(_, timestamp)| timestamp > time).count();
    // A timestamp that is out of order says nothing of the transactions beside it.
    let before = times[..early].iter().max_by_key(|&&(_, timestamp)| timestamp);
    let after = times[times.len() - late..].iter().min_by_key(|&&(_, timestamp)| timestamp);
    [before.copied(), after.copied()]
}

impl Archive {
    /// Two zxids between which `time` falls. There is no second if nothing is known to be later.
    ///
    /// If the clock jumped, it may have passed that time more than once. They then span every such place.
    pub(crate) fn around(&self, branch: &Branch, time: i64) -> Result<(Zxid, Option<Zxid>), Error> {
        // A bad object far from the time that is wanted must not stop a restore.
        let (mut times, ignored) = (Vec::from_iter(branch.times()), &mut Vec::new());
        let [before, after] = sides(&times, time);
        let is_far = |side: Option<(Zxid, i64)>| {
            side.is_some_and(|(_, timestamp)| {
                timestamp.abs_diff(time) > CLEARLY_LATER_MS.unsigned_abs()
            })
        };
        // A wrong clock may have stamped all keys on one side. No key has the time at a start, or at the end.
        if is_far(before) || is_far(after) {
            for start in branch.starts() {
                let first = unless_bad(self.txns_after(branch, start.zxid, 1), ignored)?
                    .unwrap_or_default();
                times.extend(first.iter().map(|first| (first.zxid, first.time)));
            }
            times.sort_by_key(|&(zxid, _)| zxid);
        }
        if is_far(after) {
            let tip = unless_bad(self.tip(branch), ignored)?;
            times.extend(tip.and_then(|tip| Some((tip.zxid.next(), tip.time?))));
        }
        let [before, after] = sides(&times, time).map(|side| side.map(|(zxid, _)| zxid));
        Ok((before.unwrap_or_default(), after))
    }

    /// When the last transaction of a branch that ends at `tip` was made.
    ///
    /// A timestamp counts only if the storage's clock and ours bear it out.
    pub(crate) fn last_time(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        tip: Position,
    ) -> Option<i64> {
        let lineage = branch.lineage.iter().map(|(number, _)| catalog.timelines[number].written_at);
        let written_at = lineage.max().unwrap_or_default().min(self.now());
        let times = || branch.times().map(|(_, time)| time).chain(tip.time);
        let possible = times().filter(|&time| is_borne_out(time, written_at));
        possible.max().or(times().next().map(|_| written_at))
    }

    /// The time up to which a branch that ends at `tip` is known to have every transaction.
    pub(crate) fn complete_until(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        tip: Position,
    ) -> Option<i64> {
        let signs = catalog.timelines[&branch.timeline].signs.iter();
        let signs = signs.filter(|(sign, _)| sign.zxid <= tip.zxid);
        let signed = signs.map(|&(sign, stored_at)| sign.time.min(stored_at));
        signed
            .filter(|&time| is_borne_out(time, self.now()))
            .max()
            .max(self.last_time(catalog, branch, tip))
    }

    /// Fails if the archive may lack transactions up to this time, in milliseconds since 1970.
    pub fn check_complete(&self, time: i64) -> Result<(), Error> {
        let check = |catalog: &Catalog| {
            self.check_complete_at(catalog, &self.chosen_branch(catalog)?, time.min(self.now()))
        };
        self.despite_changes(check, |_| false)
    }

    /// Refuses a time of which the archive may lack transactions.
    pub(crate) fn check_complete_at(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        time: i64,
    ) -> Result<(), Error> {
        let is_clearly_after = |until: i64| !is_borne_out(time.min(self.now()), until);
        // A time in the future is wrong whatever the archive has, and a search for it says so.
        if !is_borne_out(time, self.now()) {
            return Ok(());
        }
        // Mostly the keys suffice to tell.
        let by_keys = self.complete_until(catalog, branch, Position::untimed(Zxid::ZERO));
        if by_keys.is_some_and(|until| !is_clearly_after(until)) {
            return Ok(());
        }
        match self.complete_until(catalog, branch, self.dated_tip(branch)?) {
            Some(until) if is_clearly_after(until) => Err(Error::Ended { until, asked: time }),
            _ => Ok(()),
        }
    }

    /// The parents that a user made this branch leave, and that were still the present at `time`.
    pub(crate) fn left_behind_at(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        time: i64,
    ) -> Result<Vec<u32>, Error> {
        let ((before, after), mut parents) = (self.around(branch, time)?, Vec::new());
        for &(number, fork) in branch.lineage.iter().rev() {
            let is_near = |zxid: Zxid| before <= zxid && after.is_none_or(|after| zxid <= after);
            let Some(fork) = fork.filter(|fork| is_near(fork.zxid)) else { continue };
            if self.began_by_election(catalog, number)? {
                continue;
            }
            let forked_at = self.position_up_to(branch, fork.zxid)?.and_then(|fork| fork.time);
            let resumed_at = self.txns_after(branch, fork.zxid, 1)?.pop().map(|next| next.time);
            if forked_at.is_none_or(|at| at <= time) && resumed_at.is_none_or(|at| time < at) {
                parents.push(fork.parent);
            }
        }
        Ok(parents)
    }
}
