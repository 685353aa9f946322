use std::path::PathBuf;
use std::sync::Arc;

use zkstore_format::{Printable, Zxid};
use zkstore_tree::{Reason, Refusal};

/// Why a [`Store`](crate::Store) did not do what was asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks one of ZooKeeper's rules. Nothing was changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A write or sync failed or a thread panicked, now or earlier, so the store takes no more changes. Those that were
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
    /// There are snapshots, but the folder for their logs is not there. Nothing was changed.
    #[error(
        "{} does not exist, though there are snapshots; is the dataLogDir wrong, or not mounted?",
        Printable::path(.0)
    )]
    LogDirMissing(PathBuf),
    /// The store would start empty, since it was given a folder just above or below the right one.
    /// Nothing was changed.
    #[error("{} is no dataDir or dataLogDir; give the folder that has version-2 in it", Printable::path(.0))]
    WrongFolder(PathBuf),
    /// The directory was empty and `db_autocreate` is off, so a snapshot must be installed first.
    #[error("there is no database yet")]
    NoDatabase,
    /// A request or a proposal was made while appended transactions were waiting to be applied.
    #[error("appended transactions must be applied before a request is made")]
    Unapplied,
    /// The epoch is lower than the file's, would be current before it was accepted, or was begun before.
    #[error(
        "an epoch is never lowered or begun twice, and must be accepted before it becomes current"
    )]
    EpochOutOfOrder,
    /// History before this zxid was purged, or replaced by an installed snapshot. A follower or a
    /// subscriber that is further behind needs a snapshot.
    #[error("the logs are whole only after {0}")]
    NotInLog(Zxid),
    /// This store's history does not pass through this zxid.
    #[error("this store's history has no transaction {0}")]
    NotInHistory(Zxid),
    /// A replica, or a store in a member's directory, that does not lead was given a proposal or a request, or its epoch has run out of zxids.
    #[error("this store must begin a new epoch before it makes a transaction")]
    NotLeading,
    /// Too many requests are waiting whose tickets were dropped, and the disk took none of them for a
    /// long time. It comes as the cause of [`Error::Poisoned`].
    #[error("too many requests were waiting with no ticket; await some before you submit more")]
    Overloaded,
    /// The store was shut down before this call, or before a subscriber had all of its changes.
    #[error("the store was closed")]
    Closed,
    /// A `zoo.cfg` could not be read, or a setting has a value that it cannot have.
    #[error(transparent)]
    Config(#[from] zkstore_config::Error),

    /// The cleaner could not be started, or one of its settings is wrong.
    #[error(transparent)]
    Retention(#[from] zkstore_retention::Error),

    /// A background thread could not be started, or has panicked.
    #[error("a background thread of the store is not running")]
    ThreadLost,
}

impl Error {
    /// The rule that a request broke, if it was [refused](Error::Refused).
    ///
    /// ```
    /// # use zkstore_db::{NodeSpec, Options, Reason, Store};
    /// # let dir = tempfile::tempdir()?;
    /// # let store = Store::open(Options::new(dir.path()))?;
    /// match store.create(NodeSpec::new("/jobs", "")) {
    ///     Err(error) if error.reason() == Some(Reason::NodeExists) => {}
    ///     created => drop(created?),
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reason(&self) -> Option<Reason> {
        if let Error::Refused(refusal) = self { Some(refusal.reason) } else { None }
    }

    /// Whether a write failed for lack of space or quota.
    pub fn is_disk_full(&self) -> bool {
        match self {
            Error::Poisoned(cause) => cause.is_disk_full(),
            Error::Fs(cause)
            | Error::Log(zkstore_log::Error { kind: zkstore_log::ErrorKind::Fs(cause), .. }) => {
                cause.is_disk_full()
            }
            Error::Restore(cause) => cause.fs_cause().is_some_and(zkstore_fs::Error::is_disk_full),
            _ => false,
        }
    }
}
