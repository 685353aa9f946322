//! What every command promises, whatever has happened to a directory.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use zkstore::backup::backup;
use zkstore::check::{self, Code, Inventory, RepairOptions};
use zkstore::fs::RealDisk;
use zkstore::retention::{self, Policy};
use zkstore_format::Zxid;
use zkstore_testkit::Scratch;

use super::blind_spots::BlindSpot;
use super::outcome::{Outcome, layout, restore, salvage};
use super::trial::Trial;

/// One trial in this many restores every zxid that `files` lists. The others take each range's ends
/// and a few zxids between them.
const EVERY_ZXID_IN: u64 = 100;

/// What the damaged directory gives before any command has changed it.
pub(super) struct Judge<'a> {
    trial: &'a Trial<'a>,
    dir: Scratch,
    exact: Result<Outcome, String>,
    salvaged: Result<Outcome, String>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(trial: &'a Trial<'a>) -> Result<Judge<'a>> {
        let dir = trial.files.write()?;
        Ok(Judge { trial, exact: restore(&dir, None), salvaged: salvage(&dir), dir })
    }

    /// How the restore went, for the table.
    pub(super) fn row(&self) -> &'static str {
        let kept = self.salvaged.as_ref().ok();
        if let Some(spot) = kept.and_then(|kept| BlindSpot::of(self.trial, kept.state)) {
            return spot.row();
        }
        match &self.exact {
            Err(_) => "`restore` gave an error",
            Ok(exact) if !self.trial.is_latest(exact.state) && !exact.warnings.is_empty() => {
                "`restore` gave an earlier or other state, and said so"
            }
            Ok(exact) if exact.warnings.is_empty() => "`restore` gave the state, with no warning",
            Ok(_) => "`restore` gave the state, with a warning",
        }
    }

    /// A failure names the promise that was broken.
    pub(super) fn check_all(&self) -> Vec<(&'static str, anyhow::Error)> {
        let checked = [
            ("restore", self.exact.as_ref().map_or(Ok(()), |exact| self.is_honest(exact))),
            ("salvage", self.salvage()),
            ("files", self.files()),
            ("backup", self.backup()),
            ("purge", self.purge()),
            ("compact", self.compact()),
            ("repair", self.repair(false)),
            ("repair --accept-loss", self.repair(true)),
        ];
        checked.into_iter().filter_map(|(name, result)| Some((name, result.err()?))).collect()
    }

    /// Whether it is a true state, or says that it may not be, or no reader could know.
    fn owns_up(&self, outcome: &Outcome) -> bool {
        let blind_spot = || BlindSpot::of(self.trial, outcome.state);
        outcome.is_doubted
            || self.trial.is_true(outcome.state)
            || blind_spot().is_some_and(|spot| !spot.calls_for_warning())
    }

    fn is_honest(&self, outcome: &Outcome) -> Result<()> {
        let shown = self.trial.shown;
        ensure!(self.owns_up(outcome), "untrue: {outcome:?}");
        ensure!(
            outcome.tells_of_more || outcome.state.zxid >= shown,
            "a file shows {shown}: {outcome:?}"
        );
        Ok(())
    }

    fn salvage(&self) -> Result<()> {
        let passes_for_true = |kept: &Outcome| {
            self.trial.is_true(kept.state) || BlindSpot::of(self.trial, kept.state).is_some()
        };
        let is_kept = self.salvaged.as_ref().is_ok_and(passes_for_true);
        ensure!(
            is_kept || !self.trial.holds_true_state(),
            "a true state exists: {:?}",
            self.salvaged
        );
        self.salvaged.as_ref().map_or(Ok(()), |kept| self.is_honest(kept))
    }

    fn files(&self) -> Result<()> {
        let rng = &mut Rng::with_seed(self.trial.seed);
        for range in Inventory::read(&layout(&self.dir), Default::default())?.restorable() {
            let (first, last) = range.into_inner();
            // Between two epochs, the range stands for the zxids that exist.
            let mut inside =
                Vec::from_iter(self.trial.cluster.after(first).take_while(|zxid| *zxid < last));
            if !restore(&self.dir, Some(last)).is_ok_and(|end| self.trial.is_true(end.state)) {
                inside.retain(|zxid| zxid.epoch() == first.epoch() && zxid.epoch() == last.epoch());
            }
            if !self.trial.seed.is_multiple_of(EVERY_ZXID_IN) {
                inside = rng.choose_multiple(inside, 3);
            }
            for zxid in [first, last].into_iter().chain(inside) {
                match restore(&self.dir, Some(zxid)) {
                    Ok(found) if self.owns_up(&found) => {}
                    other => bail!("{zxid} is listed in {first} to {last}: {other:?}"),
                }
            }
        }
        Ok(())
    }

    fn backup(&self) -> Result<()> {
        let parent = tempfile::tempdir()?;
        let new_dir = parent.path().join("backup");
        match (backup(&RealDisk, &layout(&self.dir), &new_dir, &Default::default()), &self.exact) {
            (Err(_), Err(_)) => Ok(()),
            (Ok(made), Ok(exact)) => {
                let skipped = made.skipped.iter().filter(|skipped| skipped.is_warning());
                let warnings = skipped
                    .map(ToString::to_string)
                    .chain(made.doubts.iter().map(ToString::to_string));
                let warnings = BTreeSet::from_iter(warnings);
                ensure!(
                    warnings == exact.warnings,
                    "it warns {warnings:?}, but restore: {exact:?}"
                );
                let copy = restore(&Scratch::copy_of(&new_dir), None);
                ensure!(
                    copy.as_ref().is_ok_and(|copy| copy.state == exact.state),
                    "the copy gives {copy:?}"
                );
                Ok(())
            }
            (made, exact) => bail!("it gives {:?}, but restore: {exact:?}", made.err()),
        }
    }

    fn purge(&self) -> Result<()> {
        let dir = self.trial.files.write()?;
        let Ok(plan) = retention::Plan::new(&layout(&dir), &Policy::default(), SystemTime::now())
        else {
            return Ok(());
        };
        if plan.deletions().next().is_none() {
            return Ok(());
        }
        plan.carry_out(&RealDisk)?;
        let after = self.is_no_worse(&dir)?;
        after.map_or(Ok(()), |after| self.is_honest(&after))
    }

    /// It deletes all the evidence, so it must refuse whenever a file shows more than the state has.
    fn compact(&self) -> Result<()> {
        let dir = self.trial.files.write()?;
        let Ok(plan) = check::Compaction::plan(&layout(&dir), &Default::default()) else {
            return Ok(());
        };
        let Ok(before) = &self.exact else { bail!("it has a plan, but restore: {:?}", self.exact) };
        ensure!(self.owns_up(before), "it keeps an untrue state: {before:?}");
        ensure!(
            before.state.zxid >= self.trial.shown,
            "a file shows {}: {before:?}",
            self.trial.shown
        );
        plan.apply(&RealDisk)?;
        let after = restore(&dir, None);
        ensure!(
            after.as_ref().is_ok_and(|after| after.state == before.state),
            "it leaves {after:?}"
        );
        Ok(())
    }

    fn repair(&self, accept_loss: bool) -> Result<()> {
        let (dir, options) =
            (self.trial.files.write()?, RepairOptions::default().accept_loss(accept_loss));
        let Ok(plan) = check::Plan::new(&layout(&dir), &options) else { return Ok(()) };
        let is_tried_elsewhere = accept_loss && plan.loss().is_none();
        if is_tried_elsewhere || plan.permitted().is_err() || plan.fits_in_place().is_err() {
            return Ok(());
        }
        let report = plan.apply(&RealDisk)?.report;
        let steps =
            Vec::from_iter(plan.steps().iter().map(|step| (step.action, step.file.file_name())));
        let Some(after) =
            self.is_no_worse(&dir).map_err(|error| error.context(format!("{steps:?}")))?
        else {
            bail!("nothing restores after {steps:?}");
        };
        let admits_untrue = plan.loss().is_some_and(|loss| !loss.is_true_state);
        ensure!(admits_untrue || self.owns_up(&after), "untrue after {steps:?}: {after:?}");
        let names_stray = report.errors().any(|finding| finding.code == Code::StrayNewer);
        let tells_of_more = plan.loss().is_some() || names_stray || after.is_doubted;
        let shown = self.trial.shown;
        ensure!(
            tells_of_more || after.state.zxid >= shown,
            "no loss of {shown} is told: {steps:?} {after:?}"
        );
        let bound = plan
            .loss()
            .filter(|loss| loss.is_extent_known && !names_stray)
            .map(|loss| loss.last_known);
        ensure!(
            bound.is_none_or(|bound| bound >= shown),
            "the loss ends at {bound:?}, but a file shows {shown}"
        );
        let again = check::Plan::new(&layout(&dir), &options)?;
        ensure!(again.steps().is_empty(), "after {steps:?}, a second one does {:?}", again.steps());
        Ok(())
    }

    /// Gives the exact restore of `dir`, if there is one.
    fn is_no_worse(&self, dir: &Scratch) -> Result<Option<Outcome>> {
        let worth = |outcome: &Result<Outcome, String>| -> Option<Zxid> {
            let state = outcome.as_ref().ok()?.state;
            self.trial.is_true(state).then(|| self.trial.cluster.last_up_to(state.zxid))
        };
        let (exact, salvaged) = (restore(dir, None), salvage(dir));
        ensure!(
            worth(&exact) >= worth(&self.exact),
            "restore gave {:?}, and now {exact:?}",
            self.exact
        );
        // A foreign snapshot may come to the front, but then the true state must still be there.
        let is_hidden =
            salvaged.as_ref().is_ok_and(|kept| BlindSpot::of(self.trial, kept.state).is_some());
        let salvaged = if is_hidden { restore(dir, worth(&self.salvaged)) } else { salvaged };
        ensure!(
            worth(&salvaged) >= worth(&self.salvaged),
            "salvage gave {:?}, and now {salvaged:?}",
            self.salvaged
        );
        Ok(exact.ok())
    }
}
