//! Ending a command that runs for long.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

/// How soon a signal is noticed.
pub(crate) const POLL: Duration = Duration::from_millis(100);

/// Once one is made, SIGTERM and SIGINT only ask the command to end.
pub(crate) struct StopSignal(Arc<AtomicBool>);

impl StopSignal {
    pub(crate) fn catch() -> Result<StopSignal> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, Arc::clone(&flag))
                .context("cannot handle signals")?;
        }
        Ok(StopSignal(flag))
    }

    /// Sleeps until `pause` has passed since `start`, or until a signal comes.
    pub(crate) fn rest(&self, start: Instant, pause: Duration) {
        while start.elapsed() < pause && !self.has_come() {
            sleep(POLL.min(pause.saturating_sub(start.elapsed())));
        }
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
