//! The least of a directory that restores to its latest state.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use zkstore_format::{FileHeader, Limits, Zxid};
use zkstore_fs::{DataFile, Listing};
use zkstore_history::History;
use zkstore_log::Block;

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
        let never = AtomicBool::new(false);
        let survey = Survey::new(listing, limits, &never);
        let mut found = Essentials::choose(&survey)?;
        found.note_newer_strays(&survey.history);
        Ok(found)
    }

    /// The files that a restore used: `snapshot`, and the logs from there up to `zxid`.
    #[doc(hidden)]
    pub fn between(
        history: History,
        snapshot: Option<&DataFile>,
        zxid: Zxid,
    ) -> Result<Essentials, Error> {
        let never = AtomicBool::new(false);
        let survey = Survey { history, stop: &never };
        let mut found = Essentials::after(&survey.history, snapshot, Some(zxid))?;
        for newer in
            survey.listing().snapshots.iter().rev().take_while(|&file| Some(file) != snapshot)
        {
            let uncovered =
                |reach| Note::Uncovered { snapshot: newer.path.clone(), reach, logs_end: zxid };
            found.notes.push(match survey.examine(newer)? {
                Ok(summary) if summary.reach > zxid => uncovered(summary.reach),
                Ok(summary) => Note::ForeignSnapshot(newer.path.clone(), summary.reach),
                Err(note) => note,
            });
        }
        found.notes.extend(survey.listing().logs.is_empty().then_some(Note::NoLogs));
        found.note_newer_strays(&survey.history);
        Ok(found)
    }

    fn choose(survey: &Survey<'_>) -> Result<Essentials, Error> {
        let (history, listing, mut notes) = (&survey.history, survey.listing(), Vec::new());
        let to_the_end = |snapshot: Option<&DataFile>| {
            let found = Essentials::after(history, snapshot, None)?;
            // Even one named after the start of an epoch may hold what a leader sent in place of logs.
            match listing.snapshots.last().filter(|newest| newest.zxid > found.zxid) {
                Some(newest) => {
                    Err(Error::EndsEarly { snapshot: newest.path.clone(), logs_end: found.zxid })
                }
                None => Ok(found),
            }
        };
        for snapshot in listing.snapshots.iter().rev() {
            let reach = match survey.examine(snapshot)? {
                Ok(summary) => summary.reach,
                Err(note) => {
                    notes.push(note);
                    continue;
                }
            };
            let found = to_the_end(Some(snapshot))
                .map_err(|error| blame_unreadable(&mut notes).unwrap_or(error))?;
            if found.zxid >= reach {
                notes.extend(listing.logs.is_empty().then_some(Note::NoLogs));
                return Ok(Essentials { notes, ..found });
            }
            let (snapshot, logs_end) = (snapshot.path.clone(), found.zxid);
            notes.push(Note::Uncovered { snapshot, reach, logs_end });
        }
        if !history.may_start_history() {
            return Err(blame_unreadable(&mut notes).unwrap_or(Error::NothingUsable));
        }
        Ok(Essentials { notes, ..to_the_end(None)? })
    }

    fn after(
        history: &History,
        snapshot: Option<&DataFile>,
        until: Option<Zxid>,
    ) -> Result<Essentials, Error> {
        let zxid = snapshot.map_or(Zxid::ZERO, |snapshot| snapshot.zxid);
        let mut found =
            Essentials { snapshot: snapshot.cloned(), logs: Vec::new(), zxid, notes: Vec::new() };
        for stretch in history.read_after(zxid).until(until) {
            found.add(&stretch?.block);
        }
        found.keep_clean_start(history);
        Ok(found)
    }

    fn note_newer_strays(&mut self, history: &History) {
        for stray in history.suspect_strays(self.zxid) {
            let newer = history.in_stray(stray).filter(|&zxid| zxid > self.zxid);
            self.notes.extend(newer.map(|zxid| Note::NewerStray(stray.clone(), zxid)));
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

    /// Takes the first log from its start if nothing is wrong there, so that the copy has the same name
    /// and offsets. ZooKeeper would refuse damage even in records that the snapshot covers.
    fn keep_clean_start(&mut self, history: &History) {
        let Some(log) = self.logs.first_mut() else { return };
        let mut listed = history.listing().logs.iter().enumerate();
        if let Some((index, file)) = listed.find(|(_, file)| file.path == log.source)
            && let Some(first) = log.ranges.first_mut()
            && history.log_if_read(index).is_none_or(|read| read.is_clean_before(first.start))
        {
            (log.zxid, first.start) = (file.zxid, FileHeader::LEN as u64);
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
