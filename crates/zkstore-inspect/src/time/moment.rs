use zkstore_restore::{Options, Source};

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
    /// Whether `last` is known to be the one: no transaction after it may have gone unseen.
    pub is_certain: bool,
    /// If the clock went back, the last transaction of all that is not stamped later than the time.
    pub rival: Option<Mark>,
}

/// Finds the transaction that was the latest at `time`, in milliseconds since 1970.
///
/// It reads every log, because their times need not rise.
pub fn moment_at(source: &Source, time: i64, options: &Options) -> Result<Moment, Error> {
    let mut moment = Moment::default();
    let named = source.list()?.snapshots.into_iter().map(|snapshot| snapshot.zxid);
    let newest_snapshot = named.filter(|zxid| zxid.counter() != 0).max();
    Scan::new(source, Filter::default(), options)?.read(|entry| {
        match entry {
            Entry::Txn(txn, _) => moment.meet(Mark::from(&txn.header), time),
            Entry::Flaw(flaw) => {
                moment.is_certain &= moment.next.is_some() || !flaw.hides_transactions();
            }
        }
        Ok::<_, Error>(())
    })?;
    if moment.next.is_none() && newest_snapshot > moment.last.map(|last| last.zxid) {
        moment.is_certain = false;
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
