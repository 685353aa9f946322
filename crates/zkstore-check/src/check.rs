//! From the files and a restore to the findings and the verdict.

use std::cmp::Reverse;
use std::path::Path;
use std::thread::sleep;

use zkstore_fs::{ChangeDetector, Layout, open_regular};
use zkstore_restore::{Note, Recovery, Restored, Selection};

use crate::findings::Outcome;
use crate::live::Liveness;
use crate::server::{Goal, Model};
use crate::{
    Code, Directory, Error, Finding, Measures, Options, Report, Severity, State, Verdict, access,
    findings,
};

/// How often a check starts over because it saw errors in a directory that was changing.
const RETRIES: usize = 2;

/// Reads every file, restores the state, and says what is wrong and whether a server will start.
///
/// It changes nothing, and is safe beside a running server or a purge.
pub fn check(layout: &Layout, options: &Options) -> Result<Report, Error> {
    let (mut report, denied) = (check_data(layout, options)?, access::of_this_user(layout));
    report.add_first(options, |release| {
        denied.clone().into_iter().chain(findings::unused_log_dir(layout, release)).collect()
    });
    Ok(report)
}

/// All of a [`check`] that needs no guess at the server's user or its `dataLogDir`.
pub(crate) fn check_data(layout: &Layout, options: &Options) -> Result<Report, Error> {
    let mut retries = 0..RETRIES;
    loop {
        let changes = match ChangeDetector::new(layout) {
            Ok(changes) => changes,
            Err(error) => return Report::of_mixed_folders(&error, options).ok_or(error.into()),
        };
        let liveness = Liveness::new(layout, &changes, options.patience);
        let mut directory = Directory::read(layout, options.limits)?;
        let being_written = liveness.leave_out_unfinished(&mut directory.survey);
        let mut report = examine(&directory, options, None);
        if !report.verdict.restorable && report.errors().any(is_denied) {
            // The rest may only follow from what could not be read.
            report.findings.retain(is_denied);
            return Ok(report);
        }
        if !report.is_healthy() && retries.next().is_some() && liveness.has_changed() {
            sleep(options.patience);
            continue;
        }
        let is_explained = report.findings.iter().any(|found| found.code == Code::TreeReplaced);
        if report.verdict.restorable && !is_explained {
            report.findings.extend(findings::older_history(&directory));
        }
        report.findings.extend(findings::foreign_owners(&directory));
        report.findings.extend(findings::in_times(&report.measures, options));
        report.findings.extend(being_written);
        liveness.excuse_leftovers(&directory.survey, &mut report.findings);
        report.findings.sort_by_key(|finding| Reverse(finding.severity));
        return Ok(report);
    }
}

fn is_denied(finding: &Finding) -> bool {
    let refuses = |file: &Path| open_regular(file).is_err_and(|error| error.is_denied());
    finding.code == Code::FileUnreadable && finding.file.as_deref().is_some_and(refuses)
}

/// All of a [`check`] that can find an error, for files that have been read and that nothing changes.
/// An ordinary restore of them, if one is `at_hand`, spares another.
pub fn examine(directory: &Directory, options: &Options, at_hand: Option<Restored>) -> Report {
    let survey = &directory.survey;
    let (mut measures, mut state, mut goal) = (Measures::of_files(survey), None, None);
    let at_hand = at_hand.filter(|restored| !may_differ_from_best_effort(restored));
    let restored = at_hand
        .map_or_else(|| directory.restore(Recovery::BestEffort, &mut Selection::default()), Ok);
    let mut in_tree = Vec::new();
    // The tree is dropped here, since a finding may build another.
    let restored = restored.and_then(|restored| {
        in_tree = findings::in_tree(&restored, survey, options, &mut measures)?;
        let reached = *state.insert(State::of(&restored.tree));
        goal = is_known_to_servers(&restored.report).then(|| Goal::of(&restored, reached, survey));
        Ok((restored.report, reached.zxid))
    });
    let outcome =
        restored.as_ref().map_or_else(Outcome::failed, |(report, zxid)| Outcome::of(report, *zxid));
    let mut found = findings::in_data(directory, outcome, options);
    found.extend(in_tree);
    let report = restored.as_ref().ok().map(|(report, _)| report);
    let reaches_end = report.is_some_and(|report| report.loss.is_none());
    let is_sound = report.is_some_and(|report| report.certainty().is_sound())
        && survey.newer_strays().next().is_none();

    let model = Model::new(directory, options, goal);
    for release in options.judged() {
        let outcome = model.outcome(release);
        outcome.obstacles.into_iter().for_each(|obstacle| explain(obstacle, &mut found));
        let is_explained = |cause: &Finding| {
            let says_it =
                |known: &Finding| known.code == cause.code || cause.code == Code::ServerFails;
            found.iter().any(|known| known.severity == Severity::Error && says_it(known))
        };
        found.extend(outcome.cause.filter(|cause| !is_explained(cause)));
    }
    let verdict = Verdict::new(is_sound, state, options, |release| model.outcome(release).start);
    let verdict = Verdict { reaches_end, ..verdict };
    found.sort_by_key(|finding| Reverse(finding.severity));
    Report { findings: found, verdict, measures }
}

/// Whether a server that comes to this state is known to be right.
fn is_known_to_servers(report: &zkstore_restore::Report) -> bool {
    // These two leave no doubt of what a server makes of the files.
    let is_known = |note: &Note| matches!(note, Note::UnprovenLatest(_) | Note::SnapshotDigest(_));
    report.certainty().is_sound() && report.doubts().all(is_known)
}

/// Whether a best-effort restore could stop earlier than this one did.
///
/// Only a best effort says whether changes that do not fit are grave enough to stop at.
pub fn may_differ_from_best_effort(restored: &Restored) -> bool {
    restored.report.notes.iter().any(|note| matches!(note, Note::Anomalies { .. }))
}

/// Makes an error of the finding that explains why a server stops, or else adds the bare fact.
fn explain(obstacle: Finding, found: &mut Vec<Finding>) {
    let explains = |finding: &Finding| match obstacle.code {
        Code::ServerFails if obstacle.file.is_none() => {
            matches!(finding.code, Code::NoSnapshot | Code::StartMissing)
        }
        Code::ServerFails if finding.file == obstacle.file => match finding.code {
            Code::StrayFile | Code::StrayNewer => true,
            Code::SnapshotDamaged | Code::SnapshotUnfinished => true,
            Code::LogMisnamed | Code::LogOverlap | Code::SnapshotStranded | Code::Unproven => false,
            _ => finding.offset == obstacle.offset,
        },
        Code::ServerFails => false,
        _ => finding.code == obstacle.code && finding.file == obstacle.file,
    };
    match found.iter_mut().find(|finding| explains(finding)) {
        // The first release that it stops stands for the others.
        Some(finding)
            if finding.code == obstacle.code
                && finding.severity == Severity::Error
                && finding.server_error.is_some() => {}
        // It has the first thing that a server says there.
        Some(finding) if finding.code == Code::LogDamaged && finding.server_error.is_some() => {
            finding.severity = Severity::Error
        }
        Some(finding) => {
            (finding.severity, finding.server_error) = (Severity::Error, obstacle.server_error);
        }
        None => found.push(obstacle),
    }
}
