use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID, Session};
use zkstore_format::{AclBuf, Zxid, path};

use crate::storage::{NONE, NodeId, ROOT};
use crate::tree::NewNode;
use crate::{Error, Hinter, Hints, Tree, acls};

/// How many nodes ahead the index's buckets are prefetched.
const LOOKAHEAD: usize = 16;

/// Makes a [`Tree`] of a snapshot's nodes, which must come parents first.
///
/// It is quickest when they come depth first, as ZooKeeper writes them: then no path is looked up.
pub struct TreeBuilder {
    tree: Tree,
    /// The snapshot's ACLs by its own ids, each with ours once a node has used it.
    acls: HashMap<i64, (AclBuf, Option<u32>)>,
    /// The path of the last node, and each node along it with the length of its path.
    last_path: Vec<u8>,
    lineage: Vec<(usize, NodeId)>,
    /// The hashes of the last nodes added. The index is built late, when its size is known.
    unindexed: Vec<u32>,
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
            lineage: Vec::new(),
            unindexed: Vec::new(),
            duplicate: None,
        }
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
    #[doc(hidden)]
    pub fn hinter(&self) -> Hinter {
        self.tree.hinter()
    }

    /// Adds the next node. After a duplicate, this and [`TreeBuilder::finish`] always fail.
    pub fn add(&mut self, node: &NodeRecord<'_>) -> Result<(), Error> {
        self.add_hinted(node, &mut Hints::default())?;
        self.index_new_nodes()
    }

    /// Like [`TreeBuilder::add`], using up what this builder's [`Hinter`] worked out.
    /// A duplicate may go unnoticed until a later call.
    #[inline]
    #[doc(hidden)]
    pub fn add_hinted(&mut self, node: &NodeRecord<'_>, hints: &mut Hints) -> Result<(), Error> {
        let path = path::stored(node.path);
        let hint =
            hints.take().unwrap_or_else(|| self.tree.hinter.for_node(path, node.data, &node.stat));
        let (parent, parent_path, name) = match (hint.split(path), self.lineage.is_empty()) {
            (Some((parent_path, name)), false) => {
                (self.find_parent(parent_path, path)?, parent_path, name)
            }
            (None, true) if path.is_empty() => (NONE, path, path),
            (_, true) => return Err(Error::NoRoot),
            (None, false) if path.is_empty() => return Err(Error::Duplicate(b"/".to_vec())),
            (None, false) => return Err(Error::NoParent(path.to_vec())),
        };
        let (data, acl) = (node.data, self.acquire_acl(node.acl_id));
        let new = NewNode { parent, parent_path, name, data, acl, stat: &node.stat, crc: hint.crc };
        let id = self.tree.insert_unindexed(new);

        self.unindexed.push(hint.hash);
        self.lineage.push((path.len(), id));
        self.last_path.truncate(parent_path.len());
        self.last_path.extend_from_slice(&path[parent_path.len()..]);
        Ok(())
    }

    /// Completes the tree, as the state at `zxid`.
    pub fn finish(mut self, zxid: Zxid) -> Result<Tree, Error> {
        if self.lineage.is_empty() {
            return Err(Error::NoRoot);
        }
        self.index_new_nodes()?;
        self.tree.load_quotas();
        self.tree.advance_to(zxid);
        Ok(self.tree)
    }

    /// Leaves the parent at the end of the lineage.
    #[inline]
    fn find_parent(&mut self, parent_path: &[u8], path: &[u8]) -> Result<NodeId, Error> {
        while self.lineage.pop_if(|(len, _)| *len > parent_path.len()).is_some() {}
        match self.lineage.last() {
            Some(&(len, id)) if self.last_path[..len] == *parent_path => Ok(id),
            _ => self.look_up_parent(parent_path, path),
        }
    }

    #[cold]
    fn look_up_parent(&mut self, parent_path: &[u8], path: &[u8]) -> Result<NodeId, Error> {
        self.index_new_nodes()?;
        self.lineage = vec![(0, ROOT)];
        let parent = self.tree.find(parent_path).ok_or_else(|| Error::NoParent(path.to_vec()))?;
        self.lineage.push((parent_path.len(), parent));
        parent_path.clone_into(&mut self.last_path);
        Ok(parent)
    }

    #[inline]
    fn acquire_acl(&mut self, id: i64) -> u32 {
        let table = &mut self.tree.view.acls;
        if id == OPEN_ACL_ID {
            return table.acquire_id(acls::OPEN);
        }
        match self.acls.get_mut(&id) {
            Some((_, Some(ours))) => table.acquire_id(*ours),
            Some((acl, ours)) => *ours.insert(table.acquire(acl.as_acl())),
            None => table.acquire_id(acls::MISSING),
        }
    }

    fn index_new_nodes(&mut self) -> Result<(), Error> {
        let hashes = std::mem::take(&mut self.unindexed);
        let (nodes, index) = (&self.tree.view.nodes, &mut self.tree.index);
        // Nothing is removed while building, so ids count up from the root's.
        let first = ROOT + (nodes.len() - hashes.len()) as NodeId;
        index.reserve(hashes.len());
        for (at, &hash) in hashes.iter().enumerate() {
            if let Some(&coming) = hashes.get(at + LOOKAHEAD) {
                index.prefetch(coming);
            }
            let id = first + at as NodeId;
            let is_same = |other| {
                nodes.parent(other) == nodes.parent(id) && nodes.name(other) == nodes.name(id)
            };
            if !index.insert(hash, id, is_same) {
                self.duplicate.get_or_insert_with(|| nodes.path(id));
                break;
            }
        }
        self.duplicate.clone().map_or(Ok(()), |path| Err(Error::Duplicate(path)))
    }
}

impl Default for TreeBuilder {
    fn default() -> TreeBuilder {
        TreeBuilder::new()
    }
}

impl fmt::Debug for TreeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TreeBuilder").field("nodes", &self.tree.node_count()).finish()
    }
}
