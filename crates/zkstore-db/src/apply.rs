//! The last step: applying transactions to the tree, and comparing their digests.

use zkstore_format::{Txn, Zxid};
use zkstore_tree::Tree;

use crate::Error;
use crate::backlog::TxnSource;
use crate::countdown::WakeUp;
use crate::engine::Engine;
use crate::shared_tree::TreeChange;

/// No more paths and values than this are copied at once to be applied.
const BATCH_BYTES: usize = 128 << 10;
/// Changes of more bytes than this touch too many pages to copy them for the readers.
const SMALL_CHANGE: usize = 4 << 10;

impl Engine {
    /// Applies what was appended up to `last`, and returns the tree's zxid.
    pub(crate) fn apply_through(&self, last: Zxid) -> Result<Zxid, Error> {
        self.apply(&mut self.tree.write(), last, |_| true)
    }

    pub(crate) fn apply_durable_requests(&self, last: Zxid) -> Result<Zxid, Error> {
        let mut tree = self.tree.write();
        // Looked up under the lock, since a truncation lowers it before new requests are planned.
        let durable = self.index.durable();
        self.apply(&mut tree, last.min(durable), |origin| origin == TxnSource::Request)
    }

    /// A failure poisons the store before anyone else can lock the tree.
    fn apply(
        &self,
        tree: &mut TreeChange<'_>,
        last: Zxid,
        is_due: fn(TxnSource) -> bool,
    ) -> Result<Zxid, Error> {
        let (payloads, mut applied) = (self.backlog.lock().unapplied.take(last, is_due), None);
        if payloads.bytes > SMALL_CHANGE {
            tree.expect_large();
        }
        let outcome = self.health.all_or_poison(|| {
            let mut countdown = self.countdown.lock();
            // A batch lets the tree load the nodes of coming transactions while it applies one.
            let (mut batch, mut home, mut headers) = (tree.batch(), Vec::new(), Vec::new());
            let mut payloads = payloads.with_crcs().peekable();
            while let Some((payload, crcs)) = payloads.next() {
                let txn = Txn::decode(payload)?;
                batch.push_planned(&txn, crcs, &mut home)?;
                headers.push(txn.header);
                countdown.count(payload.len() as u64);
                if home.len() >= BATCH_BYTES || payloads.peek().is_none() {
                    for header in headers.drain(..) {
                        let step = tree.apply_next(&mut batch, &header, &home);
                        self.check_digest(tree, header.zxid, step.and_then(|step| step.digest()))?;
                        applied = Some(header.zxid);
                    }
                    batch.clear();
                    home.clear();
                }
            }
            if countdown.is_due() {
                let _ = self.wake_snapshots.try_send(WakeUp::Due);
            }
            Ok(tree.zxid())
        });
        tree.show();
        if applied.is_some_and(|zxid| self.index.set_applied(zxid)) {
            self.health.feed.wake();
        }
        outcome
    }

    fn check_digest(&self, tree: &Tree, zxid: Zxid, logged: Option<u64>) -> Result<(), Error> {
        if logged.is_none_or(|digest| tree.has_digest(digest)) {
            return Ok(());
        }
        tracing::warn!(%zxid, "digest mismatch");
        if self.options.ignore_digests { Ok(()) } else { Err(Error::Diverged(zxid)) }
    }
}
