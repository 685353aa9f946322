//! Finding changes on another thread, while this one visits them.

use std::sync::mpsc::{channel, sync_channel};
use std::{mem, panic, thread};

use super::Change;
use super::batch::Batch;
use crate::Error;

/// How many batches may wait for the visitor.
const BACKLOG: usize = 4;

/// Takes the changes in a batch, and leaves it empty.
pub(super) type PassOn<'a> = &'a mut dyn FnMut(&mut Batch) -> Result<(), Stop>;

/// Why a search ends early.
pub(super) enum Stop {
    Failed(Error),
    /// The visitor has failed, and holds its own error.
    Unwanted,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

/// Visits the changes that `find` passes on, and returns its result.
pub(super) fn visit_found<T: Default + Send, E: From<Error>>(
    cores: usize,
    find: impl Fn(PassOn<'_>) -> Result<T, Stop> + Sync,
    mut visit: impl FnMut(&Change<'_>) -> Result<(), E>,
) -> Result<T, E> {
    let mut visited = Ok(());
    let mut consume = |batch: &mut Batch| {
        visited = batch.changes().try_for_each(|change| visit(&change));
        batch.clear();
        if visited.is_ok() { Ok(()) } else { Err(Stop::Unwanted) }
    };
    let found = (cores > 1).then(|| on_other_thread(&find, &mut consume)).flatten();
    match found.unwrap_or_else(|| find(&mut consume)) {
        Err(Stop::Failed(error)) => visited.and(Err(error.into())),
        found => visited.map(|()| found.unwrap_or_default()),
    }
}

/// It is `None` if no thread could be started.
fn on_other_thread<T: Send>(
    find: &(impl Fn(PassOn<'_>) -> Result<T, Stop> + Sync),
    consume: PassOn<'_>,
) -> Option<Result<T, Stop>> {
    thread::scope(|scope| {
        let ((send_full, full), (send_empty, empty)) = (sync_channel(BACKLOG), channel());
        let finder = thread::Builder::new().spawn_scoped(scope, move || {
            find(&mut |batch| {
                let batch = mem::replace(batch, empty.try_recv().unwrap_or_default());
                send_full.send(batch).map_err(|_| Stop::Unwanted)
            })
        });
        let finder = finder.ok()?;
        for mut batch in full {
            if consume(&mut batch).is_err() {
                break;
            }
            let _ = send_empty.send(batch);
        }
        Some(finder.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
