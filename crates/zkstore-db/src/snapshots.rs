//! When snapshots are taken, and how they keep out of the writers' way.

use std::path::PathBuf;
use std::time::Instant;

use crossbeam_channel::Receiver;
use zkstore_tree::View;

use crate::engine::Engine;
use crate::{Error, Options};

/// Why the snapshot thread is woken.
#[derive(Debug)]
pub(crate) enum WakeUp {
    Due,
    Stop,
}

/// How much more may be logged before a snapshot is due.
#[derive(Debug)]
pub(crate) struct Countdown {
    transactions: u64,
    bytes: u64,
}

impl Countdown {
    /// Random, so that the members of an ensemble do not all take theirs at once.
    pub(crate) fn new(options: &Options) -> Countdown {
        let draw = |limit: u64| limit / 2 + fastrand::u64(..(limit / 2).max(1)) + 1;
        Countdown {
            transactions: draw(options.snap_count),
            bytes: options.snap_size.map_or(u64::MAX, draw),
        }
    }

    pub(crate) fn count(&mut self, bytes: u64) {
        self.transactions = self.transactions.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    pub(crate) fn is_due(&self) -> bool {
        self.transactions == 0 || self.bytes == 0
    }
}

pub(crate) fn serve(engine: &Engine, wake_ups: &Receiver<WakeUp>) {
    while let Ok(WakeUp::Due) = wake_ups.recv() {
        if engine.countdown.lock().is_due() {
            // A failure is in the metrics and the trace, and the next snapshot comes as usual.
            let _ = save(engine);
        }
    }
}

pub(crate) fn save(engine: &Engine) -> Result<PathBuf, Error> {
    let _saving = engine.saving.lock();
    let view = {
        let mut log = engine.log.lock();
        let started = Instant::now();
        engine.check_writable()?;
        let view = engine.tree.read().freeze();
        // Rolling syncs, so no snapshot is ever ahead of the durable log.
        engine.fatal(log.roll())?;
        *engine.countdown.lock() = Countdown::new(&engine.options);
        let mut metrics = engine.metrics.lock();
        metrics.longest_freeze = metrics.longest_freeze.max(started.elapsed());
        view
    };
    write(engine, &view)
}

/// The caller holds the `saving` lock.
pub(crate) fn write(engine: &Engine, view: &View) -> Result<PathBuf, Error> {
    let started = Instant::now();
    let saved = zkstore_restore::save(
        engine.disk(),
        engine.layout.snapshot_dir(),
        view,
        &engine.options.snapshot,
    );
    let mut metrics = engine.metrics.lock();
    metrics.snapshot_error = saved.as_ref().err().map(ToString::to_string);
    match &saved {
        Ok(_) => {
            metrics.snapshots += 1;
            metrics.snapshot_time += started.elapsed();
        }
        Err(error) => {
            metrics.failed_snapshots += 1;
            tracing::error!(%error, "a snapshot failed; the logs still have everything");
        }
    }
    Ok(saved?)
}
