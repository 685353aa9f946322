//! A block of the log that has been read for the subscribers, and the events in it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use zkstore_format::{Op, Txn, Zxid};
use zkstore_log::Block;

use super::ephemerals::Ephemerals;
use super::parcel::Parcel;
use crate::backlog::Bundle;
use crate::engine::Engine;
use crate::{Change, Error};

/// A serial writer makes tiny chunks. Counting them so large soon fills the mailboxes that nobody reads.
const LEAST_BYTES: usize = 4 << 10;

#[derive(Debug)]
pub(super) struct Chunk {
    /// The transaction before its first.
    pub(super) after: Zxid,
    pub(super) last: Zxid,
    /// As they are after its last transaction.
    pub(super) ephemerals: Rc<RefCell<Ephemerals>>,
    txns: Bundle,
    /// The ephemerals that go with each session that it closes.
    taken: BTreeMap<Zxid, Vec<Vec<u8>>>,
    all_events: OnceCell<Arc<Parcel>>,
}

impl Chunk {
    pub(super) fn new(
        block: &Block,
        after: Zxid,
        mut ephemerals: Ephemerals,
        engine: &Engine,
    ) -> Result<Chunk, Error> {
        let (mut txns, mut taken) =
            (Bundle::with_capacity(0, block.as_bytes().len()), BTreeMap::new());
        for record in block.records() {
            let paths = ephemerals.taken_by(&record.txn()?, engine)?;
            taken.extend((!paths.is_empty()).then_some((record.zxid(), paths)));
            txns.push(record.zxid(), record.frame.payload);
        }
        engine.metrics.lock().feed_records += txns.txns.len() as u64;
        let last = txns.txns.last().map_or(after, |&(zxid, _)| zxid);
        let ephemerals = Rc::new(RefCell::new(ephemerals));
        Ok(Chunk { after, last, ephemerals, txns, taken, all_events: OnceCell::new() })
    }

    pub(super) fn log_bytes(&self) -> usize {
        self.txns.bytes.len()
    }

    /// About what it takes with all of its events.
    pub(super) fn memory(&self) -> usize {
        (4 * self.log_bytes()).max(LEAST_BYTES)
    }

    /// What a subscriber of everything gets after `position`.
    pub(super) fn all_events(&self, position: Zxid) -> Result<Arc<Parcel>, Error> {
        let is_whole = position == self.after;
        if let Some(parcel) = self.all_events.get().filter(|_| is_whole) {
            return Ok(Arc::clone(parcel));
        }
        let mut parcel = Parcel::default();
        self.for_each_effect(position, |txn, payload, op| {
            Change::of(txn, op)
                .into_iter()
                .for_each(|change| parcel.push(txn.header, payload.shared(), change));
        })?;
        parcel.bytes = parcel.bytes.max(LEAST_BYTES);
        let parcel = Arc::new(parcel);
        Ok(if is_whole { Arc::clone(self.all_events.get_or_init(|| parcel)) } else { parcel })
    }

    /// What each subtree gets after `position`. `roots_of` adds those that a path lies in to a list.
    pub(super) fn events_by_root<'r>(
        &self,
        position: Zxid,
        roots_of: impl Fn(&[u8], &mut Vec<&'r [u8]>),
    ) -> Result<BTreeMap<&'r [u8], Parcel>, Error> {
        let (mut parcels, mut roots, mut zxid) =
            (BTreeMap::<_, Parcel>::new(), Vec::new(), position);
        self.for_each_effect(position, |txn, payload, op| {
            if zxid != txn.header.zxid {
                zxid = txn.header.zxid;
                roots.clear();
            }
            let first = match op.path() {
                Some(path) => {
                    let earlier = roots.len();
                    roots_of(path, &mut roots);
                    earlier
                }
                // A subtree hears of a session only if that takes one of its nodes.
                None => {
                    roots.sort_unstable();
                    roots.dedup();
                    0
                }
            };
            for &root in &roots[first..] {
                let Some(change) = Change::of(txn, op) else { break };
                parcels.entry(root).or_default().push(txn.header, payload.shared(), change);
            }
        })?;
        Ok(parcels)
    }

    /// A closing session first deletes its ephemerals.
    fn for_each_effect(
        &self,
        position: Zxid,
        mut visit: impl FnMut(&Txn<'_>, &Payload<'_>, &Op<'_>),
    ) -> Result<(), Error> {
        for (zxid, bytes) in self.txns.txns.iter().filter(|(zxid, _)| *zxid > position) {
            let bytes = &self.txns.bytes[bytes.clone()];
            let (txn, payload) = (Txn::decode(bytes)?, &Payload { bytes, copy: OnceCell::new() });
            self.taken
                .get(zxid)
                .into_iter()
                .flatten()
                .for_each(|path| visit(&txn, payload, &Op::Delete { path }));
            txn.op.for_each_effect(|op| visit(&txn, payload, op));
        }
        Ok(())
    }
}

/// It is copied only if some subscriber gets its transaction.
struct Payload<'c> {
    bytes: &'c [u8],
    copy: OnceCell<Arc<[u8]>>,
}

impl Payload<'_> {
    fn shared(&self) -> &Arc<[u8]> {
        self.copy.get_or_init(|| self.bytes.into())
    }
}
