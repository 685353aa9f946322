//! The steps that lose nothing and guess nothing.

use zkstore_check::{Code, Options, misleads_server, start_obstacles};
use zkstore_format::{Compression, FileName, Zxid};
use zkstore_fs::EpochFile;
use zkstore_restore::{Report, Restored, SaveOptions, SkipReason};
use zkstore_tree::Tree;

use crate::rehearsal::Rehearsal;
use crate::rewrite_logs::{self, rewrite_logs};
use crate::{Action, Error, RepairOptions, Step};

/// Clears away all that `restored` has shown to be needless, and whatever else stops a server.
/// Returns a restore of the files as they are then, if it has one.
pub(crate) fn around(
    rehearsal: &mut Rehearsal,
    mut restored: Restored,
    options: &RepairOptions,
) -> Result<Option<Restored>, Error> {
    let mut restored_from = rehearsal.data_files();
    if restored.report.skipped.iter().any(|skipped| matches!(skipped.reason, SkipReason::LacksAcl))
    {
        let why = "it has the missing ACLs, from an older snapshot and the logs";
        rehearsal.put_snapshot(&restored, why, true)?;
    }
    let (present, report) = (restored.tree.zxid(), &restored.report);
    // A snapshot of the present would hide the doubt, so none is written that can be done without.
    let is_in_doubt = report.doubts().next().is_some();
    if report.base.is_none() {
        let fresh = Tree::new();
        let view = if is_in_doubt { &fresh } else { &restored.tree };
        rehearsal.put_view(view, SaveOptions::like(report), "a server needs one to start", true)?;
    }
    if !is_in_doubt && rehearsal.survey().logs().iter().any(|log| log.damaged_places() > 0) {
        let is_rejected = report.skipped.iter().any(|skipped| skipped.is_faulty());
        rehearsal.put_snapshot(
            &restored,
            "with this snapshot, a server does not need the damaged records",
            is_rejected && report.base.is_some(),
        )?;
    }
    if rewrite_logs::is_needed(rehearsal, &report.choices) {
        rewrite_logs(rehearsal, &report.choices, present)?;
    }
    snapshots(rehearsal, report)?;
    for stray in rehearsal.survey().strays().to_vec() {
        let misleads = misleads_server(&stray, &rehearsal.layout);
        if misleads && stray.path.is_file() && stray.last_zxid() <= Some(present) {
            rehearsal.set_aside(&stray.path, "a server would take it for data");
        }
    }
    epochs(rehearsal, present, &options.server)?;
    // If the files have changed, what a server does with them is judged by a restore of the new ones.
    if rehearsal.data_files() != restored_from {
        drop(restored);
        (restored, restored_from) = (rehearsal.restore()?, rehearsal.data_files());
    }
    bypass(rehearsal, &restored, &options.server)?;
    Ok((rehearsal.data_files() == restored_from).then_some(restored))
}

/// Sets aside the snapshots that are unusable or wrong, and renames those that a server cannot read.
fn snapshots(rehearsal: &mut Rehearsal, report: &Report) -> Result<(), Error> {
    for snapshot in rehearsal.survey().clone().snapshots() {
        let skipped = report.skipped.iter().find(|skipped| skipped.path == snapshot.path);
        let why = match (skipped.map(|skipped| &skipped.reason), snapshot.summary()) {
            (Some(SkipReason::Contradicted(_)), _) => {
                "the logs contradict it, and give the state without it".to_owned()
            }
            (Some(SkipReason::Unusable(_)), _) | (_, None) => {
                "it is unusable, and the state is restored without it".to_owned()
            }
            (_, Some(summary)) if summary.compression != Compression::by_suffix(&snapshot.path) => {
                let name =
                    FileName::Snapshot { zxid: snapshot.zxid, compression: summary.compression };
                let path = snapshot.path.with_file_name(name.to_string());
                let is_base = report.base.as_ref().is_some_and(|base| base.path == snapshot.path);
                let is_taken = rehearsal.survey().sound_snapshots().any(|other| other.path == path);
                if is_base || !is_taken {
                    rehearsal.rename_snapshot(snapshot, &path)?;
                    let why = format!("call it {name}, because a server relies on the suffix");
                    rehearsal.steps.push(Step::new(Action::Rename, &snapshot.path, why));
                    continue;
                }
                format!("a server cannot read it, and {name} is there")
            }
            _ => continue,
        };
        rehearsal.set_aside(&snapshot.path, why);
    }
    Ok(())
}

/// Raises the epochs as little as lets a member start: a higher one could win it an election.
fn epochs(rehearsal: &mut Rehearsal, last: Zxid, options: &Options) -> Result<(), Error> {
    let epochs = rehearsal.directory().epochs.clone();
    if epochs.check(last, options).is_empty() {
        return Ok(());
    }
    let own = epochs.get(EpochFile::Current).filter(|&epoch| epoch >= last.epoch());
    let current = own.or(epochs.pending()).unwrap_or(0).max(last.epoch());
    let accepted = epochs.get(EpochFile::Accepted).unwrap_or(0).max(current);
    for (file, epoch) in [(EpochFile::Accepted, accepted), (EpochFile::Current, current)] {
        if epochs.get(file) != Some(epoch) {
            rehearsal.put_epoch(file, epoch)?;
        }
    }
    Ok(())
}

/// Gets a server past sound files that it cannot read or replays wrongly: by cutting overlaps, or else
/// with a snapshot of the present.
fn bypass(rehearsal: &mut Rehearsal, restored: &Restored, options: &Options) -> Result<(), Error> {
    let trouble = |rehearsal: &Rehearsal, base_is_new: bool| {
        let written = rehearsal.survey().snapshots().last().filter(|_| base_is_new);
        start_obstacles(rehearsal.directory(), restored, written, options)
    };
    if trouble(rehearsal, false).is_none() {
        return Ok(());
    }
    let mut trial = rehearsal.clone();
    rewrite_logs(&mut trial, &restored.report.choices, restored.tree.zxid())?;
    if trouble(&trial, false).is_none() {
        *rehearsal = trial;
        return Ok(());
    }
    trial.put_snapshot(
        restored,
        "a server can start from it, past what it cannot read or replay",
        true,
    )?;
    // A server reads the last log from its start, even if a snapshot covers all of it.
    while let Some(obstacles) = trouble(&trial, true) {
        let first = obstacles.first().filter(|first| first.code == Code::ServerFails);
        let is_log = |path: &_| trial.survey().logs().iter().any(|log| log.path == *path);
        let Some(log) = first.and_then(|first| first.file.clone()).filter(is_log) else {
            return Ok(());
        };
        trial.set_aside(&log, "a server cannot read it, and the new snapshot covers it");
    }
    // A server that falls back on an older snapshot, or on none, has not been helped.
    if trial.survey().snapshots().last().is_some_and(|new| new.longest <= options.length_limit()) {
        *rehearsal = trial;
    }
    Ok(())
}
