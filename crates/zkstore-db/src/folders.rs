//! What a store must know of its folders before it writes in them.

use std::path::Path;

use zkstore_format::Zxid;
use zkstore_fs::{EpochFile, Layout};

use crate::{Error, Options};

/// To make the missing folders would hide such a mistake behind an empty or an old tree.
pub(crate) fn refuse_wrong_ones(options: &Options) -> Result<(), Error> {
    let mut given = [&options.data_dir].into_iter().chain(&options.data_log_dir);
    let layout = options.layout();
    let files = layout.clone().before_first_start().list()?;
    let is_wrong = |dir: &Path| match Layout::discover(dir, None) {
        // What lies further down may be somebody else's, so it counts only against a new store.
        Ok(found) => found.snapshot_dir() == dir || files.is_empty(),
        Err(_) => dir.ends_with(Layout::VERSION_DIR),
    };
    if let Some(dir) = given.find(|dir| is_wrong(dir)) {
        return Err(Error::WrongFolder(dir.clone()));
    }
    if !files.snapshots.is_empty() && !layout.log_dir().is_dir() {
        return Err(Error::LogDirMissing(layout.log_dir().to_owned()));
    }
    Ok(())
}

/// Whether an ensemble makes the zxids of this directory, whose last is `last`. A standalone server
/// may have a `myid` too, but stays in epoch 0.
pub(crate) fn is_members(layout: &Layout, last: Zxid) -> bool {
    let has = |file: EpochFile| file.path(layout).exists();
    has(EpochFile::Current)
        || (last.epoch() > 0 && (has(EpochFile::Accepted) || layout.myid().is_some()))
}
