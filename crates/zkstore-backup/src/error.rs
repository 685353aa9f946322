use std::fmt;

use zkstore_restore::ErrorKind;

/// Why no backup was published.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be used.
    Fs(zkstore_fs::Error),
    /// The source has no latest state to copy.
    Source(zkstore_retention::Error),
    /// The source does not restore, or the copy, whose files have the same names.
    Unproven(zkstore_restore::Error),
    /// A snapshot that was written for the copy does not read back as the same state.
    Differs,
    /// Each time, an election or a truncation changed the source during the copy.
    Unsettled,
}

impl Error {
    /// Whether a server or a purge at work could be the cause.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            Error::Fs(error) => error.is_not_found(),
            Error::Unproven(error) => error.fs_cause().is_none(),
            _ => true,
        }
    }
}

impl From<zkstore_fs::Error> for Error {
    fn from(error: zkstore_fs::Error) -> Error {
        Error::Fs(error)
    }
}

impl From<zkstore_retention::Error> for Error {
    fn from(error: zkstore_retention::Error) -> Error {
        match error {
            zkstore_retention::Error::Fs(error) => Error::Fs(error),
            _ => Error::Source(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Fs(error) => error.fmt(f),
            Error::Source(error) => error.fmt(f),
            Error::Unproven(error) if matches!(error.kind, ErrorKind::Refused { .. }) => {
                error.fmt(f)
            }
            Error::Unproven(error) => write!(f, "the files do not restore: {error}"),
            Error::Differs => f.write_str("the new snapshot does not read back as it was written"),
            Error::Unsettled => f.write_str("the directory kept changing its history or its epoch"),
        }
    }
}

impl std::error::Error for Error {}
