//! How old a log is, for those who delete or cut it. Its name is no evidence of that.

use zkstore_format::Zxid;
use zkstore_fs::DataFile;

use crate::History;

/// A log's content, compared with some zxid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Age {
    /// It has nothing after it.
    Older,
    /// It has this transaction, which is after it.
    Newer(Zxid),
    /// It cannot be read, or ends in damage that nothing dates.
    Unknown,
}

impl History {
    /// What a log holds, compared with `zxid`.
    pub fn age(&self, log: usize, zxid: Zxid) -> Age {
        let log = self.log(log);
        if let Some(run) = log.runs.iter().find(|run| run.last > zxid) {
            return Age::Newer(run.first.max(zxid.next()));
        }
        if let Some(failure) = &log.failure {
            // Another purge may have taken it.
            return if failure.is_not_found() { Age::Older } else { Age::Unknown };
        }
        // A log that is rightly named ends where the next begins, whatever its last bytes were.
        let is_rightly_named = log.runs.first().is_some_and(|run| run.first == log.zxid);
        if log.final_damage().is_some() && !is_rightly_named { Age::Unknown } else { Age::Older }
    }

    /// The logs that may hold something after `zxid`, oldest first, each with the zxid that it starts at.
    /// That includes the last to start before it, since damage at its end may hide more.
    pub fn logs_that_may_pass(&self, zxid: Zxid) -> Vec<DataFile> {
        let merged = self.merged();
        let mut extents = Vec::from_iter(self.listing().logs.iter().map(|_| None));
        for range in merged.ranges() {
            let (_, last) = extents[range.log].get_or_insert((range.first, range.last));
            *last = range.last.max(*last);
        }
        let mut logs =
            Vec::from_iter(self.listing().logs.iter().zip(extents).map(|(log, extent)| {
                let (first, last) = extent.unwrap_or((log.zxid, log.zxid));
                (DataFile::new(&log.path, first), last)
            }));
        logs.sort();
        let nearest = merged.range_up_to(zxid).map(|range| range.first);
        logs.retain(|(log, last)| Some(log.zxid) >= nearest || *last >= zxid);
        logs.into_iter().map(|(log, _)| log).collect()
    }

    /// Whether a log has bytes that are no valid record. It reads the log whole.
    pub fn is_damaged(&self, log: usize) -> bool {
        self.log(log).damaged_places() > 0
    }

    /// Whether a log has its right name, and up to `offset` only valid records, each following the last.
    /// A [reader](Self::read_after) must have come that far.
    pub fn is_clean_before(&self, log: usize, offset: u64) -> bool {
        // A reader has a log read whole as soon as it meets anything odd in it.
        self.log_if_read(log).is_none_or(|log| log.is_clean_before(offset))
    }
}
