//! Transactions: a header, an operation, and from ZooKeeper 3.6 a digest.

mod code;
mod decode;
mod encode;
mod op;

pub use code::OpCode;
pub use op::{Create, CreateKind, Op, Part, SetData};

use crate::{SessionId, Zxid, digest};

/// The payload of one log record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Txn<'a> {
    /// Who, when, and where in history.
    pub header: TxnHeader,
    /// What it does.
    pub op: Op<'a>,
    /// The digest of the tree after it.
    pub digest: Option<TxnDigest>,
    /// Bytes after all that, which ZooKeeper ignores.
    pub spare: &'a [u8],
}

impl<'a> Txn<'a> {
    /// A transaction with no digest.
    pub fn new(header: TxnHeader, op: Op<'a>) -> Self {
        Txn { header, op, digest: None, spare: &[] }
    }

    /// Whether both are one transaction, as two members of an ensemble may have logged it.
    ///
    /// A member may have digests switched off. And a server marks the parts of a failed multi as
    /// errors while it logs them, so healthy members log such a multi with different bytes.
    pub fn is_same_as(&self, other: &Txn<'_>) -> bool {
        let digests_agree = self.digest.zip(other.digest).is_none_or(|(one, two)| one == two);
        self.identity() == other.identity() && digests_agree
    }

    /// The same for two payloads. One that does not decode is like no other.
    pub fn are_same(one: &[u8], other: &[u8]) -> bool {
        matches!((Txn::decode(one), Txn::decode(other)), (Ok(one), Ok(other)) if one.is_same_as(&other))
    }

    /// The part of it that every member logs alike: no digest, and no detail of a failure.
    pub fn identity(&self) -> Txn<'a> {
        Txn::new(self.header, if self.op.failed() { Op::Error { code: 0 } } else { self.op })
    }

    /// The digest of the tree after it, if it has one of the version that can be compared.
    #[inline]
    pub fn tree_digest(&self) -> Option<u64> {
        self.digest.filter(|digest| digest.version == digest::VERSION).map(|digest| digest.value)
    }

    /// The same, given the digest from `before` it. A failed request logs none, and leaves the tree as it was.
    pub fn digest_after(&self, before: Option<u64>) -> Option<u64> {
        self.tree_digest().or(before.filter(|_| self.op.failed()))
    }
}

/// What every transaction starts with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TxnHeader {
    /// The session that asked for it.
    pub session: SessionId,
    /// The request's number within the session.
    pub cxid: i32,
    /// Its place in history.
    pub zxid: Zxid,
    /// The leader's clock, in milliseconds since 1970. It need not rise.
    pub time: i64,
}

impl TxnHeader {
    /// Its size on disk, with the type of the operation.
    pub const LEN: usize = 32;
}

/// The digest that a transaction carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TxnDigest {
    /// How it was computed.
    pub version: i32,
    /// The sum.
    pub value: u64,
}

impl TxnDigest {
    const LEN: usize = 12;

    /// A digest of the current version.
    pub fn new(value: u64) -> Self {
        TxnDigest { version: digest::VERSION, value }
    }
}
