use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use zkstore_format::{Compression, Printable, Zxid};

/// Why a snapshot cannot be used.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub kind: ErrorKind,
    /// The snapshot.
    pub file: PathBuf,
    /// Where it showed, counted in uncompressed bytes. A bad seal shows far from its cause.
    pub offset: u64,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// The file ends early: it is cut short, still being written, or has a damaged length.
    #[error("the snapshot is cut short")]
    Truncated,
    /// Its bytes do not decode, or a seal does not hold.
    #[error("{0}")]
    Malformed(zkstore_format::Error),
    /// Its compressed stream is damaged.
    #[error("cannot decompress: {0}")]
    Decompress(Arc<io::Error>),
    /// Its parts contradict each other.
    #[error("{0}")]
    Inconsistent(&'static str),
    /// It says that it ends at this zxid, before the one in its name.
    #[error("it is misnamed: its content ends at zxid {0}")]
    Misnamed(Zxid),
    /// The feature for its compression is switched off.
    #[error("this build cannot handle {0:?} compression")]
    Unsupported(Compression),
}

impl Error {
    /// For a `file` whose bytes could not be had.
    pub fn unreadable(file: &Path, cause: io::Error) -> Error {
        Error {
            kind: zkstore_fs::Error::io("read", file)(cause).into(),
            file: file.to_owned(),
            offset: 0,
        }
    }

    /// Whether the fault is in the file's bytes, rather than in getting at them or in a limit.
    pub fn is_damage(&self) -> bool {
        use zkstore_format::Error::OverLimit;
        !matches!(
            self.kind,
            ErrorKind::Fs(_) | ErrorKind::Unsupported(_) | ErrorKind::Malformed(OverLimit { .. })
        )
    }
}

impl From<zkstore_format::Error> for ErrorKind {
    fn from(cause: zkstore_format::Error) -> ErrorKind {
        match cause {
            zkstore_format::Error::Truncated => ErrorKind::Truncated,
            _ => ErrorKind::Malformed(cause),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ErrorKind::Fs(error) => error.fmt(f),
            kind => write!(f, "{} at offset {}: {kind}", Printable::path(&self.file), self.offset),
        }
    }
}

impl std::error::Error for Error {}
