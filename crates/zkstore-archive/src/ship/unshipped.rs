//! The transactions of a running server that the archive is not known to have.

use std::collections::VecDeque;
use std::time::Duration;

use zkstore_format::{TxnHeader, Zxid};
use zkstore_fs::Layout;
use zkstore_log::{Record, TailEvent, Tailer};

use crate::Archive;
use crate::packer::FULL_BYTES;

#[derive(Debug)]
pub(super) struct Unshipped {
    archive: Archive,
    tailer: Tailer,
    queue: VecDeque<Pending>,
    queued_bytes: usize,
    /// When it last found nothing more to read.
    drained_at: Duration,
    /// The join has vouched for the changes of epoch up to here.
    epoch: u32,
    /// After a gap, a rewind, damage or an election, only a new join can tell what follows.
    pub(super) is_lost: bool,
}

#[derive(Debug)]
pub(super) struct Pending {
    pub(super) header: TxnHeader,
    pub(super) payload: Vec<u8>,
    /// It was logged after this, by the host's steady clock.
    logged_after: Duration,
}

impl Unshipped {
    /// Those after `zxid`. The archive has all that was logged before `joined_at`.
    pub(super) fn new(
        archive: &Archive,
        layout: &Layout,
        zxid: Zxid,
        epoch: u32,
        joined_at: Duration,
    ) -> Unshipped {
        Unshipped {
            archive: archive.clone(),
            tailer: Tailer::new(layout.clone(), zxid, archive.restoring().read_options()),
            queue: VecDeque::new(),
            queued_bytes: 0,
            drained_at: joined_at,
            epoch,
            is_lost: false,
        }
    }

    /// Those that have been read.
    pub(super) fn queued(&self) -> impl Iterator<Item = &Pending> {
        self.queue.iter()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// None of them was logged before this.
    pub(super) fn since(&self) -> Duration {
        self.queue.front().map_or(self.drained_at, |first| first.logged_after)
    }

    pub(super) fn front(&mut self) -> Option<&[u8]> {
        if self.queue.is_empty() {
            self.read_more();
        }
        self.queue.front().map(|first| &first.payload[..])
    }

    /// The archive has the first `count`.
    pub(super) fn remove(&mut self, count: usize) {
        self.queued_bytes -= self.queue.drain(..count).map(|it| it.payload.len()).sum::<usize>();
    }

    /// Reads about as much as one log takes. Returns whether there may be more.
    pub(super) fn fill(&mut self) -> bool {
        while self.queued_bytes < FULL_BYTES {
            if !self.read_more() {
                return false;
            }
        }
        true
    }

    /// Returns whether it has added any.
    fn read_more(&mut self) -> bool {
        // A member that is sent a snapshot keeps its uncommitted transactions, just before the new epoch.
        let is_plain =
            |record: Record<'_>| record.zxid().epoch() <= self.epoch && record.txn().is_ok();
        let now = self.archive.host().elapsed();
        match (!self.is_lost).then(|| self.tailer.poll()) {
            Some(Ok(Some(TailEvent::Records(block)))) if block.records().all(is_plain) => {
                for Record { header, frame, .. } in block.records() {
                    let (payload, logged_after) = (frame.payload.to_vec(), self.drained_at);
                    self.queued_bytes += payload.len();
                    self.queue.push_back(Pending { header, payload, logged_after });
                }
                return true;
            }
            Some(Ok(None)) => self.drained_at = now,
            _ => self.is_lost = true,
        }
        false
    }
}
