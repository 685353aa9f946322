//! From a path's hash to its node.
//!
//! This is not `hashbrown`, because loading and replay must prefetch buckets, and because a table
//! whose size need not be a power of two saves up to 12 bytes a node.

use crate::storage::{NONE, NodeId, prefetch, use_huge_pages};

/// The hash, then the node. It is all zeros when vacant, so a new table needs no filling.
type Bucket = u64;

/// Open addressing with linear probing.
pub(crate) struct Index {
    buckets: Vec<Bucket>,
    len: usize,
}

impl Index {
    pub(crate) fn new() -> Index {
        Index { buckets: vec![0; 16], len: 0 }
    }

    /// Removes every node, and keeps the room.
    pub(crate) fn clear(&mut self) {
        if std::mem::take(&mut self.len) > 0 {
            self.buckets.fill(0);
        }
    }

    /// Makes room for `count` more nodes. A small table is kept emptier, in percent, since its
    /// memory matters less than its shorter probes.
    #[inline]
    pub(crate) fn reserve(&mut self, count: usize) {
        let needed = self.len + count;
        let (most, after_growing) = if needed < 500_000 { (45, 30) } else { (82, 65) };
        if needed as u64 * 100 > self.buckets.len() as u64 * most {
            self.grow((needed as u64 * 100 / after_growing) as usize);
        }
    }

    #[cold]
    fn grow(&mut self, buckets: usize) {
        let mut larger: Vec<Bucket> = vec![0; buckets.max(self.buckets.len() / 2 * 3)];
        use_huge_pages(larger.as_mut_ptr().cast(), size_of_val(&larger[..]));
        for bucket in std::mem::replace(&mut self.buckets, larger) {
            if node(bucket) != NONE {
                let (at, _) = self.probe(hash(bucket), |_| false);
                self.buckets[at] = bucket;
            }
        }
    }

    /// The node with this hash that `is_it` confirms.
    #[inline(always)]
    pub(crate) fn find(&self, hash: u32, is_it: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        Some(self.probe(hash, is_it).1).filter(|&id| id != NONE)
    }

    /// Adds `id`, unless there is a node that `is_same` confirms. Room must be reserved.
    #[inline]
    pub(crate) fn insert(
        &mut self,
        hash: u32,
        id: NodeId,
        is_same: impl Fn(NodeId) -> bool,
    ) -> bool {
        let (at, existing) = self.probe(hash, is_same);
        if existing == NONE {
            self.buckets[at] = u64::from(hash) << 32 | u64::from(id);
            self.len += 1;
        }
        existing == NONE
    }

    #[inline]
    pub(crate) fn remove(&mut self, hash_of_path: u32, id: NodeId) {
        let (mut hole, found) = self.probe(hash_of_path, |candidate| candidate == id);
        // Pull later buckets back over the hole, so that churn leaves no tombstones.
        let mut at = self.after(hole);
        while node(self.buckets[at]) != NONE {
            let home = self.home(hash(self.buckets[at]));
            if self.distance(home, at) >= self.distance(hole, at) {
                self.buckets[hole] = self.buckets[at];
                hole = at;
            }
            at = self.after(at);
        }
        self.buckets[hole] = 0;
        self.len -= usize::from(found != NONE);
    }

    #[inline]
    pub(crate) fn prefetch(&self, hash: u32) {
        prefetch(&self.buckets[self.home(hash)]);
    }

    /// The node with this hash if it is in one of its first two buckets, and else [`NONE`].
    /// It has no branch to mispredict, which is all that a prefetch is worth.
    #[inline]
    pub(crate) fn guess(&self, wanted: u32) -> NodeId {
        let home = self.home(wanted);
        let node_if_wanted = |bucket: Bucket| node(bucket) * u32::from(hash(bucket) == wanted);
        node_if_wanted(self.buckets[home]).max(node_if_wanted(self.buckets[self.after(home)]))
    }

    /// The bucket that holds the node, or else the vacant one where it would go.
    #[inline(always)]
    fn probe(&self, wanted: u32, is_it: impl Fn(NodeId) -> bool) -> (usize, NodeId) {
        let mut at = self.home(wanted);
        loop {
            let bucket = self.buckets[at];
            if node(bucket) == NONE || (hash(bucket) == wanted && is_it(node(bucket))) {
                return (at, node(bucket));
            }
            at = self.after(at);
        }
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u128::from(hash) * self.buckets.len() as u128) >> 32) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets.len() { 0 } else { at + 1 }
    }

    #[inline]
    fn distance(&self, from: usize, to: usize) -> usize {
        if from <= to { to - from } else { to + self.buckets.len() - from }
    }
}

#[inline]
fn hash(bucket: Bucket) -> u32 {
    (bucket >> 32) as u32
}

#[inline]
fn node(bucket: Bucket) -> NodeId {
    bucket as u32
}
