//! What the logs tell of the old nodes after the point that is undone from.

use std::collections::HashMap;

use zkstore_format::{Op, Txn, Zxid, path};
use zkstore_inspect::{Entry, Filter, Scan};
use zkstore_restore::{Options, Source};
use zkstore_tree::Tree;

use crate::Error;

/// What became of one path.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Fate {
    /// The highest that its sequence counter went, however often the node was created anew.
    pub(crate) counter: i32,
    pub(crate) was_deleted: bool,
}

#[derive(Debug)]
pub(crate) struct Later {
    /// By stored path.
    fates: HashMap<Vec<u8>, Fate>,
    pub(crate) end: Zxid,
    pub(crate) has_gaps: bool,
}

impl Later {
    /// Follows the nodes of `then` that are `wanted`. It also shows each transaction to `visit`.
    pub(crate) fn read(
        source: &Source,
        then: &Tree,
        options: &Options,
        wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&Txn<'_>),
    ) -> Result<Later, Error> {
        let mut later = Later { fates: HashMap::new(), end: then.zxid(), has_gaps: false };
        let filter = Filter::default().zxids(Some(then.zxid().next()), None);
        Scan::new(source, filter, options)?.read(|entry| {
            match entry {
                Entry::Txn(txn, _) if txn.header.zxid > later.end => {
                    later.has_gaps |= !txn.header.zxid.follows(later.end);
                    later.end = txn.header.zxid;
                    txn.op.for_each_effect(|op| later.note(op, then, &wanted));
                    visit(txn);
                }
                Entry::Flaw(flaw) => later.has_gaps |= flaw.hides_transactions(),
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        Ok(later)
    }

    pub(crate) fn fate(&self, path: &[u8]) -> Fate {
        self.fates.get(path::stored(path)).copied().unwrap_or_default()
    }

    fn note(&mut self, op: &Op<'_>, then: &Tree, wanted: impl Fn(&[u8]) -> bool) {
        let path = match op {
            Op::Create(create) => path::split(create.path).map(|(parent, _)| parent),
            Op::Delete { path } | Op::DeleteContainer { path } => Some(*path),
            _ => None,
        };
        let Some(path) = path.filter(|path| wanted(path)) else { return };
        let Some(old) = then.get(path) else { return };
        let untouched = Fate { counter: old.stat().cversion, was_deleted: false };
        let fate = self.fates.entry(path.to_vec()).or_insert(untouched);
        match op {
            Op::Create(create) => {
                // ZooKeeper 3.3 does not log the counter.
                let logged = create.parent_cversion.filter(|&counter| counter != -1);
                fate.counter = fate.counter.max(logged.unwrap_or(fate.counter.saturating_add(1)));
            }
            _ => fate.was_deleted = true,
        }
    }
}
