//! The true states that the logs lead to from each snapshot.

use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};
use zkstore_history::{Fit, History};
use zkstore_tree::Selection;

use crate::base::{load_and_compare, objection};
use crate::fresh::fresh_base;
use crate::proof::{Proof, is_near};
use crate::replay::replay;
use crate::{Options, Recovery, doubts};

/// The ranges of zxids whose states can be restored, oldest first. A range that spans epochs stands for
/// the transactions that the logs have in it.
///
/// It replays the whole history, since only that shows where a digest fails. Of the options, only
/// those about reading count.
pub fn restorable(listing: &Listing, options: &Options) -> Vec<RangeInclusive<Zxid>> {
    let options = &options.at(None).recovery(Recovery::TolerateTornTail).trust_empty(false);
    let history = History::new(listing, options.read);
    let has_first_snapshot =
        listing.snapshots.first().is_some_and(|first| first.zxid == Zxid::ZERO);
    let mut bases: Vec<Option<&DataFile>> = listing.snapshots.iter().map(Some).collect();
    bases.insert(usize::from(has_first_snapshot), None);

    let mut ranges: Vec<RangeInclusive<Zxid>> = Vec::new();
    for base in bases {
        let name = base.map_or(Zxid::ZERO, |snapshot| snapshot.zxid);
        if !ranges.iter().any(|range| range.contains(&name) && name < *range.end()) {
            ranges.extend(
                Extent::furthest(base, &history, options).iter().flat_map(Extent::unbroken_ranges),
            );
        }
    }
    ranges.sort_by_key(|range| *range.start());
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start() <= earlier.end();
        if overlaps {
            *earlier = *earlier.start()..=*earlier.end().max(later.end());
        }
        overlaps
    });
    ranges
}

/// The states that replay passes through from one base.
pub(crate) struct Extent {
    pub(crate) zxids: RangeInclusive<Zxid>,
    /// Whether nothing suggests that they are of another history.
    pub(crate) is_sure: bool,
    proof: Proof,
}

impl Extent {
    /// From a snapshot, or with `None` from the empty tree, up to the options' target.
    pub(crate) fn of(
        base: Option<&DataFile>,
        history: &History,
        options: &Options,
    ) -> Option<Extent> {
        let (mut restored, fit, start) = match base {
            Some(snapshot) => {
                let (restored, fit) =
                    load_and_compare(snapshot, history, options, &mut Selection::default()).ok()?;
                let reach = restored.report.reach();
                (restored, fit, reach)
            }
            None => {
                let (restored, _) = fresh_base(history, &options.trust_empty(false)).ok()?;
                (restored, Fit::Unknown, history.first_logged()?.zxid)
            }
        };
        let (proof, _) =
            replay(&mut restored.tree, &mut restored.report, history, options, &mut ());
        let is_refused = base.is_some_and(|snapshot| objection(&snapshot.path, &fit).is_some());
        if fit == Fit::Misnamed || (is_refused && !proof.confirms_base) {
            return None;
        }
        let is_sure = match fit {
            _ if doubts::about_start(&restored, history).is_some() => false,
            Fit::Replaces { is_related, .. } => {
                is_related && (proof.confirms_base || proof.failed_at.is_none())
            }
            Fit::Digest | Fit::Changes => true,
            Fit::Unproven => proof.confirms_base,
            _ => proof.confirms_base || proof.failed_at.is_none() || start == Zxid::ZERO,
        };
        let bound = restored.report.base.and_then(|base| history.upper_bound(&base.summary));
        let start = start.max(proof.last_ahead.min(bound.unwrap_or_default()));
        Some(Extent { zxids: start..=proof.holds_until, is_sure, proof })
    }

    /// Its last zxid, or that before an unproven change of epoch which nothing has tested yet.
    pub(crate) fn sure_end(&self) -> Zxid {
        let (start, end) = (*self.zxids.start(), *self.zxids.end());
        let change = self.proof.unproven_changes.iter().rfind(|change| change.first <= end);
        let untested = change.filter(|change| {
            change.last >= start && is_near(change.last, end) && change.first.epoch() == end.epoch()
        });
        untested.map_or(end, |change| change.last)
    }

    /// An epoch that is not proven whole may have had more zxids, and those must not seem to be listed.
    fn unbroken_ranges(&self) -> Vec<RangeInclusive<Zxid>> {
        let (mut start, mut ranges) = (*self.zxids.start(), Vec::new());
        for change in &self.proof.unproven_changes {
            if self.zxids.contains(&change.last) && self.zxids.contains(&change.first) {
                ranges.push(start..=change.last);
                start = change.first;
            }
        }
        ranges.push(start..=*self.zxids.end());
        ranges
    }

    /// Like [`Extent::of`], by whichever reading of the logs leads furthest. It is never empty.
    fn furthest(base: Option<&DataFile>, history: &History, options: &Options) -> Option<Extent> {
        let mut best = Extent::of(base, history, options)?;
        for choices in best.proof.alternatives(history) {
            let other = Extent::of(base, &history.with(choices), options);
            best = other
                .filter(|other| other.proof.holds_until > best.proof.holds_until)
                .unwrap_or(best);
        }
        Some(best).filter(|best| best.is_sure && !best.zxids.is_empty())
    }
}
