use std::fmt;
use std::path::{Path, PathBuf};

use zkstore_format::{Printable, Zxid};
use zkstore_history::Choices;
use zkstore_snapshot::Summary;
use zkstore_tree::{DigestForm, Tree};

use crate::{Error, ErrorKind, Note};

/// A state, and how it was reached.
#[derive(Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The state.
    pub tree: Tree,
    /// How it was reached.
    pub report: Report,
}

/// What a restore used and skipped, and why.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The snapshot that it started from, if any.
    pub base: Option<Base>,
    /// The snapshots that it tried first, newest first.
    pub skipped: Vec<Skipped>,
    /// The logs from which it replayed something.
    pub logs: Vec<PathBuf>,
    /// How many logs it read through a mapping.
    pub mapped_logs: usize,
    /// How many transactions it replayed.
    pub transactions: u64,
    /// How many digests it found to match the tree.
    pub digests_verified: u64,
    /// The form of the latest digest that told the two apart. New transactions should keep to it.
    pub digest_form: DigestForm,
    /// Everything else worth knowing.
    pub notes: Vec<Note>,
    /// What a best-effort restore had to leave behind.
    pub loss: Option<Loss>,
    /// How it read logs that can be read in more than one way.
    #[doc(hidden)]
    pub choices: Choices,
}

impl Report {
    /// The notes which say that the state may not be the true and latest one.
    pub fn doubts(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(|note| note.is_doubt())
    }

    /// Whether it says all that this snapshot shows: the snapshot was used, or skipped for what it holds.
    #[doc(hidden)]
    pub fn has_judged(&self, snapshot: &Path) -> bool {
        let mut sound = self.skipped.iter().filter(|skipped| {
            !matches!(skipped.reason, SkipReason::Unusable(_) | SkipReason::PastTarget)
        });
        self.base.as_ref().is_some_and(|base| base.path == snapshot)
            || sound.any(|skipped| skipped.path == snapshot)
    }

    /// The zxid from which on the tree is a true state.
    pub(crate) fn reach(&self) -> Zxid {
        self.base.as_ref().map_or(Zxid::ZERO, |base| base.summary.reach)
    }
}

/// The snapshot that a restore started from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Base {
    /// Where it is.
    pub path: PathBuf,
    /// What it held.
    pub summary: Summary,
}

/// A snapshot that was tried and not used. Nothing of it is in the tree.
#[derive(Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// Where it is.
    pub path: PathBuf,
    /// Why it was not used.
    pub reason: SkipReason,
}

/// Why a snapshot was not used.
#[derive(Debug)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is damaged, or cannot be read.
    Unusable(Error),
    /// It is fuzzy, and the logs end before its reach.
    #[non_exhaustive]
    LogsEndEarly {
        /// Where it ends.
        reach: Zxid,
        /// Where they end.
        logs_end: Zxid,
    },
    /// It holds, or may hold, transactions after the one asked for.
    PastTarget,
    /// It is sound, but the logs contradict it. The error tells how.
    Contradicted(Error),
}

impl Skipped {
    /// Whether something is wrong with the directory, as opposed to the snapshot being too new.
    pub fn is_warning(&self) -> bool {
        !matches!(self.reason, SkipReason::PastTarget)
    }

    /// Whether it is sound, but does not reach the zxid in its name.
    #[doc(hidden)]
    pub fn is_misnamed(&self) -> bool {
        let (SkipReason::Unusable(error) | SkipReason::Contradicted(error)) = &self.reason else {
            return false;
        };
        match &error.kind {
            ErrorKind::Snapshot(error) => {
                matches!(error.kind, zkstore_snapshot::ErrorKind::Misnamed(_))
            }
            kind => matches!(kind, ErrorKind::Misnamed(_)),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Printable::path(&self.path);
        match &self.reason {
            SkipReason::Unusable(error) => {
                write!(f, "skipped an unusable snapshot: {}", error.kind)
            }
            SkipReason::LogsEndEarly { reach, logs_end } => {
                write!(
                    f,
                    "skipped {path}: it is fuzzy up to {reach}, but the logs end at {logs_end}"
                )
            }
            SkipReason::Contradicted(error) if error.file() == Some(&self.path) => {
                write!(f, "skipped {}", error.kind)
            }
            SkipReason::Contradicted(error) => {
                write!(f, "skipped {path}: replay from it fails: {}", error.kind)
            }
            SkipReason::PastTarget => write!(f, "skipped {path}: it may hold later transactions"),
        }
    }
}

/// What a best-effort restore had to leave behind.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loss {
    /// Why an exact restore failed.
    pub cause: Error,
    /// The last transaction that is kept.
    pub kept: Zxid,
    /// The latest transaction of which the directory shows a trace.
    pub last_known: Zxid,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Loss { cause, kept, last_known } = self;
        if last_known > kept {
            write!(f, "lost every transaction after {kept}, up to {last_known} at least")?;
        } else {
            write!(f, "the state at {kept} may be incomplete, and anything later is lost")?;
        }
        write!(f, ": {}", cause.kind)
    }
}
