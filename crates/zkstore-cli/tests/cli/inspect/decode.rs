//! Values as applications write them.

use std::io::Write;

use serde_json::json;
use zkstore::format::{Op, SetData};
use zkstore_testkit::Scratch;

use super::made::{create, directory};
use crate::run::zkstore;

const TEXT: &str = r#"{"db":"db-1","db":"db-1"}"#;
/// As the zlib library, which Java uses too, compresses that text.
const GZIP: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xab\x56\x4a\x49\x52\xb2\x02\x12\xba\x86\x4a\x3a\x48\xec\x5a\x00\x72\x9e\x31\xe9\x19\x00\x00\x00";
const ZLIB: &[u8] =
    b"\x78\x01\xab\x56\x4a\x49\x52\xb2\x02\x12\xba\x86\x4a\x3a\x48\xec\x5a\x00\x55\xcf\x06\x7d";

fn wrapped() -> Scratch {
    let hbase = [b"\xff\0\0\0\x14master:16000salt8byt", TEXT.as_bytes()].concat();
    let values: [(&[u8], &[u8]); 6] = [
        (b"/gzip", GZIP),
        (b"/hbase", &hbase),
        (b"/plain", TEXT.as_bytes()),
        (b"/zlib", ZLIB),
        (b"/formula", b"x^2 + 1"),
        (b"/minus-one", &[0xff; 8]),
    ];
    let set = Op::SetData(SetData { path: b"/plain", data: Some(GZIP), version: 1 });
    directory(values.iter().map(|(path, value)| (create(path, value, false), 0)).chain([(set, 0)]))
}

#[test]
fn get_removes_each_wrapping_and_leaves_other_values_alone() {
    let dir = wrapped();
    for name in ["gzip", "hbase", "zlib"] {
        let path = format!("/{name}");
        assert_eq!(zkstore!("get", dir.path(), path, "--decode").exits(0).stdout, TEXT);
        assert_ne!(zkstore!("get", dir.path(), path).stdout, TEXT);
        assert_eq!(
            zkstore!("get", dir.path(), path, "--decode", "--json").json()[0]["wrappings"],
            json!([name])
        );
    }
    for path in ["/formula", "/minus-one"] {
        let get = || zkstore!("get", dir.path(), path, "--json");
        assert_eq!(
            zkstore!("get", dir.path(), path, "--json", "--decode").exits(0).json(),
            get().json()
        );
    }
}

#[test]
fn every_search_and_every_view_sees_through_them() {
    let dir = wrapped();
    let found = zkstore!("find", dir.path(), "--contains", TEXT).exits(0);
    assert_eq!(found.stdout, "/gzip\n/hbase\n/plain\n/zlib\n");
    assert_eq!(zkstore!("find", dir.path(), "--contains", TEXT, "--raw").stdout, "/hbase\n");
    let logged = zkstore!("log", dir.path(), "--contains", TEXT, "--decode", "--json").exits(0);
    assert_eq!(logged.column("zxid"), ["0x1", "0x2", "0x3", "0x4", "0x7"]);
    assert_eq!(logged.column("data"), [TEXT; 5]);
    zkstore!("log", dir.path(), "--decode").prints(&format!("/zlib zlib:'{TEXT}'"));
    zkstore!("history", dir.path(), "/plain", "--decode")
        .prints(&format!("'{TEXT}' -> gzip:'{TEXT}'"));
    zkstore!("diff", dir.path(), "--at-a", "6", "--decode")
        .exits(1)
        .prints(&format!("B=gzip:'{TEXT}'"));
}

#[test]
fn a_value_that_does_not_decode_is_never_passed_over_in_silence() {
    for broken in [&GZIP[..GZIP.len() - 1], &ZLIB[..ZLIB.len() - 1]] {
        let dir = directory([(create(b"/cut", broken, false), 0)]);
        let got =
            zkstore!("get", dir.path(), "/cut", "--decode").exits(1).says("does not decompress");
        assert_eq!(got.stdout, "");
        zkstore!("find", dir.path(), "--contains", "db")
            .exits(0)
            .says("/cut is used as it is stored");
    }
}

#[test]
fn no_damaged_value_is_decoded_with_exit_0() {
    // At a low level, zlib's header is the text x^.
    let fast = [b"x^", &ZLIB[2..]].concat();
    for whole in [GZIP, ZLIB, &fast] {
        let mut flipped = whole.to_vec();
        flipped[14] ^= 4;
        for broken in [&whole[..8], &whole[..whole.len() - 4], &flipped] {
            let dir = directory([(create(b"/a", broken, false), 0)]);
            zkstore!("get", dir.path(), "/a", "--decode").exits(1).says("does not decompress");
            zkstore!("log", dir.path(), "--decode", "--json").exits(1).says("incomplete");
            zkstore!("history", dir.path(), "/a", "--decode").exits(1).says("incomplete");
        }
    }
}

#[test]
fn all_that_follows_the_compressed_bytes_is_kept() {
    for (first, second, wanted) in
        [(ZLIB, &b"more"[..], "more"), (GZIP, b"\n", "\n"), (GZIP, GZIP, TEXT)]
    {
        let dir = directory([(create(b"/a", &[first, second].concat(), false), 0)]);
        assert_eq!(
            zkstore!("get", dir.path(), "/a", "--decode").exits(0).stdout,
            [TEXT, wanted].concat()
        );
    }
}

#[test]
fn a_value_may_not_expand_past_the_limit() {
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    bomb.write_all(&[b'a'; 100_000]).unwrap();
    let dir = directory([(create(b"/bomb", &bomb.finish().unwrap(), false), 0)]);
    zkstore!("get", dir.path(), "/bomb", "--decode", "--max-value", "100000").exits(0);
    zkstore!("get", dir.path(), "/bomb", "--decode", "--max-value", "99999")
        .exits(1)
        .says("--max-value");
    for command in ["find", "log"] {
        zkstore!(command, dir.path(), "--contains", "aaa", "--max-value", "99999")
            .exits(1)
            .says("incomplete");
    }
}
