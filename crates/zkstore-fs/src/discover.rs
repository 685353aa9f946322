//! Finding the `version-2` folders from whatever directory a person names.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::listing::list_folder;
use crate::{Error, Layout};

/// What Docker's and Confluent's images call the `dataDir`.
const DATA_NAME: &str = "data";

impl Layout {
    /// What Docker's and Confluent's images call the `dataLogDir`.
    pub const USUAL_LOG_DIRS: [&str; 2] = ["datalog", "log"];

    /// Finds existing data from `dir`, which may be a `dataDir`, its `version-2`, or a folder that
    /// holds `data/` and perhaps `datalog/` or `log/`. `log_dir` may be a `dataLogDir` or its
    /// `version-2`.
    ///
    /// It fails if there is no snapshot or log, or if the logs seem to have been left out.
    pub fn discover(dir: &Path, log_dir: Option<&Path>) -> Result<Layout, Error> {
        let in_image = versioned(&dir.join(DATA_NAME));
        let snapshot_dir = match data_folder(dir) {
            Err(Error::NoData(_)) if in_image.is_dir() => in_image,
            Ok(folder) if is_bare(&folder) && has_data(&in_image) => in_image,
            found => found?,
        };
        let logs = log_dir.map_or_else(|| find_logs(dir, &snapshot_dir), data_folder)?;
        let mut layout = Layout::of_folders(snapshot_dir, logs);
        if log_dir.is_none() && !layout.is_split() {
            layout.unused_log_dir =
                usual_log_folders(dir).into_iter().find(|folder| folder.is_dir());
        }
        if layout.list()?.is_empty() {
            return Err(Error::NoData(layout.snapshot_dir));
        }
        Ok(layout)
    }
}

fn versioned(dir: &Path) -> PathBuf {
    dir.join(Layout::VERSION_DIR)
}

fn has_data(folder: &Path) -> bool {
    list_folder(folder).is_ok_and(|found| !found.is_empty())
}

/// Whether `folder` is known to hold no data. ZooKeeper's tools leave such a `version-2` in any
/// directory that they are pointed at, even in a real `version-2`.
fn is_bare(folder: &Path) -> bool {
    list_folder(folder).is_ok_and(|found| found.is_empty())
}

/// The `version-2` in `dir`, or `dir` if it is one by name or by content.
fn data_folder(dir: &Path) -> Result<PathBuf, Error> {
    match fs::metadata(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(Error::Missing(dir.into()));
        }
        other => other.map_err(Error::io("open", dir))?,
    };
    let inner = versioned(dir);
    // A broken link counts, so that the error names it.
    if inner.symlink_metadata().is_ok() && !(is_bare(&inner) && has_data(dir)) {
        Ok(inner)
    } else if dir.ends_with(Layout::VERSION_DIR) || !list_folder(dir)?.is_empty() {
        Ok(dir.to_owned())
    } else {
        Err(Error::NoData(dir.to_owned()))
    }
}

fn usual_log_folders(dir: &Path) -> [PathBuf; 2] {
    Layout::USUAL_LOG_DIRS.map(|name| versioned(&dir.join(name)))
}

fn find_logs(dir: &Path, snapshot_dir: &Path) -> Result<PathBuf, Error> {
    let known = usual_log_folders(dir);
    for folder in &known {
        // One that cannot be read must be reported, not passed over.
        if folder.symlink_metadata().is_ok() && !list_folder(folder)?.is_empty() {
            return Ok(folder.clone());
        }
    }
    if !list_folder(snapshot_dir)?.logs.is_empty() {
        return Ok(snapshot_dir.to_owned());
    }
    let only_logs = |folder: &PathBuf| {
        list_folder(folder).is_ok_and(|found| found.snapshots.is_empty() && !found.logs.is_empty())
    };
    if let Some(folder) = nearby_folders(snapshot_dir).into_iter().find(only_logs) {
        return Err(Error::LogsElsewhere(folder));
    }
    // A server that has had no write yet has made its log folder, but no log.
    Ok(known.into_iter().find(|folder| folder.is_dir()).unwrap_or(snapshot_dir.to_owned()))
}

/// Where a `dataLogDir` is usually put: inside the `dataDir`, or beside one that is called `data`.
fn nearby_folders(snapshot_dir: &Path) -> Vec<PathBuf> {
    // A path such as `.` does not show what its folders are called.
    let snapshot_dir = std::path::absolute(snapshot_dir).unwrap_or(snapshot_dir.to_owned());
    let data_dir = snapshot_dir.parent().filter(|_| snapshot_dir.ends_with(Layout::VERSION_DIR));
    let around = data_dir.filter(|dir| dir.ends_with(DATA_NAME)).and_then(Path::parent);
    let entries = data_dir.into_iter().chain(around).filter_map(|dir| fs::read_dir(dir).ok());
    entries.flatten().flatten().map(|entry| versioned(&entry.path())).collect()
}
