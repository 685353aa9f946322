//! From a part of a branch to a source that any restore can read.

mod plan;
mod remote;
mod tail;

use std::path::PathBuf;

use zkstore_format::Zxid;
use zkstore_fs::{Listing, Readable};
use zkstore_restore::{RemoteFiles, Restored, Selection, Source, restore};

use crate::branch::{Branch, BranchStep};
use crate::catalog::Catalog;
use crate::error::unless_bad;
use crate::key::Base;
use crate::{Archive, Error};
pub(crate) use plan::{Plan, ZxidRange};
pub use tail::{News, Tail};

const END: Zxid = Zxid(u64::MAX);

/// One end of what is to be fetched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// The oldest state.
    Start,
    /// The state after this transaction.
    Zxid(Zxid),
    /// The state at this time, in milliseconds since 1970.
    Time(i64),
    /// The latest state.
    End,
}

/// A part of an archive's history. It may have a little more at both ends.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// It downloads snapshots and large logs while they are read, and fails if one of those is bad.
    pub source: Source,
    /// The timeline that it shows.
    pub timeline: u32,
    /// The zxid at which its last log or snapshot ends.
    pub end: Zxid,
    /// The objects that it needs and are known to be damaged or missing, or an [`Error::Ended`]. **It lacks what they held.**
    pub faults: Vec<Error>,
    /// The recorded gaps in it, each as the zxids on its two sides.
    pub gaps: Vec<(Zxid, Zxid)>,
    /// The timelines that were rolled back, and that have another state for the time at which it begins.
    pub left_behind: Vec<u32>,
}

impl Fetched {
    /// Its source, unless it has a fault.
    pub fn whole(self) -> Result<Source, Error> {
        self.faults.into_iter().next().map_or(Ok(self.source), Err)
    }

    fn has_missed(&self) -> bool {
        self.faults.iter().any(Error::is_missing)
    }
}

impl Archive {
    /// What restores every state from `from` to `until`. It writes no file.
    pub fn fetch(&self, from: Point, until: Point) -> Result<Fetched, Error> {
        self.fetch_points(from, until, true)
    }

    /// Like [`Archive::fetch`], but only the transactions.
    pub fn fetch_logs(&self, from: Point, until: Point) -> Result<Fetched, Error> {
        self.fetch_points(from, until, false)
    }

    fn fetch_points(&self, from: Point, until: Point, has_states: bool) -> Result<Fetched, Error> {
        let fetch = |catalog: &Catalog| {
            self.fetch_from(catalog, &self.chosen_branch(catalog)?, from, until, has_states)
        };
        self.despite_changes(fetch, Fetched::has_missed)
    }

    fn fetch_from(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        from: Point,
        until: Point,
        has_states: bool,
    ) -> Result<Fetched, Error> {
        let zxids = |point: Point| match point {
            Point::Start => Ok((Zxid::ZERO, Zxid::ZERO)),
            Point::Zxid(zxid) => Ok((zxid, zxid)),
            Point::Time(time) => self
                .around(branch, time)
                .map(|(before, after)| (before, after.map_or(END, Zxid::previous))),
            Point::End => Ok((END, END)),
        };
        let has_first = !has_states || matches!(from, Point::Time(_));
        let first = zxids(from)?;
        let last = if until == from { first } else { zxids(until)? };
        let range = ZxidRange { from: first.0, until: last.1, has_states, has_first };
        if has_states && range.until < branch.oldest && until != Point::Start {
            return Err(Error::NotThere(format!(
                "that is before the archive's oldest state, which is {}",
                branch.oldest
            )));
        }
        let Plan { mut listing, mut faults, gaps, end, .. } = Plan::new(self, branch, range, &[])?;
        let (known_faults, mut left_behind) = (faults.len(), Vec::new());
        if let (Point::Time(time), []) = (from, &faults[..]) {
            left_behind = self.left_behind_at(catalog, branch, time)?;
            match self.check_complete_at(catalog, branch, time) {
                Err(ended @ Error::Ended { .. }) => {
                    listing.is_partial = has_states;
                    faults.push(ended);
                }
                checked => checked?,
            }
        }
        if has_states {
            listing.remote_epochs = self.epochs(catalog, branch, range, &listing)?;
        }
        let timeline = branch.timeline;
        let source = self.source(listing, timeline, range, known_faults);
        Ok(Fetched { source, timeline, end, faults, gaps, left_behind })
    }

    /// Another base stands in for a bad one, unless that brings more faults than were known.
    fn source(
        &self,
        listing: Listing,
        timeline: u32,
        range: ZxidRange,
        known_faults: usize,
    ) -> Source {
        let archive = self.clone();
        let without = move |bad: &[PathBuf]| {
            // The base may have expired meanwhile, so the archive is listed again.
            let plan = |catalog: &Catalog| {
                Plan::new(&archive, &archive.branch(catalog, timeline)?, range, bad)
            };
            let plan = archive
                .despite_changes(plan, |plan| plan.faults.iter().any(Error::is_missing))
                .ok()?;
            (plan.faults.len() <= known_faults).then_some(plan.listing)
        };
        Source::Remote(RemoteFiles::new(listing, without))
    }

    pub(crate) fn whole_state_at(&self, branch: &Branch, zxid: Zxid) -> Result<Restored, Error> {
        self.state_holding(branch, zxid, Selection::default().subtree("/"))
    }

    pub(crate) fn state_holding(
        &self,
        branch: &Branch,
        zxid: Zxid,
        mut selection: Selection,
    ) -> Result<Restored, Error> {
        let (mut bad, mut first_failure) = (Vec::new(), None);
        loop {
            let mut plan = Plan::new(self, branch, ZxidRange::of_states(zxid, zxid), &bad)?;
            if let Some(fault) = plan.faults.drain(..).next() {
                return Err(first_failure.unwrap_or(fault));
            }
            let outcome = restore(&plan.listing, &self.restoring().at(zxid), &mut selection);
            let unusable = zkstore_restore::unusable_snapshots(&outcome);
            match plan.take_failure() {
                Some(failure) if failure.is_bad_object() && !unusable.is_empty() => {
                    bad.extend(unusable);
                    first_failure.get_or_insert(failure);
                }
                Some(failure) => return Err(failure),
                None => {
                    return outcome.map_err(|error| Error::DoesNotRestore {
                        timeline: branch.timeline,
                        why: error.to_string(),
                    });
                }
            }
        }
    }

    /// Restores the state of a base, in a tree that may hold few nodes.
    pub(crate) fn prove(&self, base: &Base) -> Result<Restored, Error> {
        let mut plan = Plan::of_base(self, *base);
        let outcome =
            restore(&plan.listing, &self.restoring().at(base.zxid), &mut Selection::default());
        plan.take_failure().map_or(Ok(()), Err)?;
        plan.bad_objects()?.pop().map_or(Ok(()), Err)?;
        outcome.map_err(|error| {
            let cause = error.skipped.first().map_or(error.to_string(), ToString::to_string);
            Error::Damaged { key: base.to_string(), why: cause }
        })
    }

    /// The accepted and the current epoch. A rollback must start an epoch above all that the archive has
    /// seen, and not just above this range.
    fn epochs(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        range: ZxidRange,
        listing: &Listing,
    ) -> Result<Option<[u32; 2]>, Error> {
        let files = listing.snapshots.iter().chain(&listing.logs);
        let current =
            files.filter_map(|file| Some(file.remote()?.last_zxid().epoch())).max().unwrap_or(0);
        let mut accepted = current;
        for timeline in
            catalog.living().filter(|&timeline| timeline != branch.timeline || range.until != END)
        {
            let steps = catalog.timelines[&timeline].steps(END);
            // Only the present can have an epoch that began inside its last log and is the highest.
            let end = match Some(timeline) == catalog.present() {
                true => unless_bad(self.end_of_steps(&steps), &mut Vec::new())?.flatten(),
                false => None,
            };
            accepted = accepted.max(
                end.or(steps.last().map(BranchStep::position)).map_or(0, |end| end.zxid.epoch()),
            );
        }
        Ok((accepted > 0).then_some([accepted, current]))
    }
}
