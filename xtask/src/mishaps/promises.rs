//! What every command promises, whatever has happened to a directory.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail, ensure};
use fastrand::Rng;
use zkstore::Store;

use zkstore::backup::backup;
use zkstore::check::Code;
use zkstore::fs::{Destination, RealDisk};
use zkstore::repair::{self, Compaction, Plan, RepairOptions};
use zkstore::restore::Certainty;
use zkstore::retention::{self, Policy};
use zkstore_format::Zxid;
use zkstore_testkit::Scratch;

use super::agreement::Listed;
use super::blind_spots::BlindSpot;
use super::outcome::{Outcome, both_loads_agree, layout, restore, restore_anyway, salvage};
use super::trial::Trial;

/// One trial in this many restores every zxid that `files` lists. The others take each range's ends
/// and a few zxids between them.
const EVERY_ZXID_IN: u64 = 100;

/// The rows of the table that have a floor or a ceiling.
pub(super) mod rows {
    pub(crate) const RESTORED: [&str; 2] =
        ["`restore` gave the state, with no warning", "`restore` gave the state, with a warning"];
    pub(crate) const REFUSED_THOUGH_RIGHT: &str = "`restore` refused the right state";
    pub(crate) const FAILED_THOUGH_WHOLE: &str =
        "`restore` met damage or a gap, though some of the files make up the state";
    pub(crate) const DISAGREED: &str =
        "of all these, another cluster's file made the commands disagree";
    pub(crate) const NOT_ARCHIVED: &str =
        "of all these, `archive` stopped at a bad snapshot that `restore` goes around";
    pub(crate) const LISTED_IN_DOUBT: &str =
        "of all these, `files` listed a zxid that takes `--best-effort`";
    pub(crate) const NOT_COMPACTED: &str = "of all these, `compact` refused a state that restores";
}

/// What the damaged directory gives before any command has changed it.
pub(super) struct Judge<'a> {
    trial: &'a Trial<'a>,
    dir: Scratch,
    exact: Result<Outcome, String>,
    salvaged: Result<Outcome, String>,
    /// The rows that the trial counts in, besides that of its restore.
    remarks: RefCell<BTreeSet<&'static str>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(trial: &'a Trial<'a>) -> Result<Judge<'a>> {
        let dir = trial.files.write()?;
        Ok(Judge {
            trial,
            exact: restore(&dir, None),
            salvaged: salvage(&dir),
            dir,
            remarks: RefCell::default(),
        })
    }

    /// What happened, for the table. It is complete once all promises were checked.
    pub(super) fn rows(&self) -> Vec<&'static str> {
        self.remarks.borrow().iter().copied().chain([self.row()]).collect()
    }

    fn remark(&self, row: &'static str) {
        self.remarks.borrow_mut().insert(row);
    }

    fn row(&self) -> &'static str {
        let Ok(exact) = &self.exact else {
            return match restore_anyway(&self.dir, None) {
                Ok(refused) if self.trial.is_latest(refused.state) => rows::REFUSED_THOUGH_RIGHT,
                Ok(_) => "`restore` refused an earlier or untrue state",
                Err(_) if self.trial.holds_latest_state() => rows::FAILED_THOUGH_WHOLE,
                Err(_) => "`restore` met damage or a gap",
            };
        };
        match BlindSpot::of(self.trial, exact.state) {
            Some(spot) => spot.row(),
            None if exact.warnings.is_empty() => rows::RESTORED[0],
            None => rows::RESTORED[1],
        }
    }

    /// A failure names the promise that was broken.
    pub(super) fn check_all(&self) -> Vec<(&'static str, anyhow::Error)> {
        let listed = match Listed::read(&self.dir) {
            Ok(listed) => listed,
            Err(error) => return vec![("files", error)],
        };
        if listed.has_seams() {
            self.remark("of all these, the commands had a gap or an unproven epoch to agree on");
        }
        let latest = self.exact.as_ref().ok().map(|exact| exact.state.zxid);
        let archived = listed.archive(latest).map(|is_stopped| {
            if is_stopped {
                self.remark(rows::NOT_ARCHIVED)
            }
        });
        let mut agreed = vec![
            ("the gaps of files", listed.files()),
            ("the gaps of log", listed.log()),
            ("the gaps of check", listed.check()),
            ("the gaps of restore", listed.restore()),
            ("the gaps of purge", listed.purge()),
            ("archive", archived),
        ];
        // Another cluster's file makes two histories, and a command that reads fewer files may see only one.
        if self.trial.has_foreign_files() && agreed.iter().any(|(_, result)| result.is_err()) {
            self.remark(rows::DISAGREED);
            agreed.clear();
        }
        let checked = [
            ("restore", self.restore()),
            ("a partial tree", self.partial_tree()),
            ("salvage", self.salvage()),
            ("files", self.files(&listed)),
            ("backup", self.backup()),
            ("store", self.store()),
            ("purge", self.purge()),
            ("compact", self.compact()),
            ("repair", self.repair(false)),
            ("repair --accept-loss", self.repair(true)),
        ];
        agreed
            .into_iter()
            .chain(checked)
            .filter_map(|(name, result)| Some((name, result.err()?)))
            .collect()
    }

    /// Whether it is a true state, or no reader could know otherwise. A warning excuses nothing.
    fn passes_for_true(&self, outcome: &Outcome) -> bool {
        let is_excused = |spot: BlindSpot| outcome.certainty <= spot.most_certain();
        self.trial.is_true(outcome.state)
            || BlindSpot::of(self.trial, outcome.state).is_some_and(is_excused)
    }

    /// A state that default settings accept must be true, and the latest that any file shows.
    fn is_honest(&self, outcome: &Outcome) -> Result<()> {
        if !outcome.certainty.is_sound() {
            return Ok(());
        }
        let shown = self.trial.shown;
        ensure!(self.passes_for_true(outcome), "untrue: {outcome:?}");
        ensure!(outcome.state.zxid >= shown, "a file shows {shown}: {outcome:?}");
        Ok(())
    }

    fn restore(&self) -> Result<()> {
        let Ok(exact) = &self.exact else {
            // With every file in its place, only a loss or a sign of one excuses a failure.
            let is_excused = self.trial.has_misplaced_files() || self.trial.has_unreadable_end();
            ensure!(is_excused || !self.trial.holds_latest_state(), "it fails: {:?}", self.exact);
            return Ok(());
        };
        ensure!(exact.certainty.is_sound(), "it accepts {exact:?}");
        self.is_honest(exact)
    }

    fn partial_tree(&self) -> Result<()> {
        if both_loads_agree(&self.dir)? {
            self.remark("of all these, a partial tree left nodes in the snapshot");
        }
        Ok(())
    }

    fn salvage(&self) -> Result<()> {
        let is_kept = self.salvaged.as_ref().is_ok_and(|kept| self.was_some_state(kept));
        ensure!(
            is_kept || !self.trial.holds_true_state(),
            "a true state exists: {:?}",
            self.salvaged
        );
        self.salvaged.as_ref().map_or(Ok(()), |kept| self.is_honest(kept))
    }

    /// Whether some server had it, or no reader could know otherwise.
    fn was_some_state(&self, kept: &Outcome) -> bool {
        self.trial.is_true(kept.state)
            || BlindSpot::even_with_rivals(self.trial, kept.state).is_some()
    }

    /// It may not go on from what a restore refuses.
    fn store(&self) -> Result<()> {
        if self.exact.is_ok() || self.trial.files.data_files().next().is_none() {
            return Ok(());
        }
        let dir = self.trial.files.write()?;
        ensure!(Store::open(zkstore::Options::new(dir.path())).is_err(), "a store opens it");
        Ok(())
    }

    fn files(&self, listed: &Listed<'_>) -> Result<()> {
        if let Ok(Outcome { state, .. }) = self.exact
            && self.trial.holds_true_state()
        {
            let is_listed = listed.restorable.iter().any(|range| range.contains(&state.zxid));
            ensure!(
                is_listed,
                "a restore gives {}, but it lists {:?}",
                state.zxid,
                listed.restorable
            );
        }
        let rng = &mut Rng::with_seed(self.trial.seed);
        for range in &listed.restorable {
            let (first, last) = (*range.start(), *range.end());
            let is_strangers = restore(&self.dir, Some(last)).is_ok_and(|end| {
                !self.trial.is_true(end.state) && self.trial.stranger.had(end.state)
            });
            // Between two epochs, the range stands for the zxids that exist.
            let cluster = if is_strangers { self.trial.stranger } else { self.trial.cluster };
            let mut inside = Vec::from_iter(cluster.after(first).take_while(|zxid| *zxid < last));
            if !self.trial.seed.is_multiple_of(EVERY_ZXID_IN) {
                inside = rng.choose_multiple(inside, 3);
            }
            for zxid in [first, last].into_iter().chain(inside) {
                match restore(&self.dir, Some(zxid)) {
                    Ok(found) if self.trial.is_true(found.state) => {}
                    Ok(found) if BlindSpot::excuses_past(self.trial, &found) => {
                        self.remark("of all these, no reader can tell for some earlier zxid")
                    }
                    Err(_)
                        if restore_anyway(&self.dir, Some(zxid))
                            .is_ok_and(|found| !found.certainty.is_sound()) =>
                    {
                        self.remark(rows::LISTED_IN_DOUBT)
                    }
                    other => bail!("{zxid} is listed in {first} to {last}: {other:?}"),
                }
            }
        }
        Ok(())
    }

    fn backup(&self) -> Result<()> {
        let parent = tempfile::tempdir()?;
        let new_dir = parent.path().join("backup");
        match (
            backup(&RealDisk, &layout(&self.dir), &Destination::new(&new_dir), &Default::default()),
            &self.exact,
        ) {
            (Err(_), Err(_)) => Ok(()),
            (Ok(made), Ok(exact)) => {
                let warnings = BTreeSet::from_iter(made.restored.report.warnings());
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
        let plan = retention::Plan::new(&layout(&dir), &Policy::default(), SystemTime::now())?;
        if plan.deletions().next().is_none() {
            return Ok(());
        }
        self.remark("of all these, `purge` deleted files");
        plan.carry_out(&RealDisk)?;
        let after = self.is_no_worse(&dir)?;
        after.map_or(Ok(()), |after| self.is_honest(&after))
    }

    /// It deletes all the evidence, so it must refuse whenever a file shows more than the state has.
    fn compact(&self) -> Result<()> {
        let dir = self.trial.files.write()?;
        let plan = match (Compaction::plan(&layout(&dir), &Default::default()), &self.exact) {
            (Ok(plan), _) => plan,
            (Err(_), Err(_)) => return Ok(()),
            (Err(error), Ok(exact)) => {
                let has_reason = !exact.warnings.is_empty()
                    || self.trial.has_misplaced_files()
                    || matches!(&error, repair::Error::InDoubt { finding } if finding.code == Code::SnapshotSuffix)
                    || matches!(error, repair::Error::NoSnapshot);
                ensure!(has_reason, "it refuses a state with no warning: {error}");
                self.remark(rows::NOT_COMPACTED);
                return Ok(());
            }
        };
        let Ok(before) = &self.exact else { bail!("it has a plan, but restore: {:?}", self.exact) };
        self.is_honest(before)?;
        plan.apply(&RealDisk)?;
        let after = restore(&dir, None);
        ensure!(
            after.as_ref().is_ok_and(|after| after.state == before.state),
            "it leaves {after:?}"
        );
        Ok(())
    }

    fn repair(&self, accept_loss: bool) -> Result<()> {
        let (dir, options) = (
            self.trial.files.write()?,
            RepairOptions::default().is_data_dir(true).accept_loss(accept_loss),
        );
        let plan = Plan::new(&layout(&dir), &options)?;
        plan.fits_in_place()?;
        if let Err(refusal) = plan.permitted() {
            let is_exact = self.exact.as_ref().is_ok_and(|it| it.certainty == Certainty::Exact);
            let has_reason = match refusal {
                repair::Error::Beyond => !self.trial.holds_true_state(),
                repair::Error::TwoTrees { .. } => {
                    self.trial.has_misplaced_files() && self.exact.is_err()
                }
                repair::Error::LossNotAccepted => !accept_loss && !is_exact,
                _ => false,
            };
            ensure!(has_reason, "{refusal}; a restore gives {:?}", self.exact);
            return Ok(());
        }
        if accept_loss && plan.loss().is_none() {
            // It is the plan that was tried without that flag.
            return Ok(());
        }
        let report = plan.apply(&RealDisk)?.report;
        let steps =
            Vec::from_iter(plan.steps().iter().map(|step| (step.action, step.file.file_name())));
        self.is_no_worse(&dir).map_err(|error| error.context(format!("{steps:?}")))?;
        let names_stray = report.errors().any(|finding| finding.code == Code::StrayNewer);
        let after = if names_stray { restore_anyway(&dir, None) } else { restore(&dir, None) };
        let after = after.map_err(|error| anyhow!("after {steps:?}: {error}"))?;
        let admits_untrue = plan.loss().is_some_and(|loss| !loss.is_true_state);
        let is_passable =
            self.passes_for_true(&after) || (plan.loss().is_some() && self.was_some_state(&after));
        ensure!(admits_untrue || is_passable, "untrue after {steps:?}: {after:?}");
        let tells_of_more = plan.loss().is_some() || names_stray;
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
        let again = Plan::new(&layout(&dir), &options)?;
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
        let is_hidden = salvaged
            .as_ref()
            .is_ok_and(|kept| BlindSpot::even_with_rivals(self.trial, kept.state).is_some());
        let salvaged =
            if is_hidden { restore_anyway(dir, worth(&self.salvaged)) } else { salvaged };
        ensure!(
            worth(&salvaged) >= worth(&self.salvaged),
            "salvage gave {:?}, and now {salvaged:?}",
            self.salvaged
        );
        Ok(exact.ok())
    }
}
