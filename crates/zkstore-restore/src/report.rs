use std::fmt;
use std::path::{Path, PathBuf};

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_history::Choices;
use zkstore_snapshot::Summary;
use zkstore_tree::{DigestForm, Tree};

use crate::forecast::Forecast;
use crate::{Error, Note, SkipReason, Skipped};

/// A state, and how it was reached.
#[derive(Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The state.
    pub tree: Tree,
    /// How it was reached.
    pub report: Report,
}

impl Restored {
    /// The time of the state, in milliseconds since 1970: that of its last transaction, or with no log
    /// that of its latest change to a node. A tree that nothing has changed has none.
    pub fn time(&self) -> Option<i64> {
        self.report.time.or_else(|| self.report.base.as_ref()?.summary.last_write)
    }
}

/// What a restore used and skipped, and why.
#[derive(derive_more::Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The files that it chose from.
    pub listing: Listing,
    /// The zxid that was asked for, unless that was the latest state.
    pub target: Option<Zxid>,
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
    pub choices: Choices,
    /// That of the last transaction, if a log has it.
    pub(crate) time: Option<i64>,
    #[debug(skip)]
    pub(crate) forecast: Forecast,
}

impl Report {
    /// Whether it says all that this snapshot shows: the snapshot was used, or skipped for what it holds.
    pub fn has_judged(&self, snapshot: &Path) -> bool {
        let mut sound = self.skipped.iter().filter(|skipped| {
            !matches!(skipped.reason, SkipReason::Unusable(_) | SkipReason::PastTarget)
        });
        self.base.as_ref().is_some_and(|base| base.path == snapshot)
            || sound.any(|skipped| skipped.path == snapshot)
    }

    /// All that calls for attention, in words: skipped snapshots, notes, and a loss.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let skipped = self.skipped.iter().filter(|skipped| skipped.is_warning());
        let notes = self.notes.iter().filter(|note| note.is_warning());
        (skipped.map(Skipped::to_string))
            .chain(notes.map(Note::to_string))
            .chain(self.loss.iter().map(Loss::to_string))
    }

    /// The zxid after which replay began.
    pub fn start(&self) -> Zxid {
        self.base.as_ref().map_or(Zxid::ZERO, |base| base.summary.zxid)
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
    /// Whether the digest in its trailer is not that of its tree, as can happen on a healthy server.
    pub has_wrong_digest: bool,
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
