use std::fs;

use serde_json::json;
use zkstore_testkit::{Scratch, fixture, sample};

use super::made::{create, directory};
use crate::run::zkstore;

fn member(value: &[u8]) -> Scratch {
    directory([create(b"/a", b"", false), create(b"/b", value, false)].map(|op| (op, 0)))
}

#[test]
fn a_replica_that_is_behind_is_the_same() {
    let behind = Scratch::copy_of(&sample());
    for name in ["snapshot.c3", "log.c5"] {
        fs::remove_file(behind.file(name)).unwrap();
    }
    zkstore!("diff", sample(), behind.path()).exits(0).prints("at 0xc4").prints("the same");
    assert_eq!(zkstore!("diff", sample(), behind.path(), "--json").exits(0).stdout, "");
    zkstore!("diff", sample(), behind.path(), "--at-a", "d3").exits(1);
    zkstore!("diff", sample(), behind.path(), "--at", "d3").exits(1).says("to 0xc4 (");
}

#[test]
fn a_member_of_3_4_is_the_same_before_and_after_its_first_snapshot() {
    let (with, without) =
        (Scratch::of_fixture("standalone-3.4"), Scratch::of_fixture("standalone-3.4"));
    without.snapshots().iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    zkstore!("diff", with.path(), without.path()).exits(0).prints("the same");
}

#[test]
fn names_the_odd_one_out_and_where_its_log_went_astray() {
    let [a, b, c] = [b"x", b"y", b"x"].map(|value| member(value));
    zkstore!("diff", a.path(), b.path(), c.path())
        .exits(1)
        .prints("odd in B     /b: data A,C='x' B='y'")
        .prints("B is the odd one out")
        .prints("first disagree at 0x2");
    let lines = zkstore!("diff", a.path(), b.path(), "--json").exits(1).json();
    assert_eq!(lines[0], json!({"kind": "difference", "path": "/b", "fields": ["data"]}));
    assert_eq!(json!([lines[2]["zxid"], lines[2]["logged"][1]["data"]]), json!(["0x2", "y"]));
    assert!(
        !zkstore!("diff", a.path(), b.path(), "--at", "1").exits(0).stdout.contains("disagree")
    );
}

#[test]
fn snapshots_are_compared_as_they_stand() {
    let tiny = Scratch::of_fixture("tiny");
    let (first, fuzzy) = (tiny.file("snapshot.0"), tiny.file("snapshot.21"));
    zkstore!("diff", first, fuzzy).exits(1).says("fuzzy").prints("only in B");
    zkstore!("diff", fuzzy, fuzzy).exits(0);
}

#[test]
fn each_source_may_have_its_own_log_directory() {
    let [data, logs] = ["data", "datalog"].map(|name| fixture("split-dirs").join(name));
    zkstore!("diff", data, data, "--log-dir", logs, "--log-dir", logs).exits(0);
    zkstore!("diff", data, data, "--log-dir", logs).exits(2).says("once for each");
    zkstore!("diff", sample()).exits(2).says("--at-a");
}
