//! The events that wait for one subscriber.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use zkstore_format::Zxid;

use super::parcel::Parcel;
use crate::{Error, Event};

/// No more is read for a subscriber that has this many bytes of events waiting.
pub(super) const CAPACITY: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Mailbox {
    pub(super) id: u64,
    /// The root of its subtree. It is empty for a subscriber of everything.
    pub(super) root: Vec<u8>,
    state: Mutex<State>,
}

/// How far the log has been read for some subscribers. They share it, so that a transaction costs
/// nothing for those that it is not about.
#[derive(Debug, Clone, Default)]
pub(super) struct Progress(Arc<AtomicU64>);

#[derive(Debug, Default)]
struct State {
    parcels: VecDeque<Arc<Parcel>>,
    /// How many events of the first parcel have been taken.
    taken: usize,
    bytes: usize,
    is_full: bool,
    /// How far the subscriber has come, and how far it will have come with all the events.
    taken_through: Zxid,
    put_through: Zxid,
    progress: Progress,
    waker: Option<Waker>,
    /// It comes after the events.
    error: Option<Error>,
    has_ended: bool,
}

/// An event or the end, and whether taking it has made room in a mailbox that was full.
pub(super) type Taken = (Result<Option<Event>, Error>, bool);

impl Progress {
    pub(super) fn set(&self, zxid: Zxid) {
        self.0.store(zxid.0, Ordering::Release);
    }
}

impl Mailbox {
    pub(super) fn new(subtree: Option<&str>, position: Zxid) -> Mailbox {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Mailbox {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            root: subtree.unwrap_or_default().into(),
            state: Mutex::new(State { put_through: position, ..State::default() }),
        }
    }

    pub(super) fn position(&self) -> Zxid {
        self.state.lock().position()
    }

    /// From now on, `progress` says how far the log has been read for it.
    pub(super) fn follow(&self, progress: &Progress) {
        self.state.lock().progress = progress.clone();
    }

    /// Adds what it gets of the transactions up to `through`, and returns whether it is full now.
    pub(super) fn put(&self, parcel: &Arc<Parcel>, through: Zxid, wakers: &mut Vec<Waker>) -> bool {
        let mut state = self.state.lock();
        state.taken_through = state.position();
        state.put_through = through;
        state.bytes += parcel.bytes;
        state.is_full = state.bytes >= CAPACITY;
        state.parcels.push_back(Arc::clone(parcel));
        if parcel.is_rewind() {
            state.progress = Progress::default();
        }
        wakers.extend(state.waker.take());
        state.is_full
    }

    /// Returns whom to wake.
    pub(super) fn end(&self, error: Option<Error>) -> Option<Waker> {
        let mut state = self.state.lock();
        (state.error, state.has_ended) = (error, true);
        state.waker.take()
    }

    pub(super) fn take(&self, context: &mut Context<'_>) -> Poll<Taken> {
        let state = &mut *self.state.lock();
        let Some(parcel) = state.parcels.front() else {
            if state.has_ended {
                return Poll::Ready((state.error.take().map_or(Ok(None), Err), false));
            }
            state.waker = Some(context.waker().clone());
            return Poll::Pending;
        };
        let (event, zxid) = parcel.get(state.taken);
        (state.taken, state.taken_through) = (state.taken + 1, zxid);
        if state.taken == parcel.len() {
            (state.taken, state.bytes) = (0, state.bytes - parcel.bytes);
            state.parcels.pop_front();
        }
        let has_made_room = state.is_full && state.bytes < CAPACITY;
        state.is_full &= !has_made_room;
        Poll::Ready((Ok(Some(event)), has_made_room))
    }
}

impl State {
    fn position(&self) -> Zxid {
        match self.parcels.is_empty() {
            true => self.put_through.max(Zxid(self.progress.0.load(Ordering::Acquire))),
            false => self.taken_through,
        }
    }
}
