//! The effect of each transaction. Every one must be harmless on a tree that already shows it, or
//! shows what came after, as a fuzzy snapshot may.

use std::ops::Range;

use zkstore_format::{Acl, Op, Stat, Txn, TxnHeader, Zxid, digest};

use crate::change::{Change, Kind, Ready};
use crate::storage::{Crc, NONE, NewNode, NodeId};
use crate::{Anomaly, Batch, Error, Step, Tree};

/// One outsized transaction should not pin its memory for the life of a tree.
const MOST_BYTES_KEPT: usize = 64 << 10;

impl Tree {
    /// Applies a transaction, whatever its zxid. After an error nothing has changed.
    pub fn apply(&mut self, txn: &Txn<'_>) -> Result<(), Error> {
        if self.selection().is_some_and(|selection| !selection.covers(txn)) {
            return Err(Error::NotSelected);
        }
        let mut spare = self.spare.take().unwrap_or_else(|| Box::new((self.batch(), Vec::new())));
        let (batch, home) = &mut *spare;
        batch.push(txn, home)?;
        self.apply_next(batch, &txn.header, home);
        batch.clear();
        home.clear();
        home.shrink_to(MOST_BYTES_KEPT);
        self.spare = Some(spare);
        Ok(())
    }

    /// Applies the next transaction of a batch, if it has one more, given its header and the bytes
    /// of the batch's [`Home`](crate::Home). It may panic if they are other bytes.
    ///
    /// A partial tree must [cover](crate::Selection::covers) the transaction, or it becomes wrong.
    #[inline(always)]
    pub fn apply_next(
        &mut self,
        batch: &mut Batch,
        header: &TxnHeader,
        home: &[u8],
    ) -> Option<Step> {
        let (step, changes) = batch.next_step()?;
        self.apply_changes(header, batch, changes, home);
        if batch.remaining() == 0 {
            self.view.nodes.tidy();
        }
        self.advance_to(header.zxid);
        Some(step)
    }

    /// Checks that the effect of a transaction is known. Applying fails on nothing else that a log can hold.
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

    /// Inlined into a replay, it would have too few registers.
    #[inline(never)]
    pub(crate) fn apply_changes(
        &mut self,
        header: &TxnHeader,
        batch: &mut Batch,
        range: Range<usize>,
        home: &[u8],
    ) {
        for at in range {
            self.prefetch_ahead(batch, at, home);
            let ready = Ready::new(&batch.changes[at], home);
            let guess = batch.guesses.anchor(at);
            match ready.change.kind {
                Kind::Create => self.create(header, ready, guess),
                Kind::Delete => self.delete(header.zxid, ready, guess),
                Kind::SetData => self.set_data(header, ready, guess),
                Kind::SetAcl => self.set_acl(ready),
                Kind::OpenSession => self.open_session(header.session, ready.change.number),
                Kind::CloseSession => self.close_session(header, ready.list()),
            }
        }
    }

    #[inline(always)]
    fn create(&mut self, header: &TxnHeader, ready: Ready<'_>, guess: NodeId) {
        let (Ready { change, path, .. }, (parent_path, name)) = (ready, ready.split());
        let Some(parent) = self.find_parent_to_change(parent_path, change.anchor_hash, guess)
        else {
            self.anomalies += 1;
            return self.note_anomaly(path, Anomaly::MaybeAhead);
        };
        let mut is_next = true;
        self.change_stat(parent, parent_path, |stat| {
            let next = stat.cversion.wrapping_add(1);
            let cversion = if change.number == -1 { next } else { change.number };
            is_next = cversion == next;
            if cversion > stat.cversion {
                (stat.cversion, stat.pzxid) = (cversion, header.zxid);
            }
        });
        if !is_next {
            self.note_anomaly(path, Anomaly::Clash);
        }
        let vacancy =
            match self.view.index.vacancy(change.hash, |id| self.view.nodes.has_path(id, path)) {
                Ok(vacancy) => vacancy,
                Err(existing) => return self.create_again(existing, header, ready),
            };
        let created = Stat::created(header.zxid, header.time, Default::default());
        let stat = &Stat { ephemeral_owner: change.owner, ..created };
        let (data, acl) = (ready.data(), self.view.acls.acquire(ready.acl()));
        let crc = self.crc_of(ready, stat);
        let id = self.insert_unindexed(NewNode { parent, parent_path, name, data, acl, stat, crc });
        self.view.index.fill(vacancy, id);
        self.count_created(path, data.map_or(0, <[u8]>::len));
    }

    /// A fuzzy snapshot had the node already. Replay may then have given it the changes of an earlier
    /// ephemeral at its path, since before 3.6 no transaction names that one's end. They are undone.
    #[cold]
    fn create_again(&mut self, id: NodeId, header: &TxnHeader, ready: Ready<'_>) {
        let (path, data, old) = (ready.path, ready.data(), self.node(id).stat());
        self.anomalies += 1;
        self.note_anomaly(path, Anomaly::Clash);
        self.replace_acl(id, ready.acl());
        if old.czxid != header.zxid {
            return;
        }
        self.change_stat(id, path, |stat| stat.aversion = 0);
        if old.mzxid < old.czxid {
            let stat = Stat { mzxid: old.czxid, mtime: old.ctime, version: 0, aversion: 0, ..old };
            let crc = Crc::of_node(path, data, &stat, self.other_form);
            self.update_stat(id, |_, _| (stat, crc));
            let old_len = self.view.nodes.set_data(id, path, data);
            self.count_resized(path, old_len, data.map_or(0, <[u8]>::len));
        }
    }

    #[inline(always)]
    fn delete(&mut self, zxid: Zxid, ready: Ready<'_>, guess: NodeId) {
        let (Ready { change, path, .. }, (parent_path, _)) = (ready, ready.split());
        let found = self.find_to_change(path, change.hash, guess);
        let parent = found.map(|id| self.view.nodes.parent(id)).or_else(|| self.find(parent_path));
        if let Some(parent) = parent {
            self.change_stat(parent, parent_path, |stat| stat.pzxid = stat.pzxid.max(zxid));
        }
        let Some(id) = found else { return self.note_anomaly(path, Anomaly::MaybeAhead) };
        if self.view.nodes.children(id).0 != NONE {
            self.note_anomaly(path, Anomaly::Clash);
            self.delete_descendants(id, path);
        }
        self.delete_leaf(id, path, change.hash);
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
                self.delete_leaf(id, &path, self.hasher.hash(&path));
                path.truncate(path.len() - name_len - 1);
                id = parent;
            }
        }
    }

    #[inline(always)]
    fn delete_leaf(&mut self, id: NodeId, path: &[u8], hash: u32) {
        let data_len = self.remove(hash, id);
        self.count_deleted(path, data_len);
    }

    #[inline(always)]
    fn set_data(&mut self, header: &TxnHeader, ready: Ready<'_>, guess: NodeId) {
        let (Ready { change, path, .. }, data) = (ready, ready.data());
        let Some(id) = self.find_to_change(path, change.hash, guess) else {
            self.anomalies += 1;
            return self.note_anomaly(path, Anomaly::MaybeAhead);
        };
        let known = Change::stat_of_set(header, change.number);
        let (known_crc, mut is_next) = (self.crc_of(ready, &known), true);
        self.update_stat(
            id,
            #[inline(always)]
            |old, old_crc| {
                is_next = known.version == old.version.wrapping_add(1);
                let stat =
                    Stat { version: known.version, mzxid: known.mzxid, mtime: known.mtime, ..*old };
                (
                    stat,
                    if digest::covers(path) { known_crc.with_stat(&known, &stat) } else { old_crc },
                )
            },
        );
        if !is_next {
            self.note_anomaly(path, Anomaly::Clash);
        }
        let old_len = self.view.nodes.set_data(id, path, data);
        self.count_resized(path, old_len, data.map_or(0, <[u8]>::len));
    }

    /// A batch has the CRC in UTF-8 only, since the tree's other charset may change meanwhile.
    #[inline(always)]
    fn crc_of(&self, ready: Ready<'_>, stat: &Stat) -> Crc {
        match ready.change.has_two_crcs {
            false => Crc::same(ready.change.crc),
            true => Crc::both(ready.change.crc, ready.path, ready.data(), stat, self.other_form),
        }
    }

    #[inline(never)]
    fn set_acl(&mut self, ready: Ready<'_>) {
        let (path, version) = (ready.path, ready.change.number);
        let Some(id) = self.find_hashed(path, ready.change.hash) else {
            return self.note_anomaly(path, Anomaly::MaybeAhead);
        };
        match version.wrapping_sub(self.view.nodes.stat(id).0.aversion) {
            1 => {}
            ..=0 => self.note_anomaly(path, Anomaly::MaybeAhead),
            _ => self.note_anomaly(path, Anomaly::Clash),
        }
        self.replace_acl(id, ready.acl());
        self.change_stat(id, path, |stat| stat.aversion = version);
    }

    #[cold]
    fn note_anomaly(&mut self, path: &[u8], anomaly: Anomaly) {
        // A server changes its own nodes with no transaction.
        if digest::covers(path) {
            self.worst_anomaly = self.worst_anomaly.max(Some(anomaly));
        }
    }

    fn replace_acl(&mut self, id: NodeId, acl: Acl<'_>) {
        let (old, new) = (self.view.nodes.acl(id), self.view.acls.acquire(acl));
        self.view.nodes.set_acl(id, new);
        self.view.acls.release(old);
    }

    /// Changes the stat of the node at a stored path, and the digest with it.
    #[inline(always)]
    pub(crate) fn change_stat(&mut self, id: NodeId, path: &[u8], change: impl FnOnce(&mut Stat)) {
        self.update_stat(
            id,
            #[inline(always)]
            |old, old_crc| {
                let mut stat = *old;
                change(&mut stat);
                (stat, if digest::covers(path) { old_crc.with_stat(old, &stat) } else { old_crc })
            },
        );
    }
}
