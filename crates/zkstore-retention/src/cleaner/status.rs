use std::time::SystemTime;

use crate::{Error, Outcome};

/// Where a [`Cleaner`](crate::Cleaner) is in its life.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CleanerState {
    /// It has an interval, but was not started.
    #[default]
    NotStarted,
    /// Its interval is zero, so it never runs.
    Off,
    /// It is purging, or waiting to.
    Started,
    /// It was shut down.
    Stopped,
}

/// What a [`Cleaner`](crate::Cleaner) has done so far.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CleanerStatus {
    /// Where it is in its life.
    pub state: CleanerState,
    /// How many runs have ended.
    pub runs: u64,
    /// How many of them failed, in whole or in part.
    pub failed_runs: u64,
    /// How many files they deleted.
    pub removed_files: u64,
    /// The space that they freed.
    pub freed_bytes: u64,
    /// When the latest ended.
    pub last_run: Option<SystemTime>,
    /// Why the latest failed, if it did.
    pub last_failure: Option<String>,
    /// The warnings of the latest, such as of a damaged snapshot.
    pub last_warnings: Vec<String>,
}

impl CleanerStatus {
    pub(super) fn record(&mut self, run: &Result<Outcome, Error>, now: SystemTime) {
        self.last_warnings.clear();
        self.last_failure = match run {
            Ok(outcome) => {
                self.removed_files += outcome.removed.len() as u64;
                self.freed_bytes += outcome.freed_bytes();
                self.last_warnings.extend(outcome.plan.warnings());
                outcome.failures.first().map(ToString::to_string)
            }
            Err(error) => Some(error.to_string()),
        };
        self.runs += 1;
        self.failed_runs += u64::from(self.last_failure.is_some());
        self.last_run = Some(now);
    }

    pub(super) fn fail_last_run(&mut self, error: &Error) {
        self.failed_runs += u64::from(self.last_failure.is_none());
        self.last_failure.get_or_insert_with(|| error.to_string());
    }
}
