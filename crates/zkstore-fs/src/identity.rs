//! Telling whether two paths lead to one thing.

use std::fs::{self, Metadata};
use std::path::Path;

/// Names a file or folder, whatever path or mount it is seen through.
pub(crate) type Identity = (u64, u64);

pub(crate) fn identity(path: &Path) -> Option<Identity> {
    identity_of(&fs::metadata(path).ok()?)
}

#[cfg(unix)]
pub(crate) fn identity_of(metadata: &Metadata) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub(crate) fn identity_of(_: &Metadata) -> Option<Identity> {
    None
}

pub(crate) fn is_same_folder(one: &Path, other: &Path) -> bool {
    let by_path = || {
        fs::canonicalize(one)
            .is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
    };
    one == other
        || identity(one).zip(identity(other)).map_or_else(by_path, |(one, other)| one == other)
}
