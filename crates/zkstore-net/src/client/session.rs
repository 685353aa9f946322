//! One session on one connection. It owns nothing on the server, so a lost one is simply replaced.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use zkstore_format::error_code as code;
use zkstore_format::{OpCode, Put, Reader, Zxid};

use super::sasl::{Answer, URI};
use super::{Access, Reply, Request};
use crate::{Connection, Host, describe, is_hang_up};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SESSION_TIMEOUT_MILLIS: i32 = 30_000;
/// A server that is silent for this long is given up.
const REPLY_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_GREETING: usize = 1 << 10;
const LONGEST_REPLY: usize = 1 << 30;

/// The types of the requests that a session makes by itself.
const AUTH: i32 = 100;
const SASL: i32 = 102;

/// Why a session is of no further use.
#[derive(Debug, Clone, derive_more::From, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The connection failed.
    #[error("{}", describe(.0))]
    #[from(io::Error)]
    Io(Arc<io::Error>),
    /// A reply does not decode, or answers another request.
    #[error("its reply is not one of a ZooKeeper client port")]
    Garbled,
    /// The server's error says nothing of the request, so another session may have better luck.
    #[error("it ended the session, or is too busy (code {code})")]
    Transient {
        /// That [error code](code).
        code: i32,
    },
    /// The server does not let this client in.
    #[error(transparent)]
    Login(#[from] LoginError),
}

/// Why a server does not let a client in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// It takes no client that has not logged in.
    #[error("the server wants a login that it knows, and was given none")]
    Required,
    /// It rejects one of the credentials.
    #[error("the server rejects line {line} of the credentials, or does not know its scheme")]
    Rejected {
        /// Where that is in its file.
        line: usize,
    },
    /// It has no SASL, or only another mechanism.
    #[error("the server does not offer SASL with DIGEST-MD5")]
    NoSasl,
    /// It rejects the login by SASL, or cannot prove that it knows the password.
    #[error("the server rejects the login for SASL")]
    SaslRejected,
}

impl From<zkstore_format::Error> for SessionError {
    fn from(_: zkstore_format::Error) -> SessionError {
        SessionError::Garbled
    }
}

impl SessionError {
    /// The error for this code of a reply, if that says nothing of the request.
    pub fn if_transient(code: i32) -> Option<SessionError> {
        let lost = [code::CONNECTION_LOSS, code::OPERATION_TIMEOUT, code::REQUEST_TIMEOUT];
        let ended = [code::UNKNOWN_SESSION, code::SESSION_EXPIRED, code::SESSION_MOVED];
        let unable = [code::NOT_READ_ONLY, code::THROTTLED];
        let is_transient = lost.contains(&code) || ended.contains(&code) || unable.contains(&code);
        is_transient.then_some(SessionError::Transient { code })
    }

    /// Whether it is what a server does while it has no leader.
    pub fn is_hang_up(&self) -> bool {
        matches!(self, SessionError::Io(error) if is_hang_up(error))
    }
}

/// A session on one connection. Dropping it closes it.
///
/// Replies come in the order of the requests, so any number may be on their way.
#[derive(derive_more::Debug)]
// What is queued may hold a password.
#[debug("Session {{ zxid: {zxid}, .. }}")]
pub struct Session {
    stream: BufReader<Connection>,
    unsent: Vec<u8>,
    frame: Vec<u8>,
    sent: u32,
    answered: u32,
    zxid: Zxid,
}

impl Session {
    /// Opens a session and authenticates it. A server that has not come as far as `seen` hangs up.
    pub fn open(access: &Access, host: &Host, seen: Zxid) -> Result<Session, SessionError> {
        let stream = BufReader::with_capacity(64 << 10, access.dialer.dial(host, CONNECT_TIMEOUT)?);
        let (unsent, frame) = (Vec::new(), Vec::new());
        let mut session = Session { stream, unsent, frame, sent: 0, answered: 0, zxid: seen };
        session.greet()?;
        let socket = &session.stream.get_ref().socket;
        socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
        socket.set_write_timeout(Some(REPLY_TIMEOUT))?;

        if let Some(login) = &access.credentials.sasl {
            session.log_in_by_sasl(login)?;
        }
        for credential in &access.credentials.others {
            if !session.add_identity(&credential.scheme, &credential.secret)? {
                return Err(LoginError::Rejected { line: credential.line }.into());
            }
        }
        // A server that insists on authentication says so only now.
        session.call(&Request::Sync)?;
        Ok(session)
    }

    /// The latest transaction that the server has shown. Give it to the next [`Session::open`].
    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// Adds a login, as `addauth` does. Returns whether the server accepts it. If not, it has hung up.
    pub fn add_identity(&mut self, scheme: &str, secret: &str) -> Result<bool, SessionError> {
        self.enqueue(AUTH, |out| {
            out.put_i32(0);
            out.put_string(scheme.as_bytes());
            out.put_string(secret.as_bytes());
        });
        Ok(self.receive()?.code == code::OK)
    }

    /// Queues a request. It leaves with [`Session::flush`], or when a reply is waited for.
    pub fn send(&mut self, request: &Request<'_>) {
        self.enqueue(request.code(), |out| request.encode(out));
    }

    /// Sends all that is queued.
    pub fn flush(&mut self) -> Result<(), SessionError> {
        self.stream.get_mut().send(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }

    /// The reply to the oldest request that has had none.
    pub fn receive(&mut self) -> Result<Reply<'_>, SessionError> {
        self.read_frame(LONGEST_REPLY)?;
        self.answered += 1;
        let reply = Reply::decode(&self.frame)?;
        if reply.code == code::SESSION_CLOSED_REQUIRE_AUTH {
            return Err(LoginError::Required.into());
        }
        SessionError::if_transient(reply.code).map_or(Ok(()), Err)?;
        if reply.xid != xid_of(self.answered) {
            return Err(SessionError::Garbled);
        }
        // A reply to an unknown request has the zxid -1.
        if i64::try_from(reply.zxid.0).is_ok() {
            self.zxid = self.zxid.max(reply.zxid);
        }
        Ok(reply)
    }

    /// Sends a request, and waits for its reply. No other may be on its way.
    pub fn call(&mut self, request: &Request<'_>) -> Result<Reply<'_>, SessionError> {
        self.send(request);
        self.receive()
    }

    fn enqueue(&mut self, kind: i32, put_body: impl FnOnce(&mut Vec<u8>)) {
        self.sent += 1;
        self.unsent.put_sized(|out| {
            out.put_i32(xid_of(self.sent));
            out.put_i32(kind);
            put_body(out);
        });
    }

    fn greet(&mut self) -> Result<(), SessionError> {
        let seen = self.zxid;
        self.unsent.put_sized(|out| {
            let (protocol, no_session, no_password, may_be_read_only) = (0, 0, [0; 16], false);
            out.put_i32(protocol);
            out.put_u64(seen.0);
            out.put_i32(SESSION_TIMEOUT_MILLIS);
            out.put_i64(no_session);
            out.put_string(&no_password);
            out.push(may_be_read_only.into());
        });
        self.read_frame(LONGEST_GREETING)?;
        let mut greeting = Reader::new(&self.frame);
        let (protocol, timeout, _session) = (greeting.i32()?, greeting.i32()?, greeting.i64()?);
        if protocol == 0 && timeout > 0 { Ok(()) } else { Err(SessionError::Garbled) }
    }

    fn log_in_by_sasl(&mut self, login: &(String, String)) -> Result<(), SessionError> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        self.enqueue(SASL, |out| out.put_string(b""));
        let challenge = self.receive()?.body.buffer()?.ok_or(LoginError::NoSasl)?;
        let nonce = format!("{:x}", u128::from_ne_bytes(random));
        let answer = Answer::new(challenge, login, &nonce, URI).ok_or(LoginError::NoSasl)?;
        self.enqueue(SASL, |out| out.put_string(answer.token.as_bytes()));
        let is_accepted = match self.receive() {
            Ok(mut reply) => reply.body.buffer().ok().flatten() == Some(answer.proof.as_bytes()),
            // Before 3.6 a server hangs up without a word.
            Err(fault) if fault.is_hang_up() || matches!(fault, SessionError::Login(_)) => false,
            Err(fault) => return Err(fault),
        };
        if is_accepted { Ok(()) } else { Err(LoginError::SaslRejected.into()) }
    }

    fn read_frame(&mut self, longest: usize) -> Result<(), SessionError> {
        if self.stream.buffer().is_empty() {
            self.flush()?;
        }
        let mut length = [0; 4];
        self.stream.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length);
        if length as usize > longest {
            return Err(SessionError::Garbled);
        }
        // The buffer grows with the bytes that come, and not with the length that is claimed.
        self.frame.clear();
        let read = self.stream.by_ref().take(length.into()).read_to_end(&mut self.frame)?;
        if read < length as usize {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Otherwise it expires by itself.
        if self.sent > 0 && self.sent == self.answered {
            self.enqueue(OpCode::CLOSE_SESSION.0, |_| ());
            let _ = self.receive();
        }
    }
}

/// Negative numbers have special meanings.
fn xid_of(request: u32) -> i32 {
    (request & i32::MAX as u32) as i32
}
