//! Narrowing down which nodes may differ, so that only those need be held and sorted.
//!
//! Each path falls into a bucket, and each state adds up a hash of its nodes in each bucket. A node can
//! differ only where those sums do.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use zkstore_format::Acl;
use zkstore_format::digest::stat_bytes;
use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_restore::{Selection, for_each_node, select};
use zkstore_tree::View;

use crate::Error;

/// With fewer, each difference has more nodes held for nothing. With more, the sums take more memory.
const MOST_BUCKETS: usize = 1 << 21;
const NODES_PER_BUCKET: usize = 4;
/// How many sums are changed together, so that they wait for memory side by side.
const BATCH: usize = 256;

/// The paths at which some states may differ.
#[derive(Clone)]
pub(super) struct Suspects {
    /// Clients choose the paths and the values, so the seed is random.
    hasher: RandomState,
    /// For each bucket. Their number is a power of two.
    is_suspect: Arc<Vec<bool>>,
}

impl Suspects {
    pub(super) fn among(states: &[&View]) -> Result<Suspects, Error> {
        let most_nodes = states.iter().map(|state| state.node_count()).max().unwrap_or(0);
        let buckets = (most_nodes / NODES_PER_BUCKET).next_power_of_two().min(MOST_BUCKETS);
        let (hasher, mut is_suspect) = (RandomState::default(), vec![false; buckets]);
        let mut sums = states.iter().map(|state| sums_of(state, &hasher, buckets));
        let first = sums.next().transpose()?.unwrap_or_default();
        for other in sums {
            for ((is_suspect, first), other) in is_suspect.iter_mut().zip(&first).zip(other?) {
                *is_suspect |= *first != other;
            }
        }
        Ok(Suspects { hasher, is_suspect: Arc::new(is_suspect) })
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_suspect.contains(&true)
    }

    /// `path` is in its stored form.
    pub(super) fn include(&self, path: &[u8]) -> bool {
        self.is_suspect[bucket_of(self.hasher.hash_one(path), self.is_suspect.len())]
    }

    /// The same state, in a tree that holds the suspects and little else.
    pub(super) fn select_in(&self, state: &View) -> Result<View, Error> {
        let suspects = self.clone();
        let selection =
            Selection::default().matching(0..=u64::MAX, move |node, _| suspects.include(node.path));
        Ok(select(state, selection)?.freeze())
    }
}

fn sums_of(state: &View, hasher: &RandomState, buckets: usize) -> Result<Vec<u64>, Error> {
    let table = state.acl_table();
    let acls = table.iter().map(|(id, acl)| (*id, acl.as_acl())).chain([(OPEN_ACL_ID, Acl::OPEN)]);
    let acls: HashMap<i64, u64> = acls.map(|(id, acl)| (id, hasher.hash_one(acl))).collect();
    let (mut sums, mut batch) = (vec![0u64; buckets], Vec::with_capacity(BATCH));
    let mut add = |batch: &mut Vec<(usize, u64)>| {
        batch.drain(..).for_each(|(bucket, hash)| sums[bucket] = sums[bucket].wrapping_add(hash));
    };
    for_each_node(state, |node| {
        let path = hasher.hash_one(node.path);
        let content = (path, node.data, acls.get(&node.acl_id), stat_bytes(&node.stat));
        batch.push((bucket_of(path, buckets), hasher.hash_one(content)));
        if batch.len() == BATCH {
            add(&mut batch);
        }
        Ok::<_, Error>(())
    })?;
    add(&mut batch);
    Ok(sums)
}

fn bucket_of(path_hash: u64, buckets: usize) -> usize {
    path_hash as usize & (buckets - 1)
}
