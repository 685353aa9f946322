//! Whether a state grew out of the older logs beside it.
//!
//! A snapshot is compared only with the logs just before it. So another cluster's snapshot that comes with
//! one of its logs fits, and only the logs before that one can give it away.

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};

use crate::rules::Witness;
use crate::{History, Seam, Trace, TxnId};

impl History {
    /// Where older logs end that a state at `zxid` did not grow out of, if there are any.
    ///
    /// `created_by` gives the creation of one of that state's top nodes that is no later than a zxid.
    pub fn disowned_logs(
        &self,
        zxid: Zxid,
        created_by: impl Fn(Zxid) -> Option<TxnId>,
    ) -> Option<Zxid> {
        let merged = self.merged();
        let junctions = merged.junctions();
        let pairs = junctions.iter().filter_map(|junction| junction.before.zip(junction.after));
        let breaks =
            pairs.map(|(before, after)| (before.last, after.first)).filter(|&(last, next)| {
                last.next() < next
                    && next <= zxid
                    && !merged.runs_across(last, next)
                    && self.listing().installed < Some(last)
            });
        let breaks = Vec::from_iter(breaks);
        // Logs that were replaced earlier say nothing against those that came since.
        let is_replaced_between = |from: Zxid, to: Zxid| {
            let mut earlier = breaks.iter().filter(|(last, _)| (from..to).contains(last));
            earlier.any(|&(last, next)| self.is_all_replaced(last, next))
        };
        let is_disowned = |&&(last, next): &&(Zxid, Zxid)| match created_by(last) {
            Some(id) => self.is_logged(id) == Some(false) && !is_replaced_between(id.zxid, last),
            // A tree is replaced only in a new epoch.
            None if next.epoch() == last.epoch() => false,
            None => {
                self.last_changes(last).is_some_and(|recent| recent.leaves_lasting_node())
                    && !self.may_bridge(last, next)
            }
        };
        breaks.iter().rfind(is_disowned).map(|&(last, _)| last)
    }

    /// A snapshot whose oldest node the logs from the start of history did not create, if no snapshot
    /// shows that they did. Any cluster's first log fits an empty tree, so nothing else tells them apart.
    pub fn disowns_first_log(&self) -> Option<Trace> {
        const MOST_ASKED: usize = 2;
        let later =
            self.listing().snapshots.iter().enumerate().filter(|(_, file)| file.zxid > Zxid::ZERO);
        let ids = later.filter_map(|(index, file)| Some((file, self.snapshot(index).oldest?)));
        let mut objection = None;
        for (file, id) in ids.take(MOST_ASKED) {
            if self.is_logged(id)? {
                return None;
            }
            objection.get_or_insert(Trace { file: file.path.clone(), zxid: id.zxid });
        }
        objection
    }

    /// The first log of an ensemble's history, if a standalone server's logs with nodes come before it, and
    /// where those end.
    pub fn first_log_after_standalone(&self) -> Option<(usize, Zxid)> {
        let logs = &self.listing().logs;
        let first = logs.iter().position(|log| log.zxid.epoch() > 0);
        let first = first.filter(|&first| first > 0 && logs[first].zxid.counter() == 1)?;
        let before =
            self.last_changes(Zxid::new(1, 0)).filter(|recent| recent.changes.leaves_ids())?;
        Some((first, before.last.zxid))
    }

    /// Whether a server has clearly been using the history after `zxid`. A file or two that were copied
    /// in by mistake make up a state too, but not a series of snapshots and logs.
    pub fn has_gone_on_after(&self, zxid: Zxid) -> bool {
        let Listing { snapshots, logs, .. } = self.listing();
        let later = |files: &[DataFile]| files.iter().filter(|file| file.zxid > zxid).count();
        later(snapshots) >= 2 && later(logs) >= 2
    }

    /// Whether history may have gone from `last` to `next`, and deleted the old nodes only later.
    fn may_bridge(&self, last: Zxid, next: Zxid) -> bool {
        (self.has_snapshot_between(last, next) || next.follows(last))
            && !self.is_all_replaced(last, next)
    }

    fn is_all_replaced(&self, last: Zxid, next: Zxid) -> bool {
        let is_total = |seam| matches!(seam, Seam::ReplacedTree(found) if !found.is_related);
        self.replacements(last, Some(next)).into_iter().any(is_total)
    }
}
