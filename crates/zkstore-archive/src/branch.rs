//! One course of history through the timelines, worked out from the names of objects alone.

use std::cmp::Reverse;

use zkstore_format::Zxid;

use crate::catalog::{Catalog, TimelineObjects};
use crate::key::{Base, LogObject, ObjectKey, RunStart};
use crate::position::Fork;
use crate::{Archive, Error, Position};

/// A timeline, and its ancestors up to each fork.
#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) timeline: u32,
    /// Oldest first. Neighbours may overlap, and then have the same transactions.
    pub(crate) steps: Vec<BranchStep>,
    /// Oldest first.
    pub(crate) bases: Vec<Base>,
    /// The zxid of its first state, where a base must be.
    pub(crate) oldest: Zxid,
    /// Whether what came before that has expired.
    pub(crate) has_floor: bool,
    /// The latest zxid that a sign of life names.
    pub(crate) signed_up_to: Zxid,
    /// Each timeline that it passes through, newest first, with its fork.
    pub(crate) lineage: Vec<(u32, Option<Fork>)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum BranchStep {
    /// The transactions of a log count only `until` a fork, or until the next log.
    Log {
        log: LogObject,
        until: Zxid,
    },
    Start(RunStart),
}

impl BranchStep {
    /// Where it begins.
    pub(crate) fn position(&self) -> Position {
        match self {
            BranchStep::Log { log, .. } => log.after,
            BranchStep::Start(start) => Position::untimed(start.zxid),
        }
    }

    pub(crate) fn log(&self) -> Option<&LogObject> {
        if let BranchStep::Log { log, .. } = self { Some(log) } else { None }
    }

    pub(crate) fn timeline(&self) -> u32 {
        match self {
            BranchStep::Log { log, .. } => log.timeline,
            BranchStep::Start(start) => start.timeline,
        }
    }
}

impl TimelineObjects {
    /// The logs that no merged one replaces.
    pub(crate) fn chain(&self) -> Vec<LogObject> {
        let mut logs = self.logs.clone();
        logs.sort_by_key(|log| (log.after.zxid, Reverse((log.last, log.level))));
        let (mut chain, mut covered) = (Vec::new(), Zxid::ZERO);
        for (index, log) in logs.iter().enumerate() {
            let is_replaced = match log.last {
                Some(last) => last <= covered,
                // Its name does not say where it ends. That is no later than where the next one begins.
                None => {
                    log.after.zxid < covered
                        && logs.get(index + 1).is_none_or(|next| next.after.zxid <= covered)
                }
            };
            if !is_replaced {
                chain.push(*log);
                covered = covered.max(log.last.unwrap_or_default());
            }
        }
        chain
    }

    /// The chain and the starts, without what has expired. The log that leads to the floor stays,
    /// since it tells the time of that state.
    pub(crate) fn steps(&self, until: Zxid) -> Vec<BranchStep> {
        let chain = self.chain();
        let logs = chain.iter().enumerate().filter(|(_, log)| log.after.zxid < until);
        // A late writer may take the key of a deleted log, and run past the next with a dropped tail.
        let logs = logs.map(|(index, &log)| {
            let next = chain.get(index + 1).map(|next| next.after.zxid);
            let next = next.filter(|&next| log.last.is_none() && next > log.after.zxid);
            BranchStep::Log { log, until: next.map_or(until, |next| next.min(until)) }
        });
        let starts =
            self.starts.iter().filter(|start| start.zxid <= until).copied().map(BranchStep::Start);
        let mut steps: Vec<BranchStep> = starts.chain(logs).collect();
        steps.sort_by_key(|step| step.position().zxid);
        let floor = self.floor().unwrap_or_default();
        let below = steps.partition_point(|step| step.position().zxid < floor);
        let leads_to_floor = steps[..below].iter().rposition(|step| step.log().is_some());
        let mut kept = steps.split_off(below);
        kept.splice(..0, leads_to_floor.map(|index| steps[index]));
        kept
    }
}

impl Archive {
    /// That of the timeline which the URL names, or of the present one.
    pub(crate) fn chosen_branch(&self, catalog: &Catalog) -> Result<Branch, Error> {
        let Some(present) = catalog.present() else {
            return Err(Error::NotAnArchive("nothing has been archived at this URL".into()));
        };
        let timeline = self.named_timeline().unwrap_or(present);
        if !catalog.living().any(|living| living == timeline) {
            return Err(Error::NotThere(format!(
                "the archive has no timeline {timeline}, or it has expired"
            )));
        }
        self.branch(catalog, timeline)
    }

    pub(crate) fn present_branch(&self, catalog: &Catalog) -> Result<Option<Branch>, Error> {
        catalog.present().map(|timeline| self.branch(catalog, timeline)).transpose()
    }

    pub(crate) fn branch(&self, catalog: &Catalog, timeline: u32) -> Result<Branch, Error> {
        let mut branch = Branch {
            timeline,
            steps: Vec::new(),
            bases: Vec::new(),
            oldest: Zxid::ZERO,
            has_floor: false,
            signed_up_to: Zxid::ZERO,
            lineage: Vec::new(),
        };
        let (mut next, mut until) = (Some(timeline), Zxid(u64::MAX));
        while let Some(number) = next {
            let missing = || Error::Missing(ObjectKey::About(number).to_string());
            let own = catalog.timelines.get(&number).ok_or_else(missing)?;
            let floor = own.floor().unwrap_or_default();
            if floor > until {
                break;
            }
            let fork = self.fork_of(number)?;
            let is_wanted = |base: &&Base| (floor..=until).contains(&base.zxid);
            branch.bases.splice(..0, own.sound_bases().filter(is_wanted).copied());
            // Nothing is missing between a parent's gap and a fork that lies in it.
            if let Some(BranchStep::Start(start)) = branch.steps.first_mut()
                && let Some(gap) = own.gap_around(until).filter(|_| start.is_gap)
            {
                start.after = gap.after;
            }
            branch.steps.splice(..0, own.steps(until));
            branch.has_floor = own.floor().is_some();
            if let Some((sign, _)) = own.signs.last().filter(|_| number == timeline) {
                branch.signed_up_to = sign.zxid;
            }
            let first = own.floor().or(branch.steps.first().map(|step| step.position().zxid));
            branch.oldest = first.unwrap_or(branch.oldest);
            branch.lineage.push((number, fork));
            next = fork.filter(|_| own.floor().is_none()).map(|fork| fork.parent);
            until = fork.map_or(until, |fork| fork.zxid.min(until));
        }
        Ok(branch)
    }
}

impl TimelineObjects {
    /// A base counts once history reaches it, unless it was offered for a claim that has not won.
    fn sound_bases(&self) -> impl Iterator<Item = &Base> {
        let logs = self.logs.iter().map(|log| log.listed_end().unwrap_or(log.after.zxid));
        let reached =
            logs.chain(self.starts.iter().map(|start| start.zxid)).max().max(self.floor());
        let has = |marks: &[Base], base: &Base| marks.iter().any(|mark| mark.is(base));
        self.bases.iter().filter(move |base| {
            Some(base.zxid) <= reached && (has(&self.accepted, base) || !has(&self.offered, base))
        })
    }

    fn gap_around(&self, zxid: Zxid) -> Option<&RunStart> {
        self.starts
            .iter()
            .find(|start| start.after <= Some(zxid) && start.after.is_some() && zxid < start.zxid)
    }
}

impl Branch {
    /// For a new timeline that leaves it after `zxid`.
    pub(crate) fn fork_at(&self, zxid: Zxid) -> Fork {
        let has_it = |&&(number, fork): &&(u32, Option<Fork>)| {
            fork.is_none_or(|fork| fork.zxid < zxid)
                || self.bases.iter().any(|base| base.timeline == number && base.zxid <= zxid)
        };
        let owner = self.lineage.iter().find(has_it).or(self.lineage.last());
        Fork { parent: owner.map_or(self.timeline, |&(number, _)| number), zxid }
    }

    pub(crate) fn starts(&self) -> impl DoubleEndedIterator<Item = &RunStart> {
        self.steps
            .iter()
            .filter_map(|step| if let BranchStep::Start(start) = step { Some(start) } else { None })
    }

    /// The oldest timeline that it passes through.
    pub(crate) fn root(&self) -> u32 {
        self.lineage.last().map_or(self.timeline, |&(number, _)| number)
    }

    /// The timeline that has, or should have, this transaction.
    pub(crate) fn owner_of(&self, zxid: Zxid) -> u32 {
        let owner = self.lineage.iter().find(|(_, fork)| fork.is_none_or(|fork| fork.zxid < zxid));
        owner.map_or(self.root(), |&(number, _)| number)
    }

    /// From the log that has the transaction after `zxid`, or from the last one before a gap.
    pub(crate) fn steps_after(&self, zxid: Zxid) -> &[BranchStep] {
        let has_it = |step: &BranchStep| step.position().zxid <= zxid && step.log().is_some();
        &self.steps[self.steps.iter().rposition(has_it).unwrap_or(0)..]
    }

    pub(crate) fn base_for(&self, zxid: Zxid) -> Option<&Base> {
        self.bases.iter().rfind(|base| base.zxid <= zxid)
    }
}
