//! An unbroken part of history, and where its records are. It touches no file.

use std::collections::VecDeque;
use std::ops::Range;

use zkstore_format::Zxid;
use zkstore_fs::DataFile;

/// Finding a record reads at most this many bytes of those before it.
const MARK_SPACING: u64 = 16 << 10;
/// Older runs are seldom read, so they keep fewer marks.
const RECENT_RUNS: usize = 8;
const OLD_MARK_SPACING: u64 = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Runs {
    /// The state that the first run goes on from.
    pub(super) start: Zxid,
    runs: VecDeque<Run>,
}

/// Adjacent records of one log, with consecutive zxids.
#[derive(Debug)]
struct Run {
    log: DataFile,
    /// Some records and their offsets, starting with the first.
    marks: Vec<(Zxid, u64)>,
    last: Zxid,
    end: u64,
}

impl Runs {
    pub(super) fn new(start: Zxid) -> Runs {
        Runs { start, runs: VecDeque::new() }
    }

    pub(super) fn last(&self) -> Zxid {
        self.runs.back().map_or(self.start, |run| run.last)
    }

    /// Adds the next records, which are all in `log`.
    pub(super) fn extend(
        &mut self,
        log: &DataFile,
        records: impl IntoIterator<Item = (Zxid, Range<u64>)>,
    ) {
        let mut is_same_log = self.runs.back().is_some_and(|run| run.log == *log);
        for (zxid, bytes) in records {
            match self.runs.back_mut() {
                Some(run) if is_same_log && (run.last.next(), run.end) == (zxid, bytes.start) => {
                    (run.last, run.end) = (zxid, bytes.end);
                    if run.marks.last().is_some_and(|&(_, at)| bytes.start - at >= MARK_SPACING) {
                        run.marks.push((zxid, bytes.start));
                    }
                }
                _ => {
                    let marks = vec![(zxid, bytes.start)];
                    self.runs.push_back(Run {
                        log: log.clone(),
                        marks,
                        last: zxid,
                        end: bytes.end,
                    });
                    is_same_log = true;
                }
            }
        }
    }

    /// Adds the part that leads to the start of this one.
    pub(super) fn prepend(&mut self, mut older: Runs) {
        older.runs.append(&mut self.runs);
        *self = older;
    }

    /// The latest point of history at or before `zxid`, unless that is before the start.
    pub(super) fn at_or_before(&self, zxid: Zxid) -> Option<Zxid> {
        let begun = self.runs.partition_point(|run| run.first() <= zxid);
        // The start of an epoch names the state that its first transaction goes on from.
        let opens_run = self.runs.get(begun).is_some_and(|run| run.first() == zxid.next());
        let before = begun.checked_sub(1).map_or(self.start, |run| self.runs[run].last.min(zxid));
        (zxid >= self.start).then_some(if opens_run { zxid } else { before })
    }

    /// The bytes that hold all after `zxid`, and perhaps a little before.
    pub(super) fn parts_after(&self, zxid: Zxid) -> Vec<(DataFile, Range<u64>)> {
        let part = |run: &Run| {
            let mark = run.marks.partition_point(|&(marked, _)| marked <= zxid.next());
            (run.log.clone(), run.marks[mark.saturating_sub(1)].1..run.end)
        };
        self.runs.range(self.runs.partition_point(|run| run.last <= zxid)..).map(part).collect()
    }

    /// Drops all after `zxid`. The cut log is not written again, so its run's end may stay too long.
    pub(super) fn truncate(&mut self, zxid: Zxid) {
        self.runs.retain(|run| run.first() <= zxid);
        if let Some(run) = self.runs.back_mut() {
            run.last = run.last.min(zxid);
        }
    }

    pub(super) fn oldest_log(&self) -> Option<DataFile> {
        self.runs.front().map(|run| run.log.clone())
    }

    /// Moves the start past a log that is gone.
    pub(super) fn forget_through(&mut self, log: &DataFile) {
        if let Some(last) = self.runs.iter().rposition(|run| run.log == *log) {
            self.start = self.runs[last].last;
            self.runs.drain(..=last);
        }
    }

    pub(super) fn thin_out_old_marks(&mut self) {
        for run in self.runs.iter_mut().rev().skip(RECENT_RUNS) {
            run.marks.dedup_by(|later, kept| later.1 - kept.1 < OLD_MARK_SPACING);
            run.marks.shrink_to_fit();
        }
    }
}

impl Run {
    fn first(&self) -> Zxid {
        self.marks[0].0
    }
}
