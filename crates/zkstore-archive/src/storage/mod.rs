//! Where an archive is kept, and the URL that says so.

mod blocking;
mod half_written;
mod requests;
#[cfg(feature = "s3")]
mod s3;
mod settings;

use std::path::Path;
use std::sync::Arc;

use zkstore_format::Printable;

use crate::Error;
use blocking::Blocking;
pub use requests::{Download, Listed, Storage};
pub use settings::{Encryption, Settings};

/// Whether `text` is meant as an archive's URL, and not as a path.
pub fn is_url(text: &str) -> bool {
    let is_scheme = |scheme: &str| scheme.chars().all(|letter| letter.is_ascii_alphanumeric());
    text.split_once("://").is_some_and(|(scheme, _)| !scheme.is_empty() && is_scheme(scheme))
}

/// It makes no request. A missing folder is made only if it `may_create` one.
pub fn open_storage(
    url: &str,
    settings: &Settings,
    may_create: bool,
) -> Result<Arc<dyn Storage>, Error> {
    let unusable = |why: &str| Err(Error::BadSetting(why.to_owned()));
    Ok(Arc::new(match url.split_once("://") {
        Some(("file", _)) if settings.encryption.is_some() => {
            return unusable("only S3 can encrypt on the server's side; a folder cannot");
        }
        Some(("file", path)) if Path::new(path).is_absolute() => {
            folder(Path::new(path), may_create)?
        }
        Some(("file", _)) => {
            return unusable("a folder's URL has three slashes, as in file:///srv/archive");
        }
        Some(("s3", place))
            if place.split('/').next().is_some_and(|bucket| bucket.contains('@')) =>
        {
            return unusable(
                "a URL must not hold a secret; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            );
        }
        #[cfg(feature = "s3")]
        Some(("s3", place)) => s3::open(place, settings)?,
        #[cfg(not(feature = "s3"))]
        Some(("s3", _)) => return unusable("this program was built without the feature s3"),
        _ => {
            return unusable(
                "an archive's URL is file:///path for a folder, or s3://bucket/prefix",
            );
        }
    }))
}

fn folder(path: &Path, may_create: bool) -> Result<Blocking, Error> {
    if may_create && !path.exists() {
        // It will hold every secret of the tree.
        zkstore_fs::create_private_dirs(path)?;
        (&zkstore_fs::RealDisk as &dyn zkstore_fs::Disk).sync_parent(path)?;
    }
    let name = Printable::path(path).to_string();
    let folder =
        object_store::local::LocalFileSystem::new_with_prefix(path).ok().filter(|_| path.is_dir());
    let folder = folder.ok_or_else(|| Error::NotAnArchive(format!("there is no folder {name}")))?;
    let mut storage = Blocking::new(Arc::new(folder.with_fsync(true)), name)?;
    storage.root = Some(path.to_owned());
    if may_create {
        storage.remove_half_written();
    }
    Ok(storage)
}
