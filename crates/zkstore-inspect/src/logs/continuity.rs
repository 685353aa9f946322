//! Noticing where zxids jump, and which flaws touch the range that was asked for.

use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_log::Location;

use crate::Flaw;

#[derive(Debug)]
pub(super) struct Continuity {
    wanted: RangeInclusive<Zxid>,
    pub(super) newest_snapshot: Option<Zxid>,
    previous: Option<Zxid>,
    /// The greatest zxid so far.
    latest: Option<Zxid>,
    /// Whether a flaw since the previous record explains a jump already.
    interrupted: bool,
    /// Flaws that may yet turn out to lie before the range.
    held: Vec<Flaw>,
}

impl Continuity {
    pub(super) fn new(wanted: RangeInclusive<Zxid>) -> Continuity {
        Continuity {
            wanted,
            newest_snapshot: None,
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
            } else if found > after && !found.follows(after) && !self.interrupted {
                let covers = |snapshot: Zxid| snapshot >= found || found.follows(snapshot);
                let covered = self.newest_snapshot.is_some_and(|z| z > after && covers(z));
                self.meet_flaw(Flaw::Gap { location: location(), after, found, covered });
            }
        }
        if found <= *self.wanted.start() && *self.wanted.start() > Zxid::ZERO {
            self.held.clear();
        }
        (self.previous, self.interrupted) = (Some(found), false);
        self.latest = self.latest.max(Some(found));
    }

    /// The flaws met so far, which nothing has shown to lie outside the range.
    #[inline]
    pub(super) fn release<E>(&mut self, visit: impl FnMut(Flaw) -> Result<(), E>) -> Result<(), E> {
        if self.held.is_empty() { Ok(()) } else { self.held.drain(..).try_for_each(visit) }
    }
}
