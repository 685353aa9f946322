//! Measuring a snapshot without building its tree.

use std::path::Path;

use zkstore_format::path;
use zkstore_format::snapshot::NodeRecord;
use zkstore_restore::Options;
use zkstore_snapshot::{SnapshotReader, Summary};

use super::Meter;
use crate::{Error, Ranking, Usage};

/// The outcome of [`snapshot_usage`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Streamed {
    /// The subtree's usage.
    Measured(Usage),
    /// There is no such node. This is the path of its nearest parent.
    Missing(Vec<u8>),
    /// The nodes do not come depth first, as ZooKeeper writes them. Only a tree can sort them out.
    Unordered,
}

/// Measures the subtree at `top` in the snapshot `file` as it stands, fuzzy or not.
///
/// Beyond the snapshot's tables, its memory depends on the tree's depth and the ranking's length.
pub fn snapshot_usage(
    file: &Path,
    top: &[u8],
    ranking: Ranking,
    options: &Options,
) -> Result<(Streamed, Summary), Error> {
    let top = path::stored(top);
    let (mut meter, mut is_ordered, mut nearest) = (Meter::new(ranking), true, 0);
    let summary = snapshot_nodes(file, options, |node| {
        if path::is_within(node.path, top) {
            is_ordered = is_ordered
                && meter.is_empty() == (node.path == top)
                && meter.add(node.path, node.data.map_or(0, <[u8]>::len));
        } else if path::is_within(top, node.path) {
            nearest = nearest.max(node.path.len());
        }
        Ok::<_, Error>(())
    })?;
    let streamed = match (is_ordered, meter.is_empty()) {
        (false, _) => Streamed::Unordered,
        (true, true) => Streamed::Missing(path::shown(&top[..nearest]).to_vec()),
        (true, false) => Streamed::Measured(meter.finish()),
    };
    Ok((streamed, summary))
}

/// Visits the nodes of the snapshot `file` in its own order. Trust none unless this succeeds.
pub fn snapshot_nodes<E: From<Error>>(
    file: &Path,
    options: &Options,
    mut visit: impl FnMut(&NodeRecord<'_>) -> Result<(), E>,
) -> Result<Summary, E> {
    let limits = options.read_options().limits;
    let (mut reader, _) = SnapshotReader::open(file, limits).map_err(Error::from)?;
    while let Some(block) = reader.next_block().map_err(Error::from)? {
        block.nodes().try_for_each(|node| visit(&node))?;
    }
    Ok(reader.finish().map_err(Error::from)?)
}
