//! What the store's threads share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use zkstore_format::Zxid;
use zkstore_fs::{Disk, Layout, Ownership};
use zkstore_log::LogWriter;
use zkstore_restore::SaveOptions;
use zkstore_tree::{DigestForm, PausedDraft};

use crate::backlog::{Backlog, Bundle, TxnSource};
use crate::countdown::{Countdown, WakeUp};
use crate::health::Health;
use crate::log_index::LogIndex;
use crate::open_report::Recovered;
use crate::queue::Queue;
use crate::shared_tree::SharedTree;
use crate::ticket::Tickets;
use crate::{Error, Metrics, OpenReport, Options, folders};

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
    pub(crate) tree: SharedTree,
    pub(crate) backlog: Mutex<Backlog>,
    pub(crate) countdown: Mutex<Countdown>,
    pub(crate) metrics: Mutex<Metrics>,
    pub(crate) queue: Queue,
    pub(crate) index: LogIndex,
    pub(crate) tickets: Arc<Tickets>,
    pub(crate) health: Arc<Health>,
    pub(crate) has_database: AtomicBool,
    /// Whether other stores share its history, so that it may make zxids only in an epoch that it leads.
    pub(crate) is_replica: AtomicBool,
    pub(crate) options: Options,
    pub(crate) layout: Layout,
    pub(crate) wake_snapshots: Sender<WakeUp>,
}

/// The end of history. Only the holder of its lock may add a transaction.
#[derive(Debug)]
pub(crate) struct Planner {
    /// The last transaction of history, whether or not it is written or applied.
    pub(crate) last: Zxid,
    /// The epoch that this store has begun, and still leads.
    pub(crate) led_epoch: Option<u32>,
    pub(crate) draft: PausedDraft,
}

impl Planner {
    pub(crate) fn new(last: Zxid) -> Planner {
        Planner { last, led_epoch: None, draft: PausedDraft::default() }
    }
}

impl Engine {
    pub(crate) fn new(
        mut options: Options,
        Recovered { mut tree, uncommitted }: Recovered,
        report: &OpenReport,
    ) -> (Engine, Receiver<WakeUp>) {
        // A server with another charset must find the digests that it would compute itself.
        if report.restore.digest_form != DigestForm::default() {
            options.snapshot.digest = options.snapshot.digest.and(Some(report.restore.digest_form));
        }
        if options.snapshot.ownership == Ownership::default() {
            options.snapshot.ownership = match report.restore.base {
                Some(_) => SaveOptions::like(&report.restore).ownership,
                None => Ownership::of_layout(&options.layout()),
            };
        }
        tree.keep_digest_in(options.snapshot.digest.unwrap_or_default());
        let last = uncommitted.last().map_or(tree.zxid(), |(zxid, _)| zxid);
        let (wake_snapshots, wake_ups) = crossbeam_channel::bounded(1);
        let tickets = Arc::<Tickets>::default();
        let engine = Engine {
            saving: Mutex::default(),
            planner: Mutex::new(Planner::new(last)),
            log: Mutex::new(options.log_writer(last)),
            snapshot_file: Mutex::default(),
            index: LogIndex::new(&options, last, tree.zxid()),
            tree: SharedTree::new(tree),
            backlog: Mutex::new(Backlog { unapplied: uncommitted, ..Backlog::default() }),
            countdown: Mutex::new(Countdown::new(&options)),
            metrics: Mutex::default(),
            queue: Queue::new(options.max_batch),
            health: Arc::clone(&tickets.health),
            tickets,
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
        self.metrics.lock().count_transactions(bundle.txns.len(), bundle.bytes.len());
        let (bundle, mut backlog) = (Arc::new(bundle), self.backlog.lock());
        backlog.unwritten.push(Arc::clone(&bundle), origin);
        backlog.unapplied.push(bundle, origin);
    }
}
