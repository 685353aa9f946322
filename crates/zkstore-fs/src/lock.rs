use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use crate::{Error, Layout, parent_of};

const LOCK_FILE: &str = ".zkstore-lock";

/// Keeps other zkstore writers out of a layout until it is dropped or the process ends.
///
/// On Unix it locks the folders themselves, so it creates no file. Elsewhere it locks an empty file
/// in each, `.zkstore-lock`, which stays. ZooKeeper takes no lock and heeds none.
#[derive(Debug)]
pub struct Lock {
    folders: Vec<File>,
}

impl Lock {
    /// Takes the lock, or fails at once.
    pub fn acquire(layout: &Layout) -> Result<Lock, Error> {
        // Only on Unix can a folder be opened and locked.
        Lock::acquire_with(layout, if cfg!(unix) { open_folder } else { open_lock_file })
    }

    /// Shows, for as long as it is held, that a purge runs on a schedule. It keeps nobody out.
    pub fn of_purger(layout: &Layout) -> Option<Lock> {
        let folder = open_folder(parent_of(layout.snapshot_dir())).ok()?;
        folder.try_lock_shared().ok().map(|()| Lock { folders: vec![folder] })
    }

    /// Whether some process holds the [lock of a purger](Self::of_purger).
    pub fn has_purger(layout: &Layout) -> bool {
        Lock::of_folder_if_supported(parent_of(layout.snapshot_dir())).is_err()
    }

    /// Locks one folder. Gives `None` where that cannot be done, as on NFS.
    pub(crate) fn of_folder_if_supported(path: &Path) -> Result<Option<Lock>, Error> {
        match lock_folder(path, open_folder) {
            Err(locked @ Error::Locked(_)) => Err(locked),
            folder => Ok(folder.ok().map(|folder| Lock { folders: vec![folder] })),
        }
    }

    fn acquire_with(layout: &Layout, open: Opener) -> Result<Lock, Error> {
        let mut folders = vec![lock_folder(layout.snapshot_dir(), open)?];
        if layout.is_split() {
            folders.push(lock_folder(layout.log_dir(), open)?);
        }
        Ok(Lock { folders })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptors.
        self.folders.iter().for_each(|folder| drop(folder.unlock()));
    }
}

/// Opens what stands for a folder.
type Opener = fn(&Path) -> io::Result<File>;

fn open_folder(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

fn open_lock_file(folder: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(folder.join(LOCK_FILE))
}

fn lock_folder(path: &Path, open: Opener) -> Result<File, Error> {
    let folder = open(path).map_err(Error::io("open", path))?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(path.to_owned())),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", path)(cause)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_keeps_others_out_and_is_no_data_file() -> Result<(), Box<dyn std::error::Error>>
    {
        let dir = tempfile::tempdir()?;
        let layout = Layout::new(dir.path(), None);
        std::fs::create_dir(layout.snapshot_dir())?;
        let acquire = || Lock::acquire_with(&layout, open_lock_file);
        let lock = acquire()?;
        assert!(matches!(acquire(), Err(Error::Locked(_))));
        assert!(layout.snapshot_dir().join(LOCK_FILE).is_file() && layout.list()?.is_empty());
        drop(lock);
        Ok(acquire().map(drop)?)
    }
}
