use std::num::NonZeroUsize;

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
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub(crate) recovery: Recovery,
    pub(crate) least: Certainty,
    pub(crate) target: Option<Zxid>,
    pub(crate) trust_empty: bool,
    pub(crate) ignore_digests: bool,
    pub(crate) read: ReadOptions,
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
            read: ReadOptions::default().mode(ReadMode::Auto),
            threads: None,
        }
    }
}

impl Options {
    /// Sets how much it puts up with.
    #[must_use]
    pub fn recovery(self, recovery: Recovery) -> Self {
        Options { recovery, ..self }
    }

    /// Sets the least certainty that is not an error. The default is [`Certainty::Unproven`].
    #[must_use]
    pub fn accept(self, least: Certainty) -> Self {
        Options { least, ..self }
    }

    /// Asks for the state just after this transaction, or with `None` for the latest.
    #[must_use]
    pub fn at(self, zxid: impl Into<Option<Zxid>>) -> Self {
        Options { target: zxid.into(), ..self }
    }

    /// Replays logs that have no snapshot even if their start is missing, as ZooKeeper does with
    /// `snapshot.trust.empty`.
    #[must_use]
    pub fn trust_empty(self, trust_empty: bool) -> Self {
        Options { trust_empty, ..self }
    }

    /// Goes on past a digest mismatch, and past changes that do not fit the tree, as ZooKeeper does.
    #[must_use]
    pub fn ignore_digests(self, ignore_digests: bool) -> Self {
        Options { ignore_digests, ..self }
    }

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

    /// Sets how many cores to keep busy. By default that is those available, for all but small files.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Options { threads: Some(threads), ..self }
    }

    /// How these options read logs.
    pub fn read_options(&self) -> ReadOptions {
        self.read
    }

    pub(crate) fn is_past_target(&self, zxid: Zxid) -> bool {
        self.target.is_some_and(|target| zxid > target)
    }

    pub(crate) fn cores_for(&self, input_bytes: u64) -> usize {
        const WORTH_A_THREAD: u64 = 1 << 20;
        let available =
            || std::thread::available_parallelism().ok().filter(|_| input_bytes > WORTH_A_THREAD);
        self.threads.or_else(available).map_or(1, NonZeroUsize::get)
    }
}
