//! Azure Blob Storage.

use std::collections::HashMap;
use std::sync::Arc;

use object_store::azure::{
    AzureAuthorizer, AzureConfigKey as Setting, AzureCredential, MicrosoftAzureBuilder,
};
use object_store::client::{HttpClient, HttpRequestBody};
use reqwest::Url;

use super::credentials::{INSTANCE, Provider, named, none};
use super::http::{Connector, body_of, passed_on};
use super::variables::{endpoint, file, parse_endpoint, required, variable};
use super::{Place, is_name, retries, unusable};
use crate::storage::blocking::Blocking;
use crate::{Error, Settings};

const CONNECTION_STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";

/// The parts of a connection string, by their names in lower case.
type Connection = HashMap<String, String>;

/// `text` is `container/prefix`.
pub(in crate::storage) fn open(text: &str, settings: &Settings) -> Result<Blocking, Error> {
    let (place, connector, connection) =
        (Place::parse("az", text)?, Connector::new(&[])?, connection()?);
    let (account, address) = account(&connection)?;
    let builder = MicrosoftAzureBuilder::new()
        .with_account(&account)
        .with_endpoint(address.clone())
        .with_container_name(place.bucket)
        .with_retry(retries())
        .with_http_connector(connector.clone());
    let (asking, source) = credentials(builder.clone(), &connection, &connector, settings)?;
    let provider = Arc::clone(asking.build().map_err(unusable(source))?.credentials());
    let provider = named(provider, source);
    let store = builder.with_credentials(Arc::clone(&provider)).build();

    let mut folder: Url =
        address.parse().map_err(|_| Error::BadSetting("the account has no address".into()))?;
    if let Ok(mut segments) = folder.path_segments_mut() {
        segments.pop_if_empty().push(place.bucket).extend(place.prefix.parts());
    }
    let blobs = Arc::new(Blobs { folder, account, provider, client: connector.client() });
    let mut storage = place.in_store(store.map_err(unusable("the settings for Azure"))?, source)?;
    storage.delete_one =
        Some(Arc::new(move |key| Box::pin(Arc::clone(&blobs).delete(key.to_owned()))));
    Ok(storage)
}

/// The blobs below one prefix.
struct Blobs {
    folder: Url,
    account: String,
    provider: Provider<AzureCredential>,
    client: HttpClient,
}

impl Blobs {
    async fn delete(self: Arc<Self>, key: String) -> object_store::Result<()> {
        let request = http::Request::delete(format!("{}/{key}", self.folder));
        let mut request = request.body(HttpRequestBody::empty()).map_err(passed_on)?;
        let credential = self.provider.get_credential().await?;
        AzureAuthorizer::new(&credential, &self.account).try_authorize(&mut request)?;
        match self.client.execute(request).await.map_err(passed_on)? {
            response if response.status() == http::StatusCode::NOT_FOUND => Ok(()),
            response => body_of(response).await.map(drop),
        }
    }
}

fn connection() -> Result<Connection, Error> {
    let text = variable(&[CONNECTION_STRING])?.unwrap_or_default();
    let parts = text.split(';').filter_map(|part| part.split_once('='));
    Ok(parts
        .map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim().to_owned()))
        .collect())
}

/// Its name and its address.
fn account(connection: &Connection) -> Result<(String, String), Error> {
    let address = match connection.get("blobendpoint") {
        Some(text) => Some(parse_endpoint(text, "BlobEndpoint")?),
        None => endpoint(&["AZURE_STORAGE_ENDPOINT", "AZURE_STORAGE_SERVICE_ENDPOINT"])?,
    };
    let name = connection.get("accountname").cloned();
    let name = name.or(variable(&["AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"])?);
    let suffix = connection.get("endpointsuffix").map_or("core.windows.net", String::as_str);
    match (name, address) {
        (Some(name), address) if is_name(&name) && is_name(suffix) => {
            let address = address.unwrap_or(format!("https://{name}.blob.{suffix}"));
            Ok((name, address))
        }
        // Only a key signs with the name.
        (None, Some(address)) if connection.contains_key("sharedaccesssignature") => {
            Ok((String::new(), address))
        }
        _ => Err(Error::BadSetting(format!(
            "set AZURE_STORAGE_ACCOUNT to the name of the storage account, or set {CONNECTION_STRING}"
        ))),
    }
}

/// The builder with the first source that is set, and that source in words.
fn credentials(
    builder: MicrosoftAzureBuilder,
    connection: &Connection,
    connector: &Connector,
    settings: &Settings,
) -> Result<(MicrosoftAzureBuilder, &'static str), Error> {
    const KEYS: [&str; 3] =
        ["AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY"];
    const SAS: [&str; 2] = ["AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"];
    let application = |builder: MicrosoftAzureBuilder, secret: &str| {
        let builder = builder
            .with_client_id(required(&["AZURE_CLIENT_ID"], secret)?)
            .with_tenant_id(required(&["AZURE_TENANT_ID"], secret)?);
        let authority = endpoint(&["AZURE_AUTHORITY_HOST"])?;
        Ok::<_, Error>(
            authority.into_iter().fold(builder, MicrosoftAzureBuilder::with_authority_host),
        )
    };
    let (builder, kind, source) = if let Some(key) = connection.get("accountkey") {
        (builder.with_access_key(key), "access_key", CONNECTION_STRING)
    } else if let Some(token) = connection.get("sharedaccesssignature") {
        (builder.with_config(Setting::SasKey, token), "sas_token", CONNECTION_STRING)
    } else if let Some(key) = variable(&KEYS)? {
        (builder.with_access_key(key), "access_key", KEYS[0])
    } else if let Some(token) = variable(&SAS)? {
        (builder.with_config(Setting::SasKey, token), "sas_token", SAS[0])
    } else if let Some(secret) = variable(&["AZURE_CLIENT_SECRET"])? {
        let builder = application(builder, "AZURE_CLIENT_SECRET")?;
        (builder.with_client_secret(secret), "client_secret", "AZURE_CLIENT_SECRET")
    } else if let Some(path) = file(&["AZURE_FEDERATED_TOKEN_FILE"])? {
        let builder = application(builder, "AZURE_FEDERATED_TOKEN_FILE")?;
        let source = "the workload identity in AZURE_FEDERATED_TOKEN_FILE";
        (builder.with_federated_token_file(path), "workload_identity", source)
    } else if settings.instance_credentials {
        let address = endpoint(&["IDENTITY_ENDPOINT", "AZURE_MSI_ENDPOINT"])?;
        let builder = address.into_iter().fold(builder, MicrosoftAzureBuilder::with_msi_endpoint);
        let identity = variable(&["AZURE_CLIENT_ID"])?;
        let builder = identity.into_iter().fold(builder, MicrosoftAzureBuilder::with_client_id);
        (builder.with_http_connector(connector.direct()), "managed_identity", INSTANCE)
    } else {
        return Err(none(
            "Azure needs credentials, but AZURE_STORAGE_KEY is not set, and nor is \
             AZURE_STORAGE_SAS_TOKEN, AZURE_CLIENT_SECRET or AZURE_FEDERATED_TOKEN_FILE",
        ));
    };
    Ok((builder.with_credential_type(kind), source))
}
