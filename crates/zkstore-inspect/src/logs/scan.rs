use std::collections::VecDeque;

use zkstore_format::{FileHeader, OpCode, Txn, Zxid};
use zkstore_fs::ReadMode;
use zkstore_history::{History, LeftOut, Part};
use zkstore_log::{Block, EndKind, ErrorKind, Event, Location, ReadOptions, Record, Segment};
use zkstore_restore::{Options, Source};

use super::continuity::Continuity;
use super::ends;
use crate::{Error, Filter, Flaw, Mark, Period};

/// What a [`Scan`] finds.
#[derive(Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// A transaction that passes the filter, and the record that holds it.
    Txn(&'a Txn<'a>, &'a Record<'a>),
    /// Something else. The scan goes on from the next valid record.
    Flaw(Flaw),
}

/// Reads every log of a source in order, in constant memory, and goes on past damage.
///
/// At a change of epoch and at the end of the logs it reads a snapshot too, since nothing else
/// shows what is missing there. Where an epoch starts in a new log, it may restore the state there, to
/// compare it with the next digest.
///
/// It never maps a log, since its caller may take for ever and the server may be writing.
///
/// ```
/// use zkstore_format::OpCode;
/// use zkstore_inspect::{Entry, Error, Filter, Scan};
/// use zkstore_restore::{Options, Source};
///
/// let source = Source::open(&zkstore_testkit::sample(), None)?;
/// let filter = Filter::default().types([OpCode::SET_DATA]).path(|path| path == b"/app/config");
/// let mut writers = Vec::new();
/// Scan::new(&source, filter, &Options::default())?.read(|entry| {
///     if let Entry::Txn(txn, _) = entry {
///         writers.push(txn.header.session);
///     }
///     Ok::<_, Error>(())
/// })?;
/// assert_eq!(writers.len(), 3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Scan {
    source: Source,
    filter: Filter,
    /// What the zxids and the times of the filter come to.
    period: Period,
    options: ReadOptions,
    follows: bool,
    unread: VecDeque<Part>,
    /// The name of the newest log that was ever queued.
    newest: Option<Zxid>,
    current: Option<Segment>,
    continuity: Continuity,
    /// Whether the next record is the first of all the logs.
    is_at_start: bool,
    last: Option<Mark>,
    finished: bool,
    has_hidden_matches: bool,
}

impl Scan {
    /// Lists the logs of `source`. Of the options, only the limits count.
    pub fn new(source: &Source, filter: Filter, options: &Options) -> Result<Scan, Error> {
        let (listing, options) = (source.list()?, options.read_options().mode(ReadMode::Buffered));
        let history = History::new(&listing, options);
        let period = Period::within(&history, filter.times.clone(), filter.zxids.clone());
        let parts = history.parts();
        let unread =
            VecDeque::from_iter(Part::from_zxid_on(&parts, *period.zxids.start()).cloned());
        Ok(Scan {
            source: source.clone(),
            continuity: Continuity::new(period.zxids.clone(), history),
            filter,
            period,
            options,
            follows: false,
            is_at_start: unread.len() == parts.len(),
            unread,
            newest: listing.logs.last().map(|log| log.zxid),
            current: None,
            last: None,
            finished: false,
            has_hidden_matches: false,
        })
    }

    /// Takes each change of epoch on trust unless a snapshot shows a gap, and so never builds a tree.
    pub(crate) fn without_proofs(mut self) -> Scan {
        self.continuity.seeks_proofs = false;
        self
    }

    pub(crate) fn history(&self) -> &History {
        &self.continuity.history
    }

    /// Makes each later [`read`](Scan::read) give what a server has written since the one before.
    /// A half-written record is then waited for, and is no flaw.
    #[must_use]
    pub fn follow(self) -> Scan {
        Scan { follows: true, ..self }
    }

    /// Visits all that is there now. It stops at an I/O error, or the first error of `visit`.
    pub fn read<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.period.take_warning().map_or(Ok(()), |warning| visit(Entry::Flaw(warning)))?;
        if self.follows {
            // Listing comes first: a server leaves a log before it starts the next, so whatever
            // has a successor now is whole when it is read below.
            self.queue_new_logs()?;
            self.current.iter_mut().for_each(Segment::refresh);
        }
        while self.step(&mut visit)? {}
        Ok(())
    }

    /// Whether no read will give more. A scan that follows ends only once the logs have passed its range.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Whether it has passed over a multi with an operation that [`Filter::split_multis`] would give.
    #[doc(hidden)]
    pub fn has_hidden_matches(&self) -> bool {
        self.has_hidden_matches
    }

    /// Visits at most one block. Returns whether there may be more to read at once.
    pub(crate) fn step<E: From<Error>>(
        &mut self,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        if self.finished {
            return Ok(false);
        }
        let is_live = self.follows && self.unread.is_empty();
        match self.current.as_mut().and_then(Segment::next) {
            Some(Ok(Event::Records(block))) => self.visit_block(&block, visit)?,
            Some(Ok(Event::End(end))) => match end.kind {
                EndKind::Damaged(_) => self.continuity.meet_flaw(Flaw::Damaged(end)),
                EndKind::Torn { .. } | EndKind::NoHeader if !is_live => {
                    self.continuity.meet_flaw(Flaw::Unfinished(end));
                }
                _ => {}
            },
            Some(Err(error)) if matches!(error.kind, ErrorKind::Fs(_)) => {
                return Err(Error::from(error).into());
            }
            Some(Err(error)) => {
                // It cannot get past that record, however often it looks.
                self.current = None;
                self.continuity.meet_flaw(Flaw::Unreadable(error));
            }
            None if self.open_next(visit)? => {}
            None => {
                if !(self.finished || self.follows || self.continuity.has_arrived()) {
                    self.continuity.meet_end();
                }
                self.finished |= !self.follows || self.continuity.has_arrived();
                self.continuity.release(|flaw| visit(Entry::Flaw(flaw)))?;
                if let Some(flaw) = self.flaw_at_end()? {
                    visit(Entry::Flaw(flaw))?;
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn visit_block<E>(
        &mut self,
        block: &Block,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for record in block.records() {
            if self.is_at_start {
                self.meet_start(record.zxid(), visit)?;
            }
            self.continuity.meet_record(&record);
            self.last = Some(Mark::from(&record.header));
            self.continuity.release(|flaw| visit(Entry::Flaw(flaw)))?;
            if record.zxid() > *self.period.zxids.end() {
                self.finished = true;
                break;
            }
            let is_in_period = self.period.admits(&record.header);
            if let Some(warning) = self.period.take_warning() {
                visit(Entry::Flaw(warning))?;
            }
            if is_in_period && self.filter.admits_session(record.header.session) {
                self.visit_record(&record, visit)?;
            }
        }
        Ok(())
    }

    fn visit_record<E>(
        &mut self,
        record: &Record<'_>,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (filter, is_multi) = (&self.filter, record.code == OpCode::MULTI);
        if !(filter.admits_type(record.code) || is_multi && filter.splits_multis) {
            if is_multi && !self.has_hidden_matches {
                self.has_hidden_matches =
                    record.txn().is_ok_and(|txn| !filter.effects(&txn).is_empty());
            }
            return Ok(());
        }
        match record.txn() {
            Ok(txn) if filter.splits_multis => {
                let mut effects = filter.effects(&txn).into_iter();
                effects.try_for_each(|op| visit(Entry::Txn(&Txn::new(txn.header, op), record)))
            }
            Ok(txn) if filter.admits_body(&txn) => visit(Entry::Txn(&txn, record)),
            Ok(_) => Ok(()),
            Err(error) => visit(Entry::Flaw(Flaw::Unreadable(error))),
        }
    }

    #[cold]
    fn meet_start<E>(
        &mut self,
        first: Zxid,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_start = std::mem::take(&mut self.is_at_start) && !self.continuity.is_interrupted();
        let flaw = ends::at_start(&self.period, first).filter(|_| is_start);
        flaw.map_or(Ok(()), |flaw| visit(Entry::Flaw(flaw)))
    }

    /// What to say now that the logs have run out.
    fn flaw_at_end(&mut self) -> Result<Option<Flaw>, Error> {
        if self.follows || self.continuity.has_arrived() || self.continuity.is_interrupted() {
            return Ok(None);
        }
        let (seen, history) = (self.last.map(|last| last.zxid), &self.continuity.history);
        if seen.is_some() && history.reach_of_snapshots() <= seen {
            let flaw = |last: Mark| {
                ends::in_stray(history, last.zxid).or_else(|| ends::at_end(&self.period, last))
            };
            return Ok(self.last.and_then(flaw));
        }
        // A server may have logged more meanwhile, or the last record lie in a log that was skipped.
        let logged =
            History::new(&self.source.list()?, self.options).last_logged_up_to(Zxid(u64::MAX));
        let Some(last) = logged.map(|stamp| stamp.zxid).max(seen) else { return Ok(None) };
        let is_before_range = last < *self.period.zxids.start();
        Ok(ends::missing_tail(history, last)
            .or_else(|| ends::in_stray(history, last))
            .or(is_before_range.then_some(Flaw::EndsEarly { last })))
    }

    /// Returns whether there was another log in the range.
    fn open_next<E: From<Error>>(
        &mut self,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Some(Part { file: log, bytes, left_out, .. }) = self.unread.pop_front() else {
            return Ok(false);
        };
        if log.zxid > *self.period.zxids.end() {
            self.meet_start(log.zxid, visit)?;
            // Its name is enough to show a gap at the end of the range.
            let start = || Location { file: log.path.into(), offset: FileHeader::LEN as u64 };
            self.continuity.meet_zxid(log.zxid, start);
            self.finished = true;
            return Ok(false);
        }
        if let Some(LeftOut { location, zxids, .. }) = left_out {
            self.continuity.meet_flaw(Flaw::Foreign { location, found: *zxids.start() });
            return Ok(true);
        }
        self.current = match Segment::open(&log.path, &self.options) {
            Ok(segment) => Some(segment.within(bytes)),
            Err(error) if matches!(&error.kind, ErrorKind::Fs(cause) if cause.is_not_found()) => {
                self.continuity.meet_flaw(Flaw::Vanished(log.path));
                None
            }
            Err(error) => return Err(Error::from(error).into()),
        };
        Ok(true)
    }

    fn queue_new_logs(&mut self) -> Result<(), Error> {
        let listing = self.source.list()?;
        if listing != *self.continuity.history.listing() {
            let new = listing.logs.iter().filter(|log| Some(log.zxid) > self.newest);
            self.unread.extend(new.map(Part::whole));
            self.newest = self.newest.max(listing.logs.last().map(|log| log.zxid));
            self.continuity.history = History::new(&listing, self.options);
        }
        Ok(())
    }
}
