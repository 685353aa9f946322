//! Going through every node of a state, which its tree need not hold.

use std::io;
use std::ops::ControlFlow;

use zkstore_format::snapshot::NodeRecord;
use zkstore_tree::{OriginError, View};

use crate::Error;

/// Shows `visit` every node of the state, depth first, and stops at its first error.
///
/// For a partial tree it reads the snapshot again, and fails if that is gone or has changed. So trust
/// nothing that it showed unless it succeeds.
#[inline]
pub fn for_each_node<E: From<Error>>(
    view: &View,
    visit: impl FnMut(&NodeRecord<'_>) -> Result<(), E>,
) -> Result<(), E> {
    try_each_node(view, visit).map_err(Error::from)?
}

/// The outer error is the snapshot's, and the inner one is the visitor's.
#[inline]
pub(crate) fn try_each_node<E>(
    view: &View,
    mut visit: impl FnMut(&NodeRecord<'_>) -> Result<(), E>,
) -> Result<Result<(), E>, zkstore_snapshot::Error> {
    let mut outcome = Ok(());
    let read = view.for_each_record(|node| match visit(node) {
        Ok(()) => ControlFlow::Continue(()),
        failure => {
            outcome = failure;
            ControlFlow::Break(())
        }
    });
    read.map(|()| outcome).map_err(snapshot_error)
}

pub(crate) fn snapshot_error(error: OriginError) -> zkstore_snapshot::Error {
    error.downcast().map_or_else(
        |other| {
            zkstore_snapshot::Error::unreadable("the snapshot".as_ref(), io::Error::other(other))
        },
        |error| *error,
    )
}
