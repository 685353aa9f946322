//! Keeping other users out of a folder's objects, which hold every secret of the tree.
//!
//! `object_store` leaves modes to the umask. So an object is written only behind folders that are
//! private already.

use std::path::Path;

use zkstore_fs::{Ownership, RealDisk, parent_of};

/// Makes the folders between `root` and an object, or closes those that an older release left open.
pub(crate) fn prepare(root: &Path, key: &str) -> Result<(), zkstore_fs::Error> {
    for (end, _) in key.match_indices('/') {
        let folder = root.join(&key[..end]);
        if folder.is_dir() {
            Ownership::of_owner(&folder).give_dir(&folder);
            continue;
        }
        match Ownership::of_owner(parent_of(&folder)).create_dirs(&RealDisk, &folder) {
            // Another writer came first.
            Err(_) if folder.is_dir() => {}
            made => made?,
        }
    }
    Ok(())
}

/// What root writes must stay readable for the archive's owner.
pub(crate) fn hand_over(object: &Path) {
    Ownership::of_owner(parent_of(object)).give_file(object);
}
