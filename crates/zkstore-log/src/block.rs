use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use zkstore_format::frame::Frame;
use zkstore_format::{Adler32, Limits, Op, OpCode, Reader, Txn, TxnHeader, Zxid, error_code};
use zkstore_fs::Chunk;

use crate::{Error, ErrorKind, Location};

/// Consecutive records of one log, whose checksums hold. Clones share the bytes.
#[derive(Debug, Clone)]
pub struct Block {
    chunk: Arc<Chunk>,
    verified: SoundRecords,
    range: Range<usize>,
    start: Location,
}

/// The whole, sound records at the start of some bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SoundRecords {
    pub(crate) len: usize,
    /// A mix of their checksums, which tells them from other sound records of the same sizes.
    checksums: u64,
}

impl SoundRecords {
    pub(crate) fn start_of(bytes: &[u8], limits: &Limits) -> SoundRecords {
        SoundRecords::up_to_refusal(bytes, |payload| limits.check_record(payload as u64).is_ok())
    }

    #[inline(always)]
    fn up_to_refusal(bytes: &[u8], may_have_len: impl Fn(usize) -> bool) -> SoundRecords {
        const ODD_MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let (mut len, mut checksums) = (0, 0u64);
        while let Ok(frame) = Frame::decode(&bytes[len..])
            && may_have_len(frame.payload.len())
        {
            len += frame.record_len();
            checksums = (checksums.rotate_left(32) ^ frame.head.checksum).wrapping_mul(ODD_MIXER);
            zkstore_fs::look_ahead(&bytes[len..]);
        }
        SoundRecords { len, checksums }
    }
}

impl Block {
    pub(crate) fn new(chunk: Chunk, verified: SoundRecords, start: Location) -> Block {
        Block { chunk: Arc::new(chunk), verified, range: 0..verified.len, start }
    }

    /// Where its first record is.
    pub fn location(&self) -> &Location {
        &self.start
    }

    /// The records as they are on disk.
    pub fn as_bytes(&self) -> &[u8] {
        &self.chunk[self.range.clone()]
    }

    /// The records, in order.
    pub fn records(&self) -> Records<'_> {
        Records { rest: self.as_bytes(), file: &self.start.file, offset: self.start.offset }
    }

    /// Fails unless its bytes have stayed as they were, which those of a mapped log need not. Call it
    /// after using them. What a server appends to the log does no harm.
    pub fn confirm(&self) -> Result<(), zkstore_fs::Error> {
        let bytes = &self.chunk[..self.verified.len];
        self.chunk.confirm(|| SoundRecords::up_to_refusal(bytes, |_| true) == self.verified)
    }

    /// The part between two file offsets, each at the edge of a record in this block.
    pub fn between(&self, offsets: Range<u64>) -> Block {
        let index = |offset: u64| self.range.start + (offset - self.start.offset) as usize;
        Block {
            chunk: Arc::clone(&self.chunk),
            verified: self.verified,
            range: index(offsets.start)..index(offsets.end),
            start: Location { file: Arc::clone(&self.start.file), offset: offsets.start },
        }
    }

    /// The records with these zxids, if its zxids rise.
    pub fn of_zxids(&self, zxids: RangeInclusive<Zxid>) -> Block {
        let mut wanted = self.records().filter(|record| zxids.contains(&record.zxid()));
        let Some(first) = wanted.next() else {
            return self.between(self.end_offset()..self.end_offset());
        };
        self.between(first.offset..wanted.last().unwrap_or(first).end_offset())
    }

    /// A hash of its checksums. It is the same if the same records are read again in the same way.
    pub fn fingerprint(&self) -> u64 {
        let SoundRecords { len, checksums } = self.verified;
        BuildHasherDefault::<DefaultHasher>::default().hash_one((len, checksums, &self.range))
    }

    /// The offset just after its last record.
    pub fn end_offset(&self) -> u64 {
        self.start.offset + self.range.len() as u64
    }
}

/// The records of a [`Block`].
#[derive(Debug, Clone)]
pub struct Records<'a> {
    rest: &'a [u8],
    file: &'a Arc<Path>,
    offset: u64,
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        let frame = Frame::decode_unverified(self.rest).ok()?;
        let (header, code) = TxnHeader::decode(&mut Reader::new(frame.payload)).ok()?;
        let record = Record { file: self.file, offset: self.offset, header, code, frame };
        self.rest = &self.rest[frame.record_len()..];
        self.offset = record.end_offset();
        Some(record)
    }
}

/// One transaction in a log, decoded only as far as its header.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The log that it is in.
    pub file: &'a Arc<Path>,
    /// Where it starts in that log.
    pub offset: u64,
    /// Its header.
    pub header: TxnHeader,
    /// Its type.
    pub code: OpCode,
    /// Its checksum and payload.
    pub frame: Frame<'a>,
}

impl<'a> Record<'a> {
    /// Its zxid.
    #[inline]
    pub fn zxid(&self) -> Zxid {
        self.header.zxid
    }

    /// Decodes the whole transaction.
    #[inline]
    pub fn txn(&self) -> Result<Txn<'a>, Error> {
        Txn::decode(self.frame.payload).map_err(|cause| self.unreadable(cause))
    }

    /// A hash that is the same for one transaction in the logs of any member.
    pub fn fingerprint(&self, scratch: &mut Vec<u8>) -> u64 {
        fingerprint(self.frame.payload, scratch)
    }

    /// A checksum that does not differ between members, as that of a failed multi does.
    #[inline]
    pub(crate) fn common_checksum(&self) -> u32 {
        if self.code == OpCode::MULTI && self.txn().is_ok_and(|txn| txn.op.failed()) {
            return Adler32::of(&self.frame.payload[..TxnHeader::LEN]);
        }
        self.frame.head.checksum as u32
    }

    /// Whether it is what a server logs for a request that it cannot parse. From 3.9 on, that has the
    /// zxid of the transaction before it.
    pub fn is_unparsable_request(&self) -> bool {
        const MARSHALLING_ERROR: Op<'_> = Op::Error { code: error_code::MARSHALLING_ERROR };
        self.code == OpCode::ERROR && self.txn().is_ok_and(|txn| txn.op == MARSHALLING_ERROR)
    }

    /// The error for this record, whose payload failed to decode or broke a limit.
    #[cold]
    pub fn unreadable(&self, cause: zkstore_format::Error) -> Error {
        Error::at(self.location(), ErrorKind::Unreadable(cause))
    }

    /// Its file and offset.
    pub fn location(&self) -> Location {
        Location { file: Arc::clone(self.file), offset: self.offset }
    }

    /// The offset just after it.
    #[inline]
    pub fn end_offset(&self) -> u64 {
        self.offset + self.frame.record_len() as u64
    }
}

/// A hash of a record's payload that is the same in the logs of any member. It holds only within one process.
pub fn fingerprint(payload: &[u8], scratch: &mut Vec<u8>) -> u64 {
    scratch.clear();
    match Txn::decode(payload) {
        Ok(txn) => txn.identity().encode(scratch),
        Err(_) => scratch.extend_from_slice(payload),
    }
    BuildHasherDefault::<DefaultHasher>::default().hash_one(scratch)
}
