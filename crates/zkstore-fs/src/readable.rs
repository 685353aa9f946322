use std::fmt::Debug;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use zkstore_format::Zxid;

/// A snapshot or a log that is not on this host. It is read from its start each time.
pub trait Remote: Debug + Send + Sync {
    /// Its bytes. An error of the kind `InvalidData` means that the rest of them is damaged, and
    /// `ConnectionAborted` that the storage has failed.
    fn open(&self) -> io::Result<Box<dyn Read + Send>>;
    /// How many bytes are stored. They may be packed, and then are fewer.
    fn size(&self) -> u64;
    /// Counts how many of those the latest reader has taken.
    fn progress(&self) -> Arc<AtomicU64>;
    /// The zxid at which it ends, by the word of whoever stores it.
    fn last_zxid(&self) -> Zxid;
    /// The zxid that a log goes straight on from.
    fn follows(&self) -> Option<Zxid>;
}

/// What can be opened for reading: any path, or a [`DataFile`](crate::DataFile).
pub trait Readable {
    /// Its name in messages.
    fn path(&self) -> &Path;

    /// Where its bytes are, unless it is remote.
    fn content(&self) -> &Path {
        self.path()
    }

    /// Where its bytes come from, if it is no local file.
    fn remote(&self) -> Option<&dyn Remote> {
        None
    }
}

impl<P: AsRef<Path> + ?Sized> Readable for P {
    fn path(&self) -> &Path {
        self.as_ref()
    }
}
