//! Encoding requests.

use zkstore_format::{Acl, Lifetime, OpCode, Put};

/// What a [`Session`](super::Session) can ask of a server.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Request<'a> {
    /// Makes the server catch up with its leader.
    Sync,
    /// Reads the node at this path.
    GetData(&'a [u8]),
    /// Reads the nodes at these paths. It needs ZooKeeper 3.6.
    MultiRead(&'a [&'a [u8]]),
    /// Reads the ACL of the node at this path.
    GetAcl(&'a [u8]),
    /// Replaces a node's ACL.
    SetAcl {
        /// The node.
        path: &'a [u8],
        /// Its new ACL.
        acl: Acl<'a>,
        /// The `aversion` that it must have.
        version: i32,
    },
    /// Makes one write.
    Write(Write<'a>),
    /// Makes all or none of the writes that were [added](Write::add_to_multi) to these bytes.
    Multi(&'a [u8]),
    /// A read that is filled up to this size. A server ignores the filling, or hangs up if it is too much.
    Padded(usize),
}

/// A change that can be part of a multi.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Write<'a> {
    /// Adds a node.
    Create {
        /// The node.
        path: &'a [u8],
        /// Its data, or null.
        data: Option<&'a [u8]>,
        /// Its ACL.
        acl: Acl<'a>,
        /// What ends its life. An ephemeral belongs to the session that sends this.
        lifetime: Lifetime,
    },
    /// Removes the node at this path, whatever its version.
    Delete(&'a [u8]),
    /// Replaces a node's data.
    SetData {
        /// The node.
        path: &'a [u8],
        /// Its new data, or null.
        data: Option<&'a [u8]>,
        /// The `version` that it must have.
        version: i32,
    },
}

impl Request<'_> {
    /// The size of a multi with no write in it.
    pub const EMPTY_MULTI_LEN: usize = HEADER_LEN + MULTI_HEADER_LEN;

    /// Appends what follows its number and its type.
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        match *self {
            Request::Sync => out.put_string(b"/"),
            Request::GetData(path) => {
                out.put_string(path);
                out.push(NO_WATCH);
            }
            Request::MultiRead(paths) => {
                for path in paths {
                    put_multi_header(Request::GetData(path).code(), false, out);
                    Request::GetData(path).encode(out);
                }
                put_multi_header(-1, true, out);
            }
            Request::GetAcl(path) => out.put_string(path),
            Request::SetAcl { path, acl, version } => {
                out.put_string(path);
                out.extend_from_slice(acl.as_bytes());
                out.put_i32(version);
            }
            Request::Write(write) => write.encode(out),
            Request::Multi(writes) => {
                out.extend_from_slice(writes);
                put_multi_header(-1, true, out);
            }
            Request::Padded(len) => {
                Request::GetData(b"/").encode(out);
                out.resize(out.len().max(start + len.saturating_sub(HEADER_LEN)), 0);
            }
        }
    }

    pub(super) fn code(&self) -> i32 {
        match self {
            Request::Padded(_) => 3,
            Request::GetData(_) => 4,
            Request::GetAcl(_) => 6,
            Request::SetAcl { .. } => OpCode::SET_ACL.0,
            Request::Sync => 9,
            Request::Multi(_) => OpCode::MULTI.0,
            Request::MultiRead(_) => 22,
            Request::Write(write) => write.code(),
        }
    }
}

impl Write<'_> {
    /// Appends it to the bytes for a [`Request::Multi`].
    pub fn add_to_multi(&self, writes: &mut Vec<u8>) {
        put_multi_header(self.code(), false, writes);
        self.encode(writes);
    }

    /// How many bytes [`Write::add_to_multi`] appends.
    pub fn len_in_multi(&self) -> usize {
        let mut writes = Vec::new();
        self.add_to_multi(&mut writes);
        writes.len()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Write::Create { path, data, acl, lifetime } => {
                out.put_string(path);
                out.put_buffer(data);
                out.extend_from_slice(acl.as_bytes());
                match lifetime {
                    Lifetime::Ephemeral(_) => out.put_i32(1),
                    Lifetime::Container => out.put_i32(4),
                    Lifetime::Ttl { millis } => {
                        out.put_i32(5);
                        out.put_i64(millis);
                    }
                    _ => out.put_i32(0),
                }
            }
            Write::Delete(path) => {
                out.put_string(path);
                out.put_i32(ANY_VERSION);
            }
            Write::SetData { path, data, version } => {
                out.put_string(path);
                out.put_buffer(data);
                out.put_i32(version);
            }
        }
    }

    fn code(&self) -> i32 {
        let code = match self {
            Write::Create { lifetime: Lifetime::Container, .. } => OpCode::CREATE_CONTAINER,
            Write::Create { lifetime: Lifetime::Ttl { .. }, .. } => OpCode::CREATE_TTL,
            Write::Create { .. } => OpCode::CREATE,
            Write::Delete(_) => OpCode::DELETE,
            Write::SetData { .. } => OpCode::SET_DATA,
        };
        code.0
    }
}

const NO_WATCH: u8 = 0;
const ANY_VERSION: i32 = -1;
const HEADER_LEN: usize = 8;
const MULTI_HEADER_LEN: usize = 9;

fn put_multi_header(code: i32, is_end: bool, out: &mut Vec<u8>) {
    out.put_i32(code);
    out.push(is_end.into());
    out.put_i32(-1);
}
