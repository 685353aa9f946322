use std::fs;

use zkstore_testkit::{Scratch, fixture, flip_bit};

use super::garbled;
use crate::run::{expected_state, zkstore};

#[test]
fn a_plan_changes_nothing_and_apply_says_how_to_undo() {
    let dir = Scratch::of_fixture("plain");
    let sound = dir.contents();
    zkstore!("repair", dir.path(), "--apply").exits(0).prints("Nothing needs repair");
    flip_bit(dir.logs().last().unwrap(), 55, 2);
    let damaged = dir.contents();
    zkstore!("repair", dir.path()).exits(0).prints("1. correct").prints("No transaction is lost");
    assert!(dir.contents() == damaged);
    zkstore!("repair", dir.path(), "--apply").exits(0).prints("zkstore-repair-1").prints("To undo");
    assert!(dir.contents() == sound);
}

#[test]
fn a_loss_must_be_accepted() {
    let dir = garbled();
    let (before, new) = (dir.contents(), dir.path().join("new"));
    zkstore!("repair", dir.path()).exits(1).prints("It loses changes to").says("--accept-loss");
    zkstore!("repair", dir.path(), "--out", new).exits(1);
    let lines = zkstore!("repair", dir.path(), "--apply", "--json").exits(1).json();
    assert!(dir.contents() == before && !new.exists());

    let loss = lines.iter().find(|line| line["kind"] == "loss").unwrap();
    assert_eq!(loss["transactions"], lines.iter().filter(|line| line["kind"] == "lost").count());
    zkstore!("repair", dir.path(), "--apply", "--accept-loss").exits(0);
    assert_eq!(zkstore!("restore", dir.path(), "--json").exits(0).json()[0]["zxid"], loss["kept"]);
}

#[test]
fn a_peer_fills_a_copy() {
    let (dir, peer) = (garbled(), fixture("plain"));
    let (before, new) = (dir.contents(), dir.path().join("new"));
    zkstore!("repair", dir.path(), "--peer", peer, "--out", new).exits(0).prints("1. fill");
    assert!(dir.contents() == before);
    assert_eq!(zkstore!("export", new).exits(0).json(), expected_state(&peer));
    zkstore!("repair", dir.path(), "--out", new).exits(2).says("not empty");
    zkstore!("repair", dir.path(), "--out", new, "--apply").exits(2);
}

#[test]
fn a_copy_that_leaves_out_a_newer_stray_says_so() {
    let dir = Scratch::of_fixture("plain");
    fs::remove_file(dir.file("snapshot.149")).unwrap();
    fs::rename(dir.file("log.14b"), dir.file("log.14b.fixed")).unwrap();
    zkstore!("check", dir.path()).exits(1).prints("error [stray-newer]");
    let new = dir.path().join("new");
    zkstore!("repair", dir.path(), "--out", new).exits(0).says("log.14b.fixed is left out");
}

#[test]
fn half_of_a_split_directory_is_not_repaired_in_place() {
    let logs = fixture("split-dirs").join("datalog");
    zkstore!("repair", logs).exits(1).says("looks like a log directory").says("--log-dir");

    let dir = Scratch::of_fixture("plain");
    dir.logs().iter().for_each(|log| fs::remove_file(log).unwrap());
    flip_bit(&dir.file("snapshot.149"), 300, 0);
    let before = dir.contents();
    zkstore!("repair", dir.path(), "--apply", "--accept-loss").exits(1).says("--log-dir");
    assert!(dir.contents() == before);
}

#[test]
fn an_unusable_start_of_an_epoch_is_a_loss_of_unknown_extent() {
    let dir = Scratch::of_fixture("plain");
    fs::copy(dir.file("snapshot.149"), dir.file("snapshot.100000000")).unwrap();
    flip_bit(&dir.file("snapshot.100000000"), 300, 0);
    zkstore!("repair", dir.path()).exits(1).prints("loss of unknown extent").says("--accept-loss");
}

#[test]
fn a_folder_of_logs_gets_a_snapshot_only_if_it_is_named_as_the_data_dir() {
    for by_config in [false, true] {
        let dir = Scratch::of_fixture("plain");
        dir.snapshots().iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
        zkstore!("repair", dir.path(), "--apply").exits(1).says("looks like a log directory");
        assert!(dir.snapshots().is_empty());
        let config = dir.path().join("zoo.cfg");
        fs::write(&config, format!("dataDir={}", dir.path().display())).unwrap();
        match by_config {
            true => zkstore!("repair", config, "--apply").exits(0),
            false => zkstore!("repair", dir.path(), "--log-dir", dir.path(), "--apply").exits(0),
        };
        assert_eq!(dir.snapshots().len(), 1);
    }
}

#[test]
fn a_peer_may_be_an_archive_or_have_packed_logs() {
    let (packed, archive) = (Scratch::of_fixture("plain"), tempfile::tempdir().unwrap());
    let url = format!("file://{}", archive.path().display());
    zkstore!("archive", packed.path(), "--to", url).exits(0);
    for log in packed.logs() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        std::io::copy(&mut std::fs::File::open(&log).unwrap(), &mut encoder).unwrap();
        std::fs::write(log, encoder.finish().unwrap()).unwrap();
    }
    for peer in [&url, packed.path().to_str().unwrap()] {
        let dir = Scratch::of_fixture("plain");
        zkstore_testkit::overwrite(&dir.logs().pop().unwrap(), 60, b"garbled");
        zkstore!("repair", dir.path(), "--peer", peer, "--apply").exits(0).prints("1. fill");
        assert!(zkstore!("export", dir.path()).json() == zkstore!("export", url).json());
    }
}
