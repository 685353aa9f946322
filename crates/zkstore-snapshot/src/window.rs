use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, io, mem};

use zkstore_format::{Adler32, Compression, Limits, Reader};
use zkstore_fs::{Buffer, BufferPool};

use crate::decompress::{self, Stream};
use crate::{Error, ErrorKind};

const BUFFER_BYTES: usize = 256 << 10;

/// A moving view of a snapshot's uncompressed bytes, which checksums what it leaves behind.
///
/// It grows only as bytes really arrive, never by a length that the file claims.
pub(crate) struct Window {
    stream: Stream,
    path: PathBuf,
    pub(crate) compression: Compression,
    pub(crate) limits: Limits,
    pool: BufferPool,
    buffer: Buffer,
    unread: Range<usize>,
    /// The size and checksum of all that was consumed.
    pub(crate) offset: u64,
    pub(crate) checksum: Adler32,
}

impl Window {
    pub(crate) fn new(
        stream: Stream,
        path: &Path,
        compression: Compression,
        limits: Limits,
    ) -> Window {
        let pool = BufferPool::default();
        let (buffer, checksum) = (pool.take(BUFFER_BYTES), Adler32::default());
        Window {
            stream,
            path: path.to_owned(),
            compression,
            limits,
            pool,
            buffer,
            unread: 0..0,
            offset: 0,
            checksum,
        }
    }

    pub(crate) fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    pub(crate) fn consume(&mut self, len: usize) {
        self.checksum.update(&self.buffer[self.unread.start..][..len]);
        self.unread.start += len;
        self.offset += len as u64;
    }

    /// Consumes `len` bytes and gives away the buffer that they are in.
    pub(crate) fn detach(&mut self, len: usize) -> (Buffer, Range<usize>) {
        let range = self.unread.start..self.unread.start + len;
        self.consume(len);
        let rest = self.unread.len();
        let mut fresh = self.pool.take(BUFFER_BYTES.max(rest * 2));
        fresh[..rest].copy_from_slice(self.unread());
        self.unread = 0..rest;
        (mem::replace(&mut self.buffer, fresh), range)
    }

    /// Reads on, and returns whether there was more.
    pub(crate) fn fill(&mut self) -> Result<bool, Error> {
        self.try_fill().map_err(|kind| self.error(kind))
    }

    fn try_fill(&mut self) -> Result<bool, ErrorKind> {
        let held = self.unread.len();
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..held;
        if held == self.buffer.len() {
            self.limits.check_record(held as u64)?;
            let limit = usize::try_from(self.limits.record_bytes).unwrap_or(usize::MAX);
            self.buffer.resize((held * 2).min(limit.saturating_add(1)));
        }
        while self.unread.end < self.buffer.len() {
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => break,
                Ok(count) => self.unread.end += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(decompress::read_failure(cause, &self.path)),
            }
        }
        if self.compression != Compression::None {
            self.limits.check_decompressed(self.offset + self.unread.len() as u64)?;
        }
        Ok(self.unread.len() > held)
    }

    /// Decodes and consumes one entry, reading on until it is whole.
    pub(crate) fn decode<T>(
        &mut self,
        decode: impl Fn(&mut Reader<'_>) -> Result<T, zkstore_format::Error>,
    ) -> Result<T, Error> {
        loop {
            let mut input = Reader::new(self.unread());
            let decoded = decode(&mut input);
            let len = self.unread.len() - input.rest().len();
            match decoded {
                Ok(entry) => {
                    self.consume(len);
                    return Ok(entry);
                }
                Err(zkstore_format::Error::Truncated) if self.fill()? => {}
                Err(cause) => return Err(self.error(cause)),
            }
        }
    }

    pub(crate) fn error(&self, kind: impl Into<ErrorKind>) -> Error {
        Error { kind: kind.into(), file: self.path.clone(), offset: self.offset }
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window").field("path", &self.path).field("offset", &self.offset).finish()
    }
}
