//! The input is one log. What the reader says of each byte is checked against the bytes.
#![no_main]

use std::fs;
use std::ops::Range;
use std::path::Path;

use libfuzzer_sys::fuzz_target;
use zkstore_format::FileHeader;
use zkstore_format::frame::{self, Frame};
use zkstore_fs::ReadMode;
use zkstore_fuzz::mend;
use zkstore_log::{EndKind, Event, ReadOptions, Segment};
use zkstore_testkit::Scratch;

fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    mend::log(&mut bytes, None);
    let dir = Scratch::empty();
    let path = dir.file("log.1");
    fs::write(&path, &bytes).unwrap();
    assert_eq!(read(&path, &bytes, ReadMode::Buffered), read(&path, &bytes, ReadMode::Mapped));
});

/// Checks that records and ends cover the file with no gap or overlap, and returns the ends.
fn read(path: &Path, bytes: &[u8], mode: ReadMode) -> Vec<(usize, EndKind)> {
    let has_header = bytes.len() >= FileHeader::LEN && bytes.starts_with(b"ZKLG\0\0\0\x02");
    let mut at = if has_header { FileHeader::LEN } else { 0 };
    let mut ends = Vec::new();
    for event in Segment::open(path, &ReadOptions::default().mode(mode)).unwrap() {
        match event.unwrap() {
            Event::Records(block) => {
                let mut again = Vec::new();
                for record in block.records() {
                    assert_eq!(record.offset as usize, at + again.len());
                    frame::encode_payload(record.frame.payload, &mut again);
                }
                assert_eq!(again, block.as_bytes());
                assert!(bytes[at..].starts_with(&again));
                at += again.len();
            }
            Event::End(end) => {
                assert_eq!(end.location.offset as usize, at);
                ends.push((at, end.kind));
                at = check_end(bytes, at, end.kind);
            }
        }
    }
    assert!(!ends.is_empty());
    assert!(bytes[at..].iter().all(|&byte| byte == 0), "data after {at} went unreported");
    ends
}

/// Returns the offset after the bytes that this end accounts for.
fn check_end(bytes: &[u8], at: usize, kind: EndKind) -> usize {
    assert!(at == 0 || Frame::decode(&bytes[at..]).is_err(), "it stopped at a valid record");
    match kind {
        EndKind::Clean => assert_eq!(at, bytes.len()),
        EndKind::Padding => assert!(at < bytes.len()),
        EndKind::NoHeader => {
            assert_eq!(at, 0);
            return bytes.len().min(FileHeader::LEN);
        }
        EndKind::Torn { len, .. } => return at + len as usize,
        EndKind::Damaged(damage) => {
            let end = at + damage.len as usize;
            assert!(end > at);
            assert!(!damage.resumes || Frame::decode(&bytes[end..]).is_ok());
            // A value may hold the bytes of a record, so one that is known to be whole is not searched.
            if !damage.is_one_record {
                assert_eq!(first_record(bytes, (at + 1).max(FileHeader::LEN)..end), None);
            }
            return end;
        }
        other => panic!("{other:?} has no check"),
    }
    at
}

/// The search past damage, done the slow way.
fn first_record(bytes: &[u8], mut starts: Range<usize>) -> Option<usize> {
    starts.find(|&start| Frame::decode(&bytes[start..]).is_ok())
}
