//! Files that are written to while a restore has them mapped.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::SystemTime;

use zkstore_format::{Op, SetData, Txn, TxnHeader, Zxid};
use zkstore_fs::{Layout, ReadMode};
use zkstore_restore::{Error, Listener, Options, Phase, Progress, Restored, restore};
use zkstore_testkit::{Model, Scratch, log_bytes};

/// Acts once, when the first block of a phase has been verified and is about to be used.
struct Meddler<F>(Phase, Option<F>);

impl<F: FnOnce()> Listener for Meddler<F> {
    fn progress(&mut self, progress: Progress) {
        self.1.take_if(|_| progress.phase == self.0).into_iter().for_each(|meddle| meddle());
    }
}

fn restore_while(dir: &Scratch, phase: Phase, meddle: impl FnOnce()) -> Result<Restored, Error> {
    let mut meddler = Meddler(phase, Some(meddle));
    let options = Options::default().read_mode(ReadMode::Mapped);
    // A `Source` would start over, and hide what the first attempt has noticed.
    let outcome = restore(&Layout::new(dir.path(), None).list().unwrap(), &options, &mut meddler);
    assert!(meddler.1.is_none());
    outcome
}

fn log_of(values: &[&[u8]]) -> Vec<u8> {
    log_bytes((1..).zip(values).map(|(version, &value)| {
        let header = TxnHeader { zxid: Zxid(version as u64), ..TxnHeader::default() };
        Txn::new(header, Op::SetData(SetData { path: b"/", data: Some(value), version }))
    }))
}

#[test]
fn a_log_may_grow_but_not_be_overwritten_with_other_sound_records() {
    let restore_with = |later: &[&[u8]]| {
        let dir = Scratch::empty();
        let log = File::create(dir.file("log.1")).unwrap();
        log.write_all_at(&log_of(&[b"one", b"two"]), 0).unwrap();
        log.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        restore_while(&dir, Phase::Replaying, || log.write_all_at(&log_of(later), 0).unwrap())
    };
    assert!(restore_with(&[b"one", b"two", b"more"]).unwrap().tree.zxid() >= Zxid(2));
    let error = restore_with(&[b"one", b"TWO"]).unwrap_err().to_string();
    assert!(error.contains("log.1") && error.contains("changed while it was read"), "{error}");
}

#[test]
fn a_snapshot_that_is_only_touched_is_still_used() {
    let dir = Scratch::of_fixture("plain");
    let expected = restore_while(&dir, Phase::Loading, || {}).unwrap();
    let newest = File::open(dir.snapshots().pop().unwrap()).unwrap();
    let touch = || newest.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let restored = restore_while(&dir, Phase::Loading, touch).unwrap();
    assert!(restored.report.skipped.is_empty());
    assert!(Model::of(&restored.tree) == Model::of(&expected.tree));
}
