//! The one answer to "are two states the same?".

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use zkstore_format::{Zxid, path};

use crate::node_hash::{of_acl, of_node};
use crate::{Node, View};

/// Stands for a whole state, so that two can be compared with only one of them in memory.
///
/// It covers the zxid, every session, and each node's path, value, stat and ACL. ZooKeeper's digest
/// leaves out the sessions, the ACLs, the nodes below `/zookeeper`, and whether a value is null.
///
/// It is made of checksums. They show accidents and not forgeries, and may differ in another build,
/// so do not store one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    zxid: Zxid,
    /// The sessions, and the nodes that only transactions change.
    logged: u64,
    unlogged: u64,
}

impl Fingerprint {
    /// Whether the same transactions can have led to both states.
    ///
    /// Unlike `==`, it leaves out the zxid, which a new epoch or a failed request moves on, and
    /// what each member [writes for itself](path::is_logged).
    pub fn has_same_data(self, other: Fingerprint) -> bool {
        self.logged == other.logged
    }
}

impl View {
    /// Its fingerprint. It looks at each node once, but reads few paths and values.
    pub fn fingerprint(&self) -> Fingerprint {
        let hasher = FixedState::default();
        let of_sessions =
            self.sessions.iter().map(|(id, timeout)| hasher.hash_one((id.0, timeout)));
        let of_rest = self.rest.as_ref().map_or(0, |rest| rest.sums.fingerprint);
        let (mut logged, mut unlogged) = (of_sessions.fold(of_rest, u64::wrapping_add), 0u64);
        for id in self.nodes.ids() {
            let (node, (stat, crc)) = (Node { view: self, id }, self.nodes.stat(id));
            let path = || self.nodes.path(id);
            let hash = of_node(crc.utf8, path, node.data(), &stat, of_acl(node.acl()));
            let is_logged = crc.utf8 != 0 || path::is_logged(&path());
            let sum = if is_logged { &mut logged } else { &mut unlogged };
            *sum = sum.wrapping_add(hash);
        }
        Fingerprint { zxid: self.zxid, logged, unlogged }
    }

    /// Whether both [have the same data](Fingerprint::has_same_data).
    pub fn has_same_data(&self, other: &View) -> bool {
        self.session_count() == other.session_count()
            && self.digest() == other.digest()
            && self.fingerprint().has_same_data(other.fingerprint())
    }
}
