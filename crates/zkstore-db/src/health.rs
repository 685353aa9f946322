//! Whether the store still takes changes.

use std::sync::{Arc, OnceLock};

use crate::Error;

/// The first failure after which disk and memory may disagree, if there has been one.
#[derive(Debug, Default)]
pub(crate) struct Health(OnceLock<Arc<Error>>);

impl Health {
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.0.get().map_or(Ok(()), |cause| Err(Error::Poisoned(Arc::clone(cause))))
    }

    /// Returns the error that every caller gets from now on.
    pub(crate) fn poison(&self, cause: Error) -> Error {
        Error::Poisoned(Arc::clone(self.0.get_or_init(|| {
            tracing::error!(%cause, "the store takes no more changes");
            Arc::new(cause)
        })))
    }
}
