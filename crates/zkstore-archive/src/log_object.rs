//! The bytes of a log: a ZooKeeper log in gzip, with the start of the object's key as the comment.

use std::io::{Cursor, Write};
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use zkstore_format::{FileHeader, FileName, TxnHeader, Zxid, frame};
use zkstore_log::{Block, EndKind, ErrorKind, Event, Segment};

use crate::key::LogObject;
use crate::opening::Opening;
use crate::times::is_borne_out;
use crate::{Archive, Error, Position};

/// A log is closed once it has this size, compressed.
pub(crate) const FULL_BYTES: usize = 8 << 20;
/// One of this size is never merged: sending it again would cost more than its request does.
pub(crate) const LARGE_BYTES: u64 = 2 << 20;
/// The older ones have mostly been merged.
const MOST_ENDS_REMEMBERED: usize = 4096;

/// Packs consecutive transactions.
pub(crate) struct Packer {
    timeline: u32,
    pub(crate) after: Position,
    pub(crate) end: Position,
    pub(crate) count: u64,
    /// The first transaction that is stamped clearly earlier than the one before it.
    pub(crate) clock_went_back: Option<Zxid>,
    encoder: GzEncoder<Vec<u8>>,
    /// The compressor is slow when it is given little at a time.
    buffer: Vec<u8>,
}

impl Packer {
    pub(crate) fn new(timeline: u32, after: Position) -> Packer {
        Packer::with_extra(timeline, after, None)
    }

    pub(crate) fn with_extra(timeline: u32, after: Position, extra: Option<Vec<u8>>) -> Packer {
        let (file, key) = names_of(timeline, after.zxid);
        let builder = flate2::GzBuilder::new().filename(file).comment(key);
        let builder = extra.into_iter().fold(builder, flate2::GzBuilder::extra);
        let encoder = builder.write(Vec::new(), flate2::Compression::default());
        let mut buffer = Vec::new();
        FileHeader::LOG.encode(&mut buffer);
        Packer { timeline, after, end: after, count: 0, clock_went_back: None, encoder, buffer }
    }

    /// Its name while it is unmerged.
    pub(crate) fn log(&self) -> LogObject {
        LogObject::new(self.timeline, self.after)
    }

    pub(crate) fn add(&mut self, header: &TxnHeader, payload: &[u8]) {
        frame::encode_payload(payload, &mut self.buffer);
        if self.goes_back_at(header) {
            self.clock_went_back.get_or_insert(header.zxid);
        }
        (self.end, self.count) = (Position::of(header), self.count + 1);
        if self.buffer.len() >= 64 << 10 {
            let _ = self.encoder.write_all(&self.buffer);
            self.buffer.clear();
        }
    }

    /// Whether this transaction must go into the next log. One at which the clock goes back stands
    /// alone, so that the keys show both sides of the jump.
    pub(crate) fn ends_before(&self, next: &TxnHeader) -> bool {
        let is_at_jump = self.clock_went_back.is_some() || self.goes_back_at(next);
        self.count > 0 && (is_at_jump || self.encoder.get_ref().len() >= FULL_BYTES)
    }

    fn goes_back_at(&self, next: &TxnHeader) -> bool {
        self.end.time.is_some_and(|before| !is_borne_out(before, next.time))
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        // Writing to memory cannot fail.
        self.encoder
            .write_all(&self.buffer)
            .and_then(|()| self.encoder.finish())
            .unwrap_or_default()
    }
}

impl Archive {
    /// Shows `visit` each transaction, and returns where the log ends. Its checksum comes last, so
    /// after an error all that was shown is void.
    pub(crate) fn unpack(
        &self,
        log: &LogObject,
        mut visit: impl FnMut(&TxnHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<Position, Error> {
        let mut unpacker = Unpacker::new(self, log, self.read_log(log)?)?;
        while let Some(block) = unpacker.next_block()? {
            block.records().try_for_each(|record| visit(&record.header, record.frame.payload))?;
        }
        Ok(unpacker.end)
    }

    /// If the log is the claim of a gap, what follows that gap.
    pub(crate) fn claim_in(&self, log: &LogObject) -> Result<Option<Opening>, Error> {
        let mut unpacker = Unpacker::new(self, log, self.read_log(log)?)?;
        while unpacker.next_block()?.is_some() {}
        Ok(unpacker.claim)
    }

    pub(crate) fn read_log(&self, log: &LogObject) -> Result<Arc<[u8]>, Error> {
        let bytes = self.read(&log.to_string())?;
        // Otherwise the one that was listed has been merged, and a late writer has taken its key.
        let is_listed = bytes.len() as u64 == log.size;
        if is_listed { Ok(bytes.into()) } else { Err(Error::Missing(log.to_string())) }
    }

    pub(crate) fn end_of(&self, log: &LogObject) -> Result<Position, Error> {
        self.unpack(log, |_, _| Ok(()))
    }

    /// The zxid at which it ends. It is read only if nothing else tells.
    pub(crate) fn last_in(&self, log: &LogObject) -> Result<Zxid, Error> {
        let known = log.listed_end().or(self.memory().ends.get(&log.identity()).copied());
        known.map_or_else(|| self.end_of(log).map(|end| end.zxid), Ok)
    }

    pub(crate) fn remember_end(&self, log: &LogObject, end: Zxid) {
        let ends = &mut self.memory().ends;
        if ends.len() >= MOST_ENDS_REMEMBERED {
            ends.pop_first();
        }
        ends.insert(log.identity(), end);
    }
}

/// The file name and the comment in a log's gzip header.
fn names_of(timeline: u32, after: Zxid) -> (String, String) {
    (FileName::Log(after.next()).to_string(), LogObject::prefix(timeline, after))
}

/// Reads the transactions of a log, and checks that they are those which its key names.
pub(crate) struct Unpacker {
    archive: Archive,
    log: LogObject,
    segment: Segment,
    claim: Option<Opening>,
    /// Where it has come to.
    pub(crate) end: Position,
}

impl Unpacker {
    pub(crate) fn new(
        archive: &Archive,
        log: &LogObject,
        bytes: Arc<[u8]>,
    ) -> Result<Unpacker, Error> {
        let (key, (file, prefix)) = (log.to_string(), names_of(log.timeline, log.after.zxid));
        let damaged = |why: &str| Error::Damaged { key: key.clone(), why: why.to_owned() };
        let decoder = GzDecoder::new(&bytes[..]);
        let header = decoder.header().ok_or_else(|| damaged("it has no gzip header"))?;
        if header.filename().zip(header.comment()) != Some((file.as_bytes(), prefix.as_bytes())) {
            return Err(damaged("it was written under another name"));
        }
        let claim = header.extra().and_then(|extra| Opening::in_header(extra, log));
        let options = archive.restoring().read_options();
        let segment = Segment::of_stream(key.as_ref(), Cursor::new(bytes), &options)?;
        Ok(Unpacker { archive: archive.clone(), log: *log, segment, claim, end: log.after })
    }

    pub(crate) fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let log = self.log;
        let damaged = |why: String| Error::Damaged { key: log.to_string(), why };
        let unreadable = |error: zkstore_log::Error| match error.kind {
            ErrorKind::Unreadable(cause) => Error::OverLimit { key: log.to_string(), cause },
            kind => damaged(kind.to_string()),
        };
        match self.segment.next().transpose().map_err(unreadable)? {
            Some(Event::Records(block)) => {
                for header in block.records().map(|record| record.header) {
                    if !header.zxid.follows(self.end.zxid)
                        || log.last.is_some_and(|last| header.zxid > last)
                    {
                        return Err(damaged(format!(
                            "it has {} after {}",
                            header.zxid, self.end.zxid
                        )));
                    }
                    self.end = Position::of(&header);
                }
                return Ok(Some(block));
            }
            Some(Event::End(end)) if end.kind != EndKind::Clean => {
                return Err(damaged(end.kind.to_string()));
            }
            _ => {}
        }
        match log.last {
            _ if self.end == log.after && self.claim.is_none() => {
                return Err(damaged("it has no transaction".into()));
            }
            // It leads to a base at the start of an epoch, which is no transaction.
            Some(last) if !last.is_transaction() => self.end = Position::untimed(last),
            Some(last) if last != self.end.zxid => {
                return Err(damaged(format!("it ends at {}", self.end.zxid)));
            }
            Some(_) => {}
            None => self.archive.remember_end(&log, self.end.zxid),
        }
        Ok(None)
    }
}
