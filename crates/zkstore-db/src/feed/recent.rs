//! The batches that were read last, so that subscribers who are a little apart still share them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use super::batch::Batch;
use crate::log_index::Position;

const CAPACITY: usize = 16 << 20;

#[derive(Debug, Default)]
pub(super) struct Recent {
    by_end: BTreeMap<Position, Rc<Batch>>,
    /// The end and the size of each, in the order in which they were read.
    ages: VecDeque<(Position, usize)>,
    bytes: usize,
}

impl Recent {
    /// A batch that has the next transaction.
    pub(super) fn after(&self, position: Position) -> Option<Rc<Batch>> {
        let (end, batch) = self.by_end.range((Excluded(position), Unbounded)).next()?;
        (end.rewinds == position.rewinds && batch.after <= position.zxid).then(|| Rc::clone(batch))
    }

    /// `rewinds` says which history the batch is of.
    pub(super) fn insert(&mut self, batch: Rc<Batch>, rewinds: usize) {
        let (end, bytes) = (Position { rewinds, zxid: batch.last }, batch.memory());
        while self.bytes + bytes > CAPACITY
            && let Some((oldest, freed)) = self.ages.pop_front()
        {
            self.by_end.remove(&oldest);
            self.bytes -= freed;
        }
        self.by_end.insert(end, batch);
        self.ages.push_back((end, bytes));
        self.bytes += bytes;
    }
}
