use std::path::PathBuf;

use zkstore_check::Finding;
use zkstore_format::{Printable, Zxid};
use zkstore_restore::Note;

/// Why a repair or a compaction could not be done.
#[derive(Debug, Clone, derive_more::From, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// A file could not be read back or written while a repair was rehearsed.
    #[error(transparent)]
    #[from(zkstore_restore::Error, zkstore_log::Error)]
    Restore(zkstore_restore::Error),
    /// A file cannot be read, or is past a limit. It may be sound, so nothing is planned around it.
    #[error("cannot make a plan without reading {}", place_and_message(finding))]
    Unreadable {
        /// The file and the reason.
        finding: Box<Finding>,
    },
    /// The directory is not as it was when the plan was made. Nothing was changed.
    #[error("the directory changed while the plan was being made")]
    Changed,
    /// The plan loses transactions, and that was not accepted. Nothing was changed.
    #[error("the repair would lose data, so nothing was changed")]
    LossNotAccepted,
    /// No state can be had from the directory. Nothing was changed.
    #[error("no repair gives a state that can be restored, so nothing was changed")]
    Beyond,
    /// The files hold two trees. Nothing was changed.
    #[error("the files hold two trees, one up to {older} and one after it, so nothing was changed")]
    TwoTrees {
        /// Where the older one ends.
        older: Zxid,
    },
    /// A folder has only logs, and may be a `dataLogDir`. Nothing was changed.
    #[error(
        "{} looks like a log directory, where a snapshot would stop the server, so nothing was changed",
        Printable::path(folder)
    )]
    OnlyLogs {
        /// That folder.
        folder: PathBuf,
    },
    /// A folder has only snapshots, whose logs may be in a `dataLogDir`. Nothing was changed.
    #[error(
        "{} has snapshots but no log, as when the server has a dataLogDir, so nothing was changed",
        Printable::path(folder)
    )]
    OnlySnapshots {
        /// That folder.
        folder: PathBuf,
    },
    /// The originals could not be copied to safety. Nothing was changed.
    #[error("the originals cannot be kept, so nothing was changed: {cause}")]
    NoOriginals {
        /// Why not.
        cause: zkstore_fs::Error,
    },
    /// A repair in place stopped part of the way.
    #[error(
        "the repair did not finish: {cause}; the originals are in {}",
        Printable::path(originals)
    )]
    Interrupted {
        /// The folder that has the originals.
        originals: PathBuf,
        /// Why it stopped.
        cause: Box<Error>,
    },
    /// The repaired files do not restore to the state that the rehearsal did.
    #[error("the result does not restore to the planned state")]
    Unverified,
    /// A compaction needs a snapshot to start from. Nothing was changed.
    #[error("{UNSAFE}: there is no usable snapshot, so every log is needed")]
    NoSnapshot,
    /// The state is not exact, and a compaction would delete the files that show it. Nothing was changed.
    #[error("{UNSAFE}: {doubt}")]
    Inexact {
        /// The gravest reason.
        doubt: Note,
    },
    /// A file that a compaction would delete may still matter. Nothing was changed.
    #[error("{UNSAFE}: {} [{}]", place_and_message(finding), finding.code)]
    InDoubt {
        /// What shows it.
        finding: Box<Finding>,
    },
}

const UNSAFE: &str = "it is not safe to compact, so nothing was changed";

fn place_and_message(finding: &Finding) -> String {
    let file = finding.file.as_deref().map(|file| format!("{}: ", Printable::path(file)));
    format!("{}{}", file.unwrap_or_default(), finding.message)
}

impl Error {
    /// The trouble with a file or directory, if that is the cause rather than what files hold.
    pub fn fs_cause(&self) -> Option<&zkstore_fs::Error> {
        match self {
            Error::Fs(cause) | Error::NoOriginals { cause } => Some(cause),
            Error::Restore(cause) => cause.fs_cause(),
            Error::Interrupted { cause, .. } => cause.fs_cause(),
            _ => None,
        }
    }
}
