//! Whole files, made with the codec alone so that they do not depend on the writers under test.

use zkstore_format::snapshot::{AclRecord, NodeRecord, Session, Trailer, encode_count};
use zkstore_format::{AclBuf, Adler32, FileHeader, Txn, frame};

use crate::{Model, ModelNode};

/// A log of these transactions, with no padding.
pub fn log_bytes<'a>(txns: impl IntoIterator<Item = Txn<'a>>) -> Vec<u8> {
    let mut out = Vec::new();
    FileHeader::LOG.encode(&mut out);
    txns.into_iter().for_each(|txn| frame::encode(&txn, &mut out));
    out
}

/// An uncompressed snapshot with the sessions and the ACL table of `start`, and then `nodes`,
/// whose ACLs that table may lack.
pub fn snapshot_bytes<'a>(
    start: &Model,
    nodes: impl IntoIterator<Item = (&'a Vec<u8>, &'a ModelNode)>,
    trailer: &Trailer,
) -> Vec<u8> {
    let mut out = Vec::new();
    FileHeader::SNAPSHOT.encode(&mut out);
    encode_count(start.sessions.len(), &mut out);
    start.sessions.iter().for_each(|(&id, &timeout)| Session { id, timeout }.encode(&mut out));

    let mut acls: Vec<&AclBuf> =
        start.nodes.values().filter_map(|node| node.acl.as_ref()).collect();
    acls.sort_by_key(|acl| acl.as_acl().as_bytes());
    acls.dedup();
    encode_count(acls.len(), &mut out);
    (1..).zip(&acls).for_each(|(id, acl)| AclRecord { id, acl: acl.as_acl() }.encode(&mut out));

    for (path, node) in nodes {
        let index =
            acls.iter().position(|&acl| Some(acl) == node.acl.as_ref()).unwrap_or(acls.len());
        NodeRecord { path, data: node.data.as_deref(), acl_id: index as i64 + 1, stat: node.stat }
            .encode(&mut out);
    }
    NodeRecord::encode_end(&mut out);
    trailer.encode(&Adler32::resume(Adler32::of(&out)), &mut out);
    out
}
