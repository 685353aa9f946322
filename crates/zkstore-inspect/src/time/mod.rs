//! Between the clock and zxids.

mod error;
mod moment;
mod period;
mod restorable;

use zkstore_format::{TxnHeader, Zxid};

pub use error::TimeError;
pub use moment::{Moment, moment_at};
pub use period::Period;
pub use restorable::restorable_ranges;

/// A transaction's place in history and on the leader's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// Its zxid.
    pub zxid: Zxid,
    /// Its time, in milliseconds since 1970.
    pub time: i64,
}

impl From<&TxnHeader> for Mark {
    fn from(header: &TxnHeader) -> Mark {
        Mark { zxid: header.zxid, time: header.time }
    }
}
