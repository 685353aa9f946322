use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::identity::is_same_folder;
use crate::listing::list_folder;
use crate::{DataFile, Error, Listing};

/// The folders that hold one server's snapshots and logs. They may be the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) log_dir: PathBuf,
    missing_is_empty: bool,
    takes_mixed: bool,
    pub(crate) trusts_log_dir: bool,
    pub(crate) unused_log_dir: Option<PathBuf>,
}

impl Layout {
    /// The folder that ZooKeeper makes inside `dataDir` and `dataLogDir`.
    pub const VERSION_DIR: &str = "version-2";

    /// The layout for ZooKeeper's `dataDir` and `dataLogDir`. It touches no file.
    pub fn new(data_dir: &Path, data_log_dir: Option<&Path>) -> Layout {
        let log_dir = data_log_dir.unwrap_or(data_dir);
        Layout::of_folders(data_dir.join(Self::VERSION_DIR), log_dir.join(Self::VERSION_DIR))
    }

    pub(crate) fn of_folders(snapshot_dir: PathBuf, log_dir: PathBuf) -> Layout {
        Layout {
            snapshot_dir,
            log_dir,
            missing_is_empty: false,
            takes_mixed: false,
            trusts_log_dir: false,
            unused_log_dir: None,
        }
    }

    /// The same, but a folder that does not exist lists as empty. A server makes both when it starts.
    #[must_use]
    pub fn before_first_start(self) -> Layout {
        Layout { missing_is_empty: true, ..self }
    }

    /// The same, but it also lists the files that are [in the wrong folder](Self::misplaced), unless the
    /// right one has a file of that name.
    #[must_use]
    pub fn including_misplaced(self) -> Layout {
        Layout { takes_mixed: true, ..self }
    }

    /// The same, for a caller who looks before each start. A log folder that exists is then the one that
    /// the server has used, and if it is empty, the server may just have had no client.
    #[must_use]
    pub fn trusting_log_dir(self) -> Layout {
        Layout { trusts_log_dir: true, ..self }
    }

    /// The empty log folder of a container's layout, if [`Layout::discover`] found one, and the logs beside
    /// the snapshots.
    pub fn unused_log_dir(&self) -> Option<&Path> {
        self.unused_log_dir.as_deref()
    }

    /// The folder with the snapshots and the epoch files.
    pub fn snapshot_dir(&self) -> &Path {
        &self.snapshot_dir
    }

    /// The folder with the logs.
    pub fn log_dir(&self) -> &Path {
        &self.log_dir
    }

    /// The folder with the snapshots, and then that with the logs, if it is another.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        [self.snapshot_dir()].into_iter().chain(self.is_split().then(|| self.log_dir()))
    }

    /// Where a server looks for its `myid`.
    pub fn myid_path(&self) -> PathBuf {
        self.snapshot_dir.with_file_name("myid")
    }

    /// The `myid` file of an ensemble member, if there is one.
    pub fn myid(&self) -> Option<PathBuf> {
        Some(self.myid_path())
            .filter(|path| self.snapshot_dir.ends_with(Self::VERSION_DIR) && path.is_file())
    }

    /// Whether the logs have a folder of their own, however the two are spelled, linked or mounted.
    pub fn is_split(&self) -> bool {
        !is_same_folder(&self.snapshot_dir, &self.log_dir)
    }

    /// Lists the data files. Like ZooKeeper, it refuses split folders that hold each other's kind.
    pub fn list(&self) -> Result<Listing, Error> {
        // Logs are listed last, so that beside a live server they are never behind the snapshots.
        let mut listing = self.list_one(&self.snapshot_dir)?;
        let mut with_logs = self.list_one(&self.log_dir)?;
        if self.is_split() {
            if self.takes_mixed {
                add_missing(&mut listing.snapshots, &with_logs.snapshots);
                add_missing(&mut with_logs.logs, &listing.logs);
            } else {
                self.refuse_mixed(&listing, &with_logs)?;
            }
            listing.strays.extend(with_logs.strays);
        }
        listing.logs = with_logs.logs;
        self.explain(&mut listing);
        Ok(listing)
    }

    pub(crate) fn list_one(&self, folder: &Path) -> Result<Listing, Error> {
        // A server cannot make a folder in the place of a broken link.
        let is_absent = || folder.symlink_metadata().is_err();
        match list_folder(folder) {
            Err(error) if self.missing_is_empty && error.is_not_found() && is_absent() => {
                Ok(Listing::default())
            }
            listing => listing,
        }
    }

    fn refuse_mixed(&self, with_snapshots: &Listing, with_logs: &Listing) -> Result<(), Error> {
        let (file, belongs_in) = match (with_snapshots.logs.first(), with_logs.snapshots.first()) {
            (None, None) => return Ok(()),
            (Some(_), Some(_))
                if with_snapshots.snapshots.is_empty() && with_logs.logs.is_empty() =>
            {
                let Layout { snapshot_dir, log_dir, .. } = self.clone();
                return Err(Error::Swapped { snapshot_dir, log_dir });
            }
            (Some(log), _) => (log, &self.log_dir),
            (_, Some(snapshot)) => (snapshot, &self.snapshot_dir),
        };
        Err(Error::Misplaced { file: file.path.clone(), belongs_in: belongs_in.clone() })
    }
}

fn add_missing(files: &mut Vec<DataFile>, others: &[DataFile]) {
    let names = BTreeSet::from_iter(files.iter().map(|file| file.path.file_name()));
    let missing = Vec::from_iter(
        others.iter().filter(|other| !names.contains(&other.path.file_name())).cloned(),
    );
    files.extend(missing);
    files.sort();
}
