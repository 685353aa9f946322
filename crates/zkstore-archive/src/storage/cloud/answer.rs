//! What a storage, or a source of credentials, says when a request fails.

use std::fmt;

use futures_util::TryStreamExt;
use http::StatusCode;
use object_store::client::{HttpError, HttpRequest, HttpResponseBody};
use serde_json::Value;
use zkstore_format::Printable;

use crate::Refusal;

const MOST_BODY_BYTES: usize = 64 << 10;
const MOST_MESSAGE_CHARS: usize = 400;
const SECRET_FIELDS: [&str; 5] =
    ["WebIdentityToken", "client_assertion", "client_secret", "refresh_token", "sig"];
/// A second try may help with these, though their status is 400.
const PASSING_CODES: [&str; 7] = [
    "BadDigest",
    "IDPCommunicationError",
    "IncompleteBody",
    "InvalidBlockList",
    "InvalidPart",
    "RequestTimeout",
    "XAmzContentSHA256Mismatch",
];

pub(super) struct Answer {
    status: StatusCode,
    code: String,
    message: String,
}

impl Answer {
    /// Only the code and the message are kept, since the rest can repeat a token. So can a message.
    pub(super) async fn read(
        status: StatusCode,
        body: HttpResponseBody,
        secrets: &[String],
    ) -> Result<Answer, HttpError> {
        let (mut parts, mut bytes) = (body.bytes_stream(), Vec::new());
        while bytes.len() < MOST_BODY_BYTES
            && let Some(part) = parts.try_next().await?
        {
            bytes.extend(part);
        }
        let body = String::from_utf8_lossy(&bytes);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let field = |element: &str, keys: [&str; 3]| {
            let in_json = || keys.iter().find_map(|&key| json[key].as_str()).map(str::to_owned);
            let text = xml_text(&body, element).or_else(in_json).unwrap_or_default();
            let text = secrets.iter().fold(text, |text, secret| text.replace(secret, "..."));
            let line = text.lines().next().unwrap_or_default().trim().trim_end_matches('.');
            String::from_iter(line.chars().take(MOST_MESSAGE_CHARS))
        };
        Ok(Answer {
            status,
            code: field("Code", ["Code", "code", "error"]),
            message: field("Message", ["Message", "message", "error_description"]),
        })
    }

    /// A storage gives a code with its refusal.
    pub(super) fn may_be_a_proxys_refusal(&self) -> bool {
        self.code.is_empty() && matches!(self.status.as_u16(), 403 | 407)
    }

    /// `None` if the request may work later, or if the answer is an ordinary one such as "no such object".
    pub(super) fn refusal(&self) -> Option<Refusal> {
        Some(match (&*self.code, self.status.as_u16()) {
            // A full bucket is cured by the upkeep.
            (code, _) if code.contains("Quota") || code.contains("Throttl") => return None,
            (code, _) if PASSING_CODES.contains(&code) => return None,
            ("ExpiredToken" | "TokenRefreshRequired", _) => Refusal::Expired,
            ("RequestTimeTooSkewed", _) => Refusal::ClockSkew,
            ("InvalidObjectState" | "BlobArchived" | "BlobBeingRehydrated", _) => {
                Refusal::ColdStorage
            }
            (code, 400..=499)
                if code.to_ascii_uppercase().starts_with("KMS") || code.starts_with("KeyVault") =>
            {
                Refusal::KmsKey
            }
            ("NoSuchBucket" | "InvalidBucketName" | "ContainerNotFound", _) => Refusal::NoBucket,
            (
                "SecondLevelDomainForbidden"
                | "PathStyleDomainForbidden"
                | "VirtualHostDomainRequired",
                _,
            ) => Refusal::PathStyle,
            ("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException", _)
            | (_, 300..=303 | 305..400) => Refusal::Region,
            (
                "InvalidAccessKeyId"
                | "SignatureDoesNotMatch"
                | "InvalidToken"
                | "InvalidTokenId"
                | "AuthenticationFailed"
                | "InvalidAuthenticationInfo",
                _,
            )
            | (_, 401) => Refusal::WrongCredentials,
            (_, 403) => Refusal::Denied,
            (_, 400 | 405 | 501) => Refusal::Unsupported,
            _ => return None,
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Printable(self.code.as_bytes()), Printable(self.message.as_bytes())) {
            _ if self.code.is_empty() && self.message.is_empty() => self.status.fmt(f),
            (_, message) if self.code.is_empty() => write!(f, "{}: {message}", self.status),
            (code, _) if self.message.is_empty() => code.fmt(f),
            (code, message) => write!(f, "{code}: {message}"),
        }
    }
}

/// The tokens that a request carries.
pub(super) fn secrets_in(request: &HttpRequest) -> Vec<String> {
    let headers = ["authorization", "x-amz-security-token"].map(|name| request.headers().get(name));
    let headers = headers.into_iter().filter_map(|value| value?.to_str().ok());
    // A service that gives credentials is sent a form, or a query.
    let form =
        request.body().as_bytes().map(|form| String::from_utf8_lossy(form)).unwrap_or_default();
    let fields = format!("{form}&{}", request.uri().query().unwrap_or_default());
    let fields = form_urlencoded::parse(fields.as_bytes())
        .filter(|(name, _)| SECRET_FIELDS.contains(&&**name));
    let in_headers = headers.map(|value| value.trim_start_matches("Bearer ").to_owned());
    let secrets = in_headers.chain(fields.map(|(_, value)| value.trim().to_owned()));
    secrets.filter(|secret| secret.len() >= 8).collect()
}

fn xml_text(body: &str, element: &str) -> Option<String> {
    let (text, _) = body.split_once(&format!("<{element}>"))?.1.split_once('<')?;
    quick_xml::escape::unescape(text).ok().map(Into::into)
}
