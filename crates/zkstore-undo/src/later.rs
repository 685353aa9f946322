//! What the logs tell of the old nodes after the point that is undone from.

use std::collections::HashMap;

use zkstore_format::{Lifetime, Op, Txn, TxnHeader, Zxid, path};
use zkstore_inspect::{Entry, Filter, Flaw, Scan};
use zkstore_restore::{Options, Source};
use zkstore_tree::Tree;

use crate::Error;

/// What became of one path.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PathHistory {
    /// The highest that its sequence counter went, however often the node was created anew.
    pub(crate) counter: i32,
    pub(crate) was_deleted: bool,
    /// Whether it got a value, an ACL or a child before that.
    pub(crate) was_written: bool,
    /// When the path was last created again, and as what kind of node.
    pub(crate) successor: Option<(Zxid, Lifetime)>,
}

#[derive(Debug)]
pub(crate) struct LaterChanges {
    /// By stored path.
    fates: HashMap<Vec<u8>, PathHistory>,
    pub(crate) end: Zxid,
    pub(crate) has_gaps: bool,
}

impl LaterChanges {
    /// Follows the nodes of `then` that are `wanted`. It also shows each transaction to `visit`.
    pub(crate) fn read(
        source: &Source,
        then: &Tree,
        options: &Options,
        wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&Txn<'_>),
    ) -> Result<LaterChanges, Error> {
        let mut later = LaterChanges { fates: HashMap::new(), end: then.zxid(), has_gaps: false };
        let filter = Filter::default().zxids(Some(then.zxid().next()), None);
        Scan::new(source, filter, options)?.read(|entry| {
            match entry {
                Entry::Txn(txn, _) if txn.header.zxid > later.end => {
                    later.end = txn.header.zxid;
                    txn.op.for_each_effect(|op| later.note(op, &txn.header, then, &wanted));
                    visit(txn);
                }
                Entry::Flaw(Flaw::StartsLate { first }) => {
                    later.has_gaps |= !first.follows(later.end)
                }
                Entry::Flaw(flaw) => later.has_gaps |= flaw.hides_transactions(),
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        Ok(later)
    }

    pub(crate) fn fate(&self, path: &[u8]) -> PathHistory {
        self.fates.get(path::stored(path)).copied().unwrap_or_default()
    }

    fn note(
        &mut self,
        op: &Op<'_>,
        header: &TxnHeader,
        then: &Tree,
        wanted: impl Fn(&[u8]) -> bool,
    ) {
        let Some(path) = op.path().map(path::stored) else { return };
        if wanted(path)
            && let Some(fate) = self.fate_mut(path, then)
        {
            match op {
                Op::Create(create) => {
                    fate.successor = Some((header.zxid, create.kind.lifetime(header.session)))
                }
                Op::Delete { .. } | Op::DeleteContainer { .. } => fate.was_deleted = true,
                Op::SetData(_) | Op::SetAcl { .. } => fate.was_written |= !fate.was_deleted,
                _ => {}
            }
        }
        if let Op::Create(create) = op
            && let Some((parent, _)) = path::split(path).filter(|(parent, _)| wanted(parent))
            && let Some(fate) = self.fate_mut(parent, then)
        {
            // ZooKeeper 3.3 does not log the counter.
            let logged = create.parent_cversion.filter(|&counter| counter != -1);
            fate.counter = fate.counter.max(logged.unwrap_or(fate.counter.saturating_add(1)));
            fate.was_written |= !fate.was_deleted;
        }
    }

    fn fate_mut(&mut self, path: &[u8], then: &Tree) -> Option<&mut PathHistory> {
        let untouched =
            PathHistory { counter: then.get(path)?.stat().cversion, ..PathHistory::default() };
        Some(self.fates.entry(path.to_vec()).or_insert(untouched))
    }
}
