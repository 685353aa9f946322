use std::fs;

use tempfile::tempdir;
use zkstore::format::snapshot::{SnapshotDigest, Trailer};
use zkstore_testkit::{Scratch, fixture, flip_bit, records_in, snapshot_bytes, truncate};

use super::*;

#[test]
fn an_exact_snapshot_must_have_the_digest_that_the_log_has() {
    let (dir, mut forged) = (Scratch::of_fixture("plain"), model("plain"));
    forged.nodes.get_mut(&b"/a3"[..]).unwrap().data = Some(b"forged".to_vec());
    let digest = Some(SnapshotDigest::new(forged.zxid, forged.digest()));
    let bytes = snapshot_bytes(&forged, &forged.nodes, &Trailer { digest, last_zxid: None });
    fs::write(dir.file("snapshot.15e"), bytes).unwrap();

    zkstore!("restore", dir.path(), "--strict").exits(1).says("snapshot.15e");
    assert!(restores_as(&dir, "plain").contains("snapshot.15e"));
    zkstore!("check", dir.path()).exits(1).prints("digest-mismatch");
    let copy = Scratch::empty();
    fs::remove_dir(copy.file("")).unwrap();
    zkstore!("backup", dir.path(), "--out", copy.path()).exits(0).says("snapshot.15e");
    restores_as(&copy, "plain");
    is_mended(&dir, "plain");
}

#[test]
fn an_old_snapshot_under_a_later_name_never_passes() {
    for (case, old, new) in [
        ("snappy", "snapshot.0.snappy", "snapshot.1000.snappy"),
        ("tiny", "snapshot.e", "snapshot.67"),
        ("standalone-3.6", "snapshot.162", "snapshot.183"),
        ("standalone-3.4", "snapshot.11e", "snapshot.100000144"),
    ] {
        let dir = Scratch::of_fixture(case);
        bring(case, old, &dir, new);
        zkstore!("restore", dir.path()).exits(1).says("misnamed");
        is_mended(&dir, case);
    }
}

#[test]
fn an_empty_tree_that_outvoted_the_data_is_named_with_the_way_back() {
    let dir = Scratch::of_fixture("plain");
    bring("plain", "snapshot.0", &dir, "snapshot.100000000");
    zkstore!("restore", dir.path()).exits(1).says("replaced the tree").says("--at 0x15e");
    zkstore!("check", dir.path())
        .exits(1)
        .prints("tree-replaced")
        .prints("46 node")
        .prints("--at 0x15e");
    zkstore!("history", dir.path(), "/a3").says("replaced the tree");
    let before = zkstore!("export", dir.path(), "--at", "0x15e").exits(0);
    assert_eq!(before.json(), zkstore!("export", fixture("plain")).json());

    zkstore!("purge", dir.path(), "-n", "3");
    zkstore!("repair", dir.path(), "--apply");
    assert_eq!(zkstore!("export", dir.path(), "--at", "0x15e").json(), before.json());
}

#[test]
fn a_damaged_snapshots_trailer_still_shows_a_loss() {
    let dir = Scratch::of_fixture("plain");
    remove(&dir, &["log.14b"]);
    flip_bit(&dir.file("snapshot.149"), 3000, 0);
    zkstore!("restore", dir.path()).says("history reached 0x14d");
    zkstore!("repair", dir.path(), "--apply")
        .exits(1)
        .prints("Every transaction after 0x14a is lost");
    zkstore!("check", dir.path()).exits(1);
}

#[test]
fn a_salvage_prefers_a_true_state_to_a_fuzzy_one() {
    let (dir, log) = (Scratch::of_fixture("plain"), "log.122");
    remove(&dir, &["log.14b"]);
    let (_, after) =
        records_in(&dir.file(log)).into_iter().find(|(zxid, _)| zxid.0 == 0x141).unwrap();
    truncate(&dir.file(log), after.start);
    let truth = zkstore!("export", fixture("plain"), "--at", "0x140").json();
    assert_eq!(zkstore!("export", dir.path(), "--best-effort").says("end at 0x140").json(), truth);
    zkstore!("repair", dir.path(), "--accept-loss", "--apply").exits(0);
    assert_eq!(zkstore!("export", dir.path()).exits(0).json(), truth);
}

#[test]
fn a_snapshot_shows_what_an_epoch_lost_though_there_are_no_digests() {
    let dir = Scratch::of_fixture("ensemble-3.4/member-1");
    remove(&dir, &["log.300000055"]);
    bring("ensemble-3.4/member-2", "log.400000001", &dir, "log.400000001");
    zkstore!("restore", dir.path()).exits(1).says("the logs lack 0x300000059");
}

#[test]
fn a_backup_succeeds_when_a_restore_does_and_has_its_warnings() {
    let (damaged, with_stray) = (Scratch::of_fixture("plain"), Scratch::of_fixture("plain"));
    zkstore_testkit::flip_bit(&damaged.file("snapshot.149"), 0, 0);
    bring("plain", "log.1", &with_stray, "log.1.bak");
    for dir in [damaged, with_stray] {
        let (warnings, new) = (restores_as(&dir, "plain"), tempdir().unwrap());
        assert_ne!(warnings, "");
        assert_eq!(zkstore!("backup", dir.path(), "--out", new.path()).exits(0).stderr, warnings);
        restores_as(&Scratch::copy_of(new.path()), "plain");
    }
}

#[test]
fn a_tree_of_large_values_alone_is_restored() {
    let (dir, mut large) = (Scratch::of_fixture("tiny"), Model::fresh());
    large.nodes.values_mut().for_each(|node| node.data = Some(vec![7; 2000]));
    dir.snapshots().iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    let trailer = Trailer { digest: None, last_zxid: None };
    fs::write(dir.file("snapshot.0"), snapshot_bytes(&large, &large.nodes, &trailer)).unwrap();
    zkstore!("restore", dir.path(), "--ignore-digests").exits(0).prints("zxid 0x29");
}

#[test]
fn idle_members_are_compared_though_their_snapshots_open_different_epochs() {
    let state = model("plain");
    let [one, other] = ["snapshot.100000000", "snapshot.200000000"].map(|name| {
        let (dir, trailer) = (Scratch::empty(), Trailer { digest: None, last_zxid: None });
        fs::write(dir.file(name), snapshot_bytes(&state, &state.nodes, &trailer)).unwrap();
        dir
    });
    zkstore!("diff", one.path(), other.path()).exits(0).says("latest states");
}

#[test]
fn a_purge_keeps_a_replaced_tree_however_old_it_is() {
    let dir = Scratch::of_fixture("plain");
    bring("plain", "snapshot.0", &dir, "snapshot.100000000");
    let member = Scratch::of_fixture("ensemble/member-1");
    for file in member.logs().iter().chain(&member.snapshots()[1..]) {
        fs::copy(file, dir.file(file.file_name().unwrap().to_str().unwrap())).unwrap();
    }
    zkstore!("purge", dir.path(), "-n", "3").exits(0).says("only copy").prints("log.10000003f");
    let before = zkstore!("export", dir.path(), "--at", "0x15e").exits(0);
    assert_eq!(before.json(), zkstore!("export", fixture("plain")).json());
}

#[test]
fn a_loss_reaches_as_far_as_a_snapshot_that_is_too_new_to_use() {
    let dir = Scratch::of_fixture("plain");
    fs::write(dir.file("log.14b"), [0; 4096]).unwrap();
    let lines = zkstore!("repair", dir.path(), "--json").exits(1).json();
    assert_eq!(lines.iter().find(|line| line["kind"] == "loss").unwrap()["last_known"], "0x14d");
    zkstore!("diff", dir.path(), fixture("plain")).exits(1).says("history reached 0x14d");
}

#[test]
fn an_empty_history_is_backed_up_since_it_restores() {
    let (dir, new) = (Scratch::empty(), tempdir().unwrap());
    fs::write(dir.file("log.1"), "").unwrap();
    zkstore!("restore", dir.path()).exits(0);
    zkstore!("backup", dir.path(), "--out", new.path()).exits(0).prints("4 nodes");
}
