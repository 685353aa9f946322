use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID, Session};
use zkstore_format::{Acl, AclBuf, Stat, Zxid, path};

use crate::partial::Rest;
use crate::storage::{NONE, NewNode, NodeId, ROOT};
use crate::{DigestForm, Error, Hint, Hinter, Tree, acls};

/// How many nodes ahead the index's buckets are prefetched.
const LOOKAHEAD: usize = 8;
/// The index is made for at most this many times the nodes that were seen.
const MOST_EXTRAPOLATION: u64 = 8;

/// Makes a [`Tree`] of a snapshot's nodes, which must come parents first.
///
/// It is quickest when they come depth first, as ZooKeeper writes them: then no path is looked up.
#[derive(derive_more::Debug)]
#[debug("TreeBuilder {{ nodes: {} }}", tree.node_count())]
pub struct TreeBuilder {
    tree: Tree,
    /// The snapshot's ACLs by its own ids, each with ours once a node has used it.
    acls: HashMap<i64, (AclBuf, Option<u32>)>,
    /// The path of the last node, and each node along it with the length of its path.
    last_path: Vec<u8>,
    ancestors: Vec<(usize, NodeId)>,
    /// The hashes of the last nodes added. They wait until the size of the index is known.
    unindexed: VecDeque<u32>,
    is_size_known: bool,
    /// A duplicate is found only once it is in the tree, which then cannot be finished.
    duplicate: Option<Vec<u8>>,
}

impl TreeBuilder {
    /// Starts with no node at all.
    pub fn new() -> TreeBuilder {
        let tree = Tree::without_root();
        TreeBuilder {
            tree,
            acls: HashMap::default(),
            last_path: Vec::new(),
            ancestors: Vec::new(),
            unindexed: VecDeque::new(),
            is_size_known: false,
            duplicate: None,
        }
    }

    /// Starts a tree that is to take the place of `old`. It can apply that one's batches, keeps the digest
    /// in the same forms, and goes on with its count of anomalies.
    pub fn succeeding(old: &Tree) -> TreeBuilder {
        let mut builder = TreeBuilder::new();
        let tree = &mut builder.tree;
        (tree.view.hasher, tree.view.other_form) = (old.hasher.clone(), old.other_form);
        (tree.anomalies, tree.worst_anomaly) = (old.anomalies, old.worst_anomaly);
        builder
    }

    /// Adds an open session.
    pub fn add_session(&mut self, session: Session) {
        Arc::make_mut(&mut self.tree.view.sessions).insert(session.id, session.timeout);
    }

    /// Says which ACL later nodes mean by `id`.
    pub fn add_acl(&mut self, id: i64, acl: AclBuf) {
        self.acls.insert(id, (acl, None));
    }

    /// What other threads need to work ahead of [`TreeBuilder::add_hinted`].
    pub fn hinter(&self) -> Hinter {
        let (hasher, pools) = (self.tree.hasher.clone(), self.tree.nodes.pools());
        Hinter { hasher, other_form: self.tree.other_form, pools }
    }

    /// Says that `part` of the `whole` input has been added. From some point on that tells the size of
    /// the index, which is then filled along the way, and not in a pass of its own at the end.
    pub fn note_progress(&mut self, part: u64, whole: u64) {
        if !self.is_size_known && part >= (whole / MOST_EXTRAPOLATION).max(1) {
            let expected = self.tree.node_count() as f64 * whole.max(part) as f64 / part as f64;
            self.tree.view.index.reserve_in_all(expected as usize);
            self.is_size_known = true;
            self.index_all_but(0);
            self.unindexed = VecDeque::new();
        }
    }

    /// Adds the next node. After a duplicate, this and [`TreeBuilder::finish`] always fail.
    pub fn add(&mut self, node: &NodeRecord<'_>) -> Result<(), Error> {
        self.tree.index.prefetch(self.tree.hasher.hash(path::stored(node.path)));
        self.add_hinted(node, self.hinter().hint(node))?;
        self.index_new_nodes()
    }

    /// Like [`TreeBuilder::add`], with what this builder's [`Hinter`] worked out.
    /// A duplicate may go unnoticed until a later call.
    #[inline(always)]
    pub fn add_hinted(&mut self, node: &NodeRecord<'_>, hint: Hint) -> Result<(), Error> {
        self.insert(node, hint, |builder| builder.acquire_acl(node.acl_id, 1)).map(drop)
    }

    /// `acl` gives our id for the node's ACL, with the node counted among its users.
    #[inline(always)]
    pub(crate) fn insert(
        &mut self,
        node: &NodeRecord<'_>,
        hint: Hint,
        acl: impl FnOnce(&mut TreeBuilder) -> u32,
    ) -> Result<NodeId, Error> {
        let path = path::stored(node.path);
        let (parent, parent_path, name) = match (hint.split(path), self.ancestors.is_empty()) {
            (Some((parent_path, name)), false) => {
                (self.find_parent(parent_path, path)?, parent_path, name)
            }
            (None, true) if path.is_empty() => (NONE, path, path),
            (_, true) => return Err(Error::NoRoot),
            (None, false) if path.is_empty() => return Err(Error::Duplicate(b"/".to_vec())),
            (None, false) => return Err(Error::NoParent(path.to_vec())),
        };
        let (data, acl) = (node.data, acl(self));
        let new = NewNode { parent, parent_path, name, data, acl, stat: &node.stat, crc: hint.crc };
        let id = self.tree.insert_unindexed(new);

        self.unindexed.push_back(hint.hash);
        if self.is_size_known && self.unindexed.len() >= 2 * LOOKAHEAD {
            // Prefetches that come together wait for the page tables together.
            self.unindexed.range(LOOKAHEAD..).for_each(|&hash| self.tree.index.prefetch(hash));
            self.index_all_but(LOOKAHEAD);
        }
        self.ancestors.push((path.len(), id));
        self.last_path.truncate(parent_path.len());
        self.last_path.extend_from_slice(&path[parent_path.len()..]);
        Ok(id)
    }

    /// Completes the tree, as the state at `zxid`.
    pub fn finish(self, zxid: Zxid) -> Result<Tree, Error> {
        self.finish_with(zxid, None)
    }

    pub(crate) fn finish_with(
        mut self,
        zxid: Zxid,
        rest: Option<Arc<Rest>>,
    ) -> Result<Tree, Error> {
        if self.ancestors.is_empty() {
            return Err(Error::NoRoot);
        }
        self.index_new_nodes()?;
        let view = &mut self.tree.view;
        if let Some(Rest { sums, .. }) = rest.as_deref() {
            view.digest.add(sums.digest(DigestForm::Utf8), sums.digest(view.other_form));
        }
        view.rest = rest;
        self.tree.load_quotas();
        self.tree.advance_to(zxid);
        Ok(self.tree)
    }

    /// Leaves the parent at the end of the ancestors.
    #[inline]
    fn find_parent(&mut self, parent_path: &[u8], path: &[u8]) -> Result<NodeId, Error> {
        while self.ancestors.pop_if(|(len, _)| *len > parent_path.len()).is_some() {}
        match self.ancestors.last() {
            Some(&(len, id)) if self.last_path[..len] == *parent_path => Ok(id),
            _ => self.look_up_parent(parent_path, path),
        }
    }

    #[cold]
    fn look_up_parent(&mut self, parent_path: &[u8], path: &[u8]) -> Result<NodeId, Error> {
        self.index_new_nodes()?;
        self.ancestors = vec![(0, ROOT)];
        let parent = self.tree.find(parent_path).ok_or_else(|| Error::NoParent(path.to_vec()))?;
        self.ancestors.push((parent_path.len(), parent));
        parent_path.clone_into(&mut self.last_path);
        Ok(parent)
    }

    /// The snapshot's ACLs, by its own ids.
    pub(crate) fn listed_acls(&self) -> impl Iterator<Item = (i64, &AclBuf)> {
        self.acls.iter().map(|(&id, (acl, _))| (id, acl))
    }

    /// Our id for each of those that a node has used.
    pub(crate) fn acl_ids(&self) -> HashMap<i64, u32> {
        self.acls.iter().filter_map(|(&id, &(_, ours))| Some((id, ours?))).collect()
    }

    #[inline(always)]
    pub(crate) fn acquire_acl(&mut self, id: i64, nodes: u32) -> u32 {
        let table = &mut self.tree.view.acls;
        let ours = match (id, self.acls.get_mut(&id)) {
            (OPEN_ACL_ID, _) => acls::OPEN,
            (_, Some((acl, ours))) => *ours.get_or_insert_with(|| table.id_of(acl.as_acl())),
            (_, None) => acls::MISSING,
        };
        table.acquire_id(ours, nodes)
    }

    fn index_new_nodes(&mut self) -> Result<(), Error> {
        self.tree.view.index.reserve(self.unindexed.len());
        self.index_all_but(0);
        self.duplicate.clone().map_or(Ok(()), |path| Err(Error::Duplicate(path)))
    }

    #[inline(always)]
    fn index_all_but(&mut self, latest: usize) {
        let (nodes, index) = (&self.tree.view.nodes, &mut self.tree.view.index);
        while self.unindexed.len() > latest
            && let Some(hash) = self.unindexed.pop_front()
        {
            if let Some(&coming) = self.unindexed.get(2 * LOOKAHEAD) {
                index.prefetch(coming);
            }
            // Nothing is removed while building, so ids count up from the root's.
            let id = ROOT + (nodes.len() - self.unindexed.len() - 1) as NodeId;
            let is_same = |other| {
                nodes.parent(other) == nodes.parent(id) && nodes.name(other) == nodes.name(id)
            };
            if !index.insert(hash, id, is_same) {
                self.duplicate.get_or_insert_with(|| nodes.path(id));
            }
        }
    }
}

impl Default for TreeBuilder {
    fn default() -> TreeBuilder {
        TreeBuilder::new()
    }
}

impl Tree {
    /// The tree of a server that has never run: the root and ZooKeeper's own three nodes.
    pub fn new() -> Tree {
        let (mut builder, read_only) = (TreeBuilder::new(), 1);
        builder.add_acl(read_only, Acl::READ_ONLY.into());
        let plain =
            NodeRecord { path: b"", data: Some(b""), acl_id: OPEN_ACL_ID, stat: Stat::default() };
        let stat = Stat { aversion: -1, ..plain.stat };
        let config = NodeRecord { path: path::CONFIG, acl_id: read_only, stat, ..plain };
        let nodes = [b"", path::SYSTEM, path::QUOTA].map(|path| NodeRecord { path, ..plain });
        let added = nodes.iter().chain([&config]).try_for_each(|node| builder.add(node));
        added.and_then(|()| builder.finish(Zxid::ZERO)).expect("each parent comes first")
    }
}

impl Default for Tree {
    fn default() -> Tree {
        Tree::new()
    }
}
