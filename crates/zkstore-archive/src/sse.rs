//! The encryption that S3 is asked for. It is stored in the archive, and binds every writer.

use crate::catalog::Catalog;
use crate::key::ObjectKey;
use crate::{Archive, Error, Sse};

impl Archive {
    /// Makes all later writes ask for what the archive has stored.
    pub(crate) fn follow_sse(&self, catalog: &Catalog) -> Result<(), Error> {
        if self.memory().sse_version == catalog.sse {
            return Ok(());
        }
        if let Some(sse) = self.stored_sse(catalog)? {
            self.ask_for(&sse)?;
        }
        self.memory().sse_version = catalog.sse;
        Ok(())
    }

    /// Stores what this writer was given, if that is new. Of two that do so together, the first wins.
    pub(crate) fn store_sse(&self, catalog: &Catalog) -> Result<(), Error> {
        let Some(wanted) = &self.settings().sse else { return Ok(()) };
        if self.stored_sse(catalog)?.as_ref() == Some(wanted) {
            return Ok(());
        }
        // The put fails if the KMS key does not work, so such a key is never stored.
        self.ask_for(wanted)?;
        let line = match wanted {
            Sse::Managed => "AES256".to_owned(),
            Sse::Kms(key) => format!("aws:kms {key}"),
        };
        let version = catalog.sse.map_or(1, |version| version.saturating_add(1));
        let stored = self.put_sealed(ObjectKey::Sse(version), line.as_bytes());
        // The next listing says what holds.
        self.memory().sse_version = None;
        stored.map(drop)
    }

    pub(crate) fn stored_sse(&self, catalog: &Catalog) -> Result<Option<Sse>, Error> {
        let parse = |content: &[u8]| match str::from_utf8(content).ok()? {
            "AES256" => Some(Sse::Managed),
            line => Some(Sse::Kms(line.strip_prefix("aws:kms ")?.to_owned())),
        };
        catalog.sse.map(|version| self.read_sealed(ObjectKey::Sse(version), parse)).transpose()
    }

    fn ask_for(&self, sse: &Sse) -> Result<(), Error> {
        self.storage().with_sse(sse)?.into_iter().for_each(|storage| self.replace_storage(storage));
        Ok(())
    }
}
