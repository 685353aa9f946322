use std::collections::BTreeMap;
use std::ops::Deref;

use foldhash::{HashMap, HashSet};
use zkstore_format::{Lifetime, SessionId, Stat, Zxid, path};

use crate::acls::Acls;
use crate::index::Index;
use crate::path_hasher::PathHasher;
use crate::quota::Quotas;
use crate::storage::{Crc, NewNode, NodeId, Nodes, Removed};
use crate::{Anomaly, Batch, DigestForm, Node, View};

/// The state of a ZooKeeper server. It dereferences to a [`View`], which has most of the reads.
#[derive(derive_more::Debug)]
#[debug("Tree({view:?})")]
pub struct Tree {
    pub(crate) view: View,
    /// For transactions that come one at a time.
    pub(crate) spare: Option<Box<(Batch, Vec<u8>)>>,
    /// The nodes that have each `ephemeral_owner` but 0.
    pub(crate) owned: HashMap<i64, HashSet<NodeId>>,
    pub(crate) quotas: Quotas,
    pub(crate) anomalies: u64,
    pub(crate) worst_anomaly: Option<Anomaly>,
}

impl Tree {
    pub(crate) fn without_root() -> Tree {
        let (nodes, acls) = (Nodes::default(), Acls::new());
        let view = View {
            zxid: Zxid::ZERO,
            nodes,
            acls,
            sessions: Default::default(),
            digest: Default::default(),
            other_form: DigestForm::Ascii,
            rest: None,
            index: Index::default(),
            hasher: PathHasher::default(),
        };
        Tree {
            view,
            spare: None,
            owned: HashMap::default(),
            quotas: Quotas::default(),
            anomalies: 0,
            worst_anomaly: None,
        }
    }

    /// The ephemerals of a session, whether or not it is open, in no promised order.
    pub fn ephemerals(&self, session: SessionId) -> impl Iterator<Item = Node<'_>> {
        self.owned.get(&session.0).into_iter().flatten().map(|&id| self.node(id))
    }

    /// Every node that is not [persistent](Lifetime::Persistent): the ephemerals, the containers and
    /// those with a time to live, in no promised order. A partial tree gives only those that it holds.
    pub fn mortal_nodes(&self) -> impl Iterator<Item = (Node<'_>, Lifetime)> {
        self.owned.values().flatten().map(|&id| self.node(id)).map(|node| (node, node.lifetime()))
    }

    /// How many nodes have each `ephemeral_owner` but 0, whether they are held or not.
    pub fn owner_counts(&self) -> BTreeMap<i64, u64> {
        let mut counts = BTreeMap::from_iter(self.rest.iter().flat_map(|rest| rest.owners.clone()));
        for (&owner, nodes) in &self.owned {
            *counts.entry(owner).or_default() += nodes.len() as u64;
        }
        counts
    }

    /// How many creates found their node there or its parent missing, and how many new values found
    /// no node. Outside a fuzzy range, there should be none.
    #[inline]
    pub fn anomaly_count(&self) -> u64 {
        self.anomalies
    }

    /// The worst way in which a change has not fitted the tree since the last call.
    #[inline]
    pub fn take_anomaly(&mut self) -> Option<Anomaly> {
        self.worst_anomaly.take()
    }

    /// The state as it is now, which later changes do not reach. Its cost does not grow with the tree.
    pub fn freeze(&self) -> View {
        self.view.clone()
    }

    /// Moves the zxid forwards with no transaction, as the start of a new epoch does.
    pub fn advance_to(&mut self, zxid: Zxid) {
        self.view.zxid = self.view.zxid.max(zxid);
    }

    /// Replaces the stat of the node at `path`, with no transaction.
    pub fn set_stat(&mut self, path: &[u8], new: Stat) {
        let path = path::stored(path);
        let Some(id) = self.find(path) else { return };
        self.disown(self.node(id).stat().ephemeral_owner, id);
        if new.ephemeral_owner != 0 {
            self.owned.entry(new.ephemeral_owner).or_default().insert(id);
        }
        self.change_stat(id, path, |stat| *stat = new);
    }

    /// An empty batch, which any thread can fill for [`Tree::apply_next`].
    pub fn batch(&self) -> Batch {
        Batch::new(self.hasher.clone())
    }

    pub(crate) fn node(&self, id: NodeId) -> Node<'_> {
        Node { view: &self.view, id }
    }

    /// Looks up a node that a transaction changes. A right `guess` spares the index.
    #[inline(always)]
    pub(crate) fn find_to_change(
        &mut self,
        path: &[u8],
        hash: u32,
        guess: NodeId,
    ) -> Option<NodeId> {
        if self.view.nodes.is_child_at(guess, path) {
            Some(guess)
        } else {
            self.search_to_change(path, hash)
        }
    }

    /// Likewise for the parent of a new node.
    #[inline(always)]
    pub(crate) fn find_parent_to_change(
        &mut self,
        path: &[u8],
        hash: u32,
        guess: NodeId,
    ) -> Option<NodeId> {
        if self.view.nodes.kept_path(guess) == Some(path) {
            return Some(guess);
        }
        self.search(path, hash).inspect(|&parent| self.view.nodes.note_use(parent, path))
    }

    #[inline(never)]
    fn search_to_change(&mut self, path: &[u8], hash: u32) -> Option<NodeId> {
        let (id, nodes) = (self.search(path, hash)?, &mut self.view.nodes);
        if let Some(parent_len) = path.len().checked_sub(nodes.name(id).len() + 1) {
            nodes.note_use(nodes.parent(id), &path[..parent_len]);
        }
        Some(id)
    }

    #[inline(never)]
    fn search(&self, path: &[u8], hash: u32) -> Option<NodeId> {
        self.find_hashed(path, hash)
    }

    #[inline(always)]
    pub(crate) fn insert_unindexed(&mut self, node: NewNode<'_>) -> NodeId {
        let id = self.view.nodes.insert(&node);
        if node.stat.ephemeral_owner != 0 {
            self.owned.entry(node.stat.ephemeral_owner).or_default().insert(id);
        }
        self.view.digest.replace(Crc::default(), node.crc);
        id
    }

    /// Removes a node that has no children, and returns the length of its value.
    #[inline(always)]
    pub(crate) fn remove(&mut self, hash: u32, id: NodeId) -> usize {
        let Removed { crc, owner, acl, data_len } = self.view.nodes.remove(id);
        self.disown(owner, id);
        self.view.digest.replace(crc, Crc::default());
        self.view.acls.release(acl);
        self.view.index.remove(hash, id);
        data_len
    }

    #[inline(always)]
    fn disown(&mut self, owner: i64, id: NodeId) {
        if owner != 0
            && let Some(siblings) = self.owned.get_mut(&owner)
        {
            siblings.remove(&id);
            if siblings.is_empty() {
                self.owned.remove(&owner);
            }
        }
    }

    /// Changes a node's stat and its CRC, and the digest with them.
    #[inline(always)]
    pub(crate) fn update_stat(
        &mut self,
        id: NodeId,
        change: impl FnOnce(&Stat, Crc) -> (Stat, Crc),
    ) {
        let (old, new) = self.view.nodes.update_stat(id, change);
        self.view.digest.replace(old, new);
    }
}

impl Deref for Tree {
    type Target = View;

    #[inline]
    fn deref(&self) -> &View {
        &self.view
    }
}
