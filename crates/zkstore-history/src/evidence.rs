//! What files other than the logs show of how far history went.

use std::path::{Path, PathBuf};

use zkstore_format::{Compression, Zxid};
use zkstore_fs::{DataFile, EpochFile};
use zkstore_snapshot::read_trailer;

use crate::facts::{end_of_compressed_log, glance};
use crate::rules::is_transaction;
use crate::{Condition, Exclusion, FileKind, History, SnapshotFile, Span, Stray};

/// Snapshots that do not say in their last bytes where they end are read for evidence only up to this
/// many bytes in all, so that a restore does not grow slower with each old snapshot.
pub(crate) const BYTES_READ_FOR_EVIDENCE: u64 = 256 << 10;

/// A file that shows a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[doc(hidden)]
pub struct Trace {
    pub file: PathBuf,
    pub zxid: Zxid,
}

#[doc(hidden)]
impl History {
    /// Where the logs start. A log with nothing readable at its start counts from its name.
    pub fn first_logged(&self) -> Option<Trace> {
        let timeline = self.timeline();
        let by_content = timeline.spans().first().map(|span| (span.first, span.log));
        let is_named_rightly =
            |&log: &usize| self.log_if_read(log).is_none_or(|log| log.right_name().is_none());
        let by_name = (0..self.listing().logs.len()).find(is_named_rightly);
        let by_name = by_name.map(|log| (self.listing().logs[log].zxid, log));
        let (zxid, log) = by_content.into_iter().chain(by_name).min()?;
        Some(Trace { file: self.log_path(log).to_owned(), zxid })
    }

    /// Whether the logs start as a history does, with the first transaction of an epoch. Unless that is
    /// epoch 0, only a replay can show that nothing came before.
    pub fn may_start_history(&self) -> bool {
        self.first_logged().is_some_and(|first| first.zxid.follows(Zxid::ZERO))
    }

    /// Checks that the logs go on from a state at `zxid` that came from elsewhere. The first
    /// transaction of an epoch fits after any zxid, so the files must show that this one came last.
    pub fn check_goes_on_from(&self, zxid: Zxid) -> Result<(), zkstore_log::Error> {
        let crosses_epochs = |span: &&Span| span.first.epoch() != span.last.epoch();
        if let Some(span) = self.timeline().span_up_to(zxid).filter(crosses_epochs) {
            self.log(span.log);
        }
        let (timeline, snapshots) = (self.timeline(), &self.listing().snapshots);
        let Some(next) = timeline.spans_after(zxid).first() else { return Ok(()) };
        // An ensemble of 3.4 writes no snapshot at its start, which is usually in epoch 1.
        let is_start = zxid == Zxid::ZERO && (snapshots.is_empty() || next.first.epoch() <= 1);
        let is_shown = is_start
            || timeline.span_up_to(zxid).is_some_and(|span| zxid <= span.last)
            || snapshots.iter().any(|snapshot| snapshot.zxid == zxid);
        if is_shown || next.first.epoch() == zxid.epoch() || !next.first.follows(zxid) {
            // Reading finds any other gap.
            return Ok(());
        }
        Err(zkstore_log::Error::gap(self.location(next.log, next.bytes.start), zxid, next.first))
    }

    /// The latest zxid of which any log or snapshot shows a trace, and `reached` if none shows a later one.
    /// The content of the snapshots that are `known` to the caller is left out.
    pub fn last_shown(&self, reached: Zxid, known: impl Fn(&Path) -> bool) -> Zxid {
        let in_snapshots = self.shown_after(reached, known).map_or(reached, |trace| trace.zxid);
        in_snapshots.max(self.last_logged_or_named())
    }

    fn last_logged_or_named(&self) -> Zxid {
        let (newest, snapshots) = (self.read_newest_log(), &self.listing().snapshots);
        let named = newest.filter(|log| log.right_name().is_none()).map(|log| log.zxid.previous());
        let timeline = self.timeline();
        let disputed = timeline.left_out.iter().filter(|log| log.outlasts(Zxid::ZERO));
        let others = [named, timeline.last(), snapshots.last().map(|snapshot| snapshot.zxid)];
        disputed
            .map(|log| *log.zxids.end())
            .chain(others.into_iter().flatten())
            .max()
            .unwrap_or_default()
    }

    /// The newest snapshot that is named after a transaction between `reached` and `limit`. A history
    /// that ends at `reached` has lost that transaction.
    pub fn named_after(&self, reached: Zxid, limit: Option<Zxid>) -> Option<&DataFile> {
        let is_wanted = |zxid| {
            zxid > reached && is_transaction(zxid) && limit.is_none_or(|limit| zxid <= limit)
        };
        self.listing().snapshots.iter().rfind(|snapshot| is_wanted(snapshot.zxid))
    }

    /// The latest transaction after `reached` that the content of a snapshot shows, also of a damaged
    /// or misnamed one, or that a file of the wrong kind holds. Those that are `known` to the caller are left out.
    pub fn shown_after(&self, reached: Zxid, known: impl Fn(&Path) -> bool) -> Option<Trace> {
        let mut budget = BYTES_READ_FOR_EVIDENCE;
        let mut latest = self.in_unreadable_logs().filter(|trace| trace.zxid > reached);
        for (index, file) in self.listing().snapshots.iter().enumerate().rev() {
            let floor = latest.as_ref().map_or(reached, |trace| trace.zxid);
            let shown = (!known(&file.path)).then(|| self.claim_of(index, &mut budget)).flatten();
            if let Some(zxid) = shown.filter(|&zxid| zxid > floor && is_transaction(zxid))
                && !self.lacks_history_up_to((index, zxid), reached)
            {
                latest = Some(Trace { file: file.path.clone(), zxid });
            }
        }
        latest
    }

    /// The latest transaction that the name of any snapshot shows, or the content of the newest sound
    /// one and of those after it. It reads those.
    pub fn reach_of_snapshots(&self) -> Option<Zxid> {
        let mut latest = self.named_after(Zxid::ZERO, None).map(|snapshot| snapshot.zxid);
        for snapshot in (0..self.listing().snapshots.len()).rev().map(|index| self.snapshot(index))
        {
            latest = latest.max(snapshot.traces().filter(|&zxid| is_transaction(zxid)).max());
            if snapshot.summary().is_some() {
                break;
            }
        }
        latest
    }

    /// The latest transaction in files that are named as logs, but are compressed or are snapshots.
    fn in_unreadable_logs(&self) -> Option<Trace> {
        let unreadable =
            self.left_out().into_iter().filter(|records| records.reason == Exclusion::Unreadable);
        let trace = |file: &Path| {
            let in_snapshot =
                || SnapshotFile::read(&DataFile::new(file, Zxid::ZERO), self.limits()).claim();
            let zxid = end_of_compressed_log(file, self.limits()).or_else(in_snapshot)?;
            Some(Trace { file: file.to_owned(), zxid })
        };
        unreadable
            .filter_map(|records| trace(&records.location.file))
            .max_by_key(|trace| trace.zxid)
    }

    /// The latest transaction that a snapshot's content claims, if that is cheap to find out.
    pub(crate) fn claim_of(&self, index: usize, budget: &mut u64) -> Option<Zxid> {
        let file = &self.listing().snapshots[index];
        if self.snapshot_if_read(index).is_none() {
            let is_plain = glance(&file.path).ok()?.0 == Compression::None;
            let trailer = is_plain.then(|| read_trailer(&file.path, self.limits())).flatten();
            if let Some(zxid) =
                trailer.and_then(|trailer| trailer.latest_zxid()).filter(|&zxid| zxid >= file.zxid)
            {
                return Some(zxid);
            }
            *budget = budget.checked_sub(file.size())?;
        }
        self.snapshot(index).claim()
    }

    /// The strays that look like data. Those with no such name count only if they show a transaction
    /// after `reached`.
    pub fn suspect_strays(&self, reached: Zxid) -> impl Iterator<Item = &PathBuf> {
        let is_suspect = move |path: &&PathBuf| {
            FileKind::by_name(path).is_some() || self.in_stray(path) > Some(reached)
        };
        self.finished_strays().filter(is_suspect)
    }

    /// A member has acknowledged nothing of a snapshot that it is still receiving.
    fn finished_strays(&self) -> impl Iterator<Item = &PathBuf> {
        self.listing().strays.iter().filter(|path| !FileKind::is_incoming_snapshot(path))
    }

    /// The stray that shows the latest transaction after `reached`. It reads each stray whole.
    pub fn newest_stray_after(&self, reached: Zxid) -> Option<Trace> {
        let trace = |path: &PathBuf| Some(Trace { zxid: self.in_stray(path)?, file: path.clone() });
        let traces = self.finished_strays().filter_map(trace);
        traces.filter(|trace| trace.zxid > reached).max_by_key(|trace| trace.zxid)
    }

    /// The latest transaction that a stray shows. It reads the file whole.
    pub fn in_stray(&self, path: &Path) -> Option<Zxid> {
        Stray::read(path, self.limits())?.last_zxid()
    }

    /// A transaction that is known to lie between `last` and `found`, which starts a later epoch.
    pub(crate) fn missing_before_epoch(&self, last: Zxid, found: Zxid) -> Option<Zxid> {
        // A leader may have sent such a snapshot in place of any number of transactions.
        let sent = self.snapshots_within(last.next(), found);
        self.timeline()
            .missing_between(last, found)
            .or_else(|| self.mark_between(sent, last, found))
    }

    /// A transaction between `last` and `found` that a fuzzy snapshot from before them holds, if that is
    /// cheap to see.
    pub(crate) fn reached_between(&self, last: Zxid, found: Zxid) -> Option<Zxid> {
        let newest = self.snapshots_within(Zxid::ZERO, last.next()).next_back()?;
        self.shown_by(newest, last).filter(|&zxid| zxid < found && is_transaction(zxid))
    }

    /// Like [`History::missing_before_epoch`], but it also reads the snapshots nearby for marks.
    pub fn shown_between(&self, last: Zxid, found: Zxid) -> Option<Zxid> {
        if found <= last.next() {
            return None;
        }
        if let Some(missing) = self.timeline().missing_between(last, found) {
            return Some(missing);
        }
        // Marks get overwritten, so the nearest snapshots tell most: those in between, and the first
        // after. With none after, the last before may reach this far.
        let (near, newest) = (
            self.snapshots_within(last.next(), found),
            self.listing().snapshots.len().checked_sub(1)?,
        );
        self.mark_between(near.start.min(newest)..near.end.min(newest) + 1, last, found)
    }

    /// Whether there is a reason besides a digest to think that an epoch ended at `last`, given that
    /// nothing is known to be [missing](Self::missing_before_epoch) before `found`.
    pub fn trusts_crossing(&self, last: Zxid, found: Zxid, runs_across: bool) -> bool {
        let sent = self.snapshots_within(last.next(), found);
        if !sent.is_empty() {
            return sent
                .into_iter()
                .all(|index| matches!(self.snapshot(index).condition, Condition::Sound(_)));
        }
        // A server takes a snapshot of where it stands when it joins a new leader.
        last == Zxid::ZERO || runs_across || !self.snapshots_within(last, found).is_empty()
    }

    /// Whether a snapshot or an epoch file has come as far as `epoch`.
    pub(crate) fn is_known_epoch(&self, epoch: u32) -> bool {
        let stored = self
            .listing()
            .strays
            .iter()
            .filter(|path| EpochFile::BOTH.iter().any(|file| path.ends_with(file.name())));
        let named = self.listing().snapshots.iter().map(|snapshot| snapshot.zxid.epoch());
        named
            .chain(stored.filter_map(|path| EpochFile::read_at(path).ok().flatten()))
            .any(|known| known >= epoch)
    }

    /// The latest epoch in which the member has caught up with a leader.
    pub fn current_epoch(&self) -> Option<u32> {
        let strays = self.listing().strays.iter();
        let files = strays.filter(|path| path.ends_with(EpochFile::Current.name()));
        files.filter_map(|path| EpochFile::read_at(path).ok().flatten()).max()
    }

    /// The indices of the snapshots that are named from `first` on, and before `end`.
    fn snapshots_within(&self, first: Zxid, end: Zxid) -> std::ops::Range<usize> {
        let count_below =
            |zxid: Zxid| self.listing().snapshots.partition_point(|file| file.zxid < zxid);
        count_below(first)..count_below(end)
    }

    fn mark_between(
        &self,
        snapshots: std::ops::Range<usize>,
        last: Zxid,
        found: Zxid,
    ) -> Option<Zxid> {
        let mut marks = snapshots.flat_map(|index| self.snapshot(index).traces());
        marks.find(|&zxid| last < zxid && zxid < found && is_transaction(zxid))
    }
}
