//! What is known of a node.

use zkstore_format::{Acl, AclBuf, Lifetime, SessionId};

use super::Value;

/// All that is known of a node but the bytes of its data, which whoever holds this keeps beside it.
#[derive(Clone, Default)]
pub(super) struct Known {
    pub(super) data: Option<KnownData>,
    pub(super) acl: Option<KnownAcl>,
    /// A fuzzy snapshot does not say when an ACL was set. The next `setACL` or delete settles it.
    pub(super) acl_may_be_later: bool,
    pub(super) lifetime: Option<Lifetime>,
}

#[derive(Clone, Copy)]
pub(super) struct KnownData {
    version: i32,
    is_null: bool,
}

#[derive(Clone)]
pub(super) struct KnownAcl {
    pub(super) version: i32,
    /// Nearly every ACL is the open one. That is `None`, which needs no allocation.
    restricted: Option<AclBuf>,
}

impl KnownData {
    pub(super) fn new(data: Option<&[u8]>, version: i32) -> KnownData {
        KnownData { version, is_null: data.is_none() }
    }
}

impl KnownAcl {
    pub(super) fn new(acl: Acl<'_>, version: i32) -> KnownAcl {
        KnownAcl { version, restricted: (acl != Acl::OPEN).then(|| acl.into()) }
    }

    /// The same grants, in the same allocation, at another version.
    pub(super) fn at(&self, version: i32) -> KnownAcl {
        KnownAcl { version, ..self.clone() }
    }

    fn as_acl(&self) -> Acl<'_> {
        self.restricted.as_ref().map_or(Acl::OPEN, AclBuf::as_acl)
    }
}

impl Known {
    pub(super) fn value<'a>(&'a self, bytes: &'a [u8]) -> Value<'a> {
        Value {
            data: self.data.map(|data| (!data.is_null).then_some(bytes)),
            version: self.data.map(|data| data.version),
            acl: self.acl.as_ref().filter(|_| !self.acl_may_be_later).map(KnownAcl::as_acl),
            lifetime: self.lifetime,
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.lifetime.is_some() && self.acl.is_some() && self.data.is_some()
    }

    pub(super) fn owner(&self) -> Option<SessionId> {
        if let Some(Lifetime::Ephemeral(session)) = self.lifetime { Some(session) } else { None }
    }
}

/// A node with its stored path and its data, which share an allocation.
pub(super) struct KnownNode {
    path_and_data: Vec<u8>,
    path_len: usize,
    pub(super) known: Known,
}

impl KnownNode {
    pub(super) fn new(path: &[u8], data: &[u8], known: Known) -> Box<KnownNode> {
        Box::new(KnownNode { path_and_data: [path, data].concat(), path_len: path.len(), known })
    }

    pub(super) fn path_and_data(&self) -> &[u8] {
        &self.path_and_data
    }

    pub(super) fn path(&self) -> &[u8] {
        &self.path_and_data[..self.path_len]
    }

    /// It means nothing while the data is unknown.
    pub(super) fn data(&self) -> &[u8] {
        &self.path_and_data[self.path_len..]
    }

    pub(super) fn set_data(&mut self, bytes: &[u8], known: Option<KnownData>) {
        let (needed, room) = (self.path_len + bytes.len(), self.path_and_data.capacity());
        if (room / 2..=room).contains(&needed) {
            self.path_and_data.truncate(self.path_len);
            self.path_and_data.extend_from_slice(bytes);
        } else {
            self.path_and_data = [self.path(), bytes].concat();
        }
        self.known.data = known;
    }

    /// Takes from `other`, which has the same path, what is not known yet.
    pub(super) fn fill_from(&mut self, other: KnownNode) {
        if self.known.data.is_none() {
            self.set_data(other.data(), other.known.data);
        }
        let (own, theirs) = (&mut self.known, other.known);
        own.acl_may_be_later = own.acl.is_none() && theirs.acl_may_be_later;
        own.acl = own.acl.take().or(theirs.acl);
        own.lifetime = own.lifetime.or(theirs.lifetime);
    }
}
