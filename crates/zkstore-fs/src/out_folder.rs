//! One directory that a command writes, and what a killed run may have left in it.
//!
//! Publishing takes several steps. Until the last is durable, the directory holds a receipt that lists
//! its files. The next run may replace what the receipt lists, but only if none of that has changed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::disk::parent_of;
use crate::{AtomicFile, Disk, Error, Layout, Ownership, Staging, read_start};

pub(crate) const MYID: &str = "myid";
/// It is named like a temporary file, which every reader ignores.
const RECEIPT: &str = ".zkstore-unfinished.receipt";
const LARGEST_RECEIPT: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct OutFolder {
    pub(crate) path: PathBuf,
    /// The entry that leads to the server's other directory, if that lies inside this one.
    pub(crate) way_to_other: Option<OsString>,
}

impl OutFolder {
    pub(crate) fn check_vacant(&self) -> Result<(), Error> {
        let is_servers = |name: &OsString| name == Layout::VERSION_DIR || name == MYID;
        if self.way_to_other.as_ref().is_some_and(is_servers) {
            let why = "the server's other directory would take the place of its version-2 or myid";
            return Err(Error::io("use", &self.path)(std::io::Error::other(why)));
        }
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(Error::io("use", &self.path))?,
        };
        let is_unfinished = self.has_only_what_its_receipt_lists();
        let is_nothing = |entry: fs::DirEntry| {
            let name = entry.file_name();
            name == "lost+found"
                || AtomicFile::is_temporary(&entry.path())
                || self.way_to_other.as_ref() == Some(&name)
                || (is_unfinished && is_servers(&name))
        };
        match entries.into_iter().all(|entry| entry.is_ok_and(is_nothing)) {
            true => Ok(()),
            false => Err(Error::NotEmpty(self.path.clone())),
        }
    }

    /// Creates the folders above it, and the directory itself if the other one lies inside.
    pub(crate) fn make_way(&self, disk: &dyn Disk, ownership: Ownership) -> Result<(), Error> {
        let last = if self.holds_other() { &self.path } else { parent_of(&self.path) };
        ownership.create_dirs(disk, last)
    }

    pub(crate) fn holds_other(&self) -> bool {
        self.way_to_other.is_some()
    }

    /// Starts a folder with an empty `version-2`. If the directory exists it may be a mount point, so
    /// the folder is then inside it.
    pub(crate) fn stage(&self, disk: &dyn Disk, ownership: Ownership) -> Result<Staging, Error> {
        let staging = if self.path.exists() {
            Staging::remove_abandoned(&self.path);
            Staging::create(disk, &self.path.join("data"))?
        } else {
            Staging::create(disk, &self.path)?
        };
        let versioned = staging.path().join(Layout::VERSION_DIR);
        ownership.give_dir(staging.path());
        ownership.create_dirs(disk, &versioned)?;
        Ok(staging)
    }

    /// Takes away what an unfinished run has published. The directory must be vacant.
    pub(crate) fn withdraw(&self, disk: &dyn Disk, staging: &Staging) -> Result<(), Error> {
        for name in [Layout::VERSION_DIR, MYID] {
            let (left, bin) = (self.path.join(name), staging.path().join(format!("old-{name}")));
            if left.symlink_metadata().is_ok() {
                disk.rename(&left, &bin).map_err(Error::io("replace", &left))?;
                disk.sync_parent(&left)?;
            }
        }
        Ok(())
    }

    /// Moves the staged files into place, with their receipt.
    pub(crate) fn publish(&self, disk: &dyn Disk, staging: &mut Staging) -> Result<(), Error> {
        let files = describe(staging.path()).map_err(Error::io("list", staging.path()))?;
        let receipt = staging.path().join(RECEIPT);
        AtomicFile::put(disk, &receipt, Ownership::default(), files.join("\n").as_bytes())?;
        if !staging.path().starts_with(&self.path) {
            staging.rename(disk, &self.path)?;
            return disk.sync_parent(&self.path);
        }
        for name in [RECEIPT, MYID, Layout::VERSION_DIR] {
            let (staged, published) = (staging.path().join(name), self.path.join(name));
            if staged.exists() {
                disk.rename(&staged, &published).map_err(Error::io("create", &published))?;
                disk.sync_parent(&published)?;
            }
        }
        Ok(())
    }

    /// From here on no run replaces the directory.
    pub(crate) fn finish(&self, disk: &dyn Disk) -> Result<(), Error> {
        let receipt = self.path.join(RECEIPT);
        // A sync would be one more step at which a kill makes the next run fail.
        disk.remove(&receipt).map_err(Error::io("remove", &receipt))
    }

    fn has_only_what_its_receipt_lists(&self) -> bool {
        let compare = || {
            let receipt = read_start(&self.path.join(RECEIPT), LARGEST_RECEIPT).ok()?;
            let listed: HashSet<&str> = str::from_utf8(&receipt).ok()?.lines().collect();
            Some(describe(&self.path).ok()?.iter().all(|file| listed.contains(file.as_str())))
        };
        compare() == Some(true)
    }
}

/// A line with the name, size and time of `myid`, and of each file in `version-2`.
fn describe(dir: &Path) -> std::io::Result<Vec<String>> {
    let mut paths = Vec::from_iter(Some(dir.join(MYID)).filter(|myid| myid.exists()));
    match fs::read_dir(dir.join(Layout::VERSION_DIR)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        entries => entries?.try_for_each(|entry| entry.map(|entry| paths.push(entry.path())))?,
    }
    let line = |path: &PathBuf| {
        let metadata = path.symlink_metadata()?;
        let time = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        let name = path.file_name().unwrap_or_default();
        Ok(format!("{name:?} {} {}", metadata.len(), time.as_nanos()))
    };
    paths.iter().map(line).collect()
}
