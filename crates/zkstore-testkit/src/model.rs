//! The state as plain maps, too simple to be wrong in the ways that the real tree could be.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use zkstore_format::snapshot::OPEN_ACL_ID;
use zkstore_format::{Acl, AclBuf, Op, SessionId, Stat, Txn, TxnHeader, Zxid, digest, path};
use zkstore_tree::{Order, View};

/// A whole state. Unlike the tree, it takes only transactions that a server could log next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Model {
    /// The last transaction applied.
    pub zxid: Zxid,
    /// By stored path: the root's is empty.
    pub nodes: BTreeMap<Vec<u8>, ModelNode>,
    /// Each session's timeout.
    pub sessions: BTreeMap<SessionId, i32>,
}

/// One node of a [`Model`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelNode {
    /// Its data, or null.
    pub data: Option<Vec<u8>>,
    /// Its ACL, unless that is missing.
    pub acl: Option<AclBuf>,
    /// Its stored metadata.
    pub stat: Stat,
}

impl Model {
    /// The state of a server that has never run.
    pub fn fresh() -> Model {
        let node = |acl: Acl<'_>, aversion| ModelNode {
            data: Some(Vec::new()),
            acl: Some(acl.into()),
            stat: Stat { aversion, ..Stat::default() },
        };
        let mut nodes = BTreeMap::from(
            ["", "/zookeeper", "/zookeeper/quota"].map(|path| (path.into(), node(Acl::OPEN, 0))),
        );
        nodes.insert(path::CONFIG.to_vec(), node(Acl::READ_ONLY, -1));
        Model { zxid: Zxid::ZERO, nodes, sessions: BTreeMap::new() }
    }

    /// Copies a tree's state out, and checks its counts, its digest and the nodes that it holds.
    pub fn of(view: &View) -> Model {
        let table = view.acl_table().into_iter().chain([(OPEN_ACL_ID, Acl::OPEN.into())]);
        let (acls, mut nodes) = (BTreeMap::from_iter(table), BTreeMap::new());
        let read = view.for_each_record(|node| {
            let (data, acl) = (node.data.map(Vec::from), acls.get(&node.acl_id).cloned());
            let copy = ModelNode { data, acl, stat: node.stat };
            assert_eq!(nodes.insert(path::stored(node.path).to_vec(), copy), None);
            ControlFlow::Continue(())
        });
        read.unwrap();
        let mut children = BTreeMap::<&[u8], usize>::new();
        for (parent, _) in nodes.keys().filter_map(|path| path::split(path)) {
            *children.entry(parent).or_default() += 1;
        }
        let mut held = view.root().walk(Order::Any);
        while let Some((path, node)) = held.next_node() {
            let ModelNode { data, acl, stat } = &nodes[path::stored(path)];
            let acl = acl.as_ref().map(AclBuf::as_acl);
            assert_eq!((node.data(), node.acl(), node.stat()), (data.as_deref(), acl, *stat));
            assert_eq!(node.child_count(), children.get(path::stored(path)).copied().unwrap_or(0));
        }
        let sessions =
            view.sessions().iter().map(|session| (session.id, session.timeout)).collect();
        let model = Model { zxid: view.zxid(), nodes, sessions };
        assert_eq!((view.node_count(), view.digest()), (model.nodes.len(), model.digest()));
        model
    }

    /// The digest, computed from nothing.
    pub fn digest(&self) -> u64 {
        self.nodes
            .iter()
            .map(|(path, node)| u64::from(digest::of_node(path, node.data.as_deref(), &node.stat)))
            .sum()
    }

    /// The paths of a node's children.
    pub fn children(&self, parent: &[u8]) -> Vec<Vec<u8>> {
        self.nodes
            .keys()
            .filter(|path| path::split(path).is_some_and(|(above, _)| above == parent))
            .cloned()
            .collect()
    }

    /// The paths of a session's ephemerals.
    pub fn ephemerals(&self, session: SessionId) -> Vec<Vec<u8>> {
        self.nodes
            .iter()
            .filter(|(_, node)| node.stat.ephemeral_owner == session.0)
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// Applies a transaction.
    pub fn apply(&mut self, txn: &Txn<'_>) {
        txn.op.for_each_effect(|op| self.apply_op(&txn.header, op));
        self.recount_quotas();
        self.zxid = txn.header.zxid;
    }

    pub(crate) fn apply_op(&mut self, header: &TxnHeader, op: &Op<'_>) {
        match *op {
            Op::Create(create) => {
                let parent = &mut self.parent(create.path).stat;
                (parent.cversion, parent.pzxid) = (parent.cversion + 1, header.zxid);
                let stat =
                    Stat::created(header.zxid, header.time, create.kind.lifetime(header.session));
                let node = ModelNode {
                    data: create.data.map(Vec::from),
                    acl: Some(create.acl.into()),
                    stat,
                };
                assert_eq!(self.nodes.insert(create.path.to_vec(), node), None);
            }
            Op::Delete { path } | Op::DeleteContainer { path } => {
                self.parent(path).stat.pzxid = header.zxid;
                self.nodes.remove(path).unwrap();
            }
            Op::SetData(set) | Op::Reconfig(set) => {
                let node = self.node(set.path);
                node.data = set.data.map(Vec::from);
                node.stat = Stat {
                    version: set.version,
                    mzxid: header.zxid,
                    mtime: header.time,
                    ..node.stat
                };
            }
            Op::SetAcl { path, acl, version } => {
                let node = self.node(path);
                (node.acl, node.stat.aversion) = (Some(acl.into()), version);
            }
            Op::CreateSession { timeout } => drop(self.sessions.insert(header.session, timeout)),
            Op::CloseSession { .. } => {
                self.ephemerals(header.session)
                    .iter()
                    .for_each(|path| self.apply_op(header, &Op::Delete { path }));
                self.sessions.remove(&header.session);
            }
            _ => {}
        }
    }

    fn node(&mut self, path: &[u8]) -> &mut ModelNode {
        self.nodes.get_mut(path::stored(path)).unwrap()
    }

    fn parent(&mut self, path: &[u8]) -> &mut ModelNode {
        self.node(path::split(path).unwrap().0)
    }

    fn recount_quotas(&mut self) {
        let limited = |path: &Vec<u8>| {
            Some(path.strip_prefix(path::QUOTA)?.strip_suffix(b"/zookeeper_limits")?.to_vec())
        };
        for subtree in self.nodes.keys().filter_map(limited).collect::<Vec<_>>() {
            let inside = self.nodes.iter().filter(|(path, _)| path::is_within(path, &subtree));
            let sizes: Vec<usize> =
                inside.map(|(_, node)| node.data.as_ref().map_or(0, Vec::len)).collect();
            if let Some(stats) =
                self.nodes.get_mut(&[path::QUOTA, &subtree, b"/zookeeper_stats"].concat())
            {
                stats.data = Some(
                    format!("count={},bytes={}", sizes.len(), sizes.iter().sum::<usize>()).into(),
                );
            }
        }
    }
}
