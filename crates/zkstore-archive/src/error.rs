use std::io;
use std::path::Path;

use zkstore_restore::{ErrorKind, Note};

use zkstore_format::Zxid;

/// Why an archive cannot be fed or read. An object is named by its key, which starts below the URL.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL or a setting cannot be used.
    #[error("{0}")]
    BadSetting(String),
    /// The credentials are missing or wrong, they lack a right, or the bucket does not exist.
    #[error("{0}")]
    Refused(String),
    /// The storage failed in a way that may pass, such as an outage or a full bucket.
    #[error("{0}")]
    Unavailable(String),
    /// The URL names something that is no archive, or one of a later format.
    #[error("{0}")]
    NotAnArchive(String),
    /// The archive or the timeline does not have what was asked for.
    #[error("{0}")]
    NotThere(String),
    /// This object should exist.
    #[error("the archive's object {0} is missing")]
    Missing(String),
    /// This object is not what was written.
    #[error("the archive's object {0} is damaged: {1}")]
    Damaged(String, String),
    /// The objects of this timeline are sound, but they do not give its states.
    #[error("timeline {0} does not restore: {1}")]
    DoesNotRestore(u32, String),
    /// The directory and the archive have different transactions after this one. Nothing was written.
    #[error("the directory and the archive have different histories after {0}")]
    Disagrees(Zxid),
    /// The directory is of another cluster, or was emptied. Nothing was written.
    #[error("the directory shares no transaction with the archive")]
    Unrelated,
    /// The directory, or a temporary one, cannot be read or written.
    #[error(transparent)]
    Local(Box<zkstore_restore::Error>),
}

impl Error {
    /// Whether trying again later can help, with no change of settings or data.
    pub fn may_pass(&self) -> bool {
        match self {
            Error::Unavailable(_) => true,
            // A new server starts its first log only with its first transaction.
            Error::Local(cause) => {
                matches!(cause.kind, ErrorKind::Refused { doubt: Note::NoLogs, .. })
            }
            _ => false,
        }
    }

    pub(crate) fn is_bad_object(&self) -> bool {
        matches!(self, Error::Missing(_) | Error::Damaged(..))
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        let describe = zkstore_fs::Error::io(action, path);
        |error| describe(error).into()
    }
}

impl From<zkstore_restore::Error> for Error {
    fn from(error: zkstore_restore::Error) -> Error {
        Error::Local(Box::new(error))
    }
}

impl From<zkstore_fs::Error> for Error {
    fn from(error: zkstore_fs::Error) -> Error {
        zkstore_restore::Error::from(error).into()
    }
}

impl From<zkstore_log::Error> for Error {
    fn from(error: zkstore_log::Error) -> Error {
        zkstore_restore::Error::from(zkstore_restore::ErrorKind::Log(error)).into()
    }
}
