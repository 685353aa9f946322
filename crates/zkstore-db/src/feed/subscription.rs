use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use zkstore_format::Zxid;

use super::inbox::{Inbox, Notice};
use super::mailbox::Mailbox;
use crate::block_on::{block_on, block_until};
use crate::{Error, Event};

/// A task that always finds an event would otherwise keep its runtime's thread from all other tasks.
const EVENTS_BETWEEN_YIELDS: usize = 256;

/// The changes of a [`Store`](crate::Store), in order. Iterate over it to block, or await
/// [`recv`](Self::recv) on any runtime.
///
/// It ends when the store closes, or after one of these errors:
///
/// | Error | Cause | What to do |
/// |---|---|---|
/// | [`NotInLog`](Error::NotInLog) | The next changes were purged, or an installed snapshot replaced them | Read a [frozen view](crate::Store::freeze), and subscribe after its zxid |
/// | [`Log`](Error::Log) | A log is damaged | Check the directory, and start again from a frozen view |
/// | [`Closed`](Error::Closed), [`Poisoned`](Error::Poisoned) | The store has stopped | Open it again, and subscribe after [`last_zxid`](Self::last_zxid) |
#[derive(Debug)]
pub struct Subscription {
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) inbox: Arc<Inbox>,
    pub(super) taken_in_a_row: usize,
}

impl Subscription {
    /// Waits for the next event. Dropping the future loses none.
    pub async fn recv(&mut self) -> Option<Result<Event, Error>> {
        poll_fn(|context| self.poll_recv(context)).await
    }

    /// Like [`Subscription::recv`], for building a `Stream` or a `Future`.
    ///
    /// Both now and then yield to other tasks, though events are waiting. To take just those that are
    /// waiting, call [`Subscription::next_timeout`] with no time.
    pub fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Event, Error>>> {
        if self.taken_in_a_row == EVENTS_BETWEEN_YIELDS {
            self.taken_in_a_row = 0;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let polled = self.poll_mailbox(context);
        self.taken_in_a_row = if polled.is_ready() { self.taken_in_a_row + 1 } else { 0 };
        polled
    }

    /// Blocks for the next event, and returns `None` if the time passes first. The end of the
    /// subscription is [`Error::Closed`] here.
    pub fn next_timeout(&mut self, timeout: Duration) -> Result<Option<Event>, Error> {
        match block_until(Instant::now().checked_add(timeout), |context| self.poll_mailbox(context))
        {
            Poll::Ready(next) => next.unwrap_or(Err(Error::Closed)).map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// The zxid to subscribe after, to go on from here. It also moves past transactions that gave
    /// no event, so that a quiet subtree does not fall behind the purges.
    pub fn last_zxid(&self) -> Zxid {
        self.mailbox.position()
    }

    fn poll_mailbox(&self, context: &mut Context<'_>) -> Poll<Option<Result<Event, Error>>> {
        let (taken, has_made_room) = ready!(self.mailbox.take(context));
        if has_made_room {
            self.inbox.send(Notice::HasRoom(Arc::clone(&self.mailbox)));
        }
        Poll::Ready(taken.transpose())
    }
}

impl Iterator for Subscription {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        block_on(|context| self.poll_mailbox(context))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.inbox.send(Notice::Left(Arc::clone(&self.mailbox)));
    }
}
