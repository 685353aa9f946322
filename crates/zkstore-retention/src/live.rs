//! Telling logs that have yet to catch up from logs that have lost their end.

use zkstore_fs::{Layout, Listing, has_open_log};

/// Whether a server still adds to the logs of `listing`. A member applies transactions before it logs
/// them, so its snapshots can then be ahead of the logs.
pub(crate) fn is_being_logged(layout: &Layout, listing: &Listing) -> bool {
    // A server makes its next log before it closes the last one, so these are asked in this order.
    has_open_log(listing) || layout.list().is_ok_and(|now| now.logs.last() > listing.logs.last())
}
