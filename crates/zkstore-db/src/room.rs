//! Making room on a full disk, where the cleaner gets no chance to.

use zkstore_retention::purge;

use crate::{Error, Options};

/// Purges to the end if `error` is a full disk and purges are on. Returns whether a file went.
pub(crate) fn purge_after(error: &Error, options: &Options) -> bool {
    if !error.is_disk_full() || options.purge_interval.is_zero() {
        return false;
    }
    match purge(&*options.disk, &options.layout(), &options.retention.limits(options.limits)) {
        Ok(outcome) => !outcome.removed.is_empty(),
        Err(error) => {
            tracing::warn!("purge: {error}");
            false
        }
    }
}
