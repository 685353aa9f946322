//! The credentials of an ECS task, or of a pod with EKS Pod Identity.
//!
//! `object_store` takes such an address only together with a token's file.

use std::time::Duration;
use std::{fs, io};

use http::header::AUTHORIZATION;
use http::request::Builder;
use jiff::Timestamp;
use object_store::aws::AwsCredential;
use serde_json::Value;

use super::agent::{Agent, token};
use super::variables::{file, parse_endpoint, variable};
use crate::Error;

const RELATIVE: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// A relative address means this host.
const ECS_AGENT: &str = "http://169.254.170.2";
/// For credentials that name no end.
const USUAL_LIFE: Duration = Duration::from_secs(900);

pub(super) struct Container {
    url: String,
    token: Option<String>,
    token_file: Option<String>,
}

impl Container {
    /// It is `None` unless the environment names one. With it comes that source, in words.
    pub(super) fn from_environment() -> Result<Option<(Container, &'static str)>, Error> {
        let (url, source) = match (variable(&[RELATIVE])?, variable(&[FULL])?) {
            (Some(path), _) => (
                parse_endpoint(&format!("{ECS_AGENT}/{}", path.trim_start_matches('/')), RELATIVE)?,
                "the container's agent in AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
            ),
            (_, Some(url)) => (
                parse_endpoint(&url, FULL).map(|_| url)?,
                "the container's agent in AWS_CONTAINER_CREDENTIALS_FULL_URI",
            ),
            _ => return Ok(None),
        };
        let token = variable(&["AWS_CONTAINER_AUTHORIZATION_TOKEN"])?;
        let token_file = file(&["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"])?;
        Ok(Some((Container { url, token, token_file }, source)))
    }
}

impl Agent for Container {
    type Credential = AwsCredential;

    /// The file is read each time, since Kubernetes replaces it.
    fn request(&self) -> io::Result<Builder> {
        let token =
            self.token_file.as_ref().map(fs::read_to_string).transpose()?.or(self.token.clone());
        let request = http::Request::get(&self.url);
        Ok(token.iter().fold(request, |request, token| request.header(AUTHORIZATION, token.trim())))
    }

    fn parse(answer: &Value) -> Option<(AwsCredential, Duration)> {
        let (key_id, secret_key) =
            (token(answer, "AccessKeyId")?, token(answer, "SecretAccessKey")?);
        let lasts = match answer["Expiration"].as_str() {
            Some(time) => {
                let left = time.parse::<Timestamp>().ok()?.duration_since(Timestamp::now());
                left.try_into().unwrap_or_default()
            }
            None => USUAL_LIFE,
        };
        Some((AwsCredential { key_id, secret_key, token: token(answer, "Token") }, lasts))
    }
}
