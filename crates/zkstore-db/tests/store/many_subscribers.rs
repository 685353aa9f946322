use std::time::Duration;

use zkstore_db::{Event, NodeSpec, Request, Store, Subscription, Zxid};
use zkstore_testkit::Scratch;

use crate::{open, simulated, wait_until};

const ROOTS: [Option<&str>; 5] = [None, Some("/"), Some("/a"), Some("/a/b"), Some("/ab")];
const PATHS: [&str; 4] = ["/a", "/a/b", "/ab", "/c"];

/// Each transaction, with the paths that it has changed.
type Written = Vec<(Zxid, Vec<&'static str>)>;

struct Subscriber {
    feed: Subscription,
    root: Option<&'static str>,
    seen_through: Zxid,
}

impl Subscriber {
    fn join(store: &Store, root: Option<&'static str>, after: Zxid) -> Subscriber {
        let feed = root
            .map_or_else(|| store.subscribe(after), |root| store.subscribe_subtree(root, after));
        Subscriber { feed: feed.unwrap(), root, seen_through: after }
    }

    /// Takes up to `count` events, each of which must be exactly the next one.
    fn take(&mut self, count: usize, written: &Written) {
        let is_watched = |path: &&str| match self.root {
            None | Some("/") => true,
            Some(root) => *path == root || path.starts_with(&format!("{root}/")),
        };
        let later = written.iter().filter(|(zxid, _)| *zxid > self.seen_through);
        let watched = later
            .map(|(zxid, paths)| (*zxid, Vec::from_iter(paths.iter().copied().filter(is_watched))));
        let mut expected = watched.filter(|(_, paths)| !paths.is_empty());
        let mut last = self.seen_through;
        for (zxid, paths) in expected.by_ref().take(count) {
            let event = self.feed.next_timeout(Duration::from_secs(120)).unwrap();
            let Some(Event::Committed(commit)) = event else { panic!("{event:?}") };
            assert_eq!(commit.zxid, zxid);
            assert!(commit.changes.iter().map(|change| change.path().unwrap()).eq(paths));
            last = zxid;
        }
        // Resuming from there must neither repeat an event nor skip one.
        let next = expected.next().map_or(Zxid(u64::MAX), |(zxid, _)| zxid);
        assert!((last..next).contains(&self.feed.last_zxid()));
        self.seen_through = last;
    }
}

#[test]
fn subscribers_that_join_lag_and_leave_see_each_change_once_and_in_order() {
    for seed in 0..4 {
        let (mut random, scratch) = (fastrand::Rng::with_seed(seed), Scratch::empty());
        let store = open(scratch.path());
        store.multi(PATHS.map(|path| Request::create(path, ""))).unwrap();
        let mut written: Written = vec![(Zxid(1), PATHS.to_vec())];
        let mut subscribers: Vec<Subscriber> = Vec::new();
        for _ in 0..600 {
            // Large values fill the mailboxes, and push old blocks out of memory.
            let size = if random.u8(..8) == 0 { 60_000 } else { 10 };
            let paths = Vec::from_iter((0..random.usize(1..4)).map(|_| PATHS[random.usize(..4)]));
            store.multi(paths.iter().map(|path| Request::set_data(*path, vec![0; size]))).unwrap();
            written.push((Zxid(written.len() as u64 + 1), paths));
            match random.u8(..10) {
                0..=2 => {
                    let after = Zxid(random.u64(..=written.len() as u64));
                    subscribers.push(Subscriber::join(&store, ROOTS[random.usize(..5)], after));
                }
                3 => store.roll_log().unwrap(),
                _ if subscribers.is_empty() => {}
                4 => drop(subscribers.swap_remove(random.usize(..subscribers.len()))),
                _ => {
                    let index = random.usize(..subscribers.len());
                    subscribers[index].take(random.usize(..200), &written);
                }
            }
        }
        assert!(subscribers.len() > 80);
        subscribers.iter_mut().for_each(|subscriber| subscriber.take(usize::MAX, &written));
        drop(store);
        assert!(subscribers.iter_mut().all(|subscriber| subscriber.feed.next().is_none()));
    }
}

#[test]
fn the_log_is_read_once_for_all_that_keep_up() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let mut feeds = [(); 200].map(|()| store.subscribe(Zxid::ZERO).unwrap());
    let quiet = Vec::from_iter(
        (0..2000).map(|index| store.subscribe_subtree(&format!("/{index}"), Zxid::ZERO).unwrap()),
    );
    for _ in 0..3 {
        (0..300).for_each(|_| drop(store.create(NodeSpec::new("/n", "").sequential()).unwrap()));
        feeds.iter_mut().for_each(|feed| assert_eq!(feed.take(300).flatten().count(), 300));
    }
    wait_until(|| quiet.iter().all(|feed| feed.last_zxid() == Zxid(900)));
    assert_eq!(store.metrics().feed_records, 900);
}

#[test]
fn a_change_can_be_read_as_soon_as_a_subscriber_has_it() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let feed = store.subscribe(Zxid::ZERO).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..3000).for_each(|_| drop(store.set_data("/", "", None).unwrap())));
        // It keeps the views coming.
        scope.spawn(|| while store.freeze().zxid() < Zxid(3000) {});
        for (version, _) in (1..=3000).zip(feed) {
            assert!(store.get("/").unwrap().stat.version >= version);
        }
    });
}

#[test]
fn a_newcomer_does_not_make_the_feed_forget_the_ephemerals() {
    let scratch = Scratch::empty();
    let (mut options, _) = simulated(scratch.path());
    options.log.largest_record = 200;
    let store = Store::open(options).unwrap();
    let mut feed = store.subscribe(Zxid::ZERO).unwrap();
    let sessions = [(); 2].map(|()| store.open_session(Duration::from_secs(30)).unwrap());
    for session in sessions {
        let node = NodeSpec::new("/e", "").sequential().ephemeral(session);
        (0..20).for_each(|_| drop(store.create(node.clone()).unwrap()));
    }
    store.close_session(sessions[0]).unwrap();
    assert_eq!(feed.by_ref().take(43).flatten().count(), 43);
    store.roll_log().unwrap();
    let _newcomer = store.subscribe(Zxid(43)).unwrap();

    // No restore could succeed now.
    std::fs::remove_file(scratch.file("log.1")).unwrap();
    store.close_session(sessions[1]).unwrap();
    let Some(Ok(Event::Committed(commit))) = feed.next() else { panic!() };
    assert_eq!(commit.changes.len(), 21);
}
