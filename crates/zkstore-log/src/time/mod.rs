//! Where a time falls in history, though the clock that stamped it may have jumped.

mod jump;
mod search;

use std::time::{Duration, SystemTime};

pub use jump::ClockJump;
pub use search::{TimePlace, TimeSearch};

/// Healthy clocks differ by less than this.
const SLACK: Duration = Duration::from_secs(60);

/// `time` as transactions have it, in milliseconds since 1970.
pub fn millis_since_1970(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(i64::MAX)
}

fn distance(one: i64, other: i64) -> Duration {
    Duration::from_millis(one.abs_diff(other))
}
