//! Amazon S3, and the storages that speak its protocol.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential, Checksum};

use super::agent::renewing;
use super::container::Container;
use super::credentials::{INSTANCE, Provider, named, none};
use super::http::Connector;
use super::variables::{endpoint, file, required, variable};
use super::{Place, is_name, retries, unusable};
use crate::storage::blocking::Blocking;
use crate::{Error, Settings, Sse};

/// `text` is `bucket/prefix`.
pub(in crate::storage) fn open(text: &str, settings: &Settings) -> Result<Blocking, Error> {
    let (place, connector) = (Place::parse("s3", text)?, Connector::new(&["AWS_CA_BUNDLE"])?);
    let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"])?.unwrap_or("us-east-1".into());
    if !is_name(&region) {
        return Err(Error::BadSetting("AWS_REGION is no region".into()));
    }
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(place.bucket)
        .with_region(&region)
        .with_retry(retries())
        .with_http_connector(connector.clone());
    let (provider, source) = credentials(builder.clone(), &region, &connector, settings)?;

    let mut address =
        endpoint(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])?.unwrap_or(amazons("s3", &region));
    if is_set_to("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true")? {
        address = address.replacen("://", &format!("://{}.", place.bucket), 1);
        builder = builder.with_virtual_hosted_style_request(true);
    }
    // A bucket with Object Lock refuses a put that has no checksum.
    if !is_set_to("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")? {
        builder = builder.with_checksum_algorithm(Checksum::SHA256);
    }
    builder = match &settings.sse {
        Some(Sse::Managed) => {
            let setting = "aws_server_side_encryption".parse().map_err(unusable("--sse"))?;
            builder.with_config(setting, "AES256")
        }
        Some(Sse::Kms(key)) => builder.with_sse_kms_encryption(key),
        None => builder,
    };
    // Not every storage deletes in bulk, and Amazon charges for neither way.
    let builder = builder.with_disable_bulk_delete(true).with_endpoint(address);
    let store = builder.with_credentials(named(provider, source)).build();
    let mut storage = place.in_store(store.map_err(unusable("the settings for S3"))?, source)?;
    let (text, settings) = (text.to_owned(), settings.clone());
    storage.reopen = Some(Arc::new(move |sse| {
        open(&text, &Settings { sse: Some(sse.clone()), ..settings.clone() })
    }));
    Ok(storage)
}

/// The first source that is set, in the order of Amazon's own tools.
fn credentials(
    builder: AmazonS3Builder,
    region: &str,
    connector: &Connector,
    settings: &Settings,
) -> Result<(Provider<AwsCredential>, &'static str), Error> {
    const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
    const SECRET: &str = "AWS_SECRET_ACCESS_KEY";
    let (builder, source) = if variable(&[KEY_ID, SECRET])?.is_some() {
        let builder = builder
            .with_access_key_id(required(&[KEY_ID], SECRET)?)
            .with_secret_access_key(required(&[SECRET], KEY_ID)?);
        match variable(&["AWS_SESSION_TOKEN"])? {
            Some(token) => (builder.with_token(token), "AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN"),
            None => (builder, KEY_ID),
        }
    } else if let Some(token_file) = file(&["AWS_WEB_IDENTITY_TOKEN_FILE"])? {
        let sts = endpoint(&["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"])?;
        let session = variable(&["AWS_ROLE_SESSION_NAME"])?.unwrap_or("zkstore".into());
        let builder = builder
            .with_config(Setting::WebIdentityTokenFile, token_file)
            .with_config(
                Setting::RoleArn,
                required(&["AWS_ROLE_ARN"], "AWS_WEB_IDENTITY_TOKEN_FILE")?,
            )
            .with_config(Setting::RoleSessionName, session)
            .with_config(Setting::StsEndpoint, sts.unwrap_or(amazons("sts", region)));
        (builder, "the web identity in AWS_WEB_IDENTITY_TOKEN_FILE")
    } else if let Some((container, source)) = Container::from_environment()? {
        return Ok((renewing(container, connector), source));
    } else if settings.instance_credentials {
        let address = endpoint(&["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT"])?;
        let builder = address.into_iter().fold(builder, AmazonS3Builder::with_metadata_endpoint);
        (builder.with_http_connector(connector.direct()), INSTANCE)
    } else {
        return Err(none(
            "S3 needs credentials, but AWS_ACCESS_KEY_ID is not set, and nor is \
             AWS_WEB_IDENTITY_TOKEN_FILE or AWS_CONTAINER_CREDENTIALS_FULL_URI",
        ));
    };
    Ok((Arc::clone(builder.build().map_err(unusable(source))?.credentials()), source))
}

fn is_set_to(name: &str, value: &str) -> Result<bool, Error> {
    Ok(variable(&[name])?.is_some_and(|set| set.eq_ignore_ascii_case(value)))
}

fn amazons(service: &str, region: &str) -> String {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    format!("https://{service}.{region}.{domain}")
}
