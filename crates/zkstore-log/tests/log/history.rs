use std::fs;

use zkstore_format::{Op, Txn, Zxid};
use zkstore_fs::Layout;
use zkstore_log::{ErrorKind, Note, ReadOptions, last_logged_zxid};
use zkstore_testkit::{Scratch, flip_bit, log_bytes, overwrite};

use crate::{RECORD, plain, read_after, set, write_log};

const EPOCH_2: u64 = 2 << 32;

fn logs(ranges: &[(u64, u64)]) -> Scratch {
    let scratch = Scratch::empty();
    ranges.iter().for_each(|&(first, last)| write_log(&scratch, first..=last));
    scratch
}

#[track_caller]
fn assert_gap(scratch: &Scratch, lacking: u64, last_good: u64) {
    let error = read_after(scratch, 0).unwrap_err();
    assert!(
        matches!(error.kind, ErrorKind::Gap { missing, .. } if missing == Zxid(lacking)),
        "{error}"
    );
    assert_eq!(error.last_good, Some(Zxid(last_good)));
}

#[test]
fn reads_from_any_zxid_across_files_and_epochs() {
    let scratch = logs(&[(1, 4), (5, 9), (EPOCH_2 + 1, EPOCH_2 + 2)]);
    let all: Vec<u64> = (1..=9).chain([EPOCH_2 + 1, EPOCH_2 + 2]).collect();
    for (index, &zxid) in all.iter().enumerate() {
        assert_eq!(read_after(&scratch, zxid).unwrap(), (all[index + 1..].to_vec(), Vec::new()));
    }
    fs::write(scratch.file("log.200000003"), "").unwrap();
    let listing = Layout::new(scratch.path(), None).list().unwrap();
    assert_eq!(
        last_logged_zxid(&listing.logs, &ReadOptions::default()).unwrap(),
        Some(Zxid(EPOCH_2 + 2))
    );
}

#[test]
fn every_sign_of_a_gap_is_an_error() {
    assert_gap(&logs(&[(1, 4), (7, 9)]), 5, 4);
    assert_gap(&logs(&[(1, 4), (EPOCH_2 + 2, EPOCH_2 + 2)]), EPOCH_2 + 1, 4);
    for (witness, lacking) in [("snapshot.8", 8), ("log.5", 5)] {
        let scratch = logs(&[(1, 4), (EPOCH_2 + 1, EPOCH_2 + 1)]);
        fs::write(scratch.file(witness), "").unwrap();
        assert_gap(&scratch, lacking, 4);
    }
    let scratch = logs(&[(1, 4)]);
    fs::write(scratch.file("log.9"), "").unwrap();
    assert_gap(&scratch, 5, 4);
}

#[test]
fn overlapping_logs_must_agree() {
    let scratch = logs(&[(1, 6000), (4, 6002)]);
    let (zxids, notes) = read_after(&scratch, 0).unwrap();
    assert!(zxids.into_iter().eq(1..=6002));
    assert!(matches!(notes[..], [Note::Repeated { count: 5997, .. }]));

    fs::write(scratch.file("log.4"), log_bytes([plain(4), set(5, b"other")])).unwrap();
    assert!(matches!(read_after(&scratch, 0).unwrap_err().kind, ErrorKind::Conflict(Zxid(5))));
}

#[test]
fn an_error_that_repeats_a_zxid_never_hides_the_real_transaction() {
    let scratch = logs(&[(1, 4)]);
    fs::write(
        scratch.file("log.4"),
        log_bytes([Txn::new(plain(4).header, Op::Error { code: -5 }), plain(5)]),
    )
    .unwrap();
    let (zxids, notes) = read_after(&scratch, 3).unwrap();
    assert_eq!(zxids, [4, 5]);
    assert!(
        matches!(&notes[..], [Note::Repeated { location, .. }] if location.file.ends_with("log.4"))
    );
}

#[test]
fn damage_matters_only_in_what_is_asked_for() {
    for (damaged, byte) in (1..=5).flat_map(|zxid| (0..RECORD).map(move |byte| (zxid, byte))) {
        let scratch = logs(&[(1, 5)]);
        flip_bit(&scratch.file("log.1"), 16 + (damaged - 1) * RECORD + byte, 2);
        let (zxids, notes) = read_after(&scratch, damaged).unwrap();
        assert!(zxids.into_iter().eq(damaged + 1..=5) && notes[0].is_damage());
        assert_eq!(
            read_after(&scratch, damaged - 1).unwrap_err().last_good,
            Some(Zxid(damaged - 1))
        );
    }
    let scratch = logs(&[(1, 9)]);
    overwrite(&scratch.file("log.1"), 0, &[0; 200]);
    assert_eq!(read_after(&scratch, 3).unwrap().0.len(), 6);
    assert!(matches!(read_after(&scratch, 2).unwrap_err().kind, ErrorKind::Damaged(_)));
}

#[test]
fn damage_at_the_end_of_an_epoch_is_not_excused_by_the_next() {
    let scratch = logs(&[(1, 4), (EPOCH_2 + 1, EPOCH_2 + 1)]);
    flip_bit(&scratch.file("log.1"), 16 + 3 * RECORD + 20, 0);
    assert!(matches!(read_after(&scratch, 3).unwrap_err().kind, ErrorKind::Damaged(_)));
}
