//! Proving that an archive restores.

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_restore::{Restored, fast_forward, restore};

use crate::branch::Branch;
use crate::catalog::Catalog;
use crate::error::unless_bad;
use crate::fetch::{Plan, ZxidRange};
use crate::{Archive, Error, Run};

/// What was found by reading all of an archive.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verified {
    /// Each object that is damaged or missing, and each timeline that does not restore.
    pub faults: Vec<Error>,
    /// Each timeline that has no fault, with its states.
    pub proven: Vec<(u32, Vec<Run>)>,
    /// The [`last_time`](crate::Timeline::last_time) of the newest of those.
    pub last_time: Option<i64>,
}

impl Archive {
    /// Downloads every timeline, or the one that the URL names. It replays all transactions with their digests,
    /// and compares each snapshot with the state that they give.
    pub fn verify(&self) -> Result<Verified, Error> {
        let has_missed = |verified: &Verified| verified.faults.iter().any(Error::is_missing);
        self.despite_changes(|catalog| self.verify_all(catalog), has_missed)
    }

    fn verify_all(&self, catalog: &Catalog) -> Result<Verified, Error> {
        let mut verified = Verified::default();
        if let Err(error @ (Error::NotThere(_) | Error::NotAnArchive(_))) =
            self.chosen_branch(catalog)
        {
            return Err(error);
        }
        unless_bad(self.stored_period(catalog), &mut verified.faults)?;
        for number in catalog
            .living()
            .filter(|&number| self.named_timeline().is_none_or(|named| named == number))
        {
            let mut faults = Vec::new();
            if catalog.timelines[&number].has_first {
                unless_bad(self.beginning_of(number), &mut faults)?;
            }
            match self
                .branch(catalog, number)
                .and_then(|branch| Ok((self.verify_branch(&branch, &mut faults)?, branch)))
            {
                Ok((runs, branch)) if faults.is_empty() => {
                    verified.last_time = self.last_time(catalog, &branch, self.dated_tip(&branch)?);
                    verified.proven.push((number, runs));
                }
                Ok(_) => {}
                Err(error)
                    if error.is_bad_object() || matches!(error, Error::DoesNotRestore { .. }) =>
                {
                    faults.push(error)
                }
                Err(error) => return Err(error),
            }
            for fault in faults {
                // Timelines share objects.
                let mut known = verified.faults.iter().filter_map(Error::bad_object);
                if !fault.bad_object().is_some_and(|key| known.any(|known| known == key)) {
                    verified.faults.push(fault);
                }
            }
        }
        Ok(verified)
    }

    fn verify_branch(&self, branch: &Branch, faults: &mut Vec<Error>) -> Result<Vec<Run>, Error> {
        // What it shares with its parent is verified with that.
        let fork = branch.lineage[0].1.filter(|_| self.named_timeline().is_none());
        let from = fork.map_or(Zxid::ZERO, |fork| fork.zxid);
        let mut plan = Plan::new(self, branch, ZxidRange::of_states(from, Zxid(u64::MAX)), &[])?;
        let mut found = std::mem::take(&mut plan.faults);
        let runs = self.replay_all(branch, from, &plan.listing, &mut found);
        if let Some(failure) = plan.take_failure().filter(|failure| !failure.is_bad_object()) {
            return Err(failure);
        }
        // A bad object explains why a replay has failed.
        let bad = plan.bad_objects()?;
        let runs = if bad.is_empty() { runs } else { Ok(Vec::new()) };
        faults.extend(found.into_iter().chain(bad));
        runs
    }

    fn replay_all(
        &self,
        branch: &Branch,
        from: Zxid,
        listing: &Listing,
        faults: &mut Vec<Error>,
    ) -> Result<Vec<Run>, Error> {
        let failed = |why: String| Error::DoesNotRestore { timeline: branch.timeline, why };
        let mut runs = Vec::new();
        if faults.is_empty() {
            let coverage = self.coverage(branch)?;
            faults.extend(branch.missing(&coverage));
            runs.extend(self.runs(branch, &coverage)?.into_iter().filter(|_| faults.is_empty()));
        }
        let mut unproven = Vec::from_iter(branch.bases.iter().filter(|base| base.zxid >= from));
        for run in runs.iter().filter(|run| run.last.zxid >= from) {
            let first = run.first.zxid.max(from);
            let snapshots = listing.snapshots.iter().filter(|file| file.zxid <= first).cloned();
            // With no later snapshot to start from, every transaction must be replayed.
            let logs = listing.logs.iter().filter(|file| file.zxid <= run.last.zxid).cloned();
            let mut files = Listing::new(snapshots.collect(), logs.collect());
            files.installed =
                Some(first).filter(|&first| branch.starts().any(|start| start.zxid == first));
            let start = restore(&files, &self.restoring().at(first), &mut ());
            let mut state = start.map_err(|error| failed(error.to_string()))?;
            let replay_to = |state: &mut Restored, zxid: Zxid| match zxid.counter() {
                0 => Ok(()),
                _ => fast_forward(&mut state.tree, &files, &self.restoring().at(zxid), &mut ())
                    .map(drop)
                    .map_err(|error| failed(error.to_string())),
            };
            for base in unproven.extract_if(.., |base| {
                base.zxid > first && base.zxid.is_transaction() && base.zxid <= run.last.zxid
            }) {
                replay_to(&mut state, base.zxid)?;
                if unless_bad(self.prove(base), faults)?
                    .is_some_and(|other| !state.tree.has_same_data(&other.tree))
                {
                    faults.push(failed(format!(
                        "{base} is not the state that the transactions give"
                    )));
                }
            }
            replay_to(&mut state, run.last.zxid)?;
        }
        for base in unproven {
            unless_bad(self.prove(base), faults)?;
        }
        Ok(runs)
    }
}
