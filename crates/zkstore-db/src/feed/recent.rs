//! The chunks that were read last, so that subscribers who are a little apart still share them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::rc::Rc;

use super::chunk::Chunk;
use crate::log_index::Position;

const CAPACITY: usize = 16 << 20;

#[derive(Debug, Default)]
pub(super) struct Recent {
    by_end: BTreeMap<Position, Rc<Chunk>>,
    /// The end and the size of each, in the order in which they were read.
    ages: VecDeque<(Position, usize)>,
    bytes: usize,
}

impl Recent {
    /// A chunk that has the next transaction.
    pub(super) fn after(&self, position: Position) -> Option<Rc<Chunk>> {
        let (end, chunk) = self.by_end.range((Excluded(position), Unbounded)).next()?;
        (end.rewinds == position.rewinds && chunk.after <= position.zxid).then(|| Rc::clone(chunk))
    }

    /// `rewinds` says which history the chunk is of.
    pub(super) fn insert(&mut self, chunk: Rc<Chunk>, rewinds: usize) {
        let (end, bytes) = (Position { rewinds, zxid: chunk.last }, chunk.memory());
        while self.bytes + bytes > CAPACITY
            && let Some((oldest, freed)) = self.ages.pop_front()
        {
            self.by_end.remove(&oldest);
            self.bytes -= freed;
        }
        self.by_end.insert(end, chunk);
        self.ages.push_back((end, bytes));
        self.bytes += bytes;
    }
}
