use std::time::Duration;

/// How a [`Shipper`](crate::Shipper) and a [`Keeper`](crate::Keeper) work.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Options {
    /// Whether the first shipment may start a timeline for data that would be refused. Off.
    pub new_timeline: bool,
    /// How long to leave a gap to the shippers of other members, before it is recorded. It is ten
    /// times as long once such a shipper has been seen. Zero.
    pub gap_delay: Duration,
    /// How long a transaction may wait for its upload, in [`Shipper::ship_in_turn`](crate::Shipper::ship_in_turn).
    /// If it waits half as long again, a shipper that stands by takes over. One second.
    pub every: Duration,
    /// The period to store in the archive. History expires once no moment of the stored period needs it.
    pub keep_for: Option<Duration>,
    /// Whether [`keep_for`](Self::keep_for) may be shorter than what the archive has kept so far. Off.
    pub shorten: bool,
    /// How many small objects are merged into one. 48.
    // Hidden: only tests lower it, so that a short history has merges.
    #[doc(hidden)]
    pub merge_count: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            new_timeline: false,
            gap_delay: Duration::ZERO,
            every: Duration::from_secs(1),
            keep_for: None,
            shorten: false,
            merge_count: 48,
        }
    }
}
