//! How much free space a server needs, and how much it has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use zkstore_check::Report;
use zkstore_format::Compression;
use zkstore_fs::{DataFile, Error as FsError, Layout, Listing, free_space, on_one_disk, parent_of};

use crate::{Error, SizedFile};

/// For the epoch files or the first records of a log, and for what whole blocks waste.
const MARGIN: u64 = 16 << 10;
/// What a server sets apart for a log by default.
const MOST_FOR_A_LOG: u64 = 64 << 20;
const SESSION_BYTES: u64 = 12;
/// So many of the newest files show how large the next will be.
const RECENT: usize = 3;

/// The disk of the snapshots, and then that of the logs, if it is another.
#[derive(Debug, Clone)]
pub(super) struct Room {
    disks: Vec<DiskRoom>,
    /// The files that count on the disk that they will be moved to.
    moved: BTreeMap<PathBuf, usize>,
}

#[derive(Debug, Clone)]
struct DiskRoom {
    folder: PathBuf,
    free: u64,
    /// With less, the server cannot write the snapshot with which it starts, or cannot log.
    least: u64,
    /// With this much, it can also write one more log.
    wanted: u64,
}

impl Room {
    pub(super) fn of(layout: &Layout, report: &Report) -> Room {
        let Listing { snapshots, logs, .. } = layout.list().unwrap_or_default();
        let sessions = report.verdict.state.map_or(0, |state| state.sessions as u64);
        let mut snapshot = report.measures.node_bytes + SESSION_BYTES * sessions;
        if snapshots
            .last()
            .is_some_and(|file| Compression::by_suffix(&file.path) != Compression::None)
        {
            snapshot = snapshot.min(largest_recent(&snapshots));
        }
        // The ACLs are not counted, and the tree may compress worse than before.
        snapshot += snapshot / 16;
        let log = largest_recent(&logs).min(MOST_FOR_A_LOG);

        let disk = |folder: &Path, least: u64, more: u64| {
            let (free, least) = (free_space(existing(folder)).unwrap_or(u64::MAX), least + MARGIN);
            DiskRoom { folder: folder.to_owned(), free, least, wanted: least + more }
        };
        let (snapshot_dir, log_dir) = (layout.snapshot_dir(), layout.log_dir());
        let disks =
            match !layout.is_split() || on_one_disk(existing(snapshot_dir), existing(log_dir)) {
                true => vec![disk(snapshot_dir, snapshot, log)],
                false => vec![disk(snapshot_dir, snapshot, 0), disk(log_dir, 0, log)],
            };
        Room { disks, moved: BTreeMap::new() }
    }

    /// Counts each file on the disk that it will be moved to.
    pub(super) fn after_moves(mut self, moves: &[(PathBuf, PathBuf)]) -> Room {
        for (from, to) in moves {
            let (source, target) = (self.disk_of(from), self.disk_of(to));
            if source != target {
                let bytes = SizedFile::of(from.clone()).bytes;
                self.disks[source].free = self.disks[source].free.saturating_add(bytes);
                self.disks[target].least += bytes;
                self.disks[target].wanted += bytes;
                self.moved.insert(from.clone(), target);
            }
        }
        self
    }

    /// Wants twice the room on the disk where some work has failed for lack of it, if that is the server's.
    pub(super) fn doubled_after(mut self, error: &Error) -> Option<Room> {
        let Some(full @ FsError::Io { path, .. }) = error.fs_cause() else { return None };
        let is_there = |disk: &&mut DiskRoom| on_one_disk(existing(&disk.folder), existing(path));
        let disk = self.disks.iter_mut().find(is_there).filter(|_| full.is_disk_full())?;
        disk.wanted = disk.wanted.max(disk.free.saturating_mul(2).saturating_add(MARGIN));
        Some(self)
    }

    pub(super) fn is_ample(&self) -> bool {
        self.disks.iter().all(|disk| disk.free >= disk.wanted)
    }

    /// Whether the disk that `file` is on has less than is wanted.
    pub(super) fn is_short_at(&self, file: &Path) -> bool {
        let disk = &self.disks[self.disk_of(file)];
        disk.free < disk.wanted
    }

    /// A folder on a disk that keeps the server from starting, and the bytes that it lacks.
    pub(super) fn lack(&self) -> Option<(&Path, u64)> {
        let full = self.disks.iter().find(|disk| disk.free < disk.least)?;
        Some((&full.folder, full.least - full.free))
    }

    pub(super) fn delete(&mut self, file: &SizedFile) {
        let index = self.disk_of(&file.path);
        self.disks[index].free = self.disks[index].free.saturating_add(file.bytes);
    }

    pub(super) fn write(&mut self, file: &SizedFile) {
        let index = self.disk_of(&file.path);
        self.disks[index].free = self.disks[index].free.saturating_sub(file.bytes);
    }

    fn disk_of(&self, file: &Path) -> usize {
        let present = || self.disks.iter().position(|disk| disk.folder == parent_of(file));
        self.moved.get(file).copied().or_else(present).unwrap_or(0)
    }
}

fn largest_recent(files: &[DataFile]) -> u64 {
    let recent = files.iter().rev().take(RECENT);
    recent.map(|file| SizedFile::of(file.path.clone()).bytes).max().unwrap_or(0)
}

pub(super) fn existing(folder: &Path) -> &Path {
    folder.ancestors().find(|dir| dir.exists()).unwrap_or(folder)
}
