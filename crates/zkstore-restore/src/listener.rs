use zkstore_format::{Txn, Zxid};
use zkstore_log::Record;
use zkstore_tree::{Selection, Tree};

/// Watches a restore, on the caller's thread. `()` is the listener that does nothing.
///
/// One that may block for seconds needs [`ReadMode::Buffered`](zkstore_fs::ReadMode), or
/// [`guard_mappings`](zkstore_fs::guard_mappings). Under that guard it may be shown a transaction from
/// a log that is being overwritten. The restore then fails, so act on nothing until it has succeeded.
#[allow(unused_variables)]
pub trait Listener {
    /// Replay starts from `tree`.
    ///
    /// This comes again if the restore has to start over from another snapshot. All that was told
    /// before is then void.
    fn started(&mut self, tree: &Tree) {}

    /// `txn` is about to be applied to `tree`.
    fn replaying(&mut self, txn: &Txn<'_>, tree: &Tree) {}

    /// `txn` has been applied. Until replay has passed a fuzzy snapshot's reach, `tree` may show
    /// parts of later transactions.
    fn replayed(&mut self, record: &Record<'_>, txn: &Txn<'_>, tree: &Tree) {}

    /// The tree has the digest that was logged with the transaction that was just replayed.
    fn digest_matched(&mut self, zxid: Zxid) {}

    /// Some more was read.
    fn progress(&mut self, progress: Progress) {}

    /// Whether [`replaying`](Self::replaying), [`replayed`](Self::replayed) and
    /// [`digest_matched`](Self::digest_matched) must be called. Replay is quicker if not.
    fn wants_transactions(&self) -> bool {
        true
    }

    /// The nodes that it, and whoever gets the state, will look at. With `None` the tree is whole.
    fn selection(&self) -> Option<Selection> {
        None
    }
}

impl Listener for () {
    fn wants_transactions(&self) -> bool {
        false
    }
}

impl Listener for Selection {
    fn wants_transactions(&self) -> bool {
        false
    }

    fn selection(&self) -> Option<Selection> {
        Some(self.clone())
    }
}

/// How far one phase of a restore has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Which phase.
    pub phase: Phase,
    /// Bytes read.
    pub done: u64,
    /// The size of its files, padding included.
    pub total: u64,
}

/// The phases of a restore.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Reading a snapshot.
    Loading,
    /// Reading the logs.
    Replaying,
}
