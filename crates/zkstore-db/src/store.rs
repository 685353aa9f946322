//! Opening, upkeep and closing.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::thread::{self, JoinHandle};

use parking_lot::{Mutex, RwLock};
use zkstore_fs::{Layout, Takeover};
use zkstore_restore::Listener;
use zkstore_retention::{Cleaner, CleanerStatus};

use crate::countdown::WakeUp;
use crate::engine::Engine;
use crate::schedule::Role;
use crate::{Error, Metrics, OpenReport, Options, commit, open, room, snapshots};

thread_local! {
    static IS_STORE_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// A durable ZooKeeper tree in a directory. Share it between threads by reference, or in an `Arc`.
///
/// There are two ways to change it:
///
/// - An application makes requests, such as [`create`](Self::create) or
///   [`submit_async`](Self::submit_async). Each is answered once it is durable and applied.
/// - A replicated server [proposes](Self::propose) or [appends](Self::append) transactions, and calls
///   [`sync`](Self::sync) and [`apply`](Self::apply) itself.
///
/// It does the whole job of ZooKeeper's `FileTxnSnapLog`, and owns the tree too. Search these pages
/// for the name of a Java method to find ours.
///
/// It stores, and does not serve: nothing here enforces an ACL or a quota, or expires a session, a
/// container or a time to live.
#[derive(Debug)]
#[doc(alias = "FileTxnSnapLog")]
pub struct Store {
    pub(crate) engine: Arc<Engine>,
    pub(crate) cleaner: RwLock<Cleaner>,
    pub(crate) next_session: AtomicI64,
    report: OpenReport,
    /// Until it is shut down.
    running: Mutex<Option<Running>>,
}

#[derive(Debug)]
struct Running {
    threads: Vec<JoinHandle<()>>,
    _takeover: Takeover,
}

impl Store {
    /// Opens a directory, and recovers from any crash of its last user. It refuses one that a ZooKeeper
    /// or another store is using. No ZooKeeper may be started on it later: only stores heed the lock.
    ///
    /// It applies all that is logged. A replica must give a [commit point](field@Options::commit_point).
    pub fn open(options: Options) -> Result<Store, Error> {
        Store::open_with(options, &mut ())
    }

    /// Like [`Store::open`], telling `listener` of each transaction that is replayed.
    #[doc(alias = "restore")]
    pub fn open_with(options: Options, listener: &mut dyn Listener) -> Result<Store, Error> {
        match Store::open_once(options.clone(), listener) {
            Err(error) if room::purge_after(&error, &options) => {
                Store::open_once(options, listener)
            }
            opened => opened,
        }
    }

    fn open_once(options: Options, listener: &mut dyn Listener) -> Result<Store, Error> {
        let takeover = open::prepare_directories(&options)?;
        let (recovered, report) = open::recover(&options, &takeover, listener)?;
        let next_session = open::first_session_id(options.server_id, &recovered.tree);
        let (engine, wake_ups) = Engine::new(options, recovered, &report);
        let engine = Arc::new(engine);
        open::save_first_snapshot(&engine, &report)?;

        let store = Store {
            cleaner: RwLock::new(cleaner_of(&engine)),
            engine,
            next_session: AtomicI64::new(next_session),
            report,
            running: Mutex::new(Some(Running { threads: Vec::new(), _takeover: takeover })),
        };
        let keep =
            |thread| store.running.lock().as_mut().map(|running| running.threads.push(thread));
        keep(store.spawn("zkstore-snapshot", move |engine| snapshots::serve(engine, &wake_ups))?);
        for (name, role) in [("zkstore-commit", Role::Tree), ("zkstore-sync", Role::Disk)] {
            keep(store.spawn(name, move |engine| commit::serve(engine, role))?);
        }
        store.cleaner.write().start()?;
        Ok(store)
    }

    /// What opening found and did.
    pub fn open_report(&self) -> &OpenReport {
        &self.report
    }

    /// Whether it takes changes. If not, this is the [`Error::Poisoned`] or [`Error::Closed`] that each would get.
    ///
    /// A failed snapshot or purge stops nothing, and shows only in [`metrics`](Self::metrics) or
    /// [`cleaner_status`](Self::cleaner_status).
    pub fn health(&self) -> Result<(), Error> {
        self.engine.health.check()
    }

    /// The folders with its snapshots and logs. [`Layout::list`] gives the files in them.
    pub fn layout(&self) -> &Layout {
        &self.engine.layout
    }

    /// Makes all that was appended durable, and ends the log. The next transaction starts a new one.
    #[doc(alias = "rollLog")]
    pub fn roll_log(&self) -> Result<(), Error> {
        self.engine.roll(&mut self.engine.log.lock())
    }

    /// Rolls the log and writes an exact snapshot, while other threads go on writing.
    pub fn save(&self) -> Result<PathBuf, Error> {
        snapshots::save(&self.engine)
    }

    /// The counters.
    pub fn metrics(&self) -> Metrics {
        self.engine.metrics.lock().clone()
    }

    /// What the cleaner has done, if [`Options::purge_interval`](field@Options::purge_interval) has it on.
    pub fn cleaner_status(&self) -> CleanerStatus {
        self.cleaner.read().status()
    }

    /// Answers the requests in flight, waits for any snapshot under way, and syncs the log. Dropping
    /// does the same but for the error.
    pub fn close(self) -> Result<(), Error> {
        self.shutdown()
    }

    /// Like [`Store::close`], for a store that others share. They can still read it, and each change that
    /// they ask for fails with [`Error::Closed`]. The directory can then be opened again, unless
    /// a waker made this call: that only starts the work.
    pub fn shutdown(&self) -> Result<(), Error> {
        // A waker may call this, on a thread that cannot wait for itself or for another caller.
        let is_own_thread = IS_STORE_THREAD.get();
        let mut state =
            if is_own_thread { self.running.try_lock() } else { Some(self.running.lock()) };
        let Some(running) = state.as_mut().and_then(|state| state.take()) else {
            return self.engine.health.failure().map_or(Ok(()), Err);
        };
        self.cleaner.write().shutdown();
        let engine = Arc::clone(&self.engine);
        let stop = move || running.stop(&engine);
        match is_own_thread {
            true => thread::Builder::new().spawn(stop).map(drop).map_err(|_| Error::ThreadLost),
            false => stop(),
        }
    }

    pub(crate) fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Engine) + Send + 'static,
    ) -> Result<JoinHandle<()>, Error> {
        let engine = Arc::clone(&self.engine);
        let run = move || {
            IS_STORE_THREAD.set(true);
            let _ = engine.health.poison_on_panic(|| work(&engine));
        };
        thread::Builder::new().name(name.into()).spawn(run).map_err(|_| Error::ThreadLost)
    }
}

impl Running {
    fn stop(self, engine: &Engine) -> Result<(), Error> {
        engine.queue.change(|schedule| schedule.is_closed = true);
        let _ = engine.wake_snapshots.send(WakeUp::Stop);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
        let rolled = {
            // Whoever changes a file holds one of these, and checks the health first.
            let (_saving, _planner) = (engine.saving.lock(), engine.planner.lock());
            let mut log = engine.log.lock();
            let rolled = engine.roll(&mut log);
            engine.health.close();
            rolled
        };
        engine.health.feed.close();
        // A store that fails soon after each start would cut every run of its cleaner short.
        engine.health.failure().inspect(|error| _ = room::purge_after(error, &engine.options));
        rolled
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.running.get_mut().is_some()
            && let Err(error) = self.shutdown()
        {
            tracing::warn!(%error, "the store did not shut down cleanly");
        }
    }
}

fn cleaner_of(engine: &Arc<Engine>) -> Cleaner {
    let (options, engine) = (&engine.options, Arc::clone(engine));
    let (disk, policy) = (Arc::clone(&options.disk), options.retention.limits(options.limits));
    Cleaner::new(options.layout(), disk, policy, options.purge_interval).on_run(move |run| {
        if let Err(zkstore_retention::Error::Panicked) = run {
            engine.health.poison(Error::ThreadLost);
        }
    })
}
