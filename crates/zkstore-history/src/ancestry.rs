//! Whether a state grew out of the older logs beside it.
//!
//! A snapshot is tied only to the logs just before it. So another cluster's snapshot that comes with
//! one of its logs is tied, and only the logs before that one can give it away.

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};

use crate::{History, Lack, Stamp};

impl History {
    /// Where older logs end that a state at `zxid` did not grow out of, if there are any.
    ///
    /// `created_by` gives the creation of one of that state's top nodes that is no later than a zxid.
    pub fn disowned_logs(
        &self,
        zxid: Zxid,
        created_by: impl Fn(Zxid) -> Option<Stamp>,
    ) -> Option<Zxid> {
        let timeline = self.timeline();
        let joins = timeline.joins().into_iter().filter_map(|join| join.before.zip(join.after));
        let breaks =
            joins.map(|(before, after)| (before.last, after.first)).filter(|&(last, next)| {
                last.next() < next
                    && next <= zxid
                    && !timeline.runs_across(last, next)
                    && self.listing().installed < Some(last)
            });
        let breaks = Vec::from_iter(breaks);
        // Logs that were replaced earlier say nothing against those that came since.
        let is_replaced_between = |from: Zxid, to: Zxid| {
            let mut earlier = breaks.iter().filter(|(last, _)| (from..to).contains(last));
            earlier.any(|&(last, next)| self.is_all_replaced(last, next))
        };
        let is_disowned = |&&(last, next): &&(Zxid, Zxid)| match created_by(last) {
            Some(stamp) => {
                self.is_logged(stamp) == Some(false) && !is_replaced_between(stamp.zxid, last)
            }
            // A tree is replaced only in a new epoch.
            None if next.epoch() == last.epoch() => false,
            None => {
                self.recent(last).is_some_and(|recent| recent.leaves_lasting_node())
                    && !self.may_bridge(last, next)
            }
        };
        breaks.iter().rfind(is_disowned).map(|&(last, _)| last)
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
        let is_sent =
            self.listing().snapshots.iter().any(|file| last < file.zxid && file.zxid < next);
        (is_sent || next.follows(last)) && !self.is_all_replaced(last, next)
    }

    fn is_all_replaced(&self, last: Zxid, next: Zxid) -> bool {
        self.replacements(last, Some(next))
            .iter()
            .any(|replacement| replacement.lack == Lack::Everything)
    }
}
