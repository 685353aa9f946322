//! What the three clouds share.
//!
//! Given no credentials, `object_store` asks the host's metadata service. So each module here names
//! one source of credentials, and builds only that.

#[cfg(any(feature = "s3", feature = "gcs"))]
mod agent;
mod answer;
#[cfg(feature = "azure")]
pub(super) mod azure;
#[cfg(feature = "s3")]
mod container;
mod credentials;
#[cfg(feature = "gcs")]
pub(super) mod gcs;
mod http;
#[cfg(feature = "s3")]
pub(super) mod s3;
mod silence;
mod variables;

use std::sync::Arc;
use std::time::Duration;

use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};
use zkstore_format::Printable;

use super::blocking::{Blocking, cause_of};
use crate::Error;

/// What a URL names.
struct Place<'a> {
    bucket: &'a str,
    prefix: ObjectPath,
    /// For messages.
    url: String,
}

impl<'a> Place<'a> {
    /// `text` is `bucket/prefix`.
    fn parse(scheme: &str, text: &'a str) -> Result<Place<'a>, Error> {
        let (bucket, prefix) = text.split_once('/').unwrap_or((text, ""));
        if bucket.contains('@') || prefix.contains('?') {
            let why =
                "a URL must not hold a secret or a query; credentials come from the environment";
            return Err(Error::BadSetting(why.into()));
        }
        let unusable = || Error::BadSetting(format!("such a URL is {scheme}://bucket/prefix"));
        let prefix =
            ObjectPath::parse(prefix).ok().filter(|_| is_name(bucket)).ok_or_else(unusable)?;
        Ok(Place { bucket, prefix, url: format!("{scheme}://{}", Printable(text.as_bytes())) })
    }

    /// `credentials` says where the store has those from.
    fn in_store(
        self,
        store: impl ObjectStore,
        credentials: &'static str,
    ) -> Result<Blocking, Error> {
        let mut storage = Blocking::new(Arc::new(PrefixStore::new(store, self.prefix)), self.url)?;
        storage.credentials = Some(credentials);
        Ok(storage)
    }
}

/// Whether it can be part of a host's name.
fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}

/// Enough for a hiccup. A shipper rides out the rest, and a reader should hear of it.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(1), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 4, retry_timeout: Duration::from_secs(120) }
}

/// For an error in building a client with these `settings`.
fn unusable(settings: &str) -> impl FnOnce(object_store::Error) -> Error {
    move |error| Error::BadSetting(format!("cannot use {settings}: {}", cause_of(&error).1))
}
