//! Up to when the archive can restore this member.

use std::time::{Duration, Instant};

use crate::Shipped;

/// A shipper that is this far behind no longer counts as working, unless it uploads more rarely.
const STALLED_AFTER: Duration = Duration::from_secs(30);

/// How a [`Follower`](crate::Follower) is doing.
#[derive(Debug, Clone, Copy)]
pub struct Health {
    /// The archive restores all that was logged before this.
    restorable_until: Instant,
    stalled_after: Duration,
    has_worked: Option<bool>,
    /// Whether the archive had all that its latest state needs, when it was last tidied.
    pub(super) is_whole: bool,
}

impl Health {
    pub(super) fn new(every: Duration) -> Health {
        let stalled_after = STALLED_AFTER.max(every.saturating_mul(3));
        Health { restorable_until: Instant::now(), stalled_after, has_worked: None, is_whole: true }
    }

    /// How long ago the archive was last known to be up to date. It grows while a request hangs.
    pub fn lag(&self) -> Duration {
        self.restorable_until.elapsed()
    }

    /// Whether the last round worked, the lag is short, and the latest state restores. It is `None`
    /// during the first round.
    pub fn is_working(&self) -> Option<bool> {
        if self.lag() >= self.stalled_after || !self.is_whole {
            Some(false)
        } else {
            self.has_worked
        }
    }

    /// With `None`, the round has failed.
    pub(super) fn note_round(&mut self, shipped: Option<&Shipped>) {
        self.has_worked = Some(shipped.is_some());
        if let Some(shipped) = shipped.filter(|shipped| !shipped.is_waiting && self.is_whole) {
            self.restorable_until =
                Instant::now().checked_sub(shipped.lag).unwrap_or(self.restorable_until);
        }
    }
}
