use std::time::Duration;

/// How a [`Shipper`](crate::Shipper) and a [`Keeper`](crate::Keeper) work.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Options {
    /// Whether the first shipment may start a timeline for data that would be refused. Off.
    pub new_timeline: bool,
    /// How long to leave a gap to the shippers of other members, before it is recorded. Zero.
    pub gap_delay: Duration,
    /// History expires once no moment of this period needs it. By default it never does.
    pub keep_for: Option<Duration>,
    /// How many small objects are merged into one. 48.
    #[doc(hidden)]
    pub merge_count: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options { new_timeline: false, gap_delay: Duration::ZERO, keep_for: None, merge_count: 48 }
    }
}
