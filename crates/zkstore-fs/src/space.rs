//! How much room a file takes, and where it can move without taking more.

use std::fs::Metadata;
use std::path::Path;

use crate::identity::identity;

/// The bytes that deleting a file frees. Sparse padding takes none, and nor does a file that has
/// another hard link.
pub fn space_held(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if metadata.nlink() > 1 { 0 } else { metadata.blocks().saturating_mul(512) }
    }
    #[cfg(not(unix))]
    metadata.len()
}

/// Whether it is known that a file can be renamed from the one folder into the other.
pub fn on_one_mount(one: &Path, other: &Path) -> bool {
    crate::sys::mount_of(one).is_some_and(|mount| Some(mount) == crate::sys::mount_of(other))
}

/// Whether it is known that the two share their free space.
pub fn on_one_disk(one: &Path, other: &Path) -> bool {
    identity(one).zip(identity(other)).is_some_and(|((one, _), (other, _))| one == other)
}
