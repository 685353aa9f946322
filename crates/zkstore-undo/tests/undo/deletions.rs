use zkstore_format::{SessionId, Zxid};
use zkstore_tree::Request;
use zkstore_undo::deletions;

use crate::world::World;

/// The point before each deletion, with its number of nodes.
fn found(world: &World, path: &str) -> Vec<(Zxid, u64)> {
    let (_scratch, source) = world.files();
    let found = deletions(&source, path.as_bytes(), &Default::default()).unwrap();
    found.iter().map(|deletion| (deletion.before, deletion.nodes)).collect()
}

#[test]
fn the_point_is_before_the_first_delete_and_not_before_the_last() {
    let mut world = World::with_app();
    let before = world.delete_all("/app");
    assert_eq!(found(&world, "/app")[0], (before, 18));
    assert_eq!(found(&world, "/ap"), []);
}

#[test]
fn other_sessions_and_other_paths_do_not_break_a_deletion() {
    let mut world = World::with_app();
    let before = world.delete_all("/app/queue");
    world.run(Request::set_data("/other", "by the same session"));
    let deleter = std::mem::replace(&mut world.session, SessionId(8));
    world.run(Request::set_data("/app/config", "by another"));
    world.session = deleter;
    world.delete_all("/app");
    assert_eq!(found(&world, "/app")[0], (before, 18));
}

#[test]
fn a_first_attempt_counts_only_if_it_failed_shortly_before() {
    let (not_empty, no_auth, no_node) = (-111, -102, -101);
    for (code, pause, is_first_attempt) in [
        (not_empty, 60_000, true),
        (no_auth, 60_000, true),
        (not_empty, 3_600_000, false),
        (no_node, 60_000, false),
    ] {
        let mut world = World::with_app();
        let first = world.delete_all("/app/queue/item-0000000005");
        (6..11).for_each(|item| _ = world.delete_all(&format!("/app/queue/item-{item:010}")));
        world.fail(code);
        (world.time, world.session) = (world.time + pause, SessionId(8));
        let second = world.delete_all("/app/queue");
        let expected =
            if is_first_attempt { [(first, 6), (second, 1)] } else { [(second, 1), (first, 6)] };
        assert_eq!(found(&world, "/app/queue")[..2], expected);
    }
}

#[test]
fn the_latest_deletion_of_the_top_comes_first_and_else_the_largest() {
    let mut world = World::with_app();
    let large = world.delete_all("/app/queue");
    world.run(Request::create("/app/queue", ""));
    let small = world.delete_all("/app/queue");
    assert_eq!(found(&world, "/app/queue")[..2], [(small, 1), (large, 7)]);
    assert_eq!(found(&world, "/app")[0], (large, 7));
}

#[test]
fn the_steps_of_an_earlier_undo_are_no_deletion() {
    let mut world = World::with_app();
    let step = [Request::create("/other/step", ""), Request::delete("/other/step")];
    world.run(Request::multi([step.clone(), step].concat()));
    assert_eq!(found(&world, "/other"), []);
}
