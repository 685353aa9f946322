//! What the store's threads share, and the three steps of every change: append, sync, apply.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, RwLock};
use zkstore_format::{Txn, Zxid};
use zkstore_fs::{Disk, Layout};
use zkstore_log::LogWriter;
use zkstore_tree::{DigestForm, Tree};

use crate::snapshots::{Countdown, WakeUp};
use crate::{Error, Metrics, OpenReport, Options};

/// Locks are taken in the order of their fields.
#[derive(Debug)]
pub(crate) struct Engine {
    /// Held for the whole of a snapshot, and by whatever must not overlap one.
    pub(crate) saving: Mutex<()>,
    /// The only lock that is held across I/O of the log.
    pub(crate) log: Mutex<LogWriter>,
    /// The transactions that were appended and not yet applied, encoded.
    pub(crate) unapplied: Mutex<VecDeque<(Zxid, Vec<u8>)>>,
    pub(crate) tree: RwLock<Tree>,
    pub(crate) countdown: Mutex<Countdown>,
    pub(crate) metrics: Mutex<Metrics>,
    pub(crate) has_database: AtomicBool,
    pub(crate) options: Options,
    pub(crate) layout: Layout,
    failure: OnceLock<Arc<Error>>,
    wake_snapshots: Sender<WakeUp>,
}

impl Engine {
    pub(crate) fn new(
        mut options: Options,
        mut tree: Tree,
        report: &OpenReport,
    ) -> (Engine, Receiver<WakeUp>) {
        // A server with another charset must find the digests that it would compute itself.
        if report.restore.digest_form != DigestForm::default() {
            options.snapshot.digest = options.snapshot.digest.and(Some(report.restore.digest_form));
        }
        tree.keep_digest_in(options.snapshot.digest.unwrap_or_default());
        let (wake_snapshots, wake_ups) = crossbeam_channel::bounded(1);
        let engine = Engine {
            saving: Mutex::default(),
            log: Mutex::new(log_writer(&options, tree.zxid())),
            unapplied: Mutex::default(),
            tree: RwLock::new(tree),
            countdown: Mutex::new(Countdown::new(&options)),
            metrics: Mutex::default(),
            has_database: AtomicBool::new(report.has_database),
            layout: options.layout(),
            options,
            failure: OnceLock::new(),
            wake_snapshots,
        };
        (engine, wake_ups)
    }

    pub(crate) fn disk(&self) -> &dyn Disk {
        &*self.options.disk
    }

    pub(crate) fn check_health(&self) -> Result<(), Error> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::Poisoned(Arc::clone(cause))))
    }

    pub(crate) fn check_writable(&self) -> Result<(), Error> {
        self.check_health()?;
        if self.has_database.load(Ordering::Acquire) { Ok(()) } else { Err(Error::NoDatabase) }
    }

    /// Poisons the store if `outcome` is a failure, after which disk and memory may disagree.
    pub(crate) fn fatal<T>(&self, outcome: Result<T, impl Into<Error>>) -> Result<T, Error> {
        outcome.map_err(|error| {
            let cause = self.failure.get_or_init(|| Arc::new(error.into()));
            tracing::error!(%cause, "the store takes no more changes");
            Error::Poisoned(Arc::clone(cause))
        })
    }

    /// Logs an encoded transaction, unless it could not be applied or restored afterwards.
    pub(crate) fn append(&self, log: &mut LogWriter, payload: Vec<u8>) -> Result<(), Error> {
        let txn = Txn::decode(&payload)?;
        Tree::check_applicable(&txn)?;
        self.options.limits.check_record(payload.len() as u64)?;
        self.options.limits.check_txn(&txn)?;
        let bytes = match log.append(&txn) {
            Err(error) if matches!(error.kind, zkstore_log::ErrorKind::Fs(_)) => {
                return self.fatal(Err(error));
            }
            appended => appended? as u64,
        };
        self.unapplied.lock().push_back((txn.header.zxid, payload));
        let mut metrics = self.metrics.lock();
        metrics.transactions += 1;
        metrics.bytes += bytes;
        Ok(())
    }

    pub(crate) fn sync(&self, log: &mut LogWriter) -> Result<Zxid, Error> {
        let started = Instant::now();
        let durable = self.fatal(log.commit())?;
        let (took, mut metrics) = (started.elapsed(), self.metrics.lock());
        metrics.syncs += 1;
        metrics.sync_time += took;
        metrics.slowest_sync = metrics.slowest_sync.max(took);
        Ok(durable)
    }

    /// Applies what was appended up to `last`, and returns the tree's zxid.
    pub(crate) fn apply(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut unapplied = self.unapplied.lock();
        let mut tree = self.tree.write();
        let mut countdown = self.countdown.lock();
        while let Some((_, payload)) = unapplied.pop_front_if(|(zxid, _)| *zxid <= last) {
            self.fatal(self.apply_one(&mut tree, &payload))?;
            countdown.count(payload.len() as u64);
        }
        if countdown.is_due() {
            let _ = self.wake_snapshots.try_send(WakeUp::Due);
        }
        Ok(tree.zxid())
    }

    pub(crate) fn stop_snapshots(&self) {
        let _ = self.wake_snapshots.send(WakeUp::Stop);
    }

    fn apply_one(&self, tree: &mut Tree, payload: &[u8]) -> Result<(), Error> {
        let txn = Txn::decode(payload)?;
        tree.apply(&txn)?;
        if txn.tree_digest().is_none_or(|digest| tree.has_digest(digest)) {
            return Ok(());
        }
        tracing::warn!(zxid = %txn.header.zxid, "digest mismatch");
        if self.options.ignore_digests { Ok(()) } else { Err(Error::Diverged(txn.header.zxid)) }
    }
}

pub(crate) fn log_writer(options: &Options, last: Zxid) -> LogWriter {
    LogWriter::new(Arc::clone(&options.disk), options.layout().log_dir(), last, options.log)
}
