use std::time::Duration;

use proptest::prelude::*;
use zkstore_fs::RealDisk;
use zkstore_restore::{Note, Options, Source};
use zkstore_retention::{Plan, Policy, Reason};
use zkstore_testkit::{History, Model, Style, seeded};

use crate::common::{damage, layout, names, reason, regular, time_of};

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn the_period_reaches_back_to_a_good_snapshot_before_its_start() {
    let (history, scratch) = regular(Style::STANDALONE);
    let plan_from = |index| {
        let now = time_of(&history, index) + DAY;
        Plan::new(&layout(&scratch), &Policy::default().keep_for(DAY), now).unwrap()
    };
    assert_eq!(
        names(plan_from(0x5f).deletions()),
        "snapshot.0 snapshot.10 snapshot.20 log.1 log.11"
    );
    assert_eq!(names(plan_from(0x20).deletions()), "snapshot.0 snapshot.10 log.1");
    assert_eq!(names(plan_from(0x1f).deletions()), "snapshot.0");
    assert_eq!(reason(&plan_from(0x1f), "snapshot.20"), Reason::InPeriod);
    damage(&scratch.file("snapshot.10"));
    assert_eq!(names(plan_from(0x1f).deletions()), "");
}

#[test]
fn a_period_longer_than_time_keeps_everything() {
    let (history, scratch) = regular(Style::STANDALONE);
    let policy = Policy::default().keep_for(Duration::MAX);
    let plan = Plan::new(&layout(&scratch), &policy, time_of(&history, 0)).unwrap();
    assert_eq!(names(plan.deletions()), "");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_moment_of_the_period_restores_exactly(
        seed: u64, digests: bool, epochs: bool, first in 30..100usize,
    ) {
        let history = History::random(seed, 100, Style { digests, epochs });
        let scratch = history.write_directory(12);
        let snapshots = layout(&scratch).list().unwrap().snapshots;
        let is_bare_end = |last| snapshots.iter().all(|snapshot| snapshot.zxid != last);
        let (policy, now) = (Policy::default().keep_for(DAY), time_of(&history, first) + DAY);
        Plan::new(&layout(&scratch), &policy, now).unwrap().carry_out(&RealDisk).unwrap();

        for expected in history.states[first..].iter().step_by(5) {
            let options = Options::default().at(expected.zxid);
            let restored = Source::Directory(layout(&scratch)).restore(&options).unwrap();
            prop_assert!(Model::of(&restored.tree) == *expected);
            // With no digests, nothing proves an epoch whole that ends with a log and with no snapshot.
            let is_inherent = |note: &Note| !digests && matches!(note, Note::UnprovenEpochEnd(last, _) if is_bare_end(*last));
            prop_assert!(restored.report.notes.iter().all(|note| !note.is_warning() || is_inherent(note)));
        }
    }
}
