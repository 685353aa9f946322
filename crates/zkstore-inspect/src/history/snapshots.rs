//! What a snapshot says of the nodes in scope.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_format::{Acl, Lifetime, Op, SessionId, Zxid, path};
use zkstore_fs::DataFile;
use zkstore_restore::{Options, Source};
use zkstore_snapshot::SnapshotReader;

use super::Scope;
use super::known::{Known, KnownAcl, KnownData, KnownNode};
use crate::{Entry, Error, Filter, Scan};

/// Once the nodes from a snapshot take this many bytes, it is worth a pass over the logs to learn
/// which of them ever change.
const MOST_HELD_BLINDLY: usize = 48 << 20;

pub(super) struct Snapshots<'a> {
    scope: Scope<'a>,
    source: &'a Source,
    options: &'a Options,
    logged: Option<LoggedPaths>,
}

impl<'a> Snapshots<'a> {
    pub(super) fn new(scope: Scope<'a>, source: &'a Source, options: &'a Options) -> Self {
        Snapshots { scope, source, options, logged: None }
    }

    /// Whether a server logged this transaction after nodes were left out, so that it may change one.
    pub(super) fn is_unforeseen(&self, zxid: Zxid) -> bool {
        self.logged.as_ref().is_some_and(|logged| zxid > logged.last)
    }

    /// The nodes at the snapshot's zxid. Later changes in a fuzzy snapshot are left out, and so
    /// may be the nodes that no transaction changes.
    #[expect(clippy::vec_box, reason = "the boxes move into the table")]
    pub(super) fn nodes_in(&mut self, snapshot: &DataFile) -> Result<Vec<Box<KnownNode>>, Error> {
        let (mut reader, tables) =
            SnapshotReader::open(snapshot, self.options.read_options().limits)?;
        let acls = tables.acls.iter().map(|(id, acl)| (*id, acl.as_acl()));
        let acls: HashMap<i64, KnownAcl> = acls
            .chain([(OPEN_ACL_ID, Acl::OPEN)])
            .map(|(id, acl)| (id, KnownAcl::new(acl, 0)))
            .collect();
        let sessions: HashSet<SessionId> = tables.sessions.iter().map(|open| open.id).collect();

        let (mut found, mut held) = (Vec::new(), 0);
        while (held == 0 || !self.scope.is_one_node())
            && let Some(block) = reader.next_block()?
        {
            for node in block.nodes().filter(|node| self.scope.holds(node.path)) {
                let stat = node.stat;
                let lifetime =
                    Lifetime::from_owner_among(stat.ephemeral_owner, |id| sessions.contains(&id));
                held += size_of::<KnownNode>() + node.path.len() + node.data.map_or(0, <[u8]>::len);
                if stat.czxid > snapshot.zxid || !self.may_change(node.path, Some(lifetime)) {
                    continue;
                }
                let known = Known {
                    data: (stat.mzxid <= snapshot.zxid)
                        .then(|| KnownData::new(node.data, stat.version)),
                    acl: acls.get(&node.acl_id).map(|acl| acl.at(stat.aversion)),
                    acl_may_be_later: stat.aversion > 0,
                    lifetime: Some(lifetime),
                };
                found.push(KnownNode::new(node.path, node.data.unwrap_or_default(), known));
            }
            if held > MOST_HELD_BLINDLY && self.logged.is_none() && !self.scope.is_one_node() {
                self.logged = Some(LoggedPaths::read(self.scope, self.source, self.options)?);
                found.retain(|node| self.may_change(node.path(), node.known.lifetime));
            }
        }
        let summary = reader.finish()?;
        if !summary.is_fuzzy() && summary.is_bounded() {
            found.iter_mut().for_each(|node| node.known.acl_may_be_later = false);
        }
        Ok(found)
    }

    fn may_change(&self, path: &[u8], lifetime: Option<Lifetime>) -> bool {
        // Before 3.6, the close of a session does not name the ephemerals that go with it.
        matches!(lifetime, Some(Lifetime::Ephemeral(_)))
            || self.logged.as_ref().is_none_or(|logged| logged.may_hold(path))
    }
}

/// The paths in scope that the logs name. A collision of hashes only keeps a node for nothing.
#[derive(Default)]
struct LoggedPaths {
    hashes: foldhash::HashSet<u64>,
    last: Zxid,
}

impl LoggedPaths {
    fn read(scope: Scope<'_>, source: &Source, options: &Options) -> Result<LoggedPaths, Error> {
        let mut logged = LoggedPaths::default();
        Scan::new(source, Filter::default(), options)?.without_proofs().read(|entry| {
            let Entry::Txn(txn, _) = entry else { return Ok(()) };
            logged.last = logged.last.max(txn.header.zxid);
            let mut add = |path: &[u8]| {
                if scope.holds(path) {
                    logged.hashes.insert(logged.hashes.hasher().hash_one(path));
                }
            };
            txn.op.for_each_effect(|op| match *op {
                Op::CloseSession { paths } => paths.into_iter().flatten().for_each(&mut add),
                _ => op.path().map(path::stored).into_iter().for_each(&mut add),
            });
            Ok::<_, Error>(())
        })?;
        Ok(logged)
    }

    fn may_hold(&self, path: &[u8]) -> bool {
        self.hashes.contains(&self.hashes.hasher().hash_one(path))
    }
}
