use std::cmp::Reverse;
use std::fs;

use proptest::prelude::*;
use zkstore_format::path;
use zkstore_format::snapshot::Trailer;
use zkstore_inspect::{Measure, Ranking, Streamed, Subtree, snapshot_usage, tree_usage};
use zkstore_restore::Options;
use zkstore_testkit::{History, Model, Scratch, Style, seeded, snapshot_bytes};

use crate::made::tree_at;

const MEASURES: [Measure; 3] = [Measure::Bytes, Measure::Nodes, Measure::Children];

fn row(subtree: &Subtree) -> (Vec<u8>, [u64; 3]) {
    (subtree.path.clone(), MEASURES.map(|measure| measure.of(subtree)))
}

fn counted(model: &Model, top: &[u8]) -> (Vec<u8>, [u64; 3]) {
    let inside = || model.nodes.iter().filter(|(path, _)| path::is_within(path, top));
    let bytes = inside().map(|(_, node)| node.data.as_ref().map_or(0, Vec::len)).sum();
    let sizes: [usize; 3] = [bytes, inside().count(), model.children(top).len()];
    (path::shown(top).to_vec(), sizes.map(|size| size as u64))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn tree_and_stream_equal_the_model(seed: u64, by in 0..3usize, top in 0..9usize, depth in 0..4usize) {
        let (history, scratch) = (History::random(seed, 150, Style::STANDALONE), Scratch::empty());
        history.write_snapshot(&scratch, 150, 150);
        let (model, tree) = (history.last(), tree_at(&scratch, None));
        let ranking = Ranking::new(MEASURES[by], top).depth(depth);
        let levels = |path: &[u8]| path.iter().filter(|&&byte| byte == b'/').count();
        for root in model.nodes.keys().take(4) {
            let mut expected: Vec<_> = (model.nodes.keys())
                .filter(|path| *path != root && path::is_within(path, root))
                .filter(|path| levels(path) - levels(root) <= depth)
                .map(|path| counted(model, path))
                .collect();
            expected.sort_by_key(|(path, sizes)| (Reverse(sizes[by]), path.clone()));
            expected.truncate(top);

            let usage = tree_usage(&tree, root, ranking).unwrap();
            prop_assert_eq!(row(&usage.total), counted(model, root));
            prop_assert_eq!(usage.largest.iter().map(row).collect::<Vec<_>>(), expected);
            let streamed = snapshot_usage(&scratch.snapshots()[0], root, ranking, &Options::default());
            prop_assert_eq!(streamed.unwrap().0, Streamed::Measured(usage));
        }
    }
}

#[test]
fn a_stream_says_what_it_cannot_measure() {
    let mut model = Model::fresh();
    let blank = model.nodes[&b""[..]].clone();
    // In byte order, a-b comes between a and its child.
    model.nodes.extend(["/a", "/a-b", "/a/c"].map(|path| (path.into(), blank.clone())));
    let scratch = Scratch::empty();
    let file = scratch.file("snapshot.0");
    fs::write(&file, snapshot_bytes(&model, &model.nodes, &Trailer::default())).unwrap();
    let stream = |top: &[u8]| {
        snapshot_usage(&file, top, Ranking::new(Measure::Bytes, 5), &Options::default()).unwrap().0
    };
    assert_eq!(stream(b"/"), Streamed::Unordered);
    assert_eq!(stream(b"/a/c/d/e"), Streamed::Missing(b"/a/c".into()));
    assert_eq!(stream(b"/b"), Streamed::Missing(b"/".into()));
}

#[test]
fn ncdu_gets_an_array_for_each_node_with_children() {
    let mut bytes = Vec::new();
    let mut ncdu = zkstore_inspect::Ncdu::new(&mut bytes);
    for path in ["/", "/a", "/a/b", "/c"] {
        ncdu.add(path.as_bytes(), 1).unwrap();
    }
    ncdu.finish().unwrap();
    bytes.retain(|byte| b"[]{".contains(byte));
    assert_eq!(bytes, b"[{[{[{{]{]]");
}
