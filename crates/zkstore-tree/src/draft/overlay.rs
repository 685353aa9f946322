//! The tree as it will be once the transactions planned so far are applied.

use foldhash::HashMap;
use zkstore_format::{Lifetime, SessionId, Stat, Zxid, digest};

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

/// Applied changes are forgotten once there are this many more than twice those that were kept.
const SPARE_ENTRIES: usize = 256;

/// What the planned transactions change, each with the last zxid that does. Paths are in their
/// stored form. An entry that has been applied does no harm, since it repeats the tree.
#[derive(Debug, Default)]
pub(super) struct Changes {
    nodes: HashMap<Box<[u8]>, (Option<DraftNode>, Zxid)>,
    sessions: HashMap<SessionId, (bool, Zxid)>,
    digest: Digest,
    /// The last transaction that was kept.
    last: Zxid,
    entries_kept: usize,
    /// What each change of the present transaction replaced, with the start of its path.
    undo: Vec<(usize, Option<DraftNode>)>,
    undo_paths: Vec<u8>,
}

impl Changes {
    fn forget_applied(&mut self, tree: &Tree) {
        if self.last <= tree.zxid() {
            self.nodes.clear();
            self.sessions.clear();
            self.digest = tree.view.digest;
        } else if self.nodes.len() + self.sessions.len() > 2 * self.entries_kept + SPARE_ENTRIES {
            self.nodes.retain(|_, (_, zxid)| *zxid > tree.zxid());
            self.sessions.retain(|_, (_, zxid)| *zxid > tree.zxid());
        } else {
            return;
        }
        // Clearing and pruning take as long as the table is large, so one burst must not slow all that follows.
        self.nodes.shrink_to(4 * (self.nodes.len() + SPARE_ENTRIES));
        self.entries_kept = self.nodes.len() + self.sessions.len();
    }
}

#[derive(Debug)]
pub(super) struct Overlay<'t> {
    tree: &'t Tree,
    pub(super) changes: Changes,
    /// The transaction that is being planned.
    zxid: Zxid,
}

impl<'t> Overlay<'t> {
    pub(super) fn new(tree: &'t Tree, mut changes: Changes) -> Self {
        changes.forget_applied(tree);
        Overlay { tree, zxid: changes.last, changes }
    }

    pub(super) fn digest(&self) -> Digest {
        self.changes.digest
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
        self.changes.nodes.get(path).map(|&(node, _)| node).unwrap_or_else(|| {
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

    /// Starts a transaction, which must then be [kept](Self::keep) or [rolled back](Self::roll_back).
    pub(super) fn begin(&mut self, zxid: Zxid) {
        self.zxid = zxid;
    }

    /// Replaces `old`, which is what [`Overlay::get`] gives for `path`.
    pub(super) fn set(&mut self, path: &[u8], old: Option<DraftNode>, new: Option<DraftNode>) {
        self.replace(path, old, new);
        self.changes.undo.push((self.changes.undo_paths.len(), old));
        self.changes.undo_paths.extend_from_slice(path);
    }

    pub(super) fn keep(&mut self) {
        self.changes.last = self.zxid;
        self.changes.undo.clear();
        self.changes.undo_paths.clear();
    }

    pub(super) fn roll_back(&mut self) {
        while let Some((start, node)) = self.changes.undo.pop() {
            let path = self.changes.undo_paths.split_off(start);
            self.replace(&path, self.get(&path), node);
        }
    }

    pub(super) fn is_open(&self, session: SessionId) -> bool {
        let planned = self.changes.sessions.get(&session).map(|&(is_open, _)| is_open);
        planned.unwrap_or_else(|| self.tree.session(session).is_some())
    }

    /// It cannot be rolled back.
    pub(super) fn set_session(&mut self, session: SessionId, is_open: bool) {
        self.changes.sessions.insert(session, (is_open, self.zxid));
    }

    /// The paths of a session's ephemerals, sorted.
    pub(super) fn ephemerals(&self, session: SessionId) -> Vec<Vec<u8>> {
        let is_owned = |node: &DraftNode| node.lifetime == Lifetime::Ephemeral(session);
        let nodes = &self.changes.nodes;
        let drafted = nodes.iter().filter(|(_, (node, _))| node.as_ref().is_some_and(is_owned));
        let applied = self.tree.ephemerals(session).map(|node| node.path());
        let applied = applied.filter(|path| !nodes.contains_key(path.as_slice()));
        let mut paths: Vec<Vec<u8>> =
            drafted.map(|(path, _)| path.to_vec()).chain(applied).collect();
        paths.sort_unstable();
        paths
    }

    fn replace(&mut self, path: &[u8], old: Option<DraftNode>, new: Option<DraftNode>) {
        if digest::covers(path) {
            let crc = |node: Option<DraftNode>| node.map(|node| node.crc).unwrap_or_default();
            self.changes.digest.replace(crc(old), crc(new));
        }
        match self.changes.nodes.get_mut(path) {
            Some(entry) => *entry = (new, self.zxid),
            None => _ = self.changes.nodes.insert(path.into(), (new, self.zxid)),
        }
    }
}
