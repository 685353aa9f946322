//! Replay for a single node, of which parts may be unknown.

use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_format::{Acl, AclBuf, Lifetime, Limits, Op, OpCode, SessionId, Txn, path};
use zkstore_fs::DataFile;
use zkstore_snapshot::SnapshotReader;
use zkstore_tree::Tree;

use crate::{Action, Change, Error, Value};

pub(super) struct Tracker<'a> {
    /// In its stored form.
    path: &'a [u8],
    /// `None` if the node is absent, or not known to exist.
    node: Option<Known>,
    /// Whether a node that is `None` is known to be absent.
    is_informed: bool,
}

#[derive(Clone, Default)]
struct Known {
    /// With its version.
    data: Option<(Option<Vec<u8>>, i32)>,
    /// With its version.
    acl: Option<(AclBuf, i32)>,
    /// A fuzzy snapshot does not say when an ACL was set. The next `setACL` or delete settles it.
    acl_may_be_later: bool,
    lifetime: Option<Lifetime>,
}

impl Known {
    fn value(&self) -> Value<'_> {
        Value {
            data: self.data.as_ref().map(|(data, _)| data.as_deref()),
            version: self.data.as_ref().map(|&(_, version)| version),
            acl: self.acl.as_ref().filter(|_| !self.acl_may_be_later).map(|(acl, _)| acl.as_acl()),
            lifetime: self.lifetime,
        }
    }
}

impl<'a> Tracker<'a> {
    pub(super) fn new(path: &'a [u8]) -> Self {
        Tracker { path, node: None, is_informed: false }
    }

    pub(super) fn forget(&mut self) {
        *self = Tracker::new(self.path);
    }

    pub(super) fn start_fresh(&mut self) {
        self.is_informed = true;
        self.node = Tree::new().get(self.path).map(|node| Known {
            data: Some((node.data().map(Vec::from), node.stat().version)),
            acl: node.acl().map(|acl| (acl.into(), node.stat().aversion)),
            acl_may_be_later: false,
            lifetime: Some(node.lifetime()),
        });
    }

    /// Fills in what is unknown from a snapshot that is named after the present zxid.
    pub(super) fn consult(&mut self, snapshot: &DataFile, limits: Limits) {
        if let Some(node) = &mut self.node {
            // A server writes one snapshot at a time, so the logs have passed all in the last one.
            node.acl_may_be_later = false;
        }
        let is_whole =
            |node: &Known| node.lifetime.is_some() && node.acl.is_some() && node.data.is_some();
        if self.node.as_ref().map_or(self.is_informed, is_whole) {
            return;
        }
        // A damaged snapshot leaves it to the next.
        let Ok(found) = look_up(self.path, snapshot, limits) else { return };
        self.is_informed = true;
        if let Some(found) = found {
            let known = self.node.take().unwrap_or_default();
            self.node = Some(Known {
                data: known.data.or(found.data),
                acl_may_be_later: known.acl.is_none() && found.acl_may_be_later,
                acl: known.acl.or(found.acl),
                lifetime: known.lifetime.or(found.lifetime),
            });
        }
    }

    pub(super) fn apply<E>(
        &mut self,
        txn: &Txn<'_>,
        mut visit: impl FnMut(&Change<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        txn.op.for_each_effect(|op| {
            if outcome.is_ok() && self.is_changed_by(op, txn.header.session) {
                outcome = self.change(txn, op, &mut visit);
            }
        });
        outcome
    }

    fn is_changed_by(&self, op: &Op<'_>, session: SessionId) -> bool {
        match op {
            Op::Check { .. } => false,
            // Before 3.6 no paths are listed, and only the owner shows that the node goes too.
            Op::CloseSession { paths } => {
                let owner = self.node.as_ref().and_then(|node| node.lifetime);
                owner == Some(Lifetime::Ephemeral(session))
                    || paths.is_some_and(|paths| paths.iter().any(|path| path == self.path))
            }
            _ => op.path().map(path::stored) == Some(self.path),
        }
    }

    fn change<E>(
        &mut self,
        txn: &Txn<'_>,
        op: &Op<'_>,
        visit: &mut impl FnMut(&Change<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut old = self.node.take().unwrap_or_default();
        if is_quota_count(self.path) {
            old.data = None;
        }
        let (action, new) = match *op {
            Op::Create(create) => {
                let node = Known {
                    data: Some((create.data.map(Vec::from), 0)),
                    acl: Some((create.acl.into(), 0)),
                    acl_may_be_later: false,
                    lifetime: Some(create.kind.lifetime(txn.header.session)),
                };
                (Action::Create, Some(node))
            }
            Op::SetData(set) | Op::Reconfig(set) => {
                let data = Some((set.data.map(Vec::from), set.version));
                (Action::SetData, Some(Known { data, acl: old.acl.clone(), ..old }))
            }
            Op::SetAcl { acl, version, .. } => {
                old.acl.take_if(|(_, known)| old.acl_may_be_later && *known >= version);
                old.acl_may_be_later = false;
                (Action::SetAcl, Some(Known { acl: Some((acl.into(), version)), ..old.clone() }))
            }
            _ => {
                old.acl_may_be_later = false;
                (Action::Delete, None)
            }
        };
        (self.node, self.is_informed) = (new, true);
        visit(&Change {
            header: txn.header,
            action,
            code: op.code(),
            in_multi: txn.op.code() == OpCode::MULTI,
            before: (action != Action::Create).then(|| old.value()),
            after: self.node.as_ref().map(Known::value),
        })
    }
}

/// Servers rewrite these with no transaction, so what was last logged is not what they hold.
fn is_quota_count(path: &[u8]) -> bool {
    path::is_within(path, path::QUOTA) && path.ends_with(b"/zookeeper_stats")
}

/// The node as it was at the zxid in the snapshot's name, less what the snapshot has from later.
fn look_up(path: &[u8], snapshot: &DataFile, limits: Limits) -> Result<Option<Known>, Error> {
    let (mut reader, tables) = SnapshotReader::open(&snapshot.path, limits)?;
    let mut found = None;
    while found.is_none()
        && let Some(block) = reader.next_block()?
    {
        let node = block.nodes().find(|node| node.path == path);
        found = node.map(|node| (node.data.map(Vec::from), node.acl_id, node.stat));
    }
    let summary = reader.finish()?;

    let existing = found.filter(|(_, _, stat)| stat.czxid <= snapshot.zxid);
    let Some((data, acl_id, stat)) = existing else { return Ok(None) };
    let acl = match acl_id {
        OPEN_ACL_ID => Some(Acl::OPEN.into()),
        _ => tables.acls.into_iter().find(|(id, _)| *id == acl_id).map(|(_, acl)| acl),
    };
    // A session id from ZooKeeper 3.3 can look like a time to live.
    let lifetime = match tables.sessions.iter().find(|s| s.id.0 == stat.ephemeral_owner) {
        Some(session) => Lifetime::Ephemeral(session.id),
        None => Lifetime::from_owner(stat.ephemeral_owner),
    };
    Ok(Some(Known {
        data: (stat.mzxid <= snapshot.zxid).then_some((data, stat.version)),
        acl: acl.map(|acl| (acl, stat.aversion)),
        acl_may_be_later: stat.aversion > 0 && (summary.is_fuzzy() || !summary.is_bounded()),
        lifetime: Some(lifetime),
    }))
}
