//! The bytes of a parcel: a ZooKeeper log in gzip, with the start of the object's key as the comment.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use zkstore_format::frame::{self, Frame, FrameHead};
use zkstore_format::{FileHeader, FileName, Limits, Reader, TxnHeader, Zxid};

use crate::claim::Opening;
use crate::key::Parcel;
use crate::times::is_borne_out;
use crate::{Archive, Error};

/// A parcel is closed once it has this size, compressed.
pub(crate) const FULL_BYTES: usize = 8 << 20;
/// The older ones have mostly been merged.
const MOST_ENDS_REMEMBERED: usize = 4096;

/// A point in an archive's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The last transaction before it.
    pub zxid: Zxid,
    /// That transaction's time, in milliseconds since 1970. It is unknown where there is only a snapshot.
    pub time: Option<i64>,
}

impl Position {
    pub(crate) fn untimed(zxid: Zxid) -> Position {
        Position { zxid, time: None }
    }

    pub(crate) fn of(header: &TxnHeader) -> Position {
        Position { zxid: header.zxid, time: Some(header.time).filter(|&time| time > 0) }
    }
}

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
    pub(crate) fn parcel(&self) -> Parcel {
        Parcel::new(self.timeline, self.after)
    }

    pub(crate) fn add(&mut self, header: &TxnHeader, payload: &[u8]) {
        frame::encode_payload(payload, &mut self.buffer);
        if self.goes_back_at(header) {
            self.clock_went_back.get_or_insert(header.zxid);
        }
        (self.end, self.count) = (Position::of(header), self.count + 1);
        if self.buffer.len() >= 64 << 10 {
            self.compress();
        }
    }

    /// Whether this transaction must go into the next parcel. One at which the clock goes back stands
    /// alone, so that the keys show both sides of the jump.
    pub(crate) fn ends_before(&self, next: &TxnHeader) -> bool {
        let is_at_jump = self.clock_went_back.is_some() || self.goes_back_at(next);
        self.count > 0 && (is_at_jump || self.encoder.get_ref().len() >= FULL_BYTES)
    }

    fn goes_back_at(&self, next: &TxnHeader) -> bool {
        self.end.time.is_some_and(|before| !is_borne_out(before, next.time))
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.compress();
        self.encoder.finish().unwrap_or_default()
    }

    fn compress(&mut self) {
        // Writing to memory cannot fail.
        let _ = self.encoder.write_all(&self.buffer);
        self.buffer.clear();
    }
}

impl Archive {
    /// Shows `visit` each transaction, and returns where the parcel ends. Its checksum comes last, so
    /// after an error all that was shown is void.
    pub(crate) fn unpack(
        &self,
        parcel: &Parcel,
        visit: impl FnMut(&TxnHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<Position, Error> {
        self.unpack_with_claim(parcel, visit).map(|(end, _)| end)
    }

    /// If the parcel is the claim of a gap, what follows that gap.
    pub(crate) fn claim_in(&self, parcel: &Parcel) -> Result<Option<Opening>, Error> {
        self.unpack_with_claim(parcel, |_, _| Ok(())).map(|(_, claim)| claim)
    }

    fn unpack_with_claim(
        &self,
        parcel: &Parcel,
        mut visit: impl FnMut(&TxnHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<(Position, Option<Opening>), Error> {
        let bytes = self.read(&parcel.to_string())?;
        if bytes.len() as u64 != parcel.size {
            // The one that was listed has been merged, and a late writer has taken its key.
            return Err(Error::Missing(parcel.to_string()));
        }
        let damaged = |why: String| Error::Damaged(parcel.to_string(), why);
        let mut unpacker = Unpacker::new(&bytes, parcel, self.settings().limits)
            .map_err(|why| damaged(why.to_string()))?;
        let mut end = parcel.after;
        while let Some((header, payload)) =
            unpacker.next_record().map_err(|why| damaged(why.to_string()))?
        {
            if !header.zxid.follows(end.zxid) || parcel.last.is_some_and(|last| header.zxid > last)
            {
                return Err(damaged(format!("it has {} after {}", header.zxid, end.zxid)));
            }
            visit(&header, payload)?;
            end = Position::of(&header);
        }
        let extra = unpacker.input.get_ref().header().and_then(|header| header.extra());
        let claim = extra.and_then(|extra| Opening::in_header(extra, parcel));
        match parcel.last {
            _ if end == parcel.after && claim.is_none() => {
                return Err(damaged("it has no transaction".into()));
            }
            // It leads to a base at the start of an epoch, which is no transaction.
            Some(last) if last.counter() == 0 => end = Position::untimed(last),
            Some(last) if last != end.zxid => {
                return Err(damaged(format!("it ends at {}", end.zxid)));
            }
            Some(_) => {}
            None => self.remember_end(parcel, end.zxid),
        }
        Ok((end, claim))
    }

    pub(crate) fn end_of(&self, parcel: &Parcel) -> Result<Position, Error> {
        self.unpack(parcel, |_, _| Ok(()))
    }

    /// The zxid at which it ends. It is read only if nothing else tells.
    pub(crate) fn last_in(&self, parcel: &Parcel) -> Result<Zxid, Error> {
        let known = parcel.listed_end().or(self.memory().ends.get(&parcel.identity()).copied());
        known.map_or_else(|| self.end_of(parcel).map(|end| end.zxid), Ok)
    }

    pub(crate) fn remember_end(&self, parcel: &Parcel, end: Zxid) {
        let ends = &mut self.memory().ends;
        if ends.len() >= MOST_ENDS_REMEMBERED {
            ends.pop_first();
        }
        ends.insert(parcel.identity(), end);
    }
}

/// The file name and the comment in a parcel's gzip header.
fn names_of(timeline: u32, after: Zxid) -> (String, String) {
    (FileName::Log(after.next()).to_string(), Parcel::prefix(timeline, after))
}

struct Unpacker<'a> {
    input: BufReader<GzDecoder<&'a [u8]>>,
    limits: Limits,
    record: Vec<u8>,
}

impl<'a> Unpacker<'a> {
    fn new(bytes: &'a [u8], parcel: &Parcel, limits: Limits) -> io::Result<Unpacker<'a>> {
        let mut input = BufReader::with_capacity(64 << 10, GzDecoder::new(bytes));
        let mut header = [0; FileHeader::LEN];
        input.read_exact(&mut header)?;
        FileHeader::decode(&mut Reader::new(&header), FileHeader::LOG).map_err(io::Error::other)?;
        let names =
            input.get_ref().header().and_then(|header| header.filename().zip(header.comment()));
        let (file, key) = names_of(parcel.timeline, parcel.after.zxid);
        if names != Some((file.as_bytes(), key.as_bytes())) {
            return Err(io::Error::other("it was written under another name"));
        }
        Ok(Unpacker { input, limits, record: Vec::new() })
    }

    fn next_record(&mut self) -> io::Result<Option<(TxnHeader, &[u8])>> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.record.resize(FrameHead::LEN, 0);
        self.input.read_exact(&mut self.record)?;
        let len = FrameHead::decode(&self.record)
            .and_then(|head| head.payload_len())
            .map_err(io::Error::other)?;
        self.limits.check_record(len as u64).map_err(io::Error::other)?;
        (&mut self.input).take(len as u64 + 1).read_to_end(&mut self.record)?;
        let payload = Frame::decode(&self.record).map_err(io::Error::other)?.payload;
        let (header, _) = TxnHeader::decode(&mut Reader::new(payload)).map_err(io::Error::other)?;
        Ok(Some((header, payload)))
    }
}
