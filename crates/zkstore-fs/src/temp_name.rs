//! How a temporary folder is told by its name.

use std::path::Path;

/// No folder of a user's may be taken for one of these.
pub(crate) const PREFIX: &str = ".zkstore-temporary.";

/// Whether `path` lies in one, as the files of an archive or a tar file do.
pub(crate) fn is_in_temp_folder(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}
