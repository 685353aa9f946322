use zkstore_format::snapshot::Trailer;
use zkstore_format::{Compression, Zxid};

/// What is known of a snapshot that was read to its end, with every seal right.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The zxid in its name, or its reach if it has no such name. It holds all up to there.
    pub zxid: Zxid,
    /// The latest transaction of which it shows a trace.
    ///
    /// A late delete or ACL change may leave none, so unless it [is bounded](Self::is_bounded) it
    /// may hold later ones too.
    pub reach: Zxid,
    /// How many nodes it has.
    pub nodes: u64,
    /// When a node was last created or given a value, in milliseconds since 1970.
    pub last_write: Option<i64>,
    /// The Adler-32 of all before its trailer.
    pub checksum: u32,
    /// How it is compressed.
    pub compression: Compression,
    /// What follows its nodes.
    pub trailer: Trailer,
}

impl Summary {
    /// Whether it shows parts of transactions after its name, and so needs logs to be a true state.
    pub fn is_fuzzy(&self) -> bool {
        self.reach > self.zxid
    }

    /// Whether it certainly holds nothing past its reach: its trailer says where it ended, or it is
    /// the empty one that a server writes before it serves.
    pub fn is_bounded(&self) -> bool {
        self.trailer.last_zxid.is_some() || self.digest().is_some() || self.reach == Zxid::ZERO
    }

    /// The tree's digest after some transaction, if the trailer has one that can be compared.
    pub fn digest(&self) -> Option<(Zxid, u64)> {
        self.trailer.usable_digest(self.zxid)
    }
}
