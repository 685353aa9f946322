//! How a server applies a transaction to a tree that may already show it, faults and all.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use zkstore_config::Habits;
use zkstore_format::{Create, Op, OpCode, SessionId, Stat, Txn, TxnHeader, Zxid, path};

use super::acl_cache::AclCache;

/// How a server's replay goes wrong.
#[derive(Debug, Clone)]
pub(super) enum Divergence {
    /// It dies for want of the ACL with this id.
    MissingAcl(i64),
    /// It gets this wrong.
    Differs(String),
}

#[derive(Debug, Clone)]
pub(super) struct ServerNode {
    pub(super) stat: Stat,
    pub(super) acl: i64,
    pub(super) children: HashSet<Vec<u8>>,
}

/// The nodes that some transactions touch, without their values.
#[derive(Default)]
pub(super) struct ServerTree {
    /// By stored path. A node can be in here though its parent does not list it.
    pub(super) nodes: HashMap<Vec<u8>, ServerNode>,
    pub(super) acls: AclCache,
    pub(super) sessions: HashSet<SessionId>,
    pub(super) ephemerals: HashMap<i64, BTreeSet<Vec<u8>>>,
    pub(super) habits: Habits,
}

impl ServerTree {
    pub(super) fn insert(&mut self, path: &[u8], stat: Stat, acl: i64) {
        if let Some((parent, name)) = self.parent_of(path) {
            parent.children.insert(name.to_vec());
        }
        if stat.ephemeral_owner != 0 {
            self.ephemerals.entry(stat.ephemeral_owner).or_default().insert(path.to_vec());
        }
        self.nodes.insert(path.to_vec(), ServerNode { stat, acl, children: HashSet::default() });
    }

    pub(super) fn is_listed(&self, path: &[u8]) -> bool {
        let lists = |(parent, name): (&[u8], &[u8])| {
            self.nodes.get(parent).is_some_and(|parent| parent.children.contains(name))
        };
        path::split(path).is_none_or(lists)
    }

    pub(super) fn apply(&mut self, txn: &Txn<'_>) -> Result<(), Divergence> {
        let mut outcome = Ok(());
        txn.op.for_each_effect(|op| {
            if outcome.is_ok() {
                outcome = self.apply_op(&txn.header, op);
            }
        });
        outcome
    }

    fn apply_op(&mut self, header: &TxnHeader, op: &Op<'_>) -> Result<(), Divergence> {
        let path = path::stored(op.path().unwrap_or_default());
        match op {
            Op::Create(create) => self.create(header, create, op.code())?,
            Op::Delete { .. } | Op::DeleteContainer { .. } => self.delete(path, header.zxid)?,
            Op::SetData(set) | Op::Reconfig(set) => {
                self.fetch_acl(path)?;
                if let Some(ServerNode { stat, .. }) = self.nodes.get_mut(path) {
                    (stat.version, stat.mzxid, stat.mtime) =
                        (set.version, header.zxid, header.time);
                }
            }
            Op::SetAcl { acl, version, .. } => {
                if let Some(node) = self.nodes.get_mut(path) {
                    self.acls.release(node.acl);
                    (node.acl, node.stat.aversion) = (self.acls.acquire(*acl), *version);
                }
            }
            Op::CreateSession { .. } => _ = self.sessions.insert(header.session),
            Op::CloseSession { paths } => {
                self.sessions.remove(&header.session);
                let mut owned = self.ephemerals.remove(&header.session.0).unwrap_or_default();
                // The releases that list paths in the record are the ones that read them.
                let listed = paths.filter(|_| self.habits.expects_fuzzy_creates);
                owned.extend(listed.into_iter().flatten().map(<[u8]>::to_vec));
                owned.iter().try_for_each(|path| self.delete(path, header.zxid))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn create(
        &mut self,
        header: &TxnHeader,
        create: &Create<'_>,
        code: OpCode,
    ) -> Result<(), Divergence> {
        let (habits, path) = (self.habits, create.path);
        let Some((parent_path, _)) =
            path::split(path).filter(|(parent, _)| self.nodes.contains_key(*parent))
        else {
            return Ok(());
        };
        self.fetch_acl(parent_path)?;
        let exists = if habits.reuses_existing_nodes {
            self.nodes.contains_key(path)
        } else {
            self.is_listed(path)
        };
        let acl = (!exists || habits.expects_fuzzy_creates).then(|| self.acls.acquire(create.acl));
        // For a node that exists, only the oldest kind of create still moves the parent's counter.
        if let Some((ServerNode { stat, .. }, _)) =
            self.parent_of(path).filter(|_| !exists || code == OpCode::CREATE)
        {
            let cversion = create
                .parent_cversion
                .filter(|&given| given != -1)
                .unwrap_or(stat.cversion.wrapping_add(1));
            if cversion > stat.cversion || !(exists || habits.expects_fuzzy_creates) {
                (stat.cversion, stat.pzxid) = (cversion, header.zxid);
            }
        }
        match (acl, self.nodes.get_mut(path)) {
            (Some(acl), _) if !exists => {
                self.insert(
                    path,
                    Stat::created(header.zxid, header.time, create.kind.lifetime(header.session)),
                    acl,
                );
            }
            (Some(acl), Some(existing)) if habits.reuses_existing_nodes => existing.acl = acl,
            _ => {}
        }
        Ok(())
    }

    fn delete(&mut self, path: &[u8], zxid: Zxid) -> Result<(), Divergence> {
        let (marks_always, exists) =
            (self.habits.marks_parent_on_any_delete, self.nodes.contains_key(path));
        match self.parent_of(path) {
            Some((parent, name)) if marks_always || exists => {
                parent.children.remove(name);
                parent.stat.pzxid = if marks_always { parent.stat.pzxid.max(zxid) } else { zxid };
            }
            None if marks_always => return Ok(()),
            _ => {}
        }
        self.fetch_acl(path)?;
        let Some(node) = self.nodes.remove(path) else { return Ok(()) };
        self.acls.release(node.acl);
        self.ephemerals.entry(node.stat.ephemeral_owner).or_default().remove(path);
        path::split(path).map_or(Ok(()), |(parent, _)| self.fetch_acl(parent))
    }

    fn parent_of<'p>(&mut self, path: &'p [u8]) -> Option<(&mut ServerNode, &'p [u8])> {
        let (parent, name) = path::split(path)?;
        Some((self.nodes.get_mut(parent)?, name))
    }

    fn fetch_acl(&self, path: &[u8]) -> Result<(), Divergence> {
        match self.nodes.get(path) {
            Some(node) if self.habits.fetches_acls && self.acls.get(node.acl).is_none() => {
                Err(Divergence::MissingAcl(node.acl))
            }
            _ => Ok(()),
        }
    }
}
