//! Replacing a server's `version-2` folders, in steps that can all be taken back.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Disk, Error, Layout, NoLogs, Origin, Ownership, parent_of};

const INCOMING_PREFIX: &str = "zkstore-incoming-";

/// One replacement of a server's folders. The old ones stay beside the new, as `version-2.old-N`.
///
/// The new data is first written as a `dataDir` of its own, `zkstore-incoming-N`. That goes last, so it
/// shows a swap that was interrupted. The caller holds a [`Takeover`](crate::Takeover) for each change.
#[derive(Debug, Clone)]
pub struct Swap {
    layout: Layout,
    /// That of the snapshots comes first. A link is followed, so that the data stays on its disk.
    folders: Vec<PathBuf>,
    number: u32,
}

impl Swap {
    /// The next one. It changes nothing.
    pub fn new(layout: &Layout) -> Swap {
        let real = |folder: &Path| {
            folder.read_link().map_or(folder.to_owned(), |to| parent_of(folder).join(to))
        };
        let mut swap = Swap {
            layout: layout.clone(),
            folders: layout.folders().map(real).collect(),
            number: 1,
        };
        while swap.pairs().any(|(_, old)| old.symlink_metadata().is_ok()) {
            swap.number += 1;
        }
        swap
    }

    /// The one that was interrupted, if there is one.
    pub fn unfinished(layout: &Layout) -> Option<Swap> {
        let swap = Swap::new(layout);
        let mut entries = fs::read_dir(parent_of(&swap.folders[0])).ok()?.flatten();
        let number = entries.find_map(|entry| {
            entry.file_name().to_str()?.strip_prefix(INCOMING_PREFIX)?.parse().ok()
        })?;
        Some(Swap { number, ..swap })
    }

    /// A folder that cannot be renamed, since it is a mount of its own or lies in the other.
    pub fn fixed_folder(&self) -> Option<&Path> {
        let is_fixed = |folder: &&PathBuf| {
            let [own, above] = [folder, parent_of(folder)].map(crate::sys::mount_of);
            let is_inside = |other: &PathBuf| other != *folder && folder.starts_with(other);
            own.zip(above).is_some_and(|(own, above)| own != above)
                || self.folders.iter().any(is_inside)
        };
        self.folders.iter().find(is_fixed).map(PathBuf::as_path)
    }

    /// Where the new `dataDir` is written first.
    pub fn incoming(&self) -> PathBuf {
        self.folders[0].with_file_name(format!("{INCOMING_PREFIX}{}", self.number))
    }

    /// Whether the new data is in place.
    pub fn is_done(&self) -> bool {
        !self.staged().exists()
    }

    /// Each folder that has something in it, and the path at which it will be kept.
    pub fn old_folders(&self) -> Vec<(PathBuf, PathBuf)> {
        self.pairs().filter(|(folder, _)| has_entries(folder)).collect()
    }

    /// Puts the incoming data in place. The old snapshots go first, since a server refuses logs alone.
    pub fn put_in_place(&self, disk: &dyn Disk, ownership: Ownership) -> Result<(), Error> {
        self.old_folders().iter().try_for_each(|(folder, old)| disk.move_durably(folder, old))?;
        self.folders[1..].iter().try_for_each(|folder| ownership.create_dirs(disk, folder))?;
        move_folder(disk, &self.staged(), &self.folders[0])?;
        self.discard_incoming()
    }

    /// Leaves the folders empty. The logs go first, since a member can catch up from a snapshot alone.
    pub fn empty(&self, disk: &dyn Disk, ownership: Ownership) -> Result<(), Error> {
        self.old_folders()
            .iter()
            .rev()
            .try_for_each(|(folder, old)| disk.move_durably(folder, old))?;
        self.create_folders(disk, ownership)
    }

    /// Creates those of the server's folders that are missing.
    pub fn create_folders(&self, disk: &dyn Disk, ownership: Ownership) -> Result<(), Error> {
        self.folders.iter().try_for_each(|folder| ownership.create_dirs(disk, folder))
    }

    /// Brings the old folders back, unless a server has used the new data.
    pub fn take_back(&self, disk: &dyn Disk) -> Result<(), Error> {
        let moved = Vec::from_iter(self.pairs().filter(|(_, old)| old.exists()));
        if self.is_done() {
            if moved.is_empty() || !self.is_unused()? {
                return self.discard_incoming();
            }
            disk.move_durably(&self.folders[0], &self.staged())?;
        }
        let later = Swap::new(&self.layout).old_folders();
        for (folder, old) in moved.iter().rev() {
            // A server that was started meanwhile has written there.
            later
                .iter()
                .filter(|(used, _)| used == folder)
                .try_for_each(|(_, kept)| disk.move_durably(folder, kept))?;
            move_folder(disk, old, folder)?;
        }
        self.discard_incoming()
    }

    /// Removes the incoming `dataDir`.
    pub fn discard_incoming(&self) -> Result<(), Error> {
        fs::remove_dir_all(self.incoming()).map_err(Error::io("remove", &self.incoming()))
    }

    fn is_unused(&self) -> Result<bool, Error> {
        let files = self.layout.list()?;
        let is_written = matches!(Origin::read(&self.layout), Some(Origin::Written { .. }));
        Ok(is_written && files.logs.is_empty() && files.no_logs == NoLogs::Expected)
    }

    fn staged(&self) -> PathBuf {
        self.incoming().join(Layout::VERSION_DIR)
    }

    fn pairs(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        self.folders.iter().map(|folder| {
            (folder.clone(), folder.with_added_extension(format!("old-{}", self.number)))
        })
    }
}

fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

/// Only Unix renames a folder onto an empty one.
fn move_folder(disk: &dyn Disk, from: &Path, to: &Path) -> Result<(), Error> {
    if to.exists() {
        fs::remove_dir(to).map_err(Error::io("replace", to))?;
    }
    disk.move_durably(from, to)
}
