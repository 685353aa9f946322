//! The part of a change that needs no tree, so that other threads can do it ahead.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Op, Stat, Txn, TxnHeader, digest, path};

use crate::DigestForm;
use crate::storage::Crc;

/// What is worked out ahead for one node or one operation.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Hint {
    pub(crate) hash: u32,
    /// Where the path's last slash is, for a new node or a delete.
    pub(crate) slash: u32,
    /// Only for a create.
    pub(crate) parent_hash: u32,
    /// Complete for a new node. For a new value, it still lacks the stat.
    pub(crate) crc: Crc,
    /// Whether it is a delete, which touches the node's siblings.
    pub(crate) unlinks: bool,
}

impl Hint {
    /// What [`path::split`] gives for the path that this is about.
    #[inline]
    pub(crate) fn split<'a>(&self, path: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (parent, rest) = path.split_at_checked(self.slash as usize)?;
        Some((parent, rest.get(1..)?))
    }
}

#[inline]
fn last_slash(path: &[u8]) -> u32 {
    path::split(path).map_or(u32::MAX, |(parent, _)| parent.len() as u32)
}

/// Hashes paths and values for one tree, on any thread.
///
/// That is about half the work of loading and replay, which is all that this type is for:
/// [`Tree::apply`](crate::Tree::apply) and [`TreeBuilder::add`](crate::TreeBuilder::add) need none.
#[derive(Debug, Clone)]
#[doc(hidden)]
pub struct Hinter {
    /// Clients choose the paths, so the seed is random.
    seed: RandomState,
    pub(crate) other_form: DigestForm,
}

impl Default for Hinter {
    fn default() -> Hinter {
        Hinter { seed: RandomState::default(), other_form: DigestForm::Ascii }
    }
}

/// What a [`Hinter`] worked out for a run of nodes or transactions.
///
/// They must then be given, in the same order, to the tree or builder that the hinter came from.
/// Anything else makes a wrong tree, and so does a change of the digest's form in between.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct Hints {
    hints: Vec<Hint>,
    taken: usize,
}

impl Hints {
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Hint> {
        self.taken += 1;
        self.hints.get(self.taken - 1).copied()
    }

    #[inline]
    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    #[inline]
    pub(crate) fn remaining(&self) -> &[Hint] {
        self.hints.get(self.taken..).unwrap_or_default()
    }
}

impl Hinter {
    /// Adds what is needed to load `node`.
    #[inline]
    pub fn hint_node(&self, node: &NodeRecord<'_>, hints: &mut Hints) {
        hints.hints.push(self.for_node(path::stored(node.path), node.data, &node.stat));
    }

    /// Adds what is needed to apply `txn`.
    #[inline]
    pub fn hint_txn(&self, txn: &Txn<'_>, hints: &mut Hints) {
        txn.op.for_each_effect(|op| hints.hints.push(self.for_op(&txn.header, op)));
    }

    /// The hash of a stored path.
    #[inline]
    pub(crate) fn hash(&self, path: &[u8]) -> u32 {
        let mut hasher = self.seed.build_hasher();
        hasher.write(path);
        hasher.finish() as u32
    }

    #[inline]
    pub(crate) fn for_node(&self, path: &[u8], data: Option<&[u8]>, stat: &Stat) -> Hint {
        let crc = if digest::covers(path) {
            Crc::of_node(path, data, stat, self.other_form)
        } else {
            Crc::default()
        };
        Hint { hash: self.hash(path), slash: last_slash(path), crc, ..Hint::default() }
    }

    #[inline]
    pub(crate) fn for_delete(&self, path: &[u8]) -> Hint {
        Hint { hash: self.hash(path), slash: last_slash(path), unlinks: true, ..Hint::default() }
    }

    #[inline]
    pub(crate) fn for_op(&self, header: &TxnHeader, op: &Op<'_>) -> Hint {
        let Some(path) = op.path().map(path::stored) else { return Hint::default() };
        match op {
            Op::Create(create) => {
                let stat =
                    Stat::created(header.zxid, header.time, create.kind.lifetime(header.session));
                let hint = self.for_node(path, create.data, &stat);
                let parent_hash = hint.split(path).map_or(0, |(parent, _)| self.hash(parent));
                Hint { parent_hash, ..hint }
            }
            Op::SetData(set) | Op::Reconfig(set) => Hint {
                hash: self.hash(path),
                crc: Crc::of_content(path, set.data, self.other_form),
                ..Hint::default()
            },
            Op::Delete { .. } | Op::DeleteContainer { .. } => self.for_delete(path),
            _ => Hint { hash: self.hash(path), ..Hint::default() },
        }
    }
}
