use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use zkstore_db::{NodeSpec, Reason, Request};
use zkstore_format::{Acl, Lifetime};
use zkstore_testkit::Scratch;

use crate::open;

#[test]
fn owned_reads_copy_a_node_out() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let made = store.create(NodeSpec::new("/q", "v").container().acl(Acl::READ_ONLY)).unwrap();
    let node = store.get("/q").unwrap();
    assert_eq!(
        (node.data.unwrap(), node.stat, node.lifetime),
        (b"v".to_vec(), made.stat, Lifetime::Container)
    );
    assert_eq!(node.acl.unwrap().as_acl(), Acl::READ_ONLY);

    let before = store.freeze();
    store.multi(["/q/b", "/q/a"].map(|path| Request::create(path, ""))).unwrap();
    assert_eq!(store.children("/q").unwrap(), ["a", "b"]);
    assert!(store.exists("/q/a") && before.clone().get("/q/a").is_none());
    assert_eq!((store.get("/x"), store.children("/x"), store.exists("q")), (None, None, false));
    let refused = store.submit(Request::delete("/q/a").if_version(1)).unwrap_err();
    assert!(refused.reason() == Some(Reason::BadVersion) && store.health().is_ok());
}

#[test]
fn reads_nest_while_a_writer_waits() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let ticket = store.read(|tree| {
        let ticket = store.submit_async(Request::create("/new", ""));
        // By then it is durable, and waits for the tree.
        thread::sleep(std::time::Duration::from_millis(200));
        assert!(!store.exists("/new") && store.freeze().zxid() == tree.zxid());
        ticket
    });
    ticket.wait().unwrap();
    assert!(store.exists("/new"));
}

#[test]
fn pages_have_each_child_once_in_order_and_are_of_one_moment() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let mut names = Vec::from_iter((0..1000).map(|index| format!("n{}", index * 7919 % 1000)));
    store.create(NodeSpec::new("/p", "")).unwrap();
    store.multi(names.iter().map(|name| Request::create(format!("/p/{name}"), ""))).unwrap();
    names.sort();
    assert_eq!(store.children("/p").unwrap(), names);

    let lists =
        [0, 1, 7, 250, 1000, usize::MAX].map(|len| (len, store.child_pages("/p", len).unwrap()));
    let later = store.child_pages("/p", 3).unwrap().after("n997x");
    store.multi([Request::delete("/p/n999"), Request::create("/p/a", "")]).unwrap();
    for (len, pages) in lists {
        assert_eq!(Vec::from_iter(pages), Vec::from_iter(names.chunks(len.max(1))));
    }
    assert_eq!(Vec::from_iter(later), [["n998", "n999"]]);
    assert!(
        store.child_pages("/x", 1).is_none()
            && store.child_pages("/p/a", 1).unwrap().next().is_none()
    );
}

#[test]
fn busy_readers_see_each_acknowledged_change_and_never_go_back() {
    let scratch = Scratch::empty();
    let store = open(scratch.path());
    let acknowledged = AtomicI32::new(0);
    let read = || {
        let mut seen = 0;
        while seen < 1000 {
            let least = seen.max(acknowledged.load(Ordering::SeqCst));
            seen = match seen % 3 {
                0 => store.get("/").unwrap().stat.version,
                1 => store.freeze().root().stat().version,
                _ => store.read(|tree| tree.root().stat().version),
            };
            assert!(seen >= least);
        }
    };
    thread::scope(|scope| {
        (0..2).for_each(|_| drop(scope.spawn(read)));
        for round in 0..1000 {
            // A large change takes the readers back to the lock.
            let value = vec![0; if round % 10 == 0 { 10_000 } else { 1 }];
            acknowledged
                .store(store.set_data("/", value, None).unwrap().stat.version, Ordering::SeqCst);
        }
    });
}
