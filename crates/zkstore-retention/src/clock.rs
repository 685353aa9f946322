use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// Where a [`Cleaner`](crate::Cleaner) gets its time, so that a test need not wait for it.
pub trait Clock: Debug + Send + Sync {
    /// The time of day, to compare with that of transactions.
    fn now(&self) -> SystemTime;
    /// The time since some fixed moment. It never goes back.
    fn elapsed(&self) -> Duration;
    /// Blocks for up to `timeout`. It may return early, and must once the thread is
    /// [unparked](thread::Thread::unpark).
    fn park(&self, timeout: Duration);
}

#[derive(Debug)]
pub(crate) struct SystemClock(pub(crate) Instant);

impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    fn park(&self, timeout: Duration) {
        thread::park_timeout(timeout);
    }
}
