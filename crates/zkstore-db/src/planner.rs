//! The one way into history: here each transaction is checked, and gets its place.

use std::mem;
use std::time::{SystemTime, UNIX_EPOCH};

use zkstore_format::{Txn, Zxid};
use zkstore_tree::{Draft, PausedDraft, Planned, Request, Tree};

use crate::backlog::{Entry, Origin};
use crate::engine::Engine;
use crate::ticket::Reply;
use crate::{Error, Proposal};

#[derive(Debug)]
pub(crate) struct Planner {
    /// The last transaction of history, whether or not it is written or applied.
    pub(crate) last: Zxid,
    /// The epoch that this store has begun, and still leads.
    pub(crate) led_epoch: Option<u32>,
    draft: PausedDraft,
}

impl Planner {
    pub(crate) fn new(last: Zxid) -> Planner {
        Planner { last, led_epoch: None, draft: PausedDraft::default() }
    }

    /// Each reply holds once all that has been planned is durable and applied.
    pub(crate) fn plan_requests<'r>(
        &mut self,
        engine: &Engine,
        requests: impl ExactSizeIterator<Item = &'r Request>,
    ) -> Vec<Reply> {
        let tree = engine.tree.read();
        let is_blocked =
            engine.backlog.lock().last_origin().is_some_and(|origin| origin != Origin::Request);
        if is_blocked || engine.check_writable().is_err() {
            return requests.map(|_| engine.check_writable().and(Err(Error::Unapplied))).collect();
        }
        let (mut draft, time) = (self.resume(engine, &tree), now_millis());
        let mut entries = Vec::with_capacity(requests.len());
        let plan = |request: &Request| {
            let Planned { payload, outcomes, .. } = self.plan(&mut draft, request, time)?;
            entries.push(Entry { zxid: self.last, payload, origin: Origin::Request });
            Ok(outcomes)
        };
        let replies = requests.map(plan).collect();
        self.draft = draft.pause();
        engine.append(entries);
        replies
    }

    pub(crate) fn propose(
        &mut self,
        engine: &Engine,
        request: &Request,
    ) -> Result<Proposal, Error> {
        let tree = engine.tree.read();
        engine.check_writable()?;
        self.led_epoch.ok_or(Error::NotLeading)?;
        if engine.backlog.lock().last_origin() == Some(Origin::Appended) {
            return Err(Error::Unapplied);
        }
        let mut draft = self.resume(engine, &tree);
        let planned = self.plan(&mut draft, request, now_millis());
        self.draft = draft.pause();
        let (Planned { payload, outcomes, .. }, zxid) = (planned?, self.last);
        engine.append([Entry { zxid, payload: payload.clone(), origin: Origin::Proposal }]);
        Ok(Proposal { zxid, outcomes, payload })
    }

    /// Takes a transaction from elsewhere, unless it could not be applied or restored afterwards.
    pub(crate) fn append(&mut self, engine: &Engine, payload: Vec<u8>) -> Result<(), Error> {
        engine.check_writable()?;
        let (txn, options) = (Txn::decode(&payload)?, &engine.options);
        let zxid = txn.header.zxid;
        Tree::check_applicable(&txn)?;
        options.limits.check_record(payload.len() as u64)?;
        options.limits.check_txn(&txn)?;
        options.log.check_next(self.last, zxid, payload.len())?;
        engine.append([Entry { zxid, payload, origin: Origin::Appended }]);
        (self.last, self.led_epoch) = (zxid, None);
        Ok(())
    }

    fn resume<'t>(&mut self, engine: &Engine, tree: &'t Tree) -> Draft<'t> {
        let (digest, limits) = (engine.options.snapshot.digest, engine.options.for_writing());
        Draft::resume(mem::take(&mut self.draft), tree, digest, limits)
    }

    fn plan(
        &mut self,
        draft: &mut Draft<'_>,
        request: &Request,
        time: i64,
    ) -> Result<Planned, Error> {
        let zxid = match self.led_epoch {
            Some(epoch) if epoch > self.last.epoch() => Zxid::new(epoch, 1),
            // The counter must not run over into an epoch that another member may lead.
            Some(_) if self.last.counter() == u32::MAX => return Err(Error::NotLeading),
            _ => self.last.next(),
        };
        if zxid == self.last {
            return Err(zkstore_log::Error::from(zkstore_log::ErrorKind::NotNext(zxid)).into());
        }
        Ok(draft.plan(request, zxid, time).inspect(|_| self.last = zxid)?)
    }
}

pub(crate) fn now_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
