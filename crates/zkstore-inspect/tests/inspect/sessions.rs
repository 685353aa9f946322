use std::fs;

use proptest::prelude::*;
use zkstore_format::snapshot::Trailer;
use zkstore_format::{OpCode, SessionId};
use zkstore_inspect::{Mark, sessions};
use zkstore_restore::Options;
use zkstore_testkit::{History, Model, Scratch, seeded, snapshot_bytes};

use crate::made::{ENSEMBLE, open, tree_at};

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn equal_the_models_at_any_zxid(seed: u64, at in 1..=150usize) {
        let history = History::random(seed, 150, ENSEMBLE);
        let (scratch, model) = (history.write_directory(40), &history.states[at]);
        let tree = tree_at(&scratch, model.zxid);
        let found = sessions(&tree, &open(&scratch), &Options::default()).unwrap();
        prop_assert_eq!((found.open.len(), found.gone.len()), (model.sessions.len(), 0));
        for (state, (&id, &timeout)) in found.open.iter().zip(&model.sessions) {
            prop_assert_eq!((state.life.id, state.life.timeout), (id, Some(timeout)));
            prop_assert_eq!(&state.ephemerals, &model.ephemerals(id));
            let own = history.txns().take(at).filter(|txn| txn.header.session == id);
            let writes = own.filter(|txn| !txn.op.failed() && txn.op.code() != OpCode::CREATE_SESSION);
            prop_assert_eq!(state.life.last_write, writes.last().map(|txn| Mark::from(&txn.header)));
        }
    }
}

#[test]
fn an_ephemeral_with_no_session_is_an_orphan_and_a_container_is_not() {
    let (mut model, scratch) = (Model::fresh(), Scratch::empty());
    for (path, owner) in [("/container", i64::MIN), ("/lock", 7)] {
        let mut node = model.nodes[&b""[..]].clone();
        node.stat.ephemeral_owner = owner;
        model.nodes.insert(path.into(), node);
    }
    let bytes = snapshot_bytes(&model, &model.nodes, &Trailer::default());
    fs::write(scratch.file("snapshot.0"), bytes).unwrap();
    let found = sessions(&tree_at(&scratch, None), &open(&scratch), &Options::default()).unwrap();
    assert_eq!((found.open.len(), found.gone.len()), (0, 1));
    assert_eq!(found.gone[0].life.id, SessionId(7));
    assert_eq!(found.gone[0].ephemerals, [b"/lock"]);
}
