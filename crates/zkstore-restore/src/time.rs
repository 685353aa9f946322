//! Between the clock and zxids.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use zkstore_format::Zxid;
use zkstore_fs::ReadMode;
use zkstore_history::{Event, History, TxnId};
use zkstore_log::{ClockJump, TimePlace, TimeSearch, millis_since_1970};

use crate::{Error, Options, Source, is_epoch_end_proven, restorable};

/// Where a time falls in history.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// The transaction before the time.
    pub last: TxnId,
    /// The one after that, which has a later time.
    pub next: Option<TxnId>,
    /// Whether `last` ends its epoch in the logs, and no digest shows that the epoch ended there.
    pub is_unproven: bool,
    /// If the clock passed the time more than once, the next best choice for `last`.
    pub rival: Option<TxnId>,
    /// A few more choices, the best first.
    pub more_rivals: Vec<TxnId>,
    /// The sign of a wrong clock, if one puts `last` in doubt.
    pub jump: Option<ClockJump>,
}

impl Moment {
    /// The zxid to restore, or `None` for the latest state. If an archive lacks what came later, its last
    /// state is no more exact for having a time.
    pub fn target_in(&self, source: &Source) -> Option<Zxid> {
        let is_partial = matches!(source, Source::Remote(files) if files.listing.is_partial);
        (self.next.is_some() || !is_partial).then_some(self.last.zxid)
    }
}

/// Why the logs cannot tell the state at a time.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// No transaction is logged.
    #[error("only logs tell the time of a transaction, and there are none")]
    NoLogs,
    /// The first logged transaction is later.
    #[error("the logs start after that time, at {}", first.zxid)]
    #[non_exhaustive]
    BeforeLogs {
        /// That transaction.
        first: TxnId,
        /// If the clock went back, the transaction that is likeliest to be the last before the time.
        rival: Option<TxnId>,
    },
    /// Neither this machine's clock nor the logs have reached it.
    #[error("that time is in the future")]
    #[non_exhaustive]
    Future {
        /// The last logged transaction.
        last: TxnId,
    },
    /// Transactions from before that time may be lost.
    #[error("the logs are damaged or missing after {}", before.last.zxid)]
    #[non_exhaustive]
    Damaged {
        /// What the logs that are left would make of the time.
        before: Moment,
    },
    /// The files cannot be read.
    #[error(transparent)]
    Read(#[from] Error),
}

/// Finds the transaction that was the latest at `time`, in milliseconds since 1970, by the rule of
/// [`TimeSearch`]. It fails if the logs cannot tell.
///
/// It reads every log, because their times need not rise. If the time falls at a change of
/// epoch, it also restores that state, to compare it with the next digest.
///
/// ```
/// use zkstore_restore::{Options, Source, TimeError, moment_at};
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
    let history = History::new(&source.list()?, options.read_options().mode(ReadMode::Buffered));
    let mut search = TimeSearch::new(time);
    let before_holes = search_logs(source, &history, &mut search)?;
    let now = millis_since_1970(SystemTime::now());
    let TimePlace { last, next, rivals, jump, .. } = search.finish(now);
    let mut rivals = rivals.iter().map(TxnId::from);
    let (next, rival) = (next.as_ref().map(TxnId::from), rivals.next());
    let Some(last) = last.as_ref().map(TxnId::from) else {
        return Err(next.map_or(TimeError::NoLogs, |first| TimeError::BeforeLogs { first, rival }));
    };
    // The leader's clock may be ahead of ours, so a time that the logs have reached is not refused.
    if next.is_none() && time > last.time && time > now {
        return Err(TimeError::Future { last });
    }
    let mut is_certain = !before_holes.contains(&last.zxid);
    let mut moment =
        Moment { last, next, is_unproven: false, rival, more_rivals: rivals.collect(), jump };
    if is_certain && next.is_some_and(|next| next.zxid != last.zxid.next()) {
        match is_epoch_end_proven(&history, last.zxid, u64::MAX) {
            Some(agrees) => is_certain = agrees,
            None => moment.is_unproven = true,
        }
    }
    if is_certain { Ok(moment) } else { Err(TimeError::Damaged { before: moment }) }
}

/// The transactions after which others may have gone unseen. It shows `search` every one.
fn search_logs(
    source: &Source,
    history: &History,
    search: &mut TimeSearch,
) -> Result<Vec<Zxid>, Error> {
    let (mut latest, mut before_holes) = (None, Vec::new());
    for event in history.read_after(Zxid::ZERO).past_seams() {
        match event? {
            Event::Records(block) => {
                for record in block.records() {
                    if record.txn().is_ok() {
                        search.meet(record.header);
                        latest = latest.max(Some(record.zxid()));
                    } else {
                        before_holes.extend(latest);
                    }
                }
            }
            Event::Seam(seam) => {
                seam.io_failure().cloned().map_or(Ok(()), Err)?;
                before_holes.extend(latest.filter(|_| seam.hides_transactions()));
            }
        }
    }
    let Some(last) = latest else { return Ok(before_holes) };
    // A server may have logged more meanwhile.
    let reach = history.reach_of_snapshots();
    let is_short =
        reach > latest && reach > History::new(&source.list()?, history.buffered()).last_logged();
    before_holes.extend((is_short || history.newest_stray_after(last).is_some()).then_some(last));
    Ok(before_holes)
}

/// The runs of logged transactions after each of which the state can be restored, oldest first.
///
/// A run starts where a sound snapshot stops being fuzzy, and ends where the logs break or end, or
/// where a digest fails. It replays the whole history.
pub fn restorable_ranges(
    source: &Source,
    options: &Options,
) -> Result<Vec<RangeInclusive<TxnId>>, Error> {
    let listing = source.list()?;
    let history = History::new(&listing, options.read_options());
    let logged = |zxid: Zxid| history.last_logged_up_to(zxid);

    let marks = |zxids: RangeInclusive<Zxid>| {
        let (start, end) = zxids.into_inner();
        let first = logged(start)
            .filter(|mark| mark.zxid == start)
            .or_else(|| history.next_after(start))?;
        logged(end).filter(|last| last.zxid >= first.zxid).map(|last| first..=last)
    };
    Ok(restorable(&listing, options).into_iter().filter_map(marks).collect())
}
