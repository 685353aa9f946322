//! Folders in the system's temporary directory, which hold copies of users' data.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use crate::temp_name::PREFIX;
use crate::{Disk, Error, RealDisk, Staging};

/// It tells this process's folders from others. A pid would not, across containers.
static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()));
static SERIAL: AtomicU64 = AtomicU64::new(0);

/// A folder that only this user can read. Dropping it removes it.
///
/// It is locked while it is in use, so any later run can tell that a killed one left it behind.
#[derive(Debug)]
pub struct TempFolder(Staging);

impl TempFolder {
    /// Makes one in [`env::temp_dir`], and first removes those that were abandoned there.
    pub fn new() -> Result<TempFolder, Error> {
        TempFolder::remove_abandoned();
        let parent = env::temp_dir();
        loop {
            let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
            let path = parent.join(format!("{}{serial}", own_prefix()));
            match RealDisk.create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                made => made.map_err(Error::io("create a folder in", &parent))?,
            }
            // Until it is locked, another run may take it for an abandoned one.
            if let Some(folder) = Staging::lock(path).ok().filter(|it| it.path().exists()) {
                return Ok(TempFolder(folder));
            }
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Removes the folders that no process is using any more. Only Unix can tell which those are.
    pub fn remove_abandoned() {
        folders_named(PREFIX).iter().for_each(|path| Staging::remove_unless_in_use(path));
    }

    /// Removes all the folders of this process, which is about to exit without dropping them.
    pub fn remove_all_before_exit() {
        if SERIAL.load(Ordering::Relaxed) == 0 {
            return;
        }
        // A thread that is still at work may make its folder again.
        for _ in 0..3 {
            for path in folders_named(&own_prefix()) {
                // Such a thread must find nothing, rather than half of the files.
                let hidden = path.with_added_extension("gone");
                let _ = fs::remove_dir_all(fs::rename(&path, &hidden).map_or(path, |()| hidden));
            }
        }
    }
}

fn own_prefix() -> String {
    format!("{PREFIX}{:016x}.", *PROCESS)
}

fn folders_named(prefix: &str) -> Vec<PathBuf> {
    let is_wanted = |entry: &fs::DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    let entries = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
    entries.filter(is_wanted).map(|entry| entry.path()).collect()
}
