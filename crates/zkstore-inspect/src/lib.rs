//! History, sizes, statistics and differences of Apache ZooKeeper data, offline.

mod logs;
mod time;

pub use logs::{Entry, Filter, Flaw, Scan};
pub use time::{Mark, Moment, moment_at, restorable_ranges};
pub use zkstore_restore::Error;
