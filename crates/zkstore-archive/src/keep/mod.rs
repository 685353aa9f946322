//! The upkeep of an archive. It runs beside the shippers, and never holds them up.

mod expire;
mod fill;
mod horizon;
mod marks;
mod mend;
mod merge;
mod settle;
mod snapshot;
mod spare;

use std::time::SystemTime;

use zkstore_format::Zxid;
use zkstore_fs::Layout;
use zkstore_log::millis_since_1970;

use crate::catalog::Catalog;
use crate::host::millis;
use crate::{Archive, Error, Notice, Options, Shipped, Shipper, Timeline};

/// Keeps an archive whole, quick to restore, and no larger than it must be. Any number may work on one
/// archive at once.
#[derive(Debug)]
pub struct Keeper {
    archive: Archive,
    layout: Layout,
    options: Options,
    is_period_settled: bool,
    /// The size of the last snapshot that was made, and turned out not to pay.
    spurned_size: u64,
    /// The timelines and sides of the gaps that this directory cannot fill.
    unfillable: Vec<(u32, Option<Zxid>, Zxid)>,
    /// What it has done, and not yet returned.
    tidied: Tidied,
    present: Option<Timeline>,
}

/// What one call of [`Keeper::tidy`] has done, with any calls before it that failed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tidied {
    /// How many transactions it added in gaps, in holes, or before the archive's start.
    pub filled: u64,
    /// The zxid of the snapshot that it added.
    pub snapshot: Option<Zxid>,
    /// How many objects it deleted, since they were merged.
    pub merged: usize,
    /// How many objects it deleted, since they had expired.
    pub expired: usize,
    /// What a person should know.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Copy)]
enum Task {
    SettlePeriod,
    Fill,
    MendBases,
    Snapshot,
    Merge,
    Expire,
    Marks,
}

/// What the tasks of one call share.
struct Round {
    now: i64,
    period: Option<i64>,
    /// How many objects were missing before anything was mended.
    missing: usize,
    has_mended: bool,
}

impl Keeper {
    /// The directory is a shipper's. Its states become the archive's snapshots.
    pub fn new(archive: &Archive, layout: Layout, options: Options) -> Keeper {
        Keeper {
            archive: archive.clone(),
            layout,
            options,
            is_period_settled: false,
            spurned_size: 0,
            unfillable: Vec::new(),
            tidied: Tidied::default(),
            present: None,
        }
    }

    /// Mends what is missing, adds a snapshot if that pays, merges small objects, and expires what is old.
    /// If one of those fails, it still tries the others, and then gives the first error. It also fails
    /// if the latest state cannot be restored.
    ///
    /// To notice a loss in time, call it about once a minute.
    pub fn tidy(&mut self, now: SystemTime) -> Result<Tidied, Error> {
        use Task::*;
        self.archive.storage().remove_half_written();
        let (mut catalog, mut first_error) = (self.archive.writers_catalog()?, None);
        let missing = self.mend_abouts(&catalog)?;
        let mut round =
            Round { now: millis_since_1970(now), period: None, missing, has_mended: missing > 0 };
        for task in [SettlePeriod, Fill, MendBases, Snapshot, Merge, Expire, Marks] {
            match self.carry_out(task, &catalog, &mut round) {
                Ok(false) => continue,
                // Another keeper may have merged it. If it is really lost, the last look will show that.
                Ok(true) | Err(Error::Missing(_)) => {}
                Err(error) if error.is_file_gone() => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
            catalog = self.archive.writers_catalog()?;
        }
        self.look_at_present(&catalog, if round.has_mended { round.missing } else { 0 })?;
        first_error.map_or(Ok(()), Err)?;
        Ok(std::mem::take(&mut self.tidied))
    }

    /// Like [`Shipper::ship`]. But if that fails as it would on a full storage or at a missing object, it
    /// tidies and tries again.
    pub fn ship_with(&mut self, shipper: &mut Shipper) -> Result<Shipped, Error> {
        match shipper.ship() {
            Err(error @ (Error::Unavailable(_) | Error::Missing(_))) => {
                let (now, expired) = (self.archive.host().now(), self.tidied.expired);
                if let Ok(tidied) = self.tidy(now) {
                    self.tidied = tidied;
                }
                let is_mended =
                    self.tidied.notices.iter().any(|notice| matches!(notice, Notice::Mended(_)));
                if is_mended || self.tidied.expired > expired { shipper.ship() } else { Err(error) }
            }
            outcome => outcome,
        }
    }

    /// The present timeline as [`Keeper::tidy`] last saw it, even if that call failed.
    pub fn present(&self) -> Option<&Timeline> {
        self.present.as_ref()
    }

    /// Returns whether the later tasks need a new listing.
    fn carry_out(
        &mut self,
        task: Task,
        catalog: &Catalog,
        round: &mut Round,
    ) -> Result<bool, Error> {
        let archive = self.archive.clone();
        let Some(branch) = archive.present_branch(catalog)? else { return Ok(false) };
        Ok(match task {
            Task::SettlePeriod => {
                round.period = self.settle_period(catalog, &branch)?.map(millis);
                false
            }
            Task::Fill => {
                let (coverage, missing) = self.survey(&branch)?;
                round.missing += missing;
                let filled = self.fill(&branch, coverage)?;
                round.has_mended |= filled > 0;
                self.tidied.filled += filled;
                filled > 0
            }
            Task::MendBases => {
                let has_written = self.mend_bases(catalog, &branch)?;
                round.has_mended |= has_written;
                has_written
            }
            Task::Snapshot => {
                let added = self.snapshot(&branch, round.now, round.period)?;
                self.tidied.snapshot = added.or(self.tidied.snapshot);
                added.is_some()
            }
            Task::Merge => {
                let merged = merge::run(&archive, catalog, self.options.merge_count, round.period)?;
                self.tidied.merged += merged;
                merged > 0
            }
            Task::Expire => {
                let Some(period) = round.period else { return Ok(false) };
                let horizon = self.horizon(&branch, round.now, period)?;
                let expired = expire::run(&archive, catalog, &branch, horizon)?;
                self.tidied.expired += expired;
                expired > 0
            }
            Task::Marks => marks::run(&archive, catalog, round.now).map(|()| false)?,
        })
    }

    fn look_at_present(&mut self, catalog: &Catalog, were_missing: usize) -> Result<(), Error> {
        let look = |catalog: &Catalog| {
            catalog.present().map(|number| self.archive.timeline(catalog, number)).transpose()
        };
        let has_missed = |present: &Option<Timeline>| present.iter().any(Timeline::has_missed);
        let present = match look(catalog) {
            Ok(present) if !has_missed(&present) => Ok(present),
            _ => self.archive.despite_changes(look, has_missed),
        };
        if present.as_ref().is_err_and(Error::is_bad_object) {
            self.present = None;
        }
        self.present = present?;
        let Some(present) = &self.present else { return Ok(()) };
        let lost = present.faults.len();
        self.tidied.notices.retain(|notice| !matches!(notice, Notice::Lost(_)));
        self.tidied
            .notices
            .extend((were_missing > lost).then(|| Notice::Mended(were_missing - lost)));
        match present.faults.last() {
            Some(fault) if !(fault.is_missing() && present.has_latest) => Err(fault.clone()),
            _ => {
                self.tidied.notices.extend((lost > 0).then_some(Notice::Lost(lost)));
                Ok(())
            }
        }
    }
}
