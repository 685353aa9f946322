use std::fs;

use zkstore_fs::{Layout, RealDisk};
use zkstore_restore::Options;
use zkstore_retention::{Error, Policy, purge};
use zkstore_testkit::{Scratch, SimDisk, Style, truncate};

use crate::common::{layout, names, plan, regular, state};

fn directory() -> Scratch {
    regular(Style::STANDALONE).1
}

#[test]
fn the_kept_snapshots_are_durable_before_anything_goes() {
    let scratch = directory();
    let disk = SimDisk::new(scratch.path());
    purge(&disk, &layout(&scratch), &Policy::default()).unwrap();
    let first = ["snapshot.50", "snapshot.40", "snapshot.30", ""].map(|name| scratch.file(name));
    assert_eq!(disk.syncs()[..4], first.into_iter().enumerate().collect::<Vec<_>>());
}

#[test]
fn no_crash_leaves_a_snapshot_without_its_logs() {
    let (history, scratch) = regular(Style::STANDALONE);
    let disk = SimDisk::new(scratch.path());
    purge(&disk, &layout(&scratch), &Policy::default()).unwrap();
    for (moment, seed) in (0..=disk.now()).flat_map(|moment| [(moment, 1), (moment, 2)]) {
        let image = disk.crash_image(moment, seed);
        let snapshots = Layout::new(image.path(), None).list().unwrap().snapshots;
        snapshots[1..].iter().for_each(|newer| fs::remove_file(&newer.path).unwrap());
        assert!(state(image.path(), Options::default()).as_ref() == Some(history.last()));
    }
}

#[test]
fn any_one_failure_is_reported_and_leaves_every_snapshot_its_logs() {
    let (history, scratch) = regular(Style::STANDALONE);
    let name_of = |path: &std::path::Path| path.file_name().unwrap().to_owned();
    let all_logs = Vec::from_iter(scratch.logs().iter().map(|log| name_of(log)));
    let (clean, mut removed) = (SimDisk::new(scratch.path()), Vec::new());
    purge(&clean, &layout(&scratch), &Policy::default()).unwrap();
    for call in 0..clean.calls() {
        let scratch = directory();
        let disk = SimDisk::new(scratch.path());
        disk.fail_calls(call..call + 1);
        let outcome = purge(&disk, &layout(&scratch), &Policy::default()).unwrap();
        assert_eq!(outcome.failures.len(), 1);
        assert_eq!(scratch.contents().len(), 12 - outcome.removed.len());
        removed.push(outcome.removed.len());
        let logs = scratch.logs();
        assert!(all_logs.ends_with(&Vec::from_iter(logs.iter().map(|log| name_of(log)))));
        // A power cut would bring back a snapshot whose delete was not synced.
        let image = disk.crash_image(disk.now(), 1);
        let snapshots = Layout::new(image.path(), None).list().unwrap().snapshots;
        snapshots[1..].iter().for_each(|newer| fs::remove_file(&newer.path).unwrap());
        assert!(state(image.path(), Options::default()).as_ref() == Some(history.last()));
    }
    // Seven calls secure what is kept. Then three snapshots go, and two logs, each with a sync.
    assert_eq!(removed, [5, 5, 5, 5, 5, 5, 5, 2, 2, 2, 3, 3, 4, 5]);
}

#[test]
fn nothing_goes_if_no_kept_snapshot_can_be_synced() {
    let scratch = directory();
    let disk = SimDisk::new(scratch.path());
    disk.fail_calls(0..3);
    assert!(matches!(purge(&disk, &layout(&scratch), &Policy::default()), Err(Error::Fs(_))));
    assert_eq!(scratch.contents().len(), 12);
}

#[test]
fn a_plan_whose_snapshots_have_gone_is_refused() {
    let scratch = directory();
    let plan = plan(&scratch);
    fs::remove_file(scratch.file("snapshot.30")).unwrap();
    assert!(matches!(plan.carry_out(&RealDisk), Err(Error::Changed(_))));
    assert_eq!(scratch.contents().len(), 11);
}

#[test]
fn two_purges_at_once_do_not_fail_each_other() {
    let scratch = directory();
    let (first, second) = (plan(&scratch), plan(&scratch));
    assert_eq!(first.carry_out(&RealDisk).unwrap().removed.len(), 5);
    let outcome = second.carry_out(&RealDisk).unwrap();
    assert_eq!((names(&outcome.removed).as_str(), outcome.failures.len()), ("", 0));
}

#[test]
#[cfg(target_os = "linux")]
fn padding_and_linked_files_free_no_space() {
    let scratch = directory();
    truncate(&scratch.file("log.1"), 64 << 20);
    fs::hard_link(scratch.file("snapshot.0"), scratch.path().join("kept")).unwrap();
    let outcome = plan(&scratch).carry_out(&RealDisk).unwrap();
    assert_eq!(outcome.removed[0].bytes, 0);
    assert!((1..1 << 20).contains(&outcome.freed_bytes()));
}
