//! A server's table of ACLs, which counts the users of each.

use foldhash::HashMap;
use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_format::{Acl, AclBuf};

#[derive(Debug, Clone, Default)]
pub(super) struct AclCache {
    /// Each ACL, and how many nodes the server thinks use it.
    entries: HashMap<i64, (AclBuf, u64)>,
    ids: HashMap<Vec<u8>, i64>,
    last_id: i64,
    counts_users: bool,
}

impl AclCache {
    /// The table after a snapshot is loaded, given how many of its nodes name each id.
    pub(super) fn load(
        table: &[(i64, AclBuf)],
        users: &HashMap<i64, u64>,
        counts_users: bool,
    ) -> AclCache {
        let mut cache = AclCache { counts_users, ..AclCache::default() };
        for (id, acl) in table {
            cache.last_id = cache.last_id.max(*id);
            let count = users.get(id).copied().unwrap_or(0);
            if count > 0 || !counts_users {
                cache.entries.insert(*id, (acl.clone(), count));
                cache.ids.insert(acl.as_acl().as_bytes().to_vec(), *id);
            }
        }
        cache
    }

    pub(super) fn get(&self, id: i64) -> Option<Acl<'_>> {
        if id == OPEN_ACL_ID {
            Some(Acl::OPEN)
        } else {
            self.entries.get(&id).map(|(acl, _)| acl.as_acl())
        }
    }

    pub(super) fn users(&self, id: i64) -> Option<u64> {
        self.entries.get(&id).filter(|_| self.counts_users).map(|&(_, count)| count)
    }

    /// A new ACL gets the next id, also one that nodes of a fuzzy snapshot use for another ACL.
    pub(super) fn acquire(&mut self, acl: Acl<'_>) -> i64 {
        let id = *self.ids.entry(acl.as_bytes().to_vec()).or_insert_with(|| {
            self.last_id = self.last_id.wrapping_add(1);
            self.last_id
        });
        self.entries.entry(id).or_insert_with(|| (acl.into(), 0)).1 += 1;
        id
    }

    pub(super) fn release(&mut self, id: i64) {
        let Some((acl, count)) = self.entries.get_mut(&id).filter(|_| self.counts_users) else {
            return;
        };
        *count = count.saturating_sub(1);
        if *count == 0 {
            self.ids.remove(acl.as_acl().as_bytes());
            self.entries.remove(&id);
        }
    }
}
