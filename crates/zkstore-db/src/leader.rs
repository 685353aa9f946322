//! What only the leader of a replicated server does.

use std::sync::atomic::Ordering;

use zkstore_format::Zxid;
use zkstore_fs::EpochFile;
use zkstore_tree::{Request, View};

use crate::{Error, LogRecords, Proposal, Store};

/// How to bring a peer level with this store. The peer first takes the step, and then appends the records.
#[derive(Debug)]
#[non_exhaustive]
pub struct CatchUp {
    /// What the peer must do before it takes the records.
    pub step: FirstStep,
    /// All that follows, up to the last transaction logged. The last ones may not be committed yet.
    pub records: LogRecords,
}

/// How a [`CatchUp`] starts. These are ZooKeeper's `DIFF`, `TRUNC` and `SNAP`.
#[derive(Debug, Clone)]
pub enum FirstStep {
    /// Nothing: the peer's history is a part of ours.
    None,
    /// [Truncate](Store::truncate) to this zxid, since the peer has transactions that we lack.
    Truncate(Zxid),
    /// [Install](Store::install) this state, since our logs do not lead on from the peer's.
    Snapshot(Box<View>),
}

impl Store {
    /// Makes this store the leader of `epoch`, durably. Its next transaction will be that epoch's first.
    ///
    /// The epoch must be later than the current one, so none is ever led twice, not even after a
    /// restart. The store leads until it appends, truncates, installs or accepts a later epoch.
    /// From then on it refuses requests too, until it begins another.
    pub fn begin_epoch(&self, epoch: u32) -> Result<(), Error> {
        let mut planner = self.engine.planner.lock();
        self.engine.check_writable()?;
        let current = self.read_epoch(&planner, EpochFile::Current)?.max(planner.last.epoch());
        // ZooKeeper's zxids are signed.
        if epoch <= current || i32::try_from(epoch).is_err() {
            return Err(Error::EpochOutOfOrder);
        }
        EpochFile::BOTH
            .into_iter()
            .try_for_each(|file| self.write_epoch(&mut planner, file, epoch))?;
        planner.led_epoch = Some(epoch);
        self.engine.is_replica.store(true, Ordering::Release);
        Ok(())
    }

    /// Checks a request against the tree and all earlier proposals, and appends its transaction.
    /// [Apply](Self::apply) it once a quorum has [synced](Self::sync) it.
    ///
    /// It needs a [begun epoch](Self::begin_epoch), and all that the store had before that must be
    /// applied. A refusal may rest on earlier proposals, so it holds only once those are committed.
    pub fn propose(&self, request: Request) -> Result<Proposal, Error> {
        let proposal = self.engine.planner.lock().propose(&self.engine, &request)?;
        self.limit_unwritten(proposal.zxid).map(|()| proposal)
    }

    /// Syncs, and says how to bring level a peer whose [last logged zxid](Self::last_logged_zxid) is
    /// `peer`. A peer that gives `None` always gets a snapshot.
    pub fn catch_up(&self, peer: impl Into<Option<Zxid>>) -> Result<CatchUp, Error> {
        self.engine.check_writable()?;
        if let Some(peer) = peer.into() {
            match self.catch_up_by_log(peer) {
                Err(Error::NotInLog(_) | Error::NotInHistory(_)) => {}
                answer => return answer,
            }
        }
        loop {
            let (rewinds, view) = (self.engine.index.rewind_count(), self.freeze());
            let records = self.read_log(view.zxid());
            // Otherwise the view is of a history that was taken back meanwhile.
            if self.engine.index.rewind_count() == rewinds {
                return Ok(CatchUp {
                    step: FirstStep::Snapshot(Box::new(view)),
                    records: records?,
                });
            }
        }
    }

    fn catch_up_by_log(&self, peer: Zxid) -> Result<CatchUp, Error> {
        let last = self.sync()?;
        let (step, start) = match self.engine.index.at_or_before(peer)? {
            point if point == peer => (FirstStep::None, peer),
            // One leader made all of an epoch, so the peer has this transaction too. Of a peer in an epoch
            // that we never had, nothing says where its history left ours.
            point if point.epoch() == peer.epoch() && point.is_transaction() => {
                (FirstStep::Truncate(point), point)
            }
            _ => return Err(Error::NotInHistory(peer)),
        };
        Ok(CatchUp { step, records: self.engine.index.read(start, last)? })
    }
}
