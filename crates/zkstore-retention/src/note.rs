use std::path::PathBuf;

use derive_more::Display;
use zkstore_format::{Printable, Zxid, counted};

/// Something amiss that was met while files were chosen.
#[derive(Debug, Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's line describes its fields")]
pub enum Note {
    /// A snapshot is cut short, as it is while a server writes it, or after a server was stopped in it.
    #[display("passed over {}: it is cut short, or still being written", Printable::path(_0))]
    Unfinished(PathBuf),
    /// A snapshot is damaged, or cannot be read: the error tells which.
    #[display("passed over {}: {_0}", if _0.is_damage() { "a damaged snapshot" } else { "a snapshot that may be sound" })]
    BadSnapshot(zkstore_snapshot::Error),
    /// A snapshot is fuzzy up to a zxid that the logs do not come to.
    #[non_exhaustive]
    #[display(
        "passed over {}: it is fuzzy up to {reach}, but the logs lead only to {logs_end}",
        Printable::path(snapshot)
    )]
    Uncovered {
        /// The snapshot.
        snapshot: PathBuf,
        /// Where it ends.
        reach: Zxid,
        /// Where they end or break.
        logs_end: Zxid,
    },
    /// A running server has yet to log the last transactions that this snapshot shows.
    #[display(
        "passed over {}: the running server has yet to log its last transactions",
        Printable::path(_0)
    )]
    AheadOfLog(PathBuf),
    /// This snapshot is not the state that the logs give at this zxid.
    #[display(
        "passed over {}: it does not have the digest or the changes that the logs have at {zxid}; is it another server's?",
        Printable::path(snapshot)
    )]
    ForeignSnapshot { snapshot: PathBuf, zxid: Zxid },
    /// This log is named as an old one, but holds this transaction, which a kept snapshot lacks.
    #[display(
        "kept {}: it holds {zxid}, which is after the oldest kept snapshot; is it misnamed?",
        Printable::path(log)
    )]
    NewerLog { log: PathBuf, zxid: Zxid },
    /// This log is named as an old one, but cannot be read well enough to show that it is.
    #[display(
        "kept {}: it is damaged or unreadable, so nothing shows that its content is old",
        Printable::path(_0)
    )]
    UndatedLog(PathBuf),
    /// The logs after a kept snapshot are damaged, lack transactions, or cannot be read.
    #[display("the logs after a kept snapshot are broken: {_0}")]
    BrokenLogs(zkstore_log::Error),
    /// The logs have a gap that a later snapshot covers, as when a leader sent that snapshot.
    #[display("{_0}; a later snapshot covers the gap")]
    CoveredGap(zkstore_log::Error),
    /// History ends before the zxid in the name of this snapshot, which cannot be used.
    #[display(
        "transactions are missing: {} cannot be used, and the logs end before it",
        Printable::path(_0)
    )]
    EndsEarly(PathBuf),
    /// Some snapshots cannot be used, and only this many can, so nothing is deleted.
    #[display("only {} proved good, so nothing is deleted", counted(_0, "snapshot"))]
    TooFewGood(usize),
    /// There are logs but no snapshot.
    #[display("there is no snapshot, so every log is needed; is this only the dataLogDir?")]
    NoSnapshot,
    /// There are snapshots but no log.
    #[display("there are no transaction logs here; does the server have a dataLogDir?")]
    NoLogs,
    /// This snapshot replaced the tree that the logs built up to this zxid. The files before it are kept.
    #[display(
        "kept the files before {}: it lacks what the logs built up to {logs_end}, so they may \
         be the only copy of another tree. Run `zkstore check` for the details. You can \
         move them away",
        Printable::path(snapshot)
    )]
    Replaced { snapshot: PathBuf, logs_end: Zxid },
    /// This snapshot is named as an old one, but shows this transaction, which no other file has.
    #[display(
        "kept {}: it shows {zxid}, which is later than any other file; is it misnamed?",
        Printable::path(snapshot)
    )]
    NewerSnapshot { snapshot: PathBuf, zxid: Zxid },
    /// The suffix of this snapshot does not say how it is compressed, so no server reads it.
    #[display(
        "passed over {}: its suffix does not say how it is compressed, so no server can read it; \
         `zkstore repair` renames it",
        Printable::path(_0)
    )]
    WrongSuffix(PathBuf),
}

impl Note {
    /// Whether it calls for attention, as opposed to being something that healthy servers leave.
    pub fn is_warning(&self) -> bool {
        !matches!(self, Note::Unfinished(_) | Note::AheadOfLog(_) | Note::CoveredGap(_))
    }
}
