//! Finding things out by reading the files.

use std::io::ErrorKind::NotFound;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Listing};
use zkstore_log::{
    Block, EndKind, Event, LogReader, ReadOptions, Segment, last_logged_zxid, logs_after,
};
use zkstore_snapshot::SnapshotReader;

use crate::Error;
use crate::evidence::{Age, Evidence, Trail, Verified};

pub(crate) struct Survey<'a> {
    pub(crate) listing: &'a Listing,
    pub(crate) limits: Limits,
    /// Looked at after each block, so that a shutdown does not wait for a large file.
    pub(crate) stop: &'a AtomicBool,
}

impl Survey<'_> {
    /// The history after `start`.
    pub(crate) fn reader(&self, start: Zxid) -> LogReader {
        LogReader::new(self.listing, start, self.read_options())
    }

    /// The zxid of the state at `time`, or an earlier one.
    ///
    /// Clocks step and leaders change, so times need not rise with zxids. Only reading from the
    /// oldest log on finds the first transaction that is recent enough.
    pub(crate) fn zxid_at(&self, time: SystemTime) -> Result<Option<Zxid>, Error> {
        let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        let millis = i64::try_from(millis).unwrap_or(i64::MAX);
        let mut before = None;
        for log in &self.listing.logs {
            let is_recent = self.may_have_block(log, |block| {
                block.records().any(|record| {
                    let is_recent = record.header.time >= millis;
                    before = if is_recent { before } else { Some(record.zxid()) };
                    is_recent
                })
            })?;
            if is_recent {
                return Ok(before.or(Some(log.zxid.previous())));
            }
        }
        Ok(before)
    }

    /// The latest transaction in a stray that is named almost as a log or a snapshot is.
    pub(crate) fn last_in_stray(&self, path: &Path) -> Result<Option<Zxid>, Error> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let file = DataFile::new(path, Zxid::ZERO);
        Ok(if name.starts_with(b"log.") {
            last_logged_zxid(&[file], &self.read_options()).ok().flatten()
        } else if name.starts_with(b"snapshot.") {
            self.verify(&file)?.ok().map(|summary| summary.reach)
        } else {
            None
        })
    }

    /// Whether `test` holds for some valid block of `log`. Of an unreadable log, anything may.
    fn may_have_block(
        &self,
        log: &DataFile,
        mut test: impl FnMut(&Block) -> bool,
    ) -> Result<bool, Error> {
        let Ok(segment) = Segment::open(&log.path, &self.read_options()) else { return Ok(true) };
        for event in segment {
            self.check_stop()?;
            match event {
                Ok(Event::Records(block)) if test(&block) => return Ok(true),
                Ok(_) => {}
                Err(_) => return Ok(true),
            }
        }
        Ok(false)
    }

    /// A mapping is held under a lease, for which a server that opens the log would have to wait.
    fn read_options(&self) -> ReadOptions {
        ReadOptions::default().limits(self.limits)
    }

    fn check_stop(&self) -> Result<(), Error> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Evidence for Survey<'_> {
    fn verify(&self, snapshot: &DataFile) -> Result<Verified, Error> {
        let mut reader = match SnapshotReader::open(&snapshot.path, self.limits) {
            Ok((reader, _)) => reader,
            Err(error) => return Ok(Err(error)),
        };
        loop {
            self.check_stop()?;
            match reader.next_block() {
                Ok(Some(_)) => {}
                Ok(None) => return Ok(reader.finish()),
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    fn follow(&self, start: Zxid, goal: Option<Zxid>) -> Result<Trail, Error> {
        let (mut reader, mut end) = (self.reader(start), start);
        while goal.is_none_or(|goal| end < goal) {
            self.check_stop()?;
            match reader.next() {
                Some(Ok(block)) => end = block.records().last().map_or(end, |last| last.zxid()),
                Some(Err(error)) => return Ok(Trail { end, broken: Some(error) }),
                None => break,
            }
        }
        Ok(Trail { end, broken: None })
    }

    fn age(&self, log: &DataFile, zxid: Zxid) -> Result<Age, Error> {
        let Ok(segment) = Segment::open(&log.path, &self.read_options()) else {
            // Another purge may have taken it.
            let is_gone = log.path.symlink_metadata().is_err_and(|e| e.kind() == NotFound);
            return Ok(if is_gone { Age::Older } else { Age::Unknown });
        };
        let (mut first, mut ends_in_damage) = (None, false);
        for event in segment {
            self.check_stop()?;
            match event {
                Ok(Event::Records(block)) => {
                    let zxids = || block.records().map(|record| record.zxid());
                    if let Some(newer) = zxids().find(|&found| found > zxid) {
                        return Ok(Age::Newer(newer));
                    }
                    (first, ends_in_damage) = (first.or(zxids().next()), false);
                }
                Ok(Event::End(end)) => ends_in_damage |= matches!(end.kind, EndKind::Damaged(_)),
                Err(_) => return Ok(Age::Unknown),
            }
        }
        // A log that is rightly named ends where the next begins, whatever its last bytes were.
        Ok(if ends_in_damage && first != Some(log.zxid) { Age::Unknown } else { Age::Older })
    }

    fn logged_digest(&self, zxid: Zxid) -> Result<Option<u64>, Error> {
        let Some(log) = logs_after(&self.listing.logs, zxid.previous()).first() else {
            return Ok(None);
        };
        let mut latest: Option<(Zxid, u64)> = None;
        self.may_have_block(log, |block| {
            block.records().any(|record| {
                let (now, Ok(txn)) = (record.zxid(), record.txn()) else { return false };
                if now <= zxid {
                    // A failed request has no digest, and leaves the tree as it was.
                    let same = latest.filter(|(at, _)| txn.op.failed() && at.next() >= now);
                    let digest = txn.tree_digest().or(same.map(|(_, digest)| digest));
                    latest = digest.map(|digest| (now, digest));
                }
                now >= zxid
            })
        })?;
        Ok(latest.filter(|&(at, _)| at == zxid).map(|(_, digest)| digest))
    }
}
