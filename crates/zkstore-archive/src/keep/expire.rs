//! Deleting the history that no moment after the horizon needs.

use std::collections::BTreeMap;

use zkstore_format::Zxid;

use crate::branch::{Branch, BranchStep};
use crate::catalog::{ALL_EXPIRED, Catalog, TimelineObjects};
use crate::key::{Base, ObjectKey};
use crate::{Archive, Error, Position};

/// Returns how many objects it deleted.
pub(super) fn run(
    archive: &Archive,
    catalog: &Catalog,
    present: &Branch,
    horizon: Horizon,
) -> Result<usize, Error> {
    let (needs, mut deleted) = (needs(archive, catalog, present, horizon)?, 0);
    let rises = |base: &Base| {
        let own = &catalog.timelines[&base.timeline];
        own.floor() < Some(base.zxid)
            && own.bases.first().is_some_and(|oldest| oldest.zxid < base.zxid)
    };
    let is_dropped = |number: u32| !needs.oldest.contains_key(&number);
    if needs.bases.iter().any(rises) || catalog.living().any(is_dropped) {
        needs.bases.iter().try_for_each(|base| archive.prove(base).map(drop))?;
    }

    // The newest come first, so that a branch never leads into an ancestor which is gone.
    for (&number, own) in catalog.timelines.range(..=present.timeline).rev() {
        let floor = match needs.oldest.get(&number) {
            None => Some(ALL_EXPIRED),
            Some(Some(base))
                if rises(base) || has_dropped_parent(archive, number, &is_dropped)? =>
            {
                Some(base.zxid)
            }
            Some(_) => None,
        };
        // The floor comes first. So a reader never takes a deleted object for a missing one.
        if let Some(floor) = floor.filter(|&floor| Some(floor) > own.floor()) {
            archive.put(ObjectKey::Floor(number, floor), Vec::new())?;
        }
        let keys = expired_keys(number, own, floor.max(own.floor()));
        if !keys.is_empty() {
            archive.storage().delete(&keys)?;
            deleted += keys.len();
        }
    }
    Ok(deleted)
}

#[derive(Default)]
struct Needs {
    /// The base from which each branch restores the horizon.
    bases: Vec<Base>,
    /// For each timeline that is needed, the base before which nothing is. `None` if all of it is needed.
    oldest: BTreeMap<u32, Option<Base>>,
}

fn needs(
    archive: &Archive,
    catalog: &Catalog,
    present: &Branch,
    horizon: Horizon,
) -> Result<Needs, Error> {
    // The timelines before this one had been left by the time of the horizon.
    let current = horizon.zxid.map_or(0, |zxid| present.owner_of(zxid));
    let mut needs = Needs::default();
    for number in catalog.living().rev() {
        let branch = archive.branch(catalog, number)?;
        if number < current && ended_at(archive, catalog, &branch)? <= Some(horizon.time) {
            continue;
        }
        let zxid = match number == present.timeline {
            true => horizon.zxid,
            false => horizon.on_other_branch(branch.times()),
        };
        let base = zxid.and_then(|zxid| branch.base_for(zxid)).copied();
        needs.bases.extend(base.filter(|base| !needs.bases.contains(base)));
        for &(timeline, _) in &branch.lineage {
            let needed_from = base.filter(|base| base.timeline == timeline);
            let oldest = needs.oldest.entry(timeline).or_insert(needed_from);
            let zxid = |need: Option<Base>| need.map(|base| base.zxid);
            // `None` is the least, since it needs the most.
            if zxid(needed_from) < zxid(*oldest) {
                *oldest = needed_from;
            }
            if needed_from.is_some() {
                break;
            }
        }
    }
    Ok(needs)
}

/// A timeline may have been left because its last object is damaged. That must not keep it for ever.
fn ended_at(archive: &Archive, catalog: &Catalog, branch: &Branch) -> Result<Option<i64>, Error> {
    let tip = match archive.dated_tip(branch) {
        Err(Error::Damaged { .. }) => Position::untimed(branch.oldest),
        tip => tip?,
    };
    Ok(archive.last_time(catalog, branch, tip))
}

fn has_dropped_parent(
    archive: &Archive,
    number: u32,
    is_dropped: &impl Fn(u32) -> bool,
) -> Result<bool, Error> {
    Ok(archive.fork_of(number)?.is_some_and(|fork| is_dropped(fork.parent)))
}

fn expired_keys(number: u32, own: &TimelineObjects, floor: Option<Zxid>) -> Vec<String> {
    let Some(floor) = floor else { return Vec::new() };
    let steps = own.steps(ALL_EXPIRED);
    let leads_to_floor =
        steps.iter().filter_map(BranchStep::log).rfind(|log| log.after.zxid < floor);
    let kept_from =
        leads_to_floor.filter(|_| floor != ALL_EXPIRED).map_or(floor, |log| log.after.zxid);
    let logs = own.logs.iter().filter(|log| log.after.zxid < kept_from).map(ToString::to_string);
    let bases = own.bases.iter().filter(|base| base.zxid < floor).map(ToString::to_string);
    let starts = own.starts.iter().filter(|start| start.zxid < floor).map(ToString::to_string);
    let floors = own
        .floors
        .iter()
        .filter(|&&old| old < floor)
        .map(|&old| ObjectKey::Floor(number, old).to_string());
    let offered = own.offered.iter().map(|&base| (base, ObjectKey::Offered(base)));
    let accepted = own.accepted.iter().map(|&base| (base, ObjectKey::Accepted(base)));
    let marks = offered.chain(accepted).filter(|(base, _)| base.zxid < floor);
    let first = (floor == ALL_EXPIRED && own.has_first).then_some(ObjectKey::First(number));
    let marks = marks.map(|(_, key)| key).chain(first).map(|key| key.to_string());
    logs.chain(bases).chain(starts).chain(floors).chain(marks).collect()
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Horizon {
    /// The last transaction that is surely older than the period, if any is.
    pub(super) zxid: Option<Zxid>,
    /// What is stamped up to this time is older too, unless a longer pause follows it.
    pub(super) time: i64,
    /// The present, less the period.
    pub(super) nominal: i64,
}
