//! Reading a log, with every check.

use std::io::Read;
use std::sync::Arc;

use zkstore_format::{TxnHeader, Zxid};
use zkstore_log::{Block, EndKind, ErrorKind, Event, Segment};

use crate::key::LogObject;
use crate::opening::Opening;
use crate::{Archive, Error, Position, log_codec};

/// A log of this size is never merged: sending it again would cost more than its request does.
pub(crate) const LARGE_BYTES: u64 = 2 << 20;
/// The older ones have mostly been merged.
const MOST_ENDS_REMEMBERED: usize = 4096;

impl Archive {
    /// Shows `visit` each transaction, and returns where the log ends. Its checksum comes last, so
    /// after an error all that was shown is void.
    pub(crate) fn unpack(
        &self,
        log: &LogObject,
        visit: impl FnMut(&TxnHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<Position, Error> {
        Unpacker::new(self, log, self.read_log(log)?)?.visit_all(visit)
    }

    /// If the log is the claim of a gap, what follows that gap.
    pub(crate) fn claim_in(&self, log: &LogObject) -> Result<Option<Opening>, Error> {
        let mut unpacker = Unpacker::new(self, log, self.read_log(log)?)?;
        while unpacker.next_block()?.is_some() {}
        Ok(unpacker.claim)
    }

    /// Its compressed bytes.
    pub(crate) fn read_log(&self, log: &LogObject) -> Result<Arc<[u8]>, Error> {
        let stored = self.read(&log.to_string())?;
        // Otherwise the one that was listed has been merged, and a late writer has taken its key.
        let is_listed = stored.len() as u64 == log.size;
        if is_listed { self.decrypt_log(log, stored) } else { Err(Error::Missing(log.to_string())) }
    }

    pub(crate) fn decrypt_log(&self, log: &LogObject, stored: Vec<u8>) -> Result<Arc<[u8]>, Error> {
        let Some(key) = self.key_for(log.format)? else { return Ok(stored.into()) };
        let mut bytes = Vec::with_capacity(stored.len());
        let read = key.decrypting(&stored[..]).and_then(|mut file| file.read_to_end(&mut bytes));
        read.map(|_| bytes.into()).map_err(Error::in_object(log))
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
        let (key, options) = (log.to_string(), archive.restoring().read_options());
        let claim = log_codec::read_label(log, &bytes)
            .map_err(|why| Error::Damaged { key: key.clone(), why: why.to_owned() })?;
        let stream = log_codec::decoded(log, bytes, options.limits).map_err(Error::packing)?;
        let segment = Segment::of_stream(key.as_ref(), stream, &options)?;
        Ok(Unpacker { archive: archive.clone(), log: *log, segment, claim, end: log.after })
    }

    /// Returns where the log ends.
    pub(crate) fn visit_all(
        mut self,
        mut visit: impl FnMut(&TxnHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<Position, Error> {
        while let Some(block) = self.next_block()? {
            block.records().try_for_each(|record| visit(&record.header, record.frame.payload))?;
        }
        Ok(self.end)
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
