use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, sys};

/// Every way in which zkstore changes a file system, so that a test can record or fail each.
/// Reads go straight to the real one.
pub trait Disk: Debug + Send + Sync {
    /// Creates a file, which must not exist. Only its owner can read it, until it is given an
    /// [`Ownership`](crate::Ownership).
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    /// Opens an existing file for writing, and leaves its bytes alone.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    /// Creates one directory, which only its owner can enter.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Renames a file or directory, replacing any file at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Makes the entries of a directory durable.
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
}

/// A file that a [`Disk`] has open for writing.
pub trait DiskFile: Debug + Send {
    /// Writes all of `bytes` at `offset`. After an error any part of them may be there.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Cuts the file, or extends it with zeros.
    fn set_len(&mut self, len: u64) -> io::Result<()>;
    /// Makes its bytes and its length durable.
    fn sync(&mut self) -> io::Result<()>;
    /// Hints that these bytes are final, so that a later sync may find less to do.
    /// An error counts as a failed sync.
    fn start_sync(&mut self, _offset: u64, _len: u64) -> io::Result<()> {
        Ok(())
    }
}

impl dyn Disk + '_ {
    /// Syncs the directory that `path` is in.
    pub fn sync_parent(&self, path: &Path) -> Result<(), Error> {
        let dir = parent_of(path);
        self.sync_dir(dir).map_err(Error::io("sync", dir))
    }

    /// Syncs a file that a killed writer may have left in the page cache. One that may not be written
    /// was put there by hand, and is passed over.
    pub fn sync_file(&self, path: &Path) -> Result<(), Error> {
        match self.open(path).and_then(|mut file| file.sync()) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
            synced => synced.map_err(Error::io("sync", path)),
        }
    }

    /// Sets a file aside by renaming it. Its new name is durable before its old one is gone for good.
    pub fn move_durably(&self, from: &Path, to: &Path) -> Result<(), Error> {
        self.rename(from, to).map_err(Error::io("set aside", from))?;
        self.sync_parent(to)?;
        self.sync_parent(from)
    }

    /// Removes a file durably.
    pub fn remove_durably(&self, path: &Path) -> Result<(), Error> {
        self.remove(path).map_err(Error::io("remove", path))?;
        self.sync_parent(path)
    }
}

/// The folder that `path` is in, which is `.` for a bare name.
pub fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Creates a directory and any missing above it, which only their owner can enter. It syncs nothing.
pub fn create_private_dirs(path: &Path) -> Result<(), Error> {
    private_dirs().recursive(true).create(path).map_err(Error::io("create", path))
}

fn private_dirs() -> fs::DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The operating system's own file system.
#[derive(Debug, Clone, Copy, Default)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(Box::new(options.read(true).write(true).create_new(true).open(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(OpenOptions::new().write(true).open(path)?))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        private_dirs().create(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        // Elsewhere a directory cannot be opened.
        if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
    }
}

/// Whether this process has synced a file since a large one last took a step.
static SYNCED_LATELY: AtomicBool = AtomicBool::new(false);

impl DiskFile for File {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        sys::write_at(self, bytes, offset)
    }

    fn set_len(&mut self, len: u64) -> io::Result<()> {
        File::set_len(self, len)
    }

    fn sync(&mut self) -> io::Result<()> {
        SYNCED_LATELY.store(true, Ordering::Relaxed);
        self.sync_data()
    }

    fn start_sync(&mut self, offset: u64, len: u64) -> io::Result<()> {
        // A commit waits for all that is in the disk's cache. So while there are any, leave little.
        if SYNCED_LATELY.swap(false, Ordering::Relaxed) {
            return self.sync_data();
        }
        sys::start_writeback(self, offset, len);
        Ok(())
    }
}
