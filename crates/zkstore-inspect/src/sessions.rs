//! Who is connected, and what they hold.

use std::collections::BTreeMap;

use zkstore_format::{Lifetime, Op, SessionId, Txn};
use zkstore_restore::{Options, Source};
use zkstore_tree::Tree;

use crate::{Entry, Error, Filter, Flaw, Mark, Scan};

/// What the logs show of a session. Whatever came before them is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionLife {
    /// Its id, which also tells [the server](SessionId::server) that opened it.
    pub id: SessionId,
    /// How long it outlives its client's silence, in milliseconds.
    pub timeout: Option<i32>,
    /// When it was opened.
    pub opened: Option<Mark>,
    /// Its last request that was logged and did not fail, opening and closing aside.
    pub last_write: Option<Mark>,
    /// When it was closed, or expired: the logs do not tell those apart.
    pub closed: Option<Mark>,
}

impl SessionLife {
    pub(crate) fn new(id: SessionId) -> SessionLife {
        SessionLife { id, timeout: None, opened: None, last_write: None, closed: None }
    }

    pub(crate) fn meet(&mut self, txn: &Txn<'_>) {
        let mark = Some(Mark::from(&txn.header));
        match txn.op {
            Op::CreateSession { timeout } => {
                (self.opened, self.closed) = (self.opened.or(mark), None);
                self.timeout = Some(timeout);
            }
            Op::CloseSession { .. } => self.closed = self.closed.or(mark),
            op if op.failed() => {}
            _ => self.last_write = mark,
        }
    }
}

/// A session and its ephemerals.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionState {
    /// What is known of it. The timeout of an open session always is.
    pub life: SessionLife,
    /// The paths of its ephemerals, in byte order.
    pub ephemerals: Vec<Vec<u8>>,
}

/// The sessions of a state.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Sessions {
    /// Those that are open, by id.
    pub open: Vec<SessionState>,
    /// Those that are not open and yet own ephemerals, which are thus orphans.
    pub gone: Vec<SessionState>,
    /// Where the logs may hide a later write.
    pub flaws: Vec<Flaw>,
}

/// The sessions of `tree`, with what the logs of `source` show of them up to its zxid.
///
/// A partial tree must hold the [ephemerals](zkstore_tree::Selection::ephemerals).
pub fn sessions(tree: &Tree, source: &Source, options: &Options) -> Result<Sessions, Error> {
    let blank = |id| SessionState { life: SessionLife::new(id), ephemerals: Vec::new() };
    let mut states: BTreeMap<SessionId, SessionState> =
        tree.sessions().iter().map(|session| (session.id, blank(session.id))).collect();
    for (node, lifetime) in tree.mortal_nodes() {
        if let Lifetime::Ephemeral(id) = lifetime {
            states.entry(id).or_insert_with(|| blank(id)).ephemerals.push(node.path());
        }
    }

    let mut sessions = Sessions::default();
    let filter = Filter::default().zxids(None, Some(tree.zxid()));
    Scan::new(source, filter, options)?.read(|entry| {
        match entry {
            Entry::Txn(txn, _) => {
                states.entry(txn.header.session).and_modify(|state| state.life.meet(txn));
            }
            Entry::Flaw(flaw) if flaw.hides_transactions() => sessions.flaws.push(flaw),
            Entry::Flaw(_) => {}
        }
        Ok::<_, Error>(())
    })?;

    for (id, mut state) in states {
        state.ephemerals.sort_unstable();
        match tree.session(id) {
            Some(session) => {
                state.life.timeout = Some(session.timeout);
                sessions.open.push(state);
            }
            None => sessions.gone.push(state),
        }
    }
    Ok(sessions)
}
