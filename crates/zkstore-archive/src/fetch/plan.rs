//! Choosing the objects for a range of a branch, and listing them as a server's files.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing, NoLogs};

use super::remote::{Content, Downloads, RemoteObject};
use crate::branch::{Branch, BranchStep};
use crate::error::unless_bad;
use crate::key::{Base, LogObject, RunStart};
use crate::log_object::{LARGE_BYTES, Unpacker};
use crate::{Archive, Error};

/// A keeper may merge a small log away at any time, so the newest of those are read at once and held.
const MOST_HELD_BYTES: u64 = 32 << 20;

/// A part of a branch, in zxids.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ZxidRange {
    pub(crate) from: Zxid,
    pub(crate) until: Zxid,
    pub(crate) has_states: bool,
    /// Whether the transaction `from` itself is wanted, and not just the state after it.
    pub(crate) has_first: bool,
}

impl ZxidRange {
    pub(crate) fn of_states(from: Zxid, until: Zxid) -> ZxidRange {
        ZxidRange { from, until, has_states: true, has_first: false }
    }
}

/// The objects that hold a range. Most of them have not been read yet.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) listing: Listing,
    /// The objects that are known to be damaged or missing.
    pub(crate) faults: Vec<Error>,
    pub(crate) gaps: Vec<(Zxid, Zxid)>,
    pub(crate) end: Zxid,
    objects: Vec<RemoteObject>,
    downloads: Arc<Downloads>,
}

impl Plan {
    /// It uses none of the `bad` bases, which are named as in its listing.
    pub(crate) fn new(
        archive: &Archive,
        branch: &Branch,
        range: ZxidRange,
        bad: &[PathBuf],
    ) -> Result<Plan, Error> {
        let is_usable = |base: &&Base| !bad.contains(&archive.name_of(base).into());
        let mut planner = Planner {
            branch,
            range,
            bases: branch.bases.iter().filter(is_usable).collect(),
            plan: Plan::empty(archive),
            reached: None,
            logged: None,
        };
        planner.add_all()?;
        let mut plan = planner.plan;
        plan.end = planner.reached.map_or(range.from, |(zxid, _)| zxid);
        plan.listing.snapshots.sort();
        plan.listing.logs.sort();
        plan.listing.is_partial = range.has_states && !plan.faults.is_empty();
        Ok(plan)
    }

    pub(crate) fn of_base(archive: &Archive, base: Base) -> Plan {
        let mut plan = Plan::empty(archive);
        plan.add_base(base);
        plan
    }

    /// Lists this base too, unless it has one for that zxid.
    pub(crate) fn offer_base(&mut self, base: Base) {
        if self.listing.snapshots.iter().all(|other| other.zxid != base.zxid) {
            self.add_base(base);
            self.listing.snapshots.sort();
        }
    }

    /// Reads each object that nobody has read yet, and returns all that are damaged or missing.
    pub(crate) fn bad_objects(&mut self) -> Result<Vec<Error>, Error> {
        for object in &self.objects {
            unless_bad(object.verify(), &mut self.faults)?;
        }
        Ok(std::mem::take(&mut self.faults))
    }

    /// The trouble that a reader has had with the storage or with an object.
    pub(crate) fn take_failure(&self) -> Option<Error> {
        self.downloads.failure.lock().take()
    }

    fn empty(archive: &Archive) -> Plan {
        let mut listing = Listing::default();
        listing.no_logs = NoLogs::Expected;
        let downloads = Downloads::new(archive);
        Plan {
            listing,
            faults: Vec::new(),
            gaps: Vec::new(),
            end: Zxid::ZERO,
            objects: Vec::new(),
            downloads,
        }
    }

    /// A timeline's own base takes the place of its parent's.
    fn add_base(&mut self, base: Base) {
        let file = self.add(&base, base.zxid, Content::Base(base), false);
        self.listing.snapshots.retain(|other| other.zxid != base.zxid);
        self.listing.snapshots.push(file);
    }

    fn add(
        &mut self,
        key: &dyn std::fmt::Display,
        zxid: Zxid,
        content: Content,
        is_verified: bool,
    ) -> DataFile {
        let (downloads, is_verified) =
            (Arc::clone(&self.downloads), Arc::new(AtomicBool::new(is_verified)));
        let object = RemoteObject { downloads, content, is_verified, progress: Arc::default() };
        self.objects.push(object.clone());
        DataFile::of_remote(self.downloads.archive.name_of(key), zxid, Arc::new(object))
    }
}

struct Planner<'a> {
    branch: &'a Branch,
    range: ZxidRange,
    bases: Vec<&'a Base>,
    plan: Plan,
    /// History is whole up to here, and this timeline brought it there. `None` at first, and after a fault.
    reached: Option<(Zxid, u32)>,
    /// The last transaction, if the next log goes straight on from it.
    logged: Option<Zxid>,
}

impl Planner<'_> {
    fn add_all(&mut self) -> Result<(), Error> {
        let (branch, range) = (self.branch, self.range);
        let from = if range.has_states { self.first_base() } else { range.from };
        let wants_first = range.has_first && from >= range.from;
        let steps = branch.steps_after(if wants_first { from.previous() } else { from });
        let (wanted, later) = steps
            .split_at(steps.partition_point(|step| step.position().zxid <= range.until.max(from)));
        let small =
            |step: &BranchStep| step.log().map(|log| log.size).filter(|&size| size < LARGE_BYTES);
        let mut small_bytes: u64 = wanted.iter().filter_map(small).sum();
        for step in wanted {
            let is_held = small(step).is_some() && small_bytes <= MOST_HELD_BYTES;
            small_bytes -= small(step).unwrap_or(0);
            match *step {
                BranchStep::Start(start) => self.start_again(&start),
                BranchStep::Log { log, until } => {
                    if unless_bad(self.add_log(log, until, is_held), &mut self.plan.faults)?
                        .is_none()
                    {
                        (self.reached, self.logged) = (None, None);
                    }
                }
            }
        }
        // If it has ended early, only the next step can tell whether an object is missing.
        if let Some((reached, _)) = self.reached.filter(|&(reached, _)| reached < range.until) {
            match later.first() {
                Some(BranchStep::Log { log, .. }) => self.go_on_from(log.after.zxid),
                Some(BranchStep::Start(start)) => self.go_on_to(start),
                None => self.plan.faults.extend(branch.missing_end(reached)),
            }
        }
        // The logs before a rollback lead to another tree, and a restore must know that this is meant.
        let is_listed =
            |zxid: &Zxid| range.has_states && (from..=range.until.max(from)).contains(zxid);
        let mut resumed =
            branch.starts().filter(|start| start.after.is_some()).map(|start| start.zxid);
        self.plan.listing.installed = resumed.rfind(is_listed);
        Ok(())
    }

    /// Adds the newest base that the range can start from, and returns its zxid.
    fn first_base(&mut self) -> Zxid {
        let from = self.branch.oldest.max(self.range.from);
        let Some(&&base) = self.bases.iter().rfind(|base| base.zxid <= from) else {
            self.plan.faults.push(Base::missing(self.branch.root(), self.branch.oldest));
            return from;
        };
        self.plan.add_base(base);
        self.reached = Some((base.zxid, base.timeline));
        base.zxid
    }

    fn start_again(&mut self, start: &RunStart) {
        if self.reached >= Some((start.zxid, start.timeline)) {
            return;
        }
        self.go_on_to(start);
        (self.reached, self.logged) = (Some((start.zxid, start.timeline)), None);
        match self
            .bases
            .iter()
            .find(|base| (base.zxid, base.timeline) == (start.zxid, start.timeline))
        {
            _ if !self.range.has_states => {}
            Some(&&base) => self.plan.add_base(base),
            None => self.plan.faults.push(Base::missing(start.timeline, start.zxid)),
        }
    }

    /// Notes what is missing before a start.
    fn go_on_to(&mut self, start: &RunStart) {
        let before = self.reached.filter(|_| start.is_gap && start.zxid > self.range.from);
        self.plan.gaps.extend(before.map(|(reached, _)| (reached, start.zxid)));
        self.go_on_from(start.after.unwrap_or_default());
    }

    /// Notes a hole before `zxid`.
    fn go_on_from(&mut self, zxid: Zxid) {
        if let Some((reached, _)) = self.reached.filter(|&(reached, _)| reached < zxid) {
            self.plan.faults.push(self.branch.missing_after(reached));
            self.logged = None;
        }
    }

    fn add_log(&mut self, log: LogObject, until: Zxid, is_held: bool) -> Result<(), Error> {
        self.go_on_from(log.after.zxid);
        let after = log.after.zxid.max(self.logged.unwrap_or_default());
        // Within one epoch, the key tells each zxid.
        let listed_end = log.listed_end().filter(|end| end.epoch() == after.epoch() && !is_held);
        let (zxids, end, held) = match listed_end {
            Some(end) => (
                Some((after.next(), end.min(until))).filter(|(first, last)| first <= last),
                end,
                None,
            ),
            None => {
                let bytes = self.plan.downloads.read(&log)?;
                let mut unpacker =
                    Unpacker::new(&self.plan.downloads.archive, &log, Arc::clone(&bytes))?;
                let mut zxids = None;
                while let Some(block) = unpacker.next_block()? {
                    for record in block.of_zxids(after.next()..=until).records() {
                        zxids.get_or_insert((record.zxid(), record.zxid())).1 = record.zxid();
                    }
                }
                (zxids, unpacker.end.zxid, is_held.then_some(bytes))
            }
        };
        self.reached = self.reached.max(Some((end.min(until), log.timeline)));
        if let Some((first, last)) = zxids {
            let content =
                Content::Log { log, held, first, last, follows: self.logged.replace(last) };
            let file = self.plan.add(&log, first, content, listed_end.is_none());
            self.plan.listing.logs.push(file);
        }
        Ok(())
    }
}
