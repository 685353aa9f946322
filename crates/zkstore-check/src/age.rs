//! How old the data is, by the last time that is not in the future.

use std::time::{Duration, SystemTime};

use zkstore_format::{Zxid, roughly};
use zkstore_history::{Survey, TxnId};
use zkstore_log::{Block, ClockJump, ReadOptions, Segment, millis_since_1970};

use crate::LogFile;

/// The jump, if `txn` is clearly in the future.
pub(crate) fn ahead(txn: TxnId) -> Option<ClockJump> {
    ClockJump::ahead(txn.zxid, txn.time, millis_since_1970(SystemTime::now()))
}

/// The last logged transaction that is not stamped in the future. It reads the newest logs again.
pub(crate) fn last_believable(survey: &Survey) -> Option<TxnId> {
    let mut logs = Vec::from_iter(survey.logs());
    logs.sort_by_key(|log| log.last_zxid());
    let mut found: Option<TxnId> = None;
    while let Some(log) = logs.pop_if(|log| log.last_zxid() > found.map(|found| found.zxid)) {
        found = found.max(last_believable_in(log, survey.history().buffered()));
    }
    found
}

fn last_believable_in(log: &LogFile, options: ReadOptions) -> Option<TxnId> {
    let is_believable = |txn: &TxnId| ahead(*txn).is_none();
    let last_in = |block: Block| {
        block.records().map(|record| TxnId::from(&record.header)).filter(is_believable).max()
    };
    Segment::open(&log.file, &options)
        .ok()?
        .blocks()
        .map_while(Result::ok)
        .filter_map(last_in)
        .max()
}

/// Why data with this last transaction is older than `max_age`, if it is. An unknown age counts as too
/// old, and so does a time in the future.
pub fn why_stale(last_time: Option<i64>, max_age: Duration) -> Option<String> {
    let Some(time) = last_time else {
        return Some("no transaction shows the age of this data".to_owned());
    };
    if let Some(ClockJump::Ahead { by, .. }) = ahead(TxnId { zxid: Zxid::ZERO, time }) {
        return Some(format!(
            "the last transaction is stamped {} in the future, so a clock is wrong and the age of \
             this data is unknown",
            roughly(by)
        ));
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let age = now.saturating_sub(Duration::from_millis(time.try_into().unwrap_or(0)));
    (age > max_age).then(|| format!("the last transaction is {} old", roughly(age)))
}
