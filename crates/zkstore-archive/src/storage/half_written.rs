//! The files named `KEY#N`, which `object_store` fills before it gives them their key.
//!
//! No listing shows them, so nothing else would remove one that a killed writer left. Each writer
//! shares a lock on the archive's marker while it writes. Whoever gets that lock alone knows that
//! every such file is abandoned.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::Format;
use crate::key::ObjectKey;

/// Keeps the files that are being written in `root`, until it is dropped.
pub(super) fn protect(root: &Path) -> Option<File> {
    File::open(marker_in(root)?).ok().filter(|marker| marker.lock_shared().is_ok())
}

pub(super) fn remove_abandoned(root: &Path) {
    // NFS locks only a file that is open for writing.
    let Some(Ok(marker)) = marker_in(root).map(|it| File::options().write(true).open(it)) else {
        return;
    };
    let mut found = Vec::new();
    find(root, "", &mut found);
    if !found.is_empty() && marker.try_lock().is_ok() {
        found.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

fn marker_in(root: &Path) -> Option<PathBuf> {
    Format::NEWEST_FIRST.into_iter().map(|it| root.join(it.marker())).find(|path| path.exists())
}

/// The keys in `folder` start with `prefix`.
fn find(folder: &Path, prefix: &str, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            find(&entry.path(), &format!("{name}/"), found);
        } else if let Some((key, number)) = name.split_once('#')
            && number.parse::<u64>().is_ok()
            && Format::NEWEST_FIRST
                .into_iter()
                .any(|it| key == it.marker() || ObjectKey::parse(key, 0, it).is_some())
        {
            found.push(entry.path());
        }
    }
}
