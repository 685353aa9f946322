//! The rule for where a time falls.

use proptest::collection::vec;
use proptest::prelude::*;
use zkstore_format::{TxnHeader, Zxid};
use zkstore_log::{ClockJump, TimePlace, TimeSearch};
use zkstore_testkit::seeded;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const YEAR: i64 = 8760 * HOUR;
const NOW: i64 = 1000 * HOUR;

fn stamped(zxid: u64, time: i64) -> TxnHeader {
    TxnHeader { zxid: Zxid(zxid), time, ..TxnHeader::default() }
}

/// The transactions have the zxids 1, 2 and so on.
fn place(stamps: &[i64], time: i64) -> TimePlace {
    let mut search = TimeSearch::new(time);
    (1..).zip(stamps).for_each(|(zxid, &time)| search.meet(stamped(zxid, time)));
    search.finish(NOW)
}

/// How many transactions come before the time.
fn count(place: &TimePlace) -> usize {
    place.last.map_or(0, |last| last.zxid.0 as usize)
}

#[test]
fn the_ends_of_the_logs_are_crossings() {
    assert_eq!(place(&[], 5), TimePlace::default());
    assert_eq!(count(&place(&[HOUR, -YEAR, 2 * HOUR], 0)), 0);
    assert_eq!(count(&place(&[YEAR, HOUR, 2 * HOUR], HOUR)), 2);
    assert_eq!(count(&place(&[0, YEAR, HOUR], 5 * HOUR)), 3);
    assert_eq!(count(&place(&[0, HOUR, 2 * HOUR, -YEAR], HOUR)), 2);
    assert_eq!(count(&place(&[i64::MIN, i64::MAX, i64::MIN], 0)), 3);
}

#[test]
fn steps_of_up_to_a_minute_are_equal_and_the_first_wins() {
    assert_eq!(count(&place(&[0, MINUTE, 0, 1], 0)), 1);
    let later = place(&[0, MINUTE + 1, 0, 1], 0);
    assert_eq!((count(&later), later.rivals[0].zxid), (3, Zxid(1)));
}

#[test]
fn a_small_step_back_matters_only_inside_its_overlap() {
    let stamps = [0, 1000, 2000, 1500, 2500];
    for time in -100..3000 {
        assert_eq!(place(&stamps, time).jump.is_some(), (1500..2000).contains(&time), "{time}");
    }
}

#[test]
fn a_clock_that_stays_ahead_is_reported() {
    let jump = place(&[0, NOW + YEAR], NOW).jump.unwrap();
    assert!(matches!(jump, ClockJump::Ahead { at: Zxid(2), .. }));
    assert!(jump.to_string().contains("365 days in the future"), "{jump}");
    assert_eq!(place(&[0, NOW + MINUTE], NOW).jump, None);
}

#[test]
fn a_repeated_zxid_is_no_step_back() {
    let mut search = TimeSearch::new(15);
    for zxid in [1, 2, 1, 2, 3] {
        search.meet(stamped(zxid, 10 * zxid as i64));
    }
    assert_eq!(search.finish(NOW), place(&[10, 20, 30], 15));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_first_of_the_smallest_crossings_wins(
        stamps in vec((0..20i64).prop_map(|step| step * MINUTE / 4), 1..14),
        time in -MINUTE..6 * MINUTE,
    ) {
        let step = |index: usize| {
            let (last, next) = (index.checked_sub(1).map(|last| stamps[last]), stamps.get(index).copied());
            let crosses = last.is_none_or(|last| last <= time) && next.is_none_or(|next| next > time);
            crosses.then(|| ((next.unwrap_or(time) - last.unwrap_or(time)).max(MINUTE), index))
        };
        let mut crossings = Vec::from_iter((0..=stamps.len()).filter_map(step));
        crossings.sort_unstable();

        let found = place(&stamps, time);
        prop_assert_eq!(count(&found), crossings[0].1);
        prop_assert_eq!(found.next.map(|next| next.time), stamps.get(crossings[0].1).copied());
        let others = crossings[1..].iter().map(|&(_, index)| index as u64).filter(|&zxid| zxid > 0);
        prop_assert!(found.rivals.iter().map(|rival| rival.zxid.0).eq(others));
        prop_assert_eq!(found.jump.is_some(), crossings.len() > 1);
    }

    #[test]
    fn a_burst_of_stamps_that_are_a_year_off_moves_no_true_transaction_across_the_time(
        gaps in vec(prop_oneof![0..100i64, 0..10 * HOUR], 1..40),
        (start, length, is_ahead) in (0..40usize, 1..10usize, any::<bool>()),
        time in -HOUR..200 * HOUR,
    ) {
        let sum = |time: &mut i64, gap: &i64| { *time += gap; Some(*time) };
        let truth = Vec::from_iter(gaps.iter().scan(0, sum));
        let (burst, mut stamps) = (start..start + length, truth.clone());
        for stamp in stamps.iter_mut().skip(start).take(length) {
            *stamp += if is_ahead { YEAR } else { -YEAR };
        }
        let before = count(&place(&stamps, time));
        for (index, &stamp) in truth.iter().enumerate().filter(|(index, _)| !burst.contains(index)) {
            prop_assert_eq!(index < before, stamp <= time, "transaction {}", index);
        }
    }
}
