use zkstore_format::{OpCode, Txn, Zxid};
use zkstore_history::{Event, Gap, History, Reader, Seam};
use zkstore_log::{Block, Record};
use zkstore_restore::{Options, Source};

use super::{ends, seams};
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

/// Reads each logged transaction of a source once and in order, in constant memory. It goes on past damage.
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
    reader: Reader,
    follows: bool,
    seeks_proofs: bool,
    /// Whether it has yet to say if the logs start too late.
    is_at_start: bool,
    /// Whether a flaw since the last record already says that transactions are missing.
    is_interrupted: bool,
    last: Option<Mark>,
    finished: bool,
    has_hidden_matches: bool,
}

impl Scan {
    /// Lists the logs of `source`. Of the options, only the limits count.
    pub fn new(source: &Source, filter: Filter, options: &Options) -> Result<Scan, Error> {
        let history = History::new(&source.list()?, options.read_options());
        let period = Period::within(&history, filter.times.clone(), filter.zxids.clone());
        let reader = history.read_after(period.zxids.start().previous()).until(*period.zxids.end());
        Ok(Scan {
            source: source.clone(),
            filter,
            period,
            reader: reader.past_seams(),
            follows: false,
            seeks_proofs: true,
            is_at_start: true,
            is_interrupted: false,
            last: None,
            finished: false,
            has_hidden_matches: false,
        })
    }

    /// Takes each change of epoch on trust unless a snapshot shows a gap, and so never builds a tree.
    pub(crate) fn without_proofs(self) -> Scan {
        Scan { seeks_proofs: false, ..self }
    }

    pub(crate) fn history(&self) -> &History {
        self.reader.history()
    }

    /// Makes each later [`read`](Scan::read) give what a server has written since the one before.
    /// A half-written record is then waited for, and is no flaw.
    #[must_use]
    pub fn follow(self) -> Scan {
        Scan { follows: true, ..self }
    }

    /// For a source that cannot grow, such as a part of an archive. Later reads give the transactions
    /// of this next `source` that come `after` a zxid.
    pub fn go_on_in(&mut self, source: &Source, after: Zxid) -> Result<(), Error> {
        let history = History::new(&source.list()?, self.history().options());
        let (first, last) = self.period.zxids.clone().into_inner();
        self.reader = history.read_after(after.max(first.previous())).until(last).past_seams();
        self.source = source.clone();
        Ok(())
    }

    /// Visits all that is there now. It stops at an I/O error, or the first error of `visit`.
    pub fn read<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.period.take_warning().map_or(Ok(()), |warning| visit(Entry::Flaw(warning)))?;
        if self.follows && !matches!(self.source, Source::Remote(_)) {
            self.reader.refresh(&self.source.list()?);
        }
        while self.step(&mut visit)? {}
        Ok(())
    }

    /// Whether no read will give more. A scan that follows ends only once the logs have passed its range.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Whether it has passed over a multi with an operation that [`Filter::split_multis`] would give.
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
        match self.reader.next().transpose().map_err(Error::from)? {
            Some(Event::Records(block)) => self.visit_block(&block, visit)?,
            Some(Event::Seam(Seam::Gap(Gap { is_damage: true, .. }) | Seam::NewEpoch(_)))
                if self.is_interrupted => {}
            Some(Event::Seam(seam)) => {
                if let Some(flaw) = seams::flaw_at(seam, self.seeks_proofs.then(|| self.history()))?
                {
                    self.is_interrupted |= flaw.hides_transactions();
                    visit(Entry::Flaw(flaw))?;
                }
            }
            None => {
                let has_arrived = self.history().last_logged() >= Some(*self.period.zxids.end());
                self.finished = has_arrived || !self.follows;
                let flaw = if has_arrived { self.flaw_at_start() } else { self.flaw_at_end()? };
                return flaw.map_or(Ok(()), |flaw| visit(Entry::Flaw(flaw))).map(|()| false);
            }
        }
        Ok(true)
    }

    fn visit_block<E>(
        &mut self,
        block: &Block,
        visit: &mut impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.flaw_at_start().map_or(Ok(()), |flaw| visit(Entry::Flaw(flaw)))?;
        self.is_interrupted = false;
        for record in block.records() {
            self.last = Some(Mark::from(&record.header));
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

    fn flaw_at_start(&mut self) -> Option<Flaw> {
        let is_start = std::mem::take(&mut self.is_at_start) && !self.is_interrupted;
        let first = is_start.then(|| self.history().entry_points().first().copied()).flatten()?;
        ends::at_start(&self.period, first.next())
    }

    /// What to say now that the logs have run out.
    fn flaw_at_end(&self) -> Result<Option<Flaw>, Error> {
        if self.follows || self.is_interrupted {
            return Ok(None);
        }
        let (seen, history) = (self.last.map(|last| last.zxid), self.history());
        if seen.is_some() && history.reach_of_snapshots() <= seen {
            let flaw = |last: Mark| {
                ends::in_stray(history, last.zxid).or_else(|| ends::at_end(&self.period, last))
            };
            return Ok(self.last.and_then(flaw));
        }
        // A server may have logged more meanwhile, or the last record lie in a log that was skipped.
        let logged = History::new(&self.source.list()?, history.buffered()).last_logged();
        let Some(last) = logged.max(seen) else { return Ok(None) };
        let is_before_range = last < *self.period.zxids.start();
        Ok(ends::missing_tail(history, last)
            .or_else(|| ends::in_stray(history, last))
            .or(is_before_range.then_some(Flaw::EndsEarly { last })))
    }
}
