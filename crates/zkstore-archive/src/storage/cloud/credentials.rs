//! Making each failure to get credentials name their source.

use std::sync::Arc;

use object_store::CredentialProvider;

use super::http::passed_on;
use crate::storage::blocking::cause_of;
use crate::{Error, Refusal};

pub(super) const INSTANCE: &str = "the host's metadata service";

pub(super) type Provider<T> = Arc<dyn CredentialProvider<Credential = T>>;

pub(super) fn none(message: impl Into<String>) -> Error {
    Error::Refused { why: Refusal::NoCredentials, message: message.into() }
}

pub(super) fn named<T: Send + Sync + 'static>(
    provider: Provider<T>,
    source: &'static str,
) -> Provider<T> {
    Arc::new(Named { provider, source })
}

#[derive(derive_more::Debug)]
#[debug("{source}")]
struct Named<T> {
    provider: Provider<T>,
    source: &'static str,
}

#[async_trait::async_trait]
impl<T: Send + Sync + 'static> CredentialProvider for Named<T> {
    type Credential = T;

    async fn get_credential(&self) -> object_store::Result<Arc<T>> {
        self.provider.get_credential().await.map_err(|error| {
            let (why, cause) = cause_of(&error);
            let message = format!("no credentials came from {}: {cause}", self.source);
            passed_on(match why {
                None => Error::Unavailable(message),
                Some(why @ Refusal::Certificate) => Error::Refused { why, message },
                Some(_) => none(message),
            })
        })
    }
}
