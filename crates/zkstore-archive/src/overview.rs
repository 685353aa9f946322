//! What an archive holds, from a listing and its unmerged logs.

use zkstore_format::Zxid;

use crate::branch::{Branch, BranchStep};
use crate::catalog::Catalog;
use crate::coverage::CoveredRange;
use crate::error::unless_bad;
use crate::{Archive, Error, Position};

/// One course of history.
#[derive(Debug)]
#[non_exhaustive]
pub struct Timeline {
    /// Its number. The highest is the present one.
    pub number: u32,
    /// Its parent, and the last transaction that the two share.
    pub fork: Option<(u32, Zxid)>,
    /// The states that can be restored, with those of its ancestors, oldest first.
    pub runs: Vec<Run>,
    /// The objects that it lacks. If one that had to be read is damaged, just that, and no runs are known.
    pub faults: Vec<Error>,
    /// Whether its latest state can be restored.
    pub has_latest: bool,
    /// When its last transaction was made, in milliseconds since 1970. A timestamp from the future does not count.
    pub last_time: Option<i64>,
    /// The time up to which it is known to have every transaction.
    pub complete_until: Option<i64>,
    /// Its own snapshots and logs, in the order of their zxids.
    pub objects: Vec<Object>,
}

/// Consecutive states that can be restored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The first. Its time is that of the next transaction, if its own is unknown.
    pub first: Position,
    /// The last.
    pub last: Position,
    /// Whether states may be missing between the run before and this one.
    pub follows_gap: bool,
}

/// A snapshot or a log in the archive.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// It starts below the archive's URL.
    pub key: String,
    /// Whether it is a snapshot.
    pub is_snapshot: bool,
    /// The zxid of a snapshot, or the one after which a log begins.
    pub zxid: Zxid,
    /// In bytes, compressed.
    pub size: u64,
}

impl Archive {
    /// Every timeline, oldest first. It finds each missing object, but only [`Archive::verify`] reads them all.
    pub fn timelines(&self) -> Result<Vec<Timeline>, Error> {
        let list = |catalog: &Catalog| {
            self.chosen_branch(catalog)?;
            catalog.living().map(|number| self.timeline(catalog, number)).collect()
        };
        let has_missed = |all: &Vec<Timeline>| all.iter().any(Timeline::has_missed);
        self.despite_changes(list, has_missed)
    }

    /// The latest state of the timeline that the URL names.
    pub fn end(&self) -> Result<Position, Error> {
        let end = |catalog: &Catalog| self.tip(&self.chosen_branch(catalog)?);
        self.despite_changes(end, |_| false)
    }

    pub(crate) fn timeline(&self, catalog: &Catalog, number: u32) -> Result<Timeline, Error> {
        let branch = self.branch(catalog, number)?;
        let mut timeline = Timeline {
            number,
            fork: self.fork_of(number)?.map(|fork| (fork.parent, fork.zxid)),
            runs: Vec::new(),
            faults: Vec::new(),
            has_latest: false,
            last_time: None,
            complete_until: None,
            objects: branch.own_objects(),
        };
        let read = self.coverage(&branch).and_then(|all| Ok((self.runs(&branch, &all)?, all)));
        let Some((runs, coverage)) = unless_bad(read, &mut timeline.faults)? else {
            return Ok(timeline);
        };
        let is_whole =
            |last: &CoveredRange| last.base.is_some() && branch.missing_end(last.last).is_none();
        timeline.has_latest = coverage.last().is_some_and(is_whole);
        if timeline.has_latest {
            let tip = self.dated_tip(&branch)?;
            timeline.last_time = self.last_time(catalog, &branch, tip);
            timeline.complete_until = self.complete_until(catalog, &branch, tip);
        } else {
            timeline.last_time = runs.last().and_then(|run| run.last.time);
            timeline.complete_until = timeline.last_time;
        }
        (timeline.runs, timeline.faults) = (runs, branch.missing(&coverage));
        Ok(timeline)
    }

    pub(crate) fn runs(
        &self,
        branch: &Branch,
        coverage: &[CoveredRange],
    ) -> Result<Vec<Run>, Error> {
        let (mut runs, mut follows_gap) = (Vec::<Run>::new(), false);
        for covered in coverage {
            follows_gap |= covered.follows_gap() || covered.base != Some(covered.first);
            let Some(first) = covered.base else { continue };
            let last = self.end_of_step(&covered.last_step)?;
            match runs.last_mut() {
                Some(run) if run.last.zxid == first => run.last = last,
                previous => {
                    let follows_gap = follows_gap && previous.is_some();
                    runs.push(Run { first: self.timed(branch, first, last)?, last, follows_gap })
                }
            }
            follows_gap = false;
        }
        Ok(runs)
    }

    /// Finds a time for the first state of a run that ends at `last`.
    fn timed(&self, branch: &Branch, zxid: Zxid, last: Position) -> Result<Position, Error> {
        if zxid == last.zxid {
            return Ok(last);
        }
        let known = self.memory().run_starts.get(&(branch.timeline, zxid)).copied();
        let named = branch.times().find(|&(named, _)| named == zxid).map(|(_, time)| time);
        let time = match named.map(Some).or(known) {
            Some(time) => time,
            None => self.txns_after(branch, zxid.previous(), 1)?.pop().map(|next| next.time),
        };
        self.memory().run_starts.insert((branch.timeline, zxid), time);
        Ok(Position { zxid, time: time.filter(|&time| time > 0) })
    }
}

impl Timeline {
    pub(crate) fn has_missed(&self) -> bool {
        self.faults.iter().any(Error::is_missing)
    }
}

impl Branch {
    fn own_objects(&self) -> Vec<Object> {
        let bases = self.bases.iter().filter(|base| base.timeline == self.timeline);
        let logs = self
            .steps
            .iter()
            .filter_map(BranchStep::log)
            .filter(|log| log.timeline == self.timeline);
        let object = |key: String, is_snapshot, zxid, size| Object { key, is_snapshot, zxid, size };
        let bases = bases.map(|base| object(base.to_string(), true, base.zxid, base.size));
        let logs = logs.map(|log| object(log.to_string(), false, log.after.zxid, log.size));
        let mut objects: Vec<Object> = bases.chain(logs).collect();
        objects.sort_by_key(|object| object.zxid);
        objects
    }
}
