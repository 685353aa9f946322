use zkstore_format::{FileHeader, Op, Txn, TxnHeader, Zxid};
use zkstore_inspect::{Entry, Error, Filter, Scan, Stats, Tally, Weight};
use zkstore_restore::Options;
use zkstore_testkit::{Scratch, log_bytes};

use crate::made::{open, three_logs, write_log};

fn stats(scratch: &Scratch) -> Stats {
    let mut stats = Stats::new(2);
    let mut scan = Scan::new(&open(scratch), Filter::default(), &Options::default()).unwrap();
    let outcome = scan.read(|entry| {
        if let Entry::Txn(txn, record) = entry {
            stats.add(txn, record);
        }
        Ok::<_, Error>(())
    });
    outcome.map(|()| stats).unwrap()
}

fn deletes(items: &[(&str, i64)]) -> Stats {
    let scratch = Scratch::empty();
    let txns = (1..).zip(items).map(|(zxid, &(path, time))| {
        let header = TxnHeader { zxid: Zxid(zxid), time, ..TxnHeader::default() };
        Txn::new(header, Op::Delete { path: path.as_bytes() })
    });
    write_log(&scratch, txns);
    stats(&scratch)
}

fn sum<K>(rows: impl IntoIterator<Item = (K, Tally)>) -> (u64, u64) {
    rows.into_iter().fold((0, 0), |sum, (_, tally)| (sum.0 + tally.count, sum.1 + tally.bytes))
}

#[test]
fn every_ranking_adds_up_to_the_logs() {
    let (history, scratch) = three_logs();
    let stats = stats(&scratch);
    let total = (60, (log_bytes(history.txns()).len() - FileHeader::LEN) as u64);
    assert_eq!(sum([((), stats.total())]), total);
    assert_eq!(sum(stats.sessions(Weight::Count)), total);
    assert_eq!(sum(stats.histogram().buckets()), total);
    for by in [Weight::Count, Weight::Bytes] {
        assert_eq!(sum(stats.types(by)), total);
        assert!(stats.types(by).is_sorted_by(|a, b| by.of(a.1) >= by.of(b.1)));
    }
    let counts: Vec<u64> = stats.histogram().buckets().map(|(_, tally)| tally.count).collect();
    assert_eq!((stats.histogram().width(), counts), (5000, vec![5; 12]));
}

#[test]
fn prefixes_are_cut_and_sequence_numbers_folded() {
    let paths = ["/q/n-0000000001", "/q/n-0000000002/x", "/q/n-0000000003", "/a/b/c", "/a/b", "/a"];
    let stats = deletes(&paths.map(|path| (path, 0)));
    let counts = stats.prefixes(Weight::Count).into_iter().map(|(path, tally)| (path, tally.count));
    assert_eq!(Vec::from_iter(counts), [(&b"/q/n-*"[..], 3), (b"/a/b", 2), (b"/a", 1)]);
}

#[test]
fn the_histogram_stays_small_whatever_the_times() {
    let stats = deletes(&[("/a", i64::MAX), ("/a", i64::MIN), ("/a", 0)]);
    assert!(stats.histogram().buckets().count() <= 16);
    assert_eq!(sum(stats.histogram().buckets()).0, 3);
}
