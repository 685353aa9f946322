use std::time::Duration;

use zkstore_format::Limits;
use zkstore_fs::{Layout, ReadMode};
use zkstore_log::ReadOptions;
use zkstore_restore::Certainty;

use crate::Release;

/// The server that a directory is judged for, and the limits by which it is read.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub(crate) release: Option<Release>,
    pub(crate) max_buffer: u32,
    pub(crate) limits: Limits,
    pub(crate) patience: Duration,
    pub(crate) max_age: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            release: None,
            max_buffer: Self::DEFAULT_MAX_BUFFER,
            limits: Limits::default(),
            patience: Duration::ZERO,
            max_age: None,
        }
    }
}

impl Options {
    /// ZooKeeper's default for `jute.maxbuffer`.
    pub const DEFAULT_MAX_BUFFER: u32 = 0xf_ffff;

    /// Names the server's release. With `None`, whatever stops any release from 3.8 on is an error.
    #[must_use]
    pub fn release(self, release: impl Into<Option<Release>>) -> Self {
        Options { release: release.into(), ..self }
    }

    /// Sets the server's `jute.maxbuffer`.
    #[must_use]
    pub fn max_buffer(self, max_buffer: u32) -> Self {
        Options { max_buffer, ..self }
    }

    /// Sets the sizes past which a file is not read.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Options { limits, ..self }
    }

    /// Sets how long a check may wait to see whether a server is in the middle of a change. By default it
    /// does not wait, and may then report what a running server is about to finish.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Options { patience, ..self }
    }

    /// Makes it an error if the last transaction is older than this.
    #[must_use]
    pub fn max_age(self, max_age: impl Into<Option<Duration>>) -> Self {
        Options { max_age: max_age.into(), ..self }
    }

    /// The releases that must be able to start.
    pub(crate) fn judged(&self) -> Vec<Release> {
        self.release.map_or_else(|| Release::recent().collect(), |release| vec![release])
    }
}

/// What a repair may use, and what it may risk. By default it loses nothing and guesses nothing.
#[derive(Debug, Clone, Default)]
pub struct RepairOptions {
    pub(crate) server: Options,
    pub(crate) peers: Vec<Layout>,
    pub(crate) accept_loss: bool,
    pub(crate) trust_checksum: bool,
    pub(crate) server_stopped: bool,
    pub(crate) is_data_dir: bool,
}

impl RepairOptions {
    /// Sets the server that must start afterwards.
    #[must_use]
    pub fn server(self, server: Options) -> Self {
        RepairOptions { server, ..self }
    }

    /// Adds another member's directory, or a backup, from which holes may be filled.
    #[must_use]
    pub fn peer(mut self, peer: Layout) -> Self {
        self.peers.push(peer);
        self
    }

    /// Lets a plan that has a [`Loss`](crate::Loss) be carried out.
    #[must_use]
    pub fn accept_loss(self, accept_loss: bool) -> Self {
        RepairOptions { accept_loss, ..self }
    }

    /// Goes on where nothing can tell whether a server is using the directory. One that is seen still
    /// stops it.
    #[must_use]
    pub fn server_stopped(self, server_stopped: bool) -> Self {
        RepairOptions { server_stopped, ..self }
    }

    /// Says that the directory is the server's `dataDir`. Without that, a folder that has only logs is
    /// taken for a `dataLogDir`, where a snapshot would stop the server.
    #[must_use]
    pub fn is_data_dir(self, is_data_dir: bool) -> Self {
        RepairOptions { is_data_dir, ..self }
    }

    /// Corrects a byte on the word of its record's checksum alone, where no digest can tell.
    /// If the record had more than one wrong byte, the result may be wrong.
    #[must_use]
    pub fn trust_checksum(self, trust_checksum: bool) -> Self {
        RepairOptions { trust_checksum, ..self }
    }
}

pub(crate) fn buffered(limits: Limits) -> ReadOptions {
    ReadOptions::default().limits(limits)
}

/// A check or a repair must see every state, and asks for its certainty afterwards.
pub(crate) fn restoring(limits: Limits) -> zkstore_restore::Options {
    let options = zkstore_restore::Options::default().accept(Certainty::Contradicted);
    options.read_mode(ReadMode::Buffered).limits(limits)
}
