use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Disk, DiskFile, Error, Input, Layout, Ownership, ReadMode};

/// A name that ZooKeeper takes for neither a log nor a snapshot.
const TEMPORARY_PREFIX: &str = ".zkstore-unfinished.";
/// Syncing a large file in one go would hold up every other sync on the disk.
const WRITEBACK_STEP: u64 = 4 << 20;
const COPY_STEP: u64 = 1 << 20;

/// A file that is written under a temporary name and [appears](Self::publish) whole or not at all.
/// Dropping it first removes what was written. It is not buffered.
#[derive(Debug)]
pub struct AtomicFile<'d> {
    disk: &'d dyn Disk,
    file: Box<dyn DiskFile>,
    path: PathBuf,
    temporary: PathBuf,
    len: u64,
    renamed: bool,
}

impl<'d> AtomicFile<'d> {
    /// Writes a whole file in one step.
    pub fn put(
        disk: &dyn Disk,
        path: &Path,
        ownership: Ownership,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let mut file = AtomicFile::create(disk, path, ownership)?;
        file.append(bytes)?;
        file.publish()
    }

    /// Starts the file that will be at `path`. With the default `ownership`, only this user can read it.
    pub fn create(disk: &'d dyn Disk, path: &Path, ownership: Ownership) -> Result<Self, Error> {
        let temporary = temporary_name(path);
        if temporary.symlink_metadata().is_ok() {
            disk.remove(&temporary).map_err(Error::io("remove", &temporary))?;
        }
        let file = disk.create(&temporary).map_err(Error::io("create", path))?;
        ownership.give_file(&temporary);
        Ok(AtomicFile { disk, file, path: path.to_owned(), temporary, len: 0, renamed: false })
    }

    /// Whether `path` is a temporary of ours: still being written, or left by a crash.
    pub fn is_temporary(path: &Path) -> bool {
        path.file_name()
            .and_then(OsStr::to_str)
            .is_some_and(|name| name.starts_with(TEMPORARY_PREFIX))
    }

    /// The unfinished files that a crash has left in `layout`. Only the holder of its
    /// [`Lock`](crate::Lock) knows that nobody is still writing them.
    pub fn leftovers(layout: &Layout) -> Result<Vec<PathBuf>, Error> {
        let mut strays = layout.list()?.strays;
        strays.retain(|path| AtomicFile::is_temporary(path) && path.is_file());
        Ok(strays)
    }

    /// Appends `bytes`.
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.write_all(bytes).map_err(Error::io("write", &self.path))
    }

    /// Appends a range of another file, or as much of it as there is.
    pub fn append_from(&mut self, source: &Path, mut range: Range<u64>) -> Result<(), Error> {
        let mut input = Input::open(source, ReadMode::Buffered)?;
        while !range.is_empty() {
            let chunk =
                input.chunk(range.start, (range.end - range.start).min(COPY_STEP) as usize)?;
            if chunk.is_empty() {
                break;
            }
            self.append(&chunk)?;
            range.start += chunk.len() as u64;
        }
        Ok(())
    }

    /// Syncs it, puts it in place of any file of its name, and syncs the directory.
    pub fn publish(mut self) -> Result<(), Error> {
        // The guard against a running server takes a snapshot whose times of writing and of change are
        // equal for a server's. This clock is finer than the file system's, so they will differ.
        let _ = File::open(&self.temporary).and_then(|file| file.set_modified(SystemTime::now()));
        self.file.sync().map_err(Error::io("sync", &self.path))?;
        self.disk.rename(&self.temporary, &self.path).map_err(Error::io("create", &self.path))?;
        self.renamed = true;
        self.disk.sync_parent(&self.path)
    }
}

impl Write for AtomicFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.len, bytes)?;
        let written_back = self.len - self.len % WRITEBACK_STEP;
        self.len += bytes.len() as u64;
        let whole_steps = self.len - self.len % WRITEBACK_STEP;
        if whole_steps > written_back {
            self.file.start_sync(written_back, whole_steps - written_back)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for AtomicFile<'_> {
    fn drop(&mut self) {
        if !self.renamed {
            let _ = self.disk.remove(&self.temporary);
        }
    }
}

pub(crate) fn temporary_name(path: &Path) -> PathBuf {
    let mut name = OsString::from(TEMPORARY_PREFIX);
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name)
}
