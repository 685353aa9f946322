use zkstore_format::{Compression, FileName, Zxid};
use zkstore_fs::NoLogs;
use zkstore_history::Survey;

use super::replay::Outcome;
use crate::Severity::{Error, Note, Warning};
use crate::server::NO_VALID_SNAPSHOT;
use crate::{Code, Condition, Finding, Options};

pub(super) fn find(
    survey: &Survey,
    outcome: Outcome<'_>,
    is_replaced: bool,
    options: &Options,
    found: &mut Vec<Finding>,
) {
    let newest = survey.covered();
    for snapshot in survey.snapshots() {
        let mut add = |finding: Finding, offset: Option<u64>| {
            found.push(finding.at(&snapshot.path, offset).about(snapshot.zxid..=snapshot.reach()));
        };
        let summary = match &snapshot.condition {
            Condition::Sound(summary) => summary,
            Condition::Unfinished => {
                let message =
                    "it is cut short. The server crashed while writing it, or is still writing it";
                add(Finding::new(Warning, Code::SnapshotUnfinished, message), None);
                continue;
            }
            Condition::Damaged { offset, reason, .. } => {
                let finding = Finding::new(Error, Code::SnapshotDamaged, reason);
                // A server trusts the name, and so has no complaint about a wrong one.
                let server_error =
                    (!snapshot.is_misnamed).then(|| "problem reading snap file".to_owned());
                add(Finding { server_error, ..finding }, Some(*offset));
                continue;
            }
            _ => continue,
        };
        if summary.compression != Compression::by_suffix(&snapshot.path) {
            let right =
                FileName::Snapshot { zxid: snapshot.zxid, compression: summary.compression };
            let message = format!(
                "a server cannot read it, because its suffix does not match its content. Its name \
                 should be {right}"
            );
            add(Finding::new(Warning, Code::SnapshotSuffix, message), None);
        }
        if let Some(finding) = Finding::if_too_large("its longest value", snapshot.longest, options)
        {
            add(finding, None);
        }
        if snapshot.zxid < newest {
            let end = survey.merged().leads_to(snapshot.zxid);
            if !is_replaced
                && end < newest
                && survey.history().missing_between(end, newest.next()).is_some()
            {
                let message = format!("the logs after this older snapshot lead only to {end}");
                let severity =
                    if survey.history().was_sent_snapshot_after(end) { Note } else { Warning };
                add(Finding::new(severity, Code::SnapshotStranded, message), None);
            }
        } else if summary.trailer.digest.is_none() && summary.trailer.last_zxid.is_some() {
            let message =
                "it was written with digests off, and a server with digests on misreads its end";
            let finding = Finding::new(Warning, Code::SnapshotTrailer, message);
            if options.settings.storage.digest != Some(false) {
                add(finding.server_says(NO_VALID_SNAPSHOT), None);
            }
        } else if summary.trailer.digest.is_some() && options.settings.storage.digest == Some(false)
        {
            let message = "it was written with digests on, and from 3.9 on a server with digests off misreads its end";
            let finding = Finding::new(Warning, Code::SnapshotTrailer, message);
            add(finding.server_says(NO_VALID_SNAPSHOT), None);
        }
    }

    if let Some(snapshot) = survey.snapshots().last()
        && survey.logs().iter().all(|log| log.records == 0 && log.stops.is_empty())
    {
        let finding = match (snapshot.zxid, survey.history().listing().no_logs) {
            (_, NoLogs::Expected) if survey.logs().is_empty() => {
                Finding::new(Note, Code::NoLogs, "no transaction has followed this snapshot")
            }
            (Zxid::ZERO, _) => Finding::new(
                Warning,
                Code::EmptyState,
                "there is only the first snapshot and no transaction: a server starts, but empty",
            ),
            _ => Finding::new(Note, Code::NoLogs, "there is no transaction after this snapshot"),
        };
        let is_refused = outcome.objections().any(|note| *note == zkstore_restore::Note::NoLogs);
        let severity = if is_refused { Error } else { finding.severity };
        found.push(Finding { severity, ..finding }.at(&snapshot.path, None));
    }
}
