//! The encryption that S3 is asked for. It is stored in the archive, and binds every writer.

use zkstore_format::Printable;

use crate::catalog::Catalog;
use crate::key::ObjectKey;
use crate::{Archive, Error, Sse};

impl Archive {
    /// Makes all later writes ask for what the archive has stored. A writer that was given another is refused.
    pub(crate) fn follow_sse(&self, catalog: &Catalog) -> Result<(), Error> {
        if self.memory().sse_stored_at == catalog.sse {
            return Ok(());
        }
        match (self.stored_sse(catalog)?, &self.settings().sse) {
            (Some(stored), Some(given)) if stored != *given => {
                return Err(Error::OtherSse(Printable(line_of(&stored).as_bytes()).to_string()));
            }
            (Some(stored), None) => self
                .storage()
                .with_sse(&stored)?
                .into_iter()
                .for_each(|it| self.replace_storage(it)),
            _ => {}
        }
        self.memory().sse_stored_at = catalog.sse;
        Ok(())
    }

    /// Stores what this writer was given, if the archive has nothing yet. Returns whether it has tried.
    ///
    /// The put itself asks for it, so a KMS key that does not work is never stored.
    pub(crate) fn store_sse(&self, catalog: &Catalog) -> Result<bool, Error> {
        let new = self.settings().sse.as_ref().filter(|_| catalog.sse.is_none());
        new.map_or(Ok(false), |sse| {
            self.put_sealed(ObjectKey::Sse, line_of(sse).as_bytes()).map(|_| true)
        })
    }

    pub(crate) fn stored_sse(&self, catalog: &Catalog) -> Result<Option<Sse>, Error> {
        let parse = |content: &[u8]| match str::from_utf8(content).ok()? {
            "AES256" => Some(Sse::Managed),
            line => Some(Sse::Kms(line.strip_prefix("aws:kms ")?.to_owned())),
        };
        match catalog.sse.map(|_| self.read_sealed(ObjectKey::Sse, parse)).transpose() {
            Err(Error::Damaged { key, why }) => Err(Error::Damaged {
                key,
                why: why + "; delete it, and give a writer that setting again",
            }),
            stored => stored,
        }
    }
}

fn line_of(sse: &Sse) -> String {
    match sse {
        Sse::Managed => "AES256".to_owned(),
        Sse::Kms(key) => format!("aws:kms {key}"),
    }
}
