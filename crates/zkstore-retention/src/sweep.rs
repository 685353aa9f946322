//! Carrying out a plan.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

use zkstore_format::Printable;
use zkstore_fs::{Disk, Error as FsError, Layout};

use crate::{Error, Plan, PlannedFile, Policy, Reason};

/// What a purge did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What it set out to do.
    pub plan: Plan,
    /// The files that it deleted, in order.
    pub removed: Vec<PlannedFile>,
    /// Each delete or sync that failed. No log is deleted after a failed delete.
    pub failures: Vec<FsError>,
}

/// Plans a purge as of now, and carries it out.
pub fn purge(disk: &dyn Disk, layout: &Layout, policy: &Policy) -> Result<Outcome, Error> {
    let attempt = || Plan::new(layout, policy, SystemTime::now())?.carry_out(disk);
    match attempt() {
        // Another purge, which saw a newer snapshot, may have overtaken this one.
        Err(Error::Changed(_)) => attempt(),
        outcome => outcome,
    }
}

impl Plan {
    /// Deletes the files. A crash at any point leaves the latest state restorable, and leaves no
    /// snapshot without its logs.
    ///
    /// An error means that nothing was deleted: the snapshots to keep have changed since the plan
    /// was made, or none of them can be made durable.
    pub fn carry_out(self, disk: &dyn Disk) -> Result<Outcome, Error> {
        let (mut removed, mut failures) = (Vec::new(), Vec::new());
        if self.deletions().next().is_some() {
            failures = self.secure_kept(disk)?;
        }
        let (snapshot_dir, log_dir) = (self.layout.snapshot_dir(), self.layout.log_dir());
        let failed_before = failures.len();
        for (reason, folder) in [(Reason::Superseded, snapshot_dir), (Reason::Covered, log_dir)] {
            let removed_before = removed.len();
            for file in self.deletions().filter(|file| file.reason == reason) {
                // A snapshot that stays needs its logs, and a log that stays must not end in a gap.
                if reason == Reason::Covered && failures.len() > failed_before {
                    break;
                }
                match disk.remove(&file.path) {
                    Ok(()) => {
                        tracing::info!(file = %Printable::path(&file.path), "removed an old file");
                        removed.push(file.clone());
                    }
                    // Another purge came first.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => failures.push(FsError::io("remove", &file.path)(error)),
                }
            }
            if removed.len() > removed_before {
                failures.extend(sync_dir(disk, folder));
            }
        }
        Ok(Outcome { plan: self, removed, failures })
    }

    /// ZooKeeper syncs neither its periodic snapshots nor its directories, so what was verified may
    /// exist only in the page cache. Returns the failures, so long as one snapshot is durable.
    fn secure_kept(&self, disk: &dyn Disk) -> Result<Vec<FsError>, Error> {
        let mut failures = Vec::new();
        for kept in &self.relied_on {
            if !kept.path.exists() || PlannedFile::look_at(&kept.path).modified != kept.modified {
                return Err(Error::Changed(kept.path.clone()));
            }
            failures.extend(sync_file(disk, &kept.path).err().map(FsError::io("sync", &kept.path)));
        }
        if failures.len() == self.relied_on.len()
            && let Some(failure) = failures.pop()
        {
            return Err(failure.into());
        }
        failures.extend(sync_dir(disk, self.layout.snapshot_dir()));
        Ok(failures)
    }
}

impl Outcome {
    /// The space that it freed.
    pub fn freed_bytes(&self) -> u64 {
        self.removed.iter().map(|file| file.bytes).sum()
    }
}

fn sync_file(disk: &dyn Disk, path: &Path) -> io::Result<()> {
    match disk.open(path) {
        // Deleting takes no right to write the files, and on Unix nor does syncing.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            std::fs::File::open(path)?.sync_data()
        }
        file => file?.sync(),
    }
}

fn sync_dir(disk: &dyn Disk, folder: &Path) -> Option<FsError> {
    disk.sync_dir(folder).err().map(FsError::io("sync", folder))
}
