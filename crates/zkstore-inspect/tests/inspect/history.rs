use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use zkstore_format::{AclBuf, Op, OpCode, Txn, Zxid, path};
use zkstore_inspect::{Action, Error, Trail, Value, node_history};
use zkstore_restore::Options;
use zkstore_testkit::{History, ModelNode, Scratch, Style, flip_bit, seeded};

use crate::made::{inside, open, three_logs, write_log};

/// The data with its version, and the ACL, each if it is known.
type Held = (Option<(Option<Vec<u8>>, i32)>, Option<AclBuf>);

#[derive(Debug)]
struct Seen {
    zxid: Zxid,
    action: Action,
    code: OpCode,
    before: Option<Held>,
    after: Option<Held>,
}

fn changes(scratch: &Scratch, path: &[u8]) -> (Vec<Seen>, Trail) {
    let held = |value: Value<'_>| {
        (value.data.map(|data| data.map(Vec::from)).zip(value.version), value.acl.map(AclBuf::from))
    };
    let mut seen = Vec::new();
    let trail = node_history(&open(scratch), path, &Options::default(), |change| {
        let (before, after) = (change.before.map(held), change.after.map(held));
        let (zxid, action, code) = (change.header.zxid, change.action, change.code);
        seen.push(Seen { zxid, action, code, before, after });
        Ok::<_, Error>(())
    });
    (seen, trail.unwrap())
}

fn whole(node: Option<&ModelNode>) -> Option<Held> {
    node.map(|node| (Some((node.data.clone(), node.stat.version)), node.acl.clone()))
}

/// Checks every node against the model from `states[first]` on. What is known must be right, and
/// from `states[sure]` on all must be known.
fn check(history: &History, scratch: &Scratch, first: usize, sure: usize) {
    let paths: BTreeSet<_> = history.states.iter().flat_map(|state| state.nodes.keys()).collect();
    for path in paths.into_iter().filter(|path| !path.ends_with(b"zookeeper_stats")) {
        let (seen, _) = changes(scratch, path::shown(path));
        for (index, states) in history.states.windows(2).enumerate().skip(first) {
            let [old, new] = [0, 1].map(|at| whole(states[at].nodes.get(path)));
            let here: Vec<_> = seen.iter().filter(|seen| seen.zxid == states[1].zxid).collect();
            let (Some(head), Some(tail)) = (here.first(), here.last()) else {
                assert_eq!(old, new, "a change to {path:?} at {} is left out", states[1].zxid);
                continue;
            };
            assert!(!history.txn(index).op.failed());
            assert!(here.windows(2).all(|pair| index < sure || pair[0].after == pair[1].before));
            for (told, truth) in [(&head.before, old), (&tail.after, new)] {
                assert_eq!(told.is_some(), truth.is_some(), "{here:?}");
                if let Some((told, truth)) = told.clone().zip(truth) {
                    assert!(told.0 == truth.0 || (index < sure && told.0.is_none()), "{here:?}");
                    assert!(told.1 == truth.1 || (index < sure && told.1.is_none()), "{here:?}");
                }
            }
        }
    }
}

/// As servers before 3.6 log it.
fn unlisted(txn: Txn<'_>) -> Txn<'_> {
    match txn.op {
        Op::CloseSession { .. } => Txn::new(txn.header, Op::CloseSession { paths: None }),
        _ => txn,
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn values_equal_the_models(seed: u64, digests: bool, epochs: bool) {
        let history = History::random(seed, 150, Style { digests, epochs });
        check(&history, &history.write_directory(40), 0, 0);
    }

    #[test]
    fn after_a_purge_a_fuzzy_snapshot_tells_no_lie(seed: u64, fuzz in 0..40usize) {
        let (history, scratch) = (History::random(seed, 150, Style::STANDALONE), Scratch::empty());
        history.write_log(&scratch, 50..150);
        history.write_snapshot(&scratch, 60, 60 + fuzz);
        history.write_snapshot(&scratch, 110, 110);
        check(&history, &scratch, 50, if fuzz == 0 { 60 } else { 110 });
    }

    #[test]
    fn a_closing_session_need_not_list_its_paths(seed: u64, first in 0..100usize) {
        let (history, scratch) = (History::random(seed, 200, Style::STANDALONE), Scratch::empty());
        history.write_snapshot(&scratch, first, first);
        write_log(&scratch, history.txns().skip(first).map(unlisted));
        check(&history, &scratch, first, first);
    }
}

#[test]
fn tells_the_life_of_a_session_that_took_a_node_with_it() {
    let (history, scratch) = (History::random(1, 400, Style::STANDALONE), Scratch::empty());
    write_log(&scratch, history.txns().map(unlisted));
    let closing = history.txns().find_map(|txn| match txn.op {
        Op::CloseSession { paths } => Some((txn.header, paths?.iter().next()?)),
        _ => None,
    });
    let (close, path) = closing.unwrap();
    let (seen, trail) = changes(&scratch, path);
    let delete = seen.iter().find(|seen| seen.zxid == close.zxid).unwrap();
    assert_eq!((delete.action, delete.code), (Action::Delete, OpCode::CLOSE_SESSION));

    let life = trail.sessions.iter().find(|life| life.id == close.session).unwrap();
    let opening = history.txns().find(|txn| txn.header.session == close.session).unwrap();
    assert_eq!(life.opened, Some((&opening.header).into()));
    assert_eq!(life.closed, Some((&close).into()));
    assert_eq!(Op::CreateSession { timeout: life.timeout.unwrap() }, opening.op);
    assert!(trail.is_from_start);
}

#[test]
fn says_how_far_back_the_logs_go_and_where_they_break() {
    let (history, scratch) = three_logs();
    fs::remove_file(scratch.file("log.1")).unwrap();
    flip_bit(&scratch.file("log.29"), inside(&history, 40, 45), 3);
    let (_, trail) = changes(&scratch, b"/");
    assert_eq!((trail.first.unwrap().zxid, trail.last.unwrap().zxid), (Zxid(21), Zxid(60)));
    assert_eq!((trail.is_from_start, trail.flaws.len()), (false, 1));
    check(&history, &scratch, 46, 60);
}
