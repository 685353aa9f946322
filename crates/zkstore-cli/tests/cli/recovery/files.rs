use std::fs;

use zkstore_testkit::Scratch;

use super::garbled;
use crate::run::zkstore;

#[test]
fn files_come_in_zxid_order_with_their_gaps() {
    let dir = Scratch::of_fixture("tiny");
    fs::remove_file(&dir.logs()[1]).unwrap();
    let lines = zkstore!("files", dir.path(), "--json").exits(0).json();
    let kinds: Vec<_> = lines.iter().map(|line| line["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["snapshot", "log", "snapshot", "gap", "snapshot", "log", "restorable"]);
    assert_eq!(lines[6]["last_zxid"], lines[1]["last_zxid"]);
    zkstore!("files", dir.path()).exits(0).prints("MISSING").prints("can be restored: 0x0 to");
}

#[test]
fn damage_is_marked() {
    zkstore!("files", garbled().path()).exits(0).prints("DAMAGED");
}
