use zkstore_restore::{Options, Source};

use crate::logs::next_digest_holds;
use crate::{Entry, Error, Filter, Mark, Scan};

/// Where a time falls in history.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// The transaction just before [`next`](Self::next), or else the last. The state after it
    /// holds nothing that is stamped later than the time.
    pub last: Option<Mark>,
    /// The first transaction that is stamped later than the time.
    pub next: Option<Mark>,
    /// Whether `last` is the one: nothing shows that a transaction after it went unseen.
    pub is_certain: bool,
    /// Whether `last` ends its epoch in the logs, and no digest shows that the epoch ended there.
    pub is_unproven: bool,
    /// If the clock went back, the last transaction of all that is not stamped later than the time.
    pub rival: Option<Mark>,
}

/// Finds the transaction that was the latest at `time`, in milliseconds since 1970.
///
/// It reads every log, because their times need not rise. If the time falls at a change of
/// epoch, it also restores that state, to compare it with the next digest.
pub fn moment_at(source: &Source, time: i64, options: &Options) -> Result<Moment, Error> {
    let mut moment = Moment::default();
    let mut scan = Scan::new(source, Filter::default(), options)?.without_proofs();
    scan.read(|entry| {
        match entry {
            Entry::Txn(txn, _) => moment.meet(Mark::from(&txn.header), time),
            Entry::Flaw(flaw) => {
                moment.is_certain &= moment.next.is_some() || !flaw.hides_transactions();
            }
        }
        Ok::<_, Error>(())
    })?;
    if let Some((last, next)) = moment.last.zip(moment.next)
        && moment.is_certain
        && next.zxid != last.zxid.next()
    {
        match next_digest_holds(scan.history(), last.zxid, u64::MAX) {
            Some(agrees) => moment.is_certain = agrees,
            None => moment.is_unproven = true,
        }
    }
    Ok(moment)
}

impl Moment {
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
