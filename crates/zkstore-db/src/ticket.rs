//! The way by which an answer gets from the store's threads to a caller.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use zkstore_tree::{Effects, Outcome, Request};

use crate::Error;
use crate::block_on::block_on;
use crate::health::Health;
use crate::relay::Relay;

/// The error is boxed to keep a slot small.
pub(crate) type Reply = Result<Effects, Box<Error>>;

/// About what a request's ticket and its place in the queue take.
const BYTES_IN_FLIGHT: usize = 192;

/// The answer to a request that is in flight. [Wait](Self::wait) for it, or await it on any runtime.
///
/// Dropping it gives up the answer, and does not take the request back. A ticket does not borrow its
/// store, and a store answers all of its tickets before it closes.
#[derive(derive_more::Debug)]
#[must_use = "only the answer says whether the request was carried out"]
#[debug("Ticket {{ is_ready: {} }}", self.is_ready())]
pub struct Ticket(Arc<TicketSlot>);

/// The store's end of a [`Ticket`], with the request.
#[derive(Debug)]
pub(crate) struct Replier {
    slot: Arc<TicketSlot>,
    has_answered: bool,
}

/// What all tickets of a store share. It is aligned so that reading it does not wait for the count of
/// its `Arc`, which each caller changes.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(crate) struct Tickets {
    pub(crate) health: Arc<Health>,
    /// The size of the requests whose tickets were dropped before their answer.
    pub(crate) abandoned_bytes: AtomicUsize,
    pub(crate) relay: Relay,
}

/// It has the request and only the bare reply, so that all allocating and freeing is left to the
/// caller's thread. One thread plans for all callers, and has no time to spare.
#[derive(Debug)]
struct TicketSlot {
    request: Request,
    bytes: usize,
    state: Mutex<State>,
    tickets: Arc<Tickets>,
}

#[derive(Debug, Default)]
struct State {
    is_answered: bool,
    is_abandoned: bool,
    waker: Option<Waker>,
    reply: Option<Reply>,
}

impl Tickets {
    pub(crate) fn issue(self: &Arc<Self>, request: Request) -> (Ticket, Replier) {
        let (bytes, tickets) = (request.size() + BYTES_IN_FLIGHT, Arc::clone(self));
        let slot = Arc::new(TicketSlot { request, bytes, state: Mutex::default(), tickets });
        (Ticket(Arc::clone(&slot)), Replier { slot, has_answered: false })
    }

    pub(crate) fn wake(&self, wakers: impl IntoIterator<Item = Waker>) {
        wakers.into_iter().for_each(|waker| drop(self.health.poison_on_panic(|| waker.wake())));
    }
}

impl Ticket {
    /// Blocks until the request is durable and visible to readers, or has failed.
    pub fn wait(mut self) -> Result<Vec<Outcome>, Error> {
        block_on(|context| Pin::new(&mut self).poll(context))
    }

    /// Whether the answer is there, so that waiting would not block.
    pub fn is_ready(&self) -> bool {
        self.0.state.lock().is_answered
    }
}

impl Future for Ticket {
    type Output = Result<Vec<Outcome>, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.0.state.lock();
        if !state.is_answered {
            state.waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        let reply = state.reply.take().expect("a ticket was polled after it gave its answer");
        drop(state);
        self.0.tickets.wake(self.0.tickets.relay.take());
        Poll::Ready(reply.map(|effects| effects.outcomes(&self.0.request)).map_err(|error| *error))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if !state.is_answered {
            state.is_abandoned = true;
            self.0.tickets.abandoned_bytes.fetch_add(self.0.bytes, Ordering::Relaxed);
        }
    }
}

impl Replier {
    pub(crate) fn request(&self) -> &Request {
        &self.slot.request
    }

    pub(crate) fn bytes(&self) -> usize {
        self.slot.bytes
    }

    /// In a loop these loads overlap, which they cannot do behind a lock.
    pub(crate) fn prefetch_answer(&self) {
        std::hint::black_box(self.slot.state.is_locked());
    }

    /// Returns whom to wake.
    #[must_use]
    pub(crate) fn answer(mut self, reply: Reply) -> Option<Waker> {
        self.has_answered = true;
        self.slot.answer(reply)
    }
}

impl Drop for Replier {
    /// Only a panic drops one that has not answered.
    fn drop(&mut self) {
        if !self.has_answered {
            let waker =
                self.slot.answer(Err(self.slot.tickets.health.poison(Error::ThreadLost).into()));
            self.slot.tickets.wake(waker);
        }
    }
}

impl TicketSlot {
    fn answer(&self, reply: Reply) -> Option<Waker> {
        let mut state = self.state.lock();
        state.reply = Some(reply);
        if state.is_abandoned {
            self.tickets.abandoned_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
        }
        state.is_answered = true;
        state.waker.take()
    }
}
