use zkstore::format::{Txn, TxnDigest};
use zkstore::fs::EpochFile;
use zkstore::tree::Tree;
use zkstore::{Error, NodeSpec, Store, Zxid};
use zkstore_testkit::{History, Model, Scratch, Style};

use crate::{open, state};

const ENSEMBLE: Style = Style { digests: true, epochs: true };

fn logged_after(store: &Store, zxid: Zxid) -> Result<Vec<Zxid>, Error> {
    let mut zxids = Vec::new();
    for block in store.read_log(zxid)? {
        zxids.extend(block?.records().map(|record| record.zxid()));
    }
    Ok(zxids)
}

#[test]
fn append_sync_and_apply_are_separate_steps() {
    let (history, scratch) = (History::random(1, 100, ENSEMBLE), Scratch::empty());
    let store = open(scratch.path());
    history.txns().for_each(|txn| store.append(&txn).unwrap());
    assert!(matches!(store.append(&history.txn(5)), Err(Error::Log(_))));
    assert!(matches!(store.create(NodeSpec::new("/x", "")), Err(Error::Unapplied)));
    assert_eq!((store.sync().unwrap(), state(&store)), (history.last().zxid, Model::fresh()));

    store.apply(history.states[60].zxid).unwrap();
    assert_eq!(state(&store), history.states[60]);
    let later = history.states[71..].iter().map(|state| state.zxid);
    assert!(logged_after(&store, history.states[70].zxid).unwrap().into_iter().eq(later));
    drop(store);
    assert_eq!(&state(&open(scratch.path())), history.last());
}

#[test]
fn truncating_a_real_layout_retires_every_snapshot_that_reaches_past() {
    for (digests, kept) in [true, false]
        .into_iter()
        .flat_map(|digests| (0..100).step_by(7).map(move |kept| (digests, kept)))
    {
        let history = History::random(2, 100, Style { digests, ..ENSEMBLE });
        let (scratch, expected) = (history.write_directory(24), &history.states[kept]);
        let store = open(scratch.path());
        assert_eq!(
            (store.truncate(expected.zxid).unwrap(), &state(&store)),
            (expected.zxid, expected)
        );
        store.create(NodeSpec::new("/new", "")).unwrap();
        let after = state(&store);
        drop(store);
        let reopened = open(scratch.path());
        assert_eq!((state(&reopened), reopened.open_report().restore.skipped.len()), (after, 0));
    }
}

#[test]
fn truncation_to_what_cannot_be_restored_changes_nothing() {
    let (history, scratch) = (History::random(3, 40, ENSEMBLE), Scratch::empty());
    history.write_snapshot(&scratch, 20, 20);
    history.write_log(&scratch, 20..40);
    let store = open(scratch.path());
    let before = scratch.contents();
    assert!(matches!(store.truncate(history.states[10].zxid), Err(Error::Restore(_))));
    assert!(scratch.contents() == before && state(&store) == *history.last());
}

#[test]
fn an_installed_state_replaces_history_and_leaves_a_gap_in_the_log() {
    let (history, scratch) = (History::random(4, 50, ENSEMBLE), Scratch::empty());
    let (store, mut leader) = (open(scratch.path()), Tree::new());
    history.txns().take(10).for_each(|txn| store.append(&txn).unwrap());
    history.txns().take(40).for_each(|txn| leader.apply(&txn).unwrap());
    store.install(leader).unwrap();
    assert!(logged_after(&store, history.states[5].zxid).is_err());
    history.txns().skip(40).for_each(|txn| store.append(&txn).unwrap());
    drop(store);
    assert_eq!(&state(&open(scratch.path())), history.last());
}

#[test]
fn a_diverged_replica_stops() {
    let (history, scratch) = (History::random(5, 1, ENSEMBLE), Scratch::empty());
    let store = open(scratch.path());
    store.append(&Txn { digest: Some(TxnDigest::new(1)), ..history.txn(0) }).unwrap();
    assert!(store.apply(history.last().zxid).unwrap_err().to_string().contains("diverged"));
    assert!(matches!(store.save(), Err(Error::Poisoned(_))));
}

#[test]
fn epochs_only_rise_and_in_order() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    assert!(matches!(store.set_epoch(EpochFile::Current, 3), Err(Error::EpochOutOfOrder)));
    EpochFile::BOTH.into_iter().for_each(|file| store.set_epoch(file, 3).unwrap());
    assert!(matches!(store.set_epoch(EpochFile::Accepted, 2), Err(Error::EpochOutOfOrder)));
    assert_eq!(std::fs::read(scratch.file("currentEpoch")).unwrap(), b"3");
}

#[test]
fn a_snapshot_that_starts_an_epoch_is_never_passed_over() {
    let (history, scratch) = (History::random(6, 10, Style::STANDALONE), Scratch::empty());
    let (store, mut leader) = (open(scratch.path()), Tree::new());
    history.txns().take(5).for_each(|txn| store.append(&txn).unwrap());
    history.txns().for_each(|txn| leader.apply(&txn).unwrap());
    leader.advance_to(Zxid::new(2, 0));
    store.install(leader).unwrap();
    assert!(matches!(logged_after(&store, Zxid(3)), Err(Error::NotInLog(_))));
    drop(store);

    zkstore_testkit::flip_bit(&scratch.file("snapshot.200000000"), 100, 0);
    assert!(matches!(Store::open(crate::simulated(scratch.path()).0), Err(Error::Unproven(_))));
}

#[test]
fn a_state_older_than_all_that_is_kept_can_be_installed_and_no_crash_spoils_it() {
    let (history, scratch) = (History::random(7, 40, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&scratch, 20, 25);
    history.write_log(&scratch, 20..40);
    let ((options, disk), mut leader) = (crate::simulated(scratch.path()), Tree::new());
    history.txns().take(10).for_each(|txn| leader.apply(&txn).unwrap());
    Store::open(options).unwrap().install(leader).unwrap();

    assert_eq!(state(&open(scratch.path())), history.states[10]);
    for (moment, seed) in (0..=disk.now()).flat_map(|moment| (0..4).map(move |seed| (moment, seed)))
    {
        let opened = state(&open(disk.crash_image(moment, seed).path()));
        assert!(opened == history.states[10] || opened == *history.last());
    }
}
