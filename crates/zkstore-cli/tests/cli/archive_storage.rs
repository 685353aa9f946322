//! `zkstore archive` on an S3 that breaks its promises.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use zkstore_testkit::sample;

use crate::run::{Run, command};

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Vec<u8>>,
    overwrites: bool,
    /// So many more puts of a snapshot are answered with a conflict, and write nothing.
    conflicts: usize,
    cuts_listings_short: bool,
}

impl Bucket {
    fn answer(&mut self, verb: &str, target: &str, body: Vec<u8>) -> (u16, Vec<u8>) {
        let key = target.trim_start_matches("/bucket/").to_owned();
        match verb {
            "GET" if target.contains("list-type") => {
                let after =
                    target.split(['?', '&']).find_map(|part| part.strip_prefix("start-after="));
                let after = after.unwrap_or_default().replace("%2F", "/");
                let shown =
                    self.objects.iter().rev().skip(usize::from(self.cuts_listings_short) * 2);
                let rows = String::from_iter(shown.rev().filter(|(key, _)| **key > after).map(|(key, bytes)| {
                    format!("<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2030-01-01T00:00:00Z</LastModified></Contents>", bytes.len())
                }));
                (200, format!("<ListBucketResult>{rows}</ListBucketResult>").into())
            }
            "PUT" if self.conflicts > 0 && key.contains("/base/") => {
                self.conflicts -= 1;
                (409, Vec::new())
            }
            "PUT" if self.objects.contains_key(&key) && !self.overwrites => (412, Vec::new()),
            "PUT" => (200, self.objects.insert(key, body).and(None).unwrap_or_default()),
            _ => self.objects.get(&key).map_or((404, Vec::new()), |bytes| (200, bytes.clone())),
        }
    }
}

fn serve(bucket: &Mutex<Bucket>, mut connection: TcpStream) {
    let mut input = BufReader::new(&connection);
    let lines = (&mut input).lines().map(Result::unwrap);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let len = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let (mut body, words) = (vec![0; len.unwrap_or(0)], Vec::from_iter(head[0].split(' ')));
    input.read_exact(&mut body).unwrap();
    let (status, reply) = bucket.lock().unwrap().answer(words[0], words[1], body);
    let head = format!(
        "HTTP/1.1 {status} S\r\nConnection: close\r\nETag: 1\r\nContent-Length: {}\r\n\r\n",
        reply.len()
    );
    connection
        .write_all(&[head.as_bytes(), if words[0] == "HEAD" { &[] } else { &reply }].concat())
        .unwrap();
}

/// Returns the bucket, and a way to run `archive` or `restore` on it.
fn start(bucket: Bucket) -> (Arc<Mutex<Bucket>>, impl Fn(&str) -> Run) {
    let (bucket, listener) =
        (Arc::new(Mutex::new(bucket)), TcpListener::bind("127.0.0.1:0").unwrap());
    let (endpoint, served) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&bucket));
    std::thread::spawn(move || {
        listener.incoming().for_each(|connection| serve(&served, connection.unwrap()))
    });
    (bucket, move |name: &str| {
        let mut zkstore = command();
        zkstore.env_clear().env("AWS_ENDPOINT_URL", &endpoint);
        zkstore.envs([("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key")]).arg(name);
        if name == "archive" {
            zkstore.arg(sample()).arg("--to");
        }
        Run::of(zkstore.arg("s3://bucket"))
    })
}

#[test]
fn a_storage_that_ignores_create_only_puts_gets_no_history() {
    let (bucket, run) = start(Bucket { overwrites: true, ..Bucket::default() });
    run("archive").exits(2).says("create-only");
    assert!(bucket.lock().unwrap().objects.keys().all(|key| !key.contains('/')));
}

#[test]
fn a_conflict_is_tried_again_and_is_never_taken_for_success() {
    let (bucket, run) = start(Bucket { conflicts: usize::MAX, ..Bucket::default() });
    run("archive").exits(2).says("conflict");
    bucket.lock().unwrap().conflicts = 1;
    run("archive").exits(0);
    run("restore").exits(0).prints("0xd3");
}

#[test]
fn a_listing_that_is_cut_short_is_an_error_and_not_an_older_state() {
    let (bucket, run) = start(Bucket::default());
    run("archive").exits(0);
    bucket.lock().unwrap().cuts_listings_short = true;
    run("restore").exits(2).says("only a part");
}
