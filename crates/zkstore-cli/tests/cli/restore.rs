use std::fs;

use zkstore_testkit::{Scratch, fixture, flip_bit, overwrite, truncate};

use crate::run::{expected_state, zkstore};

/// A copy of the `tiny` fixture that needs all three of its logs.
fn needing_every_log() -> Scratch {
    let scratch = Scratch::of_fixture("tiny");
    scratch.snapshots()[1..].iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    scratch
}

#[test]
fn reports_the_state_and_changes_nothing() {
    let scratch = Scratch::of_fixture("tiny");
    let before = scratch.contents();
    let line = &zkstore!("restore", scratch.path(), "--json").exits(0).json()[0];
    for (key, value) in expected_state(&fixture("tiny"))[0].as_object().unwrap() {
        assert_eq!(&line[key], value);
    }
    assert!(line["snapshot"].as_str().unwrap().ends_with("snapshot.21"));
    assert_eq!(scratch.contents(), before);
}

#[test]
fn every_form_of_directory_gives_the_same_state() {
    let case = fixture("split-dirs");
    let expected = expected_state(&case);
    for (data, logs) in
        [("data", "datalog"), ("data/version-2", "datalog/version-2"), ("", "datalog")]
    {
        assert_eq!(
            zkstore!("export", case.join(data), "--log-dir", case.join(logs)).exits(0).json(),
            expected
        );
    }
    zkstore!("restore", case.join("data")).exits(1).says("datalog").says("--log-dir");
    zkstore!("restore", case.join("datalog"), "--log-dir", case.join("data"))
        .exits(2)
        .says("swapped");
}

#[test]
fn what_is_not_zookeeper_data_is_called_so() {
    let scratch = Scratch::empty();
    zkstore!("restore", scratch.file("nowhere")).exits(2).says("does not exist");
    zkstore!("restore", scratch.path()).exits(2).says("no ZooKeeper data");
    fs::write(scratch.file("log.1"), "Dear diary, today I was a log.").unwrap();
    zkstore!("restore", scratch.file("log.1")).exits(2).says("not a ZooKeeper");
    zkstore!("restore", scratch.path()).exits(1).says("not a ZooKeeper");
    zkstore!("restore", scratch.path(), "--at", "0xzz").exits(2).says("hex");
}

#[test]
fn a_torn_tail_or_a_headerless_last_log_is_a_note() {
    let scratch = Scratch::of_fixture("tiny");
    let last = &expected_state(&fixture("tiny"))[0]["zxid"];
    let next = last.as_str().unwrap().parse::<zkstore::Zxid>().unwrap().next();
    fs::write(scratch.file(&format!("log.{:x}", next.0)), "ZKL").unwrap();
    let run = zkstore!("restore", scratch.path(), "--json")
        .exits(0)
        .says("note: ")
        .says("no full header");
    assert_eq!(&run.json()[0]["zxid"], last);
    zkstore!("restore", scratch.path(), "--strict").exits(1).says("no full header");

    let scratch = Scratch::of_fixture("tiny");
    truncate(&scratch.file("log.27"), 40);
    // This snapshot shows that the torn transaction took effect.
    zkstore!("restore", scratch.path()).exits(1).says("history reached 0x27");
    fs::remove_file(scratch.file("snapshot.21")).unwrap();
    zkstore!("restore", scratch.path())
        .exits(0)
        .says("log.27 at offset 16: a torn tail")
        .prints("zxid 0x26");
}

#[test]
fn a_damaged_snapshot_falls_back_with_a_warning() {
    let scratch = Scratch::of_fixture("tiny");
    flip_bit(&scratch.file("snapshot.21"), 900, 3);
    let run = zkstore!("export", scratch.path()).exits(0).says("warning: ").says("snapshot.21");
    assert_eq!(run.json(), expected_state(&fixture("tiny")));
    zkstore!("export", scratch.file("snapshot.21")).exits(1);
}

#[test]
fn damage_names_the_file_the_offset_and_the_last_good_zxid() {
    let flipped = needing_every_log();
    flip_bit(&flipped.file("log.12"), 50, 0);
    let zeroed = needing_every_log();
    overwrite(&zeroed.file("log.12"), 16, &[0; 512]);
    let missing = needing_every_log();
    fs::remove_file(missing.file("log.12")).unwrap();

    for (scratch, place) in [
        (flipped, "log.12 at offset 16"),
        (zeroed, "log.12 at offset 16"),
        (missing, "log.27 at offset 16"),
    ] {
        let run =
            zkstore!("export", scratch.path()).exits(1).says(place).says("last good zxid is 0x11");
        assert_eq!(run.stdout, "");
        let best = zkstore!("export", scratch.path(), "--best-effort")
            .exits(0)
            .says("lost every transaction after 0x11");
        assert_eq!(best.json(), zkstore!("export", fixture("tiny"), "--at", "0x11").json());
    }
}

#[test]
fn a_fuzzy_snapshot_that_lost_its_logs_is_an_error() {
    let scratch = Scratch::of_fixture("tiny");
    scratch.logs().iter().for_each(|log| fs::remove_file(log).unwrap());
    zkstore!("restore", scratch.path())
        .exits(1)
        .says("snapshot.21")
        .says("transactions are missing");
    zkstore!("restore", scratch.path(), "--best-effort").exits(0).says("fuzzy").prints("zxid 0xe");
    // The fuzzy tree is the last resort.
    fs::remove_file(scratch.file("snapshot.e")).unwrap();
    zkstore!("restore", scratch.path(), "--best-effort").exits(0).says("fuzzy").prints("zxid 0x21");
}

#[test]
fn a_zxid_past_the_end_is_refused() {
    zkstore!("restore", fixture("tiny"), "--at", "0xffff").exits(1).says("no state at 0xffff");
}
