//! What the store's threads share, and the two steps that follow planning: sync and apply.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, RwLock};
use zkstore_format::{Txn, Zxid};
use zkstore_fs::{Disk, Layout};
use zkstore_log::LogWriter;
use zkstore_tree::{DigestForm, Tree};

use crate::backlog::{Backlog, Entry, Origin};
use crate::feed::Feeds;
use crate::health::Health;
use crate::log_index::LogIndex;
use crate::open::Recovered;
use crate::planner::Planner;
use crate::queue::Queue;
use crate::snapshots::{self, Countdown, WakeUp};
use crate::{Error, Metrics, Options};

/// Locks are taken in the order of their fields.
#[derive(Debug)]
pub(crate) struct Engine {
    /// Held for the whole of a save, and by whatever must not overlap one.
    pub(crate) saving: Mutex<()>,
    /// Held while a batch is applied and answered, so that answers come in order.
    pub(crate) answering: Mutex<()>,
    pub(crate) planner: Mutex<Planner>,
    /// The only lock that is held across a write or sync of the log.
    pub(crate) log: Mutex<LogWriter>,
    /// Held while a snapshot's file is written.
    pub(crate) snapshot_file: Mutex<()>,
    pub(crate) tree: RwLock<Tree>,
    pub(crate) backlog: Mutex<Backlog>,
    pub(crate) countdown: Mutex<Countdown>,
    pub(crate) metrics: Mutex<Metrics>,
    pub(crate) queue: Queue,
    pub(crate) index: LogIndex,
    pub(crate) feeds: Feeds,
    pub(crate) health: Arc<Health>,
    pub(crate) has_database: AtomicBool,
    pub(crate) options: Options,
    pub(crate) layout: Layout,
    wake_snapshots: Sender<WakeUp>,
}

impl Engine {
    pub(crate) fn new(
        mut options: Options,
        Recovered { mut tree, uncommitted }: Recovered,
        report: &crate::OpenReport,
    ) -> (Engine, Receiver<WakeUp>) {
        // A server with another charset must find the digests that it would compute itself.
        if report.restore.digest_form != DigestForm::default() {
            options.snapshot.digest = options.snapshot.digest.and(Some(report.restore.digest_form));
        }
        tree.keep_digest_in(options.snapshot.digest.unwrap_or_default());
        let last = uncommitted.back().map_or(tree.zxid(), |entry| entry.zxid);
        let (wake_snapshots, wake_ups) = crossbeam_channel::bounded(1);
        let engine = Engine {
            saving: Mutex::default(),
            answering: Mutex::default(),
            planner: Mutex::new(Planner::new(last)),
            log: Mutex::new(options.log_writer(last)),
            snapshot_file: Mutex::default(),
            index: LogIndex::new(&options, last, tree.zxid()),
            tree: RwLock::new(tree),
            backlog: Mutex::new(Backlog { unapplied: uncommitted, ..Backlog::default() }),
            countdown: Mutex::new(Countdown::new(&options)),
            metrics: Mutex::default(),
            queue: Queue::new(options.max_batch),
            feeds: Feeds::default(),
            health: Arc::default(),
            has_database: AtomicBool::new(report.has_database),
            layout: options.layout(),
            options,
            wake_snapshots,
        };
        (engine, wake_ups)
    }

    pub(crate) fn disk(&self) -> &dyn Disk {
        &*self.options.disk
    }

    pub(crate) fn check_writable(&self) -> Result<(), Error> {
        self.health.check()?;
        if self.has_database.load(Ordering::Acquire) { Ok(()) } else { Err(Error::NoDatabase) }
    }

    /// Poisons the store if `outcome` is a failure, after which disk and memory may disagree.
    pub(crate) fn fatal<T>(&self, outcome: Result<T, impl Into<Error>>) -> Result<T, Error> {
        outcome.map_err(|cause| {
            let error = self.health.poison(cause.into());
            self.feeds.wake();
            error
        })
    }

    pub(crate) fn poison_on_panic<T>(&self, work: impl FnOnce() -> T) -> Result<T, Error> {
        self.fatal(catch_unwind(AssertUnwindSafe(work)).map_err(|_| Error::ThreadLost))
    }

    /// Runs a step that must not be left half done, so that a failure or a panic poisons the store.
    pub(crate) fn all_or_poison<T>(
        &self,
        step: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.health.check()?;
        self.fatal(self.poison_on_panic(step)?)
    }

    /// Adds transactions to the history. Only the planner may.
    pub(crate) fn append(&self, entries: impl IntoIterator<Item = Entry>) {
        let (mut backlog, mut metrics) = (self.backlog.lock(), self.metrics.lock());
        for entry in entries {
            metrics.count_transaction(&entry.payload);
            backlog.push(entry);
        }
    }

    /// Makes all that was appended durable, and returns the last zxid.
    pub(crate) fn sync(&self) -> Result<Zxid, Error> {
        self.sync_through(Zxid(u64::MAX))
    }

    pub(crate) fn sync_through(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut log = self.log.lock();
        self.all_or_poison(|| self.write(&mut log, last))
    }

    /// Makes all that was appended durable, even without `force_sync`, and ends the log.
    pub(crate) fn roll(&self, log: &mut LogWriter) -> Result<(), Error> {
        self.all_or_poison(|| self.write(log, Zxid(u64::MAX)).and_then(|_| Ok(log.roll()?)))
    }

    fn write(&self, log: &mut LogWriter, last: Zxid) -> Result<Zxid, Error> {
        let payloads = self.backlog.lock().unwritten.take_through(last);
        let Some((first, first_payload)) = payloads.iter().next() else {
            return Ok(log.last_zxid());
        };
        if log.current_log().is_none() && first != log.last_zxid().next() {
            snapshots::prove_epoch_end(self, log.last_zxid(), &Txn::decode(first_payload)?);
        }
        let (name, started) = (log.current_log().unwrap_or(first), Instant::now());
        let place = |(zxid, payload)| log.append_payload(zxid, payload).map(|bytes| (zxid, bytes));
        let places: Vec<_> = payloads.iter().map(place).collect::<Result<_, _>>()?;
        let durable = log.commit()?;
        self.metrics.lock().count_sync(started.elapsed());
        self.index.add_durable(name, places);
        self.feeds.wake();
        Ok(durable)
    }

    /// Applies what was appended up to `last`, and returns the tree's zxid.
    pub(crate) fn apply_through(&self, last: Zxid) -> Result<Zxid, Error> {
        self.apply(&mut self.tree.write(), |entry| entry.zxid <= last)
    }

    pub(crate) fn apply_durable_requests(&self) -> Result<Zxid, Error> {
        let mut tree = self.tree.write();
        // Looked up under the lock, since a truncation lowers it before new requests are planned.
        let durable = self.index.durable();
        self.apply(&mut tree, |entry| entry.origin == Origin::Request && entry.zxid <= durable)
    }

    pub(crate) fn stop_snapshots(&self) {
        let _ = self.wake_snapshots.send(WakeUp::Stop);
    }

    /// A failure poisons the store before anyone else can lock the tree.
    fn apply(&self, tree: &mut Tree, is_due: impl Fn(&Entry) -> bool) -> Result<Zxid, Error> {
        let (entries, mut applied) = (self.backlog.lock().take_unapplied(is_due), None);
        let outcome = self.all_or_poison(|| {
            let mut countdown = self.countdown.lock();
            for entry in &entries {
                self.apply_one(tree, &entry.payload)?;
                countdown.count(entry.payload.len() as u64);
                applied = Some(entry.zxid);
            }
            if countdown.is_due() {
                let _ = self.wake_snapshots.try_send(WakeUp::Due);
            }
            Ok(tree.zxid())
        });
        if let Some(zxid) = applied {
            self.index.set_applied(zxid);
            self.feeds.wake();
        }
        outcome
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
