//! Applying the logs to a tree.

use std::collections::HashMap;
use std::path::Path;

use crossbeam_utils::CachePadded;
use zkstore_format::{Limits, Txn};
use zkstore_fs::Listing;
use zkstore_history::{Boundary, History, Stretch};
use zkstore_log::{Record, logs_after};
use zkstore_tree::{DigestForm, Hints, Tree};

use crate::digests::Digests;
use crate::misfits::Misfits;
use crate::proof::Proof;
use crate::{
    Error, ErrorKind, Listener, Note, Options, Phase, Progress, Recovery, Report, doubts, pipeline,
};

/// Brings a tree that holds a true state up to date with the logs, or up to the options' zxid.
///
/// It does not step into a new epoch from a zxid that the files do not show, since a purge may have
/// taken the end of the old one.
///
/// After a [digest mismatch](ErrorKind::DigestMismatch) the tree is wrong and must be dropped.
/// After any other error it holds the state at the last good zxid, so there is no best effort here.
pub fn fast_forward(
    tree: &mut Tree,
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Report, Error> {
    let (mut report, history) = (Report::default(), History::new(listing, options.read));
    if options.target != Some(tree.zxid()) {
        let goes_on = history.check_goes_on_from(tree.zxid());
        goes_on.map_err(|gap| Error::after(tree.zxid(), ErrorKind::Log(gap)))?;
    }
    let (proof, outcome) = replay(tree, &mut report, &history, options, listener);
    outcome?;
    doubts::check_arrival(tree.zxid(), &history, options)?;
    report.notes.extend(proof.unproven_epoch_ends());
    report.notes.extend(history.left_out().into_iter().map(Note::LeftOut));
    Ok(report)
}

/// Replays all that the logs have after the tree's zxid, up to the target, and adds to the report.
pub(crate) fn replay(
    tree: &mut Tree,
    report: &mut Report,
    history: &History,
    options: &Options,
    listener: &mut dyn Listener,
) -> (Proof, Result<(), Error>) {
    let mut total = 0;
    let mut bytes_before: HashMap<&Path, u64> = HashMap::new();
    for log in logs_after(&history.listing().logs, tree.zxid()) {
        bytes_before.insert(&log.path, total);
        total += log.size();
    }
    let mut reader = CachePadded::new(
        history.read_after(tree.zxid()).through(report.reach()).until(options.target),
    );

    listener.started(tree);
    let mut digests = Digests::new(report, options.ignore_digests);
    digests.check_trailer(tree, report);
    // Whatever did not fit before this replay is not its concern.
    tree.take_misfit();
    let hinter = CachePadded::new(tree.hinter());
    let mut replay = Replay {
        misfits: Misfits::new(tree, report),
        proof: Proof::new(report.reach().max(tree.zxid())),
        hinted_forms: tree.digest_forms(),
        limits: options.read.limits,
        tree,
        report,
        digests,
        listener,
    };
    let replayed = pipeline::run(
        options.cores_for(total),
        &mut *reader,
        |stretch| {
            let (stretch, mut hints) = (stretch?, Hints::default());
            // A record that does not decode is reported when its turn comes.
            for record in stretch.block.records() {
                let Ok(txn) = &Txn::decode(record.frame.payload) else { break };
                hinter.hint_txn(txn, &mut hints);
            }
            Ok::<_, Error>((stretch, hints))
        },
        |prepared| {
            let (stretch, hints) = prepared?;
            let start = stretch.block.location();
            let done = (bytes_before.get(&*start.file).unwrap_or(&0) + start.offset).min(total);
            replay.listener.progress(Progress { phase: Phase::Replaying, done, total });
            replay.stretch(stretch, hints)
        },
    );
    // An open mismatch came before whatever ended the replay.
    let replayed = replay.digests.settle(replay.report).and(replayed);
    let Replay { mut proof, digests, misfits, .. } = replay;
    proof.finish(tree.zxid(), &digests, &misfits, replayed.as_ref().err());

    let notes = reader.notes();
    let unclean = notes.iter().find(|note| matches!(note, zkstore_log::Note::Passed(_)));
    let refusal = unclean.filter(|_| options.recovery == Recovery::Strict).cloned();
    report.notes.extend(misfits.to_note());
    report.notes.extend(notes.into_iter().map(Note::Log));
    report.mapped_logs = reader.mapped_logs();
    report.choices = history.choices().clone();
    tracing::info!(transactions = report.transactions, zxid = %tree.zxid(), "replayed the logs");
    let refuse = |note| Err(Error::after(tree.zxid(), ErrorKind::NotClean(note)));
    (proof, replayed.and_then(|()| refusal.map_or(Ok(()), refuse)))
}

struct Replay<'a> {
    tree: &'a mut Tree,
    report: &'a mut Report,
    digests: Digests,
    limits: Limits,
    misfits: Misfits,
    proof: Proof,
    /// The forms of the digest that hints are made for.
    hinted_forms: [DigestForm; 2],
    listener: &'a mut dyn Listener,
}

impl Replay<'_> {
    fn stretch(&mut self, stretch: Stretch, mut hints: Hints) -> Result<(), Error> {
        let Stretch { block, boundary, .. } = stretch;
        boundary.into_iter().for_each(|boundary| self.meet_boundary(boundary));
        let file = &*block.location().file;
        if self.report.logs.last().is_none_or(|last| last != file) {
            self.report.logs.push(file.to_owned());
        }
        block.warm();
        block.records().try_for_each(|record| self.record(&record, &mut hints))
    }

    fn meet_boundary(&mut self, boundary: Boundary) {
        self.proof.meet_boundary(self.tree.zxid(), boundary);
        self.misfits.meet_boundary(self.tree);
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
        if self.tree.digest_forms() != self.hinted_forms {
            *hints = Hints::default();
        }

        self.listener.replaying(txn, self.tree);
        self.tree
            .apply_hinted(txn, hints)
            .map_err(|cause| fail(ErrorKind::Unapplicable(record.location(), cause)))?;
        self.report.transactions += 1;
        self.digests.check_trailer(self.tree, self.report);
        let misfit = self.tree.take_misfit();
        match txn.tree_digest() {
            Some(logged) => {
                let step = (before, misfit.is_none());
                self.digests.check(self.tree, (record, logged), step, self.report)?;
            }
            None => self.misfits.watch(self.tree, record, txn, misfit),
        }
        self.listener.replayed(record, txn, self.tree);
        Ok(())
    }
}
