//! Noticing where zxids jump, and which flaws touch the range that was asked for.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use zkstore_format::Zxid;
use zkstore_history::{History, Lack};
use zkstore_log::{Location, Record};

use super::next_digest_holds;
use crate::Flaw;

/// A scan is meant to need little memory, so it proves nothing from a snapshot larger than this.
const LARGEST_RESTORED: u64 = 256 << 20;

#[derive(Debug)]
pub(super) struct Continuity {
    wanted: RangeInclusive<Zxid>,
    pub(super) history: History,
    /// Whether a change of epoch that nothing vouches for is put to the test of a digest.
    pub(super) seeks_proofs: bool,
    /// The log that the previous record was in.
    previous_log: Option<Arc<Path>>,
    previous: Option<Zxid>,
    /// The greatest zxid so far.
    latest: Option<Zxid>,
    /// Whether a flaw since the previous record explains a jump already.
    interrupted: bool,
    /// Flaws that may yet turn out to lie before the range.
    held: Vec<Flaw>,
}

impl Continuity {
    pub(super) fn new(wanted: RangeInclusive<Zxid>, history: History) -> Continuity {
        Continuity {
            wanted,
            history,
            seeks_proofs: true,
            previous_log: None,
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

    #[inline]
    pub(super) fn meet_record(&mut self, record: &Record<'_>) {
        self.meet_zxid(record.zxid(), || record.location());
        if self.previous_log.as_ref().is_none_or(|log| !Arc::ptr_eq(log, record.file)) {
            self.previous_log = Some(Arc::clone(record.file));
        }
    }

    /// Takes in that the logs end.
    pub(super) fn meet_end(&mut self) {
        self.latest.into_iter().for_each(|after| _ = self.meet_snapshots(after, None));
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
            } else if found > after.next() && !self.interrupted {
                self.meet_jump(after, found, location());
            }
        }
        if found <= *self.wanted.start() && *self.wanted.start() > Zxid::ZERO {
            self.held.clear();
        }
        (self.previous, self.interrupted) = (Some(found), false);
        self.latest = self.latest.max(Some(found));
    }

    #[cold]
    fn meet_jump(&mut self, after: Zxid, found: Zxid, location: Location) {
        if found <= *self.wanted.start()
            || self.has_arrived()
            || self.meet_snapshots(after, Some(found))
        {
            return;
        }
        let history = &self.history;
        let runs_across = self.previous_log.as_ref() == Some(&location.file);
        let is_whole = match history.shown_between(after, found) {
            Some(_) => Some(false),
            None if !self.seeks_proofs || history.trusts_crossing(after, found, runs_across) => {
                Some(true)
            }
            None => next_digest_holds(history, after, LARGEST_RESTORED),
        };
        let covers =
            |snapshot: Zxid| snapshot > after && (snapshot >= found || found.follows(snapshot));
        let is_covered = || {
            let snapshots = history.listing().snapshots.iter().enumerate().rev();
            let mut later = snapshots.take_while(|(_, file)| covers(file.zxid));
            later.any(|(index, _)| history.snapshot(index).summary().is_some())
        };
        match is_whole {
            Some(true) => {}
            Some(false) => {
                self.meet_flaw(Flaw::Gap { location, after, found, covered: is_covered() })
            }
            None => self.meet_flaw(Flaw::UnprovenEpochEnd { location, after }),
        }
    }

    /// Returns whether a snapshot between these transactions replaced the tree.
    fn meet_snapshots(&mut self, after: Zxid, found: Option<Zxid>) -> bool {
        let first = self.history.replacements(after, found).first().map(|found| Flaw::Replaced {
            snapshot: found.snapshot.path.clone(),
            after,
            is_election: found.lack == Lack::Tail,
        });
        first.map(|flaw| self.meet_flaw(flaw)).is_some()
    }

    /// The flaws met so far, which nothing has shown to lie outside the range.
    #[inline]
    pub(super) fn release<E>(&mut self, visit: impl FnMut(Flaw) -> Result<(), E>) -> Result<(), E> {
        if self.held.is_empty() { Ok(()) } else { self.held.drain(..).try_for_each(visit) }
    }
}
