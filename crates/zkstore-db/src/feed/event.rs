use zkstore_format::{AclBuf, Lifetime, Op, SessionId, Txn, Zxid};

/// What a [`Subscription`](crate::Subscription) gives.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The next transaction that changed something.
    Committed(Commit),
    /// History was taken back. All that was given after this zxid is void, and the feed goes on from it.
    Truncated(Zxid),
}

/// One transaction, which is durable and has been applied.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// Its place in history.
    pub zxid: Zxid,
    /// When it was planned, in milliseconds since 1970.
    pub time: i64,
    /// What it did, in order. There is at least one.
    pub changes: Vec<Change>,
    /// The whole of it, as it is logged. [`Txn::decode`] reads it.
    pub payload: Vec<u8>,
}

/// One thing that a transaction did.
///
/// Clients can only make paths in UTF-8. Other bytes show as U+FFFD here, and are in the payload.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// A node was added.
    #[non_exhaustive]
    Created {
        /// The node.
        path: String,
        /// Its data, or null.
        data: Option<Vec<u8>>,
        /// Its ACL.
        acl: AclBuf,
        /// What ends its life.
        lifetime: Lifetime,
    },
    /// A node's data was replaced.
    #[non_exhaustive]
    DataSet {
        /// The node.
        path: String,
        /// Its new data, or null.
        data: Option<Vec<u8>>,
        /// Its new `version`.
        version: i32,
    },
    /// A node's ACL was replaced.
    #[non_exhaustive]
    AclSet {
        /// The node.
        path: String,
        /// Its new ACL.
        acl: AclBuf,
        /// Its new `aversion`.
        version: i32,
    },
    /// A node was removed: by a request, by expiry, or with its session.
    #[non_exhaustive]
    Deleted {
        /// The node.
        path: String,
    },
    /// A session was opened.
    SessionOpened(SessionId),
    /// A session was closed. Each of its ephemerals comes before this, as [`Change::Deleted`].
    SessionClosed(SessionId),
}

impl Change {
    /// The node that it is about, unless it is about a session.
    pub fn path(&self) -> Option<&str> {
        match self {
            Change::Created { path, .. }
            | Change::DataSet { path, .. }
            | Change::AclSet { path, .. }
            | Change::Deleted { path } => Some(path),
            Change::SessionOpened(_) | Change::SessionClosed(_) => None,
        }
    }

    /// What `op`, which is an effect of `txn`, changes.
    pub(super) fn of(txn: &Txn<'_>, op: &Op<'_>) -> Option<Change> {
        let path = || String::from_utf8_lossy(op.path().unwrap_or_default()).into_owned();
        let (data, session) = (op.data().map(Vec::from), txn.header.session);
        Some(match *op {
            Op::Create(create) => {
                let lifetime = create.kind.lifetime(session);
                Change::Created { path: path(), data, acl: create.acl.into(), lifetime }
            }
            Op::SetData(set) | Op::Reconfig(set) => {
                Change::DataSet { path: path(), data, version: set.version }
            }
            Op::SetAcl { acl, version, .. } => {
                Change::AclSet { path: path(), acl: acl.into(), version }
            }
            Op::Delete { .. } | Op::DeleteContainer { .. } => Change::Deleted { path: path() },
            Op::CreateSession { .. } => Change::SessionOpened(session),
            Op::CloseSession { .. } => Change::SessionClosed(session),
            _ => return None,
        })
    }
}
