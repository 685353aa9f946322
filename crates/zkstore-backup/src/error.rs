use zkstore_format::Zxid;
use zkstore_restore::ErrorKind;

/// Why no backup was published.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// The source does not restore, or the copy, whose files have the same names.
    #[error(transparent)]
    Restore(zkstore_restore::Error),
    /// A snapshot that was written for the copy does not read back as the same state.
    #[error("the new snapshot does not read back as it was written")]
    Differs,
    /// Each time, an election or a truncation changed the source during the copy.
    #[error("the directory kept changing its history or its epoch")]
    Unsettled,
}

impl Error {
    /// Whether a server or a purge at work could be the cause.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            Error::Fs(error) => error.is_not_found(),
            Error::Restore(error) => error.fs_cause().is_none_or(zkstore_fs::Error::is_not_found),
            _ => true,
        }
    }

    /// The last good zxid and the offset, as far as it has them.
    pub(crate) fn place(&self) -> Option<(Option<Zxid>, Option<u64>)> {
        if let Error::Restore(error) = self {
            Some((error.last_good, error.offset()))
        } else {
            None
        }
    }
}

impl From<zkstore_restore::Error> for Error {
    fn from(error: zkstore_restore::Error) -> Error {
        match error.kind {
            ErrorKind::Fs(error) => Error::Fs(error),
            _ => Error::Restore(error),
        }
    }
}
