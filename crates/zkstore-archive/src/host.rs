//! What an archive asks of the machine that it runs on.

use std::fmt::Debug;
use std::time::{Duration, Instant, SystemTime};

use zkstore_fs::Layout;

/// The clocks and the processes. A simulation has its own.
pub trait Host: Debug + Send + Sync {
    /// The time of day, which may be wrong.
    fn now(&self) -> SystemTime;
    /// The time since some fixed moment. It never goes back.
    fn elapsed(&self) -> Duration;
    /// Whether a server is seen to use this directory.
    fn has_server(&self, layout: &Layout) -> bool;
}

#[derive(Debug)]
pub(crate) struct ThisHost(pub(crate) Instant);

impl Host for ThisHost {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    fn has_server(&self, layout: &Layout) -> bool {
        zkstore_fs::has_running_server(layout)
            || layout.list().is_ok_and(|files| zkstore_fs::has_open_log(&files))
    }
}

pub(crate) fn millis(length: Duration) -> i64 {
    i64::try_from(length.as_millis()).unwrap_or(i64::MAX)
}
