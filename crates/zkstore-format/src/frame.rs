//! The framing of a log record: checksum, length, payload, end marker.

use crate::jute::Put;
use crate::{Adler32, Error, Reader, Txn, TxnHeader};

/// The byte that ends a record.
pub const END_MARKER: u8 = 0x42;

/// The checksum and length that come before a payload, as yet unchecked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrameHead {
    /// The payload's Adler-32. The upper half is zero in a sound record.
    pub checksum: u64,
    /// The payload's size.
    pub length: i32,
}

impl FrameHead {
    /// Its size on disk.
    pub const LEN: usize = 12;

    /// Reads the head at the start of `bytes`.
    #[inline]
    pub fn decode(bytes: &[u8]) -> Result<FrameHead, Error> {
        let mut input = Reader::new(bytes);
        Ok(FrameHead { checksum: input.u64()?, length: input.i32()? })
    }

    /// The payload's size, if it could hold a transaction.
    #[inline]
    pub fn payload_len(&self) -> Result<usize, Error> {
        if self.length < TxnHeader::LEN as i32 {
            return Err(Error::BadLength(self.length));
        }
        Ok(self.length as usize)
    }

    /// The size of the whole record, if the length could be right.
    #[inline]
    pub fn record_len(&self) -> Result<usize, Error> {
        Ok(Self::LEN + self.payload_len()? + 1)
    }

    /// Compares the stored checksum with the one computed from the payload.
    #[inline]
    pub fn verify(&self, computed: u32) -> Result<(), Error> {
        if self.checksum != u64::from(computed) {
            return Err(Error::BadChecksum { stored: self.checksum, computed });
        }
        Ok(())
    }
}

/// One record of a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    /// What comes before the payload.
    pub head: FrameHead,
    /// An encoded [`Txn`].
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Reads the record at the start of `bytes`, and checks its length, end marker and checksum.
    #[inline]
    pub fn decode(bytes: &'a [u8]) -> Result<Frame<'a>, Error> {
        let frame = Frame::decode_unverified(bytes)?;
        frame.head.verify(Adler32::of(frame.payload))?;
        Ok(frame)
    }

    /// Like [`Frame::decode`] but for the checksum: for bytes that were verified before.
    #[inline]
    pub fn decode_unverified(bytes: &'a [u8]) -> Result<Frame<'a>, Error> {
        let head = FrameHead::decode(bytes)?;
        let mut input = Reader::new(&bytes[FrameHead::LEN..]);
        let payload = input.take(head.payload_len()?)?;
        match *input.array()? {
            [END_MARKER] => Ok(Frame { head, payload }),
            _ => Err(Error::BadMarker),
        }
    }

    /// The size of the whole record.
    #[inline]
    pub fn record_len(&self) -> usize {
        FrameHead::LEN + self.payload.len() + 1
    }
}

/// Appends `txn` as one record.
pub fn encode(txn: &Txn<'_>, out: &mut Vec<u8>) {
    encode_with(out, |out| txn.encode(out));
}

/// Appends an already encoded transaction as one record.
pub fn encode_payload(payload: &[u8], out: &mut Vec<u8>) {
    encode_with(out, |out| out.extend_from_slice(payload));
}

fn encode_with(out: &mut Vec<u8>, put_payload: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.put_u64(0);
    out.put_sized(put_payload);
    let checksum = u64::from(Adler32::of(&out[start + FrameHead::LEN..]));
    out[start..start + 8].copy_from_slice(&checksum.to_be_bytes());
    out.push(END_MARKER);
}
