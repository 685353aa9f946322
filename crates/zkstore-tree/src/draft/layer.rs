//! What a run of planned transactions changes. It is cleared whole once they are applied, and so
//! needs no allocation for each node.

use std::ops::Range;

use foldhash::HashMap;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use zkstore_format::{Lifetime, SessionId, Stat, Zxid};

use crate::ClientStat;
use crate::storage::Crc;

/// A layer that was larger than this gives its memory back when it is cleared.
const KEPT_NODES: usize = 4096;

/// All that a check or the digest needs to know of a node.
#[derive(Debug, Clone, Copy)]
pub(super) struct DraftNode {
    pub(super) stat: Stat,
    pub(super) lifetime: Lifetime,
    pub(super) children: usize,
    pub(super) data_len: usize,
    pub(super) crc: Crc,
}

impl DraftNode {
    pub(super) fn with_stat(self, stat: Stat) -> DraftNode {
        DraftNode { stat, crc: self.crc.with_stat(&self.stat, &stat), ..self }
    }

    pub(super) fn client_stat(&self) -> ClientStat {
        ClientStat::new(self.stat, self.lifetime, self.data_len, self.children)
    }
}

/// Paths are in their stored form, each with the tree's hash of it.
#[derive(Default, derive_more::Debug)]
#[debug("Layer {{ last: {last}, nodes: {} }}", nodes.len())]
pub(super) struct Layer {
    /// The last of its transactions.
    pub(super) last: Zxid,
    /// Whether each is open.
    pub(super) sessions: HashMap<SessionId, bool>,
    /// `None` for a node that is deleted.
    nodes: Vec<(Range<usize>, Option<DraftNode>)>,
    paths: Vec<u8>,
    /// Each path's hash, and its place in `nodes`.
    index: HashTable<(u32, u32)>,
}

impl Layer {
    pub(super) fn get(&self, path: &[u8], hash: u32) -> Option<Option<DraftNode>> {
        let is_it = |&(_, at): &(u32, u32)| self.paths[self.nodes[at as usize].0.clone()] == *path;
        self.index.find(widened(hash), is_it).map(|&(_, at)| self.nodes[at as usize].1)
    }

    pub(super) fn set(&mut self, path: &[u8], hash: u32, node: Option<DraftNode>) {
        let is_it = |&(_, at): &(u32, u32)| self.paths[self.nodes[at as usize].0.clone()] == *path;
        match self.index.entry(widened(hash), is_it, |&(hash, _)| widened(hash)) {
            Entry::Occupied(entry) => self.nodes[entry.get().1 as usize].1 = node,
            Entry::Vacant(entry) => {
                entry.insert((hash, self.nodes.len() as u32));
                self.nodes.push((self.paths.len()..self.paths.len() + path.len(), node));
                self.paths.extend_from_slice(path);
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], &Option<DraftNode>)> {
        self.nodes.iter().map(|(path, node)| (&self.paths[path.clone()], node))
    }

    pub(super) fn clear(&mut self) {
        if self.nodes.len() > KEPT_NODES {
            *self = Layer::default();
        }
        self.sessions.clear();
        self.nodes.clear();
        self.paths.clear();
        self.index.clear();
    }
}

/// The table looks at both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
