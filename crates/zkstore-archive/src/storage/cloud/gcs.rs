//! Google Cloud Storage, through its own XML interface. Its S3 interface ignores create-only puts.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::request::Builder;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use serde_json::Value;

use super::agent::{Agent, renewing, token};
use super::credentials::{INSTANCE, named, none};
use super::http::Connector;
use super::variables::{endpoint, file, parse_endpoint, variable};
use super::{Place, retries, unusable};
use crate::storage::blocking::Blocking;
use crate::{Error, Settings};

const KEY_FILE: [&str; 2] = ["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_SERVICE_ACCOUNT"];

/// `text` is `bucket/prefix`.
pub(in crate::storage) fn open(text: &str, settings: &Settings) -> Result<Blocking, Error> {
    let (place, connector) = (Place::parse("gs", text)?, Connector::new(&[])?);
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(place.bucket)
        .with_retry(retries())
        .with_disable_bulk_delete(true)
        .with_http_connector(connector.clone());
    if let Some(address) = endpoint(&["GOOGLE_BASE_URL", "STORAGE_EMULATOR_HOST"])? {
        builder = builder.with_base_url(&address);
    }
    let (provider, source) = match file(&KEY_FILE)? {
        Some(path) => {
            let asking = builder.clone().with_application_credentials(path).build();
            (Arc::clone(asking.map_err(unusable(KEY_FILE[0]))?.credentials()), KEY_FILE[0])
        }
        None if settings.instance_credentials => {
            (renewing(Metadata::from_environment()?, &connector), INSTANCE)
        }
        None => {
            return Err(none(format!(
                "Google Cloud needs credentials, but {} is not set",
                KEY_FILE[0]
            )));
        }
    };
    let store = builder.with_credentials(named(provider, source)).build();
    place.in_store(store.map_err(unusable("the settings for Google Cloud"))?, source)
}

/// The address of the metadata service. `object_store` would first look for a login of `gcloud`, and would
/// try a fixed address if this one failed.
struct Metadata(String);

impl Metadata {
    fn from_environment() -> Result<Metadata, Error> {
        let host = variable(&["GCE_METADATA_HOST"])?.unwrap_or("metadata.google.internal".into());
        parse_endpoint(&format!("http://{host}"), "GCE_METADATA_HOST").map(Metadata)
    }
}

impl Agent for Metadata {
    type Credential = GcpCredential;

    fn request(&self) -> io::Result<Builder> {
        let url = format!("{}/computeMetadata/v1/instance/service-accounts/default/token", self.0);
        Ok(http::Request::get(url).header("Metadata-Flavor", "Google"))
    }

    fn parse(answer: &Value) -> Option<(GcpCredential, Duration)> {
        let lasts = Duration::from_secs(answer["expires_in"].as_u64()?);
        Some((GcpCredential { bearer: token(answer, "access_token")? }, lasts))
    }
}
