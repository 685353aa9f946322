use std::time::Duration;

use zkstore_format::frame::FrameHead;

/// What a [`Store`](crate::Store) has done since it was opened.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Transactions logged.
    pub transactions: u64,
    /// The size of their records.
    pub bytes: u64,
    /// Commits of the log, each of which covers one or more transactions.
    pub syncs: u64,
    /// The time that they took in all.
    pub sync_time: Duration,
    /// The time that the latest took.
    pub last_sync: Duration,
    /// The time that the slowest took.
    pub slowest_sync: Duration,
    /// Snapshots written.
    pub snapshots: u64,
    /// The time that they took in all.
    pub snapshot_time: Duration,
    /// The longest that writers were held up while a snapshot froze the tree.
    pub longest_freeze: Duration,
    /// Snapshots that failed. The logs still have everything.
    pub failed_snapshots: u64,
    /// Why the latest snapshot failed, until one succeeds.
    pub snapshot_error: Option<String>,
    /// Requests that had to wait, since too many were in flight whose tickets were dropped.
    pub overloads: u64,
    /// Records that were read from the log for subscribers. Those that keep up share one reading.
    pub feed_records: u64,
}

impl Metrics {
    pub(crate) fn count_transactions(&mut self, count: usize, payload_bytes: usize) {
        self.transactions += count as u64;
        self.bytes += (payload_bytes + count * (FrameHead::LEN + 1)) as u64;
    }

    pub(crate) fn count_sync(&mut self, took: Duration) {
        self.syncs += 1;
        self.sync_time += took;
        self.last_sync = took;
        self.slowest_sync = self.slowest_sync.max(took);
    }
}
