//! A live undo that nothing disturbs.

use std::num::NonZeroU32;

use zkstore_format::{Acl, AclBuf, Lifetime};
use zkstore_tree::{NodeSpec, Request, Tree};
use zkstore_undo::live::{Access, Settings, Undo, Written};
use zkstore_undo::{Action, Options, Plan, SkipReason, Subtree};

use crate::fake_server::{FakeServer, Fate};
use crate::world::{SESSION, World, kept, only};

/// A server on which `/app` was deleted, with the subtree and the tree from before.
pub(crate) fn after_deletion() -> (FakeServer, Subtree, Tree) {
    let mut world = World::with_app();
    let at = world.delete_all("/app");
    let (subtree, then) = world.past(at, "/app", None);
    (FakeServer::start(world), subtree, then)
}

#[test]
fn every_kind_of_node_comes_back_with_its_counter_at_any_size_of_multi() {
    for max_buffer in [0xfffff, 4000, 1500, 600] {
        let (server, subtree, then) = after_deletion();
        server.state().max_buffer = max_buffer;
        let (outcome, written) =
            server.undo(&subtree, Options::default().versions(true), Settings::default());
        let (outcome, state) = (outcome.unwrap(), server.state());
        assert_eq!(kept(&state.world.tree, "/app"), kept(&then, "/app"));
        assert_eq!(state.world.tree.get("/app/config").unwrap().stat().version, 9);
        assert!(state.world.tree.get("/app/lock").is_none());
        assert_eq!((outcome.equal, outcome.unreadable, outcome.exceptions.len()), (15, 2, 0));
        assert_eq!(
            (written.created, written.counter_steps, written.version_steps, written.held),
            (17, 8, 9, 0)
        );
    }
}

#[test]
fn a_small_subtree_comes_back_in_one_transaction_and_a_second_run_writes_nothing() {
    let mut world = World::with_app();
    let at = world.delete_all("/app/queue");
    let ((subtree, _), deleted) = (world.past(at, "/app/queue", None), world.tree.zxid());
    let server = FakeServer::start(world);
    for created in [7, 0] {
        let (outcome, written) = server.undo(&subtree, Options::default(), Settings::default());
        assert!(outcome.unwrap().is_complete());
        assert_eq!((written.created, server.state().world.tree.zxid()), (created, deleted.next()));
    }
}

#[test]
fn planning_writes_nothing() {
    let (server, subtree, _) = after_deletion();
    let (before, access) =
        (server.state().world.tree.zxid(), Access::new(server.address.parse().unwrap()));
    let undo =
        Undo::prepare(&subtree, Options::default(), access, Settings::default(), &mut |_| {})
            .unwrap();
    assert_eq!((undo.plan().totals().create, undo.plan().totals().skip), (17, 1));
    assert_eq!((server.state().world.tree.zxid(), undo.written()), (before, Written::default()));
}

#[test]
fn later_values_and_acls_are_reset_only_if_asked_and_later_nodes_stay() {
    let mut world = World::with_app();
    let at = world.delete_all("/app/secret");
    world.run(Request::set_data("/app/null", ""));
    world.run(Request::set_acl(
        "/app/empty",
        [only("bob", 1), only("bob", 2)]
            .iter()
            .flat_map(|acl| acl.as_acl())
            .chain(Acl::OPEN)
            .collect::<AclBuf>(),
    ));
    world.run(Request::create("/app/later", "stays"));
    let (subtree, then) = world.past(at, "/app", None);
    let server = FakeServer::start(world);
    for (overwrite, reset) in [(false, 0), (true, 2)] {
        let (outcome, written) =
            server.undo(&subtree, Options::default().overwrite(overwrite), Settings::default());
        // The first run has locked us out of two nodes, so the second cannot compare them.
        assert_eq!((outcome.unwrap().is_complete(), written.overwritten), (!overwrite, reset));
        let tree = &server.state().world.tree;
        for path in ["/app/null", "/app/empty"] {
            assert_eq!(kept(tree, path) == kept(&then, path), overwrite, "{path}");
        }
        assert!(tree.get("/app/later").is_some());
    }
}

#[test]
fn a_container_with_no_children_is_not_given_a_counter_that_would_end_it() {
    let mut world = World::with_app();
    world.run(NodeSpec::new("/locks", "").container());
    world.run(NodeSpec::new("/locks/lock-", "").sequential().ephemeral(SESSION));
    let at = world.delete_all("/locks");
    let (subtree, _) = world.past(at, "/locks", None);
    let server = FakeServer::start(world);
    server.undo(&subtree, Options::default(), Settings::default()).0.unwrap();
    let locks = kept(&server.state().world.tree, "/locks").remove(0);
    assert_eq!((locks.3, locks.4), (Lifetime::Container, 0));
}

#[test]
fn a_low_rate_makes_small_multis() {
    let mut world = World::with_app();
    let at = world.delete_all("/app/queue");
    let ((subtree, then), deleted) = (world.past(at, "/app/queue", None), world.tree.zxid());
    let (server, settings) =
        (FakeServer::start(world), Settings::default().rate(NonZeroU32::new(40).unwrap()));
    server.undo(&subtree, Options::default(), settings).0.unwrap();
    let tree = &server.state().world.tree;
    assert_eq!(kept(tree, "/app/queue"), kept(&then, "/app/queue"));
    // 7 creates and 6 steps, at most four writes to a multi, and then the ACL.
    assert_eq!(tree.zxid().0 - deleted.0, 5 + 1);
}

#[test]
fn reading_back_many_nodes_sees_each_change_with_or_without_a_multi() {
    for has_multi_read in [true, false] {
        let mut world = World::with_app();
        world.run(Request::create("/many", ""));
        (0..250).for_each(|child| drop(world.run(Request::create(format!("/many/{child}"), "v"))));
        let at = world.delete_all("/many");
        let ((subtree, _), server) = (world.past(at, "/many", None), FakeServer::start(world));
        let mut changes = vec![
            Request::set_data("/many/110", "theirs"),
            Request::set_acl("/many/120", Acl::READ_ONLY),
            Request::multi([
                Request::delete("/many/130"),
                NodeSpec::new("/many/130", "v").acl(Acl::READ_ONLY).into(),
            ]),
            Request::delete("/many/140"),
            Request::set_acl("/many/150", only("bob", 31)),
        ];
        server.state().has_multi_read = has_multi_read;
        server.state().hook = Box::new(move |_, world| {
            changes.retain(|change| world.commit(change.clone()).is_err());
            Fate::Answer
        });
        let outcome = server.undo(&subtree, Options::default(), Settings::default()).0.unwrap();
        let paths = Vec::from_iter(outcome.exceptions.iter().map(|(path, _)| &path[6..]));
        assert_eq!(paths, [b"110", b"120", b"130", b"140"]);
        assert_eq!((outcome.equal, outcome.unreadable), (246, 1));
        assert_eq!(server.state().requests < 50, has_multi_read);
    }
}

#[test]
fn a_later_node_with_an_old_sequential_name_stays_and_a_new_kind_is_known_from_the_logs() {
    let mut world = World::with_app();
    let at = world.delete_all("/app/queue");
    world.run(NodeSpec::new("/app/queue", "q").container());
    (0..6).for_each(|_| drop(world.run(NodeSpec::new("/app/queue/item-", "later").sequential())));
    let ((subtree, _), server) = (world.past(at, "/app/queue", None), FakeServer::start(world));
    let options = Options::default().overwrite(true);
    let mut undo = server.prepare(&subtree, options, Settings::default()).unwrap();
    let nodes = Vec::from_iter(undo.plan().nodes().copied());
    assert_eq!(
        (nodes[0].new_lifetime, nodes[1].action),
        (Some(Lifetime::Container), Action::Skip(SkipReason::NameTaken))
    );
    undo.apply(&mut |_| {}).unwrap();

    let tree = &mut server.state().world.tree;
    Plan::for_tree(&subtree, tree, options).graft(tree, 0);
    assert_eq!(tree.get("/app/queue/item-0000000005").unwrap().data(), Some(&b"later"[..]));
    let queue = kept(tree, "/app/queue");
    assert_eq!((queue.len(), queue[0].3, queue[0].4), (1 + 11, Lifetime::Persistent, 12));
    assert!(tree.mortal_nodes().all(|(node, _)| node.name() != b"queue"));
}
