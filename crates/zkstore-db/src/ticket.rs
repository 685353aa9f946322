//! The way by which an answer gets from the store's threads to a caller.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use parking_lot::Mutex;
use zkstore_tree::Outcome;

use crate::Error;
use crate::block_on::block_on;
use crate::health::Health;

pub(crate) type Reply = Result<Vec<Outcome>, Error>;

/// The answer to a request that is in flight. [Wait](Self::wait) for it, or await it on any runtime.
///
/// Dropping it gives up the answer, and does not take the request back. A ticket does not borrow its
/// store, and a store answers all of its tickets before it closes.
#[must_use = "only the answer says whether the request was carried out"]
pub struct Ticket(Arc<Slot>);

/// The store's end of a [`Ticket`].
#[derive(Debug)]
pub(crate) struct Replier(Option<Arc<Slot>>);

/// Makes tickets, and counts the requests whose tickets were dropped before their answer.
#[derive(Debug)]
pub(crate) struct Tickets {
    health: Arc<Health>,
    abandoned_bytes: AtomicUsize,
}

#[derive(Debug)]
struct Slot {
    state: Mutex<State>,
    request_bytes: usize,
    tickets: Arc<Tickets>,
}

#[derive(Debug)]
enum State {
    Waiting(Option<Waker>),
    Answered(Reply),
    /// The ticket has given its answer, or was dropped.
    Finished,
}

impl Tickets {
    pub(crate) fn new(health: Arc<Health>) -> Arc<Tickets> {
        Arc::new(Tickets { health, abandoned_bytes: AtomicUsize::new(0) })
    }

    pub(crate) fn issue(self: &Arc<Self>, request_bytes: usize) -> (Ticket, Replier) {
        let state = Mutex::new(State::Waiting(None));
        let slot = Arc::new(Slot { state, request_bytes, tickets: Arc::clone(self) });
        (Ticket(Arc::clone(&slot)), Replier(Some(slot)))
    }

    pub(crate) fn abandoned_bytes(&self) -> usize {
        self.abandoned_bytes.load(Ordering::Relaxed)
    }
}

impl Ticket {
    /// Blocks until the request is durable and visible to readers, or has failed.
    pub fn wait(self) -> Result<Vec<Outcome>, Error> {
        block_on(|context| self.0.poll(context))
    }

    /// Whether the answer is there, so that waiting would not block.
    pub fn is_ready(&self) -> bool {
        matches!(*self.0.state.lock(), State::Answered(_))
    }
}

impl Future for Ticket {
    type Output = Result<Vec<Outcome>, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll(context)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if let State::Waiting(_) = mem::replace(&mut *state, State::Finished) {
            self.0.tickets.abandoned_bytes.fetch_add(self.0.request_bytes, Ordering::Relaxed);
        }
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket").field("is_ready", &self.is_ready()).finish()
    }
}

impl Replier {
    pub(crate) fn send(mut self, reply: Reply) {
        if let Some(slot) = self.0.take() {
            slot.answer(reply);
        }
    }
}

impl Drop for Replier {
    /// Only a panic drops one that has not answered.
    fn drop(&mut self) {
        if let Some(slot) = self.0.take() {
            slot.answer(Err(slot.tickets.health.poison(Error::ThreadLost)));
        }
    }
}

impl Slot {
    fn poll(&self, context: &mut Context<'_>) -> Poll<Reply> {
        let mut state = self.state.lock();
        match mem::replace(&mut *state, State::Finished) {
            State::Answered(reply) => Poll::Ready(reply),
            State::Waiting(_) => {
                *state = State::Waiting(Some(context.waker().clone()));
                Poll::Pending
            }
            State::Finished => panic!("a ticket was polled after it gave its answer"),
        }
    }

    fn answer(&self, reply: Reply) {
        let mut state = self.state.lock();
        let State::Waiting(waker) = &mut *state else {
            self.tickets.abandoned_bytes.fetch_sub(self.request_bytes, Ordering::Relaxed);
            return;
        };
        let waker = waker.take();
        *state = State::Answered(reply);
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}
