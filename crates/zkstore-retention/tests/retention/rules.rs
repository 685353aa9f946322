use std::fs;
use std::time::SystemTime;

use zkstore_format::Limits;
use zkstore_retention::{Note, Plan, Policy, Reason};
use zkstore_testkit::{History, Scratch, Style, truncate};

use crate::common::{damage, layout, names, plan, reason, regular};

const BELOW_30: &str = "snapshot.0 snapshot.10 snapshot.20 log.1 log.11";
const BELOW_20: &str = "snapshot.0 snapshot.10 log.1";

fn directory() -> Scratch {
    regular(Style::STANDALONE).1
}

#[test]
fn a_healthy_directory_keeps_three_snapshots_and_the_log_before_them() {
    let scratch = directory();
    let before = scratch.contents();
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert!(plan.notes().is_empty());
    assert_eq!(scratch.contents(), before);
}

#[test]
#[cfg(feature = "gzip")]
fn compressed_snapshots_count() {
    let plan = plan(&Scratch::of_fixture("gzip"));
    assert_eq!(names(plan.deletions()), "snapshot.0.gz snapshot.29.gz log.1");
}

#[test]
fn strays_and_epoch_files_stay() {
    let scratch = directory();
    let strays = ["log.txt", "log.1.bak", "snapshot.5.tmp", "currentEpoch", "currentEpoch.tmp"];
    strays.iter().for_each(|name| fs::write(scratch.file(name), "1").unwrap());
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert_eq!(strays.map(|name| reason(&plan, name)), [Reason::NotData; 5]);
}

#[test]
fn damaged_snapshots_do_not_count() {
    let scratch = directory();
    damage(&scratch.file("snapshot.40"));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_20);
    assert_eq!(reason(&plan, "snapshot.40"), Reason::Damaged);
    assert!(matches!(plan.notes(), [Note::BadSnapshot(_)]));
}

#[test]
fn with_too_few_good_snapshots_nothing_goes() {
    let scratch = directory();
    ["0", "10", "20", "50"].iter().for_each(|id| damage(&scratch.file(&format!("snapshot.{id}"))));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), "");
    assert!(matches!(plan.notes().last(), Some(Note::TooFewGood(2))));
}

#[test]
fn fewer_snapshots_than_the_count_spare_the_logs_before_them_if_all_are_good() {
    let scratch = directory();
    scratch.snapshots()[..4].iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(names(plan(&scratch).deletions()), "log.1 log.11 log.21");
}

#[test]
fn without_a_snapshot_every_log_stays() {
    let scratch = directory();
    scratch.snapshots().iter().for_each(|path| fs::remove_file(path).unwrap());
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), "");
    assert!(matches!(plan.notes(), [Note::NoSnapshot]));
}

#[test]
fn a_snapshot_being_written_is_kept_without_a_warning() {
    let scratch = directory();
    truncate(&scratch.file("snapshot.50"), 40);
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_20);
    assert_eq!(reason(&plan, "snapshot.50"), Reason::Unfinished);
    assert!(!plan.notes().iter().any(Note::is_warning));
}

#[cfg(target_os = "linux")]
#[test]
fn a_snapshot_that_a_restart_cut_short_gets_no_warning_while_the_server_runs() {
    let scratch = directory();
    truncate(&scratch.file("snapshot.40"), 40);
    assert_eq!(reason(&plan(&scratch), "snapshot.40"), Reason::Damaged);

    let _server = fs::File::options().append(true).open(scratch.logs().pop().unwrap()).unwrap();
    let plan = plan(&scratch);
    assert_eq!(reason(&plan, "snapshot.40"), Reason::Unfinished);
    assert_eq!(plan.warnings().count(), 0);
}

#[test]
fn a_snapshot_that_cannot_be_read_is_not_called_damaged() {
    let scratch = directory();
    let mut limits = Limits::default();
    limits.path_bytes = 1;
    let policy = Policy::default().limits(limits);
    let plan = Plan::new(&layout(&scratch), &policy, SystemTime::now()).unwrap();
    assert_eq!(names(plan.deletions()), "");
    assert_eq!(reason(&plan, "snapshot.50"), Reason::Unreadable);
}

#[test]
fn sealed_snapshots_that_are_fuzzy_past_the_logs_do_not_count() {
    let (history, scratch) = regular(Style::STANDALONE);
    history.write_log(&scratch, 0x50..0x58);
    [0x51, 0x52, 0x53].iter().for_each(|&first| history.write_snapshot(&scratch, first, 0x60));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert_eq!(reason(&plan, "snapshot.52"), Reason::Uncovered);
}

#[test]
#[cfg(target_os = "linux")]
fn a_snapshot_ahead_of_the_logs_is_a_warning_only_once_the_server_has_stopped() {
    // It is fuzzy past the logs, or named after their end, or that and still being written.
    for (first, is_finished) in [(0x15, true), (0x1a, true), (0x1a, false)] {
        let (history, scratch) = (History::random(7, 0x20, Style::STANDALONE), Scratch::empty());
        [0, 0x10].iter().for_each(|&start| history.write_snapshot(&scratch, start, start));
        history.write_log(&scratch, 0..0x10);
        history.write_log(&scratch, 0x10..0x18);
        history.write_snapshot(&scratch, first, 0x20);
        if !is_finished {
            zkstore_testkit::truncate(&scratch.snapshots()[2], 40);
        }
        let warns = || plan(&scratch).notes().iter().any(Note::is_warning);
        assert!(warns());

        let _open = fs::File::options().append(true).open(scratch.file("log.11")).unwrap();
        assert!(!warns(), "{:?}", plan(&scratch).notes());
        assert_ne!(reason(&plan(&scratch), &format!("snapshot.{first:x}")), Reason::Counted);
        // No server mends a break.
        zkstore_testkit::flip_bit(&scratch.file("log.11"), 40, 0);
        assert!(warns());
    }
}

#[test]
fn a_break_that_no_older_file_gets_past_is_only_a_warning() {
    let scratch = directory();
    damage(&scratch.file("log.51"));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert!(matches!(plan.notes(), [Note::BrokenLogs(_)]));
}

#[test]
fn an_old_log_that_leads_past_a_break_is_kept_with_its_snapshot() {
    let (history, scratch) = regular(Style::STANDALONE);
    history.write_log(&scratch, 0x10..0x60);
    damage(&scratch.file("log.51"));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), "snapshot.0");
    assert_eq!(reason(&plan, "snapshot.10"), Reason::Fallback);
}

#[test]
fn a_gap_that_a_snapshot_covers_changes_nothing() {
    let scratch = directory();
    fs::remove_file(scratch.file("log.41")).unwrap();
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert!(matches!(plan.notes(), [Note::CoveredGap(_)]));
}

#[test]
fn a_log_with_an_old_name_and_new_content_stays() {
    let (history, scratch) = regular(Style::STANDALONE);
    history.write_log(&scratch, 0x58..0x60);
    history.write_log(&scratch, 0x50..0x58);
    fs::rename(scratch.file("log.59"), scratch.file("log.2")).unwrap();
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert_eq!(reason(&plan, "log.2"), Reason::Precaution);
    assert!(matches!(plan.notes(), [Note::NewerLog { zxid, .. }] if zxid.0 == 0x59));
}

#[test]
fn an_old_log_goes_only_if_its_content_can_be_dated() {
    let scratch = directory();
    damage(&scratch.file("log.11"));
    fs::write(scratch.file("log.2"), [0x55; 100]).unwrap();
    fs::create_dir(scratch.file("log.3")).unwrap();
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert!(matches!(plan.notes(), [Note::UndatedLog(_), Note::UndatedLog(_)]));
}

#[test]
fn the_snapshots_of_another_server_do_not_count() {
    let (_, scratch) = regular(Style::STANDALONE);
    let other = History::random(8, 0x60, Style::STANDALONE);
    // Exact and fuzzy ones, at every kind of transaction.
    (0x52..0x5e).for_each(|first| other.write_snapshot(&scratch, first, first + first % 3));
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert_eq!(reason(&plan, "snapshot.55"), Reason::Foreign);
    assert!(plan.notes().iter().all(|note| matches!(note, Note::ForeignSnapshot { .. })));
}

#[test]
fn two_files_of_one_zxid_count_once() {
    let scratch = directory();
    for twin in ["snapshot.50.gz", "snapshot.50.snappy"] {
        fs::copy(scratch.file("snapshot.50"), scratch.file(twin)).unwrap();
    }
    let plan = plan(&scratch);
    assert_eq!(names(plan.deletions()), BELOW_30);
    assert!(plan.notes().is_empty());
}

#[test]
fn the_files_stay_before_a_snapshot_that_replaced_a_part_of_the_tree() {
    let (old, scratch) = (History::random(7, 400, Style::STANDALONE), Scratch::empty());
    old.write_snapshot(&scratch, 0, 0);
    old.write_log(&scratch, 0..400);
    // The new leader had only the first half.
    let new = old.fork(200, 50, zkstore_format::Zxid::new(1, 1), History::START_TIME + 500_000);
    for start in (201..241).step_by(10) {
        new.write_snapshot(&scratch, start, start);
        new.write_log(&scratch, start..start + 10);
    }
    let plan = plan(&scratch);
    assert!(plan.notes().iter().any(|note| matches!(note, Note::Replaced { .. })));
    assert_eq!(names(plan.deletions()), "");
}
