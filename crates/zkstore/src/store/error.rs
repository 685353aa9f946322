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
    /// The call is out of place, for the reason given. Nothing was changed.
    #[error("{0}")]
    Misuse(&'static str),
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
