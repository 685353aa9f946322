//! The facts of one directory, gathered as questions need them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use zkstore_format::Limits;
use zkstore_fs::{Listing, ReadMode};
use zkstore_log::{Location, ReadOptions};

use crate::facts::outline;
use crate::{Choices, LeftOut, LogFile, LogRange, MergedLogs, SnapshotFile};

/// What the files of a listing say has happened. It reads them only as far as it is asked.
///
/// It remembers what it has read, so make a new one to see a directory that has changed.
/// Clones share what it has read. For all answers at once, make a [`Survey`](crate::Survey).
#[derive(Debug, Clone)]
pub struct History {
    facts: Arc<Facts>,
    choices: Choices,
    /// With the number of logs that had been read whole when it was made.
    merged: Arc<Mutex<Option<CachedMerge>>>,
}

type CachedMerge = (usize, Arc<MergedLogs>);

#[derive(Debug)]
struct Facts {
    listing: Listing,
    options: ReadOptions,
    logs: Vec<Arc<LogFacts>>,
    snapshots: Vec<OnceLock<SnapshotFile>>,
    logs_read: Mutex<usize>,
}

#[derive(Debug, Default)]
struct LogFacts {
    outline: OnceLock<Option<LogRange>>,
    whole: OnceLock<LogFile>,
    fingerprints: OnceLock<Vec<Vec<u64>>>,
}

impl History {
    /// The history in these files. Nothing is read yet.
    pub fn new(listing: &Listing, options: ReadOptions) -> History {
        History::of_facts(listing, options, listing.logs.iter().map(|_| Arc::default()).collect())
    }

    /// The history in files that were read already. They are those of `listing`, in its order.
    pub(crate) fn of_files(
        (snapshots, logs): (&[SnapshotFile], &[LogFile]),
        listing: &Listing,
        options: ReadOptions,
    ) -> History {
        let known =
            |log: &LogFile| Arc::new(LogFacts { whole: log.clone().into(), ..LogFacts::default() });
        let history = History::of_facts(listing, options, logs.iter().map(known).collect());
        history
            .facts
            .snapshots
            .iter()
            .zip(snapshots)
            .for_each(|(facts, file)| _ = facts.set(file.clone()));
        history
    }

    /// The history in a later listing of a running server's files. Only its newest log can have grown.
    pub(crate) fn grown_to(&self, listing: &Listing) -> History {
        let closed = self.listing().logs.split_last().map_or(&[][..], |(_, closed)| closed);
        let facts = listing.logs.iter().map(|log| match closed.binary_search(log) {
            Ok(index) => Arc::clone(&self.facts.logs[index]),
            Err(_) => Arc::default(),
        });
        History::of_facts(listing, self.facts.options, facts.collect())
    }

    fn of_facts(listing: &Listing, options: ReadOptions, logs: Vec<Arc<LogFacts>>) -> History {
        let facts = Facts {
            listing: listing.clone(),
            options,
            logs,
            snapshots: listing.snapshots.iter().map(|_| OnceLock::new()).collect(),
            logs_read: Mutex::default(),
        };
        History { facts: Arc::new(facts), choices: Choices::default(), merged: Arc::default() }
    }

    /// The same files, read with these choices.
    pub fn with(&self, choices: Choices) -> History {
        History { facts: Arc::clone(&self.facts), choices, merged: Arc::default() }
    }

    /// How it reads logs that can be read in more than one way.
    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// The files.
    pub fn listing(&self) -> &Listing {
        &self.facts.listing
    }

    /// The records that are no part of the history.
    pub fn left_out(&self) -> Vec<LeftOut> {
        self.merged().left_out.clone()
    }

    /// The merged logs, as far as they are known.
    pub(crate) fn merged(&self) -> Arc<MergedLogs> {
        let mut cached = self.merged.lock();
        if let Some((_, merged)) = cached.as_ref().filter(|(read, _)| *read == self.logs_read()) {
            return Arc::clone(merged);
        }
        let merged = Arc::new(self.merge_logs());
        *cached = Some((self.logs_read(), Arc::clone(&merged)));
        merged
    }

    /// Reads a log whole, unless that was done before. The merged logs then know what it holds.
    pub(crate) fn log(&self, index: usize) -> &LogFile {
        self.facts.logs[index].whole.get_or_init(|| {
            *self.facts.logs_read.lock() += 1;
            LogFile::read(&self.listing().logs[index], self.limits())
        })
    }

    pub(crate) fn outline(&self, index: usize) -> Option<LogRange> {
        let logs = &self.listing().logs;
        let next = logs.get(index + 1).map(|next| next.zxid);
        let look = || outline((index, &logs[index]), next, &self.buffered());
        // It may be from an earlier listing, in which the log had another index.
        Some(LogRange { log: index, ..self.facts.logs[index].outline.get_or_init(look).clone()? })
    }

    pub(crate) fn fingerprints(&self, index: usize) -> &[Vec<u64>] {
        self.facts.logs[index]
            .fingerprints
            .get_or_init(|| self.log(index).fingerprints(self.limits()))
    }

    /// Until the newest log is read whole, only a guess at its end may be known.
    pub(crate) fn read_newest_log(&self) -> Option<&LogFile> {
        self.facts.logs.len().checked_sub(1).map(|newest| self.log(newest))
    }

    /// A log, if it has been read whole.
    pub(crate) fn log_if_read(&self, index: usize) -> Option<&LogFile> {
        self.facts.logs[index].whole.get()
    }

    /// Reads a snapshot whole, unless that was done before.
    pub fn snapshot(&self, index: usize) -> &SnapshotFile {
        let read = || SnapshotFile::read(&self.listing().snapshots[index], self.limits());
        self.facts.snapshots[index].get_or_init(read)
    }

    pub(crate) fn snapshot_if_read(&self, index: usize) -> Option<&SnapshotFile> {
        self.facts.snapshots[index].get()
    }

    pub(crate) fn limits(&self) -> Limits {
        self.facts.options.limits
    }

    /// How it reads.
    pub fn options(&self) -> ReadOptions {
        self.facts.options
    }

    /// How to read when the caller may be slow, or only a little is read.
    pub fn buffered(&self) -> ReadOptions {
        self.facts.options.mode(ReadMode::Buffered)
    }

    pub(crate) fn log_path(&self, index: usize) -> &Path {
        &self.listing().logs[index].path
    }

    pub(crate) fn location(&self, log: usize, offset: u64) -> Location {
        Location { file: self.log_path(log).into(), offset }
    }

    pub(crate) fn logs_read(&self) -> usize {
        *self.facts.logs_read.lock()
    }
}
