//! The thread that reads the log for all subscribers, and decides whose turn it is.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::task::Waker;
use std::{mem, thread};

use super::chunk::Chunk;
use super::group::Group;
use super::inbox::Notice;
use super::mailbox::CAPACITY;
use super::recent::Recent;
use crate::Error;
use crate::engine::Engine;
use crate::log_index::Position;

/// A store that closes still reads this much of the log for each subscriber.
const BYTES_AFTER_CLOSE: usize = CAPACITY * 3 / 2;

#[derive(Debug, Default)]
struct Pump {
    /// Groups that meet become one, so all that keep up are in a single group.
    groups: BTreeMap<Position, Group>,
    /// Each subscriber whose mailbox is full, by its id. It costs nothing until it has room.
    parked: HashMap<u64, Group>,
    recent: Recent,
    /// Every other turn is for the foremost group. The rest go round, and this had the last of them.
    last_served: Position,
    is_foremosts_turn: bool,
    is_closed: bool,
    wakers: Vec<Waker>,
}

pub(super) fn run(engine: &Engine) {
    let (mut pump, inbox) = (Pump::default(), &engine.health.feed);
    loop {
        let (notices, is_closed) = inbox.take();
        pump.heed(notices, is_closed);
        inbox.want_changes(!pump.groups.is_empty());
        // Looked at first, so that all that came before a failure is given.
        let failure = engine.health.failure();
        let present = engine.index.present();
        let due = pump.take_due(present);
        let is_idle = due.is_none();
        match due {
            Some(group) => pump.serve(group, engine, present),
            None if is_closed || failure.is_some() => pump.end_all(failure.as_ref()),
            None => {}
        }
        engine.tickets.wake(pump.wakers.drain(..));
        match (is_idle, is_closed) {
            (true, true) => return,
            (true, false) => thread::park(),
            (false, _) => {}
        }
    }
}

impl Pump {
    fn heed(&mut self, notices: Vec<Notice>, is_closed: bool) {
        for notice in notices {
            match notice {
                Notice::Joined(mailbox, position) => self.insert(Group::of_one(mailbox, position)),
                Notice::HasRoom(mailbox) => {
                    self.parked.remove(&mailbox.id).into_iter().for_each(|it| self.insert(it))
                }
                Notice::Left(mailbox) if self.parked.remove(&mailbox.id).is_some() => {}
                Notice::Left(mailbox) => self.groups.retain(|_, group| {
                    group.remove(&mailbox);
                    !group.is_empty()
                }),
            }
        }
        self.is_closed = is_closed;
        if is_closed {
            mem::take(&mut self.parked).into_values().for_each(|group| self.insert(group));
        }
        if self.groups.is_empty() && self.parked.is_empty() {
            self.recent = Recent::default();
        }
    }

    fn insert(&mut self, mut group: Group) {
        if let Some(met) = self.groups.remove(&group.position) {
            group = group.merge(met);
        }
        if !group.is_empty() {
            self.groups.insert(group.position, group);
        }
    }

    fn take_due(&mut self, present: Position) -> Option<Group> {
        let last_before = |end: Position| self.groups.range(..end).next_back().map(|(&at, _)| at);
        let mut next = last_before(present)?;
        self.is_foremosts_turn = !self.is_foremosts_turn;
        if !self.is_foremosts_turn {
            next = last_before(self.last_served.min(next)).or(last_before(next)).unwrap_or(next);
            self.last_served = next;
        }
        self.groups.remove(&next)
    }

    fn serve(&mut self, mut group: Group, engine: &Engine, present: Position) {
        match engine.health.poison_on_panic(|| self.advance(&mut group, engine, present)).flatten()
        {
            Ok(()) => self.insert(group),
            Err(error) => group.end(Some(&error), &mut self.wakers),
        }
    }

    fn advance(
        &mut self,
        group: &mut Group,
        engine: &Engine,
        present: Position,
    ) -> Result<(), Error> {
        if let Some(rewind) = engine.index.rewind_after(group.position.rewinds) {
            return group.rewind(rewind, &mut self.wakers);
        }
        if group.bytes_since_close >= BYTES_AFTER_CLOSE {
            return Err(Error::Closed);
        }
        let Some(chunk) = self.next_chunk(group, engine, present)? else { return Ok(()) };
        let full = group.deliver(&chunk, &mut self.wakers)?;
        if self.is_closed {
            group.bytes_since_close += chunk.log_bytes();
        } else {
            self.parked
                .extend(full.into_iter().map(|mailbox| (mailbox.id, group.split_off(mailbox))));
        }
        Ok(())
    }

    fn next_chunk(
        &mut self,
        group: &mut Group,
        engine: &Engine,
        present: Position,
    ) -> Result<Option<Rc<Chunk>>, Error> {
        if let Some(chunk) = self.recent.after(group.position) {
            group.skip_reading();
            return Ok(Some(chunk));
        }
        let read = group.read(engine, present.zxid);
        // What was read while history was being taken back may be anything.
        if engine.index.present().rewinds != present.rewinds {
            return Ok(None);
        }
        let chunk = read.map_err(|error| engine.health.failure().unwrap_or(error))?.map(Rc::new);
        Ok(chunk.inspect(|chunk| self.recent.insert(Rc::clone(chunk), present.rewinds)))
    }

    fn end_all(&mut self, error: Option<&Error>) {
        mem::take(&mut self.groups)
            .into_values()
            .for_each(|group| group.end(error, &mut self.wakers));
    }
}
