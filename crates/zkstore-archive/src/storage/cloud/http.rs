//! The one HTTP client behind every cloud. It follows no redirect, so it contacts only what it is given.

use std::error::Error as StdError;
use std::iter::successors;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use hyper_util::client::proxy::matcher::Matcher;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::{Certificate, Client};

use super::answer::{Answer, secrets_in};
use super::{silence, variables};
use crate::storage::blocking::cause_of;
use crate::{Error, Refusal};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub(super) struct Connector {
    uses_proxy: bool,
    /// They replace the system's, which `SSL_CERT_FILE` and `SSL_CERT_DIR` can also do.
    roots: Option<Vec<Certificate>>,
}

impl Connector {
    /// It heeds `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`. One of the `bundles` may name a file of certificates.
    pub(super) fn new(bundles: &[&str]) -> Result<Connector, Error> {
        let read = |path: String| {
            let roots = fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let why = || format!("the file in {} has no certificate in PEM form", bundles[0]);
            roots.filter(|roots| !roots.is_empty()).ok_or_else(|| Error::BadSetting(why()))
        };
        Ok(Connector { uses_proxy: true, roots: variables::file(bundles)?.map(read).transpose()? })
    }

    /// For a service on this host. A proxy would ask its own host instead, and would see the secret.
    pub(super) fn direct(&self) -> Connector {
        Connector { uses_proxy: false, ..self.clone() }
    }

    pub(super) fn client(&self) -> HttpClient {
        HttpClient::new(Service { connector: self.clone(), clients: Default::default() })
    }

    /// The end of a message, if the request goes through a proxy. It has no password.
    fn way_to(&self, uri: &http::Uri) -> Option<String> {
        let proxy = Matcher::from_env().intercept(uri).filter(|_| self.uses_proxy)?;
        Some(format!(", through the proxy {}", proxy.uri().authority()?))
    }

    pub(super) fn build(&self, is_plain: bool) -> Result<Client, Error> {
        // It fails only if the program has chosen a provider already, which is then used.
        #[allow(deprecated, reason = "the other provider is a far larger C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .http1_only()
            .connect_timeout(CONNECT_TIMEOUT);
        if !self.uses_proxy {
            builder = builder.no_proxy();
        }
        // A small container has no certificates, and needs none for plain HTTP.
        if let Some(roots) = self.roots.clone().or(is_plain.then(Vec::new)) {
            builder = builder.tls_certs_only(roots);
        }
        let failed =
            |error| Error::Refused { why: Refusal::Certificate, message: cause_of(&error).1 };
        builder.build().map_err(failed)
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.client())
    }
}

#[derive(Debug)]
struct Service {
    connector: Connector,
    /// For HTTPS and for HTTP. Each is built when it is first needed, since loading certificates takes time.
    clients: [OnceLock<Result<Client, Error>>; 2],
}

#[async_trait::async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let lasting = |error: Error| HttpError::new(HttpErrorKind::Unknown, error);
        let (is_plain, secrets) =
            (request.uri().scheme_str() == Some("http"), secrets_in(&request));
        let client =
            self.clients[usize::from(is_plain)].get_or_init(|| self.connector.build(is_plain));
        let (client, uri) = (client.clone().map_err(lasting)?, request.uri().clone());
        let response = match silence::send(&client, request, SILENCE_TIMEOUT).await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) => response,
            Err(error) => {
                let message = cause_of(&error).1 + &self.connector.way_to(&uri).unwrap_or_default();
                return Err(match is_about_certificate(&error) {
                    true => lasting(Error::Refused { why: Refusal::Certificate, message }),
                    false => HttpError::new(error.kind(), Error::Unavailable(message)),
                });
            }
        };
        // `object_store` keeps the storage's code only inside a message, so the answer is read here.
        let (head, body) = response.into_parts();
        let answer = Answer::read(head.status, body, &secrets).await?;
        let proxy = answer.may_be_a_proxys_refusal().then(|| self.connector.way_to(&uri)).flatten();
        match (proxy, answer.refusal()) {
            (Some(way), _) => Err(lasting(Error::Refused {
                why: Refusal::Proxy,
                message: format!("{answer}{way}"),
            })),
            (None, Some(why)) => Err(lasting(Error::Refused { why, message: answer.to_string() })),
            (None, None) => Ok(HttpResponse::from_parts(head, answer.to_string().into())),
        }
    }
}

fn is_about_certificate(error: &(dyn StdError + 'static)) -> bool {
    let mut chain = successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
        // Its `source` would skip the error that it wraps.
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => cause.source(),
    });
    chain.any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

/// For a request that `object_store` does not make for us.
pub(super) async fn body_of(response: HttpResponse) -> object_store::Result<Vec<u8>> {
    let (head, body) = response.into_parts();
    let body = body.bytes().await.map_err(passed_on)?;
    match head.status.is_success() {
        true => Ok(body.into()),
        false => Err(passed_on(Error::Unavailable(String::from_utf8_lossy(&body).into()))),
    }
}

pub(super) fn passed_on(error: impl StdError + Send + Sync + 'static) -> object_store::Error {
    object_store::Error::Generic { store: "cloud", source: error.into() }
}
