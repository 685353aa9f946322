use std::fs;

use zkstore_format::{Limits, frame};
use zkstore_fs::ReadMode;
use zkstore_log::{DamageKind, EndKind, ErrorKind, Event, ReadOptions, Segment};
use zkstore_testkit::{Scratch, log_bytes, overwrite};

use crate::{RECORD, plain, set};

/// The zxids of the valid records, and each end. Mapped and buffered reads must agree.
fn scan(bytes: &[u8]) -> (Vec<u64>, Vec<(u64, EndKind)>) {
    let scratch = Scratch::empty();
    fs::write(scratch.file("log.1"), bytes).unwrap();
    let [mapped, buffered] = [ReadMode::Mapped, ReadMode::Buffered].map(|mode| {
        let (mut zxids, mut ends) = (Vec::new(), Vec::new());
        for event in
            Segment::open(&scratch.file("log.1"), &ReadOptions::default().mode(mode)).unwrap()
        {
            match event.unwrap() {
                Event::Records(block) => {
                    zxids.extend(block.records().map(|record| record.zxid().0))
                }
                Event::End(end) => ends.push((end.location.offset, end.kind)),
            }
        }
        (zxids, ends)
    });
    assert_eq!(mapped, buffered);
    mapped
}

#[test]
fn no_cut_is_damage() {
    let log = log_bytes([1, 2].map(plain));
    for len in 0..=log.len() {
        for padding in [0, 5, 5000].into_iter().filter(|&padding| len >= 16 || padding == 0) {
            let (zxids, ends) = scan(&[&log[..len], &vec![0; padding]].concat());
            let whole = (len as u64).saturating_sub(16) / RECORD;
            assert_eq!(zxids.len() as u64, whole);
            let rest = &log[len.min(16 + (whole * RECORD) as usize)..len];
            match ends[..] {
                [(0, EndKind::NoHeader)] => assert!(len < 16),
                [(_, EndKind::Clean)] => assert!(rest.is_empty() && padding == 0),
                [(_, EndKind::Padding)] => assert!(rest.iter().all(|&byte| byte == 0)),
                [(_, EndKind::Torn { .. })] => assert!(rest.iter().any(|&byte| byte != 0)),
                _ => panic!("{ends:?} at {len}"),
            }
        }
    }
}

#[test]
fn every_flipped_bit_is_damage_of_the_right_kind() {
    let log = [log_bytes([1, 2, 3].map(plain)), vec![0; 300]].concat();
    for (at, bit) in (RECORD..3 * RECORD).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut log = log.clone();
        log[16 + at as usize] ^= 1 << bit;
        let (zxids, ends) = scan(&log);
        let (offset, EndKind::Damaged(damage)) = ends[0] else { panic!("{ends:?} at {at}") };
        let kind = match at % RECORD {
            8..12 => DamageKind::Length,
            63 => DamageKind::Marker,
            _ => DamageKind::Checksum,
        };
        assert_eq!(
            (offset, damage.kind, damage.len, damage.is_one_record),
            (16 + at / RECORD * RECORD, kind, RECORD, true)
        );
        assert_eq!(zxids, if at < 2 * RECORD { [1, 3] } else { [1, 2] });
    }
}

#[test]
fn zeros_before_data_are_damage_and_so_is_a_wiped_log() {
    let mut log = log_bytes((1..=4).map(plain));
    log[80..208].fill(0);
    let (zxids, ends) = scan(&log);
    assert_eq!(zxids, [1, 4]);
    assert!(matches!(ends[0], (80, EndKind::Damaged(damage)) if damage.kind == DamageKind::Zeros));
    assert!(matches!(scan(&[0; 4096]).1[..], [(0, EndKind::Damaged(_))]));
}

#[test]
fn a_record_stored_as_a_value_stays_data_in_a_torn_tail() {
    let mut value = Vec::new();
    frame::encode(&plain(3), &mut value);
    value.extend(b"and more of the value");
    let log = log_bytes([plain(1), set(2, &value)]);
    let (zxids, ends) = scan(&log[..log.len() - 12]);
    assert_eq!(zxids, [1]);
    assert!(matches!(ends[..], [(80, EndKind::Torn { .. })]));
}

#[test]
fn a_large_record_is_read_up_to_the_limit() {
    let log = log_bytes([plain(1), set(2, &vec![7; 3 << 20]), plain(3)]);
    assert_eq!(scan(&log).0, [1, 2, 3]);

    let scratch = Scratch::empty();
    fs::write(scratch.file("log.1"), log).unwrap();
    let mut limits = Limits::default();
    limits.record_bytes = 1 << 20;
    let mut segment =
        Segment::open(&scratch.file("log.1"), &ReadOptions::default().limits(limits)).unwrap();
    assert!(matches!(segment.nth(1).unwrap().unwrap_err().kind, ErrorKind::Unreadable(_)));
}

/// Checking each of these claims by reading it would take 40 GB of reads.
#[test]
fn many_false_claims_of_long_records_are_searched_past() {
    let claim = [&[0, 0, 0, 0, 0, 0, 0, 1][..], &(2i32 << 20).to_be_bytes()].concat();
    let mut log = [log_bytes([]), claim.repeat(20_000), vec![frame::END_MARKER; 3 << 20]].concat();
    frame::encode(&plain(9), &mut log);
    assert_eq!(scan(&log).0, [9]);
}

#[test]
fn a_growing_log_is_followed() {
    let (scratch, log) = (Scratch::empty(), log_bytes([1, 2].map(plain)));
    fs::write(scratch.file("log.1"), &log[..100]).unwrap();
    let mut segment =
        Segment::open(&scratch.file("log.1"), &ReadOptions::default().mode(ReadMode::Buffered))
            .unwrap();
    assert_eq!(segment.by_ref().count(), 2);
    overwrite(&scratch.file("log.1"), 0, &log);
    segment.refresh();
    assert!(
        matches!(segment.next(), Some(Ok(Event::Records(block))) if block.as_bytes() == &log[80..])
    );
}
