//! The real shipper, keeper and readers, overlapping on one bucket under a seeded scheduler.
//!
//! `ZKSTORE_SCHEDULES` sets how many schedules are played, from `ZKSTORE_FIRST_SCHEDULE` on.
//! `ZKSTORE_SCHEDULE` plays just that one, and
//! prints all that happens in it.
#![allow(clippy::unwrap_used)]

mod bucket;
mod cluster;
mod member;
mod promises;
mod scheduler;
mod story;
mod writer;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use promises::Reader;
use scheduler::Scheduler;
use story::Story;
use zkstore_archive::Format;

const FORMATS: [Format; 3] = [Format::Gzip, Format::Zstd, Format::ZstdAge];

/// In how many schedules each thing happened.
type Tally = Mutex<BTreeMap<&'static str, u64>>;

/// A simulation in which one of these never happens proves little.
const MUST_HAPPEN: [&str; 12] = [
    "an election's fork",
    "a gap",
    "a mended object",
    "a merge",
    "an expiry",
    "a rollback",
    "a second cluster",
    "a wrong clock",
    "writers that take turns",
    "format 1",
    "format 2",
    "encryption",
];

fn play(seed: u64, is_traced: bool, tally: &Tally) -> Option<String> {
    Scheduler::run(seed, is_traced, |scheduler| {
        let mut story = Story::begin(scheduler, FORMATS[seed as usize % FORMATS.len()]);
        let reader = Reader::start(&story);
        story.play(Story::check_safety);
        story.calm_down();
        story.check_safety();
        story.check_progress(&reader);
        story.check_drill();
        count(&story, tally);
    })
}

fn count(story: &Story, tally: &Tally) {
    use zkstore_archive::Notice::{Election, Gap, Mended};
    let (notices, contents) = (&story.sites[0].reports.lock().notices, story.bucket.contents());
    let has_key = |part: &str| contents.objects.keys().any(|key| key.contains(part));
    let happened = [
        notices.iter().any(|notice| matches!(notice, Election { .. })),
        notices.iter().any(|notice| matches!(notice, Gap { .. })),
        notices.iter().any(|notice| matches!(notice, Mended(_))),
        has_key("-2."),
        has_key("/expired/"),
        story.rollbacks > 0,
        story.sites.len() > 1,
        story.has_wrong_clock,
        !story.options.every.is_zero(),
        has_key(".gz"),
        has_key(".zst") && !has_key(".age"),
        has_key(".zst.age"),
    ];
    for (what, has_happened) in MUST_HAPPEN.into_iter().zip(happened) {
        *tally.lock().entry(what).or_default() += u64::from(has_happened);
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

#[test]
fn a_dropped_tail_under_the_key_of_a_deleted_log_is_no_history() {
    assert_eq!(play(3806, false, &Tally::default()), None);
}

#[test]
fn no_schedule_breaks_a_promise() {
    let (tally, failures) = (Tally::default(), Mutex::new(BTreeMap::new()));
    if let Some(seed) = setting("ZKSTORE_SCHEDULE") {
        return assert_eq!(play(seed, true, &tally), None);
    }
    let first = setting("ZKSTORE_FIRST_SCHEDULE").unwrap_or(0);
    let (count, next) = (setting("ZKSTORE_SCHEDULES").unwrap_or(900), AtomicU64::new(first));
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&seed| seed < first + count)
        {
            let failure = play(seed, false, &tally);
            failures.lock().extend(failure.map(|failure| (seed, failure)));
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let (tally, failures) = (tally.into_inner(), failures.into_inner());
    failures
        .iter()
        .for_each(|(seed, failure)| println!("schedule {seed}: {}", failure.replace('\n', " ")));
    println!(
        "{} of {count} schedules failed. Of the others, so many had {tally:#?}",
        failures.len()
    );
    assert!(failures.is_empty(), "ZKSTORE_SCHEDULE=N shows what happens in one");
    assert!(tally.values().all(|&schedules| schedules > 0));
}
