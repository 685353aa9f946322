//! Telling what a crash leaves from what damage leaves.
//!
//! A crash leaves a prefix of a record, then zeros or nothing. Calling damage a torn tail would
//! lose data in silence, so every doubt is settled the other way.

use zkstore_format::frame::{END_MARKER, FrameHead};
use zkstore_format::{Compression, FileHeader, Reader, Txn, TxnHeader};
use zkstore_fs::{Error, Input};

use crate::search::{RecordSearch, has_marker, payload_range};
use crate::{Damage, DamageKind, EndKind};

/// How much of an unfinished record is decoded to see whether it is what it seems.
const DECODED_BYTES: u64 = 4 << 20;

/// Bytes that start at `offset` and are no valid record.
pub(crate) struct Tail<'a> {
    pub(crate) input: &'a Input,
    pub(crate) search: &'a mut RecordSearch,
    pub(crate) offset: u64,
    /// From here on the file has only zeros.
    pub(crate) data_end: u64,
}

impl Tail<'_> {
    /// Judges the start of a file, `bytes`, which did not decode as a header.
    pub(crate) fn classify_header(mut self, bytes: &[u8]) -> Result<EndKind, Error> {
        let unfinished = FileHeader::decode(&mut Reader::new(bytes), FileHeader::LOG)
            .is_err_and(|cause| cause == zkstore_format::Error::Truncated);
        let starts_right = FileHeader::LOG.magic.starts_with(&bytes[..bytes.len().min(4)]);
        if bytes.len() < FileHeader::LEN && (self.data_end == 0 || (unfinished && starts_right)) {
            return Ok(EndKind::NoHeader);
        }
        let kind = if bytes.iter().all(|&byte| byte == 0) {
            DamageKind::Zeros
        } else if Compression::sniff(bytes) == Compression::Gzip {
            DamageKind::Gzip
        } else {
            DamageKind::Header
        };
        let next = self.next_record()?;
        let end = next.unwrap_or(self.data_end.max(bytes.len() as u64));
        Ok(EndKind::Damaged(Damage {
            kind,
            len: end,
            resumes: next.is_some(),
            is_one_record: false,
        }))
    }

    pub(crate) fn classify(mut self) -> Result<EndKind, Error> {
        if self.data_end <= self.offset {
            let at_end = self.input.size()? <= self.offset;
            return Ok(if at_end { EndKind::Clean } else { EndKind::Padding });
        }
        // Bytes past the end of the file stay zero, as padding would be.
        let mut bytes = [0; FrameHead::LEN];
        self.input.read_at(self.offset, &mut bytes)?;
        let head = FrameHead::decode(&bytes).unwrap_or(FrameHead { checksum: 0, length: 0 });

        let next = self.next_record()?;
        let end = next.unwrap_or(self.data_end);
        let wrong_length = self.is_record_up_to(end, head)?;
        if !wrong_length && self.is_torn(head, next.is_some())? {
            return Ok(EndKind::Torn { len: self.data_end - self.offset });
        }

        let payload = payload_range(self.offset, head);
        let fills_the_run = payload.as_ref().is_some_and(|payload| payload.end + 1 == end);
        let kind = match payload {
            _ if bytes == [0; FrameHead::LEN] => DamageKind::Zeros,
            Some(_) if wrong_length => DamageKind::Length,
            Some(payload) if has_marker(self.input, payload.end)? => DamageKind::Checksum,
            Some(_) if fills_the_run => DamageKind::Marker,
            Some(payload) if self.input.read_at(payload.end, &mut [1; 32])? == [0; 32] => {
                DamageKind::Zeros
            }
            _ => DamageKind::Length,
        };
        Ok(EndKind::Damaged(Damage {
            kind,
            len: end - self.offset,
            resumes: next.is_some(),
            is_one_record: wrong_length || fills_the_run,
        }))
    }

    fn next_record(&mut self) -> Result<Option<u64>, Error> {
        self.search.first_record(self.input, self.offset + 1..self.data_end)
    }

    fn payload_start(&self) -> u64 {
        self.offset + FrameHead::LEN as u64
    }

    /// Whether the bytes up to `end` are a sound record in all but their length field.
    fn is_record_up_to(&mut self, end: u64, head: FrameHead) -> Result<bool, Error> {
        let payload = self.payload_start()..end - 1;
        Ok(!payload.is_empty()
            && has_marker(self.input, payload.end)?
            && self.search.checksum_matches(self.input, payload, head)?)
    }

    fn is_torn(&self, head: FrameHead, holds_a_record: bool) -> Result<bool, Error> {
        if head.checksum > u64::from(u32::MAX) || head.length < 0 {
            return Ok(false);
        }
        if self.data_end <= self.payload_start() {
            // A checksum is never zero, so a length after one is a stray byte in the padding.
            return Ok(head.checksum != 0);
        }
        if payload_range(self.offset, head).is_none_or(|payload| payload.end < self.data_end) {
            return Ok(false);
        }
        let len = self.data_end - self.payload_start();
        let mut payload = vec![0; len.min(DECODED_BYTES) as usize];
        let payload = self.input.read_at(self.payload_start(), &mut payload)?;
        if !holds_a_record && !has_trace_of_record(payload) {
            return Ok(true);
        }
        // Either a length grew over the records after it, or a client stored a record as a value.
        // Only then is the transaction itself cut short, with the data not ending as records do.
        if len > DECODED_BYTES || has_marker(self.input, self.data_end - 1)? {
            return Ok(false);
        }

        Ok(Txn::decode(payload) == Err(zkstore_format::Error::Truncated))
    }
}

/// Whether one record seems to end and the next to start. A copy in text mode spoils every checksum,
/// but leaves most of these.
fn has_trace_of_record(bytes: &[u8]) -> bool {
    let is_plausible = |head: FrameHead| {
        let has_both_sums = u32::try_from(head.checksum).is_ok_and(|sum| sum > u32::from(u16::MAX));
        has_both_sums
            && head.payload_len().is_ok_and(|len| (TxnHeader::LEN..1 << 24).contains(&len))
    };
    let mut heads = bytes.windows(1 + FrameHead::LEN).filter(|start| start[0] == END_MARKER);
    heads.any(|start| FrameHead::decode(&start[1..]).is_ok_and(is_plausible))
}
