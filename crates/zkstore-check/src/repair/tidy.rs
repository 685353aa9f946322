//! The steps that lose nothing and guess nothing.

use zkstore_format::{FileName, Zxid};
use zkstore_fs::EpochFile;
use zkstore_restore::{Restored, SkipReason, restore};

use super::draft::Draft;
use super::{Action, Step, folders};
use crate::epochs::Value;
use crate::inventory::Posing;
use crate::options::restoring;
use crate::startup::Startup;
use crate::{Code, Condition, Error, LogFile, Options, RepairOptions, Start};

/// Clears away all that `restored` has shown to be needless, and whatever else stops a server.
pub(super) fn around(
    draft: &mut Draft,
    restored: Restored,
    options: &RepairOptions,
) -> Result<(), Error> {
    let restored = missing_acls(draft, restored)?;
    let (present, report) = (restored.tree.zxid(), &restored.report);
    if report.base.is_none() {
        draft.put_snapshot(&restored, "a server needs one to start", false)?;
        folders::caution(draft);
    }
    if draft.inventory.logs.iter().any(|log| log.damaged_places() > 0) {
        draft.put_snapshot(&restored, "it makes the old damage irrelevant", false)?;
    }
    for log in draft.inventory.logs.clone() {
        if log.is_headerless() {
            draft.set_aside(&log.path, "it has no header, and so no transaction");
        } else if log.damaged_places() > 0 {
            drop_damage(draft, &log)?;
        }
    }
    let is_rejected = |path| {
        let mut skipped = report.skipped.iter().filter(|skipped| skipped.path == path);
        skipped.any(|skipped| matches!(skipped.reason, SkipReason::Unusable(_)))
    };
    for snapshot in &draft.inventory.snapshots.clone() {
        if !matches!(snapshot.condition, Condition::Sound(_))
            || is_rejected(snapshot.content.clone())
        {
            draft.set_aside(&snapshot.path, "it is unusable, and the state is restored without it");
        }
    }
    for stray in draft.inventory.strays.clone() {
        let misleads = !matches!(stray.posing, Posing::Nothing) && stray.path.is_file();
        if misleads && stray.last_zxid <= Some(present) {
            draft.set_aside(&stray.path, "a server would take it for data");
        }
    }
    epochs(draft, present, &options.server)?;
    bypass(draft, &restored, &options.server)
}

/// Keeps the valid records of a log whose damage holds nothing that is needed.
fn drop_damage(draft: &mut Draft, log: &LogFile) -> Result<(), Error> {
    let is_taken =
        |zxid| zxid != log.zxid && draft.inventory.logs.iter().any(|other| other.zxid == zxid);
    let Some(name) = log.runs.first().map(|run| run.first).filter(|&zxid| !is_taken(zxid)) else {
        draft.set_aside(&log.path, "it is damaged, and holds nothing that is needed");
        return Ok(());
    };
    let runs = log.runs.iter().map(|run| (log.content.clone(), run.bytes.clone()));
    let mut why =
        format!("keep its {} valid records; the rest holds nothing that is needed", log.records);
    if draft.put_log(name, &Vec::from_iter(runs))? != log.path {
        draft.remove(&log.path);
        why += &format!("; call it {}", FileName::Log(name));
    }
    draft.steps.push(Step::new(Action::DropDamage, &log.path, why));
    Ok(())
}

/// An older snapshot may have the ACLs that the newest lacks, or its logs may bring them.
fn missing_acls(draft: &mut Draft, restored: Restored) -> Result<Restored, Error> {
    if restored.tree.missing_acl_count() == 0 {
        return Ok(restored);
    }
    let state = |restored: &Restored| (restored.tree.zxid(), restored.tree.digest());
    let older = draft.inventory.sound_snapshots().rev().skip(1).find_map(|base| {
        let listing = draft.inventory.listing_with(|snapshot| snapshot.path == base.path);
        let other = restore(&listing, &restoring(draft.inventory.limits), &mut ()).ok()?;
        (other.tree.missing_acl_count() == 0 && state(&other) == state(&restored)).then_some(other)
    });
    let Some(older) = older else { return Ok(restored) };
    draft.put_snapshot(
        &older,
        "it has the missing ACLs, from an older snapshot and the logs",
        true,
    )?;
    Ok(older)
}

/// Raises the epochs as little as lets a member start: a higher one could win it an election.
fn epochs(draft: &mut Draft, last: Zxid, options: &Options) -> Result<(), Error> {
    let epochs = draft.inventory.epochs.clone();
    if options.judged().into_iter().all(|release| epochs.obstacles(release, last).is_empty()) {
        return Ok(());
    }
    let own = epochs.current.epoch().filter(|&epoch| epoch >= last.epoch());
    let current = own.or(epochs.pending.epoch()).unwrap_or(0).max(last.epoch());
    let accepted = epochs.accepted.epoch().unwrap_or(0).max(current);
    if epochs.accepted.value != Value::Epoch(accepted) {
        draft.put_epoch(EpochFile::Accepted, accepted)?;
    }
    if epochs.current.value != Value::Epoch(current) {
        draft.put_epoch(EpochFile::Current, current)?;
    }
    Ok(())
}

/// Gets a server past sound files that it cannot read, if a snapshot of the present does that.
fn bypass(draft: &mut Draft, restored: &Restored, options: &Options) -> Result<(), Error> {
    let failing = |draft: &Draft| {
        let run = |release| Startup::run(&draft.inventory, release, options.max_buffer);
        let mut startups = options.judged().into_iter().map(run);
        startups.find(|startup| startup.outcome(Some(restored.tree.zxid())) != Start::Right)
    };
    if failing(draft).is_none() {
        return Ok(());
    }
    let mut trial = draft.clone();
    trial.put_snapshot(restored, "a server can start from it, past what it cannot read", true)?;
    // A server reads the last log from its start, even if a snapshot covers all of it.
    while let Some(startup) = failing(&trial) {
        let first = startup.obstacles.first().filter(|first| first.code == Code::ServerFails);
        let is_log = |path: &_| trial.inventory.logs.iter().any(|log| log.path == *path);
        let Some(log) = first.and_then(|first| first.file.clone()).filter(is_log) else {
            return Ok(());
        };
        trial.set_aside(&log, "a server cannot read it, and the new snapshot covers it");
    }
    // A server that falls back on an older snapshot, or on none, has not been helped.
    let limit =
        options.judged().into_iter().map(|release| release.length_limit(options.max_buffer)).min();
    if trial.inventory.snapshots.last().is_some_and(|new| Some(new.longest) <= limit) {
        *draft = trial;
    }
    Ok(())
}
