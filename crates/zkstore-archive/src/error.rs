use std::io;
use std::path::Path;
use std::time::Duration;

use zkstore_format::{Zxid, roughly};
use zkstore_restore::{ErrorKind, Note};

/// Why an archive cannot be fed or read. An object is named by its key, which starts below the URL.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's line describes its fields")]
pub enum Error {
    /// The URL or a setting cannot be used.
    #[error("{0}")]
    BadSetting(String),
    /// The storage, or the source of the credentials, refuses in a way that no second try cures.
    #[error("{message}")]
    Refused { why: Refusal, message: String },
    /// The archive is encrypted, and the settings have no key.
    #[error("this archive is encrypted, and no key was given")]
    KeyNeeded,
    /// The archive is encrypted with another key.
    #[error("this archive is encrypted with another key than the one that was given")]
    WrongKey,
    /// The settings have a key, and the archive is not encrypted.
    #[error("a key was given, but this archive is not encrypted")]
    NotEncrypted,
    /// A writer was given another [`Sse`](crate::Sse) than this one, which the archive has stored.
    #[error("this archive asks S3 for another encryption than the one that was given: {0}")]
    OtherSse(String),
    /// The storage failed in a way that may pass, such as an outage or a full bucket.
    #[error("{0}")]
    Unavailable(String),
    /// The storage ignores create-only puts. Nothing was shipped.
    #[error(
        "this storage ignores create-only puts (If-None-Match), so one writer could overwrite what another has shipped"
    )]
    Overwrites,
    /// The URL names something that is no archive, or one of a later format.
    #[error("{0}")]
    NotAnArchive(String),
    /// The archive or the timeline does not have what was asked for.
    #[error("{0}")]
    NotThere(String),
    /// The time that was asked for is clearly later than the archive is known to be complete.
    #[error(
        "the archive is complete only until {} before that time, and may lack later transactions",
        roughly(Duration::from_millis(asked.abs_diff(*until)))
    )]
    #[non_exhaustive]
    Ended {
        /// The time up to which it is complete, in milliseconds since 1970.
        until: i64,
        /// The time that was asked for.
        asked: i64,
    },
    /// This object should exist.
    #[error("the archive's object {0} is missing")]
    Missing(String),
    /// This object is not what was written.
    #[error("the archive's object {key} is damaged: {why}")]
    Damaged { key: String, why: String },
    /// This object is past a limit, and may be sound.
    #[error("the archive's object {key} has {cause}")]
    OverLimit {
        /// The object.
        key: String,
        /// The limit.
        cause: zkstore_format::Error,
    },
    /// The objects of this timeline are sound, but they do not give its states.
    #[error("timeline {timeline} does not restore: {why}")]
    DoesNotRestore { timeline: u32, why: String },
    /// The directory and the archive have different transactions after this one. Nothing was written.
    #[error("the directory and the archive have different histories after {0}")]
    Disagrees(Zxid),
    /// The directory has gone on from a copy of the state at this zxid, as after a rollback or in a test
    /// cluster. Nothing was written.
    #[error("the directory was made from a copy of the state at {0}, and has a history of its own")]
    Copy(Zxid),
    /// The directory's server has long stayed on the transactions after this one, which an election seemed to drop.
    #[error(
        "this member has stayed for over a minute on its transactions after {0}, which the archive has gone on without"
    )]
    LeftBehind(Zxid),
    /// The directory is of another cluster, or was emptied. Nothing was written.
    #[error("the directory shares no transaction with the archive")]
    Unrelated,
    /// The directory, or a temporary file, cannot be read or written.
    #[error(transparent)]
    Local(Box<zkstore_restore::Error>),
}

/// Why a storage refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// No credentials are set, or their source gives none.
    NoCredentials,
    /// It does not accept the credentials.
    WrongCredentials,
    /// The credentials have expired.
    Expired,
    /// The credentials lack a right.
    Denied,
    /// The user lacks a right to a folder.
    FolderDenied,
    /// The bucket or the container does not exist.
    NoBucket,
    /// The bucket is in another region.
    Region,
    /// It wants the bucket's name in the host's name.
    PathStyle,
    /// This host's clock is far from the storage's.
    ClockSkew,
    /// An object has been moved to a class that cannot be read at once.
    ColdStorage,
    /// The KMS key is disabled, deleted or forbidden.
    KmsKey,
    /// The server's certificate is not trusted.
    Certificate,
    /// The proxy does not let the request through.
    Proxy,
    /// It does not take such a request.
    Unsupported,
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

    /// Whether a file of the directory was not found. A running server may have purged it just then.
    pub fn is_file_gone(&self) -> bool {
        matches!(self, Error::Local(cause) if cause.fs_cause().is_some_and(zkstore_fs::Error::is_not_found))
    }

    pub(crate) fn keeps_changing() -> Error {
        Error::Unavailable("the archive or the directory changes too fast to be read".into())
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Error::Missing(_))
    }

    pub(crate) fn is_bad_object(&self) -> bool {
        self.bad_object().is_some()
    }

    /// The key of the object that is missing or damaged.
    pub(crate) fn bad_object(&self) -> Option<&str> {
        match self {
            Error::Missing(key) | Error::Damaged { key, .. } => Some(key),
            _ => None,
        }
    }

    /// For an error in decrypting or decompressing an object. The download may have failed beneath.
    pub(crate) fn in_object(key: impl ToString) -> impl FnOnce(io::Error) -> Error {
        move |error| match error.downcast() {
            Ok(of_download) => of_download,
            Err(error) => Error::Damaged { key: key.to_string(), why: error.to_string() },
        }
    }

    /// Compressing in memory fails only for lack of memory or threads.
    pub(crate) fn packing(error: io::Error) -> Error {
        Error::Unavailable(format!("cannot pack or unpack an object: {error}"))
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        let describe = zkstore_fs::Error::io(action, path);
        |error| describe(error).into()
    }
}

impl<E: Into<zkstore_restore::Error>> From<E> for Error {
    fn from(error: E) -> Error {
        Error::Local(Box::new(error.into()))
    }
}

/// Takes an object that is missing or damaged for a fault to note, and fails at any other error.
pub(crate) fn unless_bad<T>(
    outcome: Result<T, Error>,
    faults: &mut Vec<Error>,
) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.is_bad_object() => faults.push(error),
        outcome => return outcome.map(Some),
    }
    Ok(None)
}
