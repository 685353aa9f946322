use std::collections::HashSet;

use zkstore_format::snapshot::{AclRecord, Session, decode_count, encode_count};
use zkstore_format::{AclBuf, Reader};

use crate::{Error, ErrorKind};

/// What comes before a snapshot's nodes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tables {
    /// The open sessions.
    pub sessions: Vec<Session>,
    /// The ACLs, each with the id by which nodes refer to it.
    pub acls: Vec<(i64, AclBuf)>,
}

/// The entries of a snapshot, from a file or a stream.
pub(crate) trait Entries {
    /// Decodes and consumes one entry, reading on until it is whole.
    fn decode<T>(
        &mut self,
        decode: impl FnMut(&mut Reader<'_>) -> Result<T, zkstore_format::Error>,
    ) -> Result<T, Error>;

    /// The error for the place that it has come to.
    fn error(&self, kind: impl Into<ErrorKind>) -> Error;
}

impl Tables {
    pub(crate) fn read(entries: &mut impl Entries) -> Result<Tables, Error> {
        // Refusing a repeated id also ends a false count early, at the first run of zeros.
        let mut tables = Tables::default();
        let mut ids = HashSet::new();
        for _ in 0..entries.decode(decode_count)? {
            let session = entries.decode(Session::decode)?;
            if !ids.insert(session.id.0) {
                return Err(entries.error(ErrorKind::Inconsistent("a session is listed twice")));
            }
            tables.sessions.push(session);
        }
        ids.clear();
        for _ in 0..entries.decode(decode_count)? {
            let (id, acl) = entries.decode(|input| {
                AclRecord::decode(input).map(|entry| (entry.id, entry.acl.into()))
            })?;
            if !ids.insert(id) {
                return Err(entries.error(ErrorKind::Inconsistent("an ACL id is listed twice")));
            }
            tables.acls.push((id, acl));
        }
        Ok(tables)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        encode_count(self.sessions.len(), out);
        self.sessions.iter().for_each(|session| session.encode(out));
        encode_count(self.acls.len(), out);
        self.acls.iter().for_each(|(id, acl)| AclRecord { id: *id, acl: acl.as_acl() }.encode(out));
    }
}
