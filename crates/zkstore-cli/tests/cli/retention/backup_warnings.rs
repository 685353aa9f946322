//! Backups that are written, but are less than they seem.

use std::fs;

use tempfile::tempdir;
use zkstore_testkit::{History, Scratch, Style};

use crate::run::zkstore;

#[test]
fn a_stray_with_newer_transactions_is_named() {
    let (scratch, new) = (Scratch::of_fixture("plain"), tempdir().unwrap());
    fs::copy(scratch.file("log.122"), scratch.file("log.122.bak")).unwrap();
    fs::rename(scratch.file("log.14b"), scratch.file("log.14b.fixed")).unwrap();
    zkstore!("backup", scratch.path(), "--out", new.path()).exits(1).says("incomplete");
    let run =
        zkstore!("backup", scratch.path(), "--out", new.path(), "--json", "--best-effort").exits(0);
    let warnings = run.says("log.14b.fixed").json()[0]["warnings"].to_string();
    let is_left_out =
        |name: &str| warnings.contains(&format!("{name} shows that history reached 0x15e"));
    assert!(is_left_out("log.14b.fixed") && !is_left_out("log.122.bak"));
}

#[test]
fn epoch_files_that_stop_a_member_are_named() {
    let scratch = History::random(3, 50, Style { digests: true, epochs: true }).write_directory(20);
    for (accepted, current, is_sound) in
        [("90", "90", true), ("90", "0", false), ("90", "", false), ("80", "90", false)]
    {
        fs::write(scratch.file("acceptedEpoch"), accepted).unwrap();
        fs::write(scratch.file("currentEpoch"), current).unwrap();
        let new = tempdir().unwrap();
        let lines =
            zkstore!("backup", scratch.path(), "--out", new.path(), "--json").exits(0).json();
        assert_eq!(lines[0]["warnings"].to_string().contains("will not start"), !is_sound);
        zkstore!("check", new.path()).exits((!is_sound).into());
        zkstore!("repair", new.path(), "--apply").exits(0);
    }
}
