//! Signs of life, from which a reader learns until when the archive is complete.

use std::time::Duration;

use zkstore_fs::Layout;

use super::{Confirmed, Shipped};
use crate::host::millis;
use crate::key::{ObjectKey, SignOfLife};
use crate::{Archive, Error};

const SIGN_EVERY: Duration = Duration::from_secs(180);

#[derive(Debug, Default)]
pub(super) struct Signs {
    has_shipped: bool,
    considered_at: Option<Duration>,
    has_seen_server: bool,
}

impl Signs {
    pub(super) fn leave_if_due(
        &mut self,
        archive: &Archive,
        layout: &Layout,
        shipped: &Shipped,
    ) -> Result<(), Error> {
        let has_shipped = std::mem::replace(&mut self.has_shipped, true);
        let time = archive.now().saturating_sub(millis(shipped.lag));
        let end = shipped.confirmed.filter(|_| shipped.has_seen_end);
        let now = archive.host().elapsed();
        let is_due = self.considered_at.is_none_or(|at| now.saturating_sub(at) >= SIGN_EVERY);
        let (Some(Confirmed { timeline, zxid }), true) = (end, is_due) else {
            return Ok(());
        };
        // One shipment from a directory with no server says nothing of the cluster, which may have gone on.
        let may_be_serving = self.may_be_serving(archive, layout);
        if !has_shipped && !self.has_seen_server {
            return Ok(());
        }
        if may_be_serving {
            archive.put(ObjectKey::Alive(SignOfLife { timeline, zxid, time }), Vec::new())?;
        }
        self.considered_at = Some(now);
        Ok(())
    }

    /// From another container a server cannot always be seen. So it counts as stopped only if it once was.
    pub(super) fn may_be_serving(&mut self, archive: &Archive, layout: &Layout) -> bool {
        let has_server = archive.host().has_server(layout);
        self.has_seen_server |= has_server;
        has_server || !self.has_seen_server
    }
}
