//! Transactions made ready to apply. That needs no tree, so another thread can do it.

use zkstore_format::{Acl, List, Op, Part, SetData, Stat, Txn, TxnHeader, digest, path};

use crate::change::{ByteRange, Change, Kind};
use crate::guesses::Guesses;
use crate::path_hasher::PathHasher;
use crate::storage::prefetch_to_write;
use crate::{Error, Home, crc};

/// One outsized transaction should not pin its memory for the life of a batch.
const MOST_CHANGES_KEPT: usize = 1 << 14;

/// A run of transactions, taken apart into flat changes whose hashes and CRCs are worked out.
///
/// It comes from [`Tree::batch`](crate::Tree::batch), and would make any other tree wrong. It holds
/// no path and no value, only their places in one [`Home`].
#[derive(Debug)]
pub struct Batch {
    hasher: PathHasher,
    steps: Vec<Step>,
    pub(crate) changes: Vec<Change>,
    steps_taken: usize,
    changes_taken: usize,
    pub(crate) guesses: Guesses,
}

/// What a batch keeps of one transaction, besides its changes.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    digest: u64,
    has_digest: bool,
    has_path: bool,
    changes: u32,
}

impl Step {
    /// The digest that the tree should have after it.
    #[inline]
    pub fn digest(&self) -> Option<u64> {
        self.has_digest.then_some(self.digest)
    }

    /// Whether it is about exactly one node.
    #[inline]
    pub fn has_path(&self) -> bool {
        self.has_path
    }
}

impl Batch {
    pub(crate) fn new(hasher: PathHasher) -> Batch {
        let (steps, changes) = (Vec::new(), Vec::new());
        Batch {
            hasher,
            steps,
            changes,
            steps_taken: 0,
            changes_taken: 0,
            guesses: Guesses::default(),
        }
    }

    /// Another empty batch for the same tree.
    pub fn another(&self) -> Batch {
        Batch::new(self.hasher.clone())
    }

    /// How many transactions are still to be applied.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.steps.len() - self.steps_taken
    }

    /// Empties it, and keeps its room.
    pub fn clear(&mut self) {
        // They may be ids in a tree that has been rebuilt since. A lone change makes none.
        if self.changes.len() > 1 {
            self.guesses = Guesses::default();
        }
        self.steps.clear();
        self.changes.clear();
        self.changes.shrink_to(MOST_CHANGES_KEPT);
        (self.steps_taken, self.changes_taken) = (0, 0);
    }

    /// Adds a transaction, unless it cannot be applied.
    #[inline(always)]
    pub fn push(&mut self, txn: &Txn<'_>, home: &mut impl Home) -> Result<(), Error> {
        self.push_planned(txn, &[], home)
    }

    /// Like [`Batch::push`], with the [CRCs](crate::Draft::crcs) from the draft that has made `txn`. Any
    /// others would make the digest wrong. If they are missing, it works them out.
    #[inline(always)]
    pub fn push_planned(
        &mut self,
        txn: &Txn<'_>,
        mut crcs: &[u32],
        home: &mut impl Home,
    ) -> Result<(), Error> {
        let start = self.changes.len();
        // Another core has read this memory last, and a write to it would wait for that one.
        prefetch_to_write(self.changes.as_ptr().wrapping_add(start + 16));
        prefetch_to_write(self.steps.as_ptr().wrapping_add(self.steps.len() + 16));
        let mut outcome = match txn.op {
            Op::Multi(parts) => self.push_parts(txn.header, parts, crcs, home),
            op => self.push_op(&txn.header, &op, &mut crcs, home),
        };
        if u32::try_from(home.size()).is_err() {
            outcome = Err(Error::TooLarge);
        }
        outcome.inspect_err(|_| self.changes.truncate(start))?;
        self.steps.push(Step {
            digest: txn.tree_digest().unwrap_or(0),
            has_digest: txn.tree_digest().is_some(),
            has_path: txn.op.path().is_some(),
            changes: (self.changes.len() - start) as u32,
        });
        Ok(())
    }

    /// Takes the next transaction, and the indexes of its changes.
    #[inline(always)]
    pub(crate) fn next_step(&mut self) -> Option<(Step, std::ops::Range<usize>)> {
        let (step, start) = (*self.steps.get(self.steps_taken)?, self.changes_taken);
        prefetch_to_write(self.steps.as_ptr().wrapping_add(self.steps_taken + 16));
        self.steps_taken += 1;
        self.changes_taken += step.changes as usize;
        Some((step, start..self.changes_taken))
    }

    /// This is [`Op::for_each_effect`] in one pass over the parts, where that takes two.
    #[inline(never)]
    fn push_parts(
        &mut self,
        header: TxnHeader,
        parts: List<'_, Part<'_>>,
        mut crcs: &[u32],
        home: &mut impl Home,
    ) -> Result<(), Error> {
        let (start, mut outcome) = (self.changes.len(), Ok(()));
        for Part { op, .. } in parts {
            if op.failed() {
                self.changes.truncate(start);
                return Ok(());
            }
            prefetch_to_write(self.changes.as_ptr().wrapping_add(self.changes.len() + 16));
            if let Err(error) = self.push_op(&header, &op, &mut crcs, home) {
                outcome = Err(error);
            }
        }
        outcome
    }

    #[inline(always)]
    fn push_op(
        &mut self,
        header: &TxnHeader,
        op: &Op<'_>,
        crcs: &mut &[u32],
        home: &mut impl Home,
    ) -> Result<(), Error> {
        let change = match *op {
            Op::Create(ref create) => {
                let Some((parent, _)) = path::split(create.path) else { return Ok(()) };
                let stat =
                    Stat::created(header.zxid, header.time, create.kind.lifetime(header.session));
                Change {
                    anchor_hash: self.hasher.hash(parent),
                    number: create.parent_cversion.unwrap_or(-1),
                    owner: stat.ephemeral_owner,
                    parent_len: parent.len() as u32,
                    list: acl_range(create.acl, home),
                    ..self.writing(Kind::Create, (create.path, create.data, &stat), crcs, home)
                }
            }
            Op::Delete { path } | Op::DeleteContainer { path } => {
                self.push_delete(path, home);
                return Ok(());
            }
            Op::SetData(SetData { path, data, version })
            | Op::Reconfig(SetData { path, data, version }) => {
                let node = (path::stored(path), data, &Change::stat_of_set(header, version));
                Change { number: version, ..self.writing(Kind::SetData, node, crcs, home) }
            }
            Op::SetAcl { path, acl, version } => Change {
                number: version,
                list: acl_range(acl, home),
                ..self.touching(Kind::SetAcl, path::stored(path), home)
            },
            Op::CreateSession { timeout } => {
                Change { number: timeout, ..Change::new(Kind::OpenSession) }
            }
            Op::CloseSession { paths } => Change {
                list: ByteRange::of(paths.map_or(b"", |paths| paths.as_bytes()), home),
                ..Change::new(Kind::CloseSession)
            },
            Op::Unknown { code, .. } => return Err(Error::UnknownOp(code)),
            _ => return Ok(()),
        };
        self.changes.push(change);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push_delete(&mut self, path: &[u8], home: &mut impl Home) {
        if let Some((parent, _)) = path::split(path) {
            let change = self.touching(Kind::Delete, path, home);
            self.changes.push(Change { parent_len: parent.len() as u32, ..change });
        }
    }

    /// A change to the node at a stored path.
    #[inline(always)]
    fn touching(&self, kind: Kind, path: &[u8], home: &mut impl Home) -> Change {
        let hash = self.hasher.hash(path);
        Change { hash, anchor_hash: hash, path: ByteRange::of(path, home), ..Change::new(kind) }
    }

    /// A change that writes a value.
    #[inline(always)]
    fn writing(
        &self,
        kind: Kind,
        (path, data, stat): (&[u8], Option<&[u8]>, &Stat),
        crcs: &mut &[u32],
        home: &mut impl Home,
    ) -> Change {
        let (change, is_covered) = (self.touching(kind, path, home), digest::covers(path));
        Change {
            crc: match crcs.split_off_first() {
                _ if !is_covered => 0,
                Some(&known) => known,
                None => crc::of_node(path, data, stat),
            },
            has_two_crcs: is_covered && !crc::is_ascii(path),
            has_data: data.is_some(),
            data: ByteRange::of(data.unwrap_or_default(), home),
            ..change
        }
    }
}

/// Nearly every ACL is the open one, which is left out.
#[inline(always)]
fn acl_range(acl: Acl<'_>, home: &mut impl Home) -> ByteRange {
    if acl == Acl::OPEN { ByteRange::default() } else { ByteRange::of(acl.as_bytes(), home) }
}
