//! What only a restore shows.

use std::path::Path;

use zkstore_format::{Zxid, zxid_range};
use zkstore_history::{Exclusion, LeftOut, Location, Seam};
use zkstore_restore::{
    self as restore, ErrorKind, Mismatch, Note, Report, Selection, SkipReason, Skipped, restore,
};

use super::tree::ACL_MISSING;
use crate::Severity::{Error, Warning};
use crate::server::NO_SNAPSHOT;
use crate::{Code, Directory, Finding};

const DIGEST_MISMATCH: &str = "First digest mismatch on txn";
const NOT_COVERING: &str = "is not covering the snapshot digest zxid";

/// How a restore went, without its tree. The default stands for no restore.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome<'a> {
    report: Option<&'a Report>,
    reached: Option<Zxid>,
    /// Why the latest state cannot be had.
    failure: Option<&'a restore::Error>,
}

impl<'a> Outcome<'a> {
    pub(crate) fn of(report: &'a Report, reached: Zxid) -> Outcome<'a> {
        let failure = report.loss.as_ref().map(|loss| &loss.cause);
        Outcome { report: Some(report), reached: Some(reached), failure }
    }

    pub(crate) fn failed(error: &'a restore::Error) -> Outcome<'a> {
        Outcome { failure: Some(error), ..Outcome::default() }
    }

    /// The doubts for which a restore refuses the state, though it comes to the end of the logs.
    pub(super) fn objections(self) -> impl Iterator<Item = &'a Note> {
        let doubts =
            self.report.filter(|_| self.failure.is_none()).into_iter().flat_map(Report::doubts);
        doubts.filter(|note| !note.certainty().is_sound())
    }

    pub(super) fn stops_at_gap(self, place: &Location) -> bool {
        let cause = self.failure.map(|error| &error.kind);
        matches!(cause, Some(ErrorKind::Log(error)) if error.location.as_ref() == Some(place))
    }

    /// Whether the restore passed over this snapshot as damaged or misnamed.
    pub(super) fn is_damaged(self, snapshot: &Path) -> bool {
        let mut found =
            self.skipped().filter(|skipped| skipped.path == snapshot).filter_map(why_skipped);
        found.any(|finding| finding.code == Code::SnapshotDamaged)
    }

    fn skipped(self) -> impl Iterator<Item = &'a Skipped> {
        self.report.into_iter().flat_map(|report| &report.skipped)
    }
}

/// Adds what the restore met that is none of the `seams`.
pub(super) fn find(
    outcome: Outcome<'_>,
    seams: &[Seam],
    directory: &Directory,
    found: &mut Vec<Finding>,
) {
    if let Some(failure) = outcome.failure.and_then(|error| why_failed(error, directory)) {
        // The files have mostly shown it already, though not that a restore needs that place.
        let is_same = |known: &&mut Finding| {
            (known.code, &known.file, known.offset) == (failure.code, &failure.file, failure.offset)
        };
        match found.iter_mut().find(is_same) {
            Some(known) => known.severity = Error,
            None => found.push(failure),
        }
    }
    let Some(report) = outcome.report else { return };
    // One that is not sound has its finding already.
    let is_sound = |skipped: &&Skipped| {
        directory.survey.sound_snapshots().any(|file| file.path == skipped.path)
    };
    let skipped = outcome.skipped().filter(is_sound);
    found.extend(skipped.filter_map(|skipped| Some(why_skipped(skipped)?.at(&skipped.path, None))));
    found.extend(report.base.iter().filter(|base| base.has_wrong_digest).map(|base| {
        let message = "it has good seals, but its own digest does not match. That can happen after a \
                       server dropped ephemerals at its start";
        let finding = Finding::new(Warning, Code::SnapshotDigest, message);
        finding.at(&base.path, None).server_says("Digests are not matching")
    }));
    for note in report.notes.iter().filter(|note| !seams.iter().any(|seam| is_about(note, seam))) {
        let is_objection = outcome.objections().any(|objection| objection == note);
        let severity = if is_objection { Error } else { Warning };
        found.extend(from_note(note, outcome).map(|finding| Finding { severity, ..finding }));
    }
}

fn is_about(note: &Note, seam: &Seam) -> bool {
    match (note, seam) {
        (Note::LeftOut(records), Seam::LeftOut(others)) => records.log == others.log,
        (Note::Replaced { logs_end, .. }, Seam::ReplacedTree(found)) => *logs_end == found.logs_end,
        _ => false,
    }
}

pub(super) fn left_out(LeftOut { zxids, reason, location, .. }: &LeftOut) -> Finding {
    let message = format!("{} are left out: {reason}", zxid_range(zxids));
    Finding::new(Warning, Code::LogForeign, message)
        .about(zxids.clone())
        .at(&location.file, location.offset)
}

fn ends_early(last_good: Option<Zxid>, shown: Zxid) -> Finding {
    let message = format!("it shows that history reached {shown}, but the logs end earlier");
    Finding::new(Error, Code::LogsEndEarly, message)
        .about(last_good.map(|good| good.next()..=shown))
}

fn why_skipped(skipped: &Skipped) -> Option<Finding> {
    let foreign = "so it is misnamed or of another history; the state is restored without it";
    Some(match &skipped.reason {
        SkipReason::LogsEndEarly { reach, logs_end, .. } => {
            let message = format!("it is fuzzy up to {reach}, but the logs end at {logs_end}");
            let finding = Finding::new(Error, Code::LogsEndEarly, message);
            finding.about(logs_end.next()..=*reach).server_says(NOT_COVERING)
        }
        SkipReason::LacksAcl => {
            let message =
                "it lacks the ACL of some node, which an older snapshot and the logs have";
            Finding::new(Error, Code::AclMissing, message).server_says(ACL_MISSING)
        }
        SkipReason::Unusable(error) | SkipReason::Contradicted(error) => match &error.kind {
            ErrorKind::NotATree { cause, .. } => {
                Finding::new(Error, Code::SnapshotDamaged, cause.to_string())
            }
            ErrorKind::Misnamed(_) => {
                let message = "it is misnamed: it lacks what the logs before it built, so a server would replace the tree with an older one";
                Finding::new(Error, Code::SnapshotDamaged, message)
            }
            ErrorKind::DigestMismatch(Mismatch { zxid, .. })
            | ErrorKind::Contradicted { zxid, by_digest: true, .. } => {
                let message =
                    format!("it does not give the digest that the logs have at {zxid}, {foreign}");
                Finding::new(Error, Code::DigestMismatch, message).about(*zxid..=*zxid)
            }
            ErrorKind::Contradicted { .. } | ErrorKind::Anomaly(_) => {
                Finding::new(Error, Code::LogMisfits, format!("the logs do not fit it, {foreign}"))
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn from_note(note: &Note, outcome: Outcome<'_>) -> Option<Finding> {
    let doubt = |code| Finding {
        file: note.file().map(Path::to_owned),
        certainty: Some(note.certainty()),
        ..Finding::new(Warning, code, note.to_string())
    };
    Some(match note {
        Note::NoSnapshot => {
            let message = "there is no usable snapshot, but the logs run from the start of history";
            Finding::new(Warning, Code::NoSnapshot, message).server_says(NO_SNAPSHOT)
        }
        Note::LostEpochStart(_) => doubt(Code::LogsEndEarly),
        Note::UnprovenLatest(_)
        | Note::UnprovenSnapshot(_)
        | Note::ForeignSnapshot(_)
        | Note::ForeignStart(_)
        | Note::UnprovenEpochEnd { .. }
        | Note::TwoHistories { .. }
        | Note::OlderHistory(_) => doubt(Code::Unproven),
        Note::ForeignLog { .. } => doubt(Code::LogForeign),
        Note::Replaced { .. } if outcome.failure.is_none() => doubt(Code::TreeReplaced),
        // A failure, or a snapshot that is fuzzy past the logs, has its own finding.
        Note::LaterInSnapshot { file, zxid: shown }
            if outcome.failure.is_none() && !outcome.report?.has_judged(file) =>
        {
            ends_early(outcome.reached, *shown).at(file, None)
        }
        Note::LeftOut(records) if records.reason != Exclusion::Unreadable => left_out(records),
        Note::Anomalies { count, first } => {
            let message = format!(
                "from here on, changes do not fit the tree ({count} in all): a file may be missing, \
                 misnamed or of another history"
            );
            Finding::new(Warning, Code::LogMisfits, message).at(&first.file, first.offset)
        }
        _ => return None,
    })
}

fn why_failed(error: &restore::Error, directory: &Directory) -> Option<Finding> {
    let new = |code, message: String| Finding::new(Error, code, message);
    let after_last_good = |last: Zxid| error.last_good.map(|good| good.next()..=last);
    let finding = match &error.kind {
        ErrorKind::Fs(_) if directory.unreadable().next().is_some() => return None,
        ErrorKind::Fs(cause) => new(Code::FileUnreadable, cause.to_string()),
        ErrorKind::Log(cause) if cause.is_over_limit() => return None,
        ErrorKind::OverLimit { cause, .. } => new(Code::OverLimit, cause.to_string()),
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
        ErrorKind::Unapplicable { cause, .. } => new(Code::RecordUnsupported, cause.to_string()),
        ErrorKind::DigestMismatch(mismatch) => {
            let mut message = format!(
                "{} is the first zxid at which the digests differ: the log has {:#x}, the tree {:#x}",
                mismatch.zxid, mismatch.logged, mismatch.computed
            );
            message.extend(mismatch.harmless_cause().map(|cause| format!("; {cause}")));
            let has_wrapped = mismatch.wrapped_counter.is_some();
            new(if has_wrapped { Code::CounterWrapped } else { Code::DigestMismatch }, message)
                .about(mismatch.zxid..=mismatch.zxid)
                .server_says(DIGEST_MISMATCH)
        }
        ErrorKind::Anomaly(_) => {
            let message = "from here on, changes do not fit the tree: a file is missing, misnamed or of another history";
            new(Code::LogMisfits, message.into())
        }
        // Its name is no proof of anything, and it has a finding of its own.
        ErrorKind::EndsEarly { snapshot: path, .. }
            if directory
                .survey
                .snapshots()
                .iter()
                .any(|file| file.path == *path && file.is_misnamed) =>
        {
            return None;
        }
        ErrorKind::EndsEarly { zxid, .. } => {
            ends_early(error.last_good, *zxid).server_says(NOT_COVERING)
        }
        ErrorKind::MissingStart(_) => {
            let message =
                "there is no usable snapshot, and this first log is not the start of history";
            new(Code::StartMissing, message.into()).server_says(NO_SNAPSHOT)
        }
        kind => new(Code::Unrestorable, kind.to_string()),
    };
    Some(Finding { file: error.file().map(Path::to_owned), offset: error.offset(), ..finding })
}

/// Replays from the oldest snapshot that seems to lead to the newest, to see whether it does.
pub(crate) fn older_history(directory: &Directory) -> Option<Finding> {
    let newest = directory.survey.covered();
    let survey = &directory.survey;
    let leads = |zxid| zxid < newest && survey.merged().leads_to(zxid) >= newest;
    let oldest = directory.survey.sound_snapshots().find(|snapshot| leads(snapshot.zxid))?;
    let mut listing = directory.listing();
    listing.snapshots = vec![oldest.file.clone()];
    let cause = match restore(&listing, &directory.restore_options(), &mut Selection::default()) {
        // A purge may have taken the files meanwhile.
        Err(error) => error.fs_cause().is_none().then(|| error.to_string())?,
        Ok(restored) => {
            restored.report.skipped.iter().find_map(|skipped| match &skipped.reason {
                SkipReason::Contradicted(error) => Some(error.to_string()),
                _ => None,
            })?
        }
    };
    let message = format!("replay from this snapshot fails: {cause}");
    Some(Finding::new(Warning, Code::SnapshotStranded, message).at(&oldest.path, None))
}
