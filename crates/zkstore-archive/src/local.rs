//! The directory that is shipped, as one listing of it shows it.

use zkstore_format::Zxid;
use zkstore_fs::{Copied, Layout, Origin};
use zkstore_history::TxnId;
use zkstore_log::Record;
use zkstore_restore::Committed;

use crate::{Archive, Error, Position};

#[derive(derive_more::Deref)]
pub(crate) struct Local {
    #[deref]
    committed: Committed,
    /// If zkstore made the directory as a copy of another's state.
    pub(crate) copied: Option<Copied>,
}

/// What comes after a state.
pub(crate) enum NextInLog {
    Nothing,
    Txn(Position),
    /// Later data, to which no whole logs lead.
    Break,
}

impl Local {
    pub(crate) fn read(layout: &Layout, archive: &Archive) -> Result<Local, Error> {
        let committed = Committed::new(&layout.list()?, &archive.restoring());
        Ok(Local { committed, copied: Origin::copied(layout) })
    }

    pub(crate) fn latest(&self) -> Option<Zxid> {
        self.latest_up_to(Zxid(u64::MAX))
    }

    pub(crate) fn earliest(&self) -> Option<Zxid> {
        let snapshot = self.snapshot_after(None);
        let logged = self.history().first_logged().map(|trace| trace.zxid);
        snapshot.into_iter().chain(logged).min()
    }

    /// The zxid and fingerprint of each logged transaction in this range, whatever gaps it has.
    pub(crate) fn fingerprints(&self, after: Zxid, last: Zxid) -> Vec<(Zxid, u64)> {
        let (mut found, mut scratch) = (Vec::new(), Vec::new());
        for block in self.history().read_after(after).until(last).past_gaps().blocks().flatten() {
            found.extend(
                block.records().map(|record| (record.zxid(), record.fingerprint(&mut scratch))),
            );
        }
        // A request that could not be parsed has the zxid of the transaction before it.
        found.dedup_by_key(|&mut (zxid, _)| zxid);
        found
    }

    /// With the archive's error, which callers then need not name.
    pub(crate) fn read_after(
        &self,
        zxid: Zxid,
        take: impl FnMut(&Record<'_>) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        self.committed.read_after(zxid, take)
    }

    pub(crate) fn sequel(&self, zxid: Zxid) -> Result<NextInLog, Error> {
        let mut first = None;
        self.read_after(zxid, |record| {
            first = Some(Position::of(&record.header));
            Ok(false)
        })?;
        let has_damage = || matches!(self.history().read_after(zxid).blocks().next(), Some(Err(_)));
        Ok(match first {
            Some(position) => NextInLog::Txn(position),
            None if self.latest() > Some(zxid) || has_damage() => NextInLog::Break,
            None => NextInLog::Nothing,
        })
    }

    /// How far its logs lead from `zxid`.
    pub(crate) fn end_of_logs_after(&self, mut zxid: Zxid) -> Result<Zxid, Error> {
        self.read_after(zxid, |record| {
            zxid = record.zxid();
            Ok(true)
        })?;
        Ok(zxid)
    }

    /// The first transactions after `zxid`, up to the `most` that are wanted.
    pub(crate) fn txns_after(&self, zxid: Zxid, most: usize) -> Result<Vec<TxnId>, Error> {
        let mut times = Vec::new();
        self.read_after(zxid, |record| {
            times.push(TxnId { zxid: record.zxid(), time: record.header.time });
            Ok(times.len() < most)
        })?;
        Ok(times)
    }
}
