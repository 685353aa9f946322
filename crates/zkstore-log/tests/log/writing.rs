use std::fs;
use std::sync::Arc;

use zkstore_format::Zxid;
use zkstore_fs::{Layout, RealDisk};
use zkstore_log::{ErrorKind, LogWriter, WriteOptions, is_power_cut, truncate_after};
use zkstore_testkit::{Scratch, SimDisk, flip_bit, log_bytes, overwrite};

use crate::{RECORD, plain, read_after, set, write_log};

fn writer(scratch: &Scratch, configure: impl FnOnce(&mut WriteOptions)) -> (LogWriter, SimDisk) {
    let (disk, mut options) = (SimDisk::new(scratch.path()), WriteOptions::default());
    options.preallocation = 1024;
    configure(&mut options);
    (LogWriter::new(Arc::new(disk.clone()), &scratch.file(""), Zxid::ZERO, options), disk)
}

#[test]
fn padding_never_touches_a_record_larger_than_its_step() {
    let (scratch, large) = (Scratch::empty(), vec![7; 20_000]);
    let (mut log, _) = writer(&scratch, |_| {});
    let txns = [plain(1), set(2, &large), plain(3), set(4, &large)];
    for txn in &txns {
        log.append(txn).unwrap();
        log.commit().unwrap();
    }
    let (bytes, expected) = (fs::read(scratch.file("log.1")).unwrap(), log_bytes(txns));
    let (records, padding) = bytes.split_at(expected.len());
    assert_eq!(records, expected);
    assert!(padding.len() >= 4096 && padding.iter().all(|&byte| byte == 0));
}

#[test]
fn a_refused_transaction_leaves_no_trace() {
    let scratch = Scratch::empty();
    let (mut log, _) = writer(&scratch, |_| {});
    assert!(matches!(
        log.append(&set(1, &vec![0; 1_050_000])).unwrap_err().kind,
        ErrorKind::TooLarge(_)
    ));
    log.append(&plain(1)).unwrap();
    for zxid in [1, 3, 1 << 32] {
        assert!(matches!(log.append(&plain(zxid)).unwrap_err().kind, ErrorKind::NotNext(_)));
    }
    log.append(&plain(1 << 32 | 1)).unwrap();
    log.commit().unwrap();
    assert_eq!(read_after(&scratch, 0).unwrap(), (vec![1, 1 << 32 | 1], Vec::new()));
}

#[test]
fn rolls_by_size_and_then_syncs_even_without_force_sync() {
    let scratch = Scratch::empty();
    let (mut log, disk) = writer(&scratch, |options| {
        (options.roll_at, options.force_sync) = (Some(3 * RECORD), false)
    });
    for zxid in 1..=7 {
        log.append(&plain(zxid)).unwrap();
        log.commit().unwrap();
    }
    assert_eq!(scratch.logs(), ["log.1", "log.4", "log.7"].map(|name| scratch.file(name)));
    let synced: Vec<_> = disk.syncs().into_iter().map(|(_, path)| path).collect();
    assert_eq!(synced, ["log.1", "", "log.4", ""].map(|name| scratch.file(name)));
}

#[test]
fn a_failure_poisons_it_and_no_file_is_written_over() {
    let scratch = Scratch::empty();
    write_log(&scratch, [1]);
    let before = scratch.contents();
    let (mut log, _) = writer(&scratch, |_| {});
    log.append(&set(1, b"other")).unwrap();
    assert!(matches!(log.commit().unwrap_err().kind, ErrorKind::Fs(_)));
    assert!(matches!(log.commit().unwrap_err().kind, ErrorKind::Poisoned));
    assert!(matches!(log.append(&plain(2)).unwrap_err().kind, ErrorKind::Poisoned));
    assert_eq!(scratch.contents(), before);
}

#[test]
fn a_power_cut_in_a_huge_record_is_always_recognised() {
    let (scratch, huge) = (Scratch::empty(), vec![7; 2_500_000]);
    let (mut log, disk) = writer(&scratch, |options| options.largest_record = usize::MAX);
    log.append(&set(1, &huge)).unwrap();
    log.commit().unwrap();
    let mut damaged = 0;
    for (moment, seed) in (0..disk.now()).flat_map(|moment| (0..4).map(move |seed| (moment, seed)))
    {
        let root = disk.crash_image(moment, seed);
        let image = Scratch::copy_of(root.path());
        if let Err(error) = read_after(&image, 0) {
            assert!(
                is_power_cut(&error.location.unwrap()).unwrap(),
                "moment {moment}, seed {seed}"
            );
            damaged += 1;
        }
    }
    assert!(damaged > 0);
}

#[test]
fn other_damage_is_no_power_cut() {
    let damaged = |records: u64, damage: fn(&std::path::Path)| {
        let scratch = Scratch::empty();
        write_log(&scratch, 1..=records);
        damage(&scratch.file("log.1"));
        is_power_cut(&read_after(&scratch, 0).unwrap_err().location.unwrap()).unwrap()
    };
    assert!(damaged(100, |log| overwrite(log, 1024, &[0; 512])));
    assert!(!damaged(20_000, |log| overwrite(log, 1024, &[0; 512])));
    assert!(!damaged(100, |log| overwrite(log, 1024, &[0; 300])));
    assert!(!damaged(20_000, |log| fs::write(log, vec![0; 2 << 20]).unwrap()));
    assert!(!damaged(100, |log| flip_bit(log, 1024, 0)));
}

#[test]
fn truncation_keeps_exactly_the_records_up_to_a_zxid() {
    for zxid in 0..=9 {
        let scratch = Scratch::empty();
        [1..=4, 3..=5, 6..=8].into_iter().for_each(|zxids| write_log(&scratch, zxids));
        truncate_after(&RealDisk, &Layout::new(scratch.path(), None), Zxid(zxid)).unwrap();
        assert!(read_after(&scratch, 0).unwrap().0.into_iter().eq(1..=zxid.min(8)));
    }
}

#[test]
fn truncation_is_refused_if_a_snapshot_would_bring_the_transactions_back() {
    let (scratch, apart) = (Scratch::empty(), Scratch::empty());
    write_log(&scratch, 1..=8);
    fs::write(apart.file("snapshot.5"), "").unwrap();
    let layout = Layout::new(apart.path(), Some(scratch.path()));
    let error = truncate_after(&RealDisk, &layout, Zxid(4)).unwrap_err();
    assert!(matches!(error.kind, ErrorKind::LaterSnapshot(_)), "{error}");
    assert_eq!(read_after(&scratch, 0).unwrap().0.len(), 8);
    truncate_after(&RealDisk, &layout, Zxid(5)).unwrap();
    assert_eq!(read_after(&scratch, 0).unwrap().0.len(), 5);
}
