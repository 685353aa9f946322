//! Which files the latest state needs, and whether the others may be deleted.

use std::fs;
use std::path::{Path, PathBuf};

use zkstore_check::{Code, Directory, Finding, findings_in};
use zkstore_fs::{Layout, Listing, SetAside};
use zkstore_restore::{Base, Certainty, Note, Report, Restored};

use crate::Error;

/// Each of these shows a file that may hold what the state lacks, or that a server reads otherwise.
const IN_THE_WAY: [Code; 11] = [
    Code::AclMissing,
    Code::DigestMismatch,
    Code::LogConflict,
    Code::LogForeign,
    Code::LogMisfits,
    Code::LogMisnamed,
    Code::LogsEndEarly,
    Code::SnapshotSuffix,
    Code::StrayNewer,
    Code::TreeReplaced,
    Code::Unproven,
];

/// The snapshot that the restore started from, if nothing suggests that another file is worth more.
pub(super) fn base_unless_in_doubt(
    restored: &Restored,
    directory: &Directory,
    least: Certainty,
) -> Result<Base, Error> {
    let Some(base) = restored.report.base.clone() else {
        return Err(Error::NoSnapshot);
    };
    if directory.survey.logs().is_empty()
        && directory.survey.snapshots().iter().any(|other| other.zxid != base.summary.zxid)
    {
        return Err(Error::OnlySnapshots { folder: directory.layout.snapshot_dir().to_owned() });
    }
    // A lone snapshot stays as it is, so its doubt does too.
    let doubts = restored.report.doubts().filter(|note| !matches!(note, Note::UnprovenLatest(_)));
    let gravest = doubts.min_by_key(|note| note.certainty());
    if let Some(doubt) = gravest.filter(|note| note.certainty() < least) {
        return Err(Error::Inexact { doubt: doubt.clone() });
    }
    // The restore's own doubts have just been weighed.
    let is_in_the_way =
        |found: &Finding| IN_THE_WAY.contains(&found.code) && found.certainty.is_none();
    match findings_in(directory, restored)?.into_iter().find(is_in_the_way) {
        Some(finding) => Err(Error::InDoubt { finding: finding.into() }),
        None => Ok(base),
    }
}

/// The base, and each log that has a transaction after it.
pub(super) fn needed_files(base: &Base, directory: &Directory, report: &Report) -> Listing {
    let mut listing = directory.listing();
    listing.snapshots.retain(|snapshot| snapshot.path == base.path);
    listing.logs.retain(|log| report.logs.contains(&log.path));
    listing
}

/// The files that repairs and stores have kept. Only their owner can say that they are not needed.
pub(super) fn set_aside(layout: &Layout) -> Vec<PathBuf> {
    let entries =
        |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_kept = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(SetAside::REPAIR_PREFIX)
            || name == SetAside::FOLDER
            || name.starts_with("version-2.old")
    };
    let beside = layout.snapshot_dir().parent();
    let homes = [layout.snapshot_dir()]
        .into_iter()
        .chain(beside)
        .chain(layout.is_split().then(|| layout.log_dir()));
    let files_of =
        |path: PathBuf| if path.is_dir() { entries(&path).collect() } else { vec![path] };
    let mut files = Vec::from_iter(homes.flat_map(entries).filter(is_kept).flat_map(files_of));
    files.sort();
    files
}
