//! Encoding nodes on a thread of their own, while this one uses the blocks.

use std::ops::ControlFlow;
use std::sync::mpsc::{IntoIter, sync_channel};
use std::{mem, thread};

use zkstore_tree::{Origin, OriginError, View, Visitor};

use crate::visit::snapshot_error;

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_IN_FLIGHT: usize = 16;

/// Whole nodes, as a snapshot has them. If the nodes cannot be read, the last item says why.
pub(crate) type Blocks = IntoIter<Result<Vec<u8>, zkstore_snapshot::Error>>;

/// All the nodes of a state.
pub(crate) struct NodesOf(pub(crate) View);

impl Origin for NodesOf {
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError> {
        self.0.for_each_record(visit)
    }
}

pub(crate) fn with_blocks<E: From<zkstore_snapshot::Error>>(
    nodes: &impl Origin,
    consume: impl FnOnce(Blocks) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, blocks) = sync_channel(BLOCKS_IN_FLIGHT);
    let encode = move || {
        let mut block = Vec::new();
        let read = nodes.read(&mut |node| {
            node.encode(&mut block);
            if block.len() < BLOCK_BYTES {
                return ControlFlow::Continue(());
            }
            let full = mem::replace(&mut block, Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 8));
            sender.send(Ok(full)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        _ = sender.send(read.map(|()| block).map_err(snapshot_error));
    };
    thread::scope(|scope| {
        let started = thread::Builder::new().spawn_scoped(scope, encode);
        started.map_err(|cause| snapshot_error(cause.into()))?;
        consume(blocks.into_iter())
    })
}
