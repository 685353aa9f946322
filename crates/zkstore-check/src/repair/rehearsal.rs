//! The directory as a repair will leave it: the real files, overlaid with temporary ones.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zkstore_format::{Compression, FileHeader, FileName, Zxid};
use zkstore_fs::{DataFile, EpochFile, Layout, RealDisk, TempFolder, open_regular};
use zkstore_restore::{Recovery, Restored, SaveOptions, restore, save};
use zkstore_tree::View;

use super::shortfall::Shortfall;
use super::{Action, Step};
use crate::check::may_differ_from_best_effort;
use crate::epochs::EpochValue;
use crate::options::restoring;
use crate::{Error, Inventory, LogFile, SnapshotFile};

type FsError = zkstore_fs::Error;

/// Some bytes of a file.
pub(super) type Extent = (PathBuf, Range<u64>);

/// One atomic change to the real directory.
#[derive(Debug, Clone)]
pub(super) struct FileChange {
    pub(super) path: PathBuf,
    /// The temporary file to put there, or `None` to remove what is there.
    pub(super) content: Option<PathBuf>,
}

/// A clone can try something out, as long as it [patches](Self::patch) nothing.
#[derive(Debug, Clone)]
pub(super) struct Rehearsal {
    pub(super) layout: Layout,
    pub(super) inventory: Inventory,
    pub(super) steps: Vec<Step>,
    /// In an order in which a crash after any of them leaves no false state.
    pub(super) changes: Vec<FileChange>,
    /// Made on first use, so that a healthy directory needs nowhere to write.
    staging: Option<Arc<TempFolder>>,
}

impl Rehearsal {
    pub(super) fn new(layout: &Layout, inventory: Inventory) -> Rehearsal {
        Rehearsal {
            layout: layout.clone(),
            inventory,
            steps: vec![],
            changes: vec![],
            staging: None,
        }
    }

    pub(super) fn restore(&self) -> Result<Restored, zkstore_restore::Error> {
        restore(&self.inventory.listing(), &restoring(self.inventory.limits), &mut ())
    }

    pub(super) fn best_effort(&self) -> Result<Restored, zkstore_restore::Error> {
        let options = restoring(self.inventory.limits).recovery(Recovery::BestEffort);
        restore(&self.inventory.listing(), &options, &mut ())
    }

    /// Whether the directory is an ensemble member's.
    pub(super) fn is_member(&self) -> bool {
        let has_epochs = self.inventory.epochs.slots().iter().any(|slot| slot.path.exists());
        has_epochs || self.layout.myid().is_some()
    }

    /// Whether this restore of it came as far as the files show history to have come.
    pub(super) fn is_whole(&self, restored: &Result<Restored, zkstore_restore::Error>) -> bool {
        let Ok(restored) = restored else { return false };
        let stops_early = may_differ_from_best_effort(restored)
            && self.best_effort().is_ok_and(|other| other.report.loss.is_some());
        !stops_early && Shortfall::of(restored, &self.inventory).is_none()
    }

    pub(super) fn set_aside(&mut self, path: &Path, why: impl Into<String>) {
        self.remove(path);
        self.steps.push(Step::new(Action::SetAside, path, why));
    }

    pub(super) fn remove(&mut self, path: &Path) {
        self.forget(path);
        self.changes.push(FileChange { path: path.to_owned(), content: None });
    }

    /// Makes the log named after `zxid` from a header and these records, and returns its path.
    pub(super) fn put_log(&mut self, zxid: Zxid, records: &[Extent]) -> Result<PathBuf, Error> {
        let path = self.layout.log_dir().join(FileName::Log(zxid).to_string());
        let mut header = Vec::new();
        FileHeader::LOG.encode(&mut header);
        let content = self.stage(&path, &header, records)?;
        self.add_log(&path, zxid, content);
        Ok(path)
    }

    /// Overwrites bytes in a copy of `log`. The inventory's listing shows
    /// the change at once, and the rest of it after [`Rehearsal::settle`].
    pub(super) fn patch(&mut self, log: &Path, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let Some(index) = self.inventory.logs.iter().position(|known| known.path == log) else {
            return Err(Error::Changed);
        };
        if self.inventory.logs[index].content == log {
            self.inventory.logs[index].content = self.stage_copy(log)?;
        }
        let content = &self.inventory.logs[index].content;
        let write = || {
            let mut file = OpenOptions::new().write(true).open(content)?;
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(bytes)
        };
        Ok(write().map_err(FsError::io("write", content))?)
    }

    /// Keeps the patches made to `log`.
    pub(super) fn settle(&mut self, log: &Path) {
        if let Some(known) = self.inventory.logs.iter().find(|known| known.path == log) {
            self.add_log(log, known.zxid, known.content.clone());
        }
    }

    /// Writes a snapshot of `restored`, unless a sound and exact one is there and `replace` is off.
    pub(super) fn put_snapshot(
        &mut self,
        restored: &Restored,
        why: &str,
        replace: bool,
    ) -> Result<(), Error> {
        self.put_view(&restored.tree, SaveOptions::like(&restored.report), why, replace)
    }

    pub(super) fn put_view(
        &mut self,
        view: &View,
        options: SaveOptions,
        why: &str,
        replace: bool,
    ) -> Result<(), Error> {
        let zxid = view.zxid();
        let is_exact = |snapshot: &SnapshotFile| snapshot.zxid == zxid && snapshot.reach() == zxid;
        if !replace && self.inventory.sound_snapshots().any(is_exact) {
            return Ok(());
        }
        let content = save(&RealDisk, &self.new_folder()?, view, &options)?;
        let name = FileName::Snapshot(zxid, Compression::None).to_string();
        let path = self.layout.snapshot_dir().join(name);
        self.put(&path, &content);
        let rivals = self.inventory.snapshots.iter().filter(|snapshot| snapshot.zxid == zxid);
        let rivals: Vec<_> = rivals.map(|snapshot| snapshot.path.clone()).collect();
        self.add_snapshot(&path, zxid, content);
        self.steps.push(Step {
            zxids: Some(zxid..=zxid),
            ..Step::new(Action::WriteSnapshot, &path, why)
        });
        rivals.iter().for_each(|rival| self.set_aside(rival, "the new snapshot takes its place"));
        Ok(())
    }

    /// Gives a snapshot another name with the same zxid.
    pub(super) fn rename_snapshot(
        &mut self,
        snapshot: &SnapshotFile,
        path: &Path,
    ) -> Result<(), Error> {
        let content = self.stage(path, &[], &[(snapshot.content.clone(), 0..snapshot.size)])?;
        self.put(path, &content);
        self.add_snapshot(path, snapshot.zxid, content);
        self.remove(&snapshot.path);
        Ok(())
    }

    pub(super) fn put_epoch(&mut self, file: EpochFile, epoch: u32) -> Result<(), Error> {
        let path = file.path(&self.layout);
        let content = self.stage(&path, epoch.to_string().as_bytes(), &[])?;
        self.put(&path, &content);
        let epochs = &mut self.inventory.epochs;
        let slot =
            if file == EpochFile::Current { &mut epochs.current } else { &mut epochs.accepted };
        slot.value = EpochValue::Epoch(epoch);
        let why = format!("set it to {epoch}, the lowest value with which a member starts");
        self.steps.push(Step::new(Action::WriteEpoch, &path, why));
        Ok(())
    }

    fn add_snapshot(&mut self, path: &Path, zxid: Zxid, content: PathBuf) {
        let mut snapshot = SnapshotFile::read(&DataFile::new(content, zxid), self.inventory.limits);
        path.clone_into(&mut snapshot.path);
        self.inventory.snapshots.push(snapshot);
        self.inventory.snapshots.sort_by_key(|snapshot| snapshot.zxid);
    }

    fn add_log(&mut self, path: &Path, zxid: Zxid, content: PathBuf) {
        self.put(path, &content);
        let mut log = LogFile::read(&DataFile::new(content, zxid), self.inventory.limits);
        path.clone_into(&mut log.path);
        self.inventory.logs.push(log);
        self.inventory.logs.sort_by_key(|log| log.zxid);
    }

    fn put(&mut self, path: &Path, content: &Path) {
        self.forget(path);
        if !self.changes.iter().any(|change| change.content.as_deref() == Some(content)) {
            self.changes
                .push(FileChange { path: path.to_owned(), content: Some(content.to_owned()) });
        }
    }

    fn forget(&mut self, path: &Path) {
        self.inventory.logs.retain(|log| log.path != path);
        self.inventory.snapshots.retain(|snapshot| snapshot.path != path);
        self.inventory.strays.retain(|stray| stray.path != path);
    }

    fn new_folder(&mut self) -> Result<PathBuf, FsError> {
        let staging = match &self.staging {
            Some(staging) => staging,
            None => self.staging.insert(Arc::new(TempFolder::new()?)),
        };
        let made = tempfile::tempdir_in(staging.path());
        Ok(made.map_err(FsError::io("write in", staging.path()))?.keep())
    }

    fn stage(&mut self, name: &Path, start: &[u8], rest: &[Extent]) -> Result<PathBuf, FsError> {
        let path = self.new_folder()?.join(name.file_name().unwrap_or_default());
        let mut file = File::create_new(&path).map_err(FsError::io("create", &path))?;
        file.write_all(start).map_err(FsError::io("write", &path))?;
        for (source, range) in rest {
            let mut input = open_regular(source)?;
            input.seek(SeekFrom::Start(range.start)).map_err(FsError::io("read", source))?;
            io::copy(&mut input.take(range.end.saturating_sub(range.start)), &mut file)
                .map_err(FsError::io("write", &path))?;
        }
        Ok(path)
    }

    /// A copy of the same length, in which the padding is a hole.
    fn stage_copy(&mut self, log: &Path) -> Result<PathBuf, FsError> {
        let (used, size) = super::copy::used_and_size(log)?;
        let copy = self.stage(log, &[], &[(log.to_owned(), 0..used)])?;
        let padded = File::options().write(true).open(&copy).and_then(|file| file.set_len(size));
        padded.map_err(FsError::io("write", &copy))?;
        Ok(copy)
    }
}
