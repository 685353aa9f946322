use std::path::Path;
use std::{fs, io};

use tempfile::tempdir;
use zkstore::backup::{Error, Options, backup};
use zkstore::format::snapshot::{SnapshotDigest, Trailer};
use zkstore::fs::{Disk, DiskFile, Layout, RealDisk};
use zkstore::restore::Source;
use zkstore::retention::{Policy, purge};
use zkstore_testkit::{
    History, Model, Scratch, SimDisk, Style, fixture, flip_bit, snapshot_bytes, truncate,
};

use super::names_in;
use crate::run::{expected_state, zkstore};

#[test]
fn a_backup_restores_to_the_same_state() {
    for case in ["plain", "gzip", "snappy", "no-digest", "split-dirs"].map(fixture) {
        let new = tempdir().unwrap();
        let report = zkstore!("backup", case, "--out", new.path(), "--json").exits(0).json();
        let expected = expected_state(&case);
        assert!(zkstore!("export", new.path(), "--strict").json() == expected);
        assert_eq!(report[0]["digest"], expected[0]["digest"]);
        assert_eq!(names_in(new.path()).matches("snapshot").count(), 1);
    }
}

#[test]
fn it_has_the_epoch_files_and_no_padding_or_strays() {
    let (scratch, new) = (Scratch::of_fixture("plain"), tempdir().unwrap());
    for name in ["acceptedEpoch", "currentEpoch", "currentEpoch.tmp", "../myid", "log.1.bak"] {
        fs::write(scratch.file(name), "4").unwrap();
    }
    let before = scratch.contents();
    zkstore!("backup", scratch.path(), "--out", new.path()).exits(0).prints("Backed up zxid");
    let names =
        "acceptedEpoch currentEpoch currentEpoch.tmp log.122 log.14b snapshot.149 zkstore-origin";
    assert_eq!(names_in(new.path()), names);
    assert_eq!(fs::read(new.path().join("myid")).unwrap(), b"4");

    let copy = fs::read(new.path().join("version-2/log.14b")).unwrap();
    assert!(copy.ends_with(b"B") && before[&scratch.file("log.14b")].starts_with(&copy));
    assert_eq!(scratch.contents(), before);
    zkstore!("backup", scratch.path(), "--out", new.path()).exits(2).says("not empty");
}

#[test]
fn damage_that_loses_transactions_publishes_nothing() {
    let (scratch, parent) = (Scratch::of_fixture("plain"), tempdir().unwrap());
    flip_bit(&scratch.file("log.14b"), 40, 0);
    zkstore!("backup", scratch.path(), "--out", parent.path().join("new")).exits(1).says("log.14b");
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
}

#[test]
fn a_damaged_snapshot_is_passed_over() {
    let (scratch, new) = (Scratch::of_fixture("plain"), tempdir().unwrap());
    truncate(&scratch.file("snapshot.149"), 100);
    zkstore!("backup", scratch.path(), "--out", new.path()).exits(0).says("snapshot.149");
    assert!(zkstore!("export", new.path()).json() == expected_state(&fixture("plain")));
}

#[test]
fn a_copy_that_fails_its_proof_is_not_published() {
    let (scratch, new) = (Scratch::empty(), tempdir().unwrap());
    History::random(1, 40, Style::STANDALONE).write_snapshot(&scratch, 20, 20);
    History::random(2, 40, Style::STANDALONE).write_log(&scratch, 20..40);
    zkstore!("backup", scratch.path(), "--out", new.path()).exits(1).says("digest mismatch");
    assert_eq!(fs::read_dir(&new).unwrap().count(), 0);
    zkstore!("backup", scratch.path(), "--out", new.path(), "--ignore-digests").exits(0);
}

fn state_of(data_dir: &Path) -> Model {
    Model::of(&Source::open(data_dir, None).unwrap().restore(&Default::default()).unwrap().tree)
}

#[test]
fn after_a_crash_or_a_failed_write_it_is_whole_or_absent() {
    let source = Layout::discover(&fixture("tiny"), None).unwrap();
    let run = |failing| {
        let root = tempdir().unwrap();
        let disk = SimDisk::new(root.path());
        disk.fail_calls(failing);
        let made = backup(&disk, &source, &root.path().join("new"), &Options::default());
        (disk, root, made.map(drop))
    };
    let expected = state_of(&fixture("tiny"));
    let is_whole =
        |root: &Path| root.join("new").exists() && state_of(&root.join("new")) == expected;
    let is_safe = |root: &Path| is_whole(root) || !root.join("new").exists();

    let (disk, _root, _) = run(0..0);
    assert!((0..disk.now()).all(|moment| is_safe(disk.crash_image(moment, moment as u64).path())));
    assert!((0..8).all(|seed| is_whole(disk.crash_image(disk.now(), seed).path())));
    for call in 0..disk.calls() {
        let (_, root, made) = run(call..call + 1);
        assert!(matches!(made, Err(Error::Fs(_))) && is_safe(root.path()), "call {call}");
    }
}

#[test]
fn files_on_which_zookeeper_may_fail_become_one_exact_snapshot() {
    let names_missing_acl = |scratch: &Scratch| {
        let alone = Source::Snapshot(scratch.file("snapshot.a"))
            .restore(&zkstore::restore::Options::default().accept(zkstore::Certainty::Incomplete));
        alone.unwrap().tree.missing_acl_count() > 0
    };
    let mut fuzzy = (0..100).map(|seed| {
        let (history, scratch) = (History::random(seed, 60, Style::STANDALONE), Scratch::empty());
        history.write_snapshot(&scratch, 10, 50);
        history.write_log(&scratch, 0..60);
        (history, scratch)
    });
    let (history, scratch) = fuzzy.find(|(_, scratch)| names_missing_acl(scratch)).unwrap();
    let is_rewritten = || {
        let new = tempdir().unwrap();
        zkstore!("backup", scratch.path(), "--out", new.path()).exits(0).prints("exact snapshot");
        names_in(new.path()) == "snapshot.3c zkstore-origin"
            && state_of(new.path()) == *history.last()
    };
    assert!(is_rewritten());
    fs::remove_file(scratch.file("snapshot.a")).unwrap();
    assert!(is_rewritten());

    let (before, after) = (&history.states[10], &history.states[20]);
    let digest = Some(SnapshotDigest::new(before.zxid, before.digest()));
    let ahead_of_trailer =
        snapshot_bytes(after, &after.nodes, &Trailer { digest, last_zxid: None });
    fs::write(scratch.file("snapshot.a"), ahead_of_trailer).unwrap();
    assert!(!names_missing_acl(&scratch) && is_rewritten());
}

/// A disk that lets a server act on the source each time a backup has chosen its files.
struct Meddling<F>(F);

impl<F> std::fmt::Debug for Meddling<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Meddling")
    }
}

impl<F: Fn() + Send + Sync> Disk for Meddling<F> {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.0();
        RealDisk.create_dir(path)
    }
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        RealDisk.create(path)
    }
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        RealDisk.open(path)
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        RealDisk.rename(from, to)
    }
    fn remove(&self, path: &Path) -> io::Result<()> {
        RealDisk.remove(path)
    }
    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn it_starts_over_after_a_purge_or_an_election() {
    for is_election in [false, true] {
        let (history, scratch) = (History::random(3, 50, Style::STANDALONE), Scratch::empty());
        history.write_snapshot(&scratch, 0, 0);
        history.write_log(&scratch, 0..20);
        let (source, new) = (Layout::new(scratch.path(), None), tempdir().unwrap());
        let disk = Meddling(|| {
            history.write_log(&scratch, 20..50);
            if is_election {
                return fs::write(scratch.file("currentEpoch"), "2").unwrap();
            }
            [25, 30, 35].iter().for_each(|&at| history.write_snapshot(&scratch, at, at + 2));
            purge(&RealDisk, &source, &Policy::default()).unwrap();
        });
        backup(&disk, &source, new.path(), &Options::default()).unwrap();
        assert!(state_of(new.path()) == *history.last());
    }
}
