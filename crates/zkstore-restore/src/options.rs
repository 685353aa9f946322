use std::num::NonZeroUsize;

use derive_setters::Setters;
use zkstore_format::{Limits, Zxid};
use zkstore_fs::ReadMode;
use zkstore_log::ReadOptions;

use crate::Certainty;

/// How much a restore puts up with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Nothing: even a torn tail, or a damaged snapshot that an older one could replace, is an error.
    Strict,
    /// Whatever loses nothing, such as the torn tail that a crash leaves.
    #[default]
    TolerateTornTail,
    /// Damage too: it stops there, and reports the [`Loss`](crate::Loss). It accepts any [`Certainty`].
    BestEffort,
}

/// What to restore, and how. The default is the latest state, with every check on.
#[derive(Debug, Clone, Copy, Setters)]
pub struct Options {
    /// Sets how much it puts up with.
    pub(crate) recovery: Recovery,
    /// Sets the least certainty that is not an error. The default is [`Certainty::Unproven`].
    #[setters(rename = "accept")]
    pub(crate) least: Certainty,
    /// Asks for the state just after this transaction, or with `None` for the latest.
    #[setters(rename = "at", into)]
    pub(crate) target: Option<Zxid>,
    /// Replays logs that have no snapshot even if their start is missing, as ZooKeeper does with
    /// `snapshot.trust.empty`.
    pub(crate) trust_empty: bool,
    /// Goes on past a digest mismatch, and past changes that do not fit the tree, as ZooKeeper does.
    pub(crate) ignore_digests: bool,
    /// Accepts a snapshot that [may only lack a dropped tail](crate::Note::may_be_dropped_tail).
    pub(crate) accept_dropped_tail: bool,
    #[setters(skip)]
    pub(crate) read: ReadOptions,
    /// Sets how many cores to keep busy. By default that is those available, for all but small files.
    #[setters(strip_option)]
    pub(crate) threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            recovery: Recovery::default(),
            least: Certainty::Unproven,
            target: None,
            trust_empty: false,
            ignore_digests: false,
            accept_dropped_tail: false,
            read: ReadOptions::default().mode(ReadMode::Auto),
            threads: None,
        }
    }
}

impl Options {
    /// Sets whether files are mapped. The default is [`ReadMode::Auto`], which needs a
    /// [`Listener`](crate::Listener) that does not block.
    #[must_use]
    pub fn read_mode(self, mode: ReadMode) -> Self {
        Options { read: self.read.mode(mode), ..self }
    }

    /// Sets the sizes past which a file is refused.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Options { read: self.read.limits(limits), ..self }
    }

    /// How these options read logs.
    pub fn read_options(&self) -> ReadOptions {
        self.read
    }

    pub(crate) fn is_past_target(&self, zxid: Zxid) -> bool {
        self.target.is_some_and(|target| zxid > target)
    }

    pub(crate) fn cores_for(&self, input_bytes: u64) -> usize {
        self.threads.map_or_else(|| zkstore_fs::cores_for(input_bytes), NonZeroUsize::get)
    }
}
