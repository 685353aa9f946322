//! Changing the archive's period to the one that this writer was given.

use std::time::Duration;

use super::Keeper;
use crate::branch::Branch;
use crate::catalog::Catalog;
use crate::host::millis;
use crate::local::Local;
use crate::ship::find_common;
use crate::{Error, Notice};

/// Up to so many minutes, a period is more likely meant as months.
const MOST_MONTHS: u64 = 36;

impl Keeper {
    /// Returns the period that holds. It changes the stored one only once, so that a running writer does
    /// not undo what another is told later.
    pub(super) fn settle_period(
        &mut self,
        catalog: &Catalog,
        branch: &Branch,
    ) -> Result<Option<Duration>, Error> {
        let stored = self.archive.stored_period(catalog)?;
        self.is_period_settled &= stored.is_some();
        let wanted = self.options.keep_for.filter(|_| !self.is_period_settled);
        let Some(wanted) = wanted.filter(|&wanted| Some(wanted) != stored) else {
            self.is_period_settled = true;
            return Ok(stored);
        };
        let is_allowed = match stored {
            _ if self.options.shorten => true,
            Some(stored) => wanted > stored,
            // An archive that has kept this period all along can reach back almost twice as far.
            None => {
                let was_empty = self.archive.memory().was_empty;
                was_empty || self.reach(catalog, branch)? <= millis(wanted.saturating_mul(2))
            }
        };
        if !is_allowed {
            self.tidied.notices.push(Notice::LongerPeriodHolds(stored));
            self.options.keep_for = None;
            return Ok(stored);
        }
        let longer = stored.map(|stored| stored.max(wanted));
        if longer != Some(wanted) && !self.shares_history(branch)? {
            self.tidied.notices.push(Notice::LongerPeriodHolds(stored));
            return Ok(stored);
        }
        match self.archive.store_period(catalog, wanted) {
            Ok(false) => return Ok(longer),
            Ok(true) => (self.is_period_settled, self.options.shorten) = (true, false),
            // The storage may be full, which only the new period can cure.
            Err(error) if error.may_pass() => return Ok(Some(wanted)),
            Err(error) => return Err(error),
        }
        let minutes = wanted.as_secs() / 60;
        if Duration::from_secs(minutes * 60) == wanted && minutes <= MOST_MONTHS {
            self.tidied.notices.push(Notice::PeriodOfMinutes(minutes));
        }
        Ok(Some(wanted))
    }

    /// How many milliseconds lie between the branch's first transaction and its last.
    fn reach(&self, catalog: &Catalog, branch: &Branch) -> Result<i64, Error> {
        let first =
            self.archive.txns_after(branch, branch.oldest, 1)?.pop().map(|first| first.time);
        let first = first.into_iter().chain(branch.times().map(|(_, time)| time)).min();
        let last = self.archive.last_time(catalog, branch, self.archive.dated_tip(branch)?);
        Ok(first.zip(last).map_or(0, |(first, last)| last.saturating_sub(first)))
    }

    /// Another cluster's writer must not make the archive keep less.
    fn shares_history(&self, branch: &Branch) -> Result<bool, Error> {
        if self.archive.memory().has_taken_directory {
            return Ok(true);
        }
        let local = Local::read(&self.layout, &self.archive)?;
        Ok(find_common(&self.archive, branch, &local)?.common.is_some())
    }
}
