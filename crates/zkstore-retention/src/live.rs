//! Telling what a running server leaves from damage.

use zkstore_fs::{Layout, Listing, has_open_log, has_running_server};

/// Whether a server is seen, here or in another container.
pub(crate) fn is_in_use(layout: &Layout, listing: &Listing) -> bool {
    is_being_logged(layout, listing) || has_running_server(layout)
}

/// Whether a server still adds to the logs of `listing`. A member applies transactions before it logs
/// them, so its snapshots can then be ahead of the logs.
pub(crate) fn is_being_logged(layout: &Layout, listing: &Listing) -> bool {
    // A server makes its next log before it closes the last one, so these are asked in this order.
    has_open_log(listing) || layout.list().is_ok_and(|now| now.logs.last() > listing.logs.last())
}
