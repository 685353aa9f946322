use std::fs;
use std::sync::Arc;
use std::time::Duration;

use zkstore_format::Zxid;
use zkstore_fs::{Layout, RealDisk};
use zkstore_log::{Bookmark, ErrorKind, LogWriter, ReadOptions, TailEvent, Tailer, WriteOptions};
use zkstore_testkit::{Scratch, flip_bit, log_bytes, records_in, truncate};

use crate::{RECORD, plain, set, write_log};

const EPOCH_1: u64 = 1 << 32;
const EPOCH_2: u64 = 2 << 32;

fn tail(scratch: &Scratch, after: impl Into<Bookmark>) -> Tailer {
    Tailer::new(Layout::new(scratch.path(), None), after, ReadOptions::default())
}

/// All that is new, as text.
fn news(tailer: &mut Tailer) -> String {
    let mut words = Vec::new();
    while let Some(event) = tailer.poll().unwrap() {
        match event {
            TailEvent::Records(block) => {
                words.extend(block.records().map(|record| format!("{:x}", record.zxid().0)))
            }
            TailEvent::Gap { after, resumes_at, .. } => {
                words.push(format!("gap({after},{resumes_at})"))
            }
            TailEvent::Rewind(zxid) => words.push(format!("rewind({zxid})")),
            other => panic!("{other:?}"),
        }
        assert!(words.len() < 10_000);
    }
    words.join(" ")
}

#[test]
fn it_follows_a_writer_across_rolls_and_purges() {
    let scratch = Scratch::empty();
    let mut tailer = tail(&scratch, Zxid::ZERO);
    let (dir, mut seen) = (scratch.file(""), Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut options = WriteOptions::default();
            (options.preallocation, options.force_sync, options.roll_at) =
                (4096, false, Some(9000));
            let mut log = LogWriter::new(Arc::new(RealDisk), &dir, Zxid::ZERO, options);
            for zxid in 1..=2000 {
                log.append(&set(zxid, &vec![7; zxid as usize % 300])).unwrap();
                log.commit().unwrap();
            }
        });
        while seen.len() < 2000 {
            let event = tailer.wait(Duration::from_secs(60)).unwrap();
            let Some(TailEvent::Records(block)) = event else { panic!("{event:?}") };
            seen.extend(block.records().map(|record| record.zxid().0));
            let logs = Layout::new(scratch.path(), None).list().unwrap().logs;
            for pair in
                logs.windows(2).filter(|pair| pair[1].zxid <= tailer.bookmark().zxid().next())
            {
                fs::remove_file(&pair[0].path).unwrap();
            }
        }
    });
    assert!(seen.into_iter().eq(1..=2000));
    assert_eq!(news(&mut tailer), "");
}

#[test]
fn it_waits_for_a_half_written_record_and_passes_a_torn_tail() {
    let scratch = Scratch::empty();
    let mut tailer = tail(&scratch, Zxid(1));
    write_log(&scratch, 1..=3);
    truncate(&scratch.file("log.1"), 16 + 2 * RECORD + 30);
    assert_eq!(news(&mut tailer), "2");
    write_log(&scratch, 1..=4);
    truncate(&scratch.file("log.1"), 16 + 3 * RECORD + 30);
    assert_eq!(news(&mut tailer), "3");
    write_log(&scratch, [EPOCH_1 + 1, EPOCH_2 + 1]);
    assert_eq!(news(&mut tailer), "100000001 200000001");
}

#[test]
fn what_was_purged_or_sent_as_a_snapshot_is_a_gap() {
    let scratch = Scratch::empty();
    write_log(&scratch, 7..=8);
    assert_eq!(news(&mut tail(&scratch, Zxid(6))), "7 8");
    let mut tailer = tail(&scratch, Zxid(3));
    assert_eq!(news(&mut tailer), "gap(0x3,0x7) 7 8");

    fs::write(scratch.file("snapshot.100000000"), "").unwrap();
    write_log(&scratch, [EPOCH_1 + 1, EPOCH_1 + 5]);
    let expected = "gap(0x8,0x100000001) 100000001 gap(0x100000001,0x100000005) 100000005";
    assert_eq!(news(&mut tailer), expected);

    // Nothing shows that an epoch ended where the bookmark is.
    let scratch = Scratch::empty();
    write_log(&scratch, [EPOCH_2 + 1]);
    assert_eq!(
        news(&mut tail(&scratch, Zxid(EPOCH_1 + 5))),
        "gap(0x100000005,0x200000001) 200000001"
    );
}

#[test]
fn a_truncation_is_a_rewind() {
    let scratch = Scratch::empty();
    write_log(&scratch, 1..=4);
    write_log(&scratch, 5..=6);
    let mut tailer = tail(&scratch, Zxid(3));
    assert_eq!(news(&mut tailer), "4 5 6");
    let bookmark: Bookmark = tailer.bookmark().to_string().parse().unwrap();

    fs::remove_file(scratch.file("log.5")).unwrap();
    write_log(&scratch, 1..=2);
    write_log(&scratch, [EPOCH_1 + 1]);
    assert_eq!(news(&mut tailer), "rewind(0x2) 100000001");
    assert_eq!(news(&mut tail(&scratch, bookmark)), "rewind(0x2) 100000001");
}

#[test]
fn a_history_that_has_grown_again_under_the_same_zxids_is_a_rewind() {
    let scratch = Scratch::empty();
    write_log(&scratch, 1..=4);
    let mut tailer = tail(&scratch, Zxid::ZERO);
    assert_eq!(news(&mut tailer), "1 2 3 4");
    let bookmark = tailer.bookmark();
    assert_eq!(news(&mut tail(&scratch, bookmark)), "");

    let again = [plain(1), plain(2), set(3, b"other"), set(4, b"other"), plain(5)];
    fs::write(scratch.file("log.1"), log_bytes(again)).unwrap();
    assert_eq!(news(&mut tailer), "rewind(0x2) 3 4 5");
    // A bookmark knows only its own record.
    assert_eq!(news(&mut tail(&scratch, bookmark)), "rewind(0x0) 1 2 3 4 5");
    fs::remove_file(scratch.file("log.1")).unwrap();
    assert_eq!(news(&mut tailer), "rewind(0x0)");
}

#[test]
fn damage_is_an_error_only_if_it_hides_something_new() {
    let scratch = Scratch::empty();
    write_log(&scratch, 1..=5);
    flip_bit(&scratch.file("log.1"), 16 + 2 * RECORD + 40, 0);
    assert_eq!(news(&mut tail(&scratch, Zxid(3))), "4 5");
    let mut tailer = tail(&scratch, Zxid::ZERO);
    assert!(matches!(tailer.poll(), Ok(Some(TailEvent::Records(_)))));
    for _ in 0..2 {
        let error = tailer.poll().unwrap_err();
        assert!(matches!(error.kind, ErrorKind::Damaged(_)) && error.last_good == Some(Zxid(2)));
    }
    write_log(&scratch, 1..=5);
    assert_eq!(news(&mut tailer), "3 4 5");
}

#[test]
fn it_gives_every_record_of_real_members() {
    for (member, gaps) in [
        ("ensemble/member-1", ""),
        // A leader sent these two a snapshot.
        ("ensemble/member-2", "gap(0x100000065,0x20000001d)"),
        ("ensemble-3.4/member-2", "gap(0x100000065,0x20000001c)"),
        // This one wrote snapshot.400000000 itself, but a leader could have sent it.
        ("ensemble/member-3", "gap(0x30000006e,0x400000001)"),
        ("ensemble-3.4/member-1", ""),
        ("ensemble-3.4/member-3", ""),
    ] {
        let scratch = Scratch::of_fixture(member);
        let records = scratch.logs().into_iter().flat_map(|log| records_in(&log));
        let logged: Vec<Zxid> = records.map(|(zxid, _)| zxid).collect();
        let told = news(&mut tail(&scratch, logged[0]));
        let (odd, zxids): (Vec<_>, Vec<_>) = told.split(' ').partition(|word| word.contains('('));
        assert!(zxids.iter().map(|zxid| zxid.parse::<Zxid>().unwrap()).eq(logged[1..].to_vec()));
        assert_eq!(odd.join(" "), gaps, "{member}");
    }
}

#[test]
fn a_rewind_between_two_logs_is_not_missed() {
    let scratch = Scratch::empty();
    write_log(&scratch, 1..=5);
    write_log(&scratch, 6..=7);
    let mut tailer = tail(&scratch, Zxid::ZERO);
    assert!(tailer.poll().unwrap().is_some() && tailer.bookmark().zxid() == Zxid(5));
    write_log(&scratch, 1..=3);
    fs::write(scratch.file("log.4"), log_bytes([set(4, b"other"), set(5, b"other")])).unwrap();
    assert_eq!(news(&mut tailer), "rewind(0x3) 4 5 6 7");
}
