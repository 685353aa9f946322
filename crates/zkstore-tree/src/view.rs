use std::sync::Arc;

use foldhash::HashMap;
use zkstore_format::snapshot::Session;
use zkstore_format::{AclBuf, Lifetime, SessionId, Zxid};

use crate::DigestForm;
use crate::acls::{self, Acls};
use crate::digest::Digest;
use crate::index::Index;
use crate::partial::Rest;
use crate::path_hasher::PathHasher;
use crate::storage::{NodeId, Nodes};

/// The whole state at one zxid.
///
/// A [`Tree`](crate::Tree) dereferences to its present view, and [freezes](crate::Tree::freeze) one
/// that stays. A clone is frozen too, and is as cheap. While a frozen view lives, the tree copies each page that it changes.
#[derive(derive_more::Debug)]
#[debug("View {{ zxid: {zxid}, nodes: {}, sessions: {}, digest: {:#x} }}",
    self.node_count(), self.session_count(), self.digest())]
pub struct View {
    pub(crate) zxid: Zxid,
    pub(crate) nodes: Nodes,
    pub(crate) index: Index,
    pub(crate) hasher: PathHasher,
    pub(crate) acls: Acls,
    pub(crate) sessions: Arc<HashMap<SessionId, i32>>,
    pub(crate) digest: Digest,
    /// The form besides UTF-8 in which the digest is kept.
    pub(crate) other_form: DigestForm,
    /// The nodes that it does not hold, if there are any.
    pub(crate) rest: Option<Arc<Rest>>,
}

impl Clone for View {
    fn clone(&self) -> View {
        View {
            nodes: self.nodes.share(),
            acls: self.acls.share(),
            sessions: Arc::clone(&self.sessions),
            rest: self.rest.clone(),
            index: self.index.share(),
            hasher: self.hasher.clone(),
            ..*self
        }
    }
}

impl View {
    /// The last transaction applied.
    #[inline]
    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// How many nodes there are, the root among them.
    pub fn node_count(&self) -> usize {
        self.nodes.len() + self.rest.as_ref().map_or(0, |rest| rest.sums.nodes as usize)
    }

    /// ZooKeeper's digest of the paths, values and stats.
    pub fn digest(&self) -> u64 {
        self.digest.get(DigestForm::Utf8)
    }

    /// The two forms in which the digest is kept.
    #[inline]
    pub fn digest_forms(&self) -> [DigestForm; 2] {
        [DigestForm::Utf8, self.other_form]
    }

    /// Whether `digest` is the tree's, in either of the forms in which it is kept.
    #[inline]
    pub fn has_digest(&self, digest: u64) -> bool {
        digest == self.digest() || digest == self.digest.get(self.other_form)
    }

    /// Whether a node with this `ephemeral_owner` is persistent, ephemeral, a container or has a time to live.
    #[inline]
    pub fn lifetime_of(&self, owner: i64) -> Lifetime {
        Lifetime::from_owner_among(owner, |session| self.session(session).is_some())
    }

    /// How many sessions are open.
    pub fn session_count(&self) -> usize {
        self.sessions.len()
    }

    /// The session, if it is open.
    pub fn session(&self, id: SessionId) -> Option<Session> {
        self.sessions.get(&id).map(|&timeout| Session { id, timeout })
    }

    /// The open sessions, by id.
    pub fn sessions(&self) -> Vec<Session> {
        let mut sessions: Vec<Session> =
            self.sessions.iter().map(|(&id, &timeout)| Session { id, timeout }).collect();
        sessions.sort_unstable();
        sessions
    }

    /// The ACL table for a snapshot, which goes with [`Node::to_record`](crate::Node::to_record).
    pub fn acl_table(&self) -> Vec<(i64, AclBuf)> {
        self.acls.listed().map(|(id, acl)| (id, acl.clone())).collect()
    }

    /// Whether the ACL with this id, from a [record](Self::for_each_record), is [missing](Self::missing_acl_count).
    #[inline]
    pub fn is_missing_acl(&self, id: i64) -> bool {
        id == acls::id_in_snapshot(acls::MISSING)
    }

    /// How many nodes name an ACL that their snapshot lacked and replay did not bring.
    pub fn missing_acl_count(&self) -> usize {
        self.acls.nodes_missing_one()
    }

    /// Looks up a stored path.
    pub(crate) fn find(&self, path: &[u8]) -> Option<NodeId> {
        self.find_hashed(path, self.hasher.hash(path))
    }

    #[inline(always)]
    pub(crate) fn find_hashed(&self, path: &[u8], hash: u32) -> Option<NodeId> {
        self.index.find(hash, |id| self.nodes.has_path(id, path))
    }
}
