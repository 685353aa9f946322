//! What the store's threads share, and the two steps that follow planning: sync and apply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, RwLock};
use zkstore_format::{Txn, Zxid};
use zkstore_fs::{Disk, Layout, Ownership};
use zkstore_log::LogWriter;
use zkstore_tree::{DigestForm, Tree};

use crate::backlog::{Backlog, Bundle, TxnSource};
use crate::feed::Feeds;
use crate::health::Health;
use crate::log_index::LogIndex;
use crate::open::Recovered;
use crate::planner::Planner;
use crate::queue::Queue;
use crate::schedule::Schedule;
use crate::snapshots::{self, Countdown, WakeUp};
use crate::ticket::Tickets;
use crate::{Error, Metrics, Options, folders};

/// No more paths and values than this are copied at once to be applied.
const BATCH_BYTES: usize = 128 << 10;

/// Locks are taken in the order of their fields. The index locks its files after `log`, and before
/// `snapshot_file` and `tree`.
#[derive(Debug)]
pub(crate) struct Engine {
    /// Held for the whole of a save, and by whatever must not overlap one.
    pub(crate) saving: Mutex<()>,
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
    pub(crate) feeds: Arc<Feeds>,
    pub(crate) tickets: Arc<Tickets>,
    pub(crate) health: Arc<Health>,
    pub(crate) has_database: AtomicBool,
    /// Whether other stores share its history, so that it may make zxids only in an epoch that it leads.
    pub(crate) is_replica: AtomicBool,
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
        if options.snapshot.ownership == Ownership::default() {
            options.snapshot.ownership = Ownership::of_layout(&options.layout());
        }
        tree.keep_digest_in(options.snapshot.digest.unwrap_or_default());
        let last = uncommitted.last().map_or(tree.zxid(), |(zxid, _)| zxid);
        let (wake_snapshots, wake_ups) = crossbeam_channel::bounded(1);
        let feeds = Arc::new(Feeds::default());
        let health = Arc::new(Health::new(Arc::clone(&feeds)));
        let engine = Engine {
            saving: Mutex::default(),
            planner: Mutex::new(Planner::new(last)),
            log: Mutex::new(options.log_writer(last)),
            snapshot_file: Mutex::default(),
            index: LogIndex::new(&options, last, tree.zxid()),
            tree: RwLock::new(tree),
            backlog: Mutex::new(Backlog { unapplied: uncommitted, ..Backlog::default() }),
            countdown: Mutex::new(Countdown::new(&options)),
            metrics: Mutex::default(),
            queue: Queue::new(Schedule::new(options.max_batch)),
            feeds,
            tickets: Tickets::new(Arc::clone(&health)),
            health,
            has_database: AtomicBool::new(report.has_database),
            is_replica: AtomicBool::new(
                options.commit_point.is_some() || folders::is_members(&options.layout(), last),
            ),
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

    /// Adds transactions to the history. Only the planner may.
    pub(crate) fn append(&self, bundle: Bundle, origin: TxnSource) {
        self.metrics.lock().count_transactions(bundle.count(), bundle.bytes());
        let (bundle, mut backlog) = (Arc::new(bundle), self.backlog.lock());
        backlog.unwritten.push(Arc::clone(&bundle), origin);
        backlog.unapplied.push(bundle, origin);
    }

    /// Makes all that was appended durable, and returns the last zxid.
    pub(crate) fn sync(&self) -> Result<Zxid, Error> {
        self.sync_through(Zxid(u64::MAX))
    }

    pub(crate) fn sync_through(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut log = self.log.lock();
        self.health.all_or_poison(|| self.write(&mut log, last))
    }

    /// Makes all that was appended durable, even without `force_sync`, and ends the log.
    pub(crate) fn roll(&self, log: &mut LogWriter) -> Result<(), Error> {
        self.health.all_or_poison(|| self.write(log, Zxid(u64::MAX)).and_then(|_| Ok(log.roll()?)))
    }

    fn write(&self, log: &mut LogWriter, last: Zxid) -> Result<Zxid, Error> {
        let payloads = self.backlog.lock().unwritten.take(last, |_| true);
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
        self.apply(&mut self.tree.write(), last, |_| true)
    }

    pub(crate) fn apply_durable_requests(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut tree = self.tree.write();
        // Looked up under the lock, since a truncation lowers it before new requests are planned.
        let durable = self.index.durable();
        self.apply(&mut tree, last.min(durable), |origin| origin == TxnSource::Request)
    }

    pub(crate) fn stop_snapshots(&self) {
        let _ = self.wake_snapshots.send(WakeUp::Stop);
    }

    /// A failure poisons the store before anyone else can lock the tree.
    fn apply(
        &self,
        tree: &mut Tree,
        last: Zxid,
        is_due: fn(TxnSource) -> bool,
    ) -> Result<Zxid, Error> {
        let (payloads, mut applied) = (self.backlog.lock().unapplied.take(last, is_due), None);
        let outcome = self.health.all_or_poison(|| {
            let mut countdown = self.countdown.lock();
            // A batch lets the tree load the nodes of coming transactions while it applies one.
            let (mut batch, mut home, mut headers) = (tree.batch(), Vec::new(), Vec::new());
            let mut payloads = payloads.iter().peekable();
            while let Some((_, payload)) = payloads.next() {
                let txn = Txn::decode(payload)?;
                batch.push(&txn, &mut home)?;
                headers.push(txn.header);
                countdown.count(payload.len() as u64);
                if home.len() >= BATCH_BYTES || payloads.peek().is_none() {
                    for header in headers.drain(..) {
                        let step = tree.apply_next(&mut batch, &header, &home);
                        self.check_digest(tree, header.zxid, step.and_then(|step| step.digest()))?;
                        applied = Some(header.zxid);
                    }
                    batch.clear();
                    home.clear();
                }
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

    fn check_digest(&self, tree: &Tree, zxid: Zxid, logged: Option<u64>) -> Result<(), Error> {
        if logged.is_none_or(|digest| tree.has_digest(digest)) {
            return Ok(());
        }
        tracing::warn!(%zxid, "digest mismatch");
        if self.options.ignore_digests { Ok(()) } else { Err(Error::Diverged(zxid)) }
    }
}
