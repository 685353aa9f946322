//! The input is one record's payload.
#![no_main]

use libfuzzer_sys::fuzz_target;
use zkstore_format::frame::{self, Frame};
use zkstore_format::{List, Op, Txn};
use zkstore_fuzz::check_tree;
use zkstore_testkit::Model;
use zkstore_tree::Tree;

fuzz_target!(|payload: &[u8]| {
    let Ok(txn) = Txn::decode(payload) else { return };

    let mut record = Vec::new();
    frame::encode(&txn, &mut record);
    assert_eq!(Frame::decode(&record).unwrap().payload, payload);

    // A list keeps its bytes, so only building it anew tries the encoding of its elements.
    if let Op::Multi(parts) = txn.op
        && !parts.is_null()
    {
        assert_eq!(List::build(parts, &mut Vec::new()).as_bytes(), parts.as_bytes());
    }

    // Applied or refused, it leaves a sound tree, and a frozen view as it was.
    let mut tree = Tree::new();
    let frozen = tree.freeze();
    if tree.apply(&txn).is_ok() {
        assert_eq!(tree.zxid(), txn.header.zxid);
    }
    check_tree(&tree);
    assert_eq!(Model::of(&frozen), Model::fresh());
});
