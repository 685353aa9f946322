//! Credentials that a service on this host hands out, and that last only for a while.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::request::Builder;
use object_store::CredentialProvider;
use object_store::client::{HttpClient, HttpRequestBody};
use serde_json::Value;
use tokio::sync::Mutex;

use super::credentials::{Provider, none};
use super::http::{Connector, body_of, passed_on};

/// They are renewed this long before they expire, or halfway if they last for less.
const MARGIN: Duration = Duration::from_secs(300);

/// How one such service is asked.
pub(super) trait Agent: Send + Sync + 'static {
    type Credential: Send + Sync;

    fn request(&self) -> std::io::Result<Builder>;
    /// With it comes how long it lasts.
    fn parse(answer: &Value) -> Option<(Self::Credential, Duration)>;
}

pub(super) fn renewing<A: Agent>(agent: A, connector: &Connector) -> Provider<A::Credential> {
    Arc::new(Renewing { agent, client: connector.direct().client(), lease: Mutex::default() })
}

/// A field that can go into a header.
pub(super) fn token(answer: &Value, key: &str) -> Option<String> {
    let text = answer[key].as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_graphic()));
    text.map(str::to_owned)
}

#[derive(derive_more::Debug)]
#[debug("Renewing")]
struct Renewing<A: Agent> {
    agent: A,
    client: HttpClient,
    lease: Mutex<Option<Lease<A::Credential>>>,
}

struct Lease<T> {
    credential: Arc<T>,
    fetched_at: Instant,
    lasts: Duration,
}

impl<T> Lease<T> {
    fn is_fresh(&self) -> bool {
        self.fetched_at.elapsed() < self.lasts - MARGIN.min(self.lasts / 2)
    }

    fn is_valid(&self) -> bool {
        self.fetched_at.elapsed() < self.lasts
    }
}

impl<A: Agent> Renewing<A> {
    async fn fetch(&self) -> object_store::Result<Lease<A::Credential>> {
        let (request, fetched_at) = (self.agent.request().map_err(passed_on)?, Instant::now());
        let request = request.body(HttpRequestBody::empty()).map_err(passed_on)?;
        let body = body_of(self.client.execute(request).await.map_err(passed_on)?).await?;
        let parsed = serde_json::from_slice(&body).ok().and_then(|answer| A::parse(&answer));
        let (credential, lasts) = parsed.ok_or_else(|| passed_on(none("its answer has none")))?;
        Ok(Lease { credential: Arc::new(credential), fetched_at, lasts })
    }
}

#[async_trait::async_trait]
impl<A: Agent> CredentialProvider for Renewing<A> {
    type Credential = A::Credential;

    async fn get_credential(&self) -> object_store::Result<Arc<A::Credential>> {
        let mut held = self.lease.lock().await;
        let lease = match held.take() {
            Some(lease) if lease.is_fresh() => lease,
            // An agent that is restarting must not stop uploads while the old ones still work.
            old => self.fetch().await.or_else(|error| old.filter(Lease::is_valid).ok_or(error))?,
        };
        Ok(Arc::clone(&held.insert(lease).credential))
    }
}
