//! The thread that reads the log for one subscriber.
//!
//! Old and new changes alike come from the log. So writers do nothing for a subscriber but wake it,
//! and one that falls behind takes no more memory than one that keeps up.

use std::sync::Arc;
use std::thread;

use zkstore_format::{Op, Zxid, path};
use zkstore_log::Record;

use super::ephemerals::Ephemerals;
use super::mailbox::{CAPACITY, Mailbox};
use crate::engine::Engine;
use crate::log_index::Rewind;
use crate::{Change, Commit, Error, Event, LogRecords};

#[derive(Debug, Default)]
pub(super) struct Pump {
    pub(super) mailbox: Arc<Mailbox>,
    subtree: Option<String>,
    /// The last transaction that it has read.
    position: Zxid,
    rewinds_seen: usize,
    reader: Option<LogRecords>,
    ephemerals: Ephemerals,
    bytes_since_close: usize,
}

enum Next {
    GoOn,
    Sleep,
    End,
}

impl Pump {
    pub(super) fn new(position: Zxid, subtree: Option<String>, rewinds_seen: usize) -> Pump {
        let mailbox = Arc::new(Mailbox::new(position));
        Pump { mailbox, subtree, position, rewinds_seen, ..Pump::default() }
    }

    pub(super) fn run(mut self, engine: &Engine) {
        let error = loop {
            match engine.health.poison_on_panic(|| self.step(engine)).flatten() {
                Ok(Next::GoOn) => {}
                Ok(Next::Sleep) => thread::park(),
                Ok(Next::End) => break None,
                Err(error) => break Some(error),
            }
        };
        let _ = engine.health.poison_on_panic(|| self.mailbox.end(error));
    }

    fn step(&mut self, engine: &Engine) -> Result<Next, Error> {
        // Looked at first, so that the news has all that came before them.
        let (is_closed, health) = (engine.health.feeds.is_closed(), engine.health.check());
        let (visible, rewinds) = engine.index.news(self.rewinds_seen);
        rewinds.into_iter().try_for_each(|rewind| self.rewind(rewind))?;
        if self.mailbox.has_ended() {
            return Ok(Next::End);
        }
        if self.position >= visible {
            return health.map(|()| if is_closed { Next::End } else { Next::Sleep });
        }
        if is_closed && self.bytes_since_close >= CAPACITY {
            return Err(Error::Closed);
        }
        if !is_closed && self.mailbox.is_full() {
            // An open log would keep its space on the disk after a purge.
            self.reader = None;
            return Ok(Next::Sleep);
        }

        let read = self.read_block(engine, visible, is_closed);
        // What was read while history was being taken back may be anything.
        if engine.index.news(self.rewinds_seen).1.is_empty() {
            let (events, last) =
                read.map_err(|error| engine.health.check().err().unwrap_or(error))?;
            self.mailbox.put(events, last);
            self.position = last;
        }
        Ok(Next::GoOn)
    }

    fn rewind(&mut self, rewind: Rewind) -> Result<(), Error> {
        self.rewinds_seen += 1;
        (self.reader, self.ephemerals) = (None, Ephemerals::default());
        match rewind {
            Rewind::Installed(zxid) => return Err(Error::NotInLog(zxid)),
            Rewind::Truncated(zxid) if zxid < self.position => {
                self.mailbox.put(vec![Event::Truncated(zxid)], zxid);
                self.position = zxid;
            }
            Rewind::Truncated(_) => {}
        }
        Ok(())
    }

    /// Returns the events of the next records, and the zxid of the last.
    fn read_block(
        &mut self,
        engine: &Engine,
        visible: Zxid,
        is_closed: bool,
    ) -> Result<(Vec<Event>, Zxid), Error> {
        let (mut events, mut last) = (Vec::new(), self.position);
        let mut reader = self.reader.take().map_or_else(|| engine.index.read(last, visible), Ok)?;
        match reader.next() {
            Some(Ok(block)) => {
                for record in block.records() {
                    events.extend(self.commit_of(&record, engine)?.map(Event::Committed));
                    last = record.zxid();
                }
                self.bytes_since_close += if is_closed { block.as_bytes().len() } else { 0 };
                self.reader = Some(reader);
            }
            // The next look at the index says which history a purge has taken.
            Some(Err(error)) if error.is_not_found() => {}
            Some(Err(error)) => return Err(error.into()),
            None => {}
        }
        Ok((events, last))
    }

    fn commit_of(&mut self, record: &Record<'_>, engine: &Engine) -> Result<Option<Commit>, Error> {
        let txn = record.txn()?;
        let taken = self.ephemerals.taken_by(&txn, engine)?;
        let is_watched = |path: &[u8]| {
            self.subtree.as_ref().is_none_or(|root| path::is_within(path, root.as_bytes()))
        };
        let taken = taken.iter().filter(|path| is_watched(path));
        let mut changes: Vec<Change> = taken.map(|path| Change::deleted(path)).collect();
        txn.op.for_each_effect(|op: &Op<'_>| {
            // A subtree hears of a session only if that takes one of its nodes.
            if op.path().map_or(self.subtree.is_none() || !changes.is_empty(), is_watched) {
                changes.extend(Change::of(&txn, op));
            }
        });
        let (zxid, time) = (txn.header.zxid, txn.header.time);
        let payload = || record.frame.payload.to_vec();
        Ok((!changes.is_empty()).then(|| Commit { zxid, time, changes, payload: payload() }))
    }
}
