//! A tree that holds few nodes must give the same state, report and errors as a whole one.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use fastrand::Rng;
use proptest::prelude::*;
use zkstore_format::snapshot::Trailer;
use zkstore_format::{
    Lifetime, Op, SessionId, SetData, Txn, TxnDigest, TxnHeader, Zxid, digest, path,
};
use zkstore_fs::{Destination, RealDisk};
use zkstore_restore::rewrite::Rewrite;
use zkstore_restore::{
    Certainty, DigestForm, Error, Listener, Options, Phase, Progress, Recovery, Restored,
    Selection, Source, fast_forward, for_each_node,
};
use zkstore_testkit::layouts::write_log;
use zkstore_testkit::{
    Facts, History, Model, Scratch, Style, fixture, flip_bit, seeded, snapshot_bytes,
};

const LEN: usize = 500;

fn open(dir: &Scratch) -> Source {
    Source::open(dir.path(), None).unwrap()
}

/// Restores both ways, and returns the one that need not be whole.
#[track_caller]
fn both_ways(source: &Source, options: Options) -> Result<Restored, Error> {
    let (whole, partial) =
        (source.restore(&options), source.restore_only(Selection::default(), &options));
    let [told_whole, told_partial] = [&whole, &partial].map(|outcome| match outcome {
        Ok(restored) => (format!("{:?}", restored.report), Some(Facts::of(&restored.tree))),
        Err(error) => (format!("{error:?}"), None),
    });
    assert_eq!(told_whole.0, told_partial.0);
    assert!(told_whole.1 == told_partial.1);
    partial
}

/// A history whose last snapshot is exact and near its end, so that the log leaves most nodes alone.
fn near_the_end(seed: u64) -> (History, Scratch) {
    let (history, dir) = (History::random(seed, LEN, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&dir, LEN - 10, LEN - 10);
    history.write_log(&dir, LEN - 10..LEN);
    (history, dir)
}

fn write_nodes<'a>(dir: &Scratch, state: &'a Model, paths: impl IntoIterator<Item = &'a Vec<u8>>) {
    let nodes = paths.into_iter().map(|path| (path, &state.nodes[path]));
    let file = dir.file(&format!("snapshot.{:x}", state.zxid.0));
    fs::write(file, snapshot_bytes(state, nodes, &Trailer::default())).unwrap();
}

fn depth_first(state: &Model) -> Vec<&Vec<u8>> {
    let mut paths = Vec::from_iter(state.nodes.keys());
    paths.sort_by_key(|path| Vec::from_iter(path.split(|&byte| byte == b'/')));
    paths
}

#[test]
fn fuzzy_snapshots_quotas_and_closes_with_no_list() {
    let (mut partial, mut with_quota) = (0, 0);
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let history = History::random(seed, LEN, Style { digests: rng.bool(), epochs: rng.bool() });
        let history = if rng.bool() { history.without_close_lists() } else { history };
        let (dir, first) = (Scratch::empty(), LEN - rng.usize(1..40));
        let last = rng.usize(first..=LEN);
        history.write_snapshot(&dir, first, last);
        history.write_log(&dir, first..LEN);
        let threads = NonZeroUsize::new(rng.usize(1..4)).unwrap();
        let restored = both_ways(&open(&dir), Options::default().threads(threads)).unwrap();
        assert_eq!(&Model::of(&restored.tree), history.last(), "seed {seed}");
        partial += usize::from(!restored.tree.is_whole());
        with_quota +=
            usize::from(restored.tree.get("/zookeeper/quota/a/zookeeper_stats").is_some());
        let earlier = history.states[rng.usize(first..=LEN)].zxid;
        _ = both_ways(&open(&dir), Options::default().at(earlier));
    }
    assert!(partial > 80 && with_quota > 80, "{partial} partial, {with_quota} with a quota");
}

#[test]
fn every_state_of_the_real_directories() {
    let mut partial = 0;
    let folders = |dir| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let members = |dir: PathBuf| match dir.join("data").exists() {
        true => vec![dir],
        false => folders(dir).filter(|member| member.is_dir()).collect(),
    };
    for dir in folders(fixture("")).flat_map(members) {
        let logs = Some(dir.join("datalog")).filter(|logs| logs.exists());
        let source = Source::open(&dir.join("data"), logs.as_deref()).unwrap();
        let listing = source.list().unwrap();
        let near = listing
            .snapshots
            .iter()
            .flat_map(|file| [0, 1, 5].map(|step| Zxid(file.zxid.0 + step)));
        for at in near.map(Some).chain([None]) {
            let outcome = both_ways(&source, Options::default().at(at));
            partial += usize::from(outcome.is_ok_and(|restored| !restored.tree.is_whole()));
        }
    }
    assert!(partial > 20, "{partial}");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_flipped_bit_or_a_lost_file(seed: u64) {
        let (history, rng) = (History::random(seed, 300, Style::STANDALONE), &mut Rng::with_seed(seed));
        let dir = history.write_directory(30);
        for files in [dir.snapshots(), dir.logs()] {
            let file = &files[files.len() - rng.usize(1..=2)];
            match rng.u8(..4) {
                0 => fs::remove_file(file)?,
                1 => {}
                _ => flip_bit(file, rng.u64(..file.metadata()?.len()), rng.u32(..8)),
            }
        }
        for recovery in [Recovery::Strict, Recovery::TolerateTornTail, Recovery::BestEffort] {
            _ = both_ways(&open(&dir), Options::default().recovery(recovery));
        }
    }

    #[test]
    fn a_wrong_node_that_no_transaction_touches_fails_the_digest(seed: u64) {
        let (history, dir) = near_the_end(seed);
        let held = both_ways(&open(&dir), Options::default())?.tree;
        let mut wrong = history.states[LEN - 10].clone();
        let is_left = |path: &Vec<u8>| held.get(path).is_none() && history.last().nodes.contains_key(path);
        let left = wrong.nodes.iter_mut().find(|(path, _)| is_left(path));
        prop_assume!(left.is_some());
        left.unwrap().1.stat.version += 1;
        write_nodes(&dir, &wrong, depth_first(&wrong));
        let error = both_ways(&open(&dir), Options::default()).unwrap_err();
        prop_assert!(error.to_string().contains("digest"), "{error}");
    }

    #[test]
    fn nodes_out_of_order_twice_or_with_no_parent(seed: u64) {
        let ((history, dir), rng) = (near_the_end(seed), &mut Rng::with_seed(seed));
        let (state, options) = (&history.states[LEN - 10], Options::default().accept(Certainty::Contradicted));
        let mut by_level = depth_first(state);
        by_level.sort_by_key(|path| path::ancestors(path).count());
        write_nodes(&dir, state, by_level);
        prop_assert_eq!(&Model::of(&both_ways(&open(&dir), options)?.tree), history.last());

        let mut twice = depth_first(state);
        let at = rng.usize(..twice.len());
        twice.insert(rng.usize(at + 1..=twice.len()), twice[at]);
        write_nodes(&dir, state, twice);
        prop_assert!(both_ways(&open(&dir), options).is_err());

        let mut lacking = depth_first(state);
        lacking.remove(rng.usize(..lacking.len()));
        write_nodes(&dir, state, lacking);
        _ = both_ways(&open(&dir), options);
    }

    #[test]
    fn a_tree_widens_for_transactions_that_it_did_not_foresee(seed: u64) {
        let (history, dir) = near_the_end(seed);
        let (source, start) = (open(&dir), history.states[LEN - 10].zxid);
        let mut tree = source.restore_only(Selection::default(), &Options::default().at(start))?.tree;
        for state in &history.states[LEN - 9..] {
            fast_forward(&mut tree, &source.list()?, &Options::default().at(state.zxid), &mut ())?;
            prop_assert_eq!(&Model::of(&tree), state);
        }
    }

    #[test]
    fn a_rewrite_writes_the_same_state(seed: u64, drops: bool, prunes: bool, redacts: bool, older in 0..2 * LEN as i64) {
        let (_, dir) = near_the_end(seed);
        let (source, options) = (open(&dir), Options::default());
        let loaded = [source.restore(&options)?, source.restore_only(Selection::default(), &options)?];
        let [whole, partial] = loaded.map(|mut restored| {
            let mut rewrite = Rewrite::new(&source, &mut restored).unwrap();
            rewrite.server_stopped = true;
            drops.then(|| rewrite.drop_sessions().unwrap());
            let matches = |path: &[u8]| path.ends_with(b"/b") && !path::is_within(path, path::SYSTEM);
            let pruned = prunes.then(|| rewrite.prune(matches, Some(History::START_TIME + older * 1000)).unwrap());
            redacts.then(|| rewrite.redact().unwrap());
            let parent = Scratch::empty();
            let written = rewrite.write(&RealDisk, &Destination::new(parent.path().join("new"))).unwrap();
            (pruned, Model::of(&Source::Snapshot(written.snapshot).restore(&options).unwrap().tree))
        });
        prop_assert_eq!(whole, partial);
    }
}

#[test]
fn digests_in_another_charset_count_the_nodes_that_are_not_held() {
    for (form, e_acute, euro) in [
        (DigestForm::Ascii, b'?', b'?'),
        (DigestForm::Latin1, 0xe9, b'?'),
        (DigestForm::Windows1252, 0xe9, 0x80),
    ] {
        let (mut state, dir) = (Model::fresh(), Scratch::empty());
        for path in ["/a", "/a/é€"] {
            state.nodes.insert(path.into(), state.nodes[path::SYSTEM].clone());
        }
        write_nodes(&dir, &state, depth_first(&state));
        let header = TxnHeader { zxid: Zxid(1), ..TxnHeader::default() };
        let txn = Txn::new(header, Op::SetData(SetData { path: b"/a", data: None, version: 1 }));
        state.apply(&txn);
        let node = state.nodes.remove("/a/é€".as_bytes()).unwrap();
        let crc =
            digest::of_node(&[b'/', b'a', b'/', e_acute, euro], node.data.as_deref(), &node.stat);
        write_log(
            &dir,
            [Txn { digest: Some(TxnDigest::new(state.digest() + u64::from(crc))), ..txn }],
        );

        let Restored { tree, report, .. } = both_ways(&open(&dir), Options::default()).unwrap();
        assert!(tree.get("/a/é€").is_none());
        assert_eq!((report.digests_verified, report.digest_form), (1, form));
    }
}

#[test]
fn a_log_that_grows_after_the_forecast_still_gives_a_true_state() {
    struct Server<'a>(&'a History, &'a Scratch);
    impl Listener for Server<'_> {
        fn selection(&self) -> Option<Selection> {
            Some(Selection::default())
        }

        fn progress(&mut self, progress: Progress) {
            if progress.phase == Phase::Loading {
                self.0.write_log(self.1, LEN - 10..LEN);
            }
        }
    }
    for seed in 0..20 {
        let (history, dir) = near_the_end(seed);
        history.write_log(&dir, LEN - 10..LEN - 7);
        let restored =
            open(&dir).restore_with(&Options::default(), &mut Server(&history, &dir)).unwrap();
        assert!(history.states[LEN - 7..].contains(&Model::of(&restored.tree)), "seed {seed}");
    }
}

#[test]
fn a_snapshot_that_changes_before_it_is_read_again_is_an_error() {
    let (history, dir) = near_the_end(1);
    let tree = both_ways(&open(&dir), Options::default()).unwrap().tree;
    let mut other = history.states[LEN - 10].clone();
    other.nodes.values_mut().for_each(|node| node.stat.version += 1);
    write_nodes(&dir, &other, depth_first(&other));
    let error = for_each_node(&tree, |_| Ok::<_, Error>(())).unwrap_err().to_string();
    assert!(error.contains("snapshot.1ea") && error.contains("changed"), "{error}");
}

#[test]
fn a_container_is_held_without_its_children_and_any_session_can_be_dropped() {
    let (mut state, dir) = (Model::fresh(), Scratch::empty());
    let like_a_ttl = Lifetime::Ttl { millis: 5 }.to_owner();
    state.sessions.insert(SessionId(like_a_ttl), 1000);
    let owners =
        [("/a", 0), ("/a/box", i64::MIN), ("/a/box/x", 0), ("/a/b", 7), ("/a/c", like_a_ttl)];
    for (path, owner) in owners {
        let mut node = state.nodes[path::SYSTEM].clone();
        node.stat.ephemeral_owner = owner;
        state.nodes.insert(path.into(), node);
    }
    write_nodes(&dir, &state, depth_first(&state));
    let (source, options) = (open(&dir), Options::default());
    let held = |restored: &Restored| owners.map(|(path, _)| restored.tree.get(path).is_some());

    let mortals = source.restore_only(Selection::default().mortals(), &options).unwrap();
    assert_eq!(held(&mortals), [true, true, false, true, true]);
    let mut restored = source.restore_only(Selection::default().ephemerals(), &options).unwrap();
    assert_eq!(held(&restored), [true, false, false, true, true]);
    Rewrite::new(&source, &mut restored).unwrap().drop_sessions().unwrap();
    let left = Model::of(&restored.tree).nodes;
    assert_eq!(
        owners.map(|(path, _)| left.contains_key(path.as_bytes())),
        [true, true, true, false, false]
    );
}
