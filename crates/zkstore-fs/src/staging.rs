use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::atomic::temporary_name;
use crate::disk::parent_of;
use crate::{AtomicFile, Disk, Error, Lock};

/// A lock does not reach another host, where a run may still be filling a younger folder.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A hidden folder that is filled before it gets its real name. Dropping it removes it.
///
/// It is locked while it is in use, so the next run can tell that a killed one left it behind.
#[derive(Debug)]
pub struct Staging {
    path: PathBuf,
    is_renamed: bool,
    _lock: Option<Lock>,
}

impl Staging {
    /// Makes the folder beside `future_path`, or takes over and empties one that was left there.
    pub fn create(disk: &dyn Disk, future_path: &Path) -> Result<Staging, Error> {
        let path = temporary_name(future_path);
        Staging::sweep(parent_of(&path));
        match disk.create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && is_real_dir(&path) => {}
            made => made.map_err(Error::io("create", future_path))?,
        }
        let staging = Staging::lock(path)?;
        for entry in fs::read_dir(&staging.path).map_err(Error::io("list", &staging.path))? {
            let left = entry.map_err(Error::io("list", &staging.path))?.path();
            let removed =
                if is_real_dir(&left) { fs::remove_dir_all(&left) } else { fs::remove_file(&left) };
            removed.map_err(Error::io("remove", &left))?;
        }
        Ok(staging)
    }

    pub(crate) fn lock(path: PathBuf) -> Result<Staging, Error> {
        let lock = Lock::of_folder_if_supported(&path)?;
        Ok(Staging { path, is_renamed: false, _lock: lock })
    }

    /// Removes the old ones in `dir` that nobody is using. It is only housekeeping, so it never fails.
    fn sweep(dir: &Path) {
        let is_abandoned = |entry: &fs::DirEntry| {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            AtomicFile::is_temporary(&entry.path())
                && is_real_dir(&entry.path())
                && age().unwrap_or_default() >= ABANDONED_AFTER
                // An empty one may be so new that its maker has not locked it yet.
                && fs::read_dir(entry.path()).is_ok_and(|mut entries| entries.next().is_some())
        };
        for entry in fs::read_dir(dir).into_iter().flatten().flatten().filter(is_abandoned) {
            Staging::remove_unless_in_use(&entry.path());
        }
    }

    pub(crate) fn remove_unless_in_use(path: &Path) {
        if let Ok(Some(_lock)) = Lock::of_folder_if_supported(path) {
            let _ = fs::remove_dir_all(path);
        }
    }

    /// Removes the folder that a killed run left beside `future_path`, if there is one.
    pub(crate) fn remove_abandoned(future_path: &Path) {
        let path = temporary_name(future_path);
        if is_real_dir(&path) {
            drop(Staging::lock(path));
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives it its real name. The caller syncs the directory that it is in.
    pub fn rename(&mut self, disk: &dyn Disk, to: &Path) -> Result<(), Error> {
        disk.rename(&self.path, to).map_err(Error::io("create", to))?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // After a rename, another run may have taken the hidden name.
        if !self.is_renamed {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
