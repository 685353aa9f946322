//! Which states of a branch its objects lead to, and where they fall short.

use zkstore_format::Zxid;

use crate::branch::{Branch, BranchStep};
use crate::key::{Base, LogObject, RunStart};
use crate::{Archive, Error};

/// Steps that follow each other with nothing missing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct CoveredRange {
    pub(crate) first: Zxid,
    pub(crate) last: Zxid,
    /// The place of its first step in the branch.
    pub(crate) index: usize,
    /// The step that comes furthest.
    pub(crate) last_step: BranchStep,
    /// The start that it begins with, if it has one.
    pub(crate) start: Option<RunStart>,
    /// Where the steps before it end, if there are any.
    pub(crate) after: Option<Zxid>,
    /// The zxid of its oldest base. No earlier state of it can be restored.
    pub(crate) base: Option<Zxid>,
}

impl CoveredRange {
    /// Whether logs that were once there are gone before it.
    pub(crate) fn follows_hole(&self) -> bool {
        let was_reached = self.start.map_or(Some(self.first), |start| start.after);
        self.after.is_some() && self.after < was_reached
    }

    /// Whether transactions may be missing before it, for any reason.
    pub(crate) fn follows_gap(&self) -> bool {
        let is_whole = self.start.is_some_and(|start| !start.is_gap && start.after.is_some());
        self.after.is_some() && (self.follows_hole() || !is_whole)
    }
}

impl Archive {
    /// Oldest first, and never empty. It reads each log whose end no listing shows.
    pub(crate) fn coverage(&self, branch: &Branch) -> Result<Vec<CoveredRange>, Error> {
        let mut coverage: Vec<CoveredRange> = Vec::new();
        for (index, &step) in branch.steps.iter().enumerate() {
            let begins = step.position().zxid.max(branch.oldest);
            let (start, end) = match step {
                BranchStep::Start(start) => (Some(start), start.zxid),
                BranchStep::Log { log, until } => (None, self.last_in(&log)?.min(until)),
            };
            // A new timeline's start leaves the parent's state, even under the same zxid.
            let goes_on = |covered: &&mut CoveredRange| {
                covered.last >= begins
                    && start.is_none_or(|start| start.timeline == covered.last_step.timeline())
            };
            match coverage.last_mut().filter(goes_on) {
                Some(covered) if end > covered.last => {
                    (covered.last, covered.last_step) = (end, step)
                }
                Some(_) => {}
                // It has expired, and is only left to tell a time.
                None if end < branch.oldest => {}
                None => coverage.push(CoveredRange {
                    first: begins,
                    last: end,
                    index,
                    last_step: step,
                    start,
                    after: coverage.last().map(|covered| covered.last),
                    base: None,
                }),
            }
        }
        // The state at a floor is there even if the logs after it are not.
        if let Some(first) = coverage.first_mut().filter(|first| first.first > branch.oldest) {
            let zxid = branch.oldest;
            let start = RunStart { timeline: branch.root(), zxid, after: None, is_gap: false };
            first.after = Some(zxid);
            let last_step = BranchStep::Start(start);
            let floor = CoveredRange { first: zxid, last: zxid, index: 0, last_step, ..*first };
            coverage.insert(0, CoveredRange { start: None, after: None, ..floor });
        }
        for covered in &mut coverage {
            let own = covered.start.map_or(0, |start| start.timeline);
            let is_inside = |base: &&Base| {
                (covered.first..=covered.last).contains(&base.zxid)
                    && (own..=covered.last_step.timeline()).contains(&base.timeline)
            };
            covered.base = branch.bases.iter().find(is_inside).map(|base| base.zxid);
        }
        match coverage.is_empty() {
            true => Err(LogObject::missing(branch.timeline, branch.oldest)),
            false => Ok(coverage),
        }
    }
}

impl Branch {
    /// The objects that it should have, and lacks.
    pub(crate) fn missing(&self, coverage: &[CoveredRange]) -> Vec<Error> {
        let mut missing = Vec::new();
        if self.lacks_its_start() {
            missing.push(Error::Missing(format!("{:08}/log/....start", self.root())));
        }
        for covered in coverage {
            let hole = covered.after.filter(|_| covered.follows_hole());
            missing.extend(hole.map(|after| self.missing_after(after)));
            let needs_base = covered.start.is_some() || covered.after.is_none();
            if needs_base && covered.base != Some(covered.first) {
                missing.push(Base::missing(self.owner_of_base(covered), covered.first));
            }
        }
        missing.extend(coverage.last().and_then(|last| self.missing_end(last.last)));
        missing
    }

    /// Whether its oldest objects are gone, though they have not expired.
    pub(crate) fn lacks_its_start(&self) -> bool {
        !self.has_floor && self.steps.first().is_some_and(|step| step.log().is_some())
    }

    /// A sign of life that names a later zxid than the `last` shows that the newest objects are gone.
    pub(crate) fn missing_end(&self, last: Zxid) -> Option<Error> {
        (self.signed_up_to > last).then(|| self.missing_after(last))
    }

    pub(crate) fn missing_after(&self, zxid: Zxid) -> Error {
        LogObject::missing(self.owner_of(zxid.next()), zxid)
    }

    /// The timeline that should have a base at the start of this range.
    pub(crate) fn owner_of_base(&self, covered: &CoveredRange) -> u32 {
        covered.start.map_or(self.owner_of(covered.first), |start| start.timeline)
    }
}
