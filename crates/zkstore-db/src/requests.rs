//! The store as an application uses it: each call is checked, given a zxid, and made durable.

use std::sync::atomic::Ordering;
use std::time::Duration;

use zkstore_format::snapshot::Session;
use zkstore_format::{AclBuf, SessionId};
use zkstore_tree::{NodeSpec, Outcome, Request, View};

use crate::planner::now_millis;
use crate::{Error, Store, Ticket};

/// How much memory the requests may take that wait with no ticket left for them.
const MOST_ABANDONED_BYTES: usize = 64 << 20;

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
        self.enqueue(request, Ok(())).wait()
    }

    /// Starts a request, and never blocks. Requests are carried out in the order of these calls, and
    /// those that are in flight together share a sync.
    ///
    /// When the store is busy, the request waits its turn for as long as it takes. So the tickets that
    /// you hold bound the queue: await some before you submit more. Requests whose tickets were dropped
    /// may take 64 MiB. Past that, each new one fails with [`Error::Overloaded`].
    pub fn submit_async(&self, request: Request) -> Ticket {
        if self.engine.tickets.abandoned_bytes() < MOST_ABANDONED_BYTES {
            return self.enqueue(request, Ok(()));
        }
        let overloads = {
            let mut metrics = self.engine.metrics.lock();
            metrics.overloads += 1;
            metrics.overloads
        };
        // This caller may be dropping the ticket too, and would never see the error.
        if overloads.is_power_of_two() {
            tracing::warn!(overloads, "requests are being refused: {}", Error::Overloaded);
        }
        self.enqueue(request, Err(Error::Overloaded))
    }

    fn enqueue(&self, request: Request, admission: Result<(), Error>) -> Ticket {
        let (ticket, replier) = self.engine.tickets.issue(request);
        match self.health().and(admission) {
            Ok(()) => self.engine.queue.change(|schedule| schedule.add(replier)),
            // No one waits for the ticket yet.
            Err(error) => drop(replier.answer(Err(error.into()))),
        }
        ticket
    }

    fn submit_one(&self, request: Request) -> Result<Outcome, Error> {
        Ok(self.submit(request)?.pop().expect("a request on one node has one outcome"))
    }
}

/// Like ZooKeeper's: the server, 40 bits of the time, and a count. The clock may have gone back, so
/// it is also above that server's open sessions.
pub(crate) fn first_session_id(server: u8, view: &View) -> i64 {
    let by_time = i64::from(server) << 56 | (now_millis() & ((1 << 40) - 1)) << 16;
    let open = view.sessions().into_iter().filter(|session| session.id.server() == server);
    open.map(|session| session.id.0.saturating_add(1)).fold(by_time, i64::max)
}
