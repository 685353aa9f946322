//! The cleaner's thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use zkstore_fs::{Disk, Layout, Lock};

use crate::{CleanerStatus, Clock, Error, Outcome, Plan, Policy};

#[derive(Debug, Default)]
pub(super) struct Shared {
    pub(super) stop: AtomicBool,
    /// Held for the length of a run.
    pub(super) running: Mutex<()>,
    pub(super) status: Mutex<CleanerStatus>,
}

#[derive(derive_more::Debug)]
pub(super) struct Worker {
    pub(super) layout: Layout,
    pub(super) disk: Arc<dyn Disk>,
    pub(super) policy: Policy,
    /// Not zero.
    pub(super) interval: Duration,
    pub(super) clock: Arc<dyn Clock>,
    /// These two are not `Sync` as given, and a cleaner should be.
    #[debug(skip)]
    pub(super) before_run: Mutex<BeforeRun>,
    #[debug(skip)]
    pub(super) on_run: Mutex<OnRun>,
}

type BeforeRun = Box<dyn FnMut(Policy) -> Option<Policy> + Send>;
type OnRun = Box<dyn FnMut(Result<Outcome, Error>) + Send>;

impl Worker {
    pub(super) fn run(mut self, shared: &Shared) {
        let (mut due, mut sign) = (self.clock.elapsed(), None);
        while !shared.stop.load(Ordering::Relaxed) {
            // It tells a check that the server's own purge is off for a good reason.
            sign = sign.or_else(|| Lock::of_purger(&self.layout));
            let wait = due.saturating_sub(self.clock.elapsed());
            if !wait.is_zero() {
                self.clock.park(wait);
                continue;
            }
            let run = catch_unwind(AssertUnwindSafe(|| self.purge(shared)));
            match run.unwrap_or(Some(Err(Error::Panicked))) {
                Some(Err(Error::Interrupted)) => return,
                Some(run) => self.report(run, shared),
                None => {}
            }
            // Keep to the beat, but do not make up for beats that a long run missed.
            let now = self.clock.elapsed();
            let into_beat = now.saturating_sub(due).as_nanos() % self.interval.as_nanos();
            due = now.saturating_add(self.interval - Duration::from_nanos_u128(into_beat));
        }
    }

    fn purge(&mut self, shared: &Shared) -> Option<Result<Outcome, Error>> {
        let _running = shared.running.lock();
        let adapt = self.before_run.get_mut();
        let policy = adapt(self.policy)?;
        let plan = Plan::unless_stopped(&self.layout, &policy, self.clock.now(), &shared.stop);
        Some(plan.and_then(|plan| plan.carry_out(&*self.disk)))
    }

    fn report(&mut self, run: Result<Outcome, Error>, shared: &Shared) {
        let now = self.clock.now();
        let mut status = shared.status.lock();
        status.record(&run, now);
        let complaints = [&status.last_warnings[..], status.last_failure.as_slice()].concat();
        drop(status);
        complaints.iter().for_each(|complaint| tracing::warn!("purge: {complaint}"));
        let tell = self.on_run.get_mut();
        if catch_unwind(AssertUnwindSafe(|| tell(run))).is_err() {
            shared.status.lock().fail_last_run(&Error::Panicked);
        }
    }
}
