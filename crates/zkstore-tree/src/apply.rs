//! The effect of each transaction. Every one must be harmless on a tree that already shows it, or
//! shows what came after, as a fuzzy snapshot may.

use std::sync::Arc;

use zkstore_format::{Acl, Create, List, Op, SetData, Stat, Txn, TxnHeader, Zxid, digest, path};

use crate::hint::Hint;
use crate::storage::{NONE, NodeId};
use crate::tree::NewNode;
use crate::{Error, Hints, Tree};

/// How a change can fail to fit the tree that it is applied to. The graver kind is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub enum Misfit {
    /// Its node or parent is missing, or its ACL was set already. A snapshot can hold a later delete
    /// or `setACL` with no zxid to show it.
    MaybeAhead,
    /// Its node exists, or a version or a parent's counter is not the next one.
    Clash,
}

impl Tree {
    /// Applies a transaction, whatever its zxid. After an error nothing has changed.
    pub fn apply(&mut self, txn: &Txn<'_>) -> Result<(), Error> {
        self.apply_hinted(txn, &mut Hints::default())
    }

    /// Like [`Tree::apply`], using up what this tree's [`Hinter`](crate::Hinter) worked out.
    #[doc(hidden)]
    pub fn apply_hinted(&mut self, txn: &Txn<'_>, hints: &mut Hints) -> Result<(), Error> {
        Tree::check_applicable(txn).inspect_err(|_| *hints = Hints::default())?;
        txn.op.for_each_effect(|op| {
            self.prefetch_ahead(hints);
            let hint = hints.take().unwrap_or_else(|| self.hinter.for_op(&txn.header, op));
            self.apply_op(&txn.header, op, hint);
        });
        self.view.nodes.tidy();
        self.advance_to(txn.header.zxid);
        Ok(())
    }

    /// Checks that the effect of a transaction is known, which is all that applying can fail on.
    #[inline]
    pub fn check_applicable(txn: &Txn<'_>) -> Result<(), Error> {
        let mut unknown = None;
        txn.op.for_each_effect(|op| {
            if let Op::Unknown { code, .. } = op {
                unknown = Some(Error::UnknownOp(*code));
            }
        });
        unknown.map_or(Ok(()), Err)
    }

    #[inline]
    fn apply_op(&mut self, header: &TxnHeader, op: &Op<'_>, hint: Hint) {
        match op {
            Op::Create(create) => self.create(header, create, hint),
            Op::Delete { path } | Op::DeleteContainer { path } => {
                self.delete(path, hint, header.zxid)
            }
            Op::SetData(set) | Op::Reconfig(set) => self.set_data(header, set, hint),
            Op::SetAcl { path, acl, version } => {
                let path = path::stored(path);
                self.set_acl(path, hint, *acl, *version);
            }
            Op::CreateSession { timeout } => {
                Arc::make_mut(&mut self.view.sessions).insert(header.session, *timeout);
            }
            Op::CloseSession { paths } => self.close_session(header, paths.unwrap_or(List::NULL)),
            _ => {}
        }
    }

    #[inline]
    fn create(&mut self, header: &TxnHeader, create: &Create<'_>, hint: Hint) {
        let Some((parent_path, name)) = hint.split(create.path) else { return };
        let Some(parent) = self.find_hashed(parent_path, hint.parent_hash) else {
            self.misfits += 1;
            return self.note_misfit(create.path, Misfit::MaybeAhead);
        };
        let mut is_next = true;
        self.restamp(parent, parent_path, |stat| {
            let next = stat.cversion.wrapping_add(1);
            let cversion = create.parent_cversion.filter(|&given| given != -1).unwrap_or(next);
            is_next = cversion == next;
            if cversion > stat.cversion {
                (stat.cversion, stat.pzxid) = (cversion, header.zxid);
            }
        });
        if !is_next {
            self.note_misfit(create.path, Misfit::Clash);
        }
        if let Some(existing) = self.find_hashed(create.path, hint.hash) {
            self.misfits += 1;
            self.note_misfit(create.path, Misfit::Clash);
            return self.replace_acl(existing, create.acl);
        }
        let stat = &Stat::created(header.zxid, header.time, create.kind.lifetime(header.session));
        let (data, acl) = (create.data, self.view.acls.acquire(create.acl));
        self.insert(
            hint.hash,
            NewNode { parent, parent_path, name, data, acl, stat, crc: hint.crc },
        );
        self.count_created(create.path, data.map_or(0, <[u8]>::len));
    }

    fn delete(&mut self, path: &[u8], hint: Hint, zxid: Zxid) {
        let Some((parent_path, _)) = hint.split(path) else { return };
        let found = self.find_hashed(path, hint.hash);
        let parent = found.map(|id| self.view.nodes.parent(id)).or_else(|| self.find(parent_path));
        if let Some(parent) = parent {
            self.restamp(parent, parent_path, |stat| stat.pzxid = stat.pzxid.max(zxid));
        }
        let Some(id) = found else { return self.note_misfit(path, Misfit::MaybeAhead) };
        if self.view.nodes.children(id).0 != NONE {
            self.note_misfit(path, Misfit::Clash);
            self.delete_descendants(id, path);
        }
        self.delete_leaf(id, path, hint.hash);
    }

    /// Only a fuzzy snapshot gives a deleted node children. Later transactions bring them back.
    #[cold]
    fn delete_descendants(&mut self, top: NodeId, top_path: &[u8]) {
        let (mut id, mut path) = (top, top_path.to_vec());
        loop {
            let (child, _) = self.view.nodes.children(id);
            if child != NONE {
                id = child;
                path.push(b'/');
                path.extend_from_slice(self.view.nodes.name(id));
            } else if id == top {
                return;
            } else {
                let (parent, name_len) =
                    (self.view.nodes.parent(id), self.view.nodes.name(id).len());
                self.delete_leaf(id, &path, self.hinter.hash(&path));
                path.truncate(path.len() - name_len - 1);
                id = parent;
            }
        }
    }

    #[inline]
    fn delete_leaf(&mut self, id: NodeId, path: &[u8], hash: u32) {
        let data_len = self.remove(hash, id);
        self.count_deleted(path, data_len);
    }

    #[inline]
    fn set_data(&mut self, header: &TxnHeader, set: &SetData<'_>, hint: Hint) {
        let path = path::stored(set.path);
        let Some(id) = self.find_hashed(path, hint.hash) else {
            self.misfits += 1;
            return self.note_misfit(path, Misfit::MaybeAhead);
        };
        let (old, old_crc) = self.view.nodes.stat(id);
        if set.version != old.version.wrapping_add(1) {
            self.note_misfit(path, Misfit::Clash);
        }
        let stat = Stat { version: set.version, mzxid: header.zxid, mtime: header.time, ..old };
        let crc = if digest::covers(path) { hint.crc.with_stat(&stat) } else { old_crc };
        let old_len = self.view.nodes.set_data(id, path, set.data);
        self.view.nodes.set_stat(id, &stat, crc);
        self.view.digest.replace(old_crc, crc);
        self.count_resized(path, old_len, set.data.map_or(0, <[u8]>::len));
    }

    fn set_acl(&mut self, path: &[u8], hint: Hint, acl: Acl<'_>, version: i32) {
        let Some(id) = self.find_hashed(path, hint.hash) else {
            return self.note_misfit(path, Misfit::MaybeAhead);
        };
        match version.wrapping_sub(self.view.nodes.stat(id).0.aversion) {
            1 => {}
            ..=0 => self.note_misfit(path, Misfit::MaybeAhead),
            _ => self.note_misfit(path, Misfit::Clash),
        }
        self.replace_acl(id, acl);
        self.restamp(id, path, |stat| stat.aversion = version);
    }

    #[cold]
    fn note_misfit(&mut self, path: &[u8], misfit: Misfit) {
        // A server changes its own nodes with no transaction.
        if digest::covers(path) {
            self.worst_misfit = self.worst_misfit.max(Some(misfit));
        }
    }

    fn close_session(&mut self, header: &TxnHeader, listed: List<'_, &[u8]>) {
        // A server makes the list while other requests are in flight, so it may name a node that is gone.
        let misfit = self.worst_misfit;
        for path in listed {
            self.delete(path, self.hinter.for_delete(path), header.zxid);
        }
        self.worst_misfit = misfit;
        let unlisted: Vec<Vec<u8>> =
            self.ephemerals(header.session).map(|node| node.path()).collect();
        for path in unlisted {
            self.delete(&path, self.hinter.for_delete(&path), header.zxid);
        }
        Arc::make_mut(&mut self.view.sessions).remove(&header.session);
    }

    fn replace_acl(&mut self, id: NodeId, acl: Acl<'_>) {
        let (old, new) = (self.view.nodes.acl(id), self.view.acls.acquire(acl));
        self.view.nodes.set_acl(id, new);
        self.view.acls.release(old);
    }

    /// Changes the stat of the node at a stored path, and the digest with it.
    #[inline(always)]
    fn restamp(&mut self, id: NodeId, path: &[u8], change: impl FnOnce(&mut Stat)) {
        let (old, old_crc) = self.view.nodes.stat(id);
        let mut stat = old;
        change(&mut stat);
        let crc = if digest::covers(path) { old_crc.restamped(&old, &stat) } else { old_crc };
        self.view.nodes.set_stat(id, &stat, crc);
        self.view.digest.replace(old_crc, crc);
    }
}
