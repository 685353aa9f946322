//! The store as a replicated server uses it: transactions come from a leader, and a logged one is
//! not yet a committed one.

use std::sync::atomic::Ordering;

use zkstore_format::{Txn, Zxid};
use zkstore_fs::EpochFile;
use zkstore_log::{LogReader, ReadOptions};
use zkstore_tree::Tree;

use crate::{Error, Store, rewind};

impl Store {
    /// Logs a transaction, whose zxid must follow the last. It is neither durable nor applied yet.
    pub fn append(&self, txn: &Txn<'_>) -> Result<(), Error> {
        let mut payload = Vec::new();
        txn.encode(&mut payload);
        let mut log = self.engine.log.lock();
        self.engine.check_writable()?;
        self.engine.append(&mut log, payload)
    }

    /// Makes all that was appended durable, and returns the last zxid.
    pub fn sync(&self) -> Result<Zxid, Error> {
        let mut log = self.engine.log.lock();
        self.engine.check_health()?;
        self.engine.sync(&mut log)
    }

    /// Applies what was appended, up to and including `zxid`, and returns the tree's zxid.
    ///
    /// It does not wait for a sync, since a follower may learn of a commit before its own log is
    /// durable. A digest mismatch poisons the store.
    pub fn apply(&self, zxid: Zxid) -> Result<Zxid, Error> {
        self.engine.check_health()?;
        self.engine.apply(zxid)
    }

    /// The last zxid appended or installed, or `None` if there is no database.
    pub fn last_logged_zxid(&self) -> Option<Zxid> {
        let last = self.engine.log.lock().last_zxid();
        self.engine.has_database.load(Ordering::Acquire).then_some(last)
    }

    /// Syncs, and reads the transactions after `zxid` up to the present.
    ///
    /// It or the reader fails if they were purged, or replaced by an installed snapshot.
    pub fn read_log(&self, zxid: Zxid) -> Result<LogReader, Error> {
        let (last, listing) = (self.sync()?, self.engine.layout.list()?);
        // What a snapshot at the start of an epoch stands in for leaves no gap in the zxids.
        let mut names = listing.snapshots.iter().rev().map(|snapshot| snapshot.zxid);
        if let Some(start) = names.find(|&name| name.counter() == 0 && name > zxid) {
            return Err(Error::NotInLog(start));
        }
        let options = ReadOptions::default().limits(self.engine.options.limits);
        Ok(LogReader::new(&listing, zxid, options).through(last))
    }

    /// Takes back every transaction after `zxid`, durably, and returns the last one that is left.
    ///
    /// Snapshots that reach past it are set aside. If the state at `zxid` cannot be restored,
    /// nothing is changed.
    pub fn truncate(&self, zxid: Zxid) -> Result<Zxid, Error> {
        let _paused = self.cleaner.pause();
        let (_saving, mut log) = (self.engine.saving.lock(), self.engine.log.lock());
        self.engine.check_writable()?;
        rewind::truncate(&self.engine, &mut log, zxid)
    }

    /// Replaces the whole state with one that a leader sent, durably. Anything that this store has
    /// after the tree's zxid is taken back.
    pub fn install(&self, tree: Tree) -> Result<(), Error> {
        let _paused = self.cleaner.pause();
        let (_saving, mut log) = (self.engine.saving.lock(), self.engine.log.lock());
        self.engine.check_health()?;
        rewind::install(&self.engine, &mut log, tree)
    }

    /// The epoch in one of the epoch files. Like ZooKeeper, it takes that of the last zxid for a
    /// missing one.
    pub fn epoch(&self, file: EpochFile) -> Result<u32, Error> {
        let stored = file.read(&self.engine.layout)?;
        Ok(stored.unwrap_or_else(|| self.last_logged_zxid().unwrap_or_default().epoch()))
    }

    /// Raises an epoch, durably. The accepted one must be raised before the current one.
    pub fn set_epoch(&self, file: EpochFile, epoch: u32) -> Result<(), Error> {
        // The log's lock also keeps two of these calls apart.
        let log = self.engine.log.lock();
        self.engine.check_health()?;
        let read = |file: EpochFile| {
            file.read(&self.engine.layout).map(|epoch| epoch.unwrap_or(log.last_zxid().epoch()))
        };
        if epoch < read(file)? || (file == EpochFile::Current && epoch > read(EpochFile::Accepted)?)
        {
            return Err(Error::EpochOutOfOrder);
        }
        self.engine.fatal(file.write(self.engine.disk(), &self.engine.layout, epoch))
    }
}
