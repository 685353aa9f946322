use std::ops::Range;
use std::path::PathBuf;

use zkstore_format::frame::{END_MARKER, FrameHead};
use zkstore_format::{FileHeader, Limits, OpCode, Txn, Zxid};
use zkstore_fs::{DataFile, Input, ReadMode};
use zkstore_log::{Damage, End, EndKind, Event, Record, Segment};

use crate::options::buffered;

/// One log, read to its end, past any damage.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LogFile {
    /// Where it is.
    pub path: PathBuf,
    /// The zxid in its name.
    pub zxid: Zxid,
    /// Its length in bytes, padding included.
    pub size: u64,
    /// How many valid records it has.
    pub records: u64,
    /// Those records, in the file's order.
    pub runs: Vec<Run>,
    /// Why it could not be read to its end, if it could not.
    pub failure: Option<String>,
    /// Whether that is a limit.
    pub(crate) is_over_limit: bool,
    /// Where its bytes are: elsewhere than `path` while a repair is rehearsed.
    pub(crate) content: PathBuf,
    /// Every end but a clean one.
    pub(crate) stops: Vec<Stop>,
    /// Its longest record, and that one's length.
    pub(crate) longest: Option<(Spot, u64)>,
    /// The first record of each type. Unknown types count as one.
    pub(crate) types: Vec<(Spot, OpCode)>,
    /// The first record that passes its checksum and is no transaction.
    pub(crate) undecodable: Option<(Spot, zkstore_format::Error)>,
}

/// Adjacent valid records with consecutive zxids.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Run {
    /// The first one's zxid.
    pub first: Zxid,
    /// The last one's.
    pub last: Zxid,
    /// The first one's time, in milliseconds since 1970.
    pub first_time: i64,
    /// The last one's.
    pub last_time: i64,
    /// Where they are in the file.
    pub bytes: Range<u64>,
    pub(crate) last_offset: u64,
    pub(crate) records_before: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) offset: u64,
    pub(crate) zxid: Zxid,
}

/// A place where valid records stop.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) offset: u64,
    pub(crate) kind: EndKind,
    pub(crate) sight: Sight,
}

/// What a server sees at a [`Stop`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sight {
    NoHeader,
    /// The header's first four bytes, which are all that it looks at.
    Magic([u8; 4]),
    /// A record's length, and whether that leads to an end marker.
    Frame {
        length: i32,
        has_marker: bool,
    },
}

impl Stop {
    pub(crate) fn damage(&self) -> Option<Damage> {
        if let EndKind::Damaged(damage) = self.kind { Some(damage) } else { None }
    }
}

impl LogFile {
    pub(crate) fn read(file: &DataFile, limits: Limits) -> LogFile {
        let mut log = LogFile {
            path: file.path.clone(),
            zxid: file.zxid,
            size: file.size(),
            records: 0,
            runs: Vec::new(),
            failure: None,
            is_over_limit: false,
            content: file.path.clone(),
            stops: Vec::new(),
            longest: None,
            types: Vec::new(),
            undecodable: None,
        };
        if let Err(error) = log.scan(limits) {
            log.failure = Some(error.kind.to_string());
            log.is_over_limit = is_over_limit(&error.kind);
        }
        log
    }

    /// How many runs of damaged bytes it has.
    pub fn damaged_places(&self) -> usize {
        self.stops.iter().filter_map(Stop::damage).count()
    }

    /// Whether it is too short for a header.
    pub fn is_headerless(&self) -> bool {
        self.stops.first().is_some_and(|stop| stop.kind == EndKind::NoHeader)
    }

    /// The greatest zxid among its valid records.
    pub(crate) fn last_zxid(&self) -> Option<Zxid> {
        self.runs.iter().map(|run| run.last).max()
    }

    /// The zxid that it should be named after, if it is not.
    pub(crate) fn right_name(&self) -> Option<Zxid> {
        let first = self.runs.first().filter(|run| run.bytes.start == FileHeader::LEN as u64)?;
        (first.first != self.zxid).then_some(first.first)
    }

    /// The runs before and after the byte at `offset`.
    pub(crate) fn around(&self, offset: u64) -> (Option<&Run>, Option<&Run>) {
        let (before, after) =
            self.runs.split_at(self.runs.partition_point(|run| run.bytes.start < offset));
        (before.last(), after.first())
    }

    fn scan(&mut self, limits: Limits) -> Result<(), zkstore_log::Error> {
        let input = Input::open(&self.content, ReadMode::Buffered)?;
        for event in Segment::open(&self.content, &buffered(limits))? {
            match event? {
                Event::Records(block) => block.records().for_each(|record| self.add(&record)),
                Event::End(End { kind: EndKind::Clean | EndKind::Padding, .. }) => {}
                Event::End(End { location, kind, .. }) => {
                    let offset = location.offset;
                    self.stops.push(Stop { offset, kind, sight: look(&input, offset)? });
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, record: &Record<'_>) {
        let (offset, zxid, time) = (record.offset, record.zxid(), record.header.time);
        let (spot, code, len) =
            (Spot { offset, zxid }, record.code, record.frame.payload.len() as u64);
        if self.longest.is_none_or(|(_, longest)| len > longest) {
            self.longest = Some((spot, len));
        }
        let is_alike = |other: OpCode| other == code || other.name().or(code.name()).is_none();
        if !self.types.iter().any(|&(_, other)| is_alike(other)) {
            self.types.push((spot, code));
        }
        if let Err(cause) = Txn::decode(record.frame.payload) {
            self.undecodable.get_or_insert((spot, cause));
        }
        // A request that cannot be parsed is logged as an error under the previous zxid.
        let carries_on =
            |run: &Run| zxid == run.last.next() || (zxid == run.last && code == OpCode::ERROR);
        match self.runs.last_mut().filter(|run| run.bytes.end == offset && carries_on(run)) {
            Some(run) => {
                (run.last, run.last_time) = (zxid, time);
                (run.last_offset, run.bytes.end) = (offset, record.end_offset());
            }
            None => self.runs.push(Run {
                first: zxid,
                last: zxid,
                first_time: time,
                last_time: time,
                bytes: offset..record.end_offset(),
                last_offset: offset,
                records_before: self.records,
            }),
        }
        self.records += 1;
    }
}

fn look(input: &Input, offset: u64) -> Result<Sight, zkstore_fs::Error> {
    let mut buffer = [0; FileHeader::LEN];
    let bytes = input.read_at(offset, &mut buffer)?;
    if offset == 0 {
        let magic = bytes.first_chunk().filter(|_| bytes.len() == FileHeader::LEN);
        return Ok(magic.map_or(Sight::NoHeader, |&magic| Sight::Magic(magic)));
    }
    let length = FrameHead::decode(bytes).map_or(0, |head| head.length);
    let marker_at = offset + FrameHead::LEN as u64 + u64::from(length.unsigned_abs());
    let has_marker = length > 0 && input.read_at(marker_at, &mut [0])? == [END_MARKER];
    Ok(Sight::Frame { length, has_marker })
}

pub(crate) fn is_over_limit(kind: &zkstore_log::ErrorKind) -> bool {
    matches!(kind, zkstore_log::ErrorKind::Unreadable(zkstore_format::Error::OverLimit { .. }))
}
