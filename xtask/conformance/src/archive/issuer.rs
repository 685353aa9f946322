//! One mock for every service that hands out credentials, and a bucket that takes only those which are valid.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use zkstore_testkit::mock::{Bucket, Reply, Request, serve};

const LIFE: SignedDuration = SignedDuration::from_secs(4);
/// A client must show this, except to a metadata service.
pub(super) const PROOF: &str = "proof-of-identity";

pub(super) struct Issuer {
    pub(super) url: String,
    pub(super) bucket_url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// When each token expires, by its number.
    pub(super) tokens: Vec<Timestamp>,
    /// How many requests it has had.
    pub(super) asked: usize,
    /// Whether its tokens have expired already.
    pub(super) is_stale: bool,
    bucket: Bucket,
}

impl Issuer {
    pub(super) fn start(is_googles: bool) -> Issuer {
        let bucket = Bucket { is_googles, ..Bucket::default() };
        let state = Arc::new(Mutex::new(State { bucket, ..State::default() }));
        let (issuing, storing) = (Arc::clone(&state), Arc::clone(&state));
        Issuer {
            url: serve(move |request| lock(&issuing).issue(request)),
            bucket_url: serve(move |request| lock(&storing).store(request)),
            state,
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn issue(&mut self, request: &Request) -> Reply {
        self.asked += 1;
        let (token, expiry) =
            (format!("secret-token-{}", self.tokens.len()), Timestamp::now() + LIFE);
        let of_amazon = json!({ "AccessKeyId": "id", "SecretAccessKey": "key", "Token": token, "Expiration": expiry.to_string() });
        let of_oauth = json!({ "access_token": token, "expires_in": LIFE.as_secs(), "expires_on": expiry.as_second().to_string() });
        let has = |header: &str, value: &str| request.header(header) == Some(value);
        let sent = request.target.clone() + &String::from_utf8_lossy(&request.body);
        let answer = match &*request.path() {
            "/" if sent.contains(&format!("WebIdentityToken={PROOF}&"))
                || sent.ends_with(PROOF) =>
            {
                format!(
                    "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey>\
                 <SessionToken>{token}</SessionToken><Expiration>{expiry}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>"
                )
            }
            "/v1/credentials" if has("authorization", PROOF) => of_amazon.to_string(),
            "/latest/api/token" => return (200, "session".into()),
            "/latest/meta-data/iam/security-credentials/" => return (200, "role".into()),
            "/latest/meta-data/iam/security-credentials/role"
                if has("x-aws-ec2-metadata-token", "session") =>
            {
                of_amazon.to_string()
            }
            "/tenant/oauth2/v2.0/token" if sent.contains(PROOF) => of_oauth.to_string(),
            "/metadata/identity/oauth2/token" if has("metadata", "true") => of_oauth.to_string(),
            "/computeMetadata/v1/instance/service-accounts/default/token"
                if has("metadata-flavor", "Google") =>
            {
                of_oauth.to_string()
            }
            _ => {
                return Bucket::error(
                    400,
                    "InvalidIdentityToken",
                    &format!(
                        "Who are you? {}",
                        if sent.contains("a-forgery") { "a-forgery" } else { "" }
                    ),
                );
            }
        };
        self.tokens.push(if self.is_stale { Timestamp::UNIX_EPOCH } else { expiry });
        (200, answer.into())
    }

    fn store(&mut self, request: &Request) -> Reply {
        let token = request.header("x-amz-security-token").or(request.header("authorization"));
        let number =
            token.and_then(|token| token.rsplit_once("secret-token-")?.1.parse::<usize>().ok());
        match number.and_then(|number| self.tokens.get(number)) {
            Some(&expiry) if Timestamp::now() < expiry => self.bucket.answer(request),
            Some(_) => Bucket::error(400, "ExpiredToken", "The token has expired."),
            None => Bucket::error(403, "AccessDenied", "There is no token."),
        }
    }
}
