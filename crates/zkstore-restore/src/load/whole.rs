//! Building every node of a snapshot.

use std::iter;

use crossbeam_utils::CachePadded;
use zkstore_fs::{DataFile, pipeline};
use zkstore_snapshot::{NodeBlock, SnapshotReader, Summary};
use zkstore_tree::{Hint, Tree, TreeBuilder};

use super::building::add_tables;
use crate::{Error, ErrorKind, Listener, Options, Phase, Progress};

/// Few blocks have more.
const USUAL_NODES: usize = 2048;

pub(super) fn load(
    snapshot: &DataFile,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<(Tree, Summary), Error> {
    let (reader, tables) =
        SnapshotReader::open_with(snapshot, options.read.limits, options.read.mode)?;
    let mut builder = add_tables(TreeBuilder::new(), tables);

    let not_a_tree =
        |cause| Error::from(ErrorKind::NotATree { snapshot: snapshot.path.clone(), cause });
    let total = snapshot.size();
    let (mut reader, hinter) = (CachePadded::new(reader), CachePadded::new(builder.hinter()));
    pipeline(
        options.cores_for(total),
        iter::from_fn(|| Some((reader.next_block().transpose()?, reader.position()))),
        |(block, position)| {
            let block = block?;
            hinter.warm_up();
            let mut hints: Vec<Hint> = Vec::with_capacity(USUAL_NODES);
            for node in block.nodes() {
                hints.push(hinter.hint(&node));
            }
            Ok::<_, Error>((block, hints, position))
        },
        |prepared| {
            let (block, hints, done) = prepared?;
            listener.progress(Progress { phase: Phase::Loading, done, total });
            let added = add_all(&mut builder, &block, &hints);
            block.confirm()?;
            builder.note_progress(done, total);
            added.map_err(not_a_tree)
        },
    )?;

    let summary = reader.into_inner().finish()?;
    Ok((builder.finish(summary.zxid).map_err(not_a_tree)?, summary))
}

#[inline(never)]
fn add_all(
    builder: &mut TreeBuilder,
    block: &NodeBlock,
    hints: &[Hint],
) -> Result<(), zkstore_tree::Error> {
    let mut hints = hints.iter();
    for node in block.nodes() {
        let Some(&hint) = hints.next() else { break };
        builder.add_hinted(&node, hint)?;
    }
    Ok(())
}
