use std::fs;

use proptest::prelude::*;
use zkstore_format::{Txn, TxnHeader, Zxid};
use zkstore_inspect::{
    ClockJump, Filter, Flaw, Mark, Moment, Scan, TimeError, moment_at, restorable_ranges,
};
use zkstore_restore::Options;
use zkstore_testkit::{History, Scratch, Style, seeded};

use crate::made::{epoch_without_its_end, open, three_logs, write_log};
use crate::scan::{drain, scan};

fn ask(scratch: &Scratch, time: i64) -> Result<Moment, TimeError> {
    moment_at(&open(scratch), time, &Options::default())
}

/// The moment, and whether it is certain.
fn found(scratch: &Scratch, time: i64) -> (Moment, bool) {
    match ask(scratch, time) {
        Err(TimeError::Damaged { before, .. }) => (before, false),
        moment => (moment.unwrap(), true),
    }
}

/// The zxids of `last`, `next` and `rival`, and whether it is certain.
fn moment(scratch: &Scratch, time: i64) -> ([Option<u64>; 3], bool) {
    let (moment, is_certain) = found(scratch, time);
    let zxid = |mark: Option<Mark>| Some(mark?.zxid.0);
    ([Some(moment.last), moment.next, moment.rival].map(zxid), is_certain)
}

#[test]
fn the_state_chosen_holds_nothing_stamped_later() {
    let (history, scratch) = (History::random(1, 6, Style::STANDALONE), Scratch::empty());
    let stamp = |(txn, time): (_, i64)| {
        let txn: Txn<'_> = txn;
        Txn { header: TxnHeader { time, ..txn.header }, ..txn }
    };
    write_log(&scratch, history.txns().zip([10, 20, 20, 40, 25, 50]).map(stamp));
    assert!(
        matches!(ask(&scratch, 9), Err(TimeError::BeforeLogs { first, .. }) if first.zxid.0 == 1)
    );
    assert!(
        matches!(ask(&scratch, i64::MAX), Err(TimeError::Future { last, .. }) if last.zxid.0 == 6)
    );
    assert_eq!(moment(&scratch, 20), ([Some(3), Some(4), None], true));
    assert_eq!(moment(&scratch, 30), ([Some(3), Some(4), Some(5)], true));
    assert_eq!(moment(&scratch, 99), ([Some(6), None, None], true));
}

#[test]
fn a_time_in_a_gap_or_past_lost_logs_is_uncertain() {
    let (history, scratch) = three_logs();
    let time = |index| history.txn(index).header.time;
    fs::remove_file(scratch.file("log.15")).unwrap();
    assert_eq!(moment(&scratch, time(30)), ([Some(20), Some(41), None], false));
    assert_eq!(moment(&scratch, time(45)), ([Some(46), Some(47), None], true));

    fs::remove_file(scratch.file("log.29")).unwrap();
    history.write_snapshot(&scratch, 50, 50);
    assert_eq!(moment(&scratch, time(30)), ([Some(20), None, None], false));
}

#[test]
fn a_time_past_the_logs_is_uncertain_if_a_fuzzy_snapshot_saw_more() {
    let (history, scratch) = three_logs();
    fs::remove_file(scratch.file("log.29")).unwrap();
    history.write_snapshot(&scratch, 40, 50);
    assert_eq!(moment(&scratch, history.txn(55).header.time), ([Some(40), None, None], false));
}

#[test]
fn the_end_of_an_epoch_is_proved_by_the_next_digest() {
    for digests in [true, false] {
        let (history, scratch, second) = epoch_without_its_end(digests);
        let judge = || {
            let time = history.txn(second - 1).header.time;
            let (moment, is_certain) = found(&scratch, time);
            (is_certain, moment.is_unproven)
        };
        assert_eq!(judge(), (!digests, !digests));
        history.write_log(&scratch, second - 5..second);
        assert_eq!(judge(), (true, !digests));
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_ranges_are_what_restores(seed: u64, purged in 0..3usize, lost in 0..8usize) {
        let history = History::random(seed, 120, Style::STANDALONE);
        let scratch = history.write_directory(20);
        let (logs, snapshots) = (scratch.logs(), scratch.snapshots());
        let gone = snapshots[..purged].iter().chain(&logs[..purged / 2]).chain(logs.get(lost + 1));
        gone.for_each(|file| fs::remove_file(file).unwrap());

        let (source, options) = (open(&scratch), Options::default());
        let ranges = restorable_ranges(&source, &options).unwrap();
        let names: Vec<Zxid> = source.list().unwrap().snapshots.iter().map(|s| s.zxid).collect();
        for zxid in history.txns().map(|txn| txn.header.zxid) {
            let is_listed = ranges.iter().any(|r| (r.start().zxid..=r.end().zxid).contains(&zxid));
            let restores = source.restore(&options.at(zxid)).is_ok();
            // An exact snapshot restores by itself, with no transaction to give it a time.
            prop_assert!(is_listed == restores || (restores && names.contains(&zxid)), "{zxid}");
        }
    }
}

const HOUR: i64 = 3_600_000;
const YEAR: i64 = 8760 * HOUR;

/// Writes a log with these stamps, counted from the start of the tests' time, from the zxid `first` on.
fn write_stamps(scratch: &Scratch, first: usize, stamps: &[i64]) {
    let history = History::random(1, 20, Style::STANDALONE);
    let stamped = history.txns().skip(first - 1).zip(stamps).map(|(txn, time)| Txn {
        header: TxnHeader { time: History::START_TIME + time, ..txn.header },
        ..txn
    });
    write_log(scratch, stamped);
}

fn period(scratch: &Scratch, since: Option<i64>, until: Option<i64>) -> Scan {
    let [since, until] = [since, until].map(|time| Some(History::START_TIME + time?));
    scan(scratch, Filter::default().times(since, until))
}

#[test]
fn a_wrong_stamp_moves_no_moment() {
    let scratch = Scratch::empty();
    write_stamps(&scratch, 1, &[0, YEAR, HOUR, 2 * HOUR, 3 * HOUR, -YEAR, 4 * HOUR]);
    let found = ask(&scratch, History::START_TIME + 2 * HOUR).unwrap();
    let rivals = found.rival.iter().chain(&found.more_rivals).map(|rival| rival.zxid.0);
    assert_eq!((found.last.zxid.0, Vec::from_iter(rivals)), (4, vec![1, 6]));
    assert!(matches!(found.jump, Some(ClockJump::Back { after: Zxid(2), .. })));
}

#[test]
fn a_period_is_the_history_between_its_times_with_one_warning() {
    let scratch = Scratch::empty();
    write_stamps(&scratch, 1, &[0, YEAR, HOUR, 2 * HOUR, -YEAR, 3 * HOUR, 4 * HOUR]);
    for (since, until, expected) in [
        (Some(2 * HOUR), Some(3 * HOUR), 4..=6),
        (Some(4 * HOUR), None, 7..=7),
        (None, Some(HOUR), 1..=3),
        (Some(-2 * YEAR), None, 1..=7),
    ] {
        let (zxids, flaws) = drain(&mut period(&scratch, since, until));
        assert_eq!(zxids, Vec::from_iter(expected));
        assert!(matches!(flaws[..], [Flaw::ClockJumped { .. }]), "{flaws:?}");
        assert!(!flaws[0].is_damage());
    }
    assert!(drain(&mut period(&scratch, None, None)).1.is_empty());
}

#[test]
fn a_small_step_back_inside_a_period_is_no_jump() {
    let scratch = Scratch::empty();
    write_stamps(&scratch, 1, &[0, 1000, 2000, 1500, 3000, 4000]);
    let (zxids, flaws) = drain(&mut period(&scratch, Some(1000), Some(3000)));
    assert!(zxids == [2, 3, 4, 5] && flaws.is_empty(), "{zxids:?} {flaws:?}");
}

#[test]
fn a_period_reports_what_is_missing_at_its_bounds() {
    let scratch = Scratch::empty();
    write_stamps(&scratch, 3, &[30, 40]);
    write_stamps(&scratch, 8, &[80, 90]);
    let flaws = |since, until| drain(&mut period(&scratch, since, until)).1;
    assert!(matches!(flaws(Some(50), Some(60))[..], [Flaw::Gap { .. }]));
    assert!(matches!(flaws(Some(80), None)[..], [Flaw::Gap { .. }]));
    assert!(matches!(flaws(Some(10), Some(30))[..], [Flaw::StartsLate { .. }]));
    assert!(matches!(flaws(None, Some(10))[..], [Flaw::StartsLate { .. }]));
    assert!(matches!(flaws(Some(81), Some(99))[..], [Flaw::EndsEarly { .. }]));
    assert!(matches!(flaws(Some(99), None)[..], [Flaw::EndsEarly { .. }]));
    assert!(flaws(Some(30), Some(39)).is_empty() && flaws(Some(81), Some(90)).is_empty());
}

#[test]
fn a_period_that_is_followed_opens_once_and_keeps_a_wrong_stamp() {
    let scratch = Scratch::empty();
    write_stamps(&scratch, 1, &[0, HOUR]);
    let mut scan = period(&scratch, Some(3 * HOUR), Some(5 * HOUR)).follow();
    assert!(drain(&mut scan).0.is_empty());
    write_stamps(&scratch, 3, &[2 * HOUR, 3 * HOUR, -YEAR, 4 * HOUR, -YEAR, 6 * HOUR]);
    let (zxids, flaws) = drain(&mut scan);
    assert_eq!(zxids, [4, 5, 6, 7]);
    assert!(matches!(flaws[..], [Flaw::ClockJumped { .. }]), "{flaws:?}");
}
