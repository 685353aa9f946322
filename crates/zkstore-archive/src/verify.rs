//! Proving that an archive restores.

use zkstore_format::Zxid;
use zkstore_fs::{Listing, Readable};
use zkstore_restore::{Selection, restore};

use crate::branch::Branch;
use crate::catalog::Catalog;
use crate::error::unless_bad;
use crate::fetch::{Plan, ZxidRange};
use crate::key::Base;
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
        unless_bad(self.stored_sse(catalog), &mut verified.faults)?;
        if catalog.has_marker {
            unless_bad(self.verify_marker(), &mut verified.faults)?;
        }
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
        let later =
            branch.bases.iter().filter(|base| base.zxid > from && base.zxid.is_transaction());
        later.for_each(|&base| plan.offer_base(base));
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
            // With no later snapshot to start from, every transaction must be replayed.
            let replay = |start: Zxid, end: Zxid| {
                let snapshots = listing.snapshots.iter().filter(|file| file.zxid <= start).cloned();
                let logs = listing.logs.iter().filter(|file| file.zxid <= end).cloned();
                let mut files = Listing::new(snapshots.collect(), logs.collect());
                files.installed =
                    Some(start).filter(|&zxid| branch.starts().any(|it| it.zxid == zxid));
                restore(&files, &self.restoring().at(end), &mut Selection::default())
                    .map_err(|error| failed(error.to_string()))
            };
            let mut start = run.first.zxid.max(from);
            let is_inside = move |base: &mut &Base| {
                base.zxid > start && base.zxid.is_transaction() && base.zxid <= run.last.zxid
            };
            let inside = Vec::from_iter(unproven.extract_if(.., is_inside));
            let mut loaded = Vec::new();
            for base in inside {
                let state = replay(start, base.zxid)?;
                loaded.extend(state.report.base.map(|base| base.path));
                match unless_bad(self.prove(base), faults)? {
                    Some(other) if state.tree.has_same_data(&other.tree) => start = base.zxid,
                    Some(_) => faults.push(failed(format!(
                        "{base} is not the state that the transactions give"
                    ))),
                    None => {}
                }
            }
            // The start of an epoch is no transaction, and has the state after the last one.
            let last = listing.logs.iter().filter_map(|file| Some(file.remote()?.last_zxid()));
            let end = last.filter(|&zxid| zxid <= run.last.zxid).max().unwrap_or(start).max(start);
            loaded.extend(replay(start, end)?.report.base.map(|base| base.path));
            unproven.retain(|base| !loaded.contains(&self.name_of(base).into()));
        }
        for base in unproven {
            unless_bad(self.prove(base), faults)?;
        }
        Ok(runs)
    }
}
