//! From a path's hash to its node.
//!
//! This is not `hashbrown`, because loading and replay must prefetch buckets, and frozen views must
//! share them. And a table whose size need not be a power of two saves up to 12 bytes a node.

use std::hint::select_unpredictable;

use crate::storage::{NONE, NodeId, Paged, prefetch_lines};

/// The hash, then the node. It is all zeros when vacant.
type Bucket = u64;

const BUCKETS_PER_PAGE: usize = 1024;

/// A table with fewer nodes is kept emptier.
const SMALL: usize = 500_000;

/// Open addressing with linear probing.
pub(crate) struct Index {
    pages: Paged<Bucket, BUCKETS_PER_PAGE>,
    len: usize,
    /// How many nodes it takes before it must grow.
    room: usize,
}

/// Where a node is about to go. Nothing else may change the index meanwhile.
pub(crate) struct Vacancy {
    at: usize,
    hash: u32,
}

impl Default for Index {
    fn default() -> Index {
        Index { pages: Paged::filled(1), len: 0, room: 0 }
    }
}

impl Index {
    /// A copy that later changes do not reach.
    pub(crate) fn share(&self) -> Index {
        Index { pages: self.pages.share(), ..*self }
    }

    /// Makes room for `count` more nodes.
    #[inline]
    pub(crate) fn reserve(&mut self, count: usize) {
        if self.len + count > self.room {
            self.grow(self.len + count);
        }
    }

    /// Makes room for `count` nodes, counting those that it has.
    pub(crate) fn reserve_in_all(&mut self, count: usize) {
        self.reserve(count.saturating_sub(self.len));
    }

    /// A small table is kept emptier, in percent, since its memory matters less than its shorter probes.
    #[cold]
    fn grow(&mut self, needed: usize) {
        let (most, after_growing) = if needed < SMALL { (30, 20) } else { (82, 65) };
        let percent = |count: usize, times: u64, by: u64| (count as u64 * times / by) as usize;
        if needed > percent(self.size(), most, 100) {
            self.rehash(percent(needed, 100, after_growing).max(self.size() / 2 * 3));
        }
        self.room = percent(self.size(), most, 100);
    }

    fn rehash(&mut self, buckets: usize) {
        let old =
            std::mem::replace(&mut self.pages, Paged::filled(buckets.div_ceil(BUCKETS_PER_PAGE)));
        for &bucket in (0..old.len()).flat_map(|page| old.page(page)) {
            if node(bucket) != NONE {
                let (at, _) = self.probe(hash(bucket), |_| false);
                self.set(at, bucket);
            }
        }
    }

    /// The node with this hash that `is_it` confirms.
    #[inline(always)]
    pub(crate) fn find(&self, hash: u32, is_it: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        Some(self.probe(hash, is_it).1).filter(|&id| id != NONE)
    }

    /// Adds `id`, unless there is a node that `is_same` confirms.
    #[inline]
    pub(crate) fn insert(
        &mut self,
        hash: u32,
        id: NodeId,
        is_same: impl Fn(NodeId) -> bool,
    ) -> bool {
        self.vacancy(hash, is_same).map(|vacancy| self.fill(vacancy, id)).is_ok()
    }

    /// The place for a new node, or else the node with this hash that `is_same` confirms.
    #[inline(always)]
    pub(crate) fn vacancy(
        &mut self,
        hash: u32,
        is_same: impl Fn(NodeId) -> bool,
    ) -> Result<Vacancy, NodeId> {
        self.reserve(1);
        let (at, existing) = self.probe(hash, is_same);
        if existing == NONE { Ok(Vacancy { at, hash }) } else { Err(existing) }
    }

    #[inline(always)]
    pub(crate) fn fill(&mut self, Vacancy { at, hash }: Vacancy, id: NodeId) {
        self.set(at, u64::from(hash) << 32 | u64::from(id));
        self.len += 1;
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, hash_of_path: u32, id: NodeId) {
        let (mut hole, found) = self.probe(hash_of_path, |candidate| candidate == id);
        // Pull later buckets back over the hole, so that churn leaves no tombstones.
        let mut at = self.after(hole);
        while let later = self.get(at)
            && node(later) != NONE
        {
            if self.distance(self.home(hash(later)), at) >= self.distance(hole, at) {
                self.set(hole, later);
                hole = at;
            }
            at = self.after(at);
        }
        self.set(hole, 0);
        self.len -= usize::from(found != NONE);
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, hash: u32) {
        let home = self.rest_of_page(self.home(hash)).as_ptr();
        prefetch_lines::<1, _>(home);
        if self.room >= SMALL {
            // In a fuller table, a probe often runs on into the next cache line.
            prefetch_lines::<1, _>(home.wrapping_add(4));
        }
    }

    /// The first node with this hash, unconfirmed, or else [`NONE`].
    #[inline(always)]
    pub(crate) fn guess(&self, wanted: u32) -> NodeId {
        // Most nodes are in their home or the next bucket. Choosing between those needs no branch.
        if let Some(&[home, next]) = self.rest_of_page(self.home(wanted)).first_chunk() {
            let likely = select_unpredictable(hash(home) == wanted, home, next);
            if hash(likely) == wanted {
                return node(likely);
            }
        }
        self.probe(wanted, |_| true).1
    }

    /// The bucket that holds the node, or else the vacant one where it would go.
    #[inline(always)]
    fn probe(&self, wanted: u32, is_it: impl Fn(NodeId) -> bool) -> (usize, NodeId) {
        let mut at = self.home(wanted);
        loop {
            for &bucket in self.rest_of_page(at) {
                if node(bucket) == NONE || (hash(bucket) == wanted && is_it(node(bucket))) {
                    return (at, node(bucket));
                }
                at += 1;
            }
            at = self.after(at - 1);
        }
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.pages.len() * BUCKETS_PER_PAGE
    }

    #[inline(always)]
    fn rest_of_page(&self, at: usize) -> &[Bucket] {
        &self.pages.page(at / BUCKETS_PER_PAGE)[at % BUCKETS_PER_PAGE..]
    }

    #[inline(always)]
    fn get(&self, at: usize) -> Bucket {
        self.rest_of_page(at)[0]
    }

    #[inline(always)]
    fn set(&mut self, at: usize, bucket: Bucket) {
        self.pages.page_mut(at / BUCKETS_PER_PAGE)[at % BUCKETS_PER_PAGE] = bucket;
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u128::from(hash) * self.size() as u128) >> 32) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.size() { 0 } else { at + 1 }
    }

    #[inline]
    fn distance(&self, from: usize, to: usize) -> usize {
        if from <= to { to - from } else { to + self.size() - from }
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
