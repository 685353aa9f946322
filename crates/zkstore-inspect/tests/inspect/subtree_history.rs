use std::collections::BTreeSet;

use proptest::prelude::*;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID, Trailer};
use zkstore_format::{Compression, Op, SessionId, SetData, Stat, Txn, TxnHeader, Zxid, path};
use zkstore_fs::{Ownership, RealDisk};
use zkstore_inspect::{Action, Change, Error, node_history, subtree_history};
use zkstore_restore::Options;
use zkstore_snapshot::{SnapshotWriter, Tables};
use zkstore_testkit::{History, Scratch, Style, seeded};

use crate::made::{open, write_log};

const SESSION: SessionId = SessionId(7);

fn all_changes<T>(scratch: &Scratch, note: impl Fn(&Change<'_>) -> T) -> Vec<T> {
    let mut notes = Vec::new();
    let visit = |change: &Change<'_>| {
        notes.push(note(change));
        Ok::<_, Error>(())
    };
    subtree_history(&open(scratch), b"/", &Options::default(), visit).unwrap();
    notes
}

fn txn(zxid: u64, op: Op<'_>) -> Txn<'_> {
    Txn::new(TxnHeader { session: SESSION, cxid: 0, zxid: Zxid(zxid), time: 0 }, op)
}

fn set<'a>(path: &'a [u8], data: &'a [u8]) -> Op<'a> {
    Op::SetData(SetData { path, data: Some(data), version: 1 })
}

/// So many bytes that another thread reads them. Each value is its zxid, many times over.
fn long_log() -> Scratch {
    let scratch = Scratch::empty();
    let values = Vec::from_iter((1..=5000u64).map(|zxid| zxid.to_be_bytes().repeat(200)));
    write_log(&scratch, (1..).zip(&values).map(|(zxid, value)| txn(zxid, set(b"/a", value))));
    scratch
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn each_node_has_the_history_that_it_has_alone(seed: u64, fuzz in 0..40usize, lists: bool) {
        let (history, scratch) = (History::random(seed, 200, Style::STANDALONE), Scratch::empty());
        let history = if lists { history } else { history.without_close_lists() };
        history.write_log(&scratch, 50..200);
        history.write_snapshot(&scratch, 60, 60 + fuzz);
        history.write_snapshot(&scratch, 110, 110);
        let all = all_changes(&scratch, |change| (change.path.to_vec(), format!("{change:?}")));
        let paths = history.states.iter().flat_map(|state| state.nodes.keys());
        for path in BTreeSet::from_iter(paths.map(|path| path::shown(path))) {
            let mut among_all = all.iter().filter(|seen| seen.0 == path).map(|seen| &seen.1);
            node_history(&open(&scratch), path, &Options::default(), |alone| {
                assert_eq!(Some(&format!("{alone:?}")), among_all.next());
                Ok::<_, Error>(())
            })
            .unwrap();
            assert_eq!(among_all.next(), None);
        }
    }
}

#[test]
fn a_long_log_is_visited_whole_and_in_order() {
    let seen = all_changes(&long_log(), |change| {
        [change.before, change.after].map(|value| value?.data?.map(Vec::from))
    });
    let value = |zxid: u64| (zxid > 0).then(|| zxid.to_be_bytes().repeat(200));
    assert!(seen.into_iter().eq((1..=5000).map(|zxid| [value(zxid - 1), value(zxid)])));
}

#[test]
fn a_visitor_that_fails_is_not_called_again() {
    let scratch = long_log();
    for last in [1, 2500, 5000] {
        let mut visits = 0;
        let outcome = subtree_history(&open(&scratch), b"/", &Options::default(), |_| {
            visits += 1;
            if visits < last { Ok(()) } else { Err(None::<Error>) }
        });
        assert!(matches!(outcome, Err(None)) && visits == last);
    }
}

#[test]
fn a_snapshot_too_large_to_hold_still_tells_of_the_nodes_that_change() {
    let (scratch, value) = (Scratch::empty(), vec![b'x'; 1_000_000]);
    let (dir, tables, owner) = (scratch.file(""), Tables::default(), Ownership::default());
    let mut snapshot =
        SnapshotWriter::create(&RealDisk, &dir, Zxid(5), Compression::None, owner, &tables)
            .unwrap();
    for (index, path) in
        [String::new()].into_iter().chain((1..60).map(|n| format!("/{n}"))).enumerate()
    {
        let ephemeral_owner = if index % 25 == 5 { SESSION.0 } else { 0 };
        let stat = Stat { ephemeral_owner, ..Stat::default() };
        let data = Some(&value[index..]);
        snapshot
            .add(&NodeRecord { path: path.as_bytes(), data, acl_id: OPEN_ACL_ID, stat })
            .unwrap();
    }
    snapshot.finish(&Trailer::default()).unwrap();
    let ops = [set(b"/1", b""), set(b"/59", b""), Op::CloseSession { paths: None }];
    write_log(&scratch, (6..).zip(ops).map(|(zxid, op)| txn(zxid, op)));

    let seen = all_changes(&scratch, |change| {
        (change.action, change.before.and_then(|old| Some(value.len() - old.data??.len())))
    });
    let sets = [1, 59].map(|index| (Action::SetData, Some(index)));
    let deletes = [30, 5, 55].map(|index| (Action::Delete, Some(index)));
    assert_eq!(seen, [&sets[..], &deletes].concat());
}
