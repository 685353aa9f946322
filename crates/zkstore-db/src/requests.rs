//! The store as an application uses it: each call is checked, given a zxid, and made durable.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use zkstore_format::snapshot::Session;
use zkstore_format::{AclBuf, SessionId};
use zkstore_tree::{NodeSpec, Outcome, Request};

use crate::{Error, Store, Ticket};

/// How much memory the requests may take that wait with no ticket left for them.
const MOST_ABANDONED_BYTES: usize = 64 << 20;
/// The disk may hang, or the caller may be a waker on the very thread that would make room.
const LONGEST_WAIT_FOR_ROOM: Duration = Duration::from_secs(10);

impl Store {
    /// Creates a node.
    pub fn create(&self, node: NodeSpec) -> Result<Outcome, Error> {
        self.submit_one(Request::Create(node))
    }

    /// Replaces a node's data, if it has `version` or that is `None`.
    pub fn set_data(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        version: Option<i32>,
    ) -> Result<Outcome, Error> {
        self.submit_one(Request::SetData { path: path.into(), data: Some(data.into()), version })
    }

    /// Replaces a node's ACL, if its `aversion` is `version` or that is `None`.
    pub fn set_acl(
        &self,
        path: &str,
        acl: impl Into<AclBuf>,
        version: Option<i32>,
    ) -> Result<Outcome, Error> {
        self.submit_one(Request::SetAcl { path: path.into(), acl: acl.into(), version })
    }

    /// Deletes a node that has no children, if it has `version` or that is `None`.
    pub fn delete(&self, path: &str, version: Option<i32>) -> Result<(), Error> {
        self.submit(Request::Delete { path: path.into(), version }).map(drop)
    }

    /// Carries out all of `requests` or none, as one transaction.
    pub fn multi(
        &self,
        requests: impl IntoIterator<Item = Request>,
    ) -> Result<Vec<Outcome>, Error> {
        self.submit(Request::multi(requests))
    }

    /// Opens a session. It lasts until it is closed: `timeout` is for a server that takes over.
    pub fn open_session(&self, timeout: Duration) -> Result<SessionId, Error> {
        let session = self.new_session(timeout);
        self.submit(Request::OpenSession(session)).map(|_| session.id)
    }

    /// A session with an id of its own, which is not open until it is given in a
    /// [`Request::OpenSession`]. That is the way to open one without blocking, or as a proposal.
    pub fn new_session(&self, timeout: Duration) -> Session {
        let id = SessionId(self.next_session.fetch_add(1, Ordering::Relaxed));
        Session { id, timeout: timeout.as_millis().try_into().unwrap_or(i32::MAX) }
    }

    /// Closes a session, and deletes its ephemerals.
    pub fn close_session(&self, session: SessionId) -> Result<(), Error> {
        self.submit(Request::CloseSession(session)).map(drop)
    }

    /// Carries out any request. It returns once that is durable and visible to readers.
    pub fn submit(&self, request: Request) -> Result<Vec<Outcome>, Error> {
        self.enqueue(request).wait()
    }

    /// Starts a request, and does not wait for its answer. Requests are carried out in the order of
    /// these calls, and those that are in flight together share a sync.
    ///
    /// When the store is busy, the request waits its turn for as long as it takes. So the tickets that
    /// you hold bound the queue: await some before you submit more.
    ///
    /// It blocks only while requests whose tickets were dropped take 64 MiB. If that lasts for 10
    /// seconds, the store is poisoned with [`Error::Overloaded`].
    pub fn submit_async(&self, request: Request) -> Ticket {
        self.wait_for_room();
        self.enqueue(request)
    }

    /// To refuse one request would lose it unseen, since this caller may drop the ticket too.
    fn wait_for_room(&self) {
        let abandoned_bytes = &self.engine.tickets.abandoned_bytes;
        let is_full = || abandoned_bytes.load(Ordering::Relaxed) >= MOST_ABANDONED_BYTES;
        if !is_full() {
            return;
        }
        self.engine.metrics.lock().overloads += 1;
        let deadline = Instant::now() + LONGEST_WAIT_FOR_ROOM;
        while is_full() && self.health().is_ok() {
            if Instant::now() >= deadline {
                self.engine.health.poison(Error::Overloaded);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn enqueue(&self, request: Request) -> Ticket {
        let (ticket, replier) = self.engine.tickets.issue(request);
        let refused = match self.health() {
            Ok(()) => self
                .engine
                .queue
                .change(|schedule| schedule.add(replier))
                .err()
                .zip(Some(Error::Closed)),
            Err(error) => Some((replier, error)),
        };
        // No one waits for the ticket yet.
        refused.into_iter().for_each(|(replier, error)| drop(replier.answer(Err(error.into()))));
        ticket
    }

    fn submit_one(&self, request: Request) -> Result<Outcome, Error> {
        Ok(self.submit(request)?.pop().expect("a request on one node has one outcome"))
    }
}
