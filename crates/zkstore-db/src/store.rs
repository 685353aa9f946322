//! The store: the layers put together, and the threads that drive them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use zkstore_fs::Lock;
use zkstore_restore::Listener;
use zkstore_retention::{Cleaner, CleanerStatus};
use zkstore_tree::{Tree, View};

use crate::commit::Job;
use crate::engine::Engine;
use crate::{Error, Metrics, OpenReport, Options, commit, open, requests, snapshots};

/// A durable ZooKeeper tree in a directory. Share it between threads by reference.
///
/// There are two ways to change it. An application makes requests, such as [`create`](Self::create),
/// which return once they are durable; those of several threads share a sync. A replicated server
/// has its transactions from a leader, and calls [`append`](Self::append), [`sync`](Self::sync) and
/// [`apply`](Self::apply) itself.
///
/// It stores, and does not serve: nothing here enforces an ACL or a quota, or expires a session, a
/// container or a time to live.
#[derive(Debug)]
pub struct Store {
    pub(crate) engine: Arc<Engine>,
    /// `None` asks the thread to stop.
    pub(crate) jobs: Sender<Option<Job>>,
    threads: Vec<JoinHandle<()>>,
    pub(crate) cleaner: Cleaner,
    pub(crate) next_session: AtomicI64,
    report: OpenReport,
    _lock: Lock,
}

impl Store {
    /// Opens a directory, and recovers from any crash of its last user. No ZooKeeper may be
    /// running on it: only other stores heed the lock.
    pub fn open(options: Options) -> Result<Store, Error> {
        Store::open_with(options, &mut ())
    }

    /// Like [`Store::open`], telling `listener` of each transaction that is replayed.
    pub fn open_with(options: Options, listener: &mut dyn Listener) -> Result<Store, Error> {
        let lock = open::prepare_directories(&options)?;
        let (tree, report) = open::recover(&options, listener)?;
        let next_session = AtomicI64::new(requests::first_session_id(options.server_id, &tree));
        let (jobs, job_queue) = crossbeam_channel::bounded(options.max_batch);
        let policy = options.retention.limits(options.limits);
        let cleaner = Cleaner::new(
            options.layout(),
            Arc::clone(&options.disk),
            policy,
            options.purge_interval,
        );
        let (engine, wake_ups) = Engine::new(options, tree, &report);
        let mut store = Store {
            engine: Arc::new(engine),
            jobs,
            threads: Vec::new(),
            cleaner,
            next_session,
            report,
            _lock: lock,
        };

        open::save_first_snapshot(&store.engine, &store.report)?;
        store.spawn("zkstore-commit", move |engine| commit::serve(engine, &job_queue))?;
        store.spawn("zkstore-snapshot", move |engine| snapshots::serve(engine, &wake_ups))?;
        store.cleaner.start()?;
        Ok(store)
    }

    /// What opening found and did.
    pub fn open_report(&self) -> &OpenReport {
        &self.report
    }

    /// Reads the tree, without ever waiting for the disk.
    ///
    /// Changes wait until `read` returns, so it must not call this store, which could deadlock.
    /// For long work, [freeze](Self::freeze).
    pub fn read<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        read(&self.engine.tree.read())
    }

    /// The present state, which later changes neither reach nor wait for.
    pub fn freeze(&self) -> View {
        self.read(Tree::freeze)
    }

    /// Rolls the log and writes an exact snapshot, while other threads go on writing.
    pub fn save(&self) -> Result<PathBuf, Error> {
        snapshots::save(&self.engine)
    }

    /// The counters.
    pub fn metrics(&self) -> Metrics {
        self.engine.metrics.lock().clone()
    }

    /// What the cleaner has done, if [`Options::purge_interval`] has it on.
    pub fn cleaner_status(&self) -> CleanerStatus {
        self.cleaner.status()
    }

    /// Waits for any snapshot under way, and syncs the log. Dropping does the same but for the error.
    pub fn close(mut self) -> Result<(), Error> {
        self.shut_down()
    }

    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Engine) + Send + 'static,
    ) -> Result<(), Error> {
        let engine = Arc::clone(&self.engine);
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(&engine));
        self.threads.push(thread.map_err(|_| Error::ThreadLost)?);
        Ok(())
    }

    fn shut_down(&mut self) -> Result<(), Error> {
        if self.threads.is_empty() {
            return Ok(());
        }
        self.cleaner.shutdown();
        let _ = self.jobs.send(None);
        self.engine.stop_snapshots();
        let panics = self.threads.drain(..).filter_map(|thread| thread.join().err()).count();
        self.engine.check_health()?;
        self.engine.fatal(self.engine.log.lock().roll())?;
        if panics > 0 { Err(Error::ThreadLost) } else { Ok(()) }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Err(error) = self.shut_down() {
            tracing::warn!(%error, "the store did not shut down cleanly");
        }
    }
}
