//! The least of a directory that restores to its latest state.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use zkstore_format::{FileHeader, Limits, Zxid};
use zkstore_fs::{DataFile, Listing};
use zkstore_log::{Block, LogReader};

use crate::evidence::{Evidence, note_failure};
use crate::survey::Survey;
use crate::{Error, Note};

/// One snapshot, and the parts of the logs that lead from it to the latest state.
#[derive(Debug)]
#[non_exhaustive]
pub struct Essentials {
    /// The newest good snapshot. With none, the logs are the whole history.
    pub snapshot: Option<DataFile>,
    /// Oldest first.
    pub logs: Vec<LogExtract>,
    /// The state that they lead to.
    pub zxid: Zxid,
    /// What was found amiss, though it cost no logged transaction.
    pub notes: Vec<Note>,
}

/// The records of one log that are worth copying: no padding, torn tail or damage.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogExtract {
    /// The log.
    pub source: PathBuf,
    /// The zxid that a copy is named after: the log's own, unless its first records are left out.
    pub zxid: Zxid,
    /// The bytes that make the copy, after a log's header.
    pub ranges: Vec<Range<u64>>,
}

impl Essentials {
    /// Chooses as a restore does. It fails rather than settle for a state older than one of which
    /// the directory has proof.
    pub fn find(listing: &Listing, limits: Limits) -> Result<Essentials, Error> {
        let survey = Survey { listing, limits, stop: &AtomicBool::new(false) };
        let mut found = Essentials::choose(&survey)?;
        for stray in &listing.strays {
            let newer = survey.last_in_stray(stray)?.filter(|&zxid| zxid > found.zxid);
            found.notes.extend(newer.map(|zxid| Note::NewerStray(stray.clone(), zxid)));
        }
        Ok(found)
    }

    fn choose(survey: &Survey<'_>) -> Result<Essentials, Error> {
        let (listing, mut notes) = (survey.listing, Vec::new());
        for snapshot in listing.snapshots.iter().rev() {
            let reach = match survey.verify(snapshot)? {
                Ok(summary) => summary.reach,
                Err(error) => {
                    notes.push(note_failure(listing, error));
                    continue;
                }
            };
            let found = Essentials::after(survey, Some(snapshot))
                .map_err(|error| blame_unreadable(&mut notes).unwrap_or(error))?;
            if found.zxid >= reach {
                notes.extend(listing.logs.is_empty().then_some(Note::NoLogs));
                return Ok(Essentials { notes, ..found });
            }
            let (snapshot, logs_end) = (snapshot.path.clone(), found.zxid);
            notes.push(Note::Uncovered { snapshot, reach, logs_end });
        }
        let starts_history = listing.logs.first().is_some_and(|log| log.zxid.follows(Zxid::ZERO));
        if !starts_history {
            return Err(blame_unreadable(&mut notes).unwrap_or(Error::NothingUsable));
        }
        Ok(Essentials { notes, ..Essentials::after(survey, None)? })
    }

    fn after(survey: &Survey<'_>, snapshot: Option<&DataFile>) -> Result<Essentials, Error> {
        let zxid = snapshot.map_or(Zxid::ZERO, |snapshot| snapshot.zxid);
        let mut found =
            Essentials { snapshot: snapshot.cloned(), logs: Vec::new(), zxid, notes: Vec::new() };
        let mut reader = survey.reader(zxid);
        for block in &mut reader {
            found.add(&block?);
        }
        found.keep_clean_starts(survey.listing, &reader);

        // Even one named after the start of an epoch may hold what a leader sent in place of logs.
        match survey.listing.snapshots.last().filter(|newest| newest.zxid > found.zxid) {
            Some(newest) => {
                Err(Error::EndsEarly { snapshot: newest.path.clone(), logs_end: found.zxid })
            }
            None => Ok(found),
        }
    }

    fn add(&mut self, block: &Block) {
        let (Some(first), Some(last)) = (block.records().next(), block.records().last()) else {
            return;
        };
        self.zxid = last.zxid();
        let range = first.offset..last.end_offset();
        match self.logs.last_mut().filter(|log| *log.source == **first.file) {
            Some(log) => match log.ranges.last_mut().filter(|run| run.end == range.start) {
                Some(run) => run.end = range.end,
                None => log.ranges.push(range),
            },
            None => self.logs.push(LogExtract {
                source: first.file.to_path_buf(),
                zxid: first.zxid(),
                ranges: vec![range],
            }),
        }
    }

    /// Takes a log from its start if nothing is wrong there, so that the copy has the same name and
    /// offsets. ZooKeeper would refuse damage even in records that the snapshot covers.
    fn keep_clean_starts(&mut self, listing: &Listing, reader: &LogReader) {
        for log in &mut self.logs {
            let Some(first) = log.ranges.first_mut() else { continue };
            let mut oddities = reader.notes().iter().map(zkstore_log::Note::location);
            if !oddities.any(|at| *at.file == *log.source && at.offset < first.start)
                && let Some(listed) = listing.logs.iter().find(|file| file.path == log.source)
            {
                (log.zxid, first.start) = (listed.zxid, FileHeader::LEN as u64);
            }
        }
    }
}

/// A failure might not have come had every snapshot been readable, so that is the one to report.
fn blame_unreadable(notes: &mut Vec<Note>) -> Option<Error> {
    notes.drain(..).find_map(|note| match note {
        Note::BadSnapshot(error) if !error.is_damage() => Some(Error::Unreadable(error)),
        _ => None,
    })
}
