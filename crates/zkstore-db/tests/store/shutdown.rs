use std::sync::Arc;
use std::thread;

use zkstore_db::{Error, NodeSpec, Store, Zxid};
use zkstore_fs::EpochFile;
use zkstore_testkit::Scratch;
use zkstore_tree::Tree;

use crate::{open, wait_until};

#[test]
fn a_shared_store_keeps_just_what_it_acknowledged_and_then_changes_no_file() {
    let scratch = Scratch::empty();
    let store = Arc::new(open(scratch.path()));
    let write = |store: Arc<Store>| {
        let create = || store.create(NodeSpec::new("/n", "").sequential());
        let mut count = 0;
        loop {
            match create() {
                Ok(_) => count += 1,
                Err(Error::Closed) => return count,
                Err(other) => panic!("{other}"),
            }
        }
    };
    let writers =
        [(); 4].map(|()| Arc::clone(&store)).map(|store| thread::spawn(move || write(store)));
    wait_until(|| store.freeze().zxid() > Zxid(100));
    store.shutdown().unwrap();
    let files = scratch.contents();
    let acknowledged = Zxid(writers.into_iter().map(|writer| writer.join().unwrap()).sum());

    let refusals = [
        store.health(),
        store.save().map(drop),
        store.roll_log(),
        store.truncate(Zxid(1)).map(drop),
        store.install(Tree::new()),
        store.begin_epoch(1),
        store.set_epoch(EpochFile::Accepted, 1),
        store.subscribe(Zxid::ZERO).map(drop),
    ];
    assert!(refusals.iter().all(|it| matches!(it, Err(Error::Closed))), "{refusals:?}");
    assert!(store.shutdown().is_ok() && scratch.contents() == files);
    assert_eq!([&*store, &open(scratch.path())].map(|it| it.freeze().zxid()), [acknowledged; 2]);
}
