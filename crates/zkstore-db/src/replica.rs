//! The store as a replicated server uses it: transactions come from a leader, and a logged one is
//! not yet a committed one.

use std::sync::atomic::Ordering;

use zkstore_format::{Txn, Zxid};
use zkstore_fs::EpochFile;
use zkstore_log::MAX_UNSYNCED_BYTES;
use zkstore_restore::Listener;
use zkstore_tree::Tree;

use crate::engine::Planner;
use crate::{Error, LogRecords, Store, rewind};

/// With this much appended and not yet written, appending waits for the disk after all.
const MOST_UNWRITTEN_BYTES: usize = 64 << 20;

impl Store {
    /// Logs a transaction, whose zxid must follow the last. It is neither durable nor applied yet.
    ///
    /// It does not wait for a sync that another thread is making, unless the disk is 64 MiB behind.
    pub fn append(&self, txn: &Txn<'_>) -> Result<(), Error> {
        let mut payload = Vec::new();
        txn.encode(&mut payload);
        self.engine.planner.lock().append(&self.engine, payload)?;
        self.limit_unwritten(txn.header.zxid)
    }

    /// Appends and applies transactions that are already committed, as an observer gets them. Each is
    /// the payload of a log record. They are durable after the next [`sync`](Self::sync).
    ///
    /// None of them can reach the disk before its digest is verified. If one is refused, those before it stay.
    pub fn append_committed(&self, payloads: &[impl AsRef<[u8]>]) -> Result<Zxid, Error> {
        let (engine, mut planner) = (&*self.engine, self.engine.planner.lock());
        let log = engine.log.lock();
        let appended = payloads
            .iter()
            .try_for_each(|payload| planner.append(engine, payload.as_ref().to_vec()));
        let applied = engine.apply_through(planner.last)?;
        drop((log, planner));
        appended.and_then(|()| self.limit_unwritten(applied)).map(|()| applied)
    }

    /// Makes all that was appended durable, and returns the last zxid.
    #[doc(alias = "commit")]
    pub fn sync(&self) -> Result<Zxid, Error> {
        self.engine.sync()
    }

    /// Applies what was appended, up to and including `zxid`, and returns the tree's zxid.
    ///
    /// It does not wait for a sync, since a follower may learn of a commit before its own log is
    /// durable. A digest mismatch poisons the store.
    #[doc(alias = "processTransaction")]
    pub fn apply(&self, zxid: Zxid) -> Result<Zxid, Error> {
        self.engine.apply_through(zxid)
    }

    /// Syncs, applies all that is logged, and tells `listener` of each transaction. Returns the
    /// tree's zxid. Call it only if all of them are committed.
    ///
    /// Nothing is appended or truncated meanwhile. So the listener may read this store, but any other
    /// call to it could deadlock.
    #[doc(alias = "fastForwardFromEdits")]
    pub fn fast_forward(&self, listener: &mut dyn Listener) -> Result<Zxid, Error> {
        let planner = self.engine.planner.lock();
        self.engine.check_writable()?;
        self.sync()?;
        let start = self.read(|tree| {
            listener.started(tree);
            tree.zxid()
        });
        if listener.wants_transactions() {
            for block in self.engine.index.read(start, planner.last)? {
                for record in block?.records() {
                    let txn = record.txn()?;
                    self.read(|tree| listener.replaying(&txn, tree));
                    self.apply(record.zxid())?;
                    self.read(|tree| listener.replayed(&record, &txn, tree));
                }
            }
        }
        self.apply(planner.last)
    }

    /// The last zxid appended or installed, or `None` if there is no database.
    #[doc(alias = "getLastLoggedZxid")]
    pub fn last_logged_zxid(&self) -> Option<Zxid> {
        let last = self.engine.planner.lock().last;
        self.engine.has_database.load(Ordering::Acquire).then_some(last)
    }

    /// Syncs, and reads the transactions after `zxid` up to the present.
    ///
    /// It fails before it gives any if this history never had `zxid`, or if some were purged or replaced
    /// by an installed snapshot. Its cost does not grow with the log, except that a log from before the
    /// store was opened is read through the first time. A later truncation or install makes the reader fail.
    #[doc(alias = "readTxnLog")]
    pub fn read_log(&self, zxid: Zxid) -> Result<LogRecords, Error> {
        let last = self.sync()?;
        self.engine.index.read(zxid, last)
    }

    /// Takes back every transaction after `zxid`, durably, and returns the last one that is left.
    ///
    /// Snapshots that reach past it are set aside. If the state at `zxid` cannot be restored,
    /// nothing is changed. An installed snapshot is no exception: if `zxid` is a transaction that this
    /// store had applied before it, the store goes back to that older history.
    #[doc(alias = "truncateLog")]
    pub fn truncate(&self, zxid: Zxid) -> Result<Zxid, Error> {
        let cleaner = self.cleaner.read();
        let _paused = cleaner.pause();
        self.engine.check_writable()?;
        rewind::truncate(&self.engine, zxid)
    }

    /// Replaces the whole state with one that a leader sent, durably. Anything that this store has
    /// after the tree's zxid is taken back, and so is what it has logged but not applied.
    ///
    /// [`zkstore_restore::transfer`] makes a tree of a stream.
    pub fn install(&self, tree: Tree) -> Result<(), Error> {
        let cleaner = self.cleaner.read();
        let _paused = cleaner.pause();
        rewind::install(&self.engine, tree)
    }

    /// The epoch in one of the epoch files. Like ZooKeeper, it takes that of the last zxid for a
    /// missing one.
    pub fn epoch(&self, file: EpochFile) -> Result<u32, Error> {
        let planner = self.engine.planner.lock();
        self.read_epoch(&planner, file)
    }

    /// Raises an epoch, durably. The accepted one must be raised before the current one.
    ///
    /// Raising the current one syncs the log first.
    pub fn set_epoch(&self, file: EpochFile, epoch: u32) -> Result<(), Error> {
        self.write_epoch(&mut self.engine.planner.lock(), file, epoch)
    }

    pub(crate) fn read_epoch(&self, planner: &Planner, file: EpochFile) -> Result<u32, Error> {
        Ok(file.read(&self.engine.layout)?.unwrap_or(planner.last.epoch()))
    }

    pub(crate) fn write_epoch(
        &self,
        planner: &mut Planner,
        file: EpochFile,
        epoch: u32,
    ) -> Result<(), Error> {
        let engine = &self.engine;
        engine.health.check()?;
        if epoch < self.read_epoch(planner, file)? {
            return Err(Error::EpochOutOfOrder);
        }
        if file == EpochFile::Current {
            if epoch > self.read_epoch(planner, EpochFile::Accepted)? {
                return Err(Error::EpochOutOfOrder);
            }
            // In an election the current epoch vouches for the log, so the log must last if it does.
            engine.sync()?;
        }
        planner.led_epoch.take_if(|led| *led < epoch);
        engine.health.all_or_poison(|| Ok(file.write(engine.disk(), &engine.layout, epoch)?))
    }

    /// A caller who applies and never syncs must not fill the memory.
    pub(crate) fn limit_unwritten(&self, last: Zxid) -> Result<(), Error> {
        let unwritten = self.engine.backlog.lock().unwritten.bytes;
        if unwritten >= MOST_UNWRITTEN_BYTES {
            self.sync()?;
        } else if unwritten as u64 >= MAX_UNSYNCED_BYTES {
            self.engine.queue.change(|schedule| schedule.ask_for_sync(last));
        }
        Ok(())
    }
}
