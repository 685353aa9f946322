//! The check of one snapshot or log that is given without its directory.

use std::cmp::Reverse;
use std::path::Path;

use zkstore_format::snapshot_zxid;
use zkstore_fs::{DataFile, Layout};
use zkstore_history::{Files, Survey};
use zkstore_restore::{Note, Selection, Source};

use crate::epochs::Epochs;
use crate::findings::Outcome;
use crate::options::restoring;
use crate::{
    Code, Directory, Error, Finding, LogFile, Measures, Options, Report, Severity, SnapshotFile,
    State, Verdict, findings,
};

/// These say only that the other files of a directory are not there.
const ABOUT_THE_REST: [Code; 2] = [Code::NoLogs, Code::EmptyState];

/// Checks one snapshot or log, whatever its name.
///
/// One file does not show what a server will do, so the verdict has no outlooks. It is restorable if
/// the file is a snapshot of an exact state.
pub fn check_file(path: &Path, options: &Options) -> Result<Report, Error> {
    let source = Source::open(path, None)?;
    let directory = directory_of(path, &source, options);
    let (survey, mut state, mut found) = (&directory.survey, None, Vec::new());
    let mut measures = Measures::of_files(survey);
    let restored = survey
        .sound_snapshots()
        .next()
        .map(|_| source.restore_only(Selection::default(), &restoring(options.limits)));
    let mut outcome = Outcome::default();
    match &restored {
        Some(Ok(restored)) => {
            match restored.report.notes.iter().find(|note| matches!(note, Note::Fuzzy(_))) {
                Some(fuzzy) => found.push(
                    Finding::new(Severity::Note, Code::SnapshotFuzzy, fuzzy.to_string())
                        .at(path, None),
                ),
                None => {
                    found = findings::in_tree(restored, survey, options, &mut measures)?;
                    (outcome, state) = (
                        Outcome::of(&restored.report, restored.tree.zxid()),
                        Some(State::of(&restored.tree)),
                    );
                }
            }
        }
        Some(Err(error)) => outcome = Outcome::failed(error),
        None => {}
    }
    let in_file = findings::in_data(&directory, outcome, options).into_iter();
    found.splice(
        ..0,
        in_file.filter(|finding| {
            finding.file.as_deref() == Some(path) && !ABOUT_THE_REST.contains(&finding.code)
        }),
    );
    // In a directory other files can stand in for it, but here it is all that was asked about.
    let is_in_the_way = |finding: &&mut Finding| {
        matches!(finding.code, Code::SnapshotUnfinished | Code::LogDamaged)
    };
    found.iter_mut().filter(is_in_the_way).for_each(|finding| finding.severity = Severity::Error);
    found.extend(findings::in_times(&measures, options));
    found.sort_by_key(|finding| Reverse(finding.severity));
    let (restorable, outlooks) = (state.is_some(), Vec::new());
    let verdict = Verdict { restorable, reaches_end: restorable, state, starts: false, outlooks };
    Ok(Report { findings: found, verdict, measures })
}

fn directory_of(path: &Path, source: &Source, options: &Options) -> Directory {
    let (layout, limits) = (Layout::new(path, None), options.limits);
    let mut files = Files { limits, ..Files::default() };
    let named = DataFile::new(path, snapshot_zxid(path).unwrap_or_default());
    match source {
        Source::Log(log) => files.logs.push(LogFile::read(log, limits)),
        _ => files.snapshots.push(SnapshotFile::read(&named, limits)),
    }

    Directory { epochs: Epochs::read(&layout), layout, survey: Survey::of_files(files) }
}
