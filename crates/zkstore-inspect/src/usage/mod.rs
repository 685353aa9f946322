//! What fills the tree.

mod meter;
mod report;
mod stream;

use zkstore_format::path;
use zkstore_restore::for_each_node;
use zkstore_tree::View;

use crate::Error;

use meter::Meter;
pub use report::{Measure, Ranking, Subtree, Usage};
pub use stream::{Streamed, snapshot_nodes, snapshot_usage};

/// Measures the subtree at `top` in a state, whether or not its tree holds those nodes.
pub fn tree_usage(view: &View, top: &[u8], ranking: Ranking) -> Result<Usage, Error> {
    let mut meter = Meter::new(ranking);
    for_each_node(view, |node| {
        if path::is_within(node.path, top) {
            meter.add(node.path, node.data.map_or(0, <[u8]>::len));
        }
        Ok::<_, Error>(())
    })?;
    Ok(meter.finish())
}
