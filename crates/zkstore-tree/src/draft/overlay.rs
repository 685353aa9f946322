//! The tree as it will be once the transactions planned so far are applied.

use std::mem;

use zkstore_format::{Lifetime, SessionId, Stat, Zxid, digest};

use super::layer::{DraftNode, Layer};
use crate::Tree;
use crate::digest::Digest;
use crate::storage::Crc;

/// What a [`Draft`](crate::Draft) has planned, kept while the tree catches up with it. A change that
/// has been applied does no harm here, since it repeats the tree.
#[derive(Debug, Default)]
pub struct PausedDraft {
    /// New changes go here, until all in the older layer have been applied.
    newer: Layer,
    older: Layer,
    digest: Digest,
    /// What each change of the present transaction replaced, with the start of its path.
    undo: Vec<(usize, Option<DraftNode>)>,
    undo_paths: Vec<u8>,
}

impl PausedDraft {
    fn forget_applied(&mut self, tree: &Tree) {
        if self.older.last <= tree.zxid() {
            mem::swap(&mut self.older, &mut self.newer);
            self.newer.clear();
            self.newer.last = self.older.last;
        }
        if self.newer.last <= tree.zxid() {
            self.older.clear();
            self.digest = tree.view.digest;
        }
    }

    fn get(&self, path: &[u8], hash: u32) -> Option<Option<DraftNode>> {
        self.newer.get(path, hash).or_else(|| self.older.get(path, hash))
    }
}

/// Paths here are in their stored form.
#[derive(Debug)]
pub(super) struct Overlay<'t> {
    tree: &'t Tree,
    pub(super) changes: PausedDraft,
    /// For each value that the present transaction writes, the CRC that a batch needs.
    pub(super) crcs: Vec<u32>,
}

impl<'t> Overlay<'t> {
    pub(super) fn new(tree: &'t Tree, mut changes: PausedDraft) -> Self {
        changes.forget_applied(tree);
        Overlay { tree, changes, crcs: Vec::new() }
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
        let hash = self.tree.hasher.hash(path);
        self.changes.get(path, hash).unwrap_or_else(|| {
            let node = self.tree.node(self.tree.find_hashed(path, hash)?);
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

    /// Replaces `old`, which is what [`Overlay::get`] gives for `path`.
    pub(super) fn set(&mut self, path: &[u8], old: Option<DraftNode>, new: Option<DraftNode>) {
        self.replace(path, old, new);
        self.changes.undo.push((self.changes.undo_paths.len(), old));
        self.changes.undo_paths.extend_from_slice(path);
    }

    pub(super) fn keep(&mut self, zxid: Zxid) {
        self.changes.newer.last = zxid;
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
        let PausedDraft { newer, older, .. } = &self.changes;
        let planned =
            newer.sessions.get(&session).or_else(|| older.sessions.get(&session)).copied();
        planned.unwrap_or_else(|| self.tree.session(session).is_some())
    }

    /// It cannot be rolled back.
    pub(super) fn set_session(&mut self, session: SessionId, is_open: bool) {
        self.changes.newer.sessions.insert(session, is_open);
    }

    /// The paths of a session's ephemerals, sorted.
    pub(super) fn ephemerals(&self, session: SessionId) -> Vec<Vec<u8>> {
        let is_owned = |node: &DraftNode| node.lifetime == Lifetime::Ephemeral(session);
        let drafted = self.changes.newer.iter().chain(self.changes.older.iter());
        let drafted = drafted.filter(|(_, node)| node.as_ref().is_some_and(is_owned));
        let mut paths: Vec<Vec<u8>> =
            self.tree.ephemerals(session).map(|node| node.path()).collect();
        paths.extend(drafted.map(|(path, _)| path.to_vec()));
        // A later change may have deleted or replaced any of them.
        let latest = |path: &[u8]| self.changes.get(path, self.tree.hasher.hash(path));
        paths.retain(|path| latest(path).is_none_or(|node| node.as_ref().is_some_and(is_owned)));
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    fn replace(&mut self, path: &[u8], old: Option<DraftNode>, new: Option<DraftNode>) {
        if digest::covers(path) {
            let crc = |node: Option<DraftNode>| node.map(|node| node.crc).unwrap_or_default();
            self.changes.digest.replace(crc(old), crc(new));
        }
        self.changes.newer.set(path, self.tree.hasher.hash(path), new);
    }
}
