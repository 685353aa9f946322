use std::fs::{File, TryLockError};
use std::path::Path;

use crate::{Error, Layout};

/// Keeps other zkstore writers out of a layout until it is dropped or the process ends.
///
/// It locks the folders themselves, so it creates no file. ZooKeeper takes no lock and heeds none.
#[derive(Debug)]
pub struct Lock {
    folders: Vec<File>,
}

impl Lock {
    /// Takes the lock, or fails at once.
    pub fn acquire(layout: &Layout) -> Result<Lock, Error> {
        let mut folders = vec![lock_folder(layout.snapshot_dir())?];
        if layout.is_split() {
            folders.push(lock_folder(layout.log_dir())?);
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

fn lock_folder(path: &Path) -> Result<File, Error> {
    let folder = File::open(path).map_err(Error::io("open", path))?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(path.to_owned())),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", path)(cause)),
    }
}
