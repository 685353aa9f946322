//! The rules of retention: what a purge keeps, given what the history says of each file.
//!
//! They look for the *floor*, the newest good snapshot that satisfies the policy. Everything from
//! it on is kept, good or not. Without a floor nothing is deleted. Names say which logs lie below
//! the floor, but only its content condemns one.

use zkstore_format::{Compression, Zxid};
use zkstore_fs::{DataFile, Listing};
use zkstore_history::{Age, covers_gap};
use zkstore_log::ErrorKind;
use zkstore_snapshot::Summary;

use crate::live::is_being_logged;
use crate::survey::Survey;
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
    survey: &Survey<'_>,
    count: usize,
    horizon: Option<Zxid>,
) -> Result<Decision, Error> {
    let listing = survey.listing();
    let decision = Decision {
        snapshots: vec![Reason::Precaution; listing.snapshots.len()],
        logs: vec![Reason::Precaution; listing.logs.len()],
        good: Vec::new(),
        notes: Vec::new(),
    };
    let mut search = FloorSearch {
        listing,
        count,
        horizon,
        survey,
        decision,
        is_broken: false,
        last_break: None,
    };
    let floor = search.find_floor()?;
    let mut decision = search.decision;
    if let Some(floor) = floor {
        let older = listing.snapshots.partition_point(|snapshot| snapshot.zxid < floor);
        decision.snapshots[..older].fill(Reason::Superseded);
        keep_later_content(survey, older, &mut decision);
        decision.logs.fill(Reason::Needed);
        for (index, log) in logs_below(listing, floor).iter().enumerate() {
            let note = match survey.age(index, floor)? {
                Age::Older => None,
                Age::Newer(zxid) => Some(Note::NewerLog { log: log.path.clone(), zxid }),
                Age::Unknown => Some(Note::UndatedLog(log.path.clone())),
            };
            // No server has given it such a name, so somebody means to keep it.
            let is_packed = log.path.extension().is_some_and(|suffix| suffix == "gz");
            decision.logs[index] =
                if note.is_some() || is_packed { Reason::Precaution } else { Reason::Covered };
            decision.notes.extend(note);
        }
        keep_replaced_tree(survey, &mut decision);
    }
    match (listing.snapshots.is_empty(), listing.logs.is_empty()) {
        (true, false) => decision.notes.push(Note::NoSnapshot),
        (false, true) => decision.notes.push(Note::NoLogs),
        _ => {}
    }
    Ok(decision)
}

/// Keeps those of the `older` snapshots that hold more than the logs and the newer snapshots do.
fn keep_later_content(survey: &Survey<'_>, older: usize, decision: &mut Decision) {
    let newest_good = decision.good.first().map(|snapshot| snapshot.zxid);
    let present = survey.history.last_logged().max(newest_good).unwrap_or_default();
    for (index, snapshot) in survey.listing().snapshots[..older].iter().enumerate() {
        if let Some(zxid) = survey.history.shown_by(index, present) {
            decision.snapshots[index] = Reason::Precaution;
            decision.notes.push(Note::NewerSnapshot { snapshot: snapshot.path.clone(), zxid });
        }
    }
}

/// Keeps all up to a snapshot that replaced the tree or a part of it, and that snapshot, which is the sign of it.
fn keep_replaced_tree(survey: &Survey<'_>, decision: &mut Decision) {
    let Some(latest) = survey.history.last_replacement() else { return };
    let listing = survey.listing();
    let snapshots = listing.snapshots.iter().zip(&mut decision.snapshots);
    let files = snapshots.chain(listing.logs.iter().zip(&mut decision.logs));
    for (_, reason) in files.filter(|(file, _)| file.zxid <= latest.snapshot.zxid) {
        if matches!(reason, Reason::Superseded | Reason::Covered) {
            *reason = Reason::Precaution;
        }
    }
    let path = &latest.snapshot.path;
    decision.notes.retain(
        |note| !matches!(note, Note::ForeignSnapshot { snapshot: other, .. } if other == path),
    );
    decision.notes.push(Note::Replaced { snapshot: path.clone(), logs_end: latest.logs_end });
}

/// The logs before the one in which ZooKeeper starts to replay after `floor`.
fn logs_below(listing: &Listing, floor: Zxid) -> &[DataFile] {
    &listing.logs[..listing.logs.partition_point(|log| log.zxid <= floor).saturating_sub(1)]
}

/// How many states these snapshots hold: `snapshot.5` and `snapshot.5.gz` are one.
fn distinct(snapshots: &[DataFile]) -> usize {
    snapshots.chunk_by(|one, other| one.zxid == other.zxid).count()
}

struct FloorSearch<'a> {
    listing: &'a Listing,
    count: usize,
    horizon: Option<Zxid>,
    survey: &'a Survey<'a>,
    decision: Decision,
    /// Whether history has a break somewhere after the snapshot last looked at.
    is_broken: bool,
    /// Where the logs ended at the break that was noted last.
    last_break: Option<Zxid>,
}

impl FloorSearch<'_> {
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
        let summary = match self.survey.examine(snapshot)? {
            Ok(summary) => summary,
            Err(note) => {
                let reason = match &note {
                    Note::BadSnapshot(error) if error.is_damage() => Reason::Damaged,
                    Note::BadSnapshot(_) => Reason::Unreadable,
                    Note::ForeignSnapshot { .. } => Reason::Foreign,
                    _ => Reason::Unfinished,
                };
                return Ok(self.reject(index, reason, note));
            }
        };
        if summary.compression != Compression::by_suffix(&snapshot.path) {
            self.decision.snapshots[index] = Reason::WrongSuffix;
            let has_twin = self
                .listing
                .snapshots
                .iter()
                .any(|other| other.zxid == snapshot.zxid && other != snapshot);
            self.decision
                .notes
                .extend((!has_twin).then(|| Note::WrongSuffix(snapshot.path.clone())));
            return Ok(None);
        }
        let (logs_end, is_whole) = self.follow_logs(&summary)?;
        if logs_end < summary.reach {
            self.is_broken = true;
            let (snapshot, reach) = (snapshot.path.clone(), summary.reach);
            let note = match is_whole && is_being_logged(self.survey.layout, self.listing) {
                true => Note::AheadOfLog(snapshot),
                false => Note::Uncovered { snapshot, reach, logs_end },
            };
            return Ok(self.reject(index, Reason::Uncovered, note));
        }
        Ok(Some(summary))
    }

    fn reject(&mut self, index: usize, reason: Reason, note: Note) -> Option<Summary> {
        self.decision.snapshots[index] = reason;
        self.decision.notes.push(note);
        None
    }

    /// How far the logs lead from a snapshot, and whether they do so with no break. Those after the
    /// next good one were read already.
    fn follow_logs(&mut self, summary: &Summary) -> Result<(Zxid, bool), Error> {
        let next_good = self.decision.good.last().map(|next| next.zxid);
        let goal = next_good.map(|next| next.max(summary.reach));
        let (end, broken) = self.survey.follow(summary.zxid, goal)?;
        let is_whole = broken.is_none();
        let is_covered = |error: &zkstore_log::Error| match error.kind {
            ErrorKind::Gap { found, .. } => {
                self.decision.good.iter().any(|good| covers_gap(good.zxid, found))
            }
            _ => false,
        };
        let note = match broken {
            Some(error) if is_covered(&error) => Some(Note::CoveredGap(error)),
            Some(error) => Some(Note::BrokenLogs(error)),
            None if next_good.is_none() => (self.survey.history.named_after(end, None))
                .filter(|_| !is_being_logged(self.survey.layout, self.listing))
                .map(|later| Note::EndsEarly(later.path.clone())),
            None => None,
        };
        if let Some(note) = note {
            self.is_broken = true;
            // Several snapshots may run into the same break.
            if self.last_break.replace(end) != Some(end) {
                self.decision.notes.push(note);
            }
        }
        Ok((end, is_whole))
    }

    /// Whether a snapshot is known to hold nothing after the horizon.
    fn serves_period(&self, summary: &Summary) -> bool {
        let Some(horizon) = self.horizon else { return true };
        let bound = self.survey.history.upper_bound(summary);
        summary.reach <= horizon && bound.is_some_and(|bound| bound <= horizon)
    }

    /// The name of the oldest log below `floor` that may lead past a break in the later logs. A server
    /// goes by names, and reads that log only when it starts from a snapshot that is as old.
    fn detour(&self, floor: Zxid) -> Result<Option<Zxid>, Error> {
        let older = logs_below(self.listing, floor);
        for (index, log) in older.iter().enumerate() {
            let leads_past = match self.survey.age(index, floor)? {
                Age::Older => false,
                _ if self.is_broken => true,
                Age::Newer(_) => self.has_damage_after(older.len()),
                Age::Unknown => false,
            };
            if leads_past {
                return Ok(Some(log.zxid));
            }
        }
        Ok(None)
    }

    fn has_damage_after(&self, first: usize) -> bool {
        (first..self.listing.logs.len()).any(|log| self.survey.history.is_damaged(log))
    }
}
