//! When snapshots are taken, and how they keep out of the writers' way.

use std::path::PathBuf;
use std::time::Instant;

use crossbeam_channel::Receiver;
use zkstore_format::{Txn, Zxid};
use zkstore_fs::Listing;
use zkstore_tree::View;

use crate::engine::Engine;
use crate::past::restore_up_to;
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
        let view = engine.tree.read().freeze();
        // Only now, since a change that made the tree wrong may have been holding it.
        engine.check_writable()?;
        // Rolling syncs, so no snapshot is ever ahead of the durable log.
        engine.roll(&mut log)?;
        *engine.countdown.lock() = Countdown::new(&engine.options);
        let mut metrics = engine.metrics.lock();
        metrics.longest_freeze = metrics.longest_freeze.max(started.elapsed());
        view
    };
    engine.index.tidy();
    write(engine, &view)
}

/// Comes before a log that starts with `first`, in a later epoch than `last`.
///
/// With no digests, only a snapshot at `last` can show to a restore that no log is missing in between.
/// That state is committed, or its leader could not have made `first`.
pub(crate) fn prove_epoch_end(engine: &Engine, last: Zxid, first: &Txn<'_>) {
    let is_saved =
        |listing: Listing| listing.snapshots.iter().any(|snapshot| snapshot.zxid == last);
    if first.digest.is_some() || engine.layout.list().is_ok_and(is_saved) {
        return;
    }
    let present = Some(engine.tree.read().freeze()).filter(|view| view.zxid() == last);
    let restore = || restore_up_to(&engine.options, last, &mut ()).map(|past| past.tree.freeze());
    let view = present.map_or_else(restore, Ok);
    if let Err(error) =
        view.and_then(|view| engine.health.check().and_then(|()| write(engine, &view)))
    {
        tracing::error!(%error, "the end of an epoch is unproven until the next snapshot");
    }
}

pub(crate) fn write(engine: &Engine, view: &View) -> Result<PathBuf, Error> {
    let _alone = engine.snapshot_file.lock();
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
