//! Noticing where zxids jump, and which flaws touch the range that was asked for.

use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_log::{Location, Record};

use super::Evidence;
use crate::Flaw;

#[derive(Debug)]
pub(super) struct Continuity {
    wanted: RangeInclusive<Zxid>,
    pub(super) evidence: Evidence,
    next_log: Option<Zxid>,
    /// Whether the present log has been reported for foreign records.
    met_foreign: bool,
    previous: Option<Zxid>,
    /// The greatest zxid so far.
    latest: Option<Zxid>,
    /// Whether a flaw since the previous record explains a jump already.
    interrupted: bool,
    /// Flaws that may yet turn out to lie before the range.
    held: Vec<Flaw>,
}

impl Continuity {
    pub(super) fn new(wanted: RangeInclusive<Zxid>, evidence: Evidence) -> Continuity {
        Continuity {
            wanted,
            evidence,
            next_log: None,
            met_foreign: false,
            previous: None,
            latest: None,
            interrupted: false,
            held: Vec::new(),
        }
    }

    /// Whether the end of the range has been reached.
    pub(super) fn has_arrived(&self) -> bool {
        self.latest.is_some_and(|latest| latest >= *self.wanted.end())
    }

    /// Whether a flaw since the last record already says that transactions are missing.
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    pub(super) fn enter_log(&mut self, next_log: Option<Zxid>) {
        (self.next_log, self.met_foreign) = (next_log, false);
    }

    /// Returns whether the record is part of this history.
    #[inline]
    pub(super) fn meet_record(&mut self, record: &Record<'_>) -> bool {
        let found = record.zxid();
        let is_foreign = self.next_log.is_some_and(|name| found > name)
            && self.previous.is_none_or(|previous| found > previous.next());
        if !is_foreign {
            self.meet_zxid(found, || record.location());
        } else if !std::mem::replace(&mut self.met_foreign, true) {
            self.meet_flaw(Flaw::Foreign { location: record.location(), found });
        }
        !is_foreign
    }

    pub(super) fn meet_flaw(&mut self, flaw: Flaw) {
        self.interrupted |= flaw.hides_transactions();
        if !self.has_arrived() {
            self.held.push(flaw);
        }
    }

    #[inline]
    pub(super) fn meet_zxid(&mut self, found: Zxid, location: impl FnOnce() -> Location) {
        if let Some((previous, after)) = self.previous.zip(self.latest) {
            if found < previous {
                self.meet_flaw(Flaw::Overlap { location: location(), found });
            } else if found > after.next() && !self.interrupted && self.is_gap(after, found) {
                let covers = |snapshot: Zxid| snapshot >= found || found.follows(snapshot);
                let newest = self.evidence.snapshots.last();
                let covered = newest.is_some_and(|s| s.zxid > after && covers(s.zxid));
                self.meet_flaw(Flaw::Gap { location: location(), after, found, covered });
            }
        }
        if found <= *self.wanted.start() && *self.wanted.start() > Zxid::ZERO {
            self.held.clear();
        }
        (self.previous, self.interrupted) = (Some(found), false);
        self.latest = self.latest.max(Some(found));
    }

    /// An epoch may end at any counter, so only a snapshot can show that it went further.
    #[cold]
    fn is_gap(&mut self, after: Zxid, found: Zxid) -> bool {
        let is_wanted = found > *self.wanted.start() && !self.has_arrived();
        !found.follows(after) || (is_wanted && self.evidence.shows_any_between(after, found))
    }

    /// The flaws met so far, which nothing has shown to lie outside the range.
    #[inline]
    pub(super) fn release<E>(&mut self, visit: impl FnMut(Flaw) -> Result<(), E>) -> Result<(), E> {
        if self.held.is_empty() { Ok(()) } else { self.held.drain(..).try_for_each(visit) }
    }
}
