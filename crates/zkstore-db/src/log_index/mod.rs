//! Which zxids the store's history has, how far back its logs are whole, and where each record is.
//!
//! It is told of all that the store writes. Older logs are read once, when they are first needed.

mod older;
mod records;
mod runs;

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use zkstore_format::{FileName, Zxid};
use zkstore_fs::{DataFile, Layout};
use zkstore_history::History;
use zkstore_log::{LogReader, ReadOptions};

pub use records::LogRecords;
use runs::Runs;

use crate::{Error, Options};

#[derive(Debug)]
pub(crate) struct LogIndex {
    layout: Layout,
    options: ReadOptions,
    /// Shared while files are looked at, and held alone while a rewind changes them.
    files: RwLock<()>,
    /// Held while older logs are read, so that two callers do not both read them.
    reading_back: Mutex<()>,
    /// It is never held across I/O.
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// They end at the last durable transaction.
    runs: Runs,
    /// Whether older logs may lead to the start of the runs.
    may_go_back: bool,
    applied: Zxid,
    rewinds: Vec<Rewind>,
    /// Shared with the readers that were made since the last rewind.
    is_taken_back: Arc<AtomicBool>,
}

/// A time when history was taken back or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rewind {
    Truncated(Zxid),
    Installed(Zxid),
}

/// A zxid, in the history that the store had after so many rewinds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) rewinds: usize,
    pub(crate) zxid: Zxid,
}

impl LogIndex {
    pub(crate) fn new(options: &Options, durable: Zxid, applied: Zxid) -> LogIndex {
        let runs = Runs::new(durable);
        let state = State { runs, may_go_back: true, applied, ..State::default() };
        LogIndex {
            layout: options.layout(),
            options: options.for_reading(),
            files: RwLock::default(),
            reading_back: Mutex::default(),
            state: Mutex::new(state),
        }
    }

    pub(crate) fn durable(&self) -> Zxid {
        self.state.lock().runs.last()
    }

    /// Returns whether the [present](Self::present) has moved.
    pub(crate) fn add_durable(&self, log_name: Zxid, records: Vec<(Zxid, Range<u64>)>) -> bool {
        let path = self.layout.log_dir().join(FileName::Log(log_name).to_string());
        let mut state = self.state.lock();
        let before = state.runs.last();
        state.runs.extend(&DataFile::new(path, log_name), records);
        state.applied > before
    }

    /// Returns whether the [present](Self::present) has moved.
    pub(crate) fn set_applied(&self, zxid: Zxid) -> bool {
        let mut state = self.state.lock();
        mem::replace(&mut state.applied, zxid) < state.runs.last()
    }

    pub(crate) fn rewind_count(&self) -> usize {
        self.state.lock().rewinds.len()
    }

    /// Up to where all is durable and applied. It waits for a rewind that is under way.
    pub(crate) fn present(&self) -> Position {
        let _files = self.files.read();
        let state = self.state.lock();
        Position { rewinds: state.rewinds.len(), zxid: state.applied.min(state.runs.last()) }
    }

    /// The rewind that came after this many.
    pub(crate) fn rewind_after(&self, count: usize) -> Option<Rewind> {
        self.state.lock().rewinds.get(count).copied()
    }

    /// Takes history back, with `change_files`. No reader sees the files in between.
    pub(crate) fn rewind(
        &self,
        rewind: Rewind,
        change_files: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _files = self.files.write();
        mem::take(&mut self.state.lock().is_taken_back).store(true, Ordering::SeqCst);
        change_files()?;
        let state = &mut *self.state.lock();
        match rewind {
            Rewind::Truncated(zxid) if zxid >= state.runs.start => state.runs.truncate(zxid),
            Rewind::Truncated(zxid) => (state.runs, state.may_go_back) = (Runs::new(zxid), true),
            Rewind::Installed(zxid) => {
                (state.runs, state.may_go_back, state.applied) = (Runs::new(zxid), false, zxid)
            }
        }
        state.applied = state.applied.min(state.runs.last());
        state.rewinds.push(rewind);
        Ok(())
    }

    /// The latest point of the durable history at or before `zxid`. It fails unless the logs are whole
    /// from there on.
    pub(crate) fn at_or_before(&self, zxid: Zxid) -> Result<Zxid, Error> {
        self.find(zxid).map(|(point, _)| point)
    }

    /// Reads the transactions after `zxid`, which must be a point of the history, through `last`.
    pub(crate) fn read(&self, zxid: Zxid, last: Zxid) -> Result<LogRecords, Error> {
        let is_taken_back = Arc::clone(&self.state.lock().is_taken_back);
        let (point, parts) = self.find(zxid)?;
        if point != zxid {
            return Err(Error::NotInHistory(zxid));
        }
        let last = if parts.is_empty() { zxid } else { last };
        let reader = LogReader::within(parts, zxid, self.options).through(last);
        Ok(LogRecords { reader, is_taken_back, has_failed: false })
    }

    /// Keeps its memory in proportion to the logs that are left.
    pub(crate) fn tidy(&self) {
        let _files = self.files.read();
        loop {
            let oldest = self.state.lock().runs.oldest_log();
            let Some(gone) = oldest.filter(is_gone) else { break };
            self.forget_through(&gone);
        }
        self.state.lock().runs.thin_out_old_marks();
    }

    fn find(&self, zxid: Zxid) -> Result<(Zxid, Parts), Error> {
        let _files = self.files.read();
        loop {
            let state = self.state.lock();
            let Some(point) = state.runs.at_or_before(zxid) else {
                if !state.may_go_back {
                    return Err(Error::NotInLog(state.runs.start));
                }
                drop(state);
                self.read_back(zxid)?;
                continue;
            };
            let parts = state.runs.parts_after(point);
            drop(state);
            // Any process may have purged the directory.
            match parts.iter().rfind(|(log, _)| is_gone(log)) {
                Some((log, _)) => self.forget_through(log),
                None => return Ok((point, parts)),
            }
        }
    }

    fn forget_through(&self, log: &DataFile) {
        let mut state = self.state.lock();
        state.runs.forget_through(log);
        state.may_go_back = false;
    }

    fn read_back(&self, wanted: Zxid) -> Result<(), Error> {
        let _alone = self.reading_back.lock();
        let end = self.state.lock().runs.start;
        if end <= wanted {
            return Ok(());
        }
        let history = History::new(&self.layout.list()?, self.options);
        let older = older::read_back(&history, wanted, end)?;
        let mut state = self.state.lock();
        // A purge may have moved the start meanwhile.
        if state.runs.start == end {
            state.may_go_back = older.start <= wanted;
            state.runs.prepend(older);
        }
        Ok(())
    }
}

type Parts = Vec<(DataFile, Range<u64>)>;

fn is_gone(log: &DataFile) -> bool {
    log.path.try_exists().is_ok_and(|exists| !exists)
}
