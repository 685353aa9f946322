//! The requests that an archive makes.

use std::fmt::Debug;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use crate::{Error, Sse};

/// The bytes of an object, part by part.
pub type Download = Box<dyn Iterator<Item = Result<Vec<u8>, Error>> + Send>;

/// One object in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// It starts below the archive's URL.
    pub key: String,
    /// In bytes.
    pub size: u64,
    /// By the storage's clock, in milliseconds since 1970.
    pub stored_at: i64,
}

/// A folder or a bucket. Implement it to keep an archive anywhere else.
pub trait Storage: Debug + Send + Sync {
    /// Every object whose key sorts after `offset`, in any order.
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error>;
    /// Starts to read an object.
    fn get(&self, key: &str) -> Result<Download, Error>;
    /// Returns false, and changes nothing, if the object exists.
    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error>;
    /// Sends a file of any size. That cannot be made conditional, so the key must have a checksum in it.
    fn upload(&self, key: &str, file: &Path) -> Result<(), Error>;
    /// One that is gone already is no error.
    fn delete(&self, keys: &[String]) -> Result<(), Error>;
    /// Removes what killed writers have left in a folder. It is only housekeeping, so it never fails.
    fn remove_half_written(&self) {}
    /// The same storage, but asking for this encryption in each write. `None` if it has no such thing.
    fn with_sse(&self, _: &Sse) -> Result<Option<Arc<dyn Storage>>, Error> {
        Ok(None)
    }
}

/// The next part of a [`Download`] or an upload, or `None` at the end.
pub(crate) fn read_part(input: impl Read, most: usize) -> io::Result<Option<Vec<u8>>> {
    let mut part = Vec::with_capacity(most);
    input.take(most as u64).read_to_end(&mut part).map(|len| (len > 0).then_some(part))
}

/// Its errors hold an [`Error`], which [`Error::in_object`] takes out again.
pub(crate) struct DownloadReader {
    parts: Download,
    current: Cursor<Vec<u8>>,
}

impl DownloadReader {
    pub(crate) fn new(parts: Download) -> DownloadReader {
        DownloadReader { parts, current: Cursor::default() }
    }
}

impl Read for DownloadReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64
            && let Some(part) = self.parts.next()
        {
            self.current = Cursor::new(part.map_err(io::Error::other)?);
        }
        self.current.read(buffer)
    }
}
