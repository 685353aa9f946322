//! Each distinct ACL is stored once, under a small id of our own. No id from a snapshot survives
//! loading, so one that the snapshot's table lacked can never come to mean another ACL.

use foldhash::HashMap;
use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_format::{Acl, AclBuf};

use crate::storage::{NONE, Slab};

/// The id of nodes whose ACL is not known.
pub(crate) const MISSING: u32 = NONE;
pub(crate) const OPEN: u32 = NONE + 1;

pub(crate) struct Acls {
    by_id: Slab<Option<AclBuf>>,
    ids: HashMap<AclBuf, u32>,
    /// How many nodes have each id.
    users: Vec<u32>,
}

impl Acls {
    pub(crate) fn new() -> Acls {
        let mut by_id = Slab::default();
        by_id.insert(Some(Acl::OPEN.into()));
        Acls { by_id, ids: HashMap::default(), users: vec![0; OPEN as usize + 1] }
    }

    /// A copy for reading.
    pub(crate) fn share(&self) -> Acls {
        Acls {
            by_id: self.by_id.share(),
            ids: HashMap::default(),
            users: vec![self.users[MISSING as usize]],
        }
    }

    pub(crate) fn get(&self, id: u32) -> Option<Acl<'_>> {
        self.by_id[id].as_ref().map(AclBuf::as_acl)
    }

    /// Those that a snapshot must list, by the ids that it gives them.
    pub(crate) fn listed(&self) -> impl Iterator<Item = (i64, &AclBuf)> {
        let ids = self.by_id.ids().filter(|&id| id != OPEN);
        ids.filter_map(|id| Some((id_in_snapshot(id), self.by_id[id].as_ref()?)))
    }

    pub(crate) fn nodes_missing_one(&self) -> usize {
        self.users[MISSING as usize] as usize
    }

    /// Counts one more node with `acl`, and returns its id.
    #[inline]
    pub(crate) fn acquire(&mut self, acl: Acl<'_>) -> u32 {
        let id = self.id_of(acl);
        self.acquire_id(id, 1)
    }

    /// Lists `acl` if it is new. To ZooKeeper, null means open.
    #[inline]
    pub(crate) fn id_of(&mut self, acl: Acl<'_>) -> u32 {
        if acl == Acl::OPEN || acl.is_null() {
            return OPEN;
        }
        self.ids.get(acl.as_bytes()).copied().unwrap_or_else(|| {
            let acl = AclBuf::from(acl);
            let id = self.by_id.insert(Some(acl.clone()));
            self.ids.insert(acl, id);
            self.users.resize(self.users.len().max(id as usize + 1), 0);
            id
        })
    }

    #[inline]
    pub(crate) fn acquire_id(&mut self, id: u32, nodes: u32) -> u32 {
        self.users[id as usize] += nodes;
        id
    }

    #[inline]
    pub(crate) fn release(&mut self, id: u32) {
        self.users[id as usize] -= 1;
        if self.users[id as usize] == 0
            && id > OPEN
            && let Some(acl) = self.by_id.remove(id)
        {
            self.ids.remove(&acl);
        }
    }
}

/// [`MISSING`] becomes 0, which no table lists and no server gives out.
pub(crate) fn id_in_snapshot(id: u32) -> i64 {
    if id == OPEN { OPEN_ACL_ID } else { id.into() }
}
