use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use zkstore_format::snapshot::Trailer;
use zkstore_format::{List, Op, Part, Txn, TxnHeader, Zxid, path};
use zkstore_inspect::{
    Disagreement, Field, Logged, Subject, advance, differences, first_disagreement,
    latest_common_zxid, states_at, zxids_to_compare,
};
use zkstore_restore::Options;
use zkstore_testkit::{History, Model, Scratch, Style, seeded, snapshot_bytes};
use zkstore_tree::{Tree, View};

use crate::made::{open, three_logs, tree_at, write_log};

/// Each difference's path or session, fields and odd one out.
fn differing(trees: &[Tree]) -> Vec<(String, Vec<Field>, Option<usize>)> {
    differing_views(&Vec::from_iter(trees.iter().map(Tree::freeze)))
}

fn differing_views(views: &[View]) -> Vec<(String, Vec<Field>, Option<usize>)> {
    let views: Vec<&View> = views.iter().collect();
    let mut found = Vec::new();
    let outcome = differences(&views, |difference| {
        let name = match difference.subject {
            Subject::Node(path, _) => String::from_utf8(path::stored(path).to_vec()).unwrap(),
            Subject::Session(id, _) => id.to_string(),
            other => panic!("{other:?}"),
        };
        found.push((name, difference.fields.clone(), difference.odd_one_out));
        Ok::<_, zkstore_inspect::Error>(())
    });
    outcome.map(|()| found).unwrap()
}

fn disagreement(members: &[&Scratch]) -> Option<Disagreement> {
    let sources: Vec<_> = members.iter().map(|member| open(member)).collect();
    first_disagreement(&sources, None, &Options::default()).unwrap()
}

fn common(members: &[&Scratch]) -> Option<Zxid> {
    let sources: Vec<_> = members.iter().map(|member| open(member)).collect();
    latest_common_zxid(&sources, &Options::default()).unwrap()
}

fn member<'a>(txns: impl IntoIterator<Item = Txn<'a>>) -> Scratch {
    let scratch = Scratch::empty();
    write_log(&scratch, txns);
    scratch
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn differences_are_the_models(seed: u64, then in 0..100usize, odd in 0..3usize) {
        let history = History::random(seed, 100, Style::STANDALONE);
        let (scratch, a, b) = (history.write_directory(40), &history.states[then], history.last());
        let paths = a.nodes.keys().chain(b.nodes.keys());
        let paths = paths.filter(|path| a.nodes.get(*path) != b.nodes.get(*path));
        let ids = a.sessions.keys().chain(b.sessions.keys());
        let ids = ids.filter(|id| a.sessions.get(id) != b.sessions.get(id));
        let expected: BTreeSet<String> = paths
            .map(|path| String::from_utf8(path.clone()).unwrap())
            .chain(ids.map(ToString::to_string))
            .collect();

        let trees = [0, 1, 2].map(|at| tree_at(&scratch, if at == odd { a.zxid } else { b.zxid }));
        let found = differing(&trees);
        prop_assert!(found.iter().all(|(_, _, blamed)| *blamed == Some(odd)));
        let mut names: Vec<_> = found.into_iter().map(|(name, ..)| name).collect();
        names.sort();
        prop_assert_eq!(names, Vec::from_iter(expected));
    }

    #[test]
    fn partial_trees_differ_as_whole_ones_do(seed: u64, then in 300..400usize) {
        let history = History::random(seed, 400, Style::STANDALONE);
        let (one, other) = (history.write_directory(40), history.write_directory(25));
        let (zxids, options) = ([Some(history.states[then].zxid), None], Options::default());
        let whole = differing(&[tree_at(&one, history.states[then].zxid), tree_at(&one, history.last().zxid)]);
        for second in [&one, &other] {
            let states = states_at(&[open(&one), open(second)], &zxids, &options, |source, at, selection| {
                source.restore_only(selection, &options.at(at))
            })?;
            prop_assert_eq!(&differing_views(&states.views), &whole);
        }
    }
}

#[test]
fn fields_are_named_but_not_the_stat_of_the_config() {
    let tree = |change: fn(&mut Model)| {
        let (mut model, scratch) = (Model::fresh(), Scratch::empty());
        change(&mut model);
        let bytes = snapshot_bytes(&model, &model.nodes, &Trailer::default());
        fs::write(scratch.file("snapshot.0"), bytes).unwrap();
        let alone = zkstore_restore::Source::Snapshot(scratch.file("snapshot.0"));
        alone.restore(&Default::default()).unwrap().tree
    };
    let synced = tree(|model| model.nodes.get_mut(path::CONFIG).unwrap().stat.mtime = 5);
    assert_eq!(differing(&[tree(|_| ()), synced]), []);

    fn config(model: &mut Model, value: &str) {
        model.nodes.get_mut(path::CONFIG).unwrap().data = Some(value.into());
    }
    let first = || tree(|model| config(model, "server.1=a\nversion=0"));
    let joined = tree(|model| config(model, "server.1=a\nversion=100000000"));
    assert_eq!(differing(&[first(), joined]), []);
    let moved = tree(|model| config(model, "server.1=b\nversion=0"));
    assert_eq!(differing(&[first(), moved]).len(), 1);

    let null = tree(|model| model.nodes.get_mut(path::SYSTEM).unwrap().data = None);
    let later = tree(|model| model.nodes.get_mut(path::SYSTEM).unwrap().stat.version = 1);
    let fields = vec![Field::Data, Field::Version];
    assert_eq!(differing(&[tree(|_| ()), null, later]), [("/zookeeper".into(), fields, None)]);
}

#[test]
fn a_member_that_is_behind_or_purged_does_not_disagree() {
    let (history, whole) = three_logs();
    let (behind, purged) = (member(history.txns().take(45)), member(history.txns().skip(30)));
    assert_eq!(common(&[&whole, &behind, &purged]), Some(Zxid(45)));
    assert!(disagreement(&[&whole, &behind, &purged]).is_none());
    assert_eq!(common(&[&member(history.txns().take(9)), &purged]), None);
}

#[test]
fn finds_the_first_transaction_that_differs() {
    let (history, whole) = three_logs();
    let odd = member(history.txns().map(|txn| match txn.header.zxid.0 {
        33 | 50 => Txn::new(txn.header, Op::Delete { path: b"/other" }),
        _ => Txn { digest: None, ..txn },
    }));
    let found = disagreement(&[&whole, &odd, &whole]).unwrap();
    assert_eq!((found.zxid, found.odd_one_out), (Zxid(33), Some(1)));
    assert_eq!(found.logged[0].txn(), Some(history.txn(32)));
}

#[test]
fn a_proposal_that_the_others_never_saw_is_not_common() {
    let (history, whole) = three_logs();
    let header = TxnHeader { zxid: Zxid::new(1, 1), ..TxnHeader::default() };
    let moved_on = member(history.txns().take(57).chain([Txn::new(header, history.txn(0).op)]));
    assert_eq!(common(&[&whole, &moved_on]), Some(Zxid(57)));
    let found = disagreement(&[&whole, &moved_on]).unwrap();
    assert!(found.zxid == Zxid(58) && matches!(found.logged[1], Logged::Skipped));

    // It may have been sent them, as a snapshot.
    history.write_snapshot(&moved_on, 60, 60);
    assert!(disagreement(&[&whole, &moved_on]).is_none());
}

#[test]
fn a_failed_multi_may_be_logged_in_two_ways() {
    let [a, b] = [Op::Delete { path: b"/a" }, Op::Error { code: 0 }].map(|first| {
        let parts = [first, Op::Error { code: -101 }].map(Part::from);
        let header = TxnHeader { zxid: Zxid(1), ..TxnHeader::default() };
        member([Txn::new(header, Op::Multi(List::build(parts, &mut Vec::new())))])
    });
    assert!(disagreement(&[&a, &b]).is_none());
}

#[test]
fn a_state_advances_only_over_unbroken_logs() {
    let (history, scratch) = three_logs();
    let reached = |to| {
        let mut tree = tree_at(&scratch, Zxid(10));
        let report = advance(&mut tree, &open(&scratch), Some(Zxid(to)), &Options::default());
        report.unwrap().map(|_| tree.digest())
    };
    assert_eq!(reached(50), Some(history.states[50].digest()));
    fs::remove_file(scratch.file("log.15")).unwrap();
    assert_eq!((reached(20), reached(50)), (Some(history.states[20].digest()), None));
}

#[test]
fn replicas_are_taken_where_they_meet_and_one_source_is_restored_once() {
    let (history, ahead) = crate::made::three_logs();
    let behind = Scratch::empty();
    history.write_snapshot(&behind, 0, 0);
    history.write_log(&behind, 0..30);
    let (sources, options) = ([open(&ahead), open(&behind), open(&ahead)], Options::default());
    let common = zxids_to_compare(&sources, &options).unwrap().unwrap();
    assert_eq!(common, [Some(history.states[30].zxid); 3]);

    let (zxids, mut restores) = ([None, common[1], Some(history.states[10].zxid)], 0);
    let states = states_at(&sources, &zxids, &options, |source, at, selection| {
        restores += 1;
        source.restore_only(selection, &options.at(at))
    });
    let states = states.unwrap();
    assert_eq!((restores, states.unconnected.len()), (2, 0));
    for (view, count) in states.views.iter().zip([60, 30, 10]) {
        assert_eq!(Model::of(view), history.states[count]);
    }
}
