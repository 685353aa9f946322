//! The upkeep of an archive. It runs beside the shippers, and never holds them up.

mod expire;
mod fill;
mod merge;
mod snapshot;

use std::time::SystemTime;

use zkstore_format::Zxid;
use zkstore_fs::Layout;

use crate::{Archive, Error, Options};

/// Keeps an archive quick to restore, and no larger than it must be. Any number may work on one archive at once.
#[derive(Debug)]
pub struct Keeper {
    archive: Archive,
    layout: Layout,
    options: Options,
    /// The size of the last snapshot that was made, and turned out not to pay.
    spurned_size: u64,
    /// The ends of the gaps that this directory cannot fill.
    unfillable: Vec<(u32, Zxid)>,
}

/// What one call of [`Keeper::tidy`] has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tidied {
    /// How many transactions it added in gaps, or before the archive's start.
    pub filled: u64,
    /// The zxid of the snapshot that it added.
    pub snapshot: Option<Zxid>,
    /// How many objects it deleted, since they were merged.
    pub merged: usize,
    /// How many objects it deleted, since they had expired.
    pub expired: usize,
}

impl Keeper {
    /// The directory is a shipper's. Its states become the archive's snapshots.
    pub fn new(archive: &Archive, layout: Layout, options: Options) -> Keeper {
        Keeper {
            archive: archive.clone(),
            layout,
            options,
            spurned_size: 0,
            unfillable: Vec::new(),
        }
    }

    /// Fills gaps, adds a snapshot if that pays, merges small objects, and expires what is old at `now`.
    /// If one of those fails, it still tries the others, and then gives the first error.
    pub fn tidy(&mut self, now: SystemTime) -> Result<Tidied, Error> {
        let since_1970 = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let millis =
            |time: std::time::Duration| i64::try_from(time.as_millis()).unwrap_or(i64::MAX);
        let ago = |period| millis(since_1970.saturating_sub(period));
        let (horizon, half_way) =
            self.options.keep_for.map(|period| (ago(period), ago(period / 2))).unzip();

        self.archive.storage().remove_half_written();
        let (mut tidied, mut first_error) = (Tidied::default(), None);
        let mut catalog = self.archive.catalog()?;
        for task in [Task::Fill, Task::Snapshot, Task::Merge, Task::Expire] {
            let Some(branch) = self.archive.present_branch(&catalog)? else { break };
            let uploaded = self.archive.uploaded_bytes();
            let outcome = match task {
                Task::Fill => self.fill(&catalog, &branch).map(|count| tidied.filled = count),
                Task::Snapshot => {
                    self.snapshot(&branch, half_way).map(|zxid| tidied.snapshot = zxid)
                }
                Task::Merge => merge::run(&self.archive, &catalog, &self.options)
                    .map(|count| tidied.merged = count),
                Task::Expire => expire::run(&self.archive, &catalog, horizon)
                    .map(|count| tidied.expired = count),
            };
            let has_failed = outcome.is_err();
            if has_failed || (task != Task::Expire && self.archive.uploaded_bytes() != uploaded) {
                let before = std::mem::replace(&mut catalog, self.archive.catalog()?);
                // Another keeper may have merged or expired an object since it was listed.
                let is_overtaken = |error: &Error| {
                    matches!(error, Error::Missing(_)) && before.has_lost_objects_in(&catalog)
                };
                first_error = first_error.or(outcome.err().filter(|error| !is_overtaken(error)));
            }
        }
        first_error.map_or(Ok(tidied), Err)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Fill,
    Snapshot,
    Merge,
    Expire,
}
