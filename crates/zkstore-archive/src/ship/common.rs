//! The last point that a directory and a branch have in common.

use zkstore_format::Zxid;
use zkstore_log::fingerprint;
use zkstore_tree::{Selection, View};

use crate::branch::{Branch, BranchStep};
use crate::key::{LogObject, RunStart};
use crate::local::Local;
use crate::{Archive, Error};

/// One state, under the zxid that each side has for it. The two differ only at the start of an epoch.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Common {
    pub(crate) theirs: Zxid,
    pub(crate) ours: Zxid,
}

#[derive(Debug, Default)]
pub(crate) struct Comparison {
    pub(crate) common: Option<Common>,
    /// The log that showed it, if one did.
    pub(crate) log: Option<LogObject>,
    /// Whether the two have different transactions under some later zxid.
    pub(crate) is_contradicted: bool,
}

/// It reads the branch backwards, so it usually downloads one log.
pub(crate) fn find(archive: &Archive, branch: &Branch, local: &Local) -> Result<Comparison, Error> {
    let mut comparison = Comparison::default();
    let Some((earliest, latest)) = local.earliest().zip(local.latest()) else {
        return Ok(comparison);
    };
    for (index, step) in branch.steps.iter().enumerate().rev() {
        let begins = step.position().zxid;
        match step {
            BranchStep::Log { log, until } if begins < latest => {
                compare_log(archive, (log, *until), local, &mut comparison)?;
                if begins < earliest && comparison.common.is_none() {
                    break;
                }
            }
            BranchStep::Start(start)
                if begins >= earliest && (begins <= latest || !begins.is_transaction()) =>
            {
                let tip = archive.end_of_steps(&branch.steps[..=index])?;
                // A log that runs past it tells more.
                if tip.is_some_and(|tip| tip.zxid == begins) {
                    comparison.common = compare_start(archive, branch, start, local)?;
                }
            }
            _ => {}
        }
        if comparison.common.is_some() {
            break;
        }
    }
    Ok(comparison)
}

/// The directory's zxid for the state at the end of these steps, if it has that state.
pub(crate) fn shared_end(
    archive: &Archive,
    branch: &Branch,
    steps: &[BranchStep],
    local: &Local,
) -> Result<Option<Zxid>, Error> {
    match steps.last() {
        Some(BranchStep::Log { log, until }) => {
            let mut comparison = Comparison::default();
            let last = compare_log(archive, (log, *until), local, &mut comparison)?;
            Ok(comparison.common.map(|common| common.ours).filter(|&ours| ours == last))
        }
        Some(BranchStep::Start(start)) => {
            Ok(compare_start(archive, branch, start, local)?.map(|common| common.ours))
        }
        None => Ok(None),
    }
}

/// Whether the directory has the first transaction of this log, and so the history before it too.
pub(crate) fn has_first_of(
    archive: &Archive,
    log: &LogObject,
    local: &Local,
) -> Result<bool, Error> {
    let theirs = fingerprints(archive, log, Zxid(u64::MAX))?;
    Ok(theirs.first().is_some_and(|&first| local.fingerprints(log.after.zxid, first.0) == [first]))
}

fn fingerprints(
    archive: &Archive,
    log: &LogObject,
    until: Zxid,
) -> Result<Vec<(Zxid, u64)>, Error> {
    let (mut found, mut scratch) = (Vec::new(), Vec::new());
    archive.unpack(log, |header, payload| {
        found.extend(
            (header.zxid <= until).then(|| (header.zxid, fingerprint(payload, &mut scratch))),
        );
        Ok(())
    })?;
    Ok(found)
}

/// Returns the last of its transactions that counts.
fn compare_log(
    archive: &Archive,
    (log, until): (&LogObject, Zxid),
    local: &Local,
    comparison: &mut Comparison,
) -> Result<Zxid, Error> {
    let theirs = fingerprints(archive, log, until)?;
    let last = theirs.last().map_or(log.after.zxid, |&(zxid, _)| zxid);
    let mut first_difference = None;
    for (zxid, ours) in local.fingerprints(log.after.zxid, last) {
        let Ok(index) = theirs.binary_search_by_key(&zxid, |&(zxid, _)| zxid) else { continue };
        match (theirs[index].1 == ours, first_difference) {
            // No fork looks like this. One side was changed afterwards.
            (true, Some(differs)) => return Err(Error::Disagrees(Zxid::previous(differs))),
            (true, None) => {
                (comparison.common, comparison.log) =
                    (Some(Common { theirs: zxid, ours: zxid }), Some(*log))
            }
            (false, _) => first_difference = first_difference.or(Some(zxid)),
        }
    }
    comparison.is_contradicted |= first_difference.is_some();
    Ok(last)
}

fn compare_start(
    archive: &Archive,
    branch: &Branch,
    start: &RunStart,
    local: &Local,
) -> Result<Option<Common>, Error> {
    let ours = local.latest_up_to(start.zxid).or((start.zxid == Zxid::ZERO).then_some(Zxid::ZERO));
    let ours = ours.filter(|&ours| ours == start.zxid || !start.zxid.is_transaction());
    let Some(state) = ours.and_then(|ours| local.state_at(ours).ok()) else { return Ok(None) };
    let is_all_there_is = branch
        .steps
        .last()
        .is_some_and(|last| last.position().zxid == start.zxid && last.log().is_none());
    if is_untouched(&state.tree) && !is_all_there_is {
        return Ok(None);
    }
    let theirs = archive.state_holding(branch, start.zxid, Selection::default())?;
    let is_same = state.tree.has_same_data(&theirs.tree);
    Ok(is_same.then(|| Common { theirs: start.zxid, ours: state.tree.zxid() }))
}

/// Every cluster starts with such a tree, so sharing it shows nothing.
pub(crate) fn is_untouched(tree: &View) -> bool {
    let root = tree.root().stat();
    (root.pzxid, root.mzxid) == (Zxid::ZERO, Zxid::ZERO)
}
