//! From consecutive transactions to the bytes of one log.

use std::io;

use zkstore_format::{FileHeader, TxnHeader, Zxid, frame};

use crate::key::LogObject;
use crate::log_codec::LogEncoder;
use crate::opening::Opening;
use crate::times::is_borne_out;
use crate::{Archive, Error, Position, zstandard};

/// A log is closed once it has this size, compressed.
pub(crate) const FULL_BYTES: usize = 8 << 20;
/// A log up to this size is compressed in one go, and starts no thread.
const BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Packer<'a> {
    archive: &'a Archive,
    log: LogObject,
    claim: Option<Opening>,
    pub(crate) end: Position,
    pub(crate) count: u64,
    /// The first transaction that is stamped clearly earlier than the one before it.
    pub(crate) clock_went_back: Option<Zxid>,
    encoder: Option<LogEncoder>,
    buffer: Vec<u8>,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(archive: &'a Archive, timeline: u32, after: Position) -> Self {
        let (log, mut buffer) =
            (LogObject::new(archive.listed_format(), timeline, after), Vec::new());
        FileHeader::LOG.encode(&mut buffer);
        Packer {
            archive,
            log,
            claim: None,
            end: after,
            count: 0,
            clock_went_back: None,
            encoder: None,
            buffer,
        }
    }

    /// For the claim of a gap that begins at `tip`.
    pub(crate) fn of_gap(archive: &'a Archive, tip: Position, opening: Opening) -> Self {
        Packer { claim: Some(opening), ..Packer::new(archive, opening.start.timeline, tip) }
    }

    /// Its name while it is unmerged.
    pub(crate) fn log(&self) -> LogObject {
        self.log
    }

    pub(crate) fn add(&mut self, header: &TxnHeader, payload: &[u8]) -> Result<(), Error> {
        frame::encode_payload(payload, &mut self.buffer);
        if self.goes_back_at(header) {
            self.clock_went_back.get_or_insert(header.zxid);
        }
        (self.end, self.count) = (Position::of(header), self.count + 1);
        if self.buffer.len() >= BUFFER_BYTES {
            self.encoder = Some(self.compress(None).map_err(Error::packing)?);
        }
        Ok(())
    }

    /// Whether this transaction must go into the next log. One at which the clock goes back stands
    /// alone, so that the keys show both sides of the jump.
    pub(crate) fn ends_before(&self, next: &TxnHeader) -> bool {
        let is_at_jump = self.clock_went_back.is_some() || self.goes_back_at(next);
        let is_full = self.encoder.as_ref().is_some_and(|it| it.output_len() >= FULL_BYTES);
        self.count > 0 && (is_at_jump || is_full)
    }

    pub(crate) fn finish(mut self) -> Result<Vec<u8>, Error> {
        let compressed = self.compress(Some(self.buffer.len())).and_then(LogEncoder::finish);
        let padding = |len: usize| zstandard::skippable_frame(&vec![0; len]);
        match self.archive.key_for(self.log.format)? {
            Some(key) => compressed.and_then(|bytes| key.encrypt(&bytes, padding)),
            None => compressed,
        }
        .map_err(Error::packing)
    }

    fn goes_back_at(&self, next: &TxnHeader) -> bool {
        self.end.time.is_some_and(|before| !is_borne_out(before, next.time))
    }

    /// Empties the buffer into the encoder. A new encoder is told the `whole_len`.
    fn compress(&mut self, whole_len: Option<usize>) -> io::Result<LogEncoder> {
        let new = || LogEncoder::new(&self.log, self.claim, whole_len);
        let mut encoder = self.encoder.take().map_or_else(new, Ok)?;
        encoder.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(encoder)
    }
}
