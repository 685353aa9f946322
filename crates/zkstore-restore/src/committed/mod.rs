//! Which of a member's transactions were committed, where a leader has sent it a snapshot.
//!
//! Such a member keeps what it had logged, committed or not. A restore just starts from the later snapshot.
//! But whoever copies the logs must know whether they lead to it, and only the two whole states show that.

mod states;

use std::cell::RefCell;
use std::collections::BTreeMap;

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_history::{Event, History, Seam, TxnId};
use zkstore_log::Record;

use crate::{Error, Options, Restored};

/// The transactions and states of some files, without those that an election may have dropped.
///
/// It dereferences to the [history](Self::history), which answers the questions about files.
#[derive(Debug, derive_more::Deref)]
pub struct Committed {
    #[deref]
    history: History,
    options: Options,
    /// For each snapshot that opens an epoch and has been looked at, whether the logs fail to lead to it.
    is_resync: RefCell<BTreeMap<Zxid, bool>>,
    /// The state with which the first restorable range begins. Callers want that next, and it can take three passes.
    first_state: RefCell<Option<Restored>>,
}

impl Committed {
    /// Nothing is read yet.
    pub fn new(listing: &Listing, options: &Options) -> Committed {
        let (history, options) =
            (History::new(listing, options.read), options.accept_dropped_tail(true));
        Committed {
            history,
            options,
            is_resync: RefCell::default(),
            first_state: RefCell::default(),
        }
    }

    /// All that the files hold, committed or not.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The name of its first snapshot after `zxid`.
    pub fn snapshot_after(&self, zxid: Option<Zxid>) -> Option<Zxid> {
        self.listing().snapshots.iter().map(|file| file.zxid).find(|&name| Some(name) > zxid)
    }

    /// Gives `take` each transaction after `zxid` until it returns false, or until one may be missing.
    pub fn read_after<E: From<Error>>(
        &self,
        zxid: Zxid,
        mut take: impl FnMut(&Record<'_>) -> Result<bool, E>,
    ) -> Result<(), E> {
        if self.history.check_goes_on_from(zxid).is_err() {
            return Ok(());
        }
        let (mut previous, mut is_unproven) = (zxid, false);
        for event in self.history.read_after(zxid) {
            let block = match event {
                Err(error) if matches!(error.kind, zkstore_log::ErrorKind::Fs(_)) => {
                    return Err(Error::from(error).into());
                }
                Err(_) => break,
                Ok(Event::Records(block)) => block,
                Ok(Event::Seam(seam)) => {
                    is_unproven = matches!(seam, Seam::NewEpoch(change) if !change.is_whole);
                    continue;
                }
            };
            let mut zxids = block.records().map(|record| record.zxid());
            let Some(first) = zxids.next() else { continue };
            let last = zxids.last().unwrap_or(first);
            if self.may_hide_resync(previous, first)
                || self.resyncs(previous, first).next().is_some()
                || (is_unproven && !self.replays_through(previous, last))
            {
                break;
            }
            (previous, is_unproven) = (last, false);
            for record in block.records() {
                record.txn().map_err(Error::from)?;
                if !take(&record)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Whether its logs have transactions after `zxid`, and run with no break as far as `end`.
    pub fn reads_through(&self, zxid: Zxid, end: Zxid) -> bool {
        let Some(TxnId { zxid: last, .. }) = self.last_logged_up_to(end) else { return false };
        let mut reached = zxid;
        let read = self.read_after(zxid, |record| {
            reached = record.zxid();
            Ok::<_, Error>(reached < last)
        });
        let leads_into_epoch = || match self.history.last_logged_up_to(Zxid(u64::MAX)) {
            Some(newest) if newest.zxid > last => self.goes_on_after(last).unwrap_or(false),
            _ => {
                self.snapshot_after(Some(last)).is_none_or(|name| name >= end)
                    && self.resyncs(last, end).next().is_none()
            }
        };
        read.is_ok()
            && zxid < last
            && reached == last
            && (last == end || (!end.is_transaction() && leads_into_epoch()))
    }

    /// Whether a committed transaction comes next after `zxid`.
    pub fn goes_on_after(&self, zxid: Zxid) -> Result<bool, Error> {
        let mut goes_on = false;
        self.read_after(zxid, |_| Ok::<_, Error>(std::mem::replace(&mut goes_on, true)))?;
        Ok(goes_on)
    }
}
