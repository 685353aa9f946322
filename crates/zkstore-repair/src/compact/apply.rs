use zkstore_fs::{Disk, NoLogs, Origin, Takeover, free_space};
use zkstore_restore::{Selection, Source, save};

use super::plan::{Compaction, SizedFile};
use crate::Error;

type FsError = zkstore_fs::Error;

/// What a [`Compaction`] did, or is [expected](Compaction::expected) to do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compacted {
    /// The files that it deleted.
    pub deleted: Vec<SizedFile>,
    /// The snapshot that it wrote, if it wrote one.
    pub written: Option<SizedFile>,
    /// If the new snapshot did not fit, about how many more free bytes it needs. The newest good
    /// snapshot and its logs are then still there.
    pub missing_space: Option<u64>,
}

impl Compacted {
    /// The space that the deleted files took.
    pub fn deleted_bytes(&self) -> u64 {
        self.deleted.iter().map(|file| file.bytes).sum()
    }

    /// The space that the new snapshot takes.
    pub fn written_bytes(&self) -> u64 {
        self.written.as_ref().map_or(0, |file| file.bytes)
    }
}

impl Compaction {
    /// What carrying it out would do, with the space that is free now.
    pub fn expected(&self) -> Compacted {
        let missing_space = Some(self.missing_space()).filter(|&bytes| bytes > 0);
        let written = self.snapshot.clone().filter(|_| missing_space.is_none());
        let covered = if written.is_some() { self.covered() } else { &[] };
        Compacted { deleted: [self.useless(), covered].concat(), written, missing_space }
    }

    /// Carries out the plan, unless a server may be using the directory. After a crash or an error,
    /// a new plan finishes the work.
    pub fn apply(self, disk: &dyn Disk) -> Result<Compacted, Error> {
        let Compaction { layout, restoring, tree, format, needed, useless, .. } = self;
        let takeover = Takeover::begin(&layout, self.server_stopped)?;
        if self.changes.has_changed()? {
            return Err(Error::Changed);
        }
        // A server that was killed may have left them in the page cache alone.
        for SizedFile { path, .. } in &needed {
            disk.sync_file(path).and_then(|()| disk.sync_parent(path))?;
        }
        let before = layout.list()?;
        let expects_no_logs = before.no_logs == NoLogs::Expected;
        let record_origin = || match expects_no_logs.then(|| Origin::record_written(disk, &layout))
        {
            // A lone snapshot whose origin is not recorded restores too, with a warning.
            Some(Err(error)) if !error.is_disk_full() => Err(error),
            _ => Ok(()),
        };
        if !before.logs.is_empty() || self.snapshot.is_some() {
            Origin::forget_written(disk, &layout)?;
        }
        delete(disk, &takeover, &useless)?;
        let mut done = Compacted { deleted: useless, written: None, missing_space: None };
        let Some(snapshot) = self.snapshot else { return Ok(record_origin().map(|()| done)?) };

        takeover.check_before_changing(&snapshot.path)?;
        match save(disk, layout.snapshot_dir(), &tree, &format) {
            Err(error) if error.fs_cause().is_some_and(FsError::is_disk_full) => {
                let room = free_space(layout.snapshot_dir()).filter(|&room| room < snapshot.bytes);
                done.missing_space = Some(snapshot.bytes - room.unwrap_or(0));
                return Ok(done);
            }
            saved => saved?,
        };
        drop(tree);
        let read_back =
            Source::Snapshot(snapshot.path.clone()).restore_only(Selection::default(), &restoring);
        if !read_back.is_ok_and(|restored| restored.tree.fingerprint() == self.state.fingerprint) {
            disk.remove_durably(&snapshot.path)?;
            return Err(Error::Unverified);
        }
        delete(disk, &takeover, &needed)?;
        record_origin()?;
        done.deleted.extend(needed);
        Ok(Compacted { written: Some(SizedFile::of(snapshot.path)), ..done })
    }
}

/// Each is gone for good before the next, so that a power cut leaves no gap between logs.
fn delete(disk: &dyn Disk, takeover: &Takeover, files: &[SizedFile]) -> Result<(), FsError> {
    files.iter().try_for_each(|file| {
        takeover.check_before_changing(&file.path)?;
        disk.remove_durably(&file.path)
    })
}
