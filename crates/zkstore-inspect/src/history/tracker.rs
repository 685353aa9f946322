//! Replay for some nodes, of which parts may be unknown.

use std::collections::BTreeSet;
use std::mem;

use zkstore_format::{Op, OpCode, Txn, path};
use zkstore_fs::DataFile;
use zkstore_tree::{Order, Tree};

use super::batch::{Batch, Bytes, Entry, Side};
use super::handover::{PassOn, Stop};
use super::known::{Known, KnownAcl, KnownData, KnownNode};
use super::nodes::{LOOK_AHEAD, Nodes};
use super::snapshots::Snapshots;
use super::{Action, Scope};

pub(super) struct Tracker<'a> {
    scope: Scope<'a>,
    nodes: Nodes,
    /// Whether all other nodes that the logs change are known to be absent.
    knows_all_nodes: bool,
    /// Changes as they are logged, which `nodes` has yet to see. Their nodes are fetched together.
    waiting: Batch,
    /// Changes with all that is known of their nodes.
    settled: Batch,
    pass_on: PassOn<'a>,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(scope: Scope<'a>, pass_on: PassOn<'a>) -> Self {
        let (nodes, waiting, settled) = Default::default();
        Tracker { scope, nodes, knows_all_nodes: false, waiting, settled, pass_on }
    }

    pub(super) fn forget(&mut self) -> Result<(), Stop> {
        self.settle()?;
        (self.nodes, self.knows_all_nodes) = (Nodes::default(), false);
        Ok(())
    }

    pub(super) fn start_fresh(&mut self) {
        self.knows_all_nodes = true;
        let tree = Tree::new();
        let mut walk = tree.root().walk(Order::Any);
        while let Some((path, node)) = walk.next_node() {
            if self.scope.holds(path::stored(path)) {
                let known = Known {
                    data: Some(KnownData::new(node.data(), node.stat().version)),
                    acl: node.acl().map(|acl| KnownAcl::new(acl, node.stat().aversion)),
                    acl_may_be_later: false,
                    lifetime: Some(node.lifetime()),
                };
                let data = node.data().unwrap_or_default();
                self.nodes.insert(KnownNode::new(path::stored(path), data, known));
            }
        }
    }

    /// Fills in what is unknown from a snapshot that is named after the present zxid.
    pub(super) fn consult(
        &mut self,
        snapshot: &DataFile,
        snapshots: &mut Snapshots<'_>,
    ) -> Result<(), Stop> {
        self.settle()?;
        // A server writes one snapshot at a time, so the logs have passed all in the last one.
        self.nodes.all_mut().for_each(|node| node.acl_may_be_later = false);
        if self.knows_all_nodes && self.nodes.all_mut().all(|node| node.is_complete()) {
            return Ok(());
        }
        // A damaged snapshot leaves it to the next.
        let Ok(found) = snapshots.nodes_in(snapshot) else { return Ok(()) };
        self.knows_all_nodes = true;
        for found in found {
            if let Some(mut node) = self.nodes.remove(found.path()) {
                node.fill_from(*found);
                self.nodes.insert(node);
            } else {
                self.nodes.insert(found);
            }
        }
        Ok(())
    }

    /// Returns whether the transaction changes a node in scope.
    pub(super) fn apply(&mut self, txn: &Txn<'_>) -> Result<bool, Stop> {
        let (scope, mut outcome) = (self.scope, Ok(false));
        txn.op.for_each_effect(|op| match *op {
            _ if outcome.is_err() => {}
            Op::Check { .. } => {}
            Op::CloseSession { paths } => {
                let listed = paths.into_iter().flatten().filter(|path| scope.holds(path));
                outcome = self.close_session(listed.map(Vec::from).collect(), txn, op);
            }
            _ => {
                if let Some(path) = op.path().map(path::stored).filter(|path| scope.holds(path)) {
                    outcome = self.add(path, txn, op).map(|()| true);
                }
            }
        });
        outcome
    }

    /// Passes on the last changes.
    pub(super) fn finish(mut self) -> Result<(), Stop> {
        self.settle()?;
        (self.pass_on)(&mut self.settled)
    }

    fn close_session(
        &mut self,
        mut paths: BTreeSet<Vec<u8>>,
        txn: &Txn<'_>,
        op: &Op<'_>,
    ) -> Result<bool, Stop> {
        self.settle()?;
        // Before 3.6 no paths are listed, and only the owner shows that a node goes too.
        paths.extend(self.nodes.owned_by(txn.header.session).cloned());
        paths.iter().try_for_each(|path| self.add(path, txn, op))?;
        Ok(!paths.is_empty())
    }

    fn add(&mut self, path: &[u8], txn: &Txn<'_>, op: &Op<'_>) -> Result<(), Stop> {
        let mut known = Known::default();
        let (action, data) = match *op {
            Op::Create(create) => {
                known.data = Some(KnownData::new(create.data, 0));
                known.acl = Some(KnownAcl::new(create.acl, 0));
                known.lifetime = Some(create.kind.lifetime(txn.header.session));
                (Action::Create, create.data)
            }
            Op::SetData(set) | Op::Reconfig(set) => {
                known.data = Some(KnownData::new(set.data, set.version));
                (Action::SetData, set.data)
            }
            Op::SetAcl { acl, version, .. } => {
                known.acl = Some(KnownAcl::new(acl, version));
                (Action::SetAcl, None)
            }
            _ => (Action::Delete, None),
        };
        self.knows_all_nodes |= self.scope.is_one_node();
        let Batch { bytes, entries } = &mut self.waiting;
        entries.push(Entry {
            path: bytes.keep(path),
            header: txn.header,
            action,
            code: op.code(),
            in_multi: txn.op.code() == OpCode::MULTI,
            before: Side::default(),
            after: Side { known, data: bytes.keep(data.unwrap_or_default()) },
        });
        if entries.len() == LOOK_AHEAD || self.waiting.is_full() { self.settle() } else { Ok(()) }
    }

    fn settle(&mut self) -> Result<(), Stop> {
        let Batch { bytes: logged, entries } = &mut self.waiting;
        self.nodes.fetch(entries.iter().map(|entry| logged.get(&entry.path)));
        for mut entry in entries.drain(..) {
            replay(&mut entry, logged, &mut self.nodes, &mut self.settled.bytes);
            self.settled.entries.push(entry);
            if self.settled.is_full() {
                (self.pass_on)(&mut self.settled)?;
            }
        }
        self.waiting.clear();
        Ok(())
    }
}

/// Changes the node, and fills in both sides of `entry`. Its bytes move from `logged` to `kept`.
fn replay(entry: &mut Entry, logged: &Bytes, nodes: &mut Nodes, kept: &mut Bytes) {
    let Entry { before, after, .. } = entry;
    let (path, data) = (logged.get(&entry.path), logged.get(&after.data));
    (entry.path, after.data) = (kept.keep(path), kept.keep(data));
    match entry.action {
        Action::Create => nodes.insert(KnownNode::new(path, data, after.known.clone())),
        Action::SetData => {
            let node = nodes.get_or_add(path);
            *before = Side { known: node.known.clone(), data: kept.keep(node.data()) };
            node.set_data(data, after.known.data);
            after.known = node.known.clone();
        }
        Action::SetAcl => {
            let node = nodes.get_or_add(path);
            let may_be_later = mem::take(&mut node.known.acl_may_be_later);
            let version = after.known.acl.as_ref().map(|acl| acl.version);
            node.known.acl.take_if(|known| may_be_later && Some(known.version) >= version);
            node.known.data.take_if(|_| is_unlogged(path));
            *before = Side { known: node.known.clone(), data: kept.keep(node.data()) };
            node.known.acl = after.known.acl.take();
            *after = Side { known: node.known.clone(), data: before.data.clone() };
        }
        Action::Delete => {
            if let Some(node) = nodes.remove(path) {
                before.data = kept.keep(node.data());
                before.known = Known { acl_may_be_later: false, ..node.known };
            }
        }
    }
    before.known.data.take_if(|_| is_unlogged(path));
}

/// Servers rewrite these with no transaction, so what was last logged is not what they hold.
fn is_unlogged(path: &[u8]) -> bool {
    matches!(path::split_quota(path), Some((_, path::QUOTA_STATS)))
}
