//! Up to when the archive can restore this member, for the metrics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use zkstore::archive::{Archive, Shipped};

use crate::metrics::{Monitor, names};

/// A shipper that is this far behind no longer counts as working.
const STALLED_AFTER: Duration = Duration::from_secs(30);

pub(super) struct ShipperLag(Mutex<LastRound>);

#[derive(Clone, Copy)]
struct LastRound {
    /// The archive restores all that was logged before this.
    restorable_until: Instant,
    /// All that was logged before this has been sent.
    sent_until: Instant,
    /// `None` during the first round.
    has_worked: Option<bool>,
    /// Whether the archive had all that its latest state needs, when it was last tidied.
    is_whole: bool,
}

impl ShipperLag {
    pub(super) fn new() -> ShipperLag {
        let now = Instant::now();
        let first =
            LastRound { restorable_until: now, sent_until: now, has_worked: None, is_whole: true };
        ShipperLag(Mutex::new(first))
    }

    /// With `None`, the round has failed.
    pub(super) fn note_round(&self, started: Instant, shipped: Option<&Shipped>) {
        let mut last = self.lock();
        last.has_worked = Some(shipped.is_some());
        let Some(shipped) = shipped.filter(|shipped| !shipped.is_waiting) else { return };
        let before = std::mem::replace(&mut last.sent_until, started);
        if last.is_whole {
            last.restorable_until = if shipped.is_unconfirmed { before } else { started };
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.lock().is_whole
    }

    pub(super) fn note_upkeep(&self, is_whole: bool) {
        self.lock().is_whole = is_whole;
    }

    /// Another thread than the shipper's calls this, so that the lag grows while a request hangs.
    pub(super) fn publish(&self, archive: &Archive, monitor: &Monitor) {
        let last = *self.lock();
        let lag = last.restorable_until.elapsed();
        monitor.measure(|samples| {
            samples.seconds(names::LAG, lag).count(names::UPLOADED_BYTES, archive.uploaded_bytes());
        });
        match last.has_worked {
            _ if lag >= STALLED_AFTER || !last.is_whole => monitor.end_round(false),
            Some(has_worked) => monitor.end_round(has_worked),
            None => {}
        }
    }

    fn lock(&self) -> MutexGuard<'_, LastRound> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
