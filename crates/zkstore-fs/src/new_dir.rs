use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::atomic::temporary_name;
use crate::disk::parent_of;
use crate::{AtomicFile, Disk, Error, Layout, Ownership};

/// A `dataDir` that is filled out of sight and [appears](Self::publish) whole or not at all.
/// Dropping it first removes what was written.
#[derive(Debug)]
pub struct NewDataDir<'d> {
    disk: &'d dyn Disk,
    path: PathBuf,
    /// Beside `path`, or within it if it exists, since it may then be a mount point.
    staging: PathBuf,
    ownership: Ownership,
}

impl<'d> NewDataDir<'d> {
    /// Checks that `path` is missing or empty, which is worth knowing before long work.
    pub fn check_vacant(path: &Path) -> Result<(), Error> {
        let mut entries = match fs::read_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(Error::io("use", path))?,
        };
        let is_nothing = |entry: fs::DirEntry| {
            entry.file_name() == "lost+found" || AtomicFile::is_temporary(&entry.path())
        };
        if !entries.all(|entry| entry.is_ok_and(is_nothing)) {
            return Err(Error::NotEmpty(path.to_owned()));
        }
        Ok(())
    }

    /// Starts the directory that will be at `path`, which must be missing or empty.
    pub fn create(disk: &'d dyn Disk, path: &Path, ownership: Ownership) -> Result<Self, Error> {
        Self::check_vacant(path)?;
        disk.create_dirs(parent_of(path))?;
        let mut staging =
            temporary_name(&if path.exists() { path.join("data") } else { path.to_owned() });
        staging.as_mut_os_string().push(format!(".{}", std::process::id()));
        disk.create_dir(&staging).map_err(Error::io("create", path))?;

        let new = NewDataDir { disk, path: path.to_owned(), staging, ownership };
        ownership.give_dir(&new.staging);
        disk.create_dirs(new.layout().snapshot_dir())?;
        ownership.give_dir(new.layout().snapshot_dir());
        Ok(new)
    }

    /// Where its files are until it is published.
    pub fn layout(&self) -> Layout {
        Layout::new(&self.staging, None)
    }

    /// Starts a file in its `version-2`.
    pub fn create_file(&self, name: impl AsRef<Path>) -> Result<AtomicFile<'d>, Error> {
        self.create_at(&self.layout().snapshot_dir().join(name))
    }

    /// Copies an ensemble member's `myid`, if `source` has one.
    pub fn copy_myid(&self, source: &Layout) -> Result<(), Error> {
        let Some(myid) = source.myid() else { return Ok(()) };
        let mut file = self.create_at(&self.staging.join("myid"))?;
        file.append_from(&myid, 0..u64::MAX)?;
        file.publish()
    }

    /// Puts it in place.
    pub fn publish(self) -> Result<(), Error> {
        Self::check_vacant(&self.path)?;
        let rename = |from: &Path, to: &Path| {
            self.disk.rename(from, to).map_err(Error::io("create", to))?;
            self.disk.sync_parent(to)
        };
        if !self.staging.starts_with(&self.path) {
            return rename(&self.staging, &self.path);
        }
        let layout = self.layout();
        layout.myid().map_or(Ok(()), |myid| rename(&myid, &self.path.join("myid")))?;
        rename(layout.snapshot_dir(), &self.path.join(Layout::VERSION_DIR))
    }

    fn create_at(&self, path: &Path) -> Result<AtomicFile<'d>, Error> {
        let file = AtomicFile::create(self.disk, path)?;
        file.set_ownership(self.ownership);
        Ok(file)
    }
}

impl Drop for NewDataDir<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
    }
}
