use std::path::{Path, PathBuf};

use crate::out_folder::OutFolder;
use crate::{Error, Layout};

/// Where a [`NewDataDir`](crate::NewDataDir) goes, and for which server it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    data_dir: PathBuf,
    log_dir: Option<PathBuf>,
    pub(crate) myid: Option<u64>,
}

impl Destination {
    /// One `dataDir`, which holds the logs too.
    pub fn new(data_dir: impl Into<PathBuf>) -> Destination {
        Destination { data_dir: data_dir.into(), log_dir: None, myid: None }
    }

    /// Puts the logs in this `dataLogDir`. Either directory may lie inside the other.
    #[must_use]
    pub fn log_dir(self, log_dir: impl Into<Option<PathBuf>>) -> Destination {
        let log_dir = log_dir.into().filter(|dir| resolved(dir) != resolved(&self.data_dir));
        Destination { log_dir, ..self }
    }

    /// Writes this `myid`, and not that of the source.
    #[must_use]
    pub fn myid(self, myid: impl Into<Option<u64>>) -> Destination {
        Destination { myid: myid.into(), ..self }
    }

    /// Where the files will be.
    pub fn layout(&self) -> Layout {
        Layout::new(&self.data_dir, self.log_dir.as_deref())
    }

    /// Checks that each directory is missing or empty, which is worth knowing before long work.
    pub fn check_vacant(&self) -> Result<(), Error> {
        let (data, logs) = self.folders();
        logs.iter().chain([&data]).try_for_each(OutFolder::check_vacant)
    }

    /// The `dataDir`, and the `dataLogDir` if there is one.
    pub(crate) fn folders(&self) -> (OutFolder, Option<OutFolder>) {
        let folder = |path: &Path, other: Option<&Path>| {
            let way_to_other = other.and_then(|other| {
                Some(resolved(other).strip_prefix(resolved(path)).ok()?.iter().next()?.to_owned())
            });
            OutFolder { path: path.to_owned(), way_to_other }
        };
        let logs = self.log_dir.as_deref();
        (folder(&self.data_dir, logs), logs.map(|logs| folder(logs, Some(&self.data_dir))))
    }
}

/// One spelling for a path, which need not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.to_owned());
    let from = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(from).unwrap_or(path)
}
