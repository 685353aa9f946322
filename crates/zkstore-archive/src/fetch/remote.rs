//! Objects as a restore reads them: from the storage straight into the tree, with no copy on disk.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use zkstore_format::{FileHeader, Zxid};
use zkstore_fs::Remote;

use crate::key::{Base, LogObject};
use crate::log_object::Unpacker;
use crate::storage::Download;
use crate::{Archive, Error};

/// What the objects of one fetch share.
#[derive(Debug)]
pub(super) struct Downloads {
    pub(super) archive: Archive,
    /// The first that a reader has met. All that a reader can pass on is its text.
    pub(super) failure: Mutex<Option<Error>>,
    /// A restore looks into a log before it replays it.
    last_read: Mutex<Option<(LogObject, Arc<[u8]>)>>,
}

#[derive(Debug, Clone)]
pub(super) struct RemoteObject {
    pub(super) downloads: Arc<Downloads>,
    pub(super) content: Content,
    /// Whether it has been read to its end, and was sound.
    pub(super) is_verified: Arc<AtomicBool>,
    pub(super) progress: Arc<AtomicU64>,
}

#[derive(Debug, Clone)]
pub(super) enum Content {
    Base(Base),
    /// The transactions of a log from `first` to `last`, as a log.
    Log {
        log: LogObject,
        held: Option<Arc<[u8]>>,
        first: Zxid,
        last: Zxid,
        follows: Option<Zxid>,
    },
}

impl Downloads {
    pub(super) fn new(archive: &Archive) -> Arc<Downloads> {
        Arc::new(Downloads {
            archive: archive.clone(),
            failure: Mutex::default(),
            last_read: Mutex::default(),
        })
    }

    pub(super) fn read(&self, log: &LogObject) -> Result<Arc<[u8]>, Error> {
        let known = self.last_read.lock().take().filter(|(last, _)| last == log);
        let bytes = known.map_or_else(|| self.archive.read_log(log), |(_, bytes)| Ok(bytes))?;
        *self.last_read.lock() = Some((*log, Arc::clone(&bytes)));
        Ok(bytes)
    }

    fn record(&self, error: Error) -> io::Error {
        let kind = match error {
            Error::Damaged { .. } => io::ErrorKind::InvalidData,
            Error::Missing(_) => io::ErrorKind::NotFound,
            _ => io::ErrorKind::ConnectionAborted,
        };
        let passed_on = io::Error::new(kind, error.to_string());
        self.failure.lock().get_or_insert(error);
        passed_on
    }
}

impl RemoteObject {
    /// Reads it to its end, unless a restore has done so.
    pub(super) fn verify(&self) -> Result<(), Error> {
        match self.is_verified.load(Ordering::Relaxed) {
            true => Ok(()),
            false => self.download()?.try_for_each(|part| part.map(drop)),
        }
    }

    /// It ends in an error if the object is not what its key says.
    fn download(&self) -> Result<Download, Error> {
        Ok(match self.content.clone() {
            Content::Base(base) => self.downloads.archive.download_base(base, self.progress())?,
            Content::Log { log, held, first, last, .. } => {
                let bytes = held.map_or_else(|| self.downloads.read(&log), Ok)?;
                let mut unpacker = Unpacker::new(&self.downloads.archive, &log, bytes)?;
                let mut header = Vec::new();
                FileHeader::LOG.encode(&mut header);
                let blocks = std::iter::from_fn(move || unpacker.next_block().transpose());
                let parts =
                    blocks.map(move |block| Ok(block?.of_zxids(first..=last).as_bytes().to_vec()));
                Box::new([Ok(header)].into_iter().chain(parts))
            }
        })
    }
}

impl Remote for RemoteObject {
    fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        let parts = self.download().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        Ok(Box::new(Stream {
            object: self.clone(),
            parts,
            current: io::Cursor::default(),
            next: Some(Vec::new()),
        }))
    }

    fn size(&self) -> u64 {
        match &self.content {
            Content::Base(base) => base.size,
            Content::Log { log, .. } => log.size,
        }
    }

    fn progress(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.progress)
    }

    fn last_zxid(&self) -> Zxid {
        match self.content {
            Content::Base(base) => base.zxid,
            Content::Log { last, .. } => last,
        }
    }

    fn follows(&self) -> Option<Zxid> {
        if let Content::Log { follows, .. } = self.content { follows } else { None }
    }
}

/// It stays one part ahead, so that nobody has all of an object before its checksum has been compared.
struct Stream {
    object: RemoteObject,
    parts: Download,
    current: io::Cursor<Vec<u8>>,
    next: Option<Vec<u8>>,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64
            && let Some(next) = self.next.take()
        {
            let after = self.parts.find(|part| !part.as_ref().is_ok_and(Vec::is_empty));
            self.next = after.transpose().map_err(|error| self.object.downloads.record(error))?;
            self.object.is_verified.fetch_or(self.next.is_none(), Ordering::Relaxed);
            self.current = io::Cursor::new(next);
        }
        self.current.read(buffer)
    }
}
