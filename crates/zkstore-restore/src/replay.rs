//! Applying the logs to a tree.

use std::collections::HashMap;
use std::path::Path;

use crossbeam_utils::CachePadded;
use zkstore_format::{Limits, Txn};
use zkstore_fs::Listing;
use zkstore_log::{Block, LogReader, Record, logs_after};
use zkstore_tree::{Hints, Tree};

use crate::digests::Digests;
use crate::misfits::Misfits;
use crate::{
    Error, ErrorKind, Listener, Note, Options, Phase, Progress, Recovery, Report, pipeline,
};

/// Brings a tree that holds a true state up to date with the logs, or up to the options' zxid.
///
/// After a [digest mismatch](ErrorKind::DigestMismatch) the tree is wrong and must be dropped.
/// After any other error it holds the state at the last good zxid, so there is no best effort here.
pub fn fast_forward(
    tree: &mut Tree,
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Report, Error> {
    let mut report = Report::default();
    replay(tree, &mut report, listing, options, listener)?;
    crate::exact::check_arrival(tree.zxid(), listing, options)?;
    Ok(report)
}

/// Replays all that the logs have after the tree's zxid, up to the target, and adds to the report.
pub(crate) fn replay(
    tree: &mut Tree,
    report: &mut Report,
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<(), Error> {
    let mut total = 0;
    let mut bytes_before: HashMap<&Path, u64> = HashMap::new();
    for log in logs_after(&listing.logs, tree.zxid()) {
        bytes_before.insert(&log.path, total);
        total += log.size();
    }
    let mut reader = LogReader::new(listing, tree.zxid(), options.read);
    if let Some(target) = options.target {
        reader = reader.until(target);
    }

    listener.started(tree);
    let (mut reader, hinter) = (CachePadded::new(reader), CachePadded::new(tree.hinter()));
    let mut digests = Digests::new(report, options.ignore_digests);
    digests.check_trailer(tree, report);
    let misfits = Misfits::new(tree, report);
    let mut replay =
        Replay { misfits, tree, report, digests, limits: options.read.limits, listener };
    let replayed = pipeline::run(
        options.cores_for(total),
        &mut *reader,
        |block| {
            let (block, mut hints) = (block?, Hints::default());
            // A record that does not decode is reported when its turn comes.
            for record in block.records() {
                let Ok(txn) = &Txn::decode(record.frame.payload) else { break };
                hinter.hint_txn(txn, &mut hints);
            }
            Ok::<_, Error>((block, hints))
        },
        |prepared| {
            let (block, hints) = prepared?;
            let done =
                bytes_before.get(&*block.location().file).unwrap_or(&0) + block.location().offset;
            replay.listener.progress(Progress { phase: Phase::Replaying, done, total });
            replay.block(&block, hints)
        },
    );
    let misfits = replay.misfits.to_note();
    // An open mismatch came before whatever ended the replay.
    let replayed = replay.digests.settle(replay.report).and(replayed);

    report.notes.extend(misfits);
    report.mapped_logs = reader.mapped_logs();
    report.notes.extend(reader.notes().iter().cloned().map(Note::Log));
    tracing::info!(transactions = report.transactions, zxid = %tree.zxid(), "replayed the logs");
    replayed?;
    match reader.notes().iter().find(|note| matches!(note, zkstore_log::Note::Passed(_))) {
        Some(note) if options.recovery == Recovery::Strict => {
            Err(Error::after(tree.zxid(), ErrorKind::NotClean(note.clone())))
        }
        _ => Ok(()),
    }
}

struct Replay<'a> {
    tree: &'a mut Tree,
    report: &'a mut Report,
    digests: Digests,
    limits: Limits,
    misfits: Misfits,
    listener: &'a mut dyn Listener,
}

impl Replay<'_> {
    fn block(&mut self, block: &Block, mut hints: Hints) -> Result<(), Error> {
        let file = &*block.location().file;
        if self.report.logs.last().is_none_or(|last| last != file) {
            self.report.logs.push(file.to_owned());
        }
        block.warm();
        block.records().try_for_each(|record| self.record(&record, &mut hints))
    }

    #[inline]
    fn record(&mut self, record: &Record<'_>, hints: &mut Hints) -> Result<(), Error> {
        let before = self.tree.zxid();
        let fail = |kind| Error::after(before, kind);
        // It is used where it was decoded: moving a value just written in pieces stalls the core.
        let decoded = Txn::decode(record.frame.payload);
        let txn =
            decoded.as_ref().map_err(|&cause| fail(ErrorKind::Log(record.unreadable(cause))))?;
        if !self.limits.is_surely_within(record.frame.payload.len()) {
            self.limits
                .check_txn(txn)
                .map_err(|cause| fail(ErrorKind::OverLimit(record.location(), cause)))?;
        }

        self.listener.replaying(txn, self.tree);
        self.tree
            .apply_hinted(txn, hints)
            .map_err(|cause| fail(ErrorKind::Unapplicable(record.location(), cause)))?;
        self.report.transactions += 1;
        self.digests.check_trailer(self.tree, self.report);
        if let Some(logged) = txn.tree_digest() {
            self.digests.check(self.tree, record, logged, before, self.report)?;
        }
        self.misfits.watch(self.tree, record, txn);
        self.listener.replayed(record, txn, self.tree);
        Ok(())
    }
}
