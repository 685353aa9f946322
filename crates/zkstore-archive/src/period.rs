//! How long the archive keeps history. That is stored in it, and binds every writer.

use std::time::Duration;

use crate::catalog::Catalog;
use crate::key::ObjectKey;
use crate::{Archive, Error};

impl Archive {
    /// The period within which every moment is kept. With `None`, nothing expires.
    pub fn period(&self) -> Result<Option<Duration>, Error> {
        self.stored_period(&self.catalog()?)
    }

    pub(crate) fn stored_period(&self, catalog: &Catalog) -> Result<Option<Duration>, Error> {
        let parse = |content: &[u8]| {
            let line = str::from_utf8(content).ok()?.strip_prefix("keep-for ")?;
            line.strip_suffix(" ms")?.parse().ok().map(Duration::from_millis)
        };
        let read = |version: u32| self.read_sealed(ObjectKey::Period(version), parse);
        catalog.period.map(read).transpose()
    }

    /// Returns false if another writer has changed it since the listing.
    pub(crate) fn store_period(&self, catalog: &Catalog, period: Duration) -> Result<bool, Error> {
        let version = catalog.period.map_or(1, |version| version.saturating_add(1));
        let line = format!("keep-for {} ms", crate::host::millis(period));
        self.put_sealed(ObjectKey::Period(version), line.as_bytes())
    }
}
