use std::fs;
use std::sync::Arc;
use std::time::Duration;

use zkstore_mirror::{Error, Mirror};
use zkstore_testkit::SimDisk;

use crate::{EPOCH, PATIENCE, Stage, TODAY, failure_of};

impl Stage {
    fn simulate_disk(&mut self) -> SimDisk {
        let disk = SimDisk::new(self.dir.path());
        self.options.store.disk = Arc::new(disk.clone());
        disk
    }

    /// A mirror's directory with six snapshots, which ends after 120 transactions.
    fn with_old_files(seed: u64) -> Stage {
        let stage = Stage::new(seed, TODAY);
        stage.start().close().unwrap();
        for start in (0..120).step_by(20) {
            stage.history.write_snapshot(&stage.dir, start, start);
            stage.history.write_log(&stage.dir, start..start + 20);
        }
        stage
    }

    fn goes_on_from_120(&self, mirror: &Mirror) {
        let mut link = self.leader.accept(EPOCH);
        link.diff().inform(self.txns(119..130)).up_to_date();
        self.reaches(mirror, 130);
    }
}

#[test]
fn a_start_that_needs_room_purges_if_purges_are_on() {
    let mut stage = Stage::with_old_files(40);
    // The write that found the disk full. It must be set aside before the log can go on.
    let log = stage.dir.logs().pop().unwrap();
    fs::write(&log, [&fs::read(&log).unwrap()[..], b"\0\0\0\0\0\0\0\x01\0\0\x10\0torn"].concat())
        .unwrap();
    stage.simulate_disk().fill_up_until_purged();
    let refused = Mirror::start(stage.options.clone()).unwrap_err();
    assert!(matches!(refused, Error::Store(cause) if cause.is_disk_full()));
    assert_eq!(stage.dir.snapshots().len(), 6);

    stage.options.store.purge_interval = Duration::from_secs(3600);
    let mirror = stage.start();
    assert_eq!(stage.dir.snapshots().len(), 3);
    stage.goes_on_from_120(&mirror);
}

#[test]
fn a_write_that_finds_the_disk_full_is_followed_by_a_whole_purge() {
    let mut stage = Stage::with_old_files(41);
    let (disk, old_log) = (stage.simulate_disk(), stage.dir.logs().remove(0));
    let bytes = fs::read(&old_log).unwrap();
    stage.options.store.purge_interval = Duration::from_secs(3600);
    let mirror = stage.start();
    // The cleaner has had its run, and a file comes of age before the next.
    while stage.dir.logs().len() > 4 {
        std::thread::sleep(Duration::from_millis(2));
    }
    zkstore_fs::Disk::create(&disk, &old_log).unwrap().write_at(0, &bytes).unwrap();
    disk.fill_up_until_purged();
    let mut link = stage.leader.accept(EPOCH);
    link.diff().inform(stage.txns(119..130)).up_to_date();
    assert!(matches!(failure_of(&mirror), Error::Store(cause) if cause.is_disk_full()));
    drop(mirror);
    assert!(!old_log.exists());

    stage.goes_on_from_120(&stage.start());
}

#[test]
fn the_state_before_a_gap_is_kept_once_wherever_the_tries_fail() {
    let mut stage = Stage::new(6, TODAY);
    stage.following(100).0.close().unwrap();
    let later = (120..).find(|&count| stage.zxid(count).epoch() > stage.zxid(100).epoch()).unwrap();
    let copies = |stage: &Stage| {
        let entries = stage.dir.path().join("set-aside").read_dir().into_iter().flatten().flatten();
        let copies = entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with("bef"));
        Vec::from_iter(copies.map(|entry| entry.path()))
    };
    // Each try gets one call further than the one before, and they start over once there is a copy.
    let (mut calls, mut failures_after_copy) = (0, 0);
    loop {
        let (disk, mirror) = (stage.simulate_disk(), stage.start());
        disk.fail_calls(disk.calls() + calls..usize::MAX);
        let mut link = stage.leader.accept(EPOCH);
        link.snap(stage.zxid(later), &stage.history.states[later]).up_to_date();
        if mirror.wait_for(stage.zxid(later), PATIENCE).is_ok() {
            break stage.reaches(&mirror, later);
        }
        drop(mirror);
        failures_after_copy += copies(&stage).len();
        calls = if failures_after_copy == 1 { 0 } else { calls + 1 };
        assert!(copies(&stage).len() <= 1, "{:?}", copies(&stage));
    }
    assert!(failures_after_copy > 2);
    assert_eq!(copies(&stage).len(), 1);
}
