//! Whether the store still takes changes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::Error;
use crate::feed::Inbox;

#[derive(Debug, Default)]
pub(crate) struct Health {
    /// The first failure after which disk and memory may disagree.
    failure: OnceLock<Arc<Error>>,
    is_closed: AtomicBool,
    /// Subscribers are waiters too.
    pub(crate) feed: Arc<Inbox>,
}

impl Health {
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.failure() {
            Some(error) => Err(error),
            None if self.is_closed.load(Ordering::Acquire) => Err(Error::Closed),
            None => Ok(()),
        }
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.failure.get().map(|cause| Error::Poisoned(Arc::clone(cause)))
    }

    /// Whatever changes a file must have been waited for.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    /// Returns the error that every caller gets from now on.
    pub(crate) fn poison(&self, cause: Error) -> Error {
        let cause = Arc::clone(self.failure.get_or_init(|| Arc::new(cause)));
        self.feed.wake();
        tracing::error!(%cause, "the store takes no more changes");
        Error::Poisoned(cause)
    }

    pub(crate) fn poison_on_panic<T>(&self, work: impl FnOnce() -> T) -> Result<T, Error> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| self.poison(Error::ThreadLost))
    }

    /// Runs a step that must not be left half done, so that a failure or a panic poisons the store.
    pub(crate) fn all_or_poison<T>(
        &self,
        step: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check()?;
        self.poison_on_panic(step)?.map_err(|cause| self.poison(cause))
    }
}
