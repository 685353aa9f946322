//! Where an archive is kept, and the URL that says so.

mod blocking;
#[cfg(feature = "cloud")]
mod cloud;
mod folder;
mod half_written;
mod private;
mod requests;
mod settings;

use std::path::Path;
use std::sync::Arc;

use crate::Error;
use folder::Folder;
pub use requests::{Download, Listed, Storage};
pub(crate) use requests::{DownloadReader, read_part};
pub use settings::{Settings, Sse};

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
    let (scheme, place) = url.split_once("://").unwrap_or_default();
    Ok(match scheme {
        "file" | "az" | "gs" if settings.sse.is_some() => {
            return unusable("only S3 is asked to encrypt on the server's side; use --key-file");
        }
        "file" if Path::new(place).is_absolute() => {
            Arc::new(Folder::open(place.as_ref(), may_create)?)
        }
        "file" => return unusable("a folder's URL has three slashes, as in file:///srv/archive"),
        #[cfg(feature = "s3")]
        "s3" => Arc::new(cloud::s3::open(place, settings)?),
        #[cfg(feature = "azure")]
        "az" => Arc::new(cloud::azure::open(place, settings)?),
        #[cfg(feature = "gcs")]
        "gs" => Arc::new(cloud::gcs::open(place, settings)?),
        _ if ["s3", "az", "gs"].contains(&scheme) => {
            return unusable(&format!(
                "this program was built without the feature for {scheme}://"
            ));
        }
        _ => {
            return unusable(
                "an archive's URL is file:///path, s3://bucket/prefix, az://container/prefix or gs://bucket/prefix",
            );
        }
    })
}
