//! The rules of retention: a function of a listing and of evidence, which touches no file.
//!
//! They look for the *floor*, the newest good snapshot that satisfies the policy. Everything from
//! it on is kept, good or not. Without a floor nothing is deleted. Names say which logs lie below
//! the floor, but only its content condemns one.

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};
use zkstore_log::ErrorKind;
use zkstore_snapshot::Summary;

use crate::evidence::{Age, Evidence, note_failure};
use crate::{Error, Note, Reason};

/// A reason for each snapshot and each log, in the listing's order.
pub(crate) struct Decision {
    pub(crate) snapshots: Vec<Reason>,
    pub(crate) logs: Vec<Reason>,
    /// The snapshots that proved good, newest first.
    pub(crate) good: Vec<DataFile>,
    pub(crate) notes: Vec<Note>,
}

/// Keeps `count` good snapshots, and every state from the zxid `horizon` on.
pub(crate) fn decide(
    listing: &Listing,
    count: usize,
    horizon: Option<Zxid>,
    evidence: &dyn Evidence,
) -> Result<Decision, Error> {
    let decision = Decision {
        snapshots: vec![Reason::Precaution; listing.snapshots.len()],
        logs: vec![Reason::Precaution; listing.logs.len()],
        good: Vec::new(),
        notes: Vec::new(),
    };
    let mut search = Search { listing, count, horizon, evidence, decision, is_broken: false };
    let floor = search.find_floor()?;
    let mut decision = search.decision;
    if let Some(floor) = floor {
        let older = listing.snapshots.partition_point(|snapshot| snapshot.zxid < floor);
        decision.snapshots[..older].fill(Reason::Superseded);
        decision.logs.fill(Reason::Needed);
        for (log, reason) in logs_below(listing, floor).iter().zip(&mut decision.logs) {
            let note = match evidence.age(log, floor)? {
                Age::Older => None,
                Age::Newer(zxid) => Some(Note::NewerLog(log.path.clone(), zxid)),
                Age::Unknown => Some(Note::UndatedLog(log.path.clone())),
            };
            *reason = if note.is_some() { Reason::Precaution } else { Reason::Covered };
            decision.notes.extend(note);
        }
    }
    match (listing.snapshots.is_empty(), listing.logs.is_empty()) {
        (true, false) => decision.notes.push(Note::NoSnapshot),
        (false, true) => decision.notes.push(Note::NoLogs),
        _ => {}
    }
    Ok(decision)
}

/// The logs before the one in which ZooKeeper starts to replay after `floor`.
fn logs_below(listing: &Listing, floor: Zxid) -> &[DataFile] {
    &listing.logs[..listing.logs.partition_point(|log| log.zxid <= floor).saturating_sub(1)]
}

/// How many states these snapshots hold: `snapshot.5` and `snapshot.5.gz` are one.
fn distinct(snapshots: &[DataFile]) -> usize {
    snapshots.chunk_by(|one, other| one.zxid == other.zxid).count()
}

struct Search<'a> {
    listing: &'a Listing,
    count: usize,
    horizon: Option<Zxid>,
    evidence: &'a dyn Evidence,
    decision: Decision,
    /// Whether history has a break somewhere after the snapshot last looked at.
    is_broken: bool,
}

impl Search<'_> {
    fn find_floor(&mut self) -> Result<Option<Zxid>, Error> {
        let mut why_more = Reason::InPeriod;
        // The floor's name can be no later than this.
        let mut ceiling = self.horizon;
        for (index, snapshot) in self.listing.snapshots.iter().enumerate().rev() {
            let has_enough = distinct(&self.decision.good) >= self.count;
            self.decision.snapshots[index] = if has_enough { why_more } else { Reason::Counted };
            if has_enough && ceiling.is_some_and(|ceiling| snapshot.zxid > ceiling) {
                continue;
            }
            let Some(summary) = self.examine(index, snapshot)? else { continue };
            self.decision.good.push(snapshot.clone());

            // A directory that has yet to collect `count` snapshots can still spare its first logs.
            let good = &self.decision.good;
            let has_enough =
                distinct(good) >= self.count || good.len() == self.listing.snapshots.len();
            if !has_enough || !self.serves_period(&summary) {
                continue;
            }
            let Some(log) = self.detour(snapshot.zxid)? else { return Ok(Some(snapshot.zxid)) };
            (why_more, ceiling) = (Reason::Fallback, Some(log.previous()));
        }
        let good = distinct(&self.decision.good);
        if good < self.count.min(distinct(&self.listing.snapshots))
            && self.decision.notes.iter().any(Note::is_warning)
        {
            self.decision.notes.push(Note::TooFewGood(good));
        }
        Ok(None)
    }

    /// The snapshot's summary if it leads to a true state. If not, records why.
    fn examine(&mut self, index: usize, snapshot: &DataFile) -> Result<Option<Summary>, Error> {
        let summary = match self.evidence.verify(snapshot)? {
            Ok(summary) => summary,
            Err(error) => {
                let note = note_failure(self.listing, error);
                let reason = match &note {
                    Note::BadSnapshot(error) if error.is_damage() => Reason::Damaged,
                    Note::BadSnapshot(_) => Reason::Unreadable,
                    _ => Reason::Unfinished,
                };
                return Ok(self.reject(index, reason, note));
            }
        };
        if let Some((zxid, digest)) = summary.digest()
            && self.evidence.logged_digest(zxid)?.is_some_and(|logged| logged != digest)
        {
            let note = Note::ForeignSnapshot(snapshot.path.clone(), zxid);
            return Ok(self.reject(index, Reason::Foreign, note));
        }
        let logs_end = self.follow_logs(&summary)?;
        if logs_end < summary.reach {
            self.is_broken = true;
            let note =
                Note::Uncovered { snapshot: snapshot.path.clone(), reach: summary.reach, logs_end };
            return Ok(self.reject(index, Reason::Uncovered, note));
        }
        Ok(Some(summary))
    }

    fn reject(&mut self, index: usize, reason: Reason, note: Note) -> Option<Summary> {
        self.decision.snapshots[index] = reason;
        self.decision.notes.push(note);
        None
    }

    /// How far the logs lead from a snapshot. Those after the next good one were read already.
    fn follow_logs(&mut self, summary: &Summary) -> Result<Zxid, Error> {
        let next_good = self.decision.good.last().map(|next| next.zxid);
        let goal = next_good.map(|next| next.max(summary.reach));
        let trail = self.evidence.follow(summary.zxid, goal)?;
        let note = match trail.broken {
            Some(error) if next_good.is_some() && matches!(error.kind, ErrorKind::Gap { .. }) => {
                Some(Note::CoveredGap(error))
            }
            Some(error) => Some(Note::BrokenLogs(error)),
            // Counter 0 names the start of an epoch, which is no transaction.
            None if next_good.is_none() => (self.listing.snapshots.iter())
                .rfind(|later| later.zxid > trail.end && later.zxid.counter() != 0)
                .map(|later| Note::EndsEarly(later.path.clone())),
            None => None,
        };
        if let Some(note) = note {
            self.is_broken = true;
            // Several snapshots may run into the same break.
            let text = note.to_string();
            if !self.decision.notes.iter().any(|known| known.to_string() == text) {
                self.decision.notes.push(note);
            }
        }
        Ok(trail.end)
    }

    /// Whether a snapshot is known to hold nothing after the horizon.
    fn serves_period(&self, summary: &Summary) -> bool {
        let Some(horizon) = self.horizon else { return true };
        // One that does not say where it ends was finished before the next was begun.
        let next = self.listing.snapshots.iter().find(|next| next.zxid > summary.zxid);
        summary.reach <= horizon
            && (summary.is_bounded() || next.is_some_and(|next| next.zxid <= horizon))
    }

    /// The name of the oldest log that `floor` would condemn though it may lead past a break. Only
    /// a log that overlaps later ones can: any other route runs into the same break.
    fn detour(&self, floor: Zxid) -> Result<Option<Zxid>, Error> {
        if self.is_broken {
            for log in logs_below(self.listing, floor) {
                if self.evidence.age(log, floor)? != Age::Older {
                    return Ok(Some(log.zxid));
                }
            }
        }
        Ok(None)
    }
}
