//! Asking the history, in steps that are short enough for a shutdown to come between them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Layout, Listing};
use zkstore_history::{Age, Condition, Event, Fit, History, Seam, SnapshotFile};
use zkstore_log::{ClockJump, ReadOptions, TimeSearch, millis_since_1970};
use zkstore_snapshot::{ErrorKind, Summary};

use crate::live::is_in_use;
use crate::{Error, Note};

pub(crate) struct Survey<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) history: History,
    pub(crate) stop: &'a AtomicBool,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(
        layout: &'a Layout,
        listing: &Listing,
        limits: Limits,
        stop: &'a AtomicBool,
    ) -> Survey<'a> {
        // Not mapped: a mapping is held under a lease, for which a server would have to wait.
        let options = ReadOptions::default().limits(limits);
        Survey { layout, history: History::new(listing, options), stop }
    }

    pub(crate) fn listing(&self) -> &Listing {
        self.history.listing()
    }

    /// The summary of a snapshot that is sound and belongs with the logs, or else what is wrong with it.
    pub(crate) fn examine(&self, snapshot: &DataFile) -> Result<Result<Summary, Note>, Error> {
        let foreign = |zxid| Note::ForeignSnapshot { snapshot: snapshot.path.clone(), zxid };
        Ok(match self.history.examine(snapshot, &|| self.check_stop().is_err()) {
            Ok(None) => return Err(Error::Interrupted),
            Ok(Some((_, Fit::Disagrees { zxid, .. }))) => Err(foreign(zxid)),
            Ok(Some((_, Fit::Misnamed))) => Err(foreign(snapshot.zxid)),
            Ok(Some((_, Fit::Replaces { logs_end, is_related: false }))) => Err(foreign(logs_end)),
            Ok(Some((summary, _))) => Ok(summary),
            Err(error)
                if matches!(error.kind, ErrorKind::Truncated) && self.is_usual_cut(snapshot) =>
            {
                Err(Note::Unfinished(error.file))
            }
            Err(error) => Err(Note::BadSnapshot(error)),
        })
    }

    /// A server may still be writing its newest snapshot. One that runs may also have an older one that
    /// its last stop cut short.
    fn is_usual_cut(&self, snapshot: &DataFile) -> bool {
        let condition = || SnapshotFile::read(snapshot, self.history.buffered().limits).condition;
        self.listing().snapshots.last() == Some(snapshot)
            || (is_in_use(self.layout, self.listing())
                && matches!(condition(), Condition::Unfinished))
    }

    /// Follows the logs from just after `start`, to their end or until they come to `goal`. Returns the
    /// zxid up to which history is whole, and any error that stopped it there.
    pub(crate) fn follow(
        &self,
        start: Zxid,
        goal: Option<Zxid>,
    ) -> Result<(Zxid, Option<zkstore_log::Error>), Error> {
        let mut reader = self.history.read_after(start);
        while goal.is_none_or(|goal| reader.last_zxid() < goal) {
            self.check_stop()?;
            match reader.next() {
                Some(Ok(_)) => {}
                end => return Ok((reader.last_zxid(), end.and_then(Result::err))),
            }
        }
        Ok((reader.last_zxid(), None))
    }

    /// What the log with this index holds, compared with `zxid`.
    pub(crate) fn age(&self, log: usize, zxid: Zxid) -> Result<Age, Error> {
        self.check_stop().map(|()| self.history.age(log, zxid))
    }

    /// The zxid of the state at the start of the `period` before `now`, or an earlier one, and any sign
    /// of a clock that jumped across that time.
    pub(crate) fn zxid_at(
        &self,
        period: Duration,
        now: SystemTime,
    ) -> Result<(Option<Zxid>, Option<ClockJump>), Error> {
        let start = millis_since_1970(now.checked_sub(period).unwrap_or(SystemTime::UNIX_EPOCH));
        let (now, mut search) = (millis_since_1970(now), TimeSearch::new(start - 1));
        // A deletion is for good, so nothing goes that may be of the period, wherever the time is placed.
        let (mut latest, mut before_recent) = (None, None);
        for event in self.history.read_after(Zxid::ZERO).past_gaps().flatten() {
            self.check_stop()?;
            let block = match event {
                Event::Records(block) => block,
                // Of a log that cannot be read, anything may be recent.
                Event::Seam(Seam::Unreadable { after, .. }) => {
                    before_recent.get_or_insert(latest.unwrap_or(after));
                    continue;
                }
                Event::Seam(_) => continue,
            };
            for txn in block.records().map(|record| record.header) {
                search.meet(txn);
                if txn.time >= start && ClockJump::ahead(txn.zxid, txn.time, now).is_none() {
                    let previous = txn.zxid.previous();
                    before_recent.get_or_insert(previous.min(latest.unwrap_or(previous)));
                }
                latest = latest.max(Some(txn.zxid));
            }
        }
        let place = search.finish(now);
        let before_logs = place.next.map(|first| first.zxid.previous());
        let found = place.last.map(|last| last.zxid).or(before_logs);
        Ok((found.into_iter().chain(before_recent).min(), place.jump))
    }

    fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
