//! Files that are not on this host, such as those of an archive.

use std::path::PathBuf;
use std::sync::Arc;

use zkstore_fs::Listing;

use crate::{Error, Listener, Options, Recovery, Restored, Skipped, restore};

/// Snapshots and logs that are downloaded while they are read.
#[derive(derive_more::Debug, Clone, derive_more::PartialEq, derive_more::Eq)]
pub struct RemoteFiles {
    pub(crate) listing: Arc<Listing>,
    #[debug(skip)]
    #[partial_eq(skip)]
    without: Arc<Without>,
}

type Without = dyn Fn(&[PathBuf]) -> Option<Listing> + Send + Sync;

impl RemoteFiles {
    /// The `listing` has only what a restore needs if all is well. If snapshots turn out to be unusable,
    /// `without` gives the files that lead to the same states with no need of those, if there are any.
    pub fn new(
        listing: Listing,
        without: impl Fn(&[PathBuf]) -> Option<Listing> + Send + Sync + 'static,
    ) -> RemoteFiles {
        RemoteFiles { listing: Arc::new(listing), without: Arc::new(without) }
    }

    pub(crate) fn restore(
        &self,
        options: &Options,
        listener: &mut dyn Listener,
    ) -> Result<Restored, Error> {
        let (mut outcome, mut skipped) = (restore(&self.listing, options, listener), Vec::new());
        while options.recovery != Recovery::Strict && !unusable_snapshots(&outcome).is_empty() {
            skipped.append(skipped_in(&mut outcome));
            let bad = Vec::from_iter(skipped.iter().map(|skipped| skipped.path.clone()));
            if let Some(listing) = (self.without)(&bad) {
                drop(outcome);
                outcome = restore(&listing, options, listener);
            } else if options.recovery != Recovery::BestEffort {
                // The other files were not chosen to stand in for it.
                let cause = skipped.drain(..).find_map(|skipped| skipped.why_unusable().cloned());
                outcome = cause.map_or(outcome, Err);
            }
        }
        skipped_in(&mut outcome).splice(..0, skipped);
        outcome
    }
}

/// The snapshots that a restore has found to be damaged, or could not read.
pub fn unusable_snapshots(outcome: &Result<Restored, Error>) -> Vec<PathBuf> {
    let skipped =
        outcome.as_ref().map_or_else(|error| &error.skipped, |restored| &restored.report.skipped);
    let unusable = skipped.iter().filter(|skipped| skipped.why_unusable().is_some());
    unusable.map(|skipped| skipped.path.clone()).collect()
}

fn skipped_in(outcome: &mut Result<Restored, Error>) -> &mut Vec<Skipped> {
    outcome
        .as_mut()
        .map_or_else(|error| &mut error.skipped, |restored| &mut restored.report.skipped)
}
