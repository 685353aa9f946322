//! What the rules need to know of the files, apart from how it is found out.

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};
use zkstore_snapshot::{ErrorKind, Summary};

use crate::{Error, Note};

/// Each question costs reading, so the rules ask only those that can change a verdict.
pub(crate) trait Evidence {
    /// Reads a snapshot to its last seal.
    fn verify(&self, snapshot: &DataFile) -> Result<Verified, Error>;

    /// Follows the logs from just after `start`, to their end or until they come to `goal`.
    fn follow(&self, start: Zxid, goal: Option<Zxid>) -> Result<Trail, Error>;

    /// What `log` holds, compared with `zxid`. Its name is no evidence of that.
    fn age(&self, log: &DataFile, zxid: Zxid) -> Result<Age, Error>;

    /// The digest that the logs give for the tree at `zxid`, if they give one.
    fn logged_digest(&self, zxid: Zxid) -> Result<Option<u64>, Error>;
}

/// A log's content, compared with some zxid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Age {
    /// It has nothing after it.
    Older,
    /// It has this transaction, which is after it.
    Newer(Zxid),
    /// It cannot be read, or ends in damage that nothing dates.
    Unknown,
}

pub(crate) type Verified = Result<Summary, zkstore_snapshot::Error>;

/// How far the logs lead.
#[derive(Debug)]
pub(crate) struct Trail {
    /// History is whole up to here.
    pub(crate) end: Zxid,
    /// What stopped it, unless that was the goal or the end of the logs.
    pub(crate) broken: Option<zkstore_log::Error>,
}

/// What to say of a snapshot that failed verification.
pub(crate) fn note_failure(listing: &Listing, error: zkstore_snapshot::Error) -> Note {
    let is_newest = listing.snapshots.last().is_some_and(|newest| newest.path == error.file);
    match error.kind {
        ErrorKind::Truncated if is_newest => Note::Unfinished(error.file),
        _ => Note::BadSnapshot(error),
    }
}
