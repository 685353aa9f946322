use zkstore_testkit::{Scratch, fixture};

use super::garbled;
use crate::run::{expected_state, zkstore};

#[test]
fn it_shows_its_plan_and_then_keeps_what_zookeeper_restores() {
    for name in ["plain", "gzip", "no-digest", "standalone-3.4"] {
        let dir = Scratch::of_fixture(name);
        let before = dir.contents();
        zkstore!("compact", dir.path()).exits(0).prints("earlier states").prints("With --apply");
        assert!(dir.contents() == before);

        let totals =
            zkstore!("compact", dir.path(), "--apply", "--json").exits(0).json().pop().unwrap();
        assert_eq!((&totals["files"], &totals["missing_bytes"]), (&before.len().into(), &0.into()));
        assert_eq!((dir.snapshots().len(), dir.contents().len()), (1, 2));
        zkstore!("restore", dir.path()).exits(0).says_nothing();
        assert_eq!(zkstore!("export", dir.path()).exits(0).json(), expected_state(&fixture(name)));
        zkstore!("compact", dir.path(), "--apply").exits(0).prints("one snapshot already");
    }
}

#[test]
fn damage_comes_first() {
    let dir = garbled();
    let before = dir.contents();
    zkstore!("compact", dir.path(), "--apply").exits(1).says("`zkstore repair`");
    assert!(dir.contents() == before);
}

#[test]
fn snapshots_whose_logs_may_be_elsewhere_stay() {
    let dir = Scratch::of_fixture("plain");
    zkstore!("compact", dir.path(), "--apply").exits(0);
    std::fs::copy(fixture("plain").join("data/version-2/snapshot.0"), dir.file("snapshot.0"))
        .unwrap();
    zkstore!("compact", dir.path(), "--apply").exits(1).says("--log-dir");
    assert_eq!(dir.snapshots().len(), 2);
}

#[test]
fn what_a_repair_has_set_aside_is_named_and_kept() {
    let dir = Scratch::of_fixture("plain");
    zkstore_testkit::truncate(&dir.file("snapshot.149"), 300);
    zkstore!("repair", dir.path(), "--apply").exits(0);
    zkstore!("compact", dir.path(), "--apply")
        .exits(0)
        .says("zkstore-repair-1/snapshot.149 was set aside");
    assert!(dir.path().join("zkstore-repair-1/snapshot.149").exists());
}

#[test]
fn a_purge_that_frees_nothing_says_what_would() {
    let dir = Scratch::of_fixture("plain");
    zkstore!("purge", dir.path(), "-n", "50").exits(0).says("a lower -n").says("`zkstore compact`");
    zkstore!("purge", dir.path(), "-n3", "--keep-for", "9999d").exits(0).says("--keep-for");
    assert_eq!(zkstore!("purge", dir.path(), "-n3").exits(0).stderr, "");
    zkstore!("purge", dir.path(), "-n3", "--dry-run").exits(0).says("keeps 3 good").says("compact");
    assert_eq!(zkstore!("purge", dir.path(), "-n3", "--quiet").exits(0).stderr, "");

    let mut cron = std::process::Command::new(env!("CARGO_BIN_EXE_zkstore"));
    cron.arg("purge").arg(dir.path()).arg("-n3").stdout(std::process::Stdio::null());
    assert_eq!(cron.output().unwrap().stderr, b"");
}
