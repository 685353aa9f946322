use std::time::Duration;

use zkstore_format::Zxid;

use crate::Notice;

/// What one call of [`Shipper::ship`](crate::Shipper::ship) has done, with any calls before it that failed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Shipped {
    /// How many transactions it added.
    pub transactions: u64,
    /// How many objects it made of them.
    pub objects: u64,
    /// What a person should know.
    pub notices: Vec<Notice>,
    /// The latest state that it has confirmed, if it has looked at the archive.
    pub confirmed: Option<Confirmed>,
    /// Whether its last object counts only once the next call has confirmed it. That never holds for the first call.
    pub is_unconfirmed: bool,
    /// All that the directory had this long ago is known to be in the archive, unless it [is waiting](Self::is_waiting).
    pub lag: Duration,
    /// How soon [`Shipper::ship_in_turn`](crate::Shipper::ship_in_turn) wants to be called again.
    pub pause: Duration,
    /// Whether the directory has more, which waits for [`Options::gap_delay`](crate::Options::gap_delay).
    pub is_waiting: bool,
    /// Whether it is time for [`Keeper::tidy`](crate::Keeper::tidy).
    pub is_tidy_due: bool,
    /// Whether the archive had nothing after the state that it has confirmed.
    pub(super) has_seen_end: bool,
}

impl Shipped {
    pub(super) fn tell(&mut self, notice: Notice) {
        self.notices.extend((!self.notices.contains(&notice)).then_some(notice));
    }
}

/// A state of the directory that a listing has shown to be in the archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Confirmed {
    /// The timeline that has it.
    pub timeline: u32,
    /// Its zxid.
    pub zxid: Zxid,
}
