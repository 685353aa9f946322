use std::path::PathBuf;

use zkstore_format::{Printable, Zxid};

/// Why a mirror cannot start, or has stopped.
#[derive(Debug, Clone, derive_more::From, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of addresses, or the `zoo.cfg`, cannot be used.
    #[error("{0}")]
    BadAddresses(String),
    /// The server is no member of an ensemble. The text names its address or its `zoo.cfg`.
    #[error("{0} belongs to a standalone server, which has no quorum port to follow")]
    Standalone(String),
    /// This address is for clients.
    #[error("{0} is a client port, and not a quorum port")]
    ClientPort(String),
    /// The leader at this address lets only those in who log in.
    #[error("the leader at {0} requires quorum SASL, which a mirror does not support")]
    NeedsSasl(String),
    /// The `zoo.cfg` asks for TLS, and no certificates were given.
    #[error("the ensemble has sslQuorum=true")]
    NeedsTls,
    /// The directory has files, and no mirror wrote them.
    #[error("{} is not empty, and is not a mirror's directory", Printable::path(.0))]
    NotAMirror(PathBuf),
    /// The directory was deleted or unmounted while the mirror ran.
    #[error("{} has disappeared, and the mirror's copy with it", Printable::path(.0))]
    DirectoryLost(PathBuf),
    /// The ensemble was rolled back, emptied or replaced. The directory is left as it was, and may be
    /// the last copy of the old history. [`set_history_aside`](crate::set_history_aside) makes way for the new one.
    #[error("the ensemble no longer has this mirror's history: {0}")]
    Diverged(String),
    /// The leader committed a transaction that is over a limit, or that this release does not know.
    #[error("cannot store the transaction {zxid}: {why}")]
    Unusable {
        /// The transaction.
        zxid: Zxid,
        /// What is wrong with it.
        why: String,
    },
    /// Nothing has come from the ensemble yet.
    #[error("the mirror has no tree yet")]
    NoTree,
    /// The directory cannot be read or written.
    #[error(transparent)]
    #[from(zkstore_db::Error, zkstore_fs::Error, zkstore_restore::Error)]
    Store(zkstore_db::Error),
}

impl Error {
    /// Whether the copy is damaged, so that no second try can help.
    pub fn is_damage(&self) -> bool {
        matches!(self, Error::Store(zkstore_db::Error::Restore(cause)) if cause.fs_cause().is_none())
    }

    /// Whether a server is, or may be, using the copy.
    pub fn is_about_a_server(&self) -> bool {
        use zkstore_fs::Error::{ServerRunning, ServerUnknown};
        matches!(
            self,
            Error::Store(zkstore_db::Error::Fs(ServerRunning { .. } | ServerUnknown { .. }))
        )
    }
}
