//! Changing a restored state, and writing it as a new data directory.
//!
//! Members compare only their zxids. So a tree that was changed or rolled back begins a new epoch: under
//! its old zxid, members would serve different trees and not notice.
//!
//! ```
//! use zkstore_fs::{Destination, RealDisk};
//! use zkstore_restore::rewrite::Rewrite;
//! use zkstore_restore::{Options, Source};
//!
//! # let (data_dir, scratch) = (zkstore_testkit::fixture("plain"), zkstore_testkit::Scratch::empty());
//! # let new_dir = scratch.path().join("new");
//! let source = Source::open(&data_dir, None)?;
//! let mut restored = source.restore(&Options::default())?;
//! let mut rewrite = Rewrite::new(&source, &mut restored)?;
//! rewrite.drop_sessions()?;
//! assert!(rewrite.write(&RealDisk, &Destination::new(new_dir))?.begins_epoch);
//! # Ok::<(), zkstore_restore::Error>(())
//! ```

mod edits;
mod prune;

use std::path::PathBuf;

use zkstore_format::Zxid;
use zkstore_fs::{
    Disk, EpochFile, Layout, Listing, NewDataDir, Origin, parent_of, require_stopped,
};
use zkstore_history::History;
use zkstore_log::ReadOptions;
use zkstore_tree::Tree;

use crate::{Error, ErrorKind, Restored, SaveOptions, Source, save};
pub use prune::Pruned;
pub use zkstore_fs::{Destination, RealDisk};

/// Which zxid a new directory gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Epoch {
    /// It begins a new epoch if the tree was changed or rolled back.
    #[default]
    NewIfChanged,
    /// It begins a new epoch in any case.
    New,
    /// It keeps the zxid of the state in any case.
    Keep,
}

/// A state on its way to a new `dataDir` with one exact snapshot.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rewrite<'a> {
    /// How the snapshot is written. It starts as what the source's server can read.
    pub format: SaveOptions,
    /// Which zxid it gets.
    pub epoch: Epoch,
    /// Whether to write a changed copy of the latest state though a server may be using the source.
    /// The copy then lacks that server's later writes.
    pub server_stopped: bool,
    tree: &'a mut Tree,
    origin: Option<Layout>,
    /// The accepted epoch of a remote source that is an ensemble's.
    remote_epoch: Option<u32>,
    /// The zxid before any new epoch.
    restored_at: Zxid,
    /// The highest epoch of which the source shows a trace.
    last_epoch: u32,
    is_rolled_back: bool,
    is_changed: bool,
    is_redacted: bool,
}

/// What a [`Rewrite`] has written.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Written {
    /// The new snapshot.
    pub snapshot: PathBuf,
    /// Whether it begins a new epoch, and so must be given to every member.
    pub begins_epoch: bool,
}

impl<'a> Rewrite<'a> {
    /// For a state that was `restored` from `source`.
    pub fn new(source: &Source, restored: &'a mut Restored) -> Result<Rewrite<'a>, Error> {
        let Restored { tree, report } = restored;
        // The nodes of a fuzzy tree show later zxids, and the new snapshot has no logs to lead to them.
        tree.advance_to(report.reach());
        let history = History::new(&files_around(source)?, ReadOptions::default());
        let last_shown = history.last_shown(tree.zxid(), |_| false);
        let origin = source.layout().cloned();
        let remote_epoch = history.listing().remote_epochs.map(|[accepted, _]| accepted);
        let stored_epoch =
            origin.as_ref().map(stored_epoch).transpose()?.or(remote_epoch).unwrap_or(0);
        let mut format = SaveOptions::like(report);
        if source.is_one_file() {
            format.ownership = format.ownership.files_only();
        }

        // To name one file is to choose a moment, just as a target does.
        let chosen = report.target.or(source.is_one_file().then(|| tree.zxid()));
        // What came later in a remote source is not listed.
        let is_earlier = |zxid| zxid < last_shown || matches!(source, Source::Remote(_));
        let is_rolled_back = report.has_loss() || chosen.is_some_and(is_earlier);
        Ok(Rewrite {
            format,
            last_epoch: last_shown.epoch().max(stored_epoch),
            is_rolled_back,
            origin,
            remote_epoch,
            is_changed: false,
            ..Rewrite::of_tree(tree)
        })
    }

    /// For a tree from elsewhere, such as an import. Nothing shows that it is still the state that
    /// its zxid stands for, so it counts as changed.
    pub fn of_tree(tree: &'a mut Tree) -> Rewrite<'a> {
        Rewrite {
            format: SaveOptions::default(),
            epoch: Epoch::default(),
            server_stopped: false,
            origin: None,
            remote_epoch: None,
            restored_at: tree.zxid(),
            last_epoch: tree.zxid().epoch(),
            is_rolled_back: false,
            is_changed: true,
            is_redacted: false,
            tree,
        }
    }

    /// The tree as it is now.
    pub fn tree(&self) -> &Tree {
        self.tree
    }

    /// The tree, for any other change. It is in its new epoch already, so that changes can bear that zxid.
    pub fn edit(&mut self) -> Result<&mut Tree, Error> {
        self.is_changed = true;
        self.begin_epoch_if_due()?;
        Ok(self.tree)
    }

    /// Gives the tree the zxid that it will be written with, and says whether that begins an epoch. It
    /// fails where [writing](Self::write) is refused.
    pub fn settle(&mut self) -> Result<bool, Error> {
        let begins_epoch = self.begin_epoch_if_due()?;
        self.check_nothing_is_lost().map(|()| begins_epoch)
    }

    /// Writes the directory, whole or not at all. That of an ensemble member gets its `myid`, and epoch
    /// files that fit.
    pub fn write(mut self, disk: &dyn Disk, destination: &Destination) -> Result<Written, Error> {
        let begins_epoch = self.settle()?;
        let new = NewDataDir::create(disk, destination, self.format.ownership)?;
        let layout = new.layout();
        let snapshot = save(disk, layout.snapshot_dir(), self.tree, &self.format)?;
        let is_member = |origin: &&Layout| {
            origin.myid().is_some() || EpochFile::BOTH.iter().any(|file| file.path(origin).exists())
        };
        let member = self.origin.as_ref().filter(is_member);
        if let Some(promised) = member.map(stored_epoch).transpose()?.or(self.remote_epoch) {
            // A promise is kept even after a rollback, so that no epoch is ever led twice.
            let current = self.tree.zxid().epoch();
            EpochFile::Accepted.write(disk, &layout, current.max(promised))?;
            EpochFile::Current.write(disk, &layout, current)?;
            member.map_or(Ok(()), |origin| new.copy_myid(origin))?;
        }
        Origin::record_written(disk, &layout)?;
        Origin::record_copy(disk, &layout, self.restored_at)?;
        new.publish()?;
        let name = snapshot.file_name().unwrap_or_default();
        Ok(Written { snapshot: destination.layout().snapshot_dir().join(name), begins_epoch })
    }

    fn begin_epoch_if_due(&mut self) -> Result<bool, Error> {
        let is_due = match self.epoch {
            Epoch::NewIfChanged => self.is_changed || self.is_rolled_back,
            Epoch::New => true,
            Epoch::Keep => false,
        };
        if is_due {
            let next = self.last_epoch.checked_add(1).filter(|&epoch| i32::try_from(epoch).is_ok());
            self.tree.advance_to(Zxid::new(next.ok_or(ErrorKind::NoHigherEpoch)?, 0));
        }
        Ok(is_due)
    }

    /// Such a copy is made to replace the source, which must therefore have taken its last write.
    fn check_nothing_is_lost(&self) -> Result<(), Error> {
        let replaces_source = (self.is_changed || self.epoch == Epoch::New) && !self.is_redacted;
        let is_guarded = replaces_source && !self.is_rolled_back && !self.server_stopped;
        let Some(origin) = self.origin.as_ref().filter(|_| is_guarded) else { return Ok(()) };
        let stopped = require_stopped(origin);
        let files = origin.list()?;
        match stopped {
            // A copy with no log looks like an idle server's directory, but it has no write to lose.
            Err(zkstore_fs::Error::ServerUnknown { .. }) if files.logs.is_empty() => {}
            other => other?,
        }
        match History::new(&files, ReadOptions::default()).read_after(self.restored_at).next() {
            Some(Ok(_)) => Err(ErrorKind::MovedOn(self.restored_at).into()),
            _ => Ok(()),
        }
    }
}

/// The data files that show how far history went. For a single file, those are the ones beside it.
fn files_around(source: &Source) -> Result<Listing, Error> {
    let file = match source {
        Source::Directory(_) | Source::Remote(_) => return source.list(),
        Source::Snapshot(path) => path,
        Source::Log(log) => &log.path,
    };
    let beside = Layout::discover(parent_of(file), None).and_then(|layout| layout.list());
    beside.or_else(|_| source.list())
}

/// The greatest epoch in the epoch files. One that holds no number says nothing.
fn stored_epoch(layout: &Layout) -> Result<u32, Error> {
    let mut greatest = None;
    for file in EpochFile::BOTH {
        match file.read(layout) {
            Err(zkstore_fs::Error::BadEpoch(_)) => {}
            epoch => greatest = greatest.max(epoch?),
        }
    }
    Ok(greatest.unwrap_or(0))
}
