use zkstore_format::{Lifetime, path};
use zkstore_fs::RealDisk;
use zkstore_restore::{Certainty, Options, SaveOptions, Source, save};
use zkstore_testkit::{Model, Scratch};
use zkstore_tree::{Order, Tree};

/// Options that take a state whatever its verdict, since few mutations leave a sound one.
pub fn any_state() -> Options {
    Options::default().accept(Certainty::Contradicted)
}

/// Checks that the count, the digest, the index, the links and the owners all agree with the nodes.
pub fn check_tree(tree: &Tree) -> Model {
    let model = Model::of(tree);
    let (mut children, mut without_acl) = (0, 0);
    let mut walk = tree.root().walk(Order::Any);
    while let Some((path, node)) = walk.next_node() {
        let indexed = tree.get(path).expect("every node is in the index");
        assert_eq!((&indexed.path()[..], indexed.stat()), (path, node.stat()));
        let parent = node.parent().map(|parent| parent.path());
        assert_eq!(parent.as_deref().map(path::stored), path::split(path).map(|split| split.0));
        assert_eq!(node.children().count(), node.client_stat().num_children);
        if let Lifetime::Ephemeral(owner) = node.lifetime() {
            assert!(tree.ephemerals(owner).any(|owned| owned.path() == path));
        }
        children += node.children().len();
        without_acl += usize::from(node.acl().is_none());
    }
    assert_eq!((children + 1, without_acl), (tree.node_count(), tree.missing_acl_count()));
    for &session in model.sessions.keys().filter(|session| session.0 != 0) {
        assert!(tree.ephemerals(session).all(|node| node.stat().ephemeral_owner == session.0));
    }
    model
}

/// Checks the tree, and that a snapshot of it loads as the same state.
pub fn check_tree_survives_saving(tree: &Tree) -> Model {
    let (model, dir) = (check_tree(tree), Scratch::empty());
    let saved = save(&RealDisk, dir.path(), tree, &SaveOptions::default()).unwrap();
    let loaded = Source::Snapshot(saved).restore(&any_state()).unwrap();
    assert_eq!(without_usage(Model::of(&loaded.tree)), without_usage(model.clone()));
    model
}

/// Loading counts each quota's usage anew, as ZooKeeper does, whatever a client wrote there.
fn without_usage(mut model: Model) -> Model {
    for (path, node) in &mut model.nodes {
        if path.starts_with(path::QUOTA) && path.ends_with(b"/zookeeper_stats") {
            node.data = None;
        }
    }
    model
}
