//! The small file in which zkstore says what it has done to a directory.
//!
//! Snapshots with no log beside them usually mean that the `dataLogDir` was forgotten, or is not
//! mounted. But zkstore itself writes such directories, and only this file tells the two apart.

use std::path::{Path, PathBuf};

use zkstore_format::{Adler32, Zxid};

use crate::server::is_log_dir_of_running_server;
use crate::{
    AtomicFile, Disk, EpochFile, Error, Input, Layout, Listing, NoLogs, Ownership, ReadMode,
    read_start,
};

/// A snapshot's last bytes hold a checksum of all the rest.
const SEALED_BYTES: usize = 64;

/// What zkstore has done to a directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Origin {
    /// It wrote the whole state as one snapshot, which needs no log.
    #[non_exhaustive]
    #[display("written {snapshot} {epoch}")]
    Written {
        /// A checksum of that snapshot. A server that starts writes it anew, in any compression, or
        /// writes a later one.
        snapshot: u32,
        /// The `currentEpoch` of that time. A member that starts raises it.
        epoch: u32,
    },
    /// It copied a history here, but could not read all of it.
    #[display("partial")]
    Partial,
    /// A store has opened it.
    #[display(
        "store {}{}",
        if *has_log_dir { "apart" } else { "together" },
        installed.map(|zxid| format!(" {zxid}")).unwrap_or_default()
    )]
    Store {
        /// Whether that store keeps its logs in a folder of their own.
        has_log_dir: bool,
        /// The last snapshot that the store's owner put in place of its whole tree.
        installed: Option<Zxid>,
    },
}

/// The state of which a directory began as a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copied {
    /// Its zxid in the source.
    pub at: Zxid,
    /// Its zxid in the copy, which is later if that began an epoch.
    pub written_as: Zxid,
}

impl Origin {
    /// The name of the file, which lies beside the snapshots.
    pub const FILE: &str = "zkstore-origin";

    /// What the file says, if it is there and can be understood.
    pub fn read(layout: &Layout) -> Option<Origin> {
        Origin::read_in(layout.snapshot_dir())
    }

    fn read_in(folder: &Path) -> Option<Origin> {
        let (line, number) = (line_in(folder, 0)?, |word: &str| word.parse().ok());
        match Vec::from_iter(line.split_whitespace())[..] {
            ["written", snapshot, epoch] => {
                Some(Origin::Written { snapshot: number(snapshot)?, epoch: number(epoch)? })
            }
            ["partial"] => Some(Origin::Partial),
            ["store", logs, ref installed @ ..] => Some(Origin::Store {
                has_log_dir: logs == "apart",
                installed: installed.first().and_then(|zxid| zxid.parse().ok()),
            }),
            _ => None,
        }
    }

    /// Puts it in the file, atomically and durably, unless that says so already.
    pub fn write(self, disk: &dyn Disk, layout: &Layout) -> Result<(), Error> {
        let write_in = |folder: &Path, origin: Origin| {
            if Origin::read_in(folder) == Some(origin) {
                return Ok(());
            }
            store(disk, folder, layout, [Some(origin.to_string()), line_in(folder, 1)])
        };
        if let Origin::Store { has_log_dir: true, .. } = self {
            // This tells a store's idle log folder from any other empty folder.
            write_in(layout.log_dir(), Origin::Store { has_log_dir: true, installed: None })?;
        }
        write_in(layout.snapshot_dir(), self)
    }

    /// Marks the directory as a copy of another's state at `zxid`. That mark stays when a server uses the
    /// copy, whose own history may then differ from its source's.
    pub fn record_copy(disk: &dyn Disk, layout: &Layout, zxid: Zxid) -> Result<(), Error> {
        let (folder, newest) = (layout.snapshot_dir(), layout.list()?.snapshots.pop());
        let mark =
            format!("copy {zxid} {}", newest.map_or(zxid, |snapshot| snapshot.zxid.max(zxid)));
        store(disk, folder, layout, [Some(line_in(folder, 0).unwrap_or_default()), Some(mark)])
    }

    /// What [`Origin::record_copy`] has recorded.
    pub fn copied(layout: &Layout) -> Option<Copied> {
        let line = line_in(layout.snapshot_dir(), 1)?;
        let (at, written_as) = line.trim().strip_prefix("copy ")?.split_once(' ')?;
        Some(Copied { at: at.parse().ok()?, written_as: written_as.parse().ok()? })
    }

    /// Records that the newest snapshot is the whole state, if the directory has no log.
    pub fn record_written(disk: &dyn Disk, layout: &Layout) -> Result<(), Error> {
        let listing = layout.list()?;
        let (Some(newest), []) = (listing.snapshots.last(), &listing.logs[..]) else {
            return Ok(());
        };
        let epoch = current_epoch(layout).max(newest.zxid.epoch());
        Origin::Written { snapshot: checksum_at(newest.zxid, &listing)?, epoch }.write(disk, layout)
    }

    /// Takes that record back, durably, before the snapshot that it names is replaced.
    pub fn forget_written(disk: &dyn Disk, layout: &Layout) -> Result<(), Error> {
        match Origin::read(layout) {
            Some(Origin::Written { .. }) => disk.remove_durably(&path_in(layout)),
            _ => Ok(()),
        }
    }
}

impl Layout {
    /// Adds to a listing of `self` what the file says of it.
    pub(crate) fn explain(&self, listing: &mut Listing) {
        let origin = listing.strays.contains(&path_in(self)).then(|| Origin::read(self)).flatten();
        if let Some(Origin::Store { installed, .. }) = origin {
            listing.installed = installed;
        }
        listing.is_partial = origin == Some(Origin::Partial);
        let (Some(newest), []) = (listing.snapshots.last(), &listing.logs[..]) else { return };
        let is_expected = |origin| match origin {
            Origin::Written { snapshot, epoch } => {
                checksum_at(newest.zxid, listing).ok() == Some(snapshot)
                    && current_epoch(self) <= epoch
            }
            Origin::Partial => true,
            Origin::Store { has_log_dir, .. } => {
                !has_log_dir || (self.is_split() && Origin::read_in(self.log_dir()).is_some())
            }
        };
        // A server that was given its tree, by a leader or by zkstore, logs nothing until a client comes.
        let is_idle = || {
            let is_member = match newest.zxid {
                // No ensemble has logged anything before its first election.
                Zxid::ZERO => current_epoch(self) == 1,
                zxid => zxid.epoch() > 0 && current_epoch(self) > 0,
            };
            let is_as_written = matches!(origin, Some(Origin::Written { .. }))
                && listing.snapshots[0].zxid == newest.zxid;
            if !self.trusts_log_dir {
                return (is_member || is_as_written) && is_log_dir_of_running_server(self);
            }
            // Only one of them can have been given to it. A second shows that it has logged.
            let after_transactions =
                listing.snapshots.iter().filter(|file| file.zxid.counter() > 0);
            (is_member || is_as_written || newest.zxid == Zxid::ZERO)
                && after_transactions.count() <= 1
                && self.log_dir().is_dir()
        };
        listing.no_logs = match origin.map(is_expected) {
            Some(true) => NoLogs::Expected,
            _ if is_idle() => NoLogs::Expected,
            Some(false) => NoLogs::Elsewhere,
            None => NoLogs::Unexplained,
        };
    }
}

fn store(
    disk: &dyn Disk,
    folder: &Path,
    layout: &Layout,
    lines: [Option<String>; 2],
) -> Result<(), Error> {
    AtomicFile::put(
        disk,
        &folder.join(Origin::FILE),
        Ownership::of_layout(layout),
        String::from_iter(lines.into_iter().flatten().map(|line| line + "\n")).as_bytes(),
    )
}

fn line_in(folder: &Path, index: usize) -> Option<String> {
    let bytes = read_start(&folder.join(Origin::FILE), 256).ok()?;
    str::from_utf8(&bytes).ok()?.lines().nth(index).map(String::from)
}

fn path_in(layout: &Layout) -> PathBuf {
    layout.snapshot_dir().join(Origin::FILE)
}

fn current_epoch(layout: &Layout) -> u32 {
    EpochFile::Current.read(layout).ok().flatten().unwrap_or(0)
}

fn checksum_at(zxid: Zxid, listing: &Listing) -> Result<u32, Error> {
    let mut snapshots = listing.snapshots.iter().filter(|file| file.zxid == zxid);
    snapshots.try_fold(0, |sum: u32, file| {
        let input = Input::open(&file.path, ReadMode::Buffered)?;
        let start = input.size()?.saturating_sub(SEALED_BYTES as u64);
        Ok(sum.wrapping_add(Adler32::of(input.read_at(start, &mut [0; SEALED_BYTES])?)))
    })
}
