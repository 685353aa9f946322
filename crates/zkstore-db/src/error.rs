use std::sync::Arc;

use zkstore_format::Zxid;
use zkstore_tree::Refusal;

/// Why a [`Store`](crate::Store) did not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks one of ZooKeeper's rules. Nothing was changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A write or sync failed, now or earlier, so the store takes no more changes. Those that were
    /// not acknowledged may or may not be there when it is opened again.
    #[error("the store has stopped taking changes: {0}")]
    Poisoned(Arc<Error>),
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// The log refused a transaction, or could not be read or written.
    #[error(transparent)]
    Log(#[from] zkstore_log::Error),
    /// A state could not be restored or saved.
    #[error(transparent)]
    Restore(#[from] zkstore_restore::Error),
    /// A transaction is malformed, or over a limit.
    #[error(transparent)]
    Format(#[from] zkstore_format::Error),
    /// A transaction cannot be applied.
    #[error(transparent)]
    Tree(#[from] zkstore_tree::Error),
    /// The tree does not have the digest that this transaction carries.
    #[error("digest mismatch at {0}: this replica has diverged")]
    Diverged(Zxid),
    /// The directory was empty and `db_autocreate` is off, so a snapshot must be installed first.
    #[error("there is no database yet")]
    NoDatabase,
    /// A request was made while appended transactions were waiting to be applied.
    #[error("appended transactions must be applied before a request is made")]
    Unapplied,
    /// The epoch is lower than the file's, or would be current before it was accepted.
    #[error("an epoch is never lowered, and must be accepted before it becomes current")]
    EpochOutOfOrder,
    /// The logs may lack history before this installed snapshot, so a follower needs a snapshot too.
    #[error("the logs are whole only after {0}")]
    NotInLog(Zxid),
    /// The state could be restored, but not shown to be exact. Nothing was changed.
    #[error("{0}")]
    Unproven(zkstore_restore::Note),
    /// The cleaner could not be started, or one of its settings is wrong.
    #[error(transparent)]
    Retention(#[from] zkstore_retention::Error),
    /// A setting has a value that it cannot have.
    #[error("the setting {key} needs {expected}")]
    #[non_exhaustive]
    BadSetting {
        /// The setting. Its value is left out, since configuration can be secret.
        key: String,
        /// What it takes.
        expected: &'static str,
    },
    /// A background thread could not be started, or has panicked.
    #[error("a background thread of the store is not running")]
    ThreadLost,
}
