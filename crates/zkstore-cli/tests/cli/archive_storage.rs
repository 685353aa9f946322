//! `zkstore archive` on the buckets that people really have.

use std::sync::{Arc, Mutex, MutexGuard};

use zkstore_testkit::mock::{Bucket, Request, serve};
use zkstore_testkit::{History, Scratch, Style, sample};

use crate::run::{Run, command};

const URL: &str = "s3://bucket/zk";

struct S3 {
    bucket: Arc<Mutex<Bucket>>,
    variables: Vec<(&'static str, String)>,
}

impl S3 {
    fn of(bucket: Bucket) -> S3 {
        let bucket = Arc::new(Mutex::new(bucket));
        let served = Arc::clone(&bucket);
        let endpoint = serve(move |request| served.lock().unwrap().answer(request));
        let credentials = [
            ("AWS_ACCESS_KEY_ID", "id"),
            ("AWS_SECRET_ACCESS_KEY", "the-key"),
            ("AWS_SESSION_TOKEN", "the-token"),
        ];
        let variables = credentials.map(|(name, value)| (name, value.to_owned())).to_vec();
        S3 { bucket, variables }.with("AWS_ENDPOINT_URL", endpoint)
    }

    fn with(mut self, name: &'static str, value: impl Into<String>) -> S3 {
        self.variables.push((name, value.into()));
        self
    }

    fn bucket(&self) -> MutexGuard<'_, Bucket> {
        self.bucket.lock().unwrap()
    }

    fn requests(&self, verb: &str) -> Vec<Request> {
        self.bucket().requests.drain(..).filter(|request| request.verb == verb).collect()
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(command().env_clear().envs(self.variables.clone()).args(arguments))
    }

    fn archive(&self, options: &[&str]) -> Run {
        self.run(&[&["archive", sample().to_str().unwrap(), "--to", URL], options].concat())
    }

    /// Ships one more transaction of a history each time.
    fn ship_up_to(&self, count: usize, options: &[&str]) -> Run {
        let (history, dir) = (History::random(1, 60, Style::STANDALONE), Scratch::empty());
        history.write_snapshot(&dir, 0, 0);
        history.write_log(&dir, 0..count);
        self.run(&[&["archive", dir.path().to_str().unwrap(), "--to", URL], options].concat())
    }
}

#[test]
fn a_storage_that_ignores_create_only_puts_gets_no_history() {
    let s3 = S3::of(Bucket { overwrites: true, ..Bucket::default() });
    s3.archive(&[]).exits(2).says("create-only");
    assert!(s3.bucket().objects.keys().eq(["zk/zkstore-archive-2"]));
}

#[test]
fn a_conflict_is_tried_again_and_is_never_taken_for_success() {
    let s3 = S3::of(Bucket { conflicts: usize::MAX, ..Bucket::default() });
    s3.archive(&[]).exits(2).says("conflict");
    s3.bucket().conflicts = 1;
    s3.archive(&[]).exits(0);
    s3.run(&["restore", URL]).exits(0).prints("0xd3");
}

#[test]
fn a_listing_that_is_cut_short_is_an_error_and_not_an_older_state() {
    let s3 = S3::of(Bucket::default());
    s3.archive(&[]).exits(0);
    s3.bucket().cuts_listings_short = true;
    s3.run(&["restore", URL]).exits(2).says("only a part");
}

#[test]
fn a_locked_bucket_takes_it_and_a_refusal_has_the_storages_reason() {
    let locked = || S3::of(Bucket { is_locked: true, ..Bucket::default() });
    locked().archive(&[]).exits(0);
    let without = locked().with("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required");
    without.archive(&[]).exits(2).says("InvalidRequest: Object Lock needs a checksum header");
}

#[test]
fn a_folder_that_was_made_in_a_console_is_empty() {
    let s3 = S3::of(Bucket::default());
    s3.bucket().objects.insert("zk/".into(), Vec::new());
    s3.archive(&[]).exits(0);
    s3.run(&["check", URL]).exits(0);
}

#[test]
fn logs_are_merged_away_with_no_bulk_delete_and_behind_delete_markers() {
    let s3 = S3::of(Bucket { has_delete_markers: true, ..Bucket::default() });
    (1..=58).for_each(|count| drop(s3.ship_up_to(count, &[]).exits(0)));
    assert_eq!(s3.requests("DELETE").len(), 48);
    s3.run(&["restore", URL]).exits(0).prints("0x3a");
}

#[test]
fn the_archives_sse_binds_a_writer_that_was_not_given_it() {
    let s3 = S3::of(Bucket::default());
    let asked = |header: &str| {
        let puts = s3.requests("PUT").into_iter().filter(|put| put.path().contains("/log/"));
        puts.map(|put| put.header(header).map(str::to_owned)).next_back().unwrap()
    };
    s3.ship_up_to(1, &["--sse"]).exits(0);
    s3.ship_up_to(2, &[]).exits(0);
    assert_eq!(asked("x-amz-server-side-encryption").as_deref(), Some("AES256"));
    s3.ship_up_to(3, &["--sse-kms-key", "new"]).exits(2).says("AES256").says("00000000/sse");
    s3.bucket().objects.remove("zk/00000000/sse");
    s3.ship_up_to(3, &["--sse-kms-key", "new"]).exits(0);
    s3.ship_up_to(4, &["--sse"]).exits(2).says("aws:kms new");
    s3.ship_up_to(4, &[]).exits(0);
    assert_eq!(asked("x-amz-server-side-encryption-aws-kms-key-id").as_deref(), Some("new"));
}

#[test]
fn each_refusal_has_its_own_hint_and_repeats_no_token() {
    for (status, code, saying) in [
        (403, "RequestTimeTooSkewed", "clock is wrong"),
        (400, "ExpiredToken", "come from AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN"),
        (403, "InvalidObjectState", "cold storage"),
        (400, "KMS.DisabledException", "enable the KMS key"),
        (403, "SecondLevelDomainForbidden", "AWS_VIRTUAL_HOSTED_STYLE_REQUEST"),
        (301, "PermanentRedirect", "AWS_REGION"),
        (404, "NoSuchBucket", "makes no bucket"),
        (403, "AccessDenied", "the rights to list"),
        (400, "XMinioAdminBucketQuotaExceeded", "when the storage works"),
    ] {
        let endpoint = serve(move |_| Bucket::error(status, code, "It&apos;s the-token\x1b[2J."));
        let run =
            S3::of(Bucket::default()).with("AWS_ENDPOINT_URL", endpoint).run(&["restore", URL]);
        let said = run.exits(2).says(&format!("{code}: It's ...")).says(saying).stderr;
        assert!(!said.contains("the-") && !said.contains('\x1b'), "{said}");
    }
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let s3 = S3::of(Bucket::default());
    let proxy = s3.variables.last().unwrap().1.clone();
    let s3 = s3.with("HTTP_PROXY", proxy).with("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true");
    let s3 = s3.with("AWS_ENDPOINT_URL", "http://storage.invalid");
    s3.archive(&[]).exits(0);
    assert_eq!(s3.requests("PUT")[0].target, "http://bucket.storage.invalid/zk/zkstore-archive-2");

    let s3 = S3::of(Bucket::default()).with("http_proxy", serve(|_| (403, Vec::new())));
    s3.archive(&[]).exits(2).says("403 Forbidden, through the proxy 127.0.0.1:").says("NO_PROXY");
    s3.with("no_proxy", "127.0.0.1").archive(&[]).exits(0);
}
