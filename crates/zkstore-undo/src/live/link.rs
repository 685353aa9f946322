//! Keeping a session with some member of the ensemble.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use zkstore_format::Zxid;
use zkstore_net::Host;
use zkstore_net::client::{Access, Reply, Request, Session, SessionError};

use super::hold::OwnLogin;
use crate::Error;

/// An election takes less. Before the first session, a wrong address is more likely than one.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);
/// A follower stops reading from all its clients once it has some hundreds of open requests.
pub(super) const MOST_OPEN_REQUESTS: usize = 200;
/// The server keeps the replies in its memory until they are read.
pub(super) const MOST_OPEN_BYTES: usize = 4 << 20;

/// Why an attempt ended early.
#[derive(Debug, derive_more::From, thiserror::Error)]
pub(super) enum AttemptError {
    /// A new session may do better, unless it is the login that failed.
    #[error("the connection to the server is lost each time: {0}")]
    #[from(SessionError, zkstore_format::Error)]
    Lost(SessionError),
    /// Another client got in the way. A new plan may get round that.
    #[error("{0}")]
    Obstacle(String),
    #[error(transparent)]
    Fatal(#[from] Error),
}

pub(super) struct Link {
    access: Access,
    /// `None` once the servers have refused it.
    pub(super) key: Option<OwnLogin>,
    patience: Duration,
    session: Option<Session>,
    next_host: usize,
    /// No later session may see an older state than this.
    seen: Zxid,
    /// How many sessions it has opened.
    pub(super) sessions: u64,
}

impl Link {
    pub(super) fn new(access: Access, key: OwnLogin, patience: Duration) -> Link {
        let (key, seen) = (Some(key), Zxid::ZERO);
        Link { access, key, patience, session: None, next_host: 0, seen, sessions: 0 }
    }

    /// The present session, or a new one.
    pub(super) fn session(&mut self) -> Result<&mut Session, Error> {
        let session = self.session.take().map_or_else(|| self.connect(), Ok)?;
        Ok(self.session.insert(session))
    }

    pub(super) fn hang_up(&mut self) {
        self.seen = self.session.take().map_or(self.seen, |session| session.zxid());
    }

    fn connect(&mut self) -> Result<Session, Error> {
        let (hosts, started) =
            (Vec::from_iter(self.access.hosts().iter().cloned()), Instant::now());
        loop {
            let (mut causes, mut may_be_electing) = (Vec::new(), false);
            for _ in &hosts {
                let host = &hosts[self.next_host];
                self.next_host = (self.next_host + 1) % hosts.len();
                match self.open(host) {
                    Ok(session) => {
                        self.sessions += 1;
                        return Ok(session);
                    }
                    Err(SessionError::Login(why)) => return Err(Error::Authentication(why)),
                    Err(fault) => {
                        may_be_electing |= fault.is_hang_up();
                        causes.push(format!("{host}: {fault}"));
                    }
                }
            }
            let patience = match self.sessions {
                0 if may_be_electing => self.patience.min(FIRST_PATIENCE),
                0 => Duration::ZERO,
                _ => self.patience,
            };
            if started.elapsed() >= patience {
                let error = if self.sessions == 0 { Error::Unreachable } else { Error::Lost };
                return Err(error(causes.join("; ")));
            }
            sleep(PAUSE);
        }
    }

    fn open(&mut self, host: &Host) -> Result<Session, SessionError> {
        let mut session = Session::open(&self.access, host, self.seen)?;
        let Some(key) = &self.key else { return Ok(session) };
        if session.add_identity("digest", &key.login)? {
            return Ok(session);
        }
        self.key = None;
        self.open(host)
    }
}

/// Sends the request for each item, with many on their way at once, and shows each reply to `hear`.
/// With each request comes the size that its reply will probably have.
pub(super) fn ask_all<'r, T>(
    session: &mut Session,
    requests: impl IntoIterator<Item = (T, Request<'r>, usize)>,
    mut hear: impl FnMut(T, Reply<'_>) -> Result<(), AttemptError>,
) -> Result<(), AttemptError> {
    let (mut requests, mut open, mut open_bytes) = (requests.into_iter(), VecDeque::new(), 0);
    loop {
        while open.len() < MOST_OPEN_REQUESTS
            && open_bytes < MOST_OPEN_BYTES
            && let Some((item, request, bytes)) = requests.next()
        {
            session.send(&request);
            open.push_back((item, bytes));
            open_bytes += bytes;
        }
        let Some((item, bytes)) = open.pop_front() else { return Ok(()) };
        open_bytes -= bytes;
        hear(item, session.receive()?)?;
    }
}
