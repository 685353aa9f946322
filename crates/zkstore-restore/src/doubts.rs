//! What could make a state that replay has reached less than it seems.

use std::ops::ControlFlow;
use std::path::PathBuf;

use zkstore_format::snapshot::DigestValue;
use zkstore_format::{Zxid, path};
use zkstore_fs::{DataFile, Listing, NoLogs};
use zkstore_history::{Exclusion, Fit, History, Trace, TxnId};
use zkstore_tree::Tree;

use crate::fresh::second_start;
use crate::proof::Proof;
use crate::{Error, ErrorKind, Note, Options, Report, Restored, SkipReason};

/// Checks that replay came as far as was asked, or else as far as any snapshot's name.
pub(crate) fn check_arrival(
    reached: Zxid,
    history: &History,
    options: &Options,
) -> Result<(), Error> {
    match (history.named_after(reached, options.target), options.target) {
        (Some(snapshot), _) => Err(Error::after(
            reached,
            ErrorKind::EndsEarly { snapshot: snapshot.path.clone(), zxid: snapshot.zxid },
        )),
        (None, Some(target)) if target != reached => {
            Err(Error::after(reached, ErrorKind::NoSuchZxid(target)))
        }
        (None, _) => Ok(()),
    }
}

/// What the fit of the snapshot that was used leaves open.
pub(crate) fn about_base(report: &Report, fit: &Fit, proof: &Proof) -> Option<Note> {
    let snapshot = report.base.as_ref()?.path.clone();
    match *fit {
        Fit::Replaces { logs_end, is_related } => {
            Some(Note::Replaced { snapshot, logs_end, is_related })
        }
        Fit::DropsTail { logs_end } => Some(Note::TailDropped { snapshot, logs_end }),
        Fit::Disagrees { ref location, .. } if proof.last_match.is_some() => {
            Some(Note::ForeignLog { log: location.file.to_path_buf(), snapshot })
        }
        Fit::Disagrees { .. } => Some(Note::ForeignSnapshot(snapshot)),
        // A member that has just been sent a snapshot has only that one's own digest.
        Fit::Unproven if !proof.confirms_base && report.digests_verified == 0 => {
            Some(Note::UnprovenSnapshot(snapshot))
        }
        _ => None,
    }
}

/// Whether a replay from the empty tree went along another cluster's logs.
pub(crate) fn about_start(restored: &Restored, history: &History) -> Option<Note> {
    let is_from_nothing = restored.report.reach() == Zxid::ZERO && restored.report.transactions > 0;
    let snapshot = is_from_nothing.then(|| history.disowns_first_log()).flatten()?;
    Some(Note::ForeignStart(snapshot.file))
}

/// Adds what the other files show. The report must have its skipped snapshots by now.
pub(crate) fn note_all(
    restored: &mut Restored,
    proof: &Proof,
    history: &History,
    options: &Options,
) {
    let mut notes = Vec::from_iter(about_start(restored, history));
    notes.extend(other_history(restored, history));
    let Restored { tree, report } = restored;
    let later = options.target.is_none().then(|| later_transactions(tree, report, history));
    let later = later.unwrap_or_default();
    let strays = history.suspect_strays(tree.zxid());
    let is_untold = |path: &&PathBuf| later.iter().all(|note| note.file() != Some(path));
    notes.extend(strays.filter(is_untold).cloned().map(Note::Stray));
    notes.extend(history.left_out().into_iter().map(Note::LeftOut));
    notes.extend(unproven_epochs(report, proof, history));
    notes.extend(later);
    notes.extend(about_snapshot_alone(tree, report).filter_map(|note| match note {
        Note::SnapshotDigest(_) if proof.last_match.is_some() => None,
        Note::MissingAcls(nodes) if options.target.is_some() => Some(Note::AclsTooEarly(nodes)),
        note => Some(note),
    }));
    report.notes.extend(notes);
}

/// What is wrong with the snapshot that was used, whatever other files there are.
pub(crate) fn about_snapshot_alone(
    tree: &Tree,
    report: &Report,
) -> impl Iterator<Item = Note> + use<> {
    let with_wrong_digest = report.base.as_ref().filter(|base| base.has_wrong_digest);
    let missing_acls = Some(tree.missing_acl_count()).filter(|&count| count > 0);
    let digest = with_wrong_digest.map(|base| Note::SnapshotDigest(base.path.clone()));
    digest.into_iter().chain(missing_acls.map(Note::MissingAcls))
}

/// Older logs that built another tree than the one that this state grew out of.
fn other_history(Restored { tree, report }: &Restored, history: &History) -> Option<Note> {
    if report.notes.iter().any(|note| matches!(note, Note::Replaced { .. })) {
        return None;
    }
    // Only an ensemble logs transactions that are never committed.
    let abandoned = history.left_out().into_iter().rfind(|records| {
        records.reason == Exclusion::Abandoned && records.zxids.start().epoch() == 0
    });
    let abandoned = report.logs.first().cloned().zip(abandoned.map(|records| *records.zxids.end()));
    let second =
        second_start(history).or(abandoned).filter(|&(_, logs_end)| tree.zxid() > logs_end);
    let (logs_end, doubt) = match second {
        Some((log, logs_end)) => (logs_end, Note::TwoHistories { log, logs_end }),
        None => {
            let base = report.base.as_ref()?;
            let created_by =
                |zxid: Zxid| first_top_node(tree, |id| Zxid::ZERO < id.zxid && id.zxid <= zxid);
            let logs_end = history.disowned_logs(base.summary.zxid, created_by)?;
            (logs_end, Note::Replaced { snapshot: base.path.clone(), logs_end, is_related: false })
        }
    };
    Some(if history.has_gone_on_after(logs_end) { Note::OlderHistory(logs_end) } else { doubt })
}

/// The creation of the first child of the root that passes `test`. A partial tree holds the first thousand or so.
fn first_top_node(tree: &Tree, test: impl Fn(&TxnId) -> bool) -> Option<TxnId> {
    let mut found = tree.root().children().map(|node| TxnId::of(&node.stat())[0]).find(&test);
    if found.is_none() && tree.root().children().len() < tree.root().child_count() {
        // If the snapshot cannot be read again, no node vouches for the older logs.
        _ = tree.for_each_record(|node| {
            let is_top = path::split(node.path).is_some_and(|(parent, _)| parent.is_empty());
            found = Some(TxnId::of(&node.stat)[0]).filter(|id| is_top && test(id));
            found.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        });
    }
    found
}

/// The signs that this is not the latest state.
fn later_transactions(tree: &Tree, report: &Report, history: &History) -> Vec<Note> {
    let past_logs = report.skipped.iter().filter_map(|skipped| match skipped.reason {
        SkipReason::LogsEndEarly { reach, .. } if reach > tree.zxid() => {
            Some(Trace { file: skipped.path.clone(), zxid: reach })
        }
        _ => None,
    });
    let in_snapshots = history.shown_after(tree.zxid(), |path| report.has_judged(path));
    let in_snapshots = past_logs.chain(in_snapshots).max_by_key(|trace| trace.zxid);
    let in_snapshots =
        in_snapshots.map(|Trace { file, zxid }| Note::LaterInSnapshot { file, zxid });
    let in_strays = history.newest_stray_after(tree.zxid());
    let in_strays = in_strays.map(|Trace { file, zxid }| Note::LaterInStray { file, zxid });
    let not_copied = history.listing().is_partial.then_some(Note::PartialCopy);
    [in_snapshots, in_strays, not_copied, missing_logs(tree, history)]
        .into_iter()
        .flatten()
        .collect()
}

fn missing_logs(tree: &Tree, history: &History) -> Option<Note> {
    let Listing { snapshots, logs, no_logs, .. } = history.listing();
    let (first, newest) = snapshots.first().zip(snapshots.last()).filter(|_| logs.is_empty())?;
    // Before there was a file to say so, zkstore wrote such directories too. A server's own has
    // more snapshots, or only the first, which is empty and in which it leaves the digest at 0.
    let may_be_ours = || match first.zxid {
        _ if first == newest && tree.node_count() > Tree::new().node_count() => true,
        Zxid::ZERO => history.snapshot(0).summary().is_some_and(|summary| {
            summary
                .trailer
                .digest
                .as_ref()
                .is_some_and(|digest| digest.value != DigestValue::Number(0))
        }),
        _ => first == newest,
    };
    match no_logs {
        NoLogs::Expected => None,
        NoLogs::Unexplained if may_be_ours() => Some(Note::UnprovenLatest(newest.path.clone())),
        _ => Some(Note::NoLogs),
    }
}

/// The changes of epoch that replay went through, or stopped at, with no digest to prove them.
fn unproven_epochs(report: &Report, proof: &Proof, history: &History) -> Vec<Note> {
    // A member raises its epoch, and logs again, only once it has written that snapshot.
    let is_awaited = |zxid: Zxid| {
        history.current_epoch().is_some_and(|current| current < zxid.epoch())
            && history.last_logged() < Some(zxid)
    };
    let is_lost = |file: &&DataFile| {
        // Of a misnamed snapshot it is known what it holds.
        report.skipped.iter().filter(|skipped| skipped.path == file.path).any(|skipped| {
            skipped.is_faulty()
                && !skipped.is_misnamed()
                && !(skipped.is_unfinished() && is_awaited(file.zxid))
        })
    };
    let opens_epoch =
        |zxid: Zxid| !zxid.is_transaction() && zxid.epoch() > 0 && Some(zxid) > proof.last_match;
    let openers = history.listing().snapshots.iter().filter(|file| opens_epoch(file.zxid));
    let notes =
        Vec::from_iter(openers.filter(is_lost).map(|file| Note::LostEpochStart(file.path.clone())));
    if notes.is_empty() { proof.unproven_epoch_ends().collect() } else { notes }
}
