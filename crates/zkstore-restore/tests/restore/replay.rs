use std::fs;
use std::num::NonZeroUsize;

use proptest::prelude::*;
use zkstore_format::{Txn, Zxid};
use zkstore_fs::ReadMode;
use zkstore_log::Record;
use zkstore_restore::{Listener, Note, Options, Source, fast_forward};
use zkstore_testkit::{History, Model, Scratch, Style, seeded};
use zkstore_tree::Tree;

use crate::restore;

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_fuzzy_snapshot_and_replay_give_the_true_state(seed: u64, digests: bool, epochs: bool, first in 0..100usize, width in 0..60usize) {
        let (history, scratch) = (History::random(seed, 160, Style { digests, epochs }), Scratch::empty());
        history.write_snapshot(&scratch, first, first + width);
        history.write_log(&scratch, first..160);
        let restored = restore(&scratch, Options::default())?;
        prop_assert_eq!(&Model::of(&restored.tree), history.last());
        prop_assert_eq!(restored.report.notes, []);

        let earliest = &history.states[first + width];
        prop_assert_eq!(&Model::of(&restore(&scratch, Options::default().at(earliest.zxid))?.tree), earliest);
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn every_zxid_is_restored_exactly(seed: u64, digests: bool, epochs: bool) {
        let history = History::random(seed, 100, Style { digests, epochs });
        let scratch = history.write_directory(24);
        for state in &history.states {
            prop_assert_eq!(&Model::of(&restore(&scratch, Options::default().at(state.zxid))?.tree), state);
        }
    }
}

#[test]
fn threads_and_read_modes_change_nothing() {
    let history = History::random(1, 400, Style::STANDALONE);
    let scratch = history.write_directory(60);
    scratch.snapshots()[2..].iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    for (threads, mode) in [(1, ReadMode::Mapped), (2, ReadMode::Buffered), (8, ReadMode::Mapped)] {
        let restored = restore(
            &scratch,
            Options::default().threads(NonZeroUsize::new(threads).unwrap()).read_mode(mode),
        )
        .unwrap();
        assert_eq!(&Model::of(&restored.tree), history.last());
        assert_eq!(restored.report.mapped_logs > 0, mode == ReadMode::Mapped);
    }
}

#[test]
fn a_tree_is_fast_forwarded_and_the_listener_hears_each_transaction() {
    struct Digests(Vec<(Zxid, u64)>);
    impl Listener for Digests {
        fn replayed(&mut self, _: &Record, txn: &Txn, tree: &Tree) {
            self.0.push((txn.header.zxid, tree.digest()));
        }
    }

    let history = History::random(2, 120, Style::STANDALONE);
    let scratch = history.write_directory(30);
    let mut tree = restore(&scratch, Options::default().at(Zxid(40))).unwrap().tree;
    let (listing, mut heard) =
        (Source::open(scratch.path(), None).unwrap().list().unwrap(), Digests(Vec::new()));
    let report = fast_forward(&mut tree, &listing, &Options::default(), &mut heard).unwrap();
    assert_eq!((&Model::of(&tree), report.transactions), (history.last(), 80));
    assert!(
        heard
            .0
            .into_iter()
            .eq(history.states[41..].iter().map(|state| (state.zxid, state.digest())))
    );
}

#[test]
fn a_moment_that_cannot_be_proved_comes_with_a_warning() {
    let (history, scratch) =
        (History::random(3, 60, Style { digests: false, epochs: false }), Scratch::empty());
    history.write_snapshot(&scratch, 20, 20);
    history.write_log(&scratch, 20..60);
    let notes = |zxid| restore(&scratch, Options::default().at(Zxid(zxid))).unwrap().report.notes;
    assert!(matches!(notes(30)[..], [Note::UnprovenMoment(_)]));
    assert_eq!(notes(60), []);
    history.write_log(&scratch, 0..20);
    assert_eq!(notes(30), [Note::NoSnapshot]);
}
