//! The step after planning: writing transactions to the log, and making them durable.

use std::time::Instant;

use zkstore_format::{Txn, Zxid};
use zkstore_log::LogWriter;

use crate::engine::Engine;
use crate::{Error, snapshot_file};

impl Engine {
    /// Makes all that was appended durable, and returns the last zxid.
    pub(crate) fn sync(&self) -> Result<Zxid, Error> {
        self.sync_through(Zxid(u64::MAX))
    }

    pub(crate) fn sync_through(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut log = self.log.lock();
        self.health.all_or_poison(|| self.write(&mut log, last))
    }

    /// Makes all that was appended durable, even without `force_sync`, and ends the log.
    pub(crate) fn roll(&self, log: &mut LogWriter) -> Result<(), Error> {
        self.health.all_or_poison(|| self.write(log, Zxid(u64::MAX)).and_then(|_| Ok(log.roll()?)))
    }

    fn write(&self, log: &mut LogWriter, last: Zxid) -> Result<Zxid, Error> {
        let payloads = self.backlog.lock().unwritten.take(last, |_| true);
        let Some((first, first_payload)) = payloads.iter().next() else {
            return Ok(log.last_zxid());
        };
        if log.current_log().is_none() && first != log.last_zxid().next() {
            snapshot_file::prove_epoch_end(self, log.last_zxid(), &Txn::decode(first_payload)?);
        }
        let (name, started) = (log.current_log().unwrap_or(first), Instant::now());
        let place = |(zxid, payload)| log.append_payload(zxid, payload).map(|bytes| (zxid, bytes));
        let places: Vec<_> = payloads.iter().map(place).collect::<Result<_, _>>()?;
        let durable = log.commit()?;
        self.metrics.lock().count_sync(started.elapsed());
        if self.index.add_durable(name, places) {
            self.health.feed.wake();
        }
        Ok(durable)
    }
}
