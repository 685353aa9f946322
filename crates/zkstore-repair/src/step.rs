use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use zkstore_format::Zxid;

/// The kinds of [`Step`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// Takes a file out of the directory.
    SetAside,
    /// Gives a log its right name.
    Rename,
    /// Replaces a compressed log by what it holds.
    Unpack,
    /// Puts right some bytes of a log.
    Correct,
    /// Copies missing transactions from a peer.
    Fill,
    /// Takes damaged bytes that hold nothing needed out of a log.
    DropDamage,
    /// Drops the end of a log.
    Cut,
    /// Writes a snapshot of the state.
    WriteSnapshot,
    /// Raises an epoch file, or writes it again.
    WriteEpoch,
    /// Moves a file to the other of the server's two folders.
    Move,
    /// Deletes a file that the latest state does not need, to make room.
    Delete,
}

/// One step of a [`Plan`](crate::Plan). Its texts are safe to print.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// What is done.
    pub action: Action,
    /// To which file.
    pub file: PathBuf,
    /// Where in it.
    pub offset: Option<u64>,
    /// The transactions concerned.
    pub zxids: Option<RangeInclusive<Zxid>>,
    /// Why, and on what evidence.
    pub message: String,
    /// What that evidence does not show.
    pub caveat: Option<String>,
}

impl Step {
    pub(crate) fn new(action: Action, file: &Path, message: impl Into<String>) -> Step {
        let (file, message) = (file.to_owned(), message.into());
        Step { action, file, offset: None, zxids: None, message, caveat: None }
    }
}
