//! The nodes that are known to exist, by path and by owner.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use zkstore_format::SessionId;

use super::known::{Known, KnownNode};

/// How many nodes [`Nodes::fetch`] takes at a time.
pub(super) const LOOK_AHEAD: usize = 32;

/// Paths are in their stored form.
#[derive(Default)]
pub(super) struct Nodes {
    /// They are boxed, since more than half of a busy table is empty.
    by_path: HashTable<Box<KnownNode>>,
    hasher: RandomState,
    ephemerals: HashMap<SessionId, BTreeSet<Vec<u8>>>,
}

impl Nodes {
    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Known> {
        self.by_path.iter_mut().map(|node| &mut node.known)
    }

    pub(super) fn owned_by(&self, session: SessionId) -> impl Iterator<Item = &Vec<u8>> {
        self.ephemerals.get(&session).into_iter().flatten()
    }

    /// Brings these nodes into the processor's cache. Most of the time that a change takes goes on
    /// waiting for memory, and the reads in each of these short loops wait side by side.
    pub(super) fn fetch<'p>(&self, paths: impl Iterator<Item = &'p [u8]>) {
        const CACHE_LINE: usize = 64;
        let mut hashes = [None; LOOK_AHEAD];
        for (hash, path) in hashes.iter_mut().zip(paths) {
            *hash = Some(self.hasher.hash_one(path));
        }
        let mut nodes = [None; LOOK_AHEAD];
        for (node, hash) in nodes.iter_mut().zip(hashes.iter().flatten()) {
            *node = self.by_path.find(*hash, |_| true).map(Box::as_ref);
        }
        for node in nodes.iter().flatten() {
            black_box((node.known.lifetime, node.known.data, node.path_and_data()));
        }
        for bytes in nodes.iter().flatten().map(|node| node.path_and_data()) {
            for byte in bytes.iter().step_by(CACHE_LINE).take(8).chain(bytes.last()) {
                black_box(*byte);
            }
        }
    }

    /// The node at `path`, which is added if it is new. The caller must not change its lifetime.
    pub(super) fn get_or_add(&mut self, path: &[u8]) -> &mut KnownNode {
        let entry = self.by_path.entry(
            self.hasher.hash_one(path),
            |node| node.path() == path,
            |node| self.hasher.hash_one(node.path()),
        );
        entry.or_insert_with(|| KnownNode::new(path, &[], Known::default())).into_mut()
    }

    /// Adds a node, in place of any other at its path.
    pub(super) fn insert(&mut self, node: Box<KnownNode>) {
        self.remove(node.path());
        if let Some(owner) = node.known.owner() {
            self.ephemerals.entry(owner).or_default().insert(node.path().to_vec());
        }
        let hash_of = |node: &KnownNode| self.hasher.hash_one(node.path());
        self.by_path.insert_unique(hash_of(&node), node, |node| hash_of(node));
    }

    pub(super) fn remove(&mut self, path: &[u8]) -> Option<Box<KnownNode>> {
        let entry = self.by_path.find_entry(self.hasher.hash_one(path), |node| node.path() == path);
        let (node, _) = entry.ok()?.remove();
        if let Some(owner) = node.known.owner()
            && let Some(paths) = self.ephemerals.get_mut(&owner)
        {
            paths.remove(path);
            if paths.is_empty() {
                self.ephemerals.remove(&owner);
            }
        }
        Some(node)
    }
}
