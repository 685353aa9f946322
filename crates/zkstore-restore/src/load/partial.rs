//! Building some nodes of a snapshot, and going back to it for the others.

use std::{io, iter};

use crossbeam_utils::CachePadded;
use zkstore_fs::{DataFile, pipeline};
use zkstore_snapshot::{SnapshotReader, Summary};
use zkstore_tree::{Origin, OriginError, PartialBuilder, Selection, Tree, TreeBuilder, Visitor};

use super::building::{add_tables, with_quota_tops};
use crate::{Error, ErrorKind, Listener, Options, Phase, Progress};

/// Quotas are mostly set near the root. Holding some nodes there spares a second pass for them.
const MOST_BYTES_PER_LEVEL: u64 = 256 << 10;

pub(super) fn load(
    snapshot: &DataFile,
    selection: Selection,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<(Tree, Summary), Error> {
    let total = snapshot.size();
    let selection = selection.top_levels((total / 1024).min(MOST_BYTES_PER_LEVEL) as usize);
    let not_a_tree =
        |cause| Error::from(ErrorKind::NotATree { snapshot: snapshot.path.clone(), cause });
    with_quota_tops(selection, |selection| {
        let (reader, tables) =
            SnapshotReader::open_with(snapshot, options.read.limits, options.read.mode)?;
        let mut builder = PartialBuilder::new(add_tables(TreeBuilder::new(), tables), selection);
        let (mut reader, scanner) = (CachePadded::new(reader), CachePadded::new(builder.scanner()));
        pipeline(
            options.cores_for(total),
            iter::from_fn(|| Some((reader.next_block().transpose()?, reader.position()))),
            |(block, position)| {
                block.map(|block| (scanner.scan(block.as_bytes()), block, position))
            },
            |scanned| {
                let (scan, block, done) = scanned?;
                listener.progress(Progress { phase: Phase::Loading, done, total });
                let added = builder.add(block.as_bytes(), &scan);
                block.confirm()?;
                added.map_err(not_a_tree)
            },
        )?;
        let summary = reader.into_inner().finish()?;
        let origin =
            LoadedFile { file: snapshot.clone(), summary: summary.clone(), options: *options };
        Ok((builder.finish(summary.zxid, origin).map_err(not_a_tree)?, summary))
    })
}

struct LoadedFile {
    file: DataFile,
    summary: Summary,
    options: Options,
}

impl Origin for LoadedFile {
    /// It never maps the file, since a visitor may block.
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError> {
        let (reader, _) = SnapshotReader::open(&self.file, self.options.read.limits)?;
        let mut reader = CachePadded::new(reader);
        let visited = pipeline(
            self.options.cores_for(self.file.size()),
            iter::from_fn(|| reader.next_block().transpose()),
            |block| block,
            |block| block?.nodes().try_for_each(|node| visit(&node)).continue_value().ok_or(None),
        );
        if let Err(failure) = visited {
            return failure.map_or(Ok(()), |failure: zkstore_snapshot::Error| Err(failure.into()));
        }
        if reader.into_inner().finish()? != self.summary {
            let cause = io::Error::other("it was changed while it was in use");
            return Err(zkstore_snapshot::Error::unreadable(&self.file.path, cause).into());
        }
        Ok(())
    }
}
