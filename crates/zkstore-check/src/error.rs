use std::path::PathBuf;

use zkstore_format::{Printable, Zxid};

/// Why a check or a repair could not be done. What is wrong with the data is not an error but a
/// [`Finding`](crate::Finding).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// A file could not be read back or written while a repair was rehearsed.
    #[error(transparent)]
    Restore(#[from] zkstore_restore::Error),
    /// No repair is planned around this file, since it may be sound.
    #[error("cannot make a plan without reading {}: {}", Printable::path(.0), .1)]
    Unreadable(PathBuf, String),
    /// Nor around this one, which is past a limit.
    #[error("cannot make a plan without reading {}: {}", Printable::path(.0), .1)]
    OverLimit(PathBuf, String),
    /// The directory is not as it was when the plan was made. Nothing was changed.
    #[error("the directory changed while the plan was being made")]
    Changed,
    /// The plan loses transactions, and that was not accepted. Nothing was changed.
    #[error("the repair would lose data, so nothing was changed")]
    LossNotAccepted,
    /// No state can be had from the directory. Nothing was changed.
    #[error("no repair gives a state that can be restored, so nothing was changed")]
    Beyond,
    /// The files hold two trees, of which the older ends at this zxid. Nothing was changed.
    #[error("the files hold two trees, one up to {0} and one after it, so nothing was changed")]
    TwoTrees(Zxid),
    /// This folder has logs alone, and seems to be a `dataLogDir`. Nothing was changed.
    #[error("{} looks like a log directory, where a snapshot would stop the server, so nothing was changed", Printable::path(.0))]
    OnlyLogs(PathBuf),
    /// This folder has snapshots alone, whose logs may be in a `dataLogDir`. Nothing was changed.
    #[error("{} has snapshots but no log, as when the server has a dataLogDir, so nothing was changed", Printable::path(.0))]
    OnlySnapshots(PathBuf),
    /// The originals could not be copied to safety. Nothing was changed.
    #[error("the originals cannot be kept, so nothing was changed: {0}")]
    NoOriginals(zkstore_fs::Error),
    /// A repair in place stopped part of the way. The originals are in this folder.
    #[error("the repair did not finish: {}; the originals are in {}", .1, Printable::path(.0))]
    Interrupted(PathBuf, Box<Error>),
    /// The repaired files do not restore to the state that the rehearsal did.
    #[error("the result does not restore to the planned state")]
    Unverified,
    /// For this reason, a file that a compaction would delete may still matter. Nothing was changed.
    #[error("it is not safe to compact, so nothing was changed: {0}")]
    InDoubt(String),
    /// The state is unproven, and a compaction would delete the files that show it. Nothing was changed.
    #[error("it is not safe to compact, so nothing was changed: {0}")]
    Unproven(zkstore_restore::Note),
    /// This machine has no user of this name.
    #[error("there is no user called {} on this machine", Printable(.0.as_bytes()))]
    NoSuchUser(String),
    /// A user was named, on a system that is not Unix.
    #[error("a user's permissions cannot be checked on this system")]
    PermissionsUnsupported,
}

impl From<zkstore_log::Error> for Error {
    fn from(error: zkstore_log::Error) -> Error {
        Error::Restore(error.into())
    }
}
