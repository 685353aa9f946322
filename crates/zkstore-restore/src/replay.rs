//! Applying the logs to a tree.

use std::collections::HashMap;
use std::mem;
use std::path::Path;

use crossbeam_utils::CachePadded;
use zkstore_format::Zxid;
use zkstore_fs::{Listing, pipeline};
use zkstore_history::{Event, History, Seam};
use zkstore_log::{Block, Record, logs_after};
use zkstore_tree::{Batch, Tree};

use crate::anomalies::Anomalies;
use crate::digests::Digests;
use crate::forecast::first_uncovered;
use crate::prepared::{Prepared, Preparer};
use crate::proof::Proof;
use crate::{Error, ErrorKind, Listener, Note, Options, Phase, Progress, Recovery, Report, doubts};

/// Brings a tree that holds a true state up to date with the logs, or up to the options' zxid.
///
/// A partial tree is [built again](crate::reselect) if it lacks a node that the logs need.
///
/// It does not step into a new epoch from a zxid that the files do not show, since a purge may have
/// taken the end of the old one.
///
/// After a [digest mismatch](ErrorKind::DigestMismatch) or a [refusal](ErrorKind::Refused) the tree
/// may be wrong and must be dropped,
/// and so it is after an [I/O error](ErrorKind::Fs) with no last good zxid. After any other error it
/// holds the state at the last good zxid, so there is no best effort here.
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
    match options.refusal(&report, tree.zxid()) {
        Some(kind) => Err(kind.into()),
        None => Ok(report),
    }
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
    tree.take_anomaly();
    let preparer = CachePadded::new(Preparer::new(tree, options.read.limits));
    let selection = CachePadded::new(tree.selection().cloned());
    let foreseen = CachePadded::new(mem::take(&mut report.forecast.blocks));
    let mut replay = Replay {
        anomalies: Anomalies::new(tree, report),
        proof: Proof::new(report.reach().max(tree.zxid())),
        tree,
        report,
        digests,
        listener,
    };
    let mut is_void = false;
    let replayed = pipeline(
        options.cores_for(total),
        &mut *reader,
        |event| {
            event.map(|event| match event {
                Event::Records(block) => Step::Records {
                    is_foreseen: foreseen.contains(&block.fingerprint())
                        || first_uncovered(selection.as_ref(), &block).is_none(),
                    prepared: preparer.prepare(block),
                },
                Event::Seam(seam) => Step::Seam(seam),
            })
        },
        |step| {
            let (mut prepared, is_foreseen) = match step.map_err(Error::from)? {
                Step::Records { prepared, is_foreseen } => (prepared, is_foreseen),
                Step::Seam(seam) => {
                    replay.proof.meet_seam(replay.tree.zxid(), seam);
                    replay.anomalies.meet_seam(replay.tree);
                    return Ok(());
                }
            };
            let start = prepared.block.location();
            let done = (bytes_before.get(&*start.file).unwrap_or(&0) + start.offset).min(total);
            replay.listener.progress(Progress { phase: Phase::Replaying, done, total });
            let mut end = None;
            if !is_foreseen {
                end = replay
                    .meet_unforeseen(&prepared.block, history, options.target)
                    .inspect_err(|_| is_void = true)?;
            }
            let applied = replay.block(&mut prepared, end);
            prepared.block.confirm().map_err(Error::from).inspect_err(|_| is_void = true)?;
            preparer.give_back(prepared);
            applied?;
            if end.is_some() { Err(None) } else { Ok(()) }
        },
    );
    let replayed = replayed.or_else(|failure: Option<Error>| failure.map_or(Ok(()), Err));
    if is_void {
        // A file was changed while it was in use, so nothing that the tree showed counts.
        return (Proof::new(Zxid::ZERO), replayed);
    }
    // An open mismatch came before whatever ended the replay.
    let replayed = replay.digests.settle(replay.report).and(replayed);
    let Replay { mut proof, digests, anomalies, .. } = replay;
    proof.finish(tree.zxid(), &digests, &anomalies, replayed.as_ref().err());

    let notes = reader.notes();
    let unclean = notes.iter().find(|note| matches!(note, zkstore_log::Note::Passed(_)));
    let refusal = unclean.filter(|_| options.recovery == Recovery::Strict).cloned();
    report.notes.extend(anomalies.to_note());
    report.notes.extend(notes.into_iter().map(Note::Log));
    report.mapped_logs = reader.mapped_logs();
    report.choices = history.choices().clone();
    tracing::info!(transactions = report.transactions, zxid = %tree.zxid(), "replayed the logs");
    let refuse = |note| Err(Error::after(tree.zxid(), ErrorKind::NotClean(note)));
    (proof, replayed.and_then(|()| refusal.map_or(Ok(()), refuse)))
}

/// An event of the reader, with its records made ready on another thread.
#[allow(clippy::large_enum_variant, reason = "nearly all are records")]
enum Step {
    Records {
        prepared: Prepared,
        /// Whether the tree holds every node that they need.
        is_foreseen: bool,
    },
    Seam(Seam),
}

struct Replay<'a> {
    tree: &'a mut Tree,
    report: &'a mut Report,
    digests: Digests,
    anomalies: Anomalies,
    proof: Proof,
    listener: &'a mut dyn Listener,
}

impl Replay<'_> {
    /// Makes the tree hold what `block` needs, or else returns how many of its records end the replay.
    #[cold]
    fn meet_unforeseen(
        &mut self,
        block: &Block,
        history: &History,
        target: Option<Zxid>,
    ) -> Result<Option<usize>, Error> {
        let Some((place, zxid)) = first_uncovered(self.tree.selection(), block) else {
            return Ok(None);
        };
        if target.is_none() && self.report.forecast.predates(zxid, self.report.reach()) {
            return Ok(Some(place));
        }
        let selection = self.report.forecast.correct(self.tree, block, history, target);
        *self.tree = crate::reselect(self.tree, selection)?;
        Ok(None)
    }

    /// Applies the records of a block, or only those before `end`.
    #[inline(never)]
    fn block(
        &mut self,
        Prepared { block, batch, failure }: &mut Prepared,
        end: Option<usize>,
    ) -> Result<(), Error> {
        if end == Some(0) {
            return Ok(());
        }
        let count = batch.remaining();
        let failure = failure.take().filter(|_| end.is_none_or(|end| end > count));
        let (file, home) = (&*block.location().file, block.as_bytes());
        if self.report.logs.last().is_none_or(|last| last != file) {
            self.report.logs.push(file.to_owned());
        }
        let is_watched = self.listener.wants_transactions();
        for record in block.records().take(count.min(end.unwrap_or(count))) {
            match is_watched {
                true => self.apply_and_tell(&record, batch, home)?,
                false => self.apply(&record, batch, home)?,
            }
        }
        failure.map_or(Ok(()), |kind| Err(Error::after(self.tree.zxid(), kind)))
    }

    #[inline(never)]
    fn apply_and_tell(
        &mut self,
        record: &Record<'_>,
        batch: &mut Batch,
        home: &[u8],
    ) -> Result<(), Error> {
        let txn =
            record.txn().map_err(|cause| Error::after(self.tree.zxid(), ErrorKind::Log(cause)))?;
        self.listener.replaying(&txn, self.tree);
        self.apply(record, batch, home)?;
        self.listener.replayed(record, &txn, self.tree);
        if self.digests.last_match == Some(record.zxid()) {
            self.listener.digest_matched(record.zxid());
        }
        Ok(())
    }

    #[inline(always)]
    fn apply(&mut self, record: &Record<'_>, batch: &mut Batch, home: &[u8]) -> Result<(), Error> {
        let before = self.tree.zxid();
        let Some(step) = self.tree.apply_next(batch, &record.header, home) else { return Ok(()) };
        self.report.transactions += 1;
        self.report.time = Some(record.header.time);
        self.digests.check_trailer(self.tree, self.report);
        let anomaly = self.tree.take_anomaly();
        let Some(logged) = step.digest() else {
            self.anomalies.watch(self.tree, record, step.has_path(), anomaly);
            return Ok(());
        };
        self.digests.check(self.tree, (record, logged), (before, anomaly.is_none()), self.report)
    }
}
