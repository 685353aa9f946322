//! Carrying out a plan: in place, or on a copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::{AtomicFile, Disk, Input, Layout, Lock, NewDataDir, Ownership, ReadMode};

use super::Plan;
use crate::check::examine;
use crate::inventory::Stamp;
use crate::{Activity, Error, Inventory, Report, activity, epochs};

type FsError = zkstore_fs::Error;

/// A plan that has been carried out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Applied {
    /// What a check of the result found.
    pub report: Report,
    /// How to go back, if files were changed in place.
    pub undo: Option<Undo>,
    /// What was seen of a server before files were changed in place.
    pub activity: Option<Activity>,
}

/// How to take back a repair, as long as no server has run since.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Undo {
    /// The folder with the originals, and with these instructions as `UNDO.txt`.
    pub folder: PathBuf,
    /// Each original, and the path to copy it back to.
    pub originals: Vec<(PathBuf, PathBuf)>,
    /// The files that were not there before.
    pub added: Vec<PathBuf>,
}

impl Plan {
    /// Repairs the directory in place, unless a server is seen using it.
    ///
    /// Every file that will change is first copied, durably, to a new folder beside `version-2`.
    /// Each change is then atomic. After a crash, a new plan finishes the work.
    pub fn apply(&self, disk: &dyn Disk) -> Result<Applied, Error> {
        self.fits_in_place()?;
        self.permitted()?;
        let layout = &self.rehearsal.layout;
        let _lock = Lock::acquire(layout)?;
        let activity = activity(layout);
        if let Activity::Running(evidence) = activity {
            return Err(Error::Running(evidence));
        }
        if self.rehearsal.changes.is_empty() {
            return Ok(Applied { report: self.outcome().clone(), undo: None, activity: None });
        }
        self.check_unchanged()?;
        let usual = Ownership::of_layout(layout);
        let folder = new_folder(layout)?;
        let undo = self.keep_originals(disk, &folder, usual).map_err(|cause| {
            // Part of the originals would pass for a repair that was begun, and take up room.
            let _ = std::fs::remove_dir_all(&folder);
            Error::NoOriginals(cause)
        })?;
        match self.change(disk, usual).and_then(|()| self.verify(layout)) {
            Ok(report) => Ok(Applied { report, undo: Some(undo), activity: Some(activity) }),
            Err(cause) => Err(Error::Interrupted(undo.folder, Box::new(cause))),
        }
    }

    /// Writes the repaired directory as the new `dataDir` at `path`, logs included. It appears
    /// whole or not at all, and the source stays as it is.
    pub fn write_to(&self, disk: &dyn Disk, path: &Path) -> Result<Applied, Error> {
        self.permitted()?;
        let (source, inventory) = (&self.rehearsal.layout, &self.rehearsal.inventory);
        let usual = Ownership::of_layout(source);
        let new = NewDataDir::create(disk, path, usual)?;
        let layout = new.layout();
        let snapshots = inventory.snapshots.iter().map(|snapshot| snapshot.path.clone());
        let data = snapshots.chain(inventory.logs.iter().map(|log| log.path.clone()));
        let epochs = inventory.epochs.slots().map(|slot| slot.path.clone());
        for path in data.chain(epochs).chain([source.snapshot_dir().join(epochs::UPDATING)]) {
            let change = self.rehearsal.changes.iter().rfind(|change| change.path == path);
            let content = change.and_then(|change| change.content.as_ref()).unwrap_or(&path);
            if let Some(name) = path.file_name().filter(|_| content.exists()) {
                copy(disk, content, &layout.snapshot_dir().join(name), ownership(&path, usual))?;
            }
        }
        new.copy_myid(source)?;
        let mut report =
            self.verify(&layout).or_else(|error| self.check_unchanged().and(Err(error)))?;
        new.publish()?;
        // The findings name files by where they were before the folder was published.
        let published = Layout::new(path, None);
        for file in report.findings.iter_mut().filter_map(|finding| finding.file.as_mut()) {
            *file = published.snapshot_dir().join(file.file_name().unwrap_or_default());
        }
        Ok(Applied { report, undo: None, activity: None })
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        if Stamp::of(&self.rehearsal.layout)? == self.stamp { Ok(()) } else { Err(Error::Changed) }
    }

    fn keep_originals(
        &self,
        disk: &dyn Disk,
        folder: &Path,
        usual: Ownership,
    ) -> Result<Undo, FsError> {
        disk.create_dirs(folder)?;
        usual.give_dir(folder);
        let mut undo = Undo { folder: folder.to_owned(), originals: Vec::new(), added: Vec::new() };
        for path in BTreeSet::from_iter(self.rehearsal.changes.iter().map(|change| &change.path)) {
            if !path.exists() {
                undo.added.push(path.clone());
                continue;
            }
            let mut kept = undo.folder.join(path.file_name().unwrap_or_default());
            // Split folders may each have a stray of one name.
            while kept.exists() {
                kept.as_mut_os_string().push("~");
            }
            copy(disk, path, &kept, Ownership::of_file(path))?;
            undo.originals.push((kept, path.clone()));
        }
        let mut file = AtomicFile::create(disk, &undo.folder.join("UNDO.txt"))?;
        file.set_ownership(usual);
        file.append(undo.instructions().as_bytes())?;
        file.publish()?;
        Ok(undo)
    }

    fn change(&self, disk: &dyn Disk, usual: Ownership) -> Result<(), Error> {
        for change in &self.rehearsal.changes {
            match &change.content {
                Some(content) => copy(disk, content, &change.path, ownership(&change.path, usual))?,
                None => disk.remove_durably(&change.path)?,
            }
        }
        Ok(())
    }

    fn verify(&self, layout: &Layout) -> Result<Report, Error> {
        let report = examine(&Inventory::read(layout, self.server.limits)?, &self.server, None);
        let as_planned =
            report.verdict.restorable && report.verdict.state == self.outcome().verdict.state;
        as_planned.then_some(report).ok_or(Error::Unverified)
    }
}

impl Undo {
    /// The steps in words, one a line.
    pub fn instructions(&self) -> String {
        let show = |path: &Path| {
            Printable::path(&std::path::absolute(path).unwrap_or(path.to_owned())).to_string()
        };
        let mut text = "To undo the repair, before any server has run on the result:\n".to_owned();
        for (kept, path) in &self.originals {
            text += &format!("  copy {} to {}, with its owner and mode\n", show(kept), show(path));
        }
        for path in &self.added {
            text += &format!("  remove {}\n", show(path));
        }
        text
    }
}

/// The first free name beside `version-2`, where no server looks and no purge deletes.
fn new_folder(layout: &Layout) -> Result<PathBuf, FsError> {
    let dir = layout.snapshot_dir();
    let dir = std::path::absolute(dir).map_err(FsError::io("open", dir))?;
    let home = dir.parent().filter(|_| dir.ends_with(Layout::VERSION_DIR)).unwrap_or(&dir);
    let mut names = (1..u32::MAX).map(|number| home.join(format!("zkstore-repair-{number}")));
    names.find(|path| path.symlink_metadata().is_err()).ok_or(FsError::NotEmpty(home.to_owned()))
}

fn ownership(replaced: &Path, usual: Ownership) -> Ownership {
    if replaced.exists() { Ownership::of_file(replaced) } else { usual }
}

/// How much of a file is worth copying, and its length. The rest is zeros.
pub(super) fn used_and_size(path: &Path) -> Result<(u64, u64), FsError> {
    /// Keeps the zeros in which a header or a trailer ends.
    const MARGIN: u64 = 4096;
    let input = Input::open(path, ReadMode::Buffered)?;
    let size = input.size()?;
    Ok((size.min(input.data_end(0)? + MARGIN), size))
}

/// Copies atomically and durably. Padding becomes a hole, since the disk may be nearly full.
fn copy(disk: &dyn Disk, from: &Path, to: &Path, ownership: Ownership) -> Result<(), FsError> {
    let (used, size) = used_and_size(from)?;
    let mut file = AtomicFile::create(disk, to)?;
    file.set_ownership(ownership);
    // A read-only file cannot be opened again to be padded.
    let is_locked = from.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
    let end = if is_locked { size } else { used };
    file.append_from(from, 0..end)?;
    file.publish()?;
    if end < size && !to.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
        let padded =
            disk.open(to).and_then(|mut file| file.set_len(size).and_then(|()| file.sync()));
        padded.map_err(FsError::io("write", to))?;
    }
    Ok(())
}
