//! With no digests, the only sign of a wrong snapshot is that the logs do not fit it.

use zkstore_format::{Txn, Zxid};
use zkstore_log::{Location, Record};
use zkstore_tree::Tree;

use crate::{Note, Report};

/// A snapshot that does not say where it ends may lack a node that was deleted after its reach,
/// and so a few changes to that node may rightly miss it.
const EXCUSED_IF_UNBOUNDED: u64 = 10;

pub(crate) struct Misfits {
    reach: Zxid,
    excused: u64,
    /// The tree's own count, when last seen.
    seen: u64,
    found: Option<(u64, Location)>,
}

impl Misfits {
    pub(crate) fn new(tree: &Tree, report: &Report) -> Misfits {
        let is_bounded = report.base.as_ref().is_none_or(|base| base.summary.is_bounded());
        let lacks_start = report.notes.iter().any(|note| matches!(note, Note::MissingStart(_)));
        let excused = match (lacks_start, is_bounded) {
            (true, _) => u64::MAX,
            (_, true) => 0,
            (_, false) => EXCUSED_IF_UNBOUNDED,
        };
        Misfits { reach: report.reach(), excused, seen: tree.misfit_count(), found: None }
    }

    /// Takes in the transaction that was just applied.
    #[inline]
    pub(crate) fn watch(&mut self, tree: &Tree, record: &Record<'_>, txn: &Txn<'_>) {
        if tree.misfit_count() != self.seen {
            self.seen = tree.misfit_count();
            if record.zxid() > self.reach && txn.digest.is_none() {
                self.found.get_or_insert_with(|| (0, record.location())).0 += 1;
            }
        }
    }

    pub(crate) fn to_note(&self) -> Option<Note> {
        let (count, first) = self.found.clone().filter(|(count, _)| *count > self.excused)?;
        Some(Note::Misfits(count, first))
    }
}
