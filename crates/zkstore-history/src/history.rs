//! The facts of one directory, gathered as questions need them.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use zkstore_format::frame::FrameHead;
use zkstore_format::{FileHeader, Limits, TxnHeader, Zxid};
use zkstore_fs::{DataFile, Listing, ReadMode};
use zkstore_log::{Location, ReadOptions};

use crate::facts::Outline;
use crate::rules::{EmptyLog, Hole, LogSummary, choose_spans};
use crate::{Choices, Exclusion, Gap, LeftOut, LogFile, Reader, SnapshotFile, Span, Timeline};

/// Damage that is shorter than this cannot have held a transaction.
const SHORTEST_RECORD: u64 = (FrameHead::LEN + TxnHeader::LEN + 1) as u64;

/// What the files of a listing say has happened. It reads them only as far as it is asked.
///
/// It remembers what it has read, so make a new one to see a directory that has changed.
#[derive(Debug)]
pub struct History {
    facts: Arc<Facts>,
    choices: Choices,
    /// With the number of logs that had been read whole when it was made.
    timeline: Mutex<Option<(usize, Arc<Timeline>)>>,
}

#[derive(Debug)]
struct Facts {
    listing: Listing,
    options: ReadOptions,
    logs: Vec<LogFacts>,
    snapshots: Vec<OnceLock<SnapshotFile>>,
    logs_read: Mutex<usize>,
}

#[derive(Debug, Default)]
struct LogFacts {
    outline: OnceLock<Option<Outline>>,
    whole: OnceLock<LogFile>,
    fingerprints: OnceLock<Vec<Vec<u64>>>,
}

impl History {
    /// The history in these files. Nothing is read yet.
    pub fn new(listing: &Listing, options: ReadOptions) -> History {
        let facts = Facts {
            listing: listing.clone(),
            options,
            logs: listing.logs.iter().map(|_| LogFacts::default()).collect(),
            snapshots: listing.snapshots.iter().map(|_| OnceLock::new()).collect(),
            logs_read: Mutex::default(),
        };
        History { facts: Arc::new(facts), choices: Choices::default(), timeline: Mutex::default() }
    }

    /// The history in files that were read already. They must be sorted by name, and take the
    /// place of those in `listing`.
    #[doc(hidden)]
    pub fn of_files(
        (snapshots, logs): (&[SnapshotFile], &[LogFile]),
        mut listing: Listing,
        options: ReadOptions,
    ) -> History {
        listing.snapshots =
            snapshots.iter().map(|file| DataFile::new(&file.content, file.zxid)).collect();
        listing.logs = logs.iter().map(|file| DataFile::new(&file.content, file.zxid)).collect();
        let history = History::new(&listing, options);
        history
            .facts
            .logs
            .iter()
            .zip(logs)
            .for_each(|(facts, log)| _ = facts.whole.set(log.clone()));
        history
            .facts
            .snapshots
            .iter()
            .zip(snapshots)
            .for_each(|(facts, file)| _ = facts.set(file.clone()));
        history
    }

    /// The same files, read with these choices.
    #[doc(hidden)]
    pub fn with(&self, choices: Choices) -> History {
        History { facts: Arc::clone(&self.facts), choices, timeline: Mutex::default() }
    }

    #[doc(hidden)]
    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// The files.
    pub fn listing(&self) -> &Listing {
        &self.facts.listing
    }

    /// Every transaction after `zxid`, once and in order, whichever logs hold it.
    pub fn read_after(&self, zxid: Zxid) -> Reader<'_> {
        Reader::new(self, zxid, self.facts.options)
    }

    /// The records that are no part of the history.
    pub fn left_out(&self) -> Vec<LeftOut> {
        self.timeline().left_out.clone()
    }

    /// The gaps in the merged logs, oldest first, given the zxid up to which a snapshot covers them.
    /// The loss of an epoch's last transactions leaves none, unless another file names one of them.
    ///
    /// It reads every log.
    pub fn gaps(&self, covered: Zxid) -> Vec<Gap> {
        (0..self.facts.logs.len()).for_each(|log| _ = self.log(log));
        let timeline = self.timeline();
        let gap = |join| {
            let (zxids, after) = (timeline.missing_at(&join)?, join.after?);
            // A member may be sent a snapshot, and then log nothing until a later epoch. The gap then
            // ends at the snapshot, and what follows is a change of epoch like any other.
            let ends_at_snapshot = zxids.contains(&covered)
                && timeline.missing_between(covered, after.first).is_none();
            let zxids = if ends_at_snapshot { *zxids.start()..=covered } else { zxids };
            Some(Gap {
                is_covered: *zxids.end() <= covered,
                zxids,
                file: self.log(after.log).path.clone(),
                offset: after.bytes.start,
                is_damage: join.is_damaged,
            })
        };
        timeline.joins().into_iter().filter_map(gap).collect()
    }

    /// The merged logs, as far as they are known.
    #[doc(hidden)]
    pub fn timeline(&self) -> Arc<Timeline> {
        let mut cached = self.timeline.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, timeline)) = cached.as_ref().filter(|(read, _)| *read == self.logs_read()) {
            return Arc::clone(timeline);
        }
        let timeline = Arc::new(self.merge_logs());
        *cached = Some((self.logs_read(), Arc::clone(&timeline)));
        timeline
    }

    /// Reads a log whole, unless that was done before. The timeline then knows what it holds.
    #[doc(hidden)]
    pub fn log(&self, index: usize) -> &LogFile {
        self.facts.logs[index].whole.get_or_init(|| {
            *self.facts.logs_read.lock().unwrap_or_else(PoisonError::into_inner) += 1;
            LogFile::read(&self.listing().logs[index], self.limits())
        })
    }

    /// Until the newest log is read whole, only a guess at its end may be known.
    pub(crate) fn read_newest_log(&self) -> Option<&LogFile> {
        self.facts.logs.len().checked_sub(1).map(|newest| self.log(newest))
    }

    /// A log, if it has been read whole.
    #[doc(hidden)]
    pub fn log_if_read(&self, index: usize) -> Option<&LogFile> {
        self.facts.logs[index].whole.get()
    }

    /// Reads a snapshot whole, unless that was done before.
    #[doc(hidden)]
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

    /// How to read when the caller may be slow, or only a little is read.
    #[doc(hidden)]
    pub fn buffered(&self) -> ReadOptions {
        self.facts.options.mode(ReadMode::Buffered)
    }

    pub(crate) fn log_path(&self, index: usize) -> &Path {
        &self.listing().logs[index].path
    }

    #[doc(hidden)]
    pub fn location(&self, log: usize, offset: u64) -> Location {
        Location { file: self.log_path(log).into(), offset }
    }

    fn logs_read(&self) -> usize {
        *self.facts.logs_read.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn merge_logs(&self) -> Timeline {
        let mut spans = self.unchosen_spans();
        let reading = |(index, file): (usize, &DataFile)| LogSummary {
            name: file.zxid,
            is_misnamed: self.log_if_read(index).is_some_and(|log| log.right_name().is_some()),
            location: self.location(index, 0),
        };
        let logs: Vec<LogSummary> = self.listing().logs.iter().enumerate().map(reading).collect();
        // Of two copies, the one with the right name is used.
        spans.sort_by_key(|span| logs[span.log].is_misnamed);
        let mut left_out = choose_spans(
            &mut spans,
            &logs,
            &self.choices,
            |one, other| self.first_difference(one, other),
            |epoch| self.is_known_epoch(epoch),
        );

        let (mut holes, mut empty_logs) = (Vec::new(), Vec::new());
        for index in 0..logs.len() {
            let Some(log) = self.log_if_read(index) else { continue };
            let is_foreign = |out: &LeftOut| out.log == index && out.reason != Exclusion::Abandoned;
            if left_out.iter().any(is_foreign) {
                continue;
            }
            holes.extend(holes_in(index, log));
            if log.records == 0 && log.damaged_places() > 0 {
                left_out.push(LeftOut::new(
                    &logs,
                    (index, 0),
                    log.zxid..=log.zxid,
                    Exclusion::Unreadable,
                ));
            } else if log.records == 0 && log.failure.is_none() {
                empty_logs.push(EmptyLog {
                    log: index,
                    name: log.zxid,
                    has_header: !log.is_headerless(),
                });
            }
        }
        let landmarks = self.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
        let mut timeline = Timeline::new(spans, holes, empty_logs, landmarks);
        timeline.left_out = left_out;
        timeline
    }

    /// The spans of every log. Logs that overlap are read whole, since they must be compared.
    fn unchosen_spans(&self) -> Vec<Span> {
        loop {
            let mut spans: Vec<Span> =
                (0..self.facts.logs.len()).flat_map(|log| self.spans_of(log)).collect();
            spans.sort_by_key(|span| (span.first, std::cmp::Reverse(span.last)));
            let (read_before, mut leader) = (self.logs_read(), None::<(usize, Zxid)>);
            for span in &mut spans {
                if let Some((other, _)) = leader.filter(|&(_, last)| last >= span.first) {
                    let (_, log) = (self.log(other), self.log(span.log));
                    if span.run.is_some_and(|run| log.runs[run].may_start_with_repeat) {
                        span.first = span.first.next();
                    }
                }
                leader =
                    leader.filter(|&(_, last)| last >= span.last).or(Some((span.log, span.last)));
            }
            if self.logs_read() == read_before {
                spans.retain(|span| span.first <= span.last);
                return spans;
            }
        }
    }

    fn spans_of(&self, log: usize) -> Vec<Span> {
        let logs = &self.listing().logs;
        let outline =
            || Outline::of(&logs[log], logs.get(log + 1).map(|next| next.zxid), &self.buffered());
        if self.log_if_read(log).is_none()
            && let Some(Outline { first, last, end }) =
                *self.facts.logs[log].outline.get_or_init(outline)
        {
            return vec![Span {
                log,
                run: None,
                first,
                last,
                bytes: FileHeader::LEN as u64..end,
                follows: None,
            }];
        }
        let runs = &self.log(log).runs;
        let span = |(index, run): (usize, &crate::Run)| {
            let previous =
                runs[..index].last().filter(|previous| previous.bytes.end == run.bytes.start);
            let follows = previous.map(|previous| previous.last);
            Span {
                log,
                run: Some(index),
                first: run.first,
                last: run.last,
                bytes: run.bytes.clone(),
                follows,
            }
        };
        runs.iter().enumerate().map(span).collect()
    }

    fn first_difference(&self, one: &Span, other: &Span) -> Option<Zxid> {
        let start = one.first.max(other.first);
        let from_start = |span: &Span| {
            let (log, run) = (self.log(span.log), span.run?);
            let hashes = self.facts.logs[span.log]
                .fingerprints
                .get_or_init(|| log.fingerprints(self.limits()));
            hashes[run].get(usize::try_from(start.0 - log.runs[run].first.0).ok()?..)
        };
        let index = from_start(one)?
            .iter()
            .zip(from_start(other)?)
            .position(|(one, other)| one != other)?;
        Some(Zxid(start.0 + index as u64))
    }
}

fn holes_in(index: usize, log: &LogFile) -> Vec<Hole> {
    let hole = |stop: Option<usize>, offset: u64, is_one_record: bool| {
        let (previous, next) = log.around(offset);
        let (after, before) =
            (previous.map_or(log.zxid.previous(), |run| run.last), next.map(|run| run.first));
        let has_room = before.is_none_or(|before| before > after.next());
        has_room.then_some(Hole { log: index, stop, after, before, is_one_record })
    };
    let damaged = log.stops.iter().enumerate().filter_map(|(at, stop)| {
        let damage =
            stop.damage().filter(|damage| !damage.resumes || damage.len >= SHORTEST_RECORD)?;
        hole(Some(at), stop.offset, damage.is_one_record)
    });
    damaged.chain(log.failure.as_ref().and_then(|_| hole(None, u64::MAX, false))).collect()
}
