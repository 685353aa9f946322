//! What stands in for the check of permissions where files have no Unix owners and modes.

use zkstore_fs::Layout;

use crate::{Error, Finding};

/// A caller who names a user must not take silence for a yes.
pub(crate) fn of_server(_: &Layout, named: Option<&str>) -> Result<Vec<Finding>, Error> {
    match named {
        Some(_) => Err(Error::PermissionsUnsupported),
        None => Ok(Vec::new()),
    }
}

pub(crate) fn beside_the_data(
    layout: &Layout,
    named: Option<&str>,
) -> Result<Option<Finding>, Error> {
    of_server(layout, named).map(|_| None)
}

pub(crate) fn of_this_user(_: &Layout) -> Option<Finding> {
    None
}

pub(crate) fn future_owner(
    layout: &Layout,
    named: Option<&str>,
) -> Result<Option<(u32, u32)>, Error> {
    of_server(layout, named).map(|_| None)
}
