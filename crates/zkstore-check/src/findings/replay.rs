//! What only a restore shows.

use zkstore_format::Zxid;
use zkstore_restore::{ErrorKind, Note, Report, SkipReason, restore};

use crate::Severity::{Error, Warning};
use crate::inventory::is_over_limit;
use crate::options::restoring;
use crate::startup::NO_SNAPSHOT;
use crate::{Code, Condition, Finding, Inventory};

const DIGEST_MISMATCH: &str = "First digest mismatch on txn";
const NOT_COVERING: &str = "is not covering the snapshot digest zxid";

pub(crate) fn in_restore(report: &Report, inventory: &Inventory, found: &mut Vec<Finding>) {
    if let Some(loss) = &report.loss {
        in_failure(&loss.cause, inventory, found);
    }
    for skipped in &report.skipped {
        let finding = match &skipped.reason {
            SkipReason::LogsEndEarly { reach, logs_end, .. } => {
                let message = format!("it is fuzzy up to {reach}, but the logs end at {logs_end}");
                let finding = Finding::new(Error, Code::LogsEndEarly, message);
                finding.about(logs_end.next()..=*reach).server_says(NOT_COVERING)
            }
            SkipReason::Unusable(error) => match &error.kind {
                ErrorKind::NotATree(_, cause) => {
                    Finding::new(Error, Code::SnapshotDamaged, cause.to_string())
                }
                _ => continue,
            },
            _ => continue,
        };
        found.push(finding.at(&inventory.path_of(&skipped.path), None));
    }
    for note in &report.notes {
        let about = |code, path| {
            Finding::new(Warning, code, note.to_string()).at(&inventory.path_of(path), None)
        };
        found.push(match note {
            Note::NoSnapshot => {
                let message =
                    "there is no usable snapshot, but the logs run from the start of history";
                Finding::new(Warning, Code::NoSnapshot, message).server_says(NO_SNAPSHOT)
            }
            Note::SnapshotDigest(path) => {
                about(Code::SnapshotDigest, path).server_says("Digests are not matching")
            }
            Note::UnprovenEpoch(path) => about(Code::LogsEndEarly, path),
            Note::Misfits(count, first) => {
                let message = format!(
                    "from here on, {count} transaction(s) change a missing node or create an existing \
                     one: the snapshot may be misnamed or from another history"
                );
                let severity = if must_fit(report) { Error } else { Warning };
                Finding::new(severity, Code::LogMisfits, message)
                    .at(&inventory.path_of(&first.file), first.offset)
            }
            _ => continue,
        });
    }
}

/// Whether a restore that passed every check shows that its state may still be wrong.
pub(crate) fn is_in_doubt(report: &Report, inventory: &Inventory) -> bool {
    report.notes.iter().any(|note| match note {
        Note::Misfits(..) => must_fit(report),
        // One that is only unfinished is what a server leaves as it starts an epoch.
        Note::UnprovenEpoch(path) => (inventory.snapshots.iter())
            .any(|file| file.content == *path && !matches!(file.condition, Condition::Unfinished)),
        _ => false,
    })
}

/// A snapshot that does not say where it ends may rightly be ahead of some transactions.
fn must_fit(report: &Report) -> bool {
    report.base.as_ref().is_none_or(|base| base.summary.is_bounded())
}

/// Adds why the restore failed, unless the files have shown it already.
pub(crate) fn in_failure(
    error: &zkstore_restore::Error,
    inventory: &Inventory,
    found: &mut Vec<Finding>,
) {
    let new = |code, message: String| Finding::new(Error, code, message);
    let after_last_good = |last: Zxid| error.last_good.map(|good| good.next()..=last);
    let finding = match &error.kind {
        ErrorKind::Fs(_) if inventory.unreadable().next().is_some() => return,
        ErrorKind::Fs(cause) => new(Code::FileUnreadable, cause.to_string()),
        ErrorKind::Log(cause) if is_over_limit(&cause.kind) => return,
        ErrorKind::OverLimit(_, cause) => new(Code::OverLimit, cause.to_string()),
        ErrorKind::Log(cause) => match cause.kind {
            zkstore_log::ErrorKind::Gap { found, .. } => {
                new(Code::LogGap, cause.kind.to_string()).about(after_last_good(found.previous()))
            }
            zkstore_log::ErrorKind::Conflict(zxid) => {
                new(Code::LogConflict, cause.kind.to_string()).about(zxid..=zxid)
            }
            zkstore_log::ErrorKind::Damaged(_) => new(Code::LogDamaged, cause.kind.to_string()),
            _ => new(Code::RecordUnsupported, cause.kind.to_string()),
        },
        ErrorKind::Unapplicable(_, cause) => new(Code::RecordUnsupported, cause.to_string()),
        ErrorKind::DigestMismatch(mismatch) => {
            let message = format!(
                "{} is the first zxid at which the digests differ: the log has {:#x}, the tree {:#x}",
                mismatch.zxid, mismatch.logged, mismatch.computed
            );
            new(Code::DigestMismatch, message)
                .about(mismatch.zxid..=mismatch.zxid)
                .server_says(DIGEST_MISMATCH)
        }
        // Its name is no proof of anything, and it has a finding of its own.
        ErrorKind::EndsEarly(path, _)
            if inventory.snapshots.iter().any(|file| file.content == *path && file.is_misnamed) =>
        {
            return;
        }
        ErrorKind::EndsEarly(_, zxid) => {
            let message = format!("it shows that history reached {zxid}, but the logs end earlier");
            new(Code::LogsEndEarly, message).about(after_last_good(*zxid)).server_says(NOT_COVERING)
        }
        ErrorKind::MissingStart(_) => {
            let message =
                "there is no usable snapshot, and this first log is not the start of history";
            new(Code::StartMissing, message.into()).server_says(NO_SNAPSHOT)
        }
        kind => new(Code::Unrestorable, kind.to_string()),
    };
    let file = error.file().map(|file| inventory.path_of(file));
    let finding = Finding { file, offset: error.offset(), ..finding };
    let place = |finding: &Finding| (finding.code, finding.file.clone(), finding.offset);
    let wanted = place(&finding);
    match found.iter_mut().find(|known| place(known) == wanted) {
        Some(known) => known.severity = Error,
        None => found.push(finding),
    }
}

/// Replays from the oldest snapshot that seems to lead to the newest, to see whether it does.
pub(crate) fn older_history(inventory: &Inventory) -> Option<Finding> {
    let newest = inventory.covered();
    let leads = |zxid| zxid < newest && inventory.leads_to(zxid) >= newest;
    let oldest = inventory.sound_snapshots().find(|snapshot| leads(snapshot.zxid))?;
    let listing = inventory.listing_with(|snapshot| snapshot.path == oldest.path);
    let error = restore(&listing, &restoring(inventory.limits), &mut ()).err()?;
    // A purge may have taken the files meanwhile.
    error.fs_cause().is_none().then(|| {
        let message = format!("replay from this snapshot fails: {error}");
        Finding::new(Warning, Code::SnapshotStranded, message).at(&oldest.path, None)
    })
}
