//! The rules by which records, met one after another, make an unbroken history.

use std::collections::VecDeque;

use zkstore_format::{OpCode, Zxid};
use zkstore_fs::DataFile;

use crate::{End, EndKind, Error, ErrorKind, Location, Note, Record};

/// How far back a log may repeat itself and still be recognised as doing so.
const REMEMBERED_RECORDS: usize = 4096;

/// A transaction that must lie between `last` and the later zxid `found`, going by zxids alone.
///
/// The first transaction of an epoch can follow any other. Only the `known` zxids, which are sorted, can
/// then show that one is missing. Files are named after such zxids.
pub fn missing_between(last: Zxid, found: Zxid, known: &[Zxid]) -> Option<Zxid> {
    let later = known[known.partition_point(|&zxid| zxid <= last)..].iter().copied();
    match found.follows(last) {
        true => later.take_while(|&zxid| zxid < found).find(|zxid| zxid.is_transaction()),
        false if found.epoch() == last.epoch() => Some(last.next()),
        false => Some(Zxid::new(found.epoch(), 1)),
    }
}

/// Whether the `names` of the snapshots show that a server stood at `last`, before it logged `next`.
/// An ensemble of 3.4 writes no snapshot at its start, which is usually in epoch 1.
pub fn stood_at(last: Zxid, next: Zxid, names: &[Zxid]) -> bool {
    names.contains(&last) || (last == Zxid::ZERO && (names.is_empty() || next.epoch() <= 1))
}

#[derive(Debug, Default)]
pub(crate) struct Sequence {
    /// Everything up to here is not needed.
    base: Zxid,
    /// History is whole up to here.
    last: Zxid,
    /// The zxid before the next record of the current file, needed or not, if it is known.
    before_next: Option<Zxid>,
    /// Transactions known to have existed, which a change of epoch must not jump over.
    known: Vec<Zxid>,
    /// The checksums of the latest records, and of all that the next log's name overlaps.
    recent: VecDeque<(Zxid, u32)>,
    next_log: Option<Zxid>,
    /// Damage that is harmless only if the next valid record shows that nothing is missing.
    doubt: Option<End>,
    pub(crate) notes: Vec<Note>,
}

impl Sequence {
    pub(crate) fn new(base: Zxid, snapshots: &[DataFile]) -> Sequence {
        let names = snapshots.iter().map(|snapshot| snapshot.zxid);
        Sequence { base, last: base, known: names.collect(), ..Sequence::default() }
    }

    pub(crate) fn last(&self) -> Zxid {
        self.last
    }

    pub(crate) fn enter_log(&mut self, name: Zxid, next_log: Option<Zxid>) {
        self.before_next = Some(name.previous());
        self.next_log = next_log;
    }

    /// Whether `record` is the next in history, as opposed to one that can be skipped.
    #[inline]
    pub(crate) fn admit(&mut self, record: &Record<'_>) -> Result<bool, Error> {
        let zxid = record.zxid();
        self.before_next = Some(zxid);
        if self.doubt.is_some() {
            self.settle_doubt(zxid <= self.last.next())?;
        }
        if zxid <= self.last {
            return self.skip(record).map(|()| false);
        }
        if zxid != self.last.next() {
            self.check_jump(zxid, record.location())?;
        }
        self.last = zxid;
        self.recent.push_back((zxid, record.common_checksum()));
        let overlapped = |zxid: Zxid| self.next_log.is_some_and(|name| name <= zxid);
        while self.recent.len() > REMEMBERED_RECORDS && !overlapped(self.recent[0].0) {
            self.recent.pop_front();
        }
        Ok(true)
    }

    /// Takes in a place where the records of the log `name` stop.
    pub(crate) fn stop(&mut self, end: End, name: Zxid, had_records: bool) -> Result<(), Error> {
        if let EndKind::Damaged(damage) = end.kind {
            let lost = self.before_next.take().filter(|_| damage.is_one_record).map(Zxid::next);
            if lost.is_some_and(|zxid| zxid.epoch() == self.base.epoch() && zxid <= self.base) {
                self.notes.push(Note::Passed(end));
            } else if self.doubt.is_none() {
                self.doubt = Some(end);
            }
            return Ok(());
        }
        // A log is named after a transaction, so even an empty one shows how far history had come.
        if !had_records && name > self.last.next() {
            self.settle_doubt(false)?;
            self.check_jump(name, end.location.clone())?;
        }
        if end.kind == EndKind::NoHeader {
            // No server goes on past such a log, so if history does, it was emptied later.
            self.known.insert(self.known.partition_point(|&zxid| zxid < name), name);
        }
        if matches!(end.kind, EndKind::NoHeader | EndKind::Torn { .. }) {
            self.notes.push(Note::Passed(end));
        }
        Ok(())
    }

    /// Takes in the end of the last log.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        self.settle_doubt(false)
    }

    #[cold]
    fn settle_doubt(&mut self, harmless: bool) -> Result<(), Error> {
        match self.doubt.take() {
            Some(End { location, kind: EndKind::Damaged(damage) }) if !harmless => {
                Err(Error::at(location, ErrorKind::Damaged(damage)))
            }
            end => {
                self.notes.extend(end.map(Note::Passed));
                Ok(())
            }
        }
    }

    #[cold]
    fn check_jump(&self, found: Zxid, location: Location) -> Result<(), Error> {
        missing_between(self.last, found, &self.known)
            .map_or(Ok(()), |missing| Err(Error::at(location, ErrorKind::Gap { missing, found })))
    }

    fn skip(&mut self, record: &Record<'_>) -> Result<(), Error> {
        let zxid = record.zxid();
        if self.last == self.base {
            return Ok(());
        }
        let unparsable_request = record.code == OpCode::ERROR && zxid == self.last;
        let same_again = self.recent.binary_search(&(zxid, record.common_checksum())).is_ok();
        if !(unparsable_request || same_again) {
            return Err(Error::at(record.location(), ErrorKind::Conflict(zxid)));
        }
        match self.notes.last_mut() {
            Some(Note::Repeated { location, count, .. }) if location.file == *record.file => {
                *count += 1
            }
            _ => self.notes.push(Note::Repeated { location: record.location(), zxid, count: 1 }),
        }
        Ok(())
    }
}
