use derive_setters::Setters;
use zkstore_check::Options;
use zkstore_restore::Source;

/// What a repair may use, and what it may risk. By default it loses nothing and guesses nothing.
#[derive(Debug, Clone, Default, Setters)]
pub struct RepairOptions {
    /// Sets the server that must start afterwards.
    pub(crate) server: Options,
    #[setters(skip)]
    pub(crate) peers: Vec<Source>,
    /// Lets a plan that has a [`Loss`](crate::Loss) be carried out.
    pub(crate) accept_loss: bool,
    /// Corrects a byte on the word of its record's checksum alone, where no digest can tell.
    /// If the record had more than one wrong byte, the result may be wrong.
    pub(crate) trust_checksum: bool,
    /// Goes on where nothing can tell whether a server is using the directory. One that is seen still
    /// stops it.
    pub(crate) server_stopped: bool,
    /// Says that the layout has all of the server's folders, as when it comes from a `zoo.cfg`. Without
    /// that, a folder that has only logs, or only snapshots, may be one of two, and is not repaired in place.
    pub(crate) is_data_dir: bool,
    /// Whether logs that have lost their end get all that a peer has after it.
    #[setters(skip)]
    pub(crate) fills_to_peers_end: bool,
}

/// The server that a [`Prestart`](crate::Prestart) or a [`Replacement`](crate::Replacement) is for.
#[derive(Debug, Clone, Copy, Default, Setters)]
pub struct StartOptions {
    /// Sets what its `zoo.cfg` does not say, such as its release.
    pub(crate) server: Options,
    /// Goes on where nothing can tell whether a server is using the directory. One that is seen still
    /// stops it.
    pub(crate) server_stopped: bool,
}

impl RepairOptions {
    /// Adds another member's directory, or a backup, from which holes may be filled.
    #[must_use]
    pub fn peer(mut self, peer: impl Into<Source>) -> Self {
        self.peers.push(peer.into());
        self
    }
}
