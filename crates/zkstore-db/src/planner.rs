//! The one way into history: here each transaction is checked, and gets its place.

use std::mem;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use zkstore_format::{Txn, Zxid};
use zkstore_log::millis_since_1970;
use zkstore_tree::{Draft, Effects, Outcome, Request, Tree};

use crate::Error;
use crate::backlog::{Bundle, TxnSource};
use crate::engine::{Engine, Planner};
use crate::ticket::{Replier, Reply};

/// A transaction that a leader has made and appended. It is neither durable nor applied yet.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposal {
    /// Its place in history.
    pub zxid: Zxid,
    /// The answer to the request, once it is committed.
    pub outcomes: Vec<Outcome>,
    /// The bytes to send to the followers. [`Txn::decode`] reads them.
    pub payload: Vec<u8>,
}

impl Proposal {
    /// The transaction, for a follower to [append](crate::Store::append).
    pub fn txn(&self) -> Result<Txn<'_>, Error> {
        Ok(Txn::decode(&self.payload)?)
    }
}

impl Planner {
    /// Each reply holds once all that has been planned is durable and applied.
    pub(crate) fn plan_requests(&mut self, engine: &Engine, jobs: &[Replier]) -> Vec<Reply> {
        let tree = engine.tree.read();
        if let Err(error) = self.check_takes_requests(engine) {
            return vec![Err(Box::new(error)); jobs.len()];
        }
        let bytes = jobs.iter().map(Replier::bytes).sum();
        tree.prefetch_for(jobs.iter().map(Replier::request));
        let (mut draft, time) = (self.resume(engine, &tree), millis_since_1970(SystemTime::now()));
        let mut bundle = Bundle::with_capacity(jobs.len(), bytes);
        let plan = |job: &Replier| {
            let (payload, effects) = self.plan(&mut draft, job.request(), time)?;
            bundle.push(self.last, payload);
            bundle.push_crcs(draft.crcs());
            Ok(effects)
        };
        let replies = jobs.iter().map(plan).collect();
        self.draft = draft.pause();
        engine.append(bundle, TxnSource::Request);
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
        if last_origin(engine) == Some(TxnSource::Appended) {
            return Err(Error::Unapplied);
        }
        let (mut draft, time) = (self.resume(engine, &tree), millis_since_1970(SystemTime::now()));
        let proposal = self.plan(&mut draft, request, time).map(|(payload, effects)| {
            let (zxid, payload) = (self.last, payload.to_vec());
            engine.append(Bundle::one(zxid, payload.clone()), TxnSource::Proposal);
            Proposal { zxid, outcomes: effects.outcomes(request), payload }
        });
        self.draft = draft.pause();
        proposal.map_err(|error| *error)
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
        engine.append(Bundle::one(zxid, payload), TxnSource::Appended);
        (self.last, self.led_epoch) = (zxid, None);
        Ok(())
    }

    fn check_takes_requests(&self, engine: &Engine) -> Result<(), Error> {
        engine.check_writable()?;
        if last_origin(engine).is_some_and(|origin| origin != TxnSource::Request) {
            return Err(Error::Unapplied);
        }
        // Its leader may be giving the same zxids to other transactions.
        let is_follower = self.led_epoch.is_none() && engine.is_replica.load(Ordering::Acquire);
        if is_follower { Err(Error::NotLeading) } else { Ok(()) }
    }

    fn resume<'t>(&mut self, engine: &Engine, tree: &'t Tree) -> Draft<'t> {
        let (digest, limits) = (engine.options.snapshot.digest, engine.options.for_writing());
        Draft::resume(mem::take(&mut self.draft), tree, digest, limits)
    }

    fn plan<'d>(
        &mut self,
        draft: &'d mut Draft<'_>,
        request: &Request,
        time: i64,
    ) -> Result<(&'d [u8], Effects), Box<Error>> {
        let zxid = match self.led_epoch {
            Some(epoch) if epoch > self.last.epoch() => Zxid::new(epoch, 1),
            // The counter must not run over into an epoch that another member may lead.
            Some(_) if self.last.counter() == u32::MAX => return Err(Error::NotLeading.into()),
            _ => self.last.next(),
        };
        if zxid == self.last {
            return Err(Error::Log(zkstore_log::ErrorKind::NotNext(zxid).into()).into());
        }
        let planned = draft.plan(request, zxid, time).inspect(|_| self.last = zxid);
        planned.map_err(|refusal| Box::new(refusal.into()))
    }
}

/// The origin of the last transaction that is not yet applied.
fn last_origin(engine: &Engine) -> Option<TxnSource> {
    engine.backlog.lock().unapplied.last().map(|(_, origin)| origin)
}
