//! A bucket named `bucket`, as S3, Google Cloud Storage and Azure describe one. It deletes nothing in bulk.

use std::collections::BTreeMap;

use super::http::{Reply, Request, STORED_AT};

/// So few that every listing has several pages.
const KEYS_IN_A_PAGE: usize = 5;

/// Its objects, and how it misbehaves.
#[derive(Debug, Default)]
pub struct Bucket {
    /// By their keys.
    pub objects: BTreeMap<String, Vec<u8>>,
    /// All that it has answered.
    pub requests: Vec<Request>,
    /// Whether it is Google's, which knows its own header for a create-only put and not `If-None-Match`.
    pub is_googles: bool,
    /// Whether it ignores both.
    pub overwrites: bool,
    /// Whether it has Object Lock, and so takes no put without a checksum.
    pub is_locked: bool,
    /// So many more puts of a snapshot are answered with a conflict, and write nothing.
    pub conflicts: usize,
    /// Whether a listing lacks its last objects, with no sign of that.
    pub cuts_listings_short: bool,
    /// Whether a listing begins with a page that has no object, as many delete markers make it.
    pub has_delete_markers: bool,
}

impl Bucket {
    /// An error in the form that all three use.
    pub fn error(status: u16, code: &str, message: &str) -> Reply {
        (status, format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>").into())
    }

    /// It checks no credentials.
    pub fn answer(&mut self, request: &Request) -> Reply {
        self.requests.push(request.clone());
        let key = request.path().trim_start_matches("/bucket").trim_start_matches('/').to_owned();
        match &*request.verb {
            "GET" if request.query("list-type").is_some() => self.list_in_pages(request),
            "GET" if request.query("comp").is_some() => self.list_blobs(request),
            "GET" | "HEAD" => match self.objects.get(&key) {
                Some(bytes) => (200, bytes.clone()),
                None => Bucket::error(404, "NoSuchKey", "No such object."),
            },
            "PUT" => self.put(key, request),
            "DELETE" => (self.objects.remove(&key).map_or(404, |_| 204), Vec::new()),
            _ => Bucket::error(501, "NotImplemented", "That is not implemented."),
        }
    }

    fn put(&mut self, key: String, request: &Request) -> Reply {
        let is_create_only = match self.is_googles {
            true => request.header("x-goog-if-generation-match") == Some("0"),
            false => request.header("if-none-match") == Some("*"),
        };
        if self.is_locked && request.header("x-amz-checksum-sha256").is_none() {
            return Bucket::error(400, "InvalidRequest", "Object Lock needs a checksum header.");
        }
        if self.conflicts > 0 && key.contains("/base/") {
            self.conflicts -= 1;
            return (409, Vec::new());
        }
        if is_create_only && !self.overwrites && self.objects.contains_key(&key) {
            return Bucket::error(412, "PreconditionFailed", "It exists.");
        }
        self.objects.insert(key, request.body.clone());
        (200, Vec::new())
    }

    fn listed(&self, request: &Request, after: Option<String>) -> Vec<(&String, usize)> {
        let prefix = request.query("prefix").unwrap_or_default();
        let shown = self.objects.len().saturating_sub(usize::from(self.cuts_listings_short) * 2);
        let objects = self.objects.iter().take(shown).map(|(key, bytes)| (key, bytes.len()));
        objects.filter(|&(key, _)| key.starts_with(&prefix) && Some(key) > after.as_ref()).collect()
    }

    fn list_in_pages(&self, request: &Request) -> Reply {
        let (token, start) = (request.query("continuation-token"), request.query("start-after"));
        let is_empty = self.has_delete_markers && token.is_none();
        let after = token.map(|token| token[1..].to_owned()).or(start);
        let mut objects = self.listed(request, after.clone());
        let rest = objects.split_off(objects.len().min(if is_empty { 0 } else { KEYS_IN_A_PAGE }));
        let mut rows = String::from_iter(objects.iter().map(|(key, size)| {
            format!("<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2030-01-01T00:00:00Z</LastModified></Contents>")
        }));
        if !rest.is_empty() {
            let last = objects.last().map(|&(key, _)| key.clone()).or(after).unwrap_or_default();
            rows += &format!(
                "<IsTruncated>true</IsTruncated><NextContinuationToken>T{last}</NextContinuationToken>"
            );
        }
        (200, format!("<ListBucketResult>{rows}</ListBucketResult>").into())
    }

    fn list_blobs(&self, request: &Request) -> Reply {
        let rows = String::from_iter(self.listed(request, request.query("startFrom")).iter().map(|(key, size)| {
            format!("<Blob><Name>{key}</Name><Properties><Last-Modified>{STORED_AT}</Last-Modified><Content-Length>{size}</Content-Length><Content-Type>none</Content-Type></Properties></Blob>")
        }));
        (200, format!("<EnumerationResults><Blobs>{rows}</Blobs></EnumerationResults>").into())
    }
}
