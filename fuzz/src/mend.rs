//! Making checksums right after a mutation, so that an input gets past them.

use zkstore_format::frame::{Frame, FrameHead};
use zkstore_format::{Adler32, Zxid};

use crate::Contents;

/// A checksum that ends in this byte is left as it is, so that mismatches are fuzzed too.
const KEEP: u8 = 0xff;
const CHECKSUM_LEN: usize = 8;
/// Where the zxid is in a payload: after the session and the cxid.
const ZXID_AT: usize = 12;
const SEAL_END: &[u8] = b"\0\0\0\x01/";

/// Mends whatever is shaped like a record, wherever it is. With `first`, the records are also
/// numbered from there, so that ones that were added or moved leave no gap.
pub fn log(bytes: &mut [u8], mut first: Option<Zxid>) {
    let mut at = 0;
    while at < bytes.len() {
        let frame = Frame::decode_unverified(&bytes[at..]);
        let Some(frame) = frame.ok().filter(|frame| frame.head.checksum >> 32 == 0) else {
            at += 1;
            continue;
        };
        let (payload_len, record_len) = (frame.payload.len(), frame.record_len());
        let (head, rest) = bytes[at..].split_at_mut(FrameHead::LEN);
        if let Some(zxid) = &mut first {
            rest[ZXID_AT..][..8].copy_from_slice(&zxid.0.to_be_bytes());
            zxid.0 = zxid.0.wrapping_add(1);
        }
        checksum(&mut head[..CHECKSUM_LEN], &rest[..payload_len]);
        at += record_len;
    }
}

/// Mends the seals of an uncompressed snapshot, if its nodes can be read to their end.
pub fn snapshot(bytes: &mut [u8]) {
    let Some((_, mut at)) = Contents::before_trailer(bytes) else { return };
    while let Some(after) = bytes.get(at + CHECKSUM_LEN..) {
        if after.starts_with(SEAL_END) {
            let (before, seal) = bytes.split_at_mut(at);
            checksum(&mut seal[..CHECKSUM_LEN], before);
            at += CHECKSUM_LEN + SEAL_END.len();
        } else {
            at += 1;
        }
    }
}

fn checksum(field: &mut [u8], of: &[u8]) {
    if field.last() != Some(&KEEP) {
        field.copy_from_slice(&u64::from(Adler32::of(of)).to_be_bytes());
    }
}
