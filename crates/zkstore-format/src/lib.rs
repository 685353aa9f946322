//! The bytes of Apache ZooKeeper's transaction logs and snapshots.
//!
//! Decoding borrows from a slice and copies nothing. Encoding appends to a `Vec<u8>`. Whatever
//! decodes encodes to the same bytes again: null stays apart from empty, and unknown transaction
//! types and spare bytes are kept.
//!
//! Paths and other strings are `&[u8]`, because Java does not always write valid UTF-8.
//! This crate opens no files: `zkstore-log` and `zkstore-snapshot` do.
//!
//! ```
//! use zkstore_format::{Op, SessionId, Txn, TxnHeader, Zxid, frame};
//!
//! let header = TxnHeader { session: SessionId(7), cxid: 1, zxid: Zxid(0x2a), time: 0 };
//! let txn = Txn::new(header, Op::Delete { path: b"/lock" });
//!
//! let mut record = Vec::new();
//! frame::encode(&txn, &mut record);
//!
//! let frame = frame::Frame::decode(&record)?;
//! assert_eq!(Txn::decode(frame.payload)?, txn);
//! # Ok::<(), zkstore_format::Error>(())
//! ```

mod acl;
mod checksum;
mod counted;
pub mod digest;
mod error;
pub mod error_code;
pub mod frame;
mod header;
mod ids;
mod jute;
mod limits;
mod list;
mod name;
pub mod path;
mod printable;
pub mod snapshot;
mod stat;
#[cfg(feature = "text")]
pub mod text;
mod txn;

pub use acl::{Acl, AclBuf, AclEntry};
pub use checksum::Adler32;
pub use counted::{counted, roughly, zxid_range};
pub use error::{Error, Limit};
pub use header::FileHeader;
pub use ids::{SessionId, Zxid};
pub use jute::{Put, Reader};
pub use limits::Limits;
pub use list::{Element, List, ListIter};
pub use name::{Compression, FileName, snapshot_zxid};
pub use printable::Printable;
pub use stat::{Lifetime, Stat};
pub use txn::{Create, CreateKind, Op, OpCode, Part, SetData, Txn, TxnDigest, TxnHeader};
