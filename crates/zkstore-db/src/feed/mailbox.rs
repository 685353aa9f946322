//! The events that wait for one subscriber.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use parking_lot::{Mutex, MutexGuard};
use zkstore_format::Zxid;

use crate::{Change, Error, Event};

/// No more is read for a subscriber that has this many bytes of events waiting.
pub(super) const CAPACITY: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Mailbox(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    events: VecDeque<Event>,
    bytes: usize,
    /// How far the subscriber has come, and how far it will have come with all the events.
    taken_through: Zxid,
    read_through: Zxid,
    waker: Option<Waker>,
    /// It comes after the events.
    error: Option<Error>,
    has_ended: bool,
}

/// An event or the end, and whether taking it has made room in a mailbox that was full.
pub(super) type Taken = (Result<Option<Event>, Error>, bool);

impl Mailbox {
    pub(super) fn new(position: Zxid) -> Mailbox {
        Mailbox(Mutex::new(State { read_through: position, ..State::default() }))
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.lock().bytes >= CAPACITY
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.lock().has_ended
    }

    pub(super) fn position(&self) -> Zxid {
        let state = self.0.lock();
        if state.events.is_empty() { state.read_through } else { state.taken_through }
    }

    pub(super) fn put(&self, events: Vec<Event>, read_through: Zxid) {
        let mut state = self.0.lock();
        if state.events.is_empty() {
            state.taken_through = state.read_through;
        }
        state.read_through = read_through;
        if !events.is_empty() {
            state.bytes += events.iter().map(size_of_event).sum::<usize>();
            state.events.extend(events);
            wake(state);
        }
    }

    /// Either side can end the subscription.
    pub(super) fn end(&self, error: Option<Error>) {
        let mut state = self.0.lock();
        (state.error, state.has_ended) = (error, true);
        wake(state);
    }

    pub(super) fn take(&self, context: &mut Context<'_>) -> Poll<Taken> {
        let mut state = self.0.lock();
        let Some(event) = state.events.pop_front() else {
            if state.has_ended {
                return Poll::Ready((state.error.take().map_or(Ok(None), Err), false));
            }
            state.waker = Some(context.waker().clone());
            return Poll::Pending;
        };
        let was_full = state.bytes >= CAPACITY;
        state.bytes -= size_of_event(&event);
        state.taken_through = match &event {
            Event::Committed(commit) => commit.zxid,
            Event::Truncated(zxid) => *zxid,
        };
        Poll::Ready((Ok(Some(event)), was_full && state.bytes < CAPACITY))
    }
}

fn wake(mut state: MutexGuard<'_, State>) {
    let waker = state.waker.take();
    drop(state);
    waker.into_iter().for_each(Waker::wake);
}

/// The changes repeat the payload's paths and values.
fn size_of_event(event: &Event) -> usize {
    let Event::Committed(commit) = event else { return size_of::<Event>() };
    size_of::<Event>() + 2 * commit.payload.len() + size_of::<Change>() * commit.changes.len()
}
