//! From one snapshot file to a tree.

use std::iter;

use crossbeam_utils::CachePadded;
use zkstore_fs::{DataFile, ReadMode, pipeline};
use zkstore_snapshot::{NodeBlock, SnapshotReader, Tables};
use zkstore_tree::{Hint, TreeBuilder};

use crate::{Base, Error, ErrorKind, Listener, Options, Phase, Progress, Report, Restored};

/// Few blocks have more.
const USUAL_NODES: usize = 2048;

/// The snapshot as it stands, fuzzy or not. On an error all that was read is dropped.
pub(crate) fn load(
    snapshot: &DataFile,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    match load_once(snapshot, options, listener) {
        // A mapping is given up when its file is merely touched. Through a buffer, the seals decide.
        Err(Error { kind: ErrorKind::Fs(_), .. }) if options.read.mode != ReadMode::Buffered => {
            load_once(snapshot, &options.read_mode(ReadMode::Buffered), listener)
        }
        outcome => outcome,
    }
}

fn load_once(
    snapshot: &DataFile,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let (reader, tables) =
        SnapshotReader::open_with(snapshot, options.read.limits, options.read.mode)?;
    let mut builder = builder_with(tables);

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
    let tree = builder.finish(summary.zxid).map_err(not_a_tree)?;
    tracing::info!(file = %snapshot.path.display(), nodes = summary.nodes, reach = %summary.reach, "loaded a snapshot");
    let base = Base { path: snapshot.path.clone(), summary, has_wrong_digest: false };
    Ok(Restored { tree, report: Report { base: Some(base), ..Report::default() } })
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

pub(crate) fn builder_with(tables: Tables) -> TreeBuilder {
    let mut builder = TreeBuilder::new();
    tables.sessions.into_iter().for_each(|session| builder.add_session(session));
    tables.acls.into_iter().for_each(|(id, acl)| builder.add_acl(id, acl));
    builder
}
