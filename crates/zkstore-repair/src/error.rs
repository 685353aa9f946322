use std::path::PathBuf;

use zkstore_check::{Finding, Report};
use zkstore_format::{Printable, Zxid};
use zkstore_restore::Note;

/// Why a server's data could not be changed, or made ready.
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
    /// The `zoo.cfg` does not say where the data is.
    #[error(transparent)]
    Config(#[from] zkstore_config::Error),
    /// The server could not be checked.
    #[error(transparent)]
    Check(#[from] zkstore_check::Error),
    /// Old files could not be purged.
    #[error(transparent)]
    Retention(#[from] zkstore_retention::Error),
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
    /// The server would fail or serve a wrong tree, and no change to its data helps.
    #[error("the server is not ready: {} [{}]", place_and_message(finding), finding.code)]
    NotReady {
        /// The gravest reason.
        finding: Box<Finding>,
    },
    /// The server would fail or serve a wrong tree, and every repair would lose something.
    #[error(
        "the server is not ready, and no repair is free of loss: {} [{}]{}",
        place_and_message(finding),
        finding.code,
        refused_peers.first().map(|why| format!("; {why}")).unwrap_or_default()
    )]
    NeedsLoss {
        /// The gravest reason.
        finding: Box<Finding>,
        /// Whether it has another voter beside it, and so can copy the tree from a leader.
        can_resync: bool,
        /// Whether it has any log. If not, its `dataLogDir` may only be out of reach.
        has_logs: bool,
        /// Why peers did not help.
        refused_peers: Vec<String>,
    },
    /// Too little can be deleted to let the server start.
    #[error(
        "the server is not ready: {} needs {missing} more free bytes than deleting old files would give",
        Printable::path(folder)
    )]
    NoRoom {
        /// A folder on the full disk.
        folder: PathBuf,
        /// About how many.
        missing: u64,
        /// The files that were set aside earlier, the largest first. Only their owner may delete them.
        set_aside: Vec<(PathBuf, u64)>,
    },
    /// Each of the server's two folders has a file of one name, and the two differ. Nothing was changed.
    #[error(
        "the server is not ready: {} is in the wrong folder, but {} is another file",
        Printable::path(misplaced),
        Printable::path(other)
    )]
    Twins {
        /// The one in the wrong folder.
        misplaced: PathBuf,
        /// The one in the right folder.
        other: PathBuf,
    },
    /// A member's `myid` is not known, or is none of the servers'. Nothing was changed.
    #[error("this member needs a myid, which must be one of {ids:?}")]
    NeedsMyid {
        /// The numbers of the `server.N` lines.
        ids: Vec<i64>,
    },
    /// The server's folder is on a mount that takes no write.
    #[error("the server is not ready: {} is mounted read-only", Printable::path(folder))]
    ReadOnly {
        /// That folder.
        folder: PathBuf,
    },
    /// The server's folder is a mount of its own, or lies in its other folder. Nothing was changed.
    #[error(
        "{} cannot be moved aside, since it is a mount of its own or lies in the other version-2",
        Printable::path(folder)
    )]
    FixedFolder {
        /// That folder.
        folder: PathBuf,
    },
    /// Only a member of an ensemble can get its data back from others. Nothing was changed.
    #[error(
        "this server is standalone or the only voter, so it has no leader to copy the tree from"
    )]
    Standalone,
}

const UNSAFE: &str = "it is not safe to compact, so nothing was changed";

fn place_and_message(finding: &Finding) -> String {
    // A mistake in a configuration names its own file and line.
    let file = finding.file.as_deref().map(|file| Printable::path(file).to_string());
    let file = file.filter(|file| !finding.message.starts_with(file)).map(|file| file + ": ");
    format!("{}{}", file.unwrap_or_default(), finding.message)
}

impl Error {
    /// For the first error in a report of a server that is not ready.
    pub(crate) fn not_ready(report: &Report) -> Error {
        report
            .errors()
            .next()
            .map_or(Error::Beyond, |finding| Error::NotReady { finding: finding.clone().into() })
    }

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
