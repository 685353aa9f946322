//! Purging on a timer.

mod status;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use zkstore_fs::{Disk, Layout};

use crate::clock::SystemClock;
use crate::{Clock, Error, Outcome, Policy};
pub use status::{CleanerState, CleanerStatus};
use worker::{Shared, Worker};

/// Purges at once and then at a fixed rate, on a thread of its own, as ZooKeeper's
/// `DatadirCleanupManager` does. A failed run is logged, and the next comes as usual.
/// Dropping it shuts it down.
///
/// ```
/// use std::sync::{Arc, mpsc};
///
/// use zkstore_fs::{Layout, RealDisk};
/// use zkstore_retention::{Cleaner, Policy};
///
/// # let scratch = zkstore_testkit::Scratch::of_fixture("plain");
/// let layout = Layout::new(scratch.path(), None);
/// let (policy, interval) = (Policy::keep(5)?, std::time::Duration::from_hours(24));
/// let (sender, runs) = mpsc::channel();
/// let mut cleaner = Cleaner::new(layout, Arc::new(RealDisk), policy, interval)
///     .on_run(move |run| drop(sender.send(run)));
/// cleaner.start()?;
/// println!("freed {} bytes", runs.recv()??.freed_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Cleaner {
    shared: Arc<Shared>,
    /// Until it is started.
    worker: Option<Worker>,
    thread: Option<JoinHandle<()>>,
}

impl Cleaner {
    /// A cleaner that is yet to be [started](Self::start). With a zero `interval` it is off.
    pub fn new(layout: Layout, disk: Arc<dyn Disk>, policy: Policy, interval: Duration) -> Cleaner {
        let shared = Arc::new(Shared::default());
        if interval.is_zero() {
            shared.status.lock().state = CleanerState::Off;
            return Cleaner { shared, worker: None, thread: None };
        }
        let clock = Arc::new(SystemClock(Instant::now()));
        let (before_run, on_run) =
            (Mutex::new(Box::new(Some) as _), Mutex::new(Box::new(drop) as _));
        let worker = Worker { layout, disk, policy, interval, clock, before_run, on_run };
        Cleaner { shared, worker: Some(worker), thread: None }
    }

    /// Replaces the system's clock, if it has not started.
    #[must_use]
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Cleaner {
        if let Some(worker) = &mut self.worker {
            worker.clock = clock;
        }
        self
    }

    /// Sets a function that adapts the policy for each run, if it has not started. With `None`,
    /// that run is left out.
    #[must_use]
    pub fn before_run(
        mut self,
        adapt: impl FnMut(Policy) -> Option<Policy> + Send + 'static,
    ) -> Cleaner {
        if let Some(worker) = &mut self.worker {
            worker.before_run = Mutex::new(Box::new(adapt));
        }
        self
    }

    /// Sets a function that its thread gives each run's result to, if it has not started.
    /// If the function panics, that run counts as failed and the next comes as usual.
    #[must_use]
    pub fn on_run(mut self, tell: impl FnMut(Result<Outcome, Error>) + Send + 'static) -> Cleaner {
        if let Some(worker) = &mut self.worker {
            worker.on_run = Mutex::new(Box::new(tell));
        }
        self
    }

    /// Starts it. This does nothing if it is off, or was started or shut down before.
    pub fn start(&mut self) -> Result<(), Error> {
        let Some(worker) = self.worker.take() else { return Ok(()) };
        let shared = Arc::clone(&self.shared);
        let builder = thread::Builder::new().name("zkstore-cleaner".to_owned());
        // Held, so that no run is seen to end before the cleaner is seen to start.
        let mut status = self.shared.status.lock();
        status.state = CleanerState::Stopped;
        self.thread = Some(
            builder
                .spawn(move || worker.run(&shared))
                .map_err(|cause| Error::Thread(cause.into()))?,
        );
        status.state = CleanerState::Started;
        Ok(())
    }

    /// How it is doing.
    pub fn status(&self) -> CleanerStatus {
        self.shared.status.lock().clone()
    }

    /// Waits for any run to end, and keeps the next from beginning until the guard is dropped.
    /// Hold it while taking history back, which can make an old snapshot the newest.
    #[must_use]
    pub fn pause(&self) -> impl Sized + '_ {
        self.shared.running.lock()
    }

    /// Stops it for good, and waits for its thread. A run that is still reading is given up, and
    /// one that is deleting is finished.
    pub fn shutdown(&mut self) {
        self.worker = None;
        self.shared.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // A panic can come only from the caller's own code, and was reported when it came.
            let _ = thread.join();
        }
        let mut status = self.shared.status.lock();
        if status.state != CleanerState::Off {
            status.state = CleanerState::Stopped;
        }
    }
}

impl Drop for Cleaner {
    fn drop(&mut self) {
        self.shutdown();
    }
}
