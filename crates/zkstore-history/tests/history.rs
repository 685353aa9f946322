//! The public interface, on directories that real servers wrote.
#![allow(clippy::unwrap_used)]

use std::fs;

use zkstore_format::Zxid;
use zkstore_fs::Layout;
use zkstore_history::{Exclusion, History};
use zkstore_log::ReadOptions;
use zkstore_testkit::{Scratch, fixture};

fn history(dir: &Scratch) -> History {
    History::new(&Layout::new(dir.path(), None).list().unwrap(), ReadOptions::default())
}

fn bring(case: &str, name: &str, dir: &Scratch, new_name: &str) {
    let bytes = fs::read(fixture(case).join("data/version-2").join(name)).unwrap();
    fs::write(dir.file(new_name), bytes).unwrap();
}

/// The zxids after `start`, and the error that ends them.
fn follow(history: &History, start: Zxid) -> (Vec<Zxid>, Option<String>) {
    let mut zxids = Vec::new();
    for stretch in history.read_after(start) {
        match stretch {
            Ok(stretch) => zxids.extend(stretch.block.records().map(|record| record.zxid())),
            Err(error) => return (zxids, Some(error.to_string())),
        }
    }
    (zxids, None)
}

/// As ZooKeeper's own reader lists them.
fn recorded(case: &str) -> Vec<Zxid> {
    let table = fs::read_to_string(fixture(case).join("txns.tsv")).unwrap();
    table.lines().filter_map(|line| line.split('\t').next()?.parse().ok()).collect()
}

#[test]
fn a_healthy_directory_reads_as_zookeeper_reads_it() {
    for case in ["plain", "standalone-3.4", "ensemble/member-1", "ensemble-3.4/member-3"] {
        let dir = Scratch::of_fixture(case);
        let history = history(&dir);
        assert_eq!(follow(&history, Zxid::ZERO), (recorded(case), None), "{case}");
        assert_eq!((history.left_out(), history.gaps(Zxid::ZERO)), (vec![], vec![]));
    }
}

#[test]
fn a_peers_logs_fill_a_gap_and_their_repeats_are_skipped() {
    let dir = Scratch::of_fixture("ensemble/member-2");
    assert!(follow(&history(&dir), Zxid::ZERO).1.unwrap().contains("gap"));
    for name in ["log.10000003f", "log.100000076", "log.10000009e", "log.200000001"] {
        bring("ensemble/member-1", name, &dir, name);
    }
    assert_eq!(follow(&history(&dir), Zxid::ZERO), (recorded("ensemble/member-1"), None));
}

#[test]
fn a_log_counts_by_its_content_and_not_by_its_name() {
    let dir = Scratch::of_fixture("plain");
    fs::rename(dir.file("log.94"), dir.file("log.2")).unwrap();
    assert_eq!(follow(&history(&dir), Zxid::ZERO), (recorded("plain"), None));
}

#[test]
fn another_clusters_log_is_left_out_and_named() {
    let dir = Scratch::of_fixture("plain");
    bring("gzip", "log.6b", &dir, "log.6b");
    let history = history(&dir);
    assert_eq!(follow(&history, Zxid::ZERO), (recorded("plain"), None));
    let [left_out] = &history.left_out()[..] else { panic!("{:?}", history.left_out()) };
    assert_eq!(
        (&*left_out.location.file, left_out.reason),
        (&*dir.file("log.6b"), Exclusion::Conflict(Zxid(0x6b)))
    );
}

#[test]
fn a_missing_log_ends_the_stream_with_an_error() {
    let dir = Scratch::of_fixture("plain");
    fs::remove_file(dir.file("log.94")).unwrap();
    let history = history(&dir);
    let (zxids, error) = follow(&history, Zxid::ZERO);
    assert_eq!(zxids.last(), Some(&Zxid(0x93)));
    assert!(error.unwrap().contains("lack 0x94"));
    let gaps = history.gaps(Zxid(0xbc)).into_iter().map(|gap| (gap.zxids, gap.is_covered));
    assert_eq!(Vec::from_iter(gaps), [(Zxid(0x94)..=Zxid(0xbc), true)]);
}
