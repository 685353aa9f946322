//! Reading every file once, and keeping what the later questions need.

mod log;
mod parallel;
mod snapshot;
mod stamp;
mod stray;
mod timeline;

use std::path::{Path, PathBuf};

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Layout, Listing};

use crate::epochs::{Epochs, Value};
use crate::{Code, Error};

pub use log::{LogFile, Run};
pub(crate) use log::{Sight, Spot, Stop, is_over_limit};
pub use snapshot::{Condition, SnapshotFile};
pub(crate) use stamp::Stamp;
pub(crate) use stray::{Posing, Stray};
pub use timeline::Gap;
pub(crate) use timeline::{Seam, Side};

/// What the files of a directory hold. Making one reads them all, in parallel, but builds no tree.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inventory {
    /// Oldest first.
    pub snapshots: Vec<SnapshotFile>,
    /// Oldest first.
    pub logs: Vec<LogFile>,
    pub(crate) strays: Vec<Stray>,
    pub(crate) epochs: Epochs,
    /// Those by which it was read, and by which its files are read again.
    pub(crate) limits: Limits,
}

impl Inventory {
    /// Reads a directory. A file that is purged meanwhile is left out.
    pub fn read(layout: &Layout, limits: Limits) -> Result<Inventory, Error> {
        let mut snapshots =
            parallel::map(&layout.list()?.snapshots, |file| SnapshotFile::read(file, limits));
        // Listing again keeps the logs of a live server from being behind its snapshots.
        let listing = layout.list()?;
        let mut logs = parallel::map(&listing.logs, |file| LogFile::read(file, limits));
        let is_there = |path: &Path| path.symlink_metadata().is_ok();
        snapshots.retain(|snapshot| is_there(&snapshot.path));
        logs.retain(|log| is_there(&log.path));
        let strays =
            listing.strays.iter().filter_map(|path| Stray::read(path, layout, limits)).collect();
        Ok(Inventory { snapshots, logs, strays, epochs: Epochs::read(layout), limits })
    }

    /// The files to restore from.
    pub(crate) fn listing(&self) -> Listing {
        self.listing_with(|_| true)
    }

    pub(crate) fn listing_with(&self, wanted: impl Fn(&SnapshotFile) -> bool) -> Listing {
        let snapshots = self.snapshots.iter().filter(|snapshot| wanted(snapshot));
        Listing::new(
            snapshots.map(|snapshot| DataFile::new(&snapshot.content, snapshot.zxid)).collect(),
            self.logs.iter().map(|log| DataFile::new(&log.content, log.zxid)).collect(),
        )
    }

    /// The name in the directory of a file in the [listing](Self::listing).
    pub(crate) fn path_of(&self, content: &Path) -> PathBuf {
        let logs = self.logs.iter().map(|log| (&log.content, &log.path));
        let mut all = logs.chain(self.snapshots.iter().map(|file| (&file.content, &file.path)));
        all.find(|(other, _)| *other == content).map_or(content, |(_, path)| path).to_owned()
    }

    pub(crate) fn sound_snapshots(&self) -> impl DoubleEndedIterator<Item = &SnapshotFile> {
        self.snapshots.iter().filter(|snapshot| snapshot.summary().is_some())
    }

    /// The zxid up to which no log is needed.
    pub(crate) fn covered(&self) -> Zxid {
        self.sound_snapshots().next_back().map_or(Zxid::ZERO, |snapshot| snapshot.zxid)
    }

    /// The files that could not be read, each with the kind of reason and the reason.
    pub(crate) fn unreadable(&self) -> impl Iterator<Item = (&Path, Code, &str)> {
        let snapshots = self.snapshots.iter().filter_map(|file| match &file.condition {
            Condition::Unreadable(reason) => Some((&*file.path, Code::FileUnreadable, &**reason)),
            Condition::OverLimit(reason) => Some((&*file.path, Code::OverLimit, &**reason)),
            _ => None,
        });
        let logs = self.logs.iter().filter_map(|log| {
            let code = if log.is_over_limit { Code::OverLimit } else { Code::FileUnreadable };
            Some((&*log.path, code, log.failure.as_deref()?))
        });
        let epochs = self.epochs.slots().into_iter().filter_map(|slot| match &slot.value {
            Value::Unreadable(reason) => Some((&*slot.path, Code::FileUnreadable, &**reason)),
            _ => None,
        });
        snapshots.chain(logs).chain(epochs)
    }
}
