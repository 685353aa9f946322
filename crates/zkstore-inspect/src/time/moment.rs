use std::time::SystemTime;

use zkstore_restore::{Options, Source};

use super::TimeError;
use crate::logs::next_digest_holds;
use crate::{Entry, Error, Filter, Mark, Scan};

/// Where a time falls in history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// The transaction just before [`next`](Self::next), or else the last. The state after it
    /// holds nothing that is stamped later than the time.
    pub last: Mark,
    /// The first transaction that is stamped later than the time.
    pub next: Option<Mark>,
    /// Whether `last` ends its epoch in the logs, and no digest shows that the epoch ended there.
    pub is_unproven: bool,
    /// If the clock went back, the last transaction of all that is not stamped later than the time.
    pub rival: Option<Mark>,
}

/// Finds the transaction that was the latest at `time`, in milliseconds since 1970. It fails if
/// the logs cannot tell.
///
/// It reads every log, because their times need not rise. If the time falls at a change of
/// epoch, it also restores that state, to compare it with the next digest.
///
/// ```
/// use zkstore_inspect::{TimeError, moment_at};
/// use zkstore_restore::{Options, Source};
///
/// # let data_dir = zkstore_testkit::sample();
/// # let time = std::time::UNIX_EPOCH.elapsed()?.as_millis() as i64;
/// let (source, options) = (Source::open(&data_dir, None)?, Options::default());
/// let moment = moment_at(&source, time, &options)?;
/// let then = source.restore(&options.at(moment.last.zxid))?.tree;
/// assert_eq!(then.zxid(), moment.last.zxid);
///
/// assert!(matches!(moment_at(&source, 0, &options), Err(TimeError::BeforeLogs { .. })));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn moment_at(source: &Source, time: i64, options: &Options) -> Result<Moment, TimeError> {
    let mut search = Search::default();
    let mut scan = Scan::new(source, Filter::default(), options)?.without_proofs();
    scan.read(|entry| {
        match entry {
            Entry::Txn(txn, _) => search.meet(Mark::from(&txn.header), time),
            Entry::Flaw(flaw) => {
                search.is_certain &= search.next.is_some() || !flaw.hides_transactions();
            }
        }
        Ok::<_, Error>(())
    })?;
    let Search { last, next, rival, mut is_certain } = search;
    let Some(last) = last else {
        return Err(next.map_or(TimeError::NoLogs, |first| TimeError::BeforeLogs { first, rival }));
    };
    // The leader's clock may be ahead of ours, so a time that the logs have reached is not refused.
    if next.is_none() && time > last.time && is_in_the_future(time) {
        return Err(TimeError::Future { last });
    }
    let mut moment = Moment { last, next, is_unproven: false, rival };
    if is_certain && next.is_some_and(|next| next.zxid != last.zxid.next()) {
        match next_digest_holds(scan.history(), last.zxid, u64::MAX) {
            Some(agrees) => is_certain = agrees,
            None => moment.is_unproven = true,
        }
    }
    if is_certain { Ok(moment) } else { Err(TimeError::Damaged { before: moment }) }
}

fn is_in_the_future(time: i64) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    u128::try_from(time).is_ok_and(|time| time > now.as_millis())
}

/// A [`Moment`] while the logs are being read.
#[derive(Default)]
struct Search {
    last: Option<Mark>,
    next: Option<Mark>,
    rival: Option<Mark>,
    /// Whether `last` is the one: nothing shows that a transaction after it went unseen.
    is_certain: bool,
}

impl Search {
    fn meet(&mut self, mark: Mark, time: i64) {
        match (self.next, mark.time <= time) {
            // Overlapping logs repeat what was seen.
            _ if self.last.is_some_and(|last| mark.zxid <= last.zxid) => {}
            (None, true) => (self.last, self.is_certain) = (Some(mark), true),
            (None, false) => self.next = Some(mark),
            (Some(_), true) => self.rival = Some(mark),
            (Some(_), false) => {}
        }
    }
}
