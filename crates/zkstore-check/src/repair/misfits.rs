//! Files that lead a restore astray, though nothing is lost.

use zkstore_format::{FileHeader, FileName, Zxid};
use zkstore_restore::ErrorKind;

use super::draft::Draft;
use super::proof::{Proof, prove};
use super::{Action, Step};
use crate::{Error, LogFile};

/// Names decide which files a restore reads, so they are put right before anything else.
pub(super) fn misnamed(draft: &mut Draft) -> Result<(), Error> {
    for log in draft.inventory.logs.clone() {
        if let Some(zxid) = log.right_name() {
            misnamed_log(draft, &log, zxid)?;
        }
    }
    if draft.inventory.snapshots.iter().any(|snapshot| snapshot.is_misnamed) {
        let mut trial = draft.clone();
        for snapshot in draft.inventory.snapshots.iter().filter(|snapshot| snapshot.is_misnamed) {
            trial.set_aside(&snapshot.path, "it is named after a zxid that it does not reach");
        }
        if trial.restore().is_ok() {
            *draft = trial;
        }
    }
    Ok(())
}

/// Renames a log if it belongs to this history, or sets it aside if history is whole without it.
fn misnamed_log(draft: &mut Draft, log: &LogFile, zxid: Zxid) -> Result<(), Error> {
    let is_in_place = draft.inventory.out_of_place().all(|other| other.path != log.path);
    let others = || draft.inventory.logs.iter().filter(|other| other.path != log.path);
    let carries_on = others().flat_map(|other| &other.runs).any(|run| run.last.next() == zxid);
    let mut trial = draft.clone();
    if others().all(|other| other.zxid != zxid) {
        trial.put_log(zxid, &[(log.content.clone(), FileHeader::LEN as u64..log.size)])?;
        trial.remove(&log.path);
        let why = format!("call it {}, after its first transaction", FileName::Log(zxid));
        trial.steps.push(Step::new(Action::Rename, &log.path, why));
        if is_in_place || carries_on || matches!(prove(&trial.inventory, zxid), Proof::Matches(_)) {
            *draft = trial;
            return Ok(());
        }
        trial = draft.clone();
    }
    let why =
        format!("its {} transaction(s), from {zxid}, have no place in this history", log.records);
    trial.set_aside(&log.path, why);
    let last = log.last_zxid().unwrap_or(zxid);
    // Later transactions of the same epoch are ours, however they came to be cut off.
    let is_needless = |present: Zxid| last <= present || zxid.epoch() != present.epoch();
    if !is_in_place && trial.restore().is_ok_and(|restored| is_needless(restored.tree.zxid())) {
        *draft = trial;
    }
    Ok(())
}

/// An empty log before a new epoch may have been emptied, unless the next digest shows otherwise.
pub(super) fn empty_logs_between_epochs(draft: &mut Draft) {
    let logs = draft.inventory.logs.clone();
    for pair in logs.windows(2).filter(|pair| pair[0].is_headerless()) {
        let mut trial = draft.clone();
        trial.set_aside(
            &pair[0].path,
            "it has no header, and the next digest shows nothing missing",
        );
        if pair[1].zxid.epoch() > pair[0].zxid.epoch()
            && matches!(prove(&trial.inventory, pair[1].zxid), Proof::Matches(_))
        {
            *draft = trial;
        }
    }
}

/// A sealed snapshot may still hold a wrong tree. It does if the digests that fail from it hold
/// from an older one.
pub(super) fn wrong_snapshots(draft: &mut Draft) {
    /// Each costs a restore.
    const MOST_TRIED: usize = 3;
    let newest = draft.inventory.sound_snapshots().next_back().map(|snapshot| snapshot.reach());
    let mut trial = draft.clone();
    let suspects =
        Vec::from_iter(draft.inventory.sound_snapshots().rev().take(MOST_TRIED).cloned());
    for snapshot in suspects {
        trial.set_aside(&snapshot.path, "the logs' digests fail from it, and hold without it");
        match trial.restore() {
            Ok(restored) if Some(restored.tree.zxid()) >= newest => {
                *draft = trial;
                return;
            }
            Err(error) if matches!(error.kind, ErrorKind::DigestMismatch(_)) => {}
            _ => return,
        }
    }
}
