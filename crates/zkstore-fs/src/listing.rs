use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zkstore_format::{FileName, Zxid};

use crate::{Error, Readable, Remote};

/// A snapshot or a log.
#[derive(Debug, Clone, derive_more::PartialEq, derive_more::Eq)]
pub struct DataFile {
    /// The zxid in its name.
    pub zxid: Zxid,
    /// Where it is, or its name in messages if it is remote.
    pub path: PathBuf,
    #[partial_eq(skip)]
    remote: Option<Arc<dyn Remote>>,
    #[partial_eq(skip)]
    staged: Option<PathBuf>,
}

impl DataFile {
    /// The file at `path`, taken to be named after `zxid`.
    pub fn new(path: impl Into<PathBuf>, zxid: Zxid) -> DataFile {
        DataFile { zxid, path: path.into(), remote: None, staged: None }
    }

    /// A file that is not on this host. Its path is only its name.
    pub fn of_remote(name: impl Into<PathBuf>, zxid: Zxid, remote: Arc<dyn Remote>) -> DataFile {
        DataFile { remote: Some(remote), ..DataFile::new(name, zxid) }
    }

    /// A file that is yet to be put at `path`. Until then, its bytes are read from `content`.
    pub fn staged(path: impl Into<PathBuf>, zxid: Zxid, content: PathBuf) -> DataFile {
        DataFile { staged: Some(content), ..DataFile::new(path, zxid) }
    }

    /// Its length in bytes, padding included, or 0 if it has gone.
    pub fn size(&self) -> u64 {
        let local = || fs::metadata(self.content()).map_or(0, |metadata| metadata.len());
        self.remote().map_or_else(local, Remote::size)
    }
}

impl Readable for DataFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn content(&self) -> &Path {
        self.staged.as_ref().unwrap_or(&self.path)
    }

    fn remote(&self) -> Option<&dyn Remote> {
        self.remote.as_deref()
    }
}

impl Ord for DataFile {
    fn cmp(&self, other: &DataFile) -> Ordering {
        (self.zxid, &self.path).cmp(&(other.zxid, &other.path))
    }
}

impl PartialOrd for DataFile {
    fn partial_cmp(&self, other: &DataFile) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// What it means if a [`Listing`] has no log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoLogs {
    /// None was ever written.
    #[default]
    Expected,
    /// Nothing says why.
    Unexplained,
    /// A server or a store has used the directory, so its logs are somewhere else.
    Elsewhere,
}

/// The files of a [`Layout`](crate::Layout) at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// Oldest first.
    pub snapshots: Vec<DataFile>,
    /// Oldest first.
    pub logs: Vec<DataFile>,
    /// Everything else in the folders, the epoch files included.
    pub strays: Vec<PathBuf>,
    /// What it means if there is no log.
    pub no_logs: NoLogs,
    /// The snapshot that a store was last given in place of its tree. It owes nothing to earlier files.
    pub installed: Option<Zxid>,
    /// Whether the files are a copy of a history that could not all be read.
    pub is_partial: bool,
    /// The accepted and the current epoch of remote files, which have no epoch files.
    pub remote_epochs: Option<[u32; 2]>,
}

impl Listing {
    /// A listing of just these files.
    pub fn new(mut snapshots: Vec<DataFile>, mut logs: Vec<DataFile>) -> Listing {
        snapshots.sort();
        logs.sort();
        Listing { snapshots, logs, ..Listing::default() }
    }

    /// The snapshots, and then the logs.
    pub fn data_files(&self) -> impl Iterator<Item = &DataFile> {
        self.snapshots.iter().chain(&self.logs)
    }

    /// Whether there is neither a snapshot nor a log.
    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty() && self.logs.is_empty()
    }
}

pub(crate) fn list_folder(folder: &Path) -> Result<Listing, Error> {
    let (mut snapshots, mut logs, mut strays) = (Vec::new(), Vec::new(), Vec::new());
    for entry in fs::read_dir(folder).map_err(Error::io("list", folder))? {
        let entry = entry.map_err(Error::io("list", folder))?;
        let name = entry.file_name();
        // Backup tools compress logs. A copy beside the log itself is only a stray.
        let unpacked = name.to_str().and_then(|name| name.strip_suffix(".gz"));
        let has_bytes = || entry.path().metadata().is_ok_and(|file| file.len() > 0);
        let unpacked = unpacked
            .filter(|name| name.starts_with("log.") && !folder.join(name).exists() && has_bytes());
        match unpacked.or(name.to_str()).and_then(FileName::parse) {
            Some(FileName::Snapshot { zxid, .. }) => {
                snapshots.push(DataFile::new(entry.path(), zxid))
            }
            Some(FileName::Log(zxid)) => logs.push(DataFile::new(entry.path(), zxid)),
            None => strays.push(entry.path()),
        }
    }
    strays.sort();
    Ok(Listing { strays, ..Listing::new(snapshots, logs) })
}
