//! Files that lead a restore astray, though nothing is lost.

use zkstore_format::{FileName, Zxid};
use zkstore_history::{Exclusion, LogFile};
use zkstore_restore::Restored;

use crate::proof::{DigestProof, prove};
use crate::rehearsal::Rehearsal;
use crate::{Action, Error, Step};

/// A restore takes a snapshot's name as proof that history came so far. It is no proof if the snapshot
/// is known not to reach it.
pub(crate) fn misnamed_snapshots(rehearsal: &mut Rehearsal, error: &zkstore_restore::Error) {
    let misnamed = error.skipped.iter().filter(|skipped| skipped.is_misnamed());
    let by_logs = Vec::from_iter(misnamed.map(|skipped| &skipped.path));
    let mut trial = rehearsal.clone();
    for snapshot in rehearsal.survey().snapshots() {
        if snapshot.is_misnamed || by_logs.contains(&&snapshot.path) {
            trial.set_aside(&snapshot.path, "it is named after a zxid that it does not reach");
        }
    }
    // What such a snapshot holds is evidence all the same.
    let loses_nothing =
        |restored: Restored| rehearsal.directory().later_in_snapshots(&restored).is_none();
    if trial.steps.len() > rehearsal.steps.len() && trial.restore().is_ok_and(loses_nothing) {
        *rehearsal = trial;
    }
}

/// Gives their exact names to the logs that a restore leaves out for their names alone, if they are
/// shown to belong: strays that fill a hole, and misnamed logs that a digest confirms.
///
/// If there is any to try, it drops the restore that is `at_hand`.
pub(crate) fn overlooked_logs(
    rehearsal: &mut Rehearsal,
    at_hand: &mut Option<Restored>,
) -> Result<(), Error> {
    let left_out = rehearsal.survey().history().left_out();
    let unknown = left_out.iter().filter(|records| records.reason == Exclusion::UnknownEpoch);
    for log in Vec::from_iter(unknown.map(|records| rehearsal.survey().logs()[records.log].clone()))
    {
        *at_hand = None;
        if let Some((trial, name)) = renamed(rehearsal, &log)?
            && matches!(prove(trial.directory(), name), DigestProof::Matches(_))
        {
            *rehearsal = trial;
        }
    }
    let last_good = |rehearsal: &Rehearsal| {
        rehearsal.restore().map_or_else(|error| Some(error.last_good), |_| None)
    };
    let strays = rehearsal.survey().strays().iter().filter_map(|stray| stray.log.clone());
    let mut strays = Vec::from_iter(strays.filter(|log| log.records > 0));
    strays.sort_by_key(LogFile::last_zxid);
    for log in strays.into_iter().filter(|log| !log.is_compressed()) {
        *at_hand = None;
        let Some(before) = last_good(rehearsal) else { break };
        if let Some((trial, _)) = renamed(rehearsal, &log)?
            && trial.survey().history().left_out().len()
                == rehearsal.survey().history().left_out().len()
            && last_good(&trial).is_none_or(|after| after > before && before.is_some())
            && trial.restore().map_or(true, |restored| restored.report.doubts().next().is_none())
        {
            *rehearsal = trial;
        }
    }
    Ok(())
}

/// The rehearsal with `log` under the name of its first transaction, if that name is free.
fn renamed(rehearsal: &Rehearsal, log: &LogFile) -> Result<Option<(Rehearsal, Zxid)>, Error> {
    let is_free = |name: &Zxid| rehearsal.survey().logs().iter().all(|other| other.zxid != *name);
    let Some(name) = log.runs.first().map(|run| run.first).filter(is_free) else { return Ok(None) };
    let mut trial = rehearsal.clone();
    trial.copy_log(log, name)?;
    trial.remove(&log.path);
    let why = format!("call it {}, after its first transaction", FileName::Log(name));
    trial.steps.push(Step::new(Action::Rename, &log.path, why));
    Ok(Some((trial, name)))
}

/// An empty log before a new epoch may have been emptied, unless the next digest shows otherwise.
pub(crate) fn empty_logs_between_epochs(rehearsal: &mut Rehearsal) {
    let logs = rehearsal.survey().logs().to_vec();
    for pair in logs.windows(2).filter(|pair| pair[0].is_headerless()) {
        let mut trial = rehearsal.clone();
        trial.set_aside(
            &pair[0].path,
            "it has no header, and the next digest shows nothing missing",
        );
        if pair[1].zxid.epoch() > pair[0].zxid.epoch()
            && pair[1].zxid.counter() == 1
            && matches!(prove(trial.directory(), pair[1].zxid), DigestProof::Matches(_))
        {
            *rehearsal = trial;
        }
    }
}
