//! Strays, owners, and the epoch file that is no obstacle.

use std::path::Path;

use zkstore_format::Printable;
use zkstore_fs::Layout;
use zkstore_history::FileKind;

use crate::epochs::EpochValue;
use crate::server::{TakenFor, misplaced, taken_for};
use crate::{Code, Directory, Finding, Release, Severity};

pub(super) fn find(directory: &Directory, found: &mut Vec<Finding>) {
    let newer = Vec::from_iter(directory.survey.newer_strays());
    for &(path, zxid) in &newer {
        let message = format!(
            "it holds transactions up to {zxid}, later than any in the snapshots and logs, \
             but under this name no restore reads it"
        );
        found.push(Finding::new(Severity::Error, Code::StrayNewer, message).at(path, None));
    }
    let is_newer = |path: &Path| newer.iter().any(|&(other, _)| other == path);
    for stray in directory.survey.strays().iter().filter(|stray| !is_newer(&stray.path)) {
        let message = match taken_for(stray, &directory.layout) {
            TakenFor::Log(_) => {
                "it does not have the exact name of a log, but a server may replay it as one"
            }
            TakenFor::Snapshot(_) => {
                "it does not have the exact name of a snapshot, but a server may load it"
            }
            TakenFor::Misplaced => {
                "because of its name, a server mistakes it for data in the wrong folder"
            }
            TakenFor::Nothing if FileKind::by_name(&stray.path).is_none() => continue,
            TakenFor::Nothing => "it is not data, yet a server's purge may delete it",
        };
        found.push(Finding::new(Severity::Warning, Code::StrayFile, message).at(&stray.path, None));
    }
    let pending = &directory.epochs.pending;
    if pending.value != EpochValue::Missing {
        let message = "a change of epoch was under way when the server stopped, or still is";
        found.push(
            Finding::new(Severity::Note, Code::EpochPending, message).at(&pending.path, None),
        );
    }
}

/// A server has made that folder, so its configuration names it.
pub(crate) fn unused_log_dir(layout: &Layout, release: Release) -> Option<Finding> {
    let (unused, log) = (layout.unused_log_dir()?, layout.list().ok()?.logs.pop()?);
    let message = format!(
        "the logs are here, and {} is empty. A server with that dataLogDir refuses this, or before 3.4.12 leaves the logs out",
        Printable::path(unused)
    );
    let server_error = release.refuses_mixed_folders().then(|| misplaced(&log.path).to_owned());
    let finding = Finding::new(Severity::Error, Code::DirectoriesMixed, message);
    Some(Finding { server_error, ..finding.at(layout.snapshot_dir(), None) })
}

pub(crate) fn foreign_owners(directory: &Directory) -> Vec<Finding> {
    let foreign = |path: &Path| {
        let (user, folder) = (owner(path)?, owner(path.parent()?)?);
        (user != folder).then(|| {
            let message = format!("it belongs to user {user}, but its folder to user {folder}");
            Finding::new(Severity::Warning, Code::ForeignOwner, message)
                .at(path, None)
                .server_says("java.io.FileNotFoundException: (Permission denied)")
        })
    };
    let data = directory.survey.history().listing().data_files().map(|file| &*file.path);
    let epochs = directory.epochs.slots().map(|slot| &*slot.path);
    data.chain(epochs).filter_map(foreign).collect()
}

#[cfg(unix)]
fn owner(path: &Path) -> Option<u32> {
    path.metadata().ok().map(|metadata| std::os::unix::fs::MetadataExt::uid(&metadata))
}

#[cfg(not(unix))]
fn owner(_: &Path) -> Option<u32> {
    None
}
