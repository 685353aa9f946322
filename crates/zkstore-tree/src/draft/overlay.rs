//! The tree as it will be once the transactions planned so far are applied.

use foldhash::HashMap;
use zkstore_format::{Lifetime, SessionId, Stat, digest};

use crate::digest::Digest;
use crate::storage::Crc;
use crate::{ClientStat, Tree};

/// All that a check or the digest needs to know of a node.
#[derive(Debug, Clone, Copy)]
pub(super) struct DraftNode {
    pub(super) stat: Stat,
    pub(super) lifetime: Lifetime,
    pub(super) children: usize,
    data_len: usize,
    crc: Crc,
}

impl DraftNode {
    pub(super) fn with_stat(self, stat: Stat) -> DraftNode {
        DraftNode { stat, crc: self.crc.restamped(&self.stat, &stat), ..self }
    }

    pub(super) fn client_stat(&self) -> ClientStat {
        ClientStat::new(self.stat, self.lifetime, self.data_len, self.children)
    }
}

/// Paths here are in their stored form.
#[derive(Debug)]
pub(super) struct Overlay<'t> {
    tree: &'t Tree,
    nodes: HashMap<Vec<u8>, Option<DraftNode>>,
    pub(super) sessions: HashMap<SessionId, bool>,
    pub(super) digest: Digest,
    /// What each change since the last [`Overlay::keep`] replaced.
    undo: Vec<(Vec<u8>, Option<DraftNode>)>,
}

impl<'t> Overlay<'t> {
    pub(super) fn new(tree: &'t Tree) -> Self {
        Overlay {
            tree,
            nodes: HashMap::default(),
            sessions: HashMap::default(),
            digest: tree.view.digest,
            undo: Vec::new(),
        }
    }

    /// A node with this content, which is not yet [set](Self::set).
    pub(super) fn node(
        &self,
        path: &[u8],
        data: Option<&[u8]>,
        stat: Stat,
        lifetime: Lifetime,
        children: usize,
    ) -> DraftNode {
        let crc = Crc::of_node(path, data, &stat, self.tree.other_form);
        DraftNode { stat, lifetime, children, data_len: data.map_or(0, <[u8]>::len), crc }
    }

    pub(super) fn get(&self, path: &[u8]) -> Option<DraftNode> {
        self.nodes.get(path).copied().unwrap_or_else(|| {
            let node = self.tree.get(path)?;
            let (stat, crc) = self.tree.nodes.stat(node.id);
            Some(DraftNode {
                stat,
                lifetime: node.lifetime(),
                children: node.children().len(),
                data_len: node.data_len(),
                crc,
            })
        })
    }

    pub(super) fn set(&mut self, path: &[u8], node: Option<DraftNode>) {
        let old = self.replace(path, node);
        self.undo.push((path.to_vec(), old));
    }

    pub(super) fn keep(&mut self) {
        self.undo.clear();
    }

    pub(super) fn roll_back(&mut self) {
        while let Some((path, node)) = self.undo.pop() {
            self.replace(&path, node);
        }
    }

    pub(super) fn is_open(&self, session: SessionId) -> bool {
        self.sessions.get(&session).copied().unwrap_or_else(|| self.tree.session(session).is_some())
    }

    /// The paths of a session's ephemerals, sorted.
    pub(super) fn ephemerals(&self, session: SessionId) -> Vec<Vec<u8>> {
        let is_owned = |node: &DraftNode| node.lifetime == Lifetime::Ephemeral(session);
        let drafted = self.nodes.iter().filter(|(_, node)| node.as_ref().is_some_and(is_owned));
        let applied = self
            .tree
            .ephemerals(session)
            .map(|node| node.path())
            .filter(|path| !self.nodes.contains_key(path));
        let mut paths: Vec<Vec<u8>> =
            drafted.map(|(path, _)| path.clone()).chain(applied).collect();
        paths.sort_unstable();
        paths
    }

    fn replace(&mut self, path: &[u8], node: Option<DraftNode>) -> Option<DraftNode> {
        let old = self.get(path);
        if digest::covers(path) {
            let crc = |node: Option<DraftNode>| node.map(|node| node.crc).unwrap_or_default();
            self.digest.replace(crc(old), crc(node));
        }
        self.nodes.insert(path.to_vec(), node);
        old
    }
}
