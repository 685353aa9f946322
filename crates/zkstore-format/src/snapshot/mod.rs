//! The entries of an uncompressed snapshot.
//!
//! In order, a snapshot is a [`FileHeader`](crate::FileHeader), a [count](decode_count) of
//! [`Session`]s, a count of [`AclRecord`]s, [`NodeRecord`]s up to an end mark, and a [`Trailer`].

mod entry;
mod trailer;

pub use entry::{AclRecord, NodeRecord, OPEN_ACL_ID, Session, decode_count, encode_count};
pub use trailer::{DigestValue, SnapshotDigest, Trailer};

/// The string that ends the nodes and each seal.
const END_MARK: &[u8] = b"/";
