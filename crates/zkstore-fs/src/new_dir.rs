use std::path::{Path, PathBuf};

use zkstore_format::FileName;

use crate::out_folder::{MYID, OutFolder};
use crate::{AtomicFile, Destination, Disk, Error, Layout, Ownership, Staging};

/// A `dataDir` that is filled out of sight and [appears](Self::publish) whole or not at all.
/// Dropping it first removes what was written. What a killed process leaves, the next one removes.
#[derive(Debug)]
pub struct NewDataDir<'d> {
    disk: &'d dyn Disk,
    /// The `dataDir`, and then the `dataLogDir` if there is one.
    folders: Vec<(OutFolder, Staging)>,
    layout: Layout,
    ownership: Ownership,
    /// Whether that is not the source's.
    has_new_owner: bool,
}

impl<'d> NewDataDir<'d> {
    /// Starts the directory that will be at `destination`, which must be missing or empty.
    pub fn create(
        disk: &'d dyn Disk,
        destination: &Destination,
        of_source: Ownership,
    ) -> Result<Self, Error> {
        destination.check_vacant()?;
        let (data, logs) = destination.folders();
        let ownership = of_source.for_server_in(&data.path);
        let targets = Vec::from_iter([data].into_iter().chain(logs));
        let (outer, others): (Vec<_>, Vec<_>) =
            targets.iter().partition(|folder| folder.holds_other());
        outer.into_iter().chain(others).try_for_each(|folder| folder.make_way(disk, ownership))?;
        let stage =
            |folder: OutFolder| folder.stage(disk, ownership).map(|staging| (folder, staging));
        let folders = targets.into_iter().map(stage).collect::<Result<Vec<_>, Error>>()?;
        let layout = Layout::new(folders[0].1.path(), folders.get(1).map(|(_, logs)| logs.path()));

        let new =
            NewDataDir { disk, folders, layout, ownership, has_new_owner: ownership != of_source };
        if let Some(myid) = destination.myid {
            AtomicFile::put(disk, &new.myid_path(), ownership, format!("{myid}\n").as_bytes())?;
        }
        Ok(new)
    }

    /// Where its files are until it is published.
    pub fn layout(&self) -> Layout {
        self.layout.clone()
    }

    /// Starts a file in its `version-2`. One with the name of a log goes with the logs.
    pub fn create_file(&self, name: impl AsRef<Path>) -> Result<AtomicFile<'d>, Error> {
        AtomicFile::create(self.disk, &self.folder_for(name.as_ref()).join(name), self.ownership)
    }

    /// The folder of its [layout](Self::layout) in which a file with this name belongs.
    pub fn folder_for(&self, name: &Path) -> &Path {
        match name.to_str().and_then(FileName::parse) {
            Some(FileName::Log(_)) => self.layout.log_dir(),
            _ => self.layout.snapshot_dir(),
        }
    }

    /// Copies an ensemble member's `myid`, if `source` has one and the destination names no other.
    pub fn copy_myid(&self, source: &Layout) -> Result<(), Error> {
        let (Some(myid), None) = (source.myid(), self.layout.myid()) else { return Ok(()) };
        let mut file = AtomicFile::create(self.disk, &self.myid_path(), self.ownership)?;
        file.append_from(&myid, 0..u64::MAX)?;
        file.publish()
    }

    /// Puts it in place. The snapshots come last, so that they are never seen without their logs.
    pub fn publish(mut self) -> Result<(), Error> {
        if self.has_new_owner {
            // Some were written with the ownership of their source, as a snapshot is.
            let files = self.layout.list()?;
            let paths = files.data_files().map(|file| &file.path).chain(&files.strays);
            paths.for_each(|path| self.ownership.give_file(path));
        }
        let (disk, folders) = (self.disk, &mut self.folders);
        folders.iter().try_for_each(|(folder, _)| folder.check_vacant())?;
        folders.iter().try_for_each(|(folder, staging)| folder.withdraw(disk, staging))?;
        folders.iter_mut().rev().try_for_each(|(folder, staging)| folder.publish(disk, staging))?;
        folders.iter().try_for_each(|(folder, _)| folder.finish(disk))
    }

    fn myid_path(&self) -> PathBuf {
        self.layout.snapshot_dir().with_file_name(MYID)
    }
}
