//! How the other threads reach the one that serves the subscribers.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{JoinHandle, Thread};

use parking_lot::Mutex;

use super::mailbox::Mailbox;
use crate::Error;
use crate::log_index::Position;

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    state: Mutex<State>,
    /// It starts with the first subscription.
    thread: OnceLock<Thread>,
    wants_changes: AtomicBool,
}

#[derive(Debug, Default)]
struct State {
    notices: Vec<Notice>,
    handle: Option<JoinHandle<()>>,
    is_closed: bool,
}

#[derive(Debug)]
pub(super) enum Notice {
    Joined(Arc<Mailbox>, Position),
    /// It was full.
    HasRoom(Arc<Mailbox>),
    Left(Arc<Mailbox>),
}

impl Inbox {
    /// Says that history has moved, or that the store has failed.
    pub(crate) fn wake(&self) {
        if self.wants_changes.load(Ordering::SeqCst) {
            self.unpark();
        }
    }

    /// Waits while each subscriber gets its last events, since the files are not ours after that.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let handle = state.handle.take();
        drop(state);
        self.unpark();
        handle.into_iter().for_each(|thread| drop(thread.join()));
    }

    pub(super) fn join(
        &self,
        mailbox: Arc<Mailbox>,
        position: Position,
        spawn: impl FnOnce() -> Result<JoinHandle<()>, Error>,
    ) -> Result<(), Error> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(Error::Closed);
        }
        if state.handle.is_none() {
            let handle = state.handle.insert(spawn()?);
            self.thread.get_or_init(|| handle.thread().clone());
        }
        state.notices.push(Notice::Joined(mailbox, position));
        self.unpark();
        Ok(())
    }

    pub(super) fn send(&self, notice: Notice) {
        let mut state = self.state.lock();
        if !state.is_closed {
            state.notices.push(notice);
        }
        drop(state);
        self.unpark();
    }

    /// The notices, and whether they are the last, because the store is closed.
    pub(super) fn take(&self) -> (Vec<Notice>, bool) {
        let mut state = self.state.lock();
        (mem::take(&mut state.notices), state.is_closed)
    }

    /// While it is off, [`Inbox::wake`] does nothing.
    pub(super) fn want_changes(&self, is_on: bool) {
        self.wants_changes.store(is_on, Ordering::SeqCst);
    }

    fn unpark(&self) {
        self.thread.get().inspect(|thread| thread.unpark());
    }
}
