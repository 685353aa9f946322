//! Making one tree of another: with other nodes held, or with an edit to every node.

use std::ops::ControlFlow;
use std::sync::Arc;

use zkstore_fs::{cores_for, pipeline};
use zkstore_snapshot::Tables;
use zkstore_tree::{Origin, PartialBuilder, Selection, Tree, TreeBuilder, View};

use crate::encode::{NodesOf, with_blocks};
use crate::load::{add_tables, with_quota_tops};
use crate::save::tables_of;
use crate::visit::snapshot_error;
use crate::{Error, ErrorKind};

/// The same state in a tree that holds `selection`, or with `None` every node.
///
/// If `tree` is partial, this reads its snapshot again.
pub fn reselect(tree: &Tree, selection: Option<Selection>) -> Result<Tree, Error> {
    rebuild(tree, &tables_of(tree), selection, NodesOf(tree.freeze()))
}

/// The same for a frozen state.
pub fn select(view: &View, selection: Selection) -> Result<Tree, Error> {
    let builder = || add_tables(TreeBuilder::new(), tables_of(view));
    build(builder, view, Some(selection), NodesOf(view.clone()))
}

/// A tree of these `tables` and `nodes`, to take the place of `old`.
pub(crate) fn rebuild(
    old: &Tree,
    tables: &Tables,
    selection: Option<Selection>,
    nodes: impl Origin + 'static,
) -> Result<Tree, Error> {
    build(|| add_tables(TreeBuilder::succeeding(old), tables.clone()), old, selection, nodes)
}

fn build(
    builder: impl Fn() -> TreeBuilder,
    old: &View,
    selection: Option<Selection>,
    nodes: impl Origin + 'static,
) -> Result<Tree, Error> {
    let Some(selection) = selection.filter(|selection| !selection.has_subtree(b"/")) else {
        return build_whole(builder(), &nodes)?.finish(old.zxid()).map_err(not_a_tree);
    };
    let nodes = Arc::new(nodes);
    let built = with_quota_tops(selection, |selection| {
        let mut builder = PartialBuilder::new(builder(), selection);
        add_all(&mut builder, &*nodes, cores_for(old.node_count() as u64 * 100))?;
        Ok((builder.finish(old.zxid(), Arc::clone(&nodes)).map_err(not_a_tree)?, ()))
    });
    built.map(|(tree, ())| tree)
}

fn build_whole(mut builder: TreeBuilder, nodes: &impl Origin) -> Result<TreeBuilder, Error> {
    let (hinter, mut added) = (builder.hinter(), Ok(()));
    let read = nodes.read(&mut |node| {
        added = builder.add_hinted(node, hinter.hint(node));
        if added.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    read.map_err(snapshot_error)?;
    added.map(|()| builder).map_err(not_a_tree)
}

/// The nodes are encoded, so that other threads can scan them as they would a snapshot.
fn add_all(builder: &mut PartialBuilder, nodes: &impl Origin, cores: usize) -> Result<(), Error> {
    let scanner = builder.scanner();
    with_blocks(nodes, |blocks| {
        pipeline(
            cores.saturating_sub(1),
            blocks,
            |block| block.map(|block| (scanner.scan(&block), block)),
            |scanned| {
                let (scan, block) = scanned?;
                builder.add(&block, &scan).map_err(not_a_tree)
            },
        )
    })
}

/// What stands for a file's name in messages.
const NAME: &str = "the new tree";

pub(crate) fn not_a_tree(cause: zkstore_tree::Error) -> Error {
    ErrorKind::NotATree { snapshot: NAME.into(), cause }.into()
}
